/* node_index.h: which nodes have a label, a taint or an image. Whatever it returns is borrowed until a node changes. */
#pragma once
#include "api/node.h"
#include "api/node_rules.h"
#include "base/vec.h"
#include "cache/slot_set.h"

/* The nodes that share one value of a label. */
struct domain {
    const char *value;
    uint32_t id; /* From 1, and dense within the key. */
    struct slot_set nodes;
};

struct label_key {
    const char *key;
    struct slot_set nodes;
    struct map domains;         /* By value. */
    VEC(struct domain *) by_id; /* Id 0 and those in free_ids are not in use. */
    VEC(uint32_t) free_ids;
    uint32_t *domain_of; /* By slot, 0 without the label. Built once the key is used as a topology. */
};

struct tainted_nodes {
    struct taint taint;
    struct slot_set nodes;
};

struct image_holders {
    struct image image; /* With the size that the first node reported. */
    struct slot_set nodes;
};

/* A zeroed struct is empty, and an emptied index holds no memory. */
struct node_index {
    uint32_t n_slots;
    struct map label_keys; /* struct label_key by key */
    struct map taints;     /* struct tainted_nodes */
    struct map images;     /* struct image_holders by name */
    struct slot_set cordoned;
};

void node_index_grow(struct node_index *index, uint32_t n_slots);
/* Either node may be NULL. */
void node_index_update(struct node_index *index, uint32_t slot, const struct node *before, const struct node *after);

/* For an index of labels that no node object has. */
void node_index_add_label(struct node_index *index, uint32_t slot, struct label label);
void node_index_remove_labels(struct node_index *index, uint32_t slot);
void node_index_clear_labels(struct node_index *index);

/* The key with its domain_of column, or NULL if no node has that label. */
const struct label_key *node_index_topology(struct node_index *index, const char *key);
/* Narrows `nodes` to those whose labels meet the requirement. `spare` is overwritten. */
void node_index_narrow(const struct node_index *index, const struct requirement *requirement, struct bitset nodes,
                       struct bitset spare);
/* Adds the nodes with a taint of those effects that is not tolerated. */
void node_index_add_untolerated(const struct node_index *index, struct tolerations tolerations, unsigned effects,
                                struct bitset nodes);

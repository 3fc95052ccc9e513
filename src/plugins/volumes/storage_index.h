/* storage_index.h: the free volumes, and the reported capacities, that each node can reach. Objects of one class that
 * the same nodes can reach form a group, so a selector is evaluated once, and again only after nodes have changed. */
#pragma once
#include "api/storage.h"
#include "cache/cache.h"

struct storage_item {
    int64_t bytes;
    const char *name;
    const struct object *object; /* A reference. */
    uint64_t taken_in;           /* The last match that gave it to a claim. */
};

struct storage_group {
    VEC(struct storage_item) items; /* By size, then name. Never empty. */
    unsigned access_modes;
    bool is_sorted;
    /* In the match `cursor_of`, no later claim can have an item before `cursor`. */
    uint32_t cursor;
    uint64_t cursor_of;
    /* Its nodes are in `nodes` if they are many, else in `slots`. */
    struct bitset nodes;
    VEC(uint32_t) slots;
};

typedef VEC(struct storage_group *) storage_groups;

struct class_index {
    storage_groups *by_slot; /* The groups of few nodes. */
    storage_groups wide;     /* The others. */

    struct map groups;
    uint32_t n_slots;
    bool is_resolved; /* The items are sorted, and the groups are under their nodes. */
};

/* A zeroed struct is empty. */
struct storage_index {
    struct map classes;
    uint64_t n_matches; /* Numbers the matches, each of which is of one pod on one node. */
};

void storage_index_free(struct storage_index *index);
/* Of a volume or a capacity. Either may be NULL. */
void storage_index_replace(struct storage_index *index, struct cache *cache, const struct object *before,
                           const struct object *after);
/* A node was added, relabelled or removed. */
void storage_index_forget_nodes(struct storage_index *index);

/* The objects of that kind that suit the terms, but for their size and access modes. NULL if there are none. Borrowed
 * until the cache changes. */
const struct class_index *storage_index_find(struct storage_index *index, struct cache *cache, enum kind kind,
                                             const struct storage_terms *terms);
int storage_item_compare(const void *first, const void *second);

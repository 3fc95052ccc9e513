/* domain_sums.h: counts by node, added up by the domains of one topology key. All of it lives in a cycle's scratch. */
#pragma once
#include "framework/cycle.h"

struct domain_sums {
    const char *key;
    const struct label_key *topology; /* NULL if no node has the key. */
    int64_t *of; /* By domain id, but only for those that are touched: clearing it would take a pass over all hosts. */
    uint32_t *touched; /* The ids to which anything was added. */
    uint32_t n_touched;
    struct bitset is_touched;
};

struct domain_sums domain_sums_create(struct cycle *cycle, const char *key);
/* Adds `weight` times each count. With `only`, other nodes are left out. */
void domain_sums_add(struct cycle *cycle, struct domain_sums *sums, const struct node_counts *counts, int64_t weight,
                     const struct bitset *only);

static inline uint32_t domain_of(const struct domain_sums *sums, uint32_t slot)
{
    return sums->topology ? sums->topology->domain_of[slot] : 0;
}

/* Id 0 stands for the nodes without the key, and its sum stays zero. */
static inline int64_t domain_sum(const struct domain_sums *sums, uint32_t id)
{
    return bitset_has(sums->is_touched, id) ? sums->of[id] : 0;
}

static inline int64_t domain_sum_at(const struct domain_sums *sums, uint32_t slot)
{
    return domain_sum(sums, domain_of(sums, slot));
}

/* As with host names. */
static inline bool has_a_domain_for_each_node(const struct label_key *topology)
{
    return topology->domains.count == topology->nodes.count;
}

struct bitset nodes_with_key(struct cycle *cycle, const struct domain_sums *sums);
/* The nodes whose domain's sum is above `limit`, which is not negative. */
struct bitset nodes_with_sum_above(struct cycle *cycle, const struct domain_sums *sums, int64_t limit);
/* Parts the nodes whose domains have different sums. */
void split_by_sums(struct node_classes *classes, const struct domain_sums *sums);
/* How many domains have a node among `nodes`. */
uint32_t count_domains(struct cycle *cycle, const struct domain_sums *sums, struct bitset nodes);

/* Sums for any number of keys. */
struct sums_by_key {
    struct domain_sums sums;
    struct sums_by_key *next;
    struct map later; /* In the first entry: the others, by topology. */
};

/* The list's sums for that key, which are added if it has none. All keys that no node has share one entry. */
struct domain_sums *sums_for_key(struct cycle *cycle, struct sums_by_key **list, const char *key);

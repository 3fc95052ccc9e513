/* draw.h: picking one of several nodes by their names and a hash, so that their slots have no bearing on it. */
#pragma once
#include "base/bitset.h"
#include "base/vec.h"

struct cache;

enum {
    NAME_BUCKETS = 1024
};

/* The slots of all nodes, by the hashes of their names. A zeroed struct is empty, and an emptied one holds no memory.
 */
struct name_buckets {
    VEC(uint32_t) slots[NAME_BUCKETS];
};

/* For the cache's own files. */
void name_buckets_add(struct cache *cache, uint32_t slot);
void name_buckets_remove(struct cache *cache, uint32_t slot);

/* Among few nodes, the highest of these numbers wins. */
uint64_t cache_draw_number(const struct cache *cache, uint64_t hash, uint32_t slot);
/* `nodes` must not be empty. */
struct node_info *cache_draw_node(const struct cache *cache, uint64_t hash, struct bitset nodes);

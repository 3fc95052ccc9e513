#include "cache/draw.h"

#include "cache/cache.h"

enum {
    MOST_DRAWN_DIRECTLY = 128 /* Among more, a bucket is drawn first. */
};

struct draw {
    uint64_t number;
    struct node_info *node;
};

void name_buckets_add(struct cache *cache, uint32_t slot)
{
    vec_push(&cache->name_buckets.slots[cache->name_hashes[slot] % NAME_BUCKETS], slot);
}

void name_buckets_remove(struct cache *cache, uint32_t slot)
{
    typeof(*cache->name_buckets.slots) *bucket = &cache->name_buckets.slots[cache->name_hashes[slot] % NAME_BUCKETS];
    vec_remove_value(bucket, slot);
    if (bucket->count == 0)
        vec_free(bucket);
}

uint64_t cache_draw_number(const struct cache *cache, uint64_t hash, uint32_t slot)
{
    return hash_mix(hash ^ cache->name_hashes[slot]);
}

static void enter(struct draw *best, const struct cache *cache, uint64_t hash, uint32_t slot)
{
    uint64_t number = cache_draw_number(cache, hash, slot);
    if (number >= best->number)
        *best = (struct draw){ number, cache->by_slot[slot] };
}

struct node_info *cache_draw_node(const struct cache *cache, uint64_t hash, struct bitset nodes)
{
    struct draw best = { 0 };
    if (bitset_count(nodes) <= MOST_DRAWN_DIRECTLY)
        bitset_for_each (slot, nodes)
            enter(&best, cache, hash, slot);
    /* An odd step reaches every bucket. */
    for (uint64_t bucket = hash_mix(hash), step = bucket >> 32 | 1; !best.node; bucket += step)
        vec_for_each (slot, &cache->name_buckets.slots[bucket % NAME_BUCKETS])
            if (bitset_has(nodes, *slot))
                enter(&best, cache, hash, *slot);
    return best.node;
}

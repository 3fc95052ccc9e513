#include "cache/rankings.h"

#include <sys/param.h>

#include "base/vector.h"
#include "cache/cache.h"

enum {
    SIGHTINGS_TO_BUILD = 3, /* Building costs more than a plain pass. */
    NODES_PER_REPAIR = 8    /* That a plain pass covers in the time of one repair. */
};

static size_t bytes_of(uint32_t n_bits, uint32_t n_words)
{
    return sizeof(struct ranking) + (size_t)n_bits * n_words * sizeof(uint64_t);
}

static void destroy(struct rankings *rankings, struct ranking *ranking)
{
    list_remove(&rankings->by_use, &ranking->use);
    map_remove(&rankings->by_key, ranking->key);
    rankings->n_bytes -= bytes_of(ranking->n_bits, ranking->n_words);
    free(ranking);
}

void rankings_free(struct rankings *rankings)
{
    list_for_each (struct ranking, ranking, &rankings->by_use, use)
        destroy(rankings, ranking);
}

static bool is_worth_repairing(const struct cache *cache, uint64_t next_change)
{
    return cache->columns.n_changes - next_change <= MIN(JOURNAL_LENGTH, cache->n_slots / NODES_PER_REPAIR);
}

/* Whether a ranking would have lasted from each of the last sightings to the next. */
static bool keeps_coming(struct cache *cache, uint64_t key)
{
    struct rankings *rankings = &cache->rankings;
    struct sighting *last = &rankings->sightings[hash_mix(key) % RANKINGS_SIGHTINGS];
    bool is_repeat = last->key == key && rankings->n_lookups - last->lookup <= RANKINGS_MOST &&
                     is_worth_repairing(cache, last->change);
    *last = (struct sighting){ key, rankings->n_lookups, cache->columns.n_changes, is_repeat ? last->count + 1 : 1 };
    return last->count >= SIGHTINGS_TO_BUILD;
}

static struct ranking *build(struct cache *cache, const struct ranking_source *source)
{
    struct rankings *rankings = &cache->rankings;
    uint32_t n_bits = 64 - (uint32_t)__builtin_clzll((uint64_t)source->highest | 1), n_words = cache->nodes.n_words;
    size_t n_bytes = bytes_of(n_bits, n_words);
    if (n_bytes > RANKINGS_MOST_BYTES)
        return NULL;
    while (rankings->by_use.count == RANKINGS_MOST || rankings->n_bytes + n_bytes > RANKINGS_MOST_BYTES)
        destroy(rankings, list_first(&rankings->by_use, struct ranking, use));
    struct ranking *ranking = xcalloc(1, n_bytes);
    *ranking = (struct ranking){ source->key, cache->columns.n_changes, .n_bits = n_bits, .n_words = n_words };
    source->build(source->context, ranking);
    map_put(&rankings->by_key, ranking->key, ranking);
    list_append(&rankings->by_use, &ranking->use);
    rankings->n_bytes += n_bytes;
    rankings->n_built++;
    return ranking;
}

static void repair(struct cache *cache, struct ranking *ranking, const struct ranking_source *source)
{
    for (; ranking->next_change < cache->columns.n_changes; ranking->next_change++) {
        uint32_t slot = cache->columns.journal[ranking->next_change % JOURNAL_LENGTH];
        int64_t number = cache->by_slot[slot] ? source->number_of(source->context, cache->by_slot[slot]) : 0;
        for (uint32_t bit = 0; bit < ranking->n_bits; bit++)
            (number >> bit & 1 ? bitset_add : bitset_remove)(ranking_bit(ranking, bit), slot);
        cache->rankings.n_repaired++;
    }
}

const struct ranking *cache_find_ranking(struct cache *cache, const struct ranking_source *source)
{
    struct rankings *rankings = &cache->rankings;
    struct ranking *ranking = map_get(&rankings->by_key, source->key);
    rankings->n_lookups++;
    if (ranking && (ranking->n_words != cache->nodes.n_words || !is_worth_repairing(cache, ranking->next_change)))
        destroy(rankings, take_ptr(&ranking));
    if (!ranking)
        return keeps_coming(cache, source->key) ? build(cache, source) : NULL;
    list_remove(&rankings->by_use, &ranking->use);
    list_append(&rankings->by_use, &ranking->use);
    repair(cache, ranking, source);
    return ranking;
}

VECTORISED(spread_bits, (struct ranking * ranking, const int64_t *numbers), (ranking, numbers))
{
    for (uint32_t word = 0; word < ranking->n_words; word++, numbers += 64) {
        for (uint32_t bit = 0; bit < ranking->n_bits; bit++) {
            uint64_t bits = 0;
            for (uint64_t i = 0; i < 64; i++)
                bits |= ((uint64_t)numbers[i] >> bit & 1) << i;
            ranking_bit(ranking, bit).words[word] = bits;
        }
    }
}

void ranking_set_all(struct ranking *ranking, const int64_t *numbers)
{
    spread_bits(ranking, numbers);
}

int64_t ranking_keep_highest(const struct ranking *ranking, struct bitset nodes)
{
    int64_t highest = 0;
    for (uint32_t bit = ranking->n_bits; bit-- > 0;) {
        if (bitset_meets(nodes, ranking_bit(ranking, bit))) {
            bitset_intersect(nodes, ranking_bit(ranking, bit));
            highest |= INT64_C(1) << bit;
        }
    }
    return highest;
}

/* rankings.h: a small number for each node, such as a score, that is kept from one decision to the next.
 *
 * The number must rest only on the node, on the requests of its pods, and on what its key stands for. It is then worked
 * out again just for the nodes that have changed. It is stored as one set of nodes for each of its bits, so the highest
 * within any set of nodes takes a few passes over 64 nodes at a time. */
#pragma once
#include "base/bitset.h"
#include "base/list.h"
#include "base/map.h"

struct cache;
struct node_info;

enum {
    RANKINGS_MOST = 256,
    RANKINGS_MOST_BYTES = 16 << 20,
    RANKINGS_SIGHTINGS = 512
};

/* A zeroed struct is empty. */
struct rankings {
    struct map by_key;
    struct list by_use;
    size_t n_bytes;
    /* Keys that have been asked for lately. Only one that keeps coming is worth a ranking. */
    struct sighting {
        uint64_t key, lookup, change;
        uint32_t count;
    } sightings[RANKINGS_SIGHTINGS];
    uint64_t n_lookups, n_built, n_repaired;
};

struct ranking {
    uint64_t key;
    uint64_t next_change; /* In the columns' journal. */
    struct link use;
    uint32_t n_bits, n_words;
    uint64_t words[];
};

struct ranking_source {
    uint64_t key;
    int64_t highest; /* No node's number is above it, or negative. */
    /* Sets the bits of all nodes, which are clear. */
    void (*build)(const void *context, struct ranking *ranking);
    int64_t (*number_of)(const void *context, const struct node_info *node);
    const void *context;
};

/* Up to date, and borrowed until the next call. NULL if the caller had better work the numbers out by itself. */
const struct ranking *cache_find_ranking(struct cache *cache, const struct ranking_source *source);
void rankings_free(struct rankings *rankings);

/* The nodes whose number has that bit. */
static inline struct bitset ranking_bit(const struct ranking *ranking, uint32_t bit)
{
    return (struct bitset){ (uint64_t *)ranking->words + (size_t)bit * ranking->n_words, ranking->n_words };
}

/* For `build`, from an array by slot. */
void ranking_set_all(struct ranking *ranking, const int64_t *numbers);
/* Narrows `nodes` to those with the highest number, and returns it. */
int64_t ranking_keep_highest(const struct ranking *ranking, struct bitset nodes);

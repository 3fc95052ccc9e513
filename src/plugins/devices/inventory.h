/* inventory.h: the devices that each node can reach, and which of them are taken. */
#pragma once
#include "api/device_claims.h"
#include "cache/info.h"

/* A bit for each device of a slice. */
typedef unsigned __int128 device_mask __attribute__((aligned(8)));

#define DEVICE_BIT(index) ((device_mask)1 << (index))

/* A device that is allocated, or about to be. */
struct device_use {
    const char *name;
    uint32_t n_claims, n_pending;
    const struct resource_claim *claim; /* The last to have got it; may be NULL. */
};

/* It lives while it has slices or uses. */
struct device_pool {
    const char *driver, *name;
    struct map uses; /* By the device's name. */
    uint32_t n_slices;
    uint64_t checked_slices; /* A hash of those that were last searched for a repeated name, or 0; */
    bool has_repeated_name;  /* and the result. */
    uint64_t version;        /* Rises with each change of `uses`. */
};

/* What one selection has been found to make of a slice's devices. */
struct match_cache {
    uint64_t selection;
    device_mask known, matches, errors;
};

/* A slice, and what has been worked out about it. */
struct slice_info {
    const struct resource_slice *slice;
    struct device_pool *pool;
    device_mask usable, busy; /* Read the second through slice_busy_devices(). */
    uint64_t busy_version;
    VEC(struct match_cache) match_caches;
    uint32_t next_match_cache;
};

struct node_slices {
    const char *node_name;
    VEC(struct slice_info *) local;
    /* Those of each pool's newest generation, by pool and name; but invalid pools come last. */
    VEC(struct slice_info *) slices;
    uint32_t n_valid;
    uint32_t n_devices;                   /* Of the valid slices. */
    uint64_t hash;                        /* Of `slices`. */
    const struct device_pool *incomplete; /* Any one, or NULL. */
    uint64_t epoch;                       /* 0 if all that is out of date. */
};

/* A zeroed struct is empty. */
struct inventory {
    struct map pools, by_node;
    struct map slices;                   /* By slice. */
    VEC(struct slice_info *) multi_node; /* Those that are not tied to one node. */
    uint64_t epoch;
    uint64_t n_use_changes;
};

void inventory_free(struct inventory *inventory);
/* Either may be NULL. */
void inventory_replace_slice(struct inventory *inventory, const struct resource_slice *before,
                             const struct resource_slice *after);
/* The node was added, relabelled or removed. */
void inventory_forget_node(struct inventory *inventory, const char *name);
/* Adds (+1) or drops (-1) an allocation: a claim's, or with NULL for `claim`, a pending one. It may be NULL. */
void inventory_count(struct inventory *inventory, const struct allocation *allocation,
                     const struct resource_claim *claim, int delta);
/* One of its devices that more than `most` claims have; NULL if there is none. */
const struct allocated_device *inventory_find_taken(const struct inventory *inventory,
                                                    const struct allocation *allocation, uint32_t most);
/* NULL if the device is free. */
const struct device_use *inventory_use(const struct inventory *inventory, const struct allocated_device *device);

/* Borrowed until a slice or the node changes. Working it out afresh costs some of *budget; NULL if none is left. */
const struct node_slices *inventory_node_slices(struct inventory *inventory, const struct node_info *node,
                                                int64_t *budget);
device_mask slice_busy_devices(struct slice_info *info);

static inline uint32_t mask_count(device_mask mask)
{
    return (uint32_t)(__builtin_popcountll((uint64_t)mask) + __builtin_popcountll((uint64_t)(mask >> 64)));
}

/* pools.h: each driver's pools: their slices, who holds their devices, and the amounts that the holders draw on. An
 * amount is a counter that partitions share, or a capacity of a device that several claims may share. */
#pragma once
#include "api/device_claims.h"
#include "base/map.h"
#include "base/vec.h"

/* A bit for each device of a slice. */
typedef unsigned __int128 device_mask __attribute__((aligned(8)));

#define DEVICE_BIT(index) ((device_mask)1 << (index))

/* Declares `index` for each device of the mask. */
#define mask_for_each(index, mask)                                                               \
    for (device_mask index##_left = (mask); index##_left != 0; index##_left &= index##_left - 1) \
        for (uint32_t index = mask_first(index##_left), index##_once = 1; index##_once; index##_once = 0)

/* One result of an allocation that has been written, or is about to be. */
struct device_holder {
    const struct resource_claim *claim;
    const struct allocation *allocation;
    const struct allocated_device *result;
};

/* A device that has holders. */
struct device_use {
    const char *name;
    VEC(struct device_holder) holders; /* In the order in which they came. */
};

/* Where a device's counters and capacities are among its pool's amounts. */
struct device_amounts {
    const struct device *device;
    uint32_t *counters;      /* Parallel to the device's. */
    uint32_t first_capacity; /* If it is shareable. */
    uint64_t counters_hash;
};

/* It lives while it has slices or uses. */
struct device_pool {
    const char *driver, *name;
    VEC(struct slice_info *) slices;
    struct map uses;  /* By the device's name. */
    uint64_t version; /* Changes with its slices and its uses. */

    /* From pool_prepare() until a slice changes. */
    bool is_prepared, is_complete, has_binding_conditions, has_counters;
    int64_t generation;
    const char *problem; /* Why it is invalid, or NULL. */
    struct arena arena;
    struct map amounts_by_device; /* By name. It is empty if the pool has no amounts. */
    uint32_t n_amounts;
    device_quantity *totals, *left;
    uint64_t left_key; /* What `left` was last worked out for. */
};

/* What one selection has been found to make of a slice's devices. */
struct match_cache {
    uint64_t selection;
    device_mask known, matches, errors;
};

struct slice_taint {
    struct taint taint;
    device_mask devices;
};

struct slice_usage {
    device_mask held; /* By anyone. */
    device_mask busy; /* So that no other claim can have them. */
};

/* A slice, and what has been worked out about it. */
struct slice_info {
    const struct resource_slice *slice;
    struct device_pool *pool;
    device_mask unsupported, shareable;
    struct device_amounts *amounts; /* By device, while the pool is prepared; NULL if it has none. */
    struct slice_usage usage;       /* Read it through slice_usage(). */
    uint64_t usage_version;
    VEC(struct slice_taint) taints; /* Those that bar a device: its own, and then the rules'. */
    uint32_t n_own_taints;
    uint64_t rules_epoch;
    struct {
        uint64_t key;
        device_mask devices;
    } with_room; /* For the last ask. */
    VEC(struct match_cache) match_caches;
    uint32_t next_match_cache;
};

/* A zeroed struct is empty. */
struct device_pools {
    struct map by_name;
    uint64_t version; /* The highest of any pool. */
};

/* Chooses the holders that count. */
struct holder_filter {
    bool (*counts)(const struct device_holder *holder, const void *context); /* NULL for all. */
    const void *context;
};

#define ALL_HOLDERS ((struct holder_filter){ 0 })

/* ---- pools.c */

void pools_free(struct device_pools *pools);
struct device_pool *pools_find(const struct device_pools *pools, const char *driver, const char *name);
struct device_pool *pools_find_or_add(struct device_pools *pools, const char *driver, const char *name);
void pools_drop_if_idle(struct device_pools *pools, struct device_pool *pool);
struct slice_info *pools_add_slice(struct device_pools *pools, const struct resource_slice *slice);
void pools_remove_slice(struct device_pools *pools, struct slice_info *info);
/* Returns its cost, which is 0 if it was prepared already. */
int64_t pool_prepare(struct device_pool *pool);

/* ---- holders.c */

/* The allocation, which may be NULL, is pending unless it is the claim's own. */
void pools_add_holders(struct device_pools *pools, const struct resource_claim *claim,
                       const struct allocation *allocation);
void pools_remove_holders(struct device_pools *pools, const struct allocation *allocation);
/* For a new version of a claim that has the same devices. They keep their places. */
void pools_update_holders(struct device_pools *pools, const struct allocation *before,
                          const struct resource_claim *after);

static inline bool holder_is_pending(const struct device_holder *holder)
{
    return holder->allocation != holder->claim->allocation;
}

static inline bool holder_counts(const struct device_holder *holder, struct holder_filter filter)
{
    return !filter.counts || filter.counts(holder, filter.context);
}

struct slice_usage slice_usage(struct slice_info *info, struct holder_filter filter);
/* Sets `left`, which has room for the prepared pool's amounts. Some may be negative. Returns its cost. */
int64_t pool_find_left(const struct device_pool *pool, struct holder_filter filter, device_quantity *left);
/* Subtracts (+1) what one more holder with that ask would draw, or gives it back (-1). */
void device_draw(const struct device_amounts *amounts, struct named_quantities asked, bool is_held, int sign,
                 device_quantity *left);
/* Whether one more holder with that ask would overdraw nothing. */
bool device_has_room(const struct device_amounts *amounts, struct named_quantities asked, bool is_held,
                     const device_quantity *left);

/* ---- conflicts.c */

/* Holders that cannot all have what they were given. */
struct device_conflict {
    const struct allocated_device *device; /* Of the allocation in question; NULL if there is no conflict. */
    bool came_first;                       /* Before all the others. */
};

/* Whether the allocation, which is counted and may be NULL, clashes with any that has been written. If `visit` is not
 * NULL, it is told of each holder that it clashes with. */
struct device_conflict pools_find_conflict(const struct device_pools *pools, const struct allocation *allocation,
                                           void (*visit)(void *context, const struct device_holder *holder),
                                           void *context);

static inline uint32_t mask_count(device_mask mask)
{
    return (uint32_t)(__builtin_popcountll((uint64_t)mask) + __builtin_popcountll((uint64_t)(mask >> 64)));
}

/* The mask must not be empty. */
static inline uint32_t mask_first(device_mask mask)
{
    return (uint32_t)((uint64_t)mask ? __builtin_ctzll((uint64_t)mask) : 64 + __builtin_ctzll((uint64_t)(mask >> 64)));
}

static inline device_mask first_devices(size_t count)
{
    return count < SLICE_MOST_DEVICES ? DEVICE_BIT(count) - 1 : ~(device_mask)0;
}

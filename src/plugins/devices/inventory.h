/* inventory.h: the devices that each node can reach. */
#pragma once
#include "cache/info.h"
#include "plugins/devices/pools.h"

enum {
    MOST_SLICES_TOLD = 16 /* A change in a pool with more makes every node look again, rather than each of theirs. */
};

struct reached_slice {
    struct slice_info *info;
    device_mask devices; /* Those that the node can use. */
};

struct node_slices {
    const char *node_name;
    VEC(struct slice_info *) local; /* Those that name the node, or have a device that does. */
    /* Those of each complete and valid pool's newest generation, in the order of the search. */
    VEC(struct reached_slice) slices;
    uint32_t n_devices;                             /* In those slices, whether the node can use them or not. */
    uint64_t hash;                                  /* Of `slices`. */
    const struct device_pool *incomplete, *invalid; /* The first of each that was left out, or NULL. */
    uint64_t epoch;                                 /* 0 if all that is out of date. */
};

/* A zeroed struct is empty. */
struct inventory {
    struct device_pools pools;
    struct map by_node;
    struct map slices;                   /* By slice. */
    VEC(struct slice_info *) multi_node; /* Those that may serve nodes that they do not name. */
    uint64_t epoch;
};

void inventory_free(struct inventory *inventory);
/* Either may be NULL. */
void inventory_replace_slice(struct inventory *inventory, const struct resource_slice *before,
                             const struct resource_slice *after);
/* The node was added, relabelled or removed. */
void inventory_forget_node(struct inventory *inventory, const char *name);

/* Borrowed until a slice or the node changes. Working it out afresh costs some of *budget; NULL if none is left. */
const struct node_slices *inventory_node_slices(struct inventory *inventory, const struct node_info *node,
                                                int64_t *budget);
/* Calls `visit` for each node that the slice or its devices name; it may repeat one. */
void slice_visit_nodes(const struct slice_info *info, void (*visit)(void *context, const char *node_name),
                       void *context);

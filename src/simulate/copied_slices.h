/* copied_slices.h: the devices of a copy of a node. They are its own, so it gets a pool of its own for each pool in
 * which the model has any, with that pool's counters. */
#pragma once
#include "api/devices.h"
#include "snapshot/snapshot.h"

struct slice_model {
    const struct resource_slice *slice;
    int64_t n_slices_in_pool; /* Of the copy. */
};

typedef VEC(struct slice_model) slice_models;

/* `node_name` is an atom. The caller frees the list. */
slice_models slice_models_of(const struct snapshot *snapshot, const char *node_name);
void slice_model_copy(struct snapshot *snapshot, struct slice_model model, const char *from, const char *to);

/* survey.h: the state of every device in a cache, for reports. It needs no running plugin. */
#pragma once
#include "cache/cache.h"
#include "plugins/devices/pools.h"

struct slice_survey {
    const struct resource_slice *slice;
    device_mask held;
    device_mask open; /* Each of these by itself could be given to some request that has no tolerations. */
};

/* Visits the slices of each pool's newest generation. */
void devices_survey(const struct cache *cache, void (*visit)(void *context, struct slice_survey survey), void *context);

/* device_summary.h: who has which devices, for reports. The results live in the arena, and outlast the cache. */
#pragma once
#include "cache/cache.h"
#include "document/json_build.h"

struct driver_summary {
    const char *name;
    size_t total, in_use;
    size_t free;      /* Those that a pod on a usable node could still be given. Overlapping partitions each count. */
    size_t with_room; /* Those in use of which such a pod could still have a share. */
};

/* By name. */
struct driver_summary *driver_summaries(const struct cache *cache, struct bitset usable, size_t *count,
                                        struct arena *arena);

struct held_device {
    const char *claim; /* The name of its entry in the pod's spec, or the extended resource that it meets. */
    const char *driver, *pool, *name;
};

struct pod_devices {
    size_t count;
    struct held_device items[];
};

/* What its claims have been allocated. NULL if it has no claims, not even for extended resources. */
const struct pod_devices *devices_of_pod(const struct cache *cache, const struct pod *pod, struct arena *arena);
json_object *pod_devices_to_json(const struct pod_devices *devices);

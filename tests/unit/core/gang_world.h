/* gang_world.h: small seeded clusters of gangs and quotas, crowded enough that they get in each other's way. */
#pragma once
#include "core/world.h"

/* What a world has besides gangs, quotas and lone pods. With all of them at once, few gangs would ever start. */
enum world_feature {
    WITH_STUCK_PODS = 1 << 0,     /* Once deleted, some pods terminate for ever. */
    WITH_FINISHED_PODS = 1 << 1,  /* Members succeed and fail. */
    WITH_SYSTEM_PODS = 1 << 2,    /* Static pods, and cluster-critical ones. */
    WITH_MIXED_PRIORITY = 1 << 3, /* Within most gangs. */
    WITH_MIN_RESOURCES = 1 << 4,  /* On most PodGroups. A plain world has neither this nor the next. */
    WITH_CLAIMS = 1 << 5,         /* They bind late, through a provisioner that may be slow or decline. */
    ALL_FEATURES = (1 << 6) - 1,
    /* Most pods have an activeDeadlineSeconds. The test must end them by then, so it is not among all the features. */
    WITH_TIME_LIMITS = 1 << 16
};

/* The seed also decides the world's size, whether it is plain and whether it has quotas. */
struct world gang_world_create(struct rig *rig, uint64_t seed, unsigned features);
void gang_world_change(struct world *world);
/* If the pod is terminating and is not stuck, it goes; and if it was evicted, its controller replaces it. */
void gang_world_release(struct world *world, struct stored_pod *pod);
/* The same for every pod. */
void gang_world_reap(struct world *world);

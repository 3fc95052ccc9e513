/* min_resources.h: room that gangs need for pods that do not exist yet, summed over all nodes. */
#pragma once
#include "cache/cache.h"

/* Empty once a member has Succeeded: the gang is finishing, and makes no more pods. */
static inline struct amounts gang_min_resources(const struct gang *gang)
{
    return gang->root.terms.room.count > 0 && gang_succeeded(gang) == 0 ? gang->root.terms.room : (struct amounts){ 0 };
}

/* What must be there before a plan starts the gang, if its trial has placed that many members. */
static inline struct amounts gang_starting_min_resources(const struct gang *gang, size_t n_in_trial)
{
    return gang && gang->root.n_placed == n_in_trial ? gang_min_resources(gang) : (struct amounts){ 0 };
}

/* What its placed members leave of them, by name and without zeros. It walks the members. */
struct amounts gang_unused_min_resources(struct cache *cache, const struct gang *gang, bool counts_reserved_members,
                                         struct arena *arena);
/* The `unused` of the pod's gang, if that is enough for the pod; else NULL. */
const struct pod *min_resources_kept_for(const struct pod_info *entry);

/* The nodes whose room counts. The later pods' tolerations are not known, so it leaves out only those that no batch job
 * is meant for: cordoned and unhealthy ones, and the control plane. */
struct bitset cache_worker_nodes(const struct cache *cache, struct arena *arena);
/* What other gangs' minResources keep from the claimant. */
amount_sum cache_kept_anywhere(struct cache *cache, struct claimant claimant, const char *resource);
/* What those nodes have free, less that and the other reservations that block the claimant. */
amount_sum cache_spare(struct cache *cache, struct claimant claimant, const char *resource);
/* A pod's request, or 1 of the pod count. */
int64_t cache_charge_of(const struct cache *cache, const struct pod *pod, const char *resource);

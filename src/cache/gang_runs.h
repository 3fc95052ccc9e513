/* gang_runs.h: which finished pods belong to the present run of their gang, whose name may have been used before.
 *
 * Pods are judged by owner, and a pod without a controller is its own owner. The run began with the first pod of the
 * owners that have members now. An owner is of an earlier run if one of those has taken its name, or if its pods had
 * all finished by then. */
#pragma once
#include "api/pod.h"

struct cache;

struct finished_counts {
    uint32_t succeeded, failed;
};

/* Those of the present run. `key` is a gang_key(); the gang need not have members. */
struct finished_counts cache_count_finished(const struct cache *cache, uint64_t key, uint32_t minimum);
/* False if it is being deleted, or if the pods' watch has yet to show that it finished. */
bool finished_member_counts(const struct cache *cache, const struct finished_member *member);

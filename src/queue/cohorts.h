/* cohorts.h: parked pods, grouped so that a change is weighed once for all the replicas that it affects alike.
 * A zeroed struct is empty. */
#pragma once
#include "base/map.h"
#include "queue/queue.h"

/* Pods that ask for the same, and that the same plugins block. */
struct cohort {
    struct list members; /* Oldest first. */
    uint64_t key;
    uint32_t index;
};

struct cohorts {
    VEC(struct cohort_entry {
        uint64_t blocked_by;
        struct cohort *cohort;
    })
    all;
    struct map by_key;
    size_t n_blocked_by[QUEUE_MAX_PLUGINS];
    uint64_t blocking_plugins;
};

void cohorts_add(struct cohorts *cohorts, struct queued_pod *item);
/* A cohort that this empties is replaced in `all` by the last one. */
void cohorts_remove(struct cohorts *cohorts, struct queued_pod *item);
void cohorts_free(struct cohorts *cohorts);

/* time_limits.h: by when a pod is sure to have left its node. The kubelet ends it at its activeDeadlineSeconds, and the
 * Job controller at its Job's. */
#pragma once
#include "base/clock.h"
#include "cache/info.h"

struct cache;

/* From a pod's placement until its kubelet sets the startTime from which its limit counts. */
#define START_ALLOWANCE (5 * SECOND)

/* The shorter of its own limit and its Job's, as a duration; 0 if it has neither. */
int64_t cache_time_limit(const struct cache *cache, const struct pod *pod);
/* The wall time by which the pod has gone, its grace period included. One that is not bound is taken to be bound now.
 * NEVER if it has no limit, or should have gone already. */
int64_t cache_latest_end(const struct cache *cache, const struct pod_info *entry);

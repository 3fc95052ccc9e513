#include "cache/time_limits.h"

#include <sys/param.h>

#include "api/job.h"
#include "cache/cache.h"

/* NULL unless the pod's Job has a limit. */
static const struct job *limiting_job(const struct cache *cache, const struct pod *pod)
{
    const struct job *job =
        pod->owner_kind == OWNER_JOB ? cache_find_object(cache, KIND_JOB, pod->meta.ns, pod->common->owner_name) : NULL;
    if (!job || job->deadline_seconds == 0)
        return NULL;
    bool is_namesake = *job->meta.uid && pod->common->owner_uid && hash_string(job->meta.uid) != pod->common->owner_uid;
    return is_namesake ? NULL : job;
}

int64_t cache_time_limit(const struct cache *cache, const struct pod *pod)
{
    const struct job *job = limiting_job(cache, pod);
    bool job_is_sooner =
        job && (pod->common->deadline_seconds == 0 || job->deadline_seconds < pod->common->deadline_seconds);
    return (job_is_sooner ? job->deadline_seconds : pod->common->deadline_seconds) * SECOND;
}

/* A Job starts before its pods do, so one whose start is not known yet ends no later than if it started with them. */
/* The wall time at which a pod that starts at `start` is told to stop; NEVER if it has no limit. */
static int64_t deadline_of(const struct cache *cache, const struct pod *pod, int64_t start)
{
    const struct job *job = limiting_job(cache, pod);
    int64_t own = pod->common->deadline_seconds > 0 ? start + pod->common->deadline_seconds * SECOND : NEVER;
    return job ? MIN(own, (job->started ? job->started : start) + job->deadline_seconds * SECOND) : own;
}

int64_t cache_latest_end(const struct cache *cache, const struct pod_info *entry)
{
    const struct pod *pod = entry->pod;
    int64_t start =
        pod->started ? pod->started : (pod->node_name ? entry->bound_at * SECOND : cache->now) + START_ALLOWANCE;
    int64_t deadline = deadline_of(cache, pod, start);
    int64_t end = deadline == NEVER ? NEVER : deadline + pod->common->grace_seconds * SECOND;
    if (pod->meta.deleting)
        end = MIN(end, pod->common->gone_by);
    return end > cache->now ? end : NEVER;
}

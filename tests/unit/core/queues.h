/* queues.h: Volcano's Queues and PodGroups on the rig, with GPUs as the one resource. */
#pragma once
#include "core/teams.h"

#define GPUS(count) "{example.com/gpu: " #count "}"

static inline void put_queue(struct rig *rig, const char *name, const char *spec)
{
    rig_put(rig, KIND_QUEUE, "{metadata: {name: %s}, spec: {%s}}", name, spec);
}

static inline const char *in_group(struct rig *rig, const char *group, const char *more_annotations)
{
    return arena_printf(&rig->arena, "annotations: {scheduling.k8s.io/group-name: %s, %s}", group, more_annotations);
}

static inline void put_group(struct rig *rig, const char *name, const char *queue, int minimum)
{
    rig_put(rig, KIND_VOLCANO_POD_GROUP, "{metadata: {name: %s}, spec: {queue: %s, minMember: %d}}", name, queue,
            minimum);
}

/* Its pods are named JOB0 and up, and have one GPU each. `node` may be NULL. */
static inline void add_job(struct rig *rig, const char *job, const char *queue, int size, int minimum, const char *node)
{
    put_group(rig, job, queue, minimum);
    for (int i = 0; i < size; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "%s%d", job, i), node, 1, in_group(rig, job, ""), "");
}

/* Of the pods whose names start so, those that are bound and not leaving. */
static inline int count_running(const struct rig *rig, const char *prefix)
{
    int count = 0;
    vec_for_each (pod, &rig->pods)
        count += !(*pod)->gone && !(*pod)->gone_by && (*pod)->node && string_starts_with((*pod)->name, prefix);
    return count;
}

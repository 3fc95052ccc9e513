/* queue.h: Volcano's Queue, a team's or a department's part of the cluster; and how a pod names one. */
#pragma once
#include "api/object.h"
#include "api/resources.h"

/* These two exist even without an object, since Volcano would make them. */
#define ROOT_QUEUE "root"
#define DEFAULT_QUEUE "default"

struct volcano_queue {
    struct object meta;
    const char *parent; /* An atom. */
    struct amounts deserved, capability, guarantee;
    int32_t weight, priority;
    bool is_reclaimable, is_open;
    const char *unsupported;          /* Static: a field that it sets and Berth cannot honour, or NULL. */
    const VolcanoQueueStatus *status; /* Never NULL. */
};

object_converter volcano_queue_convert;

/* Whether they differ in their status alone, if at all, and not in its state. Either may be NULL. */
bool queue_terms_equal(const struct volcano_queue *a, const struct volcano_queue *b);
/* Fills in what the pod itself says of its queue, and of being evicted from it. */
void queue_shape_from_pod(const ObjectMeta *meta, const PodSpec *spec, ConstraintsShape *shape);

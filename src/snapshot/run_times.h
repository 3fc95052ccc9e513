/* run_times.h: when the pods of the input are created, and for how long they run. Only a replay reads this. */
#pragma once
#include "snapshot/manifests.h"

#define ANNOTATION_RUN_TIME "berth/run-time"

/* What a Pod or a workload says. Each is 0 if it is not given. */
struct run_times {
    int64_t created;         /* Wall time. */
    int64_t run_time, limit; /* Of each pod, from its start. */
    int64_t job_limit;       /* Of a whole Job, from its creation. */
    int64_t n_later_pods;    /* Those that a Job creates only as earlier ones succeed. */
};

/* Checks and keeps those of a Pod or a workload, if the manifests ask for them. `meta` is decoded from `object`. */
int run_times_read(struct manifests *manifests, const char *kind, const ObjectMeta *meta, const struct value *object,
                   struct error *err);
/* Those of the pod's controller; NULL if that is not in the input. */
const struct run_times *run_times_of_owner(const struct manifests *manifests, const struct pod *pod);
/* The pod's own, completed from its controller's. */
struct run_times run_times_of(const struct manifests *manifests, const struct pod *pod);

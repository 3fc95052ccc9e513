/* applying.h: the API server's and the controllers' part while the scheduler runs. New pods must pass their
 * ResourceQuotas, and rollouts create and delete pods in turn. */
#pragma once
#include "snapshot/resource_quotas.h"

struct applying {
    struct arena arena;
    struct sandbox *sandbox;
    struct quota_usage usage;
    struct map absent;     /* By the hash of a uid: pods that a rollout has deleted, or has yet to create. */
    struct map refusals;   /* By the same: why the API server does not take the pod. Atoms. */
    struct map remarks;    /* By the same: where the rollout of a pending pod has stopped. */
    struct map successors; /* By the same: what a StatefulSet has made in a pod's place. */
    pod_vec refused;
};

/* Runs the sandbox, which holds the manifests' snapshot, until nothing more happens. `applying` is zeroed. */
void applying_run(struct applying *applying, const struct manifests *manifests, struct sandbox *sandbox);
void applying_free(struct applying *applying);

/* The pod that has taken this one's name, and that the snapshot lacks. NULL if there is none. */
const struct pod *applying_successor(const struct applying *applying, const struct pod *pod);
bool applying_has_left_out(const struct applying *applying, const struct pod *pod);
/* Adds what keeps a pod without a node from having one, other than the scheduler. */
void applying_explain(const struct applying *applying, const struct pod *pod, struct text *message);

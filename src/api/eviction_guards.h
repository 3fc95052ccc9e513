/* eviction_guards.h: what a pod or a node says about being drained. */
#pragma once
#include "api/object.h"

enum {
    GUARD_DO_NOT_DISRUPT = 1 << 0,      /* Karpenter's annotation, on either. */
    GUARD_NOT_SAFE_TO_EVICT = 1 << 1,   /* Cluster Autoscaler's, on a pod, */
    GUARD_SAFE_TO_EVICT = 1 << 2,       /* and its opposite. */
    GUARD_SCALE_DOWN_DISABLED = 1 << 3, /* Cluster Autoscaler's, on a node. */
    GUARD_EMPTY_DIR = 1 << 4            /* A pod has such a volume. */
};

#define ANNOTATION_DO_NOT_DISRUPT "karpenter.sh/do-not-disrupt"
#define ANNOTATION_SAFE_TO_EVICT "cluster-autoscaler.kubernetes.io/safe-to-evict"
#define ANNOTATION_SCALE_DOWN_DISABLED "cluster-autoscaler.kubernetes.io/scale-down-disabled"

/* `spec` is NULL for a node. */
uint8_t eviction_guards_of(const ObjectMeta *meta, const PodSpec *spec);

/* change.h: what just changed in the cache. */
#pragma once
#include "cache/host.h"

enum {
    CHANGE_NODE_ADDED = 1 << 0,
    CHANGE_NODE_REMOVED = 1 << 1,
    CHANGE_NODE_LABELS = 1 << 2,
    CHANGE_NODE_TAINTS = 1 << 3, /* Cordoning too. */
    CHANGE_NODE_ALLOCATABLE = 1 << 4,
    /* Of pods that are charged to a node. A nomination that ends counts as a pod removed from its node. */
    CHANGE_POD_PLACED = 1 << 5,
    CHANGE_POD_REMOVED = 1 << 6,
    CHANGE_POD_LABELS = 1 << 7,
    CHANGE_POD_REQUESTS = 1 << 8,
    CHANGE_POD_TERMINATING = 1 << 9,
};

/* An object of another kind came, changed or went, or the kind itself became readable. */
#define CHANGE_OBJECT(kind) (UINT64_C(1) << (32 + (kind)))

struct change {
    uint64_t what;
    const struct host *host; /* The node, or the pod's; its `node` is NULL if there is none. */
    /* Either may be NULL. `what` says which pair applies. */
    union {
        const struct object *before;
        const struct pod *pod_before;
        const struct node *node_before;
    };
    union {
        const struct object *after;
        const struct pod *pod_after;
        const struct node *node_after;
    };
};

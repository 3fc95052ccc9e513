/* change.h: what just changed in the cache. */
#pragma once
#include "cache/info.h"

enum {
    CHANGE_NODE_ADDED = 1 << 0,
    CHANGE_NODE_REMOVED = 1 << 1,
    CHANGE_NODE_LABELS = 1 << 2,
    CHANGE_NODE_TAINTS = 1 << 3, /* Cordoning too. */
    CHANGE_NODE_ALLOCATABLE = 1 << 4,
    /* Of pods that are charged to a node. A reservation that ends counts as a pod removed from its node. */
    CHANGE_POD_PLACED = 1 << 5,
    CHANGE_POD_REMOVED = 1 << 6,
    CHANGE_POD_LABELS = 1 << 7,
    CHANGE_POD_REQUESTS = 1 << 8,
    CHANGE_POD_TERMINATING = 1 << 9,
    /* A pod that is, or just was, waiting for another scheduler came, changed or went. There is no `node`. */
    CHANGE_FOREIGN_POD = 1 << 10,
    /* A pod joined or left a gang, or changed what it asks of it. There is no `node`. */
    CHANGE_MEMBERSHIP = 1 << 11,
    /* A member of a gang began or ceased to run, or has other news for its gang's status. There is no `node`. */
    CHANGE_MEMBER_PHASE = 1 << 12,
    /* This replica has ceased to be a standby. It has nothing else. */
    CHANGE_TOOK_OVER = 1 << 13,
    /* A reservation without a node has ended, or a pod has fallen overdue. There is no `node`. */
    CHANGE_QUOTA_RELEASED = 1 << 14,
    /* A pod with a quota has got a reservation. There is no `node`. */
    CHANGE_QUOTA_RESERVED = 1 << 15,
    /* A pod of ours that waits now counts against another quota, or none. There is no `node`. */
    CHANGE_QUOTA_MOVED = 1 << 20,
    /* Queues' shares have changed so that a waiting pod may have new rights. It has nothing else. */
    CHANGE_QUOTA_SHARES = 1 << 21,
    /* Volcano's PodGroup `after` has been admitted, or waits for something else. It has nothing else. */
    CHANGE_ADMISSION = 1 << 30,
    /* A placed pod has started, or has another activeDeadlineSeconds. */
    CHANGE_POD_DEADLINE = 1 << 28,
    /* The features that a node declares. */
    CHANGE_NODE_FEATURES = 1 << 16,
};

#define CHANGES_OF_NODES                                                                                           \
    (CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_NODE_LABELS | CHANGE_NODE_TAINTS | CHANGE_NODE_ALLOCATABLE | \
     CHANGE_NODE_FEATURES)

/* An object of another kind came, changed or went, or the kind itself became readable. */
#define CHANGE_OBJECT(kind) CHANGE_KINDS(KIND_BIT(kind))
#define CHANGE_KINDS(kinds) ((change_set)(kinds) << 64)

#define CHANGES_OF_QUOTAS (CHANGE_KINDS(KIND_BIT(KIND_ELASTIC_QUOTA) | KIND_BIT(KIND_QUEUE)) | CHANGE_QUOTA_SHARES)

/* The bits above, and over them a kind_set. */
typedef unsigned __int128 change_set __attribute__((aligned(8)));

struct change {
    change_set what;
    bool is_nominee;              /* The pod only has or had a reservation there, and was never charged. */
    const struct node_info *node; /* The node, or the pod's; NULL for other kinds. Its `node` may be NULL. */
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

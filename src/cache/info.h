/* info.h: the cache's records of a node and of a pod. Only the cache changes them. */
#pragma once
#include "api/node.h"
#include "api/pod.h"
#include "base/list.h"
#include "base/vec.h"

/* A node's name, and the pods under it. It lives while the node exists or any pod names it. */
struct node_info {
    const char *name;
    const struct node *object; /* NULL while no such node is known; its pods then count for nothing. */
    uint32_t slot;             /* Its index in columns and node sets, while the node exists. */
    uint32_t holds;
    uint32_t n_movable; /* Its pods that are neither a DaemonSet's nor static, while it exists. */
    bool listed;
    VEC(struct pod_info *) pods;         /* Bound or assumed. */
    VEC(struct pod_info *) port_users;   /* Those of them that have host ports. */
    VEC(struct pod_info *) volume_users; /* And those that have volumes, */
    size_t n_volumes;                    /* and how many, repeats included. */
    VEC(struct reservation *) reservations;
};

#define POSITION_MASK ((1U << 28) - 1)

/* Any scheduler's pod, placed or not. There may be a million, so it is kept small. */
struct pod_info {
    const struct pod *pod;           /* The newest version, which is also the one charged. */
    struct node_info *node;          /* Where it is charged, or NULL. */
    struct reservation *reservation; /* May be NULL. */
    struct group *group;             /* The leaf of its gang, or NULL. */
    struct quota *quota;             /* The leaf that it counts against once it is placed, or NULL. */
    struct pending *pending;         /* The framework's, for our own pods until they are bound. */
    struct link group_link;          /* In the pod index. */
    uint32_t bound_at;               /* When it was first seen bound: wall time in seconds, rounded up. */
    uint32_t position : 28;          /* In node->pods. */
    bool assumed : 1;                /* Charged on our word; the API server has not shown it bound. */
    bool is_backfilled : 1;          /* It was assumed on room that a hold has lent. */
    bool is_overdue : 1;             /* It should have gone long ago, so its quota no longer counts it. */
    bool listed : 1;
};

/* For sorting pointers to them. */
static inline int pod_info_compare_arrivals(const void *a, const void *b)
{
    return pod_compare_arrivals((*(struct pod_info *const *)a)->pod, (*(struct pod_info *const *)b)->pod);
}

/* drain_blockers.h: what keeps a node from being emptied, however much room there is elsewhere. */
#pragma once
#include "cache/cache.h"

enum drain_blocker {
    /* `kubectl drain` stops at these. */
    BLOCKER_NO_CONTROLLER,
    BLOCKER_EMPTY_DIR,
    BLOCKER_BUDGET,
    /* Autoscalers also stop at these. */
    BLOCKER_DO_NOT_DISRUPT,
    BLOCKER_NOT_SAFE_TO_EVICT,
    BLOCKER_SCALE_DOWN_DISABLED,
    BLOCKER_CONTROL_PLANE,
    /* And a plan of moves at these. */
    BLOCKER_GANG,
    BLOCKER_DEVICES,
    BLOCKER_RESOURCE_QUOTA,
    BLOCKER_RESERVATION,
    BLOCKER_EXCLUDED, /* By whoever asks for the plan. */
    BLOCKER_COUNT
};

typedef unsigned blocker_set;
#define BLOCKER_BIT(blocker) (1U << (blocker))

/* Whether a drain leaves it alone: it belongs to its node, or is leaving anyway. */
bool pod_goes_with_its_node(const struct pod *pod);
/* The pod need not be in the cache, which is asked only for budgets and device classes. */
blocker_set pod_drain_blockers(const struct cache *cache, const struct pod *pod);
/* The same, but a pod that is marked as safe to evict may lose its emptyDir volumes. */
blocker_set pod_move_blockers(const struct cache *cache, const struct pod *pod);
/* Its own, and not its pods'. */
blocker_set node_drain_blockers(const struct node_info *node);

/* A clause, such as "pod a/b has no controller". `pod` is NULL for a node's own blocker. */
const char *drain_blocker_describe(const struct cache *cache, enum drain_blocker blocker, const struct pod *pod,
                                   struct arena *arena);
/* For programs: "NoController". */
const char *drain_blocker_name(enum drain_blocker blocker);
/* For people: "pods without a controller". */
const char *drain_blocker_title(enum drain_blocker blocker);

/* audit.h: what must hold of gangs and quotas, by plain recomputation. */
#pragma once
#include "core/census.h"

/* What the audit remembers of a pod. It outlasts a restart. */
struct record {
    bool is_of_minimum; /* When it was last placed, its gang needed it. */
    bool is_released;   /* Since then, its Binding has been sent, or a sibling's while it was ready. */
    bool is_owed;       /* Pods were evicted for it, and nothing has since excused its not starting. */
    bool is_for_gang;   /* They were evicted so that its gang could start. */
    bool has_reclaimed; /* They were borrowers. */
    int32_t priority;   /* The lowest among the pods that they were evicted for. */
    const struct chosen_victim {
        const struct stored_pod *pod;
        const struct chosen_victim *next;
    } * victims; /* Of all its rounds. */
};

struct audit {
    /* How often each check had something to look at. */
    unsigned n_starts, n_gang_evictions, n_reclaims, n_holds, n_packings, n_owed, n_kept_nominations, n_kept_holds,
        n_min_resources;
    int64_t placed_at;
    unsigned n_placed_at_once; /* At that time. */
    int64_t hold_after;        /* As the scheduler is configured. */
    bool is_plain;             /* The pods ask for nothing but resources, so it can tell where else they would fit. */
    struct map records;        /* By stored pod. They live in the rig's arena. */
};

/* From now on, every attempt's Bindings and evictions are checked. */
void audit_attach(struct rig *rig, struct audit *audit);
struct record *audit_record(struct rig *rig, const struct stored_pod *pod);
void assert_gangs_and_quotas_equal_a_recount(const struct census *census);
/* Of the Bindings in the outbox that it has not seen yet. Each attempt calls it too. */
void assert_gangs_are_bound_whole(const struct census *census);

/* ---- For a scheduler that has nothing left to do, with no pod terminating unless it is overdue */

void assert_every_pod_is_answered(struct rig *rig);
void assert_only_whole_overdue_gangs_hold_room(struct rig *rig);
/* Tries every packing, so the pods must ask for nothing but resources. */
void assert_nothing_that_waits_could_be_packed(struct rig *rig);
/* Every pod that evicted has started, or has lost to a pod with a better right. The cluster must have been left alone
 * since audit_excuse_all(). */
void assert_no_eviction_was_wasted(struct rig *rig);
void audit_excuse_all(struct rig *rig);

/* Refuses a Binding that has been taken from the outbox. */
void assert_refusal_keeps_nomination(struct rig *rig, struct action *binding);

/* ---- Restarts. Each restarts the scheduler. */

/* At any step. What the server shows as nominated must be reserved before the first attempt. */
void assert_restart_keeps_shown_nominations(struct rig *rig, bool backwards);
/* Once every write has been answered. No nomination may be lost or moved, and nor may a pod that waits for a volume. */
void assert_restart_keeps_nominations(struct rig *rig, bool backwards);
/* At rest. The new scheduler must come to reserve as much for each gang, and find nothing to do that the old one
 * missed. */
void assert_restart_keeps_holds(struct rig *rig, bool backwards);

/* ---- Between the audit's own files */

struct attempt {
    struct census before, after; /* Of the same pods, in the same order. */
    uint32_t first_action;
    struct audit *audit;
};

static inline struct head *attempt_earlier(const struct attempt *attempt, const struct head *head)
{
    return &attempt->before.heads.items[head - attempt->after.heads.items];
}

/* A paused attempt hands a pod back to the queue, untried, if it and the first pod are no longer of one gang. */
static inline bool attempt_has_tried(const struct attempt *attempt, const struct head *head)
{
    const struct head *before = attempt_earlier(attempt, head);
    return !head->is_in_attempt && (head->attempts != before->attempts || (before->is_in_attempt && !before->is_apart));
}

/* Does nothing unless the attempt has evicted. It moves the pods of both censuses. */
void check_evictions(struct attempt *attempt);
/* Nothing is owed to the pod, or to its gang, any more. */
void excuse_gang(const struct census *census, const struct head *member);
/* The pod has been placed, or has reserved room, perhaps at the expense of pods that evicted. */
void excuse_those_outranked(const struct census *census, struct head *head);

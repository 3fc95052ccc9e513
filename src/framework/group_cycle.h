/* group_cycle.h: a plan for several pods, made in one trial, so that either all of it happens or none.
 *
 * The cycle of the pod that came off the queue leads. Each member has a cycle of its own, which filters, scores and
 * reserves as usual, but against the trial. If one has to wait, the plan is given up, and the lead's hook is called
 * again afterwards; the members' plugins still have their state then. */
#pragma once
#include "framework/cycle.h"

struct member {
    struct pod_info *entry;
    struct cycle *cycle; /* NULL until it is first filtered. */
    struct group_cycle *group_cycle;
    bool is_briefed;
};

/* Where the members may go. A zeroed struct is everywhere. */
struct area {
    struct bitset nodes;
    const char *outside; /* The reason given for other nodes. */
};

struct group_cycle {
    struct cycle *first_pod;
    struct plugin_run *owner;
    VEC(struct member *) members; /* The owner may reorder them. */
    size_t n_placed;
    struct trial trial;
    struct area area;
    bool is_dry_run;   /* The plan only finds out what could be, so nothing need be waited out. */
    bool only_waits;   /* The pods that the trial has removed are not evicted, but finish. */
    bool waives_quota; /* The owner answers for it. */
    uint64_t rejected_by;
    uint64_t work;         /* In passes of the filters. */
    int64_t selector_cost; /* Of the device selectors that its members have evaluated. */

    /* The framework's. */
    struct map taken; /* struct member by entry; it outlasts a wait. */
    struct arena scratch;
    struct member *current, *last_to_wait;
    size_t n_waits;
};

/* The cycle's group cycle, without members. It ends with the cycle. */
struct group_cycle *group_cycle_open(struct cycle *first_pod, struct plugin_run *owner);
/* Whether the pod is one of ours that waits for a node and is not gated. */
bool group_cycle_can_take(const struct pod_info *entry);
/* When such a pod will be free to join the lead's group cycle: it may be backing off from an error, or in a cycle. */
int64_t group_cycle_can_take_at(const struct cycle *first_pod, const struct pod_info *entry);
/* Takes the pod out of the queue. */
void group_cycle_add(struct group_cycle *group_cycle, struct pod_info *entry);
/* Starts a plan, in which the members' own nominations hold no room; and gives one up, leaving the cache as it was. */
void group_cycle_begin(struct group_cycle *group_cycle);
void group_cycle_end(struct group_cycle *group_cycle);

/* The owner must return any verdict of these that neither passes nor rejects. */

/* Once any member has had to wait, lets each get its answers in turn, so that a plan is not begun again for each. */
struct verdict group_cycle_brief(struct group_cycle *group_cycle);
/* Rejects if no node fits. The member's filter result and scratch last until the next call. */
struct verdict group_cycle_filter(struct group_cycle *group_cycle, struct member *member);
/* These follow group_cycle_filter() for that member. With NULL for `node`, the scores choose. */
struct verdict group_cycle_review_victims(struct group_cycle *group_cycle, struct member *member,
                                          struct candidates *candidates);
struct verdict group_cycle_place(struct group_cycle *group_cycle, struct member *member, struct node_info *node);
/* Filters the member, and places it on that node or rejects. */
struct verdict group_cycle_place_if_it_fits(struct group_cycle *group_cycle, struct member *member,
                                            struct node_info *node);

/* Takes back the steps of the trial past the first `n_steps`. */
void group_cycle_undo_to(struct group_cycle *group_cycle, size_t n_steps);

/* For qsort(), of pointers to members. */
int compare_member_names(const void *first, const void *second);

/* What one cannot get, the other cannot either. */
static inline bool members_are_alike(const struct member *first, const struct member *second)
{
    const struct pod *a = first->entry->pod, *b = second->entry->pod;
    return a->requests == b->requests && a->node_rules == b->node_rules && a->constraints == b->constraints &&
           a->volumes == b->volumes && a->priority == b->priority && a->scheduler_name == b->scheduler_name &&
           a->never_preempts == b->never_preempts && pod_claims_likeness(a->claims) == pod_claims_likeness(b->claims);
}

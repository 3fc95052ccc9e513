/* group_cycle.h: an attempt for several pods, made in one trial, so that either all of it happens or none.
 *
 * It belongs to the cycle of the pod that came off the queue. Each member has a cycle of its own, which filters, scores
 * and reserves as usual, but against the trial. No trial outlives a turn of the loop: if a member has to wait or the
 * search pauses, it is rolled back, and the first pod's hook is called again later. */
#pragma once
#include "framework/cycle.h"

struct member {
    struct pod_info *entry;
    struct cycle *cycle; /* NULL until it is first filtered. */
    struct group_cycle *group_cycle;
};

/* Where the members may go. A zeroed struct is everywhere. */
struct node_subset {
    struct bitset nodes;
    const char *outside; /* The reason given for other nodes. */
};

struct group_cycle {
    struct cycle *first_pod;
    struct plugin_run *owner;
    VEC(struct member *) members; /* The owner may reorder them. */
    bool is_of_gang;              /* They are all the waiting members of the first pod's gang. */
    bool is_past_minimum;         /* Or rather those of one subgroup, in a gang that has started. */
    bool has_lost_member;         /* Since it was opened, so pointers to members are void. */
    size_t n_placed;
    struct trial trial;
    struct node_subset subset;
    bool is_dry_run; /* The plan only finds out what could be. It waits nothing out, and answers for quota itself. */
    bool only_waits; /* The pods that the trial has removed are not evicted, but finish. */
    bool reclaims;   /* It may evict borrowers for a quota's guarantee. */
    uint64_t rejected_by;
    int64_t selector_cost; /* Of the device selectors that its members have evaluated. */

    /* The framework's. */
    struct map taken; /* struct member by entry; it outlasts a wait. */
    struct arena scratch;
    struct member *current, *last_to_wait;
    size_t n_waits;
};

/* The cycle's group cycle, without members. It ends with the cycle. */
struct group_cycle *group_cycle_open(struct cycle *first_pod, struct plugin_run *owner);
/* Whether the pod is one of ours that waits for a node, and is neither gated nor too large to try. */
bool group_cycle_can_take(const struct pod_info *entry);
/* When such a pod will be free to join the lead's group cycle: it may be backing off from an error, or in a cycle. */
int64_t group_cycle_can_take_at(const struct cycle *first_pod, const struct pod_info *entry);
/* Takes the pod out of the queue. */
void group_cycle_add(struct group_cycle *group_cycle, struct pod_info *entry);
struct claimant group_cycle_claimant(const struct group_cycle *group_cycle, const struct pod_info *member);

/* Starts a trial; and rolls one back, leaving the cache as it was. */
void group_cycle_begin(struct group_cycle *group_cycle);
void group_cycle_end(struct group_cycle *group_cycle);

/* The owner must return any verdict of these that neither passes nor rejects. */

/* Rejects if no node fits. The member's filter result and scratch last until the next call. */
struct verdict group_cycle_filter(struct group_cycle *group_cycle, struct member *member);
/* These follow group_cycle_filter() for that member. With NULL for `node`, the scores choose. */
/* Makes a verdict of the member's cycle that of the whole attempt. */
struct verdict group_cycle_pass_on(struct group_cycle *group_cycle, struct member *member, struct verdict verdict);
struct verdict group_cycle_place(struct group_cycle *group_cycle, struct member *member, struct node_info *node);
/* Filters the member, and places it on that node or rejects. */
struct verdict group_cycle_place_if_it_fits(struct group_cycle *group_cycle, struct member *member,
                                            struct node_info *node);

/* The same, but it filters that node alone and asks no reviewer, such as an extender. */
struct verdict group_cycle_place_again(struct group_cycle *group_cycle, struct member *member, struct node_info *node);
/* Only charges it there. Reserve has not run, so such a trial cannot be committed. */
void group_cycle_charge(struct group_cycle *group_cycle, struct member *member, struct node_info *node);
/* Takes back the steps of the trial past the first `n_steps`. */
void group_cycle_undo_to(struct group_cycle *group_cycle, size_t n_steps);

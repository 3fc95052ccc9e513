/* clearing.h: finding the pods whose room, and quota, the members of a group cycle need. Nothing happens unless all of
 * them would then fit. */
#pragma once
#include "plugins/preemption/preemption.h"
#include "plugins/quotas/quotas.h"

#define TOO_LITTLE_ROOM UNSCHEDULABLE("No set of victims was found that makes enough room.")

struct landing {
    struct pod_info *entry;
    struct node_info *node;
    uint32_t turn; /* Under spread or affinity, a plan may work only in its own order. */
};

/* It lives in the lead's scratch. */
struct clearing_plan {
    struct landing *landings;
    size_t n_landings;
    struct candidate toll; /* All the victims, but not those that were leaving already. It has no node. */
};

struct clearing {
    struct group_cycle *group_cycle;
    struct hunt hunt;
    const struct demand *demand; /* NULL unless a quota governs the members. */
    size_t need;
    /* These may be NULL. `begin` stands for group_cycle_begin(). `search` places the members in the trial as it is,
     * where taking them one by one has failed. `check` sees a complete plan in the trial, and may reject it. */
    void (*begin)(void *context);
    struct verdict (*search)(void *context);
    struct verdict (*check)(void *context);
    void *context;
    struct member **planned_order; /* All the members, for trying their nominations. May be NULL. */
    struct clearing_plan plan;     /* The last that worked. */

    /* Its own. */
    bool has_looked;
    struct bitset with_prey;
    struct node_info **targets; /* By member: where the search put it. NULL before a search. */
    VEC(struct pod_info *) leaving, victims;
    size_t n_violations, n_broken;
};

/* The members must be in order, with like ones together. */
struct clearing clearing_create(struct group_cycle *group_cycle, struct hunt hunt, const struct demand *demand,
                                size_t need);
void clearing_free(struct clearing *clearing);
/* Rejects if no pod anywhere could be a victim. */
struct verdict clearing_look(struct clearing *clearing);
/* Sets `plan` if `need` members could be placed in the area. The cache is left as it was. */
struct verdict clearing_plan(struct clearing *clearing, struct area area);
/* Nominates the members as `plan` says, and evicts its victims if the hunt does that. */
void clearing_carry_out(struct clearing *clearing);

/* ---- For the files that make a plan */

/* Takes the pod off its node in the trial. */
void clearing_take(struct clearing *clearing, struct pod_info *victim);

/* landing.c: places `need` members, on their targets if there are any. */
struct verdict clearing_land(struct clearing *clearing);

/* shortlist.c: the nodes on which like members could make room. */
struct shortlist {
    VEC(struct listing) listings;
    struct node_info **untried;
    uint64_t round;
};

void shortlist_reset(struct shortlist *list);
/* Follows a group_cycle_filter() that rejected the member. Removes the victims of the best node, and places it there.
 */
struct verdict shortlist_place(struct shortlist *list, struct clearing *clearing, struct member *member);
/* The same on one node, whatever group_cycle_filter() said of the others. */
struct verdict shortlist_place_on(struct clearing *clearing, struct member *member, struct node_info *node);

/* quota_victims.c: with the members placed, removes more pods until their quota allows them. */
struct verdict clearing_free_quota(struct clearing *clearing);

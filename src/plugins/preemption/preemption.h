/* preemption.h: what the files of DefaultPreemption share. */
#pragma once
#include "base/log.h"
#include "base/metrics.h"
#include "framework/group_cycle.h"

#define NO_VICTIMS UNRESOLVABLE("No preemption victims found for incoming pod")
#define VETOED UNSCHEDULABLE("Preemption would violate a PodDisruptionBudget")
#define VICTIM_BUCKETS ((struct buckets){ 1, 7 })
/* A veto can end with nothing but time, when a debit that no status update settled expires. */
#define VETO_RETRY MINUTE
/* For this long after a victim leaves, even a new status of its budget may have been worked out without it. */
#define BUDGET_LAG (5 * SECOND)

struct preemption_args {
    int64_t min_candidates_percentage, min_candidates_absolute;
    bool budgets_veto;
    int64_t exit_margin; /* How long past its grace period a victim is still expected to go. */
};

/* The evictions that we have asked for, until the watch and the budgets reflect them. */
struct evictions {
    struct scheduler *scheduler;
    struct cache *cache;
    struct map under_way; /* By the victim's uid. */
    struct list debits;   /* Victims that a budget's status may not count yet; kept only when budgets are a veto. */
    bool any_debits_budgets;
    struct log_limit warnings;
    uint64_t n_attempts;
    struct histogram victims;
};

struct demand;

/* A search for pods whose room others could have. */
struct hunt {
    struct plugin_run *self; /* DefaultPreemption's. NULL if they are only waited for, and nobody is evicted. */
    bool (*allows)(const struct hunt *hunt, const struct pod *preemptor, const struct pod_info *victim);
    const void *context;
    const struct demand *demand;
    const struct pod *weakest; /* If set, every preemptor has only this one's rights. */
    bool reclaims;             /* Each victim that leaves may end its namespace's borrowing, and so protect the rest. */
    bool prefers_young;        /* To few, among pods that are waited for. */
    struct map spent;          /* By budget: the victims chosen so far. */
};

/* ---- preemption.c */

/* DefaultPreemption's run, or NULL if it is off for the cycle. */
struct plugin_run *preemption_in_force(struct cycle *cycle);
/* Nominates the pod, and ends the nominations of lower priority there. */
void claim_node(struct plugin_run *self, struct pod_info *entry, struct node_info *node, enum nomination kind);

/* ---- prey.c */

/* Whom the cycle's pod may evict. `demand` is NULL unless a quota governs it. */
struct hunt hunt_for(struct plugin_run *self, struct cycle *cycle, const struct demand *demand);
bool hunt_allows(const struct hunt *hunt, const struct pod *preemptor, const struct pod_info *victim);
/* Whether a reclaim of that pod, which is placed, would take more than its namespace has borrowed. */
bool cuts_into_guarantee(const struct hunt *hunt, const struct pod *victim);
/* A terminating pod that is overdue by the margin will not be waited for, so evicting it makes no room. */
int64_t time_until_overdue(const struct plugin_run *self, const struct pod *pod);
/* It has been preempted, and is still expected to go. */
bool is_leaving(const struct plugin_run *self, const struct pod *pod);
/* For qsort() of pod entries: higher priority first, then the one that has run for longer. */
int compare_importance(const void *first, const void *second);
/* How many of its gang could go before the gang breaks: 0 if this pod would break it, and negative if it has no gang
 * that is running. */
int64_t gang_slack(const struct cache *cache, const struct pod *pod);

/* ---- victims.c */

/* The least harmful way to fit the pod on the node; or why there is none. The candidate lives in the scratch. */
struct verdict find_victims(const struct hunt *hunt, struct cycle *cycle, struct node_info *node,
                            struct candidate *candidate);

/* ---- budgets.c */

/* Sets violates[i] for each of the pods, taken in order, that would overdraw a PodDisruptionBudget. Counts them. */
size_t mark_violations(const struct hunt *hunt, struct pod_info *const *pods, size_t count, bool *violates);
void hunt_spend_budgets(struct hunt *hunt, const struct pod *victim, int delta);
bool budgets_are_veto(const struct hunt *hunt);

/* ---- choice.c */

enum {
    HARM_RULES = 7
};

/* Each rule only breaks the ties of the one before, and less is better. */
struct harm {
    int64_t by_rule[HARM_RULES];
};

/* `draw` breaks the last tie. */
struct harm harm_of(const struct hunt *hunt, const struct candidate *candidate, uint64_t draw);
bool harm_is_less(const struct harm *a, const struct harm *b);
const struct candidate *choose_candidate(const struct hunt *hunt, const struct cycle *cycle,
                                         const struct candidates *candidates);
/* How many nodes that would do are enough to choose from. */
int64_t enough_candidates(const struct hunt *hunt, uint32_t n_nodes);
/* The nodes in an order that the seed fixes, in `arena` and NULL-terminated. */
struct node_info **shuffle_nodes(const struct cycle *cycle, struct bitset nodes, struct arena *arena);

/* ---- evictions.c */

void *evictions_start(struct plugin_run *self);
void evictions_stop(void *shared);
void evictions_observe(struct evictions *evictions, const struct change *change);
void evict(struct plugin_run *self, const struct pod *preemptor, struct pod_info *victim);
bool eviction_is_under_way(const struct evictions *evictions, const struct pod *pod);
bool evictions_have_debits(struct evictions *evictions);
/* How many of our evictions the budget's status has yet to count. */
int64_t evictions_debited_to(struct evictions *evictions, const struct disruption_budget *budget);

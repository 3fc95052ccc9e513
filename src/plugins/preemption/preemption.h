/* preemption.h: what the files of DefaultPreemption share. */
#pragma once
#include "base/log.h"
#include "base/metrics.h"
#include "framework/cycle.h"

#define NO_VICTIMS UNRESOLVABLE("No preemption victims found for incoming pod")
#define VETOED UNSCHEDULABLE("Preemption would violate a PodDisruptionBudget")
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

/* ---- victims.c */

/* A terminating pod that is overdue by the margin will not be waited for, so evicting it makes no room. */
int64_t time_until_overdue(const struct plugin_run *self, const struct pod *pod);
/* The least harmful way to fit the pod on the node; or why there is none. The candidate lives in the scratch. */
struct verdict find_victims(struct plugin_run *self, struct cycle *cycle, struct host *host,
                            struct candidate *candidate);

/* ---- budgets.c */

/* Sets violates[i] for each of the pods, taken in order, that would overdraw a PodDisruptionBudget. Counts them. */
size_t mark_violations(struct plugin_run *self, struct pod_entry *const *pods, size_t count, bool *violates);

/* ---- choice.c */

const struct candidate *choose_candidate(const struct cycle *cycle, const struct candidates *candidates);

/* ---- evictions.c */

void *evictions_start(struct plugin_run *self);
void evictions_stop(void *shared);
void evictions_observe(struct evictions *evictions, const struct change *change);
void evict(struct plugin_run *self, struct cycle *cycle, struct pod_entry *victim);
bool eviction_is_under_way(const struct evictions *evictions, const struct pod *pod);
bool evictions_have_debits(struct evictions *evictions);
/* How many of our evictions the budget's status has yet to count. */
int64_t evictions_debited_to(struct evictions *evictions, const struct disruption_budget *budget);

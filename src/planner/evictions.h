/* evictions.h: the evictions that we have asked for, until the watch and the budgets reflect them. */
#pragma once
#include "base/log.h"
#include "base/metrics.h"
#include "framework/cycle.h"

#define VICTIM_BUCKETS ((struct buckets){ 1, 7 })
/* For this long after a victim leaves, even a new status of its budget may have been worked out without it. */
#define BUDGET_LAG (5 * SECOND)

/* One profile's. */
struct eviction_rules {
    int64_t min_candidates_percentage, min_candidates_absolute;
    bool budgets_veto;
    int64_t exit_margin; /* How long past its grace period a victim is still expected to go. */
};

/* Start one with its first two fields. */
struct evictions {
    struct scheduler *scheduler;
    struct cache *cache;
    struct map under_way; /* By the victim's uid. */
    struct list debits;   /* Victims that a budget's status may not count yet; kept only when budgets are a veto. */
    struct map recent_reclaims; /* By namespace. */
    bool any_debits_budgets;
    struct log_limit warnings;
    uint64_t n_attempts, n_rounds, n_suspended;
    struct histogram victims;
};

void evictions_free(struct evictions *evictions);
void evictions_observe(struct evictions *evictions, const struct change *change);

/* Rejects, and arranges the cycle's retry, if the pod has evicted so often in vain that it must wait. */
struct verdict evictions_check_backoff(struct cycle *cycle, const struct pod_info *preemptor);
/* The evictions of one plan are a round. */
void evictions_begin_round(struct evictions *evictions, size_t n_victims);
void evict(struct evictions *evictions, const struct eviction_rules *rules, const struct pod *preemptor,
           struct pod_info *victim);
/* Evicts a bound pod for nobody's sake. `reason`, which is static, is that of its event. */
void evict_for_cause(struct evictions *evictions, struct pod_info *victim, const char *reason, const char *cause);
/* Reserves the node for a pod that has evicted there, and ends the reservations that give way to it. */
void nominate(struct scheduler *scheduler, struct pod_info *entry, struct node_info *node, enum reservation_reason why);

bool eviction_is_under_way(const struct evictions *evictions, const struct pod *pod);
/* Such a member of the pod's gang counts until the watch shows it terminating, so a plan would go wrong. */
bool eviction_is_under_way_in_gang(const struct evictions *evictions, const struct pod *pod);
#define LOSING_A_MEMBER "not eligible while a member of its gang is being evicted."
/* A terminating pod that is overdue by the margin is not waited for. */
int64_t time_until_overdue(const struct evictions *evictions, const struct eviction_rules *rules,
                           const struct pod *pod);
/* It is terminating or about to, and is still expected to go. */
bool is_leaving(const struct evictions *evictions, const struct eviction_rules *rules, const struct pod *pod);
typedef VEC(struct pod_info *) pod_list;
/* All such pods that are placed, in no order. The caller frees the list. */
pod_list evictions_find_leaving(const struct evictions *evictions, const struct eviction_rules *rules);

bool evictions_have_debits(struct evictions *evictions);
/* How many of our evictions the budget's status has yet to count. */
int64_t evictions_debited_to(struct evictions *evictions, const struct disruption_budget *budget);

/* victims.h: whose room a pod may have, and what taking it costs. */
#pragma once
#include "cache/quota_request.h"
#include "planner/evictions.h"

#define NO_VICTIMS UNRESOLVABLE("No preemption victims found for incoming pod")
#define VICTIM_SEARCH_CUT_SHORT "the search for victims was cut short."
#define VETOED UNSCHEDULABLE("Preemption would violate a PodDisruptionBudget")

/* It is good for one turn of the loop. */
struct victim_policy {
    struct cache *cache;
    const struct pod_info *preemptor;  /* Of a gang, the member with the fewest rights. */
    const struct quota_request *quota; /* NULL unless a quota governs it. */

    bool (*allows)(const struct victim_policy *policy, const struct pod_info *victim);
    const void *context;
    int32_t below;              /* `allows` admits no pod of this priority or above. */
    struct guarantee guarantee; /* Of `quota`, if the policy reclaims. */
    bool reclaims;        /* Each victim that leaves may end its namespace's borrowing, and so protect the rest. */
    int64_t first_lender; /* The least lender_rank() of any Queue that borrows, if it reclaims in one. */
    bool prefers_young;   /* To few, among pods that are waited for. */

    /* These are zero if the victims are only waited for. */
    struct evictions *evictions;
    const struct eviction_rules *rules;
    uint64_t plugin_bit;

    const struct map *spent; /* By budget: the victims of the plan so far. May be NULL. */
};

/* Pods with more of these get an earlier chance to stay. */
enum {
    GUARDED_BY_GANG = 1,
    GUARDED_BY_QUOTA = 2,
    GUARDED_BY_BUDGET = 4,
    ALL_GUARDS = 7
};

/* ---- victim_policy.c */

/* Asks the profile whom the preemptor may evict. `evictions` is NULL in the result if no plugin evicts. */
struct victim_policy victim_policy_for(struct cycle *cycle, const struct pod_info *preemptor,
                                       const struct quota_request *quota);
bool victim_policy_allows(const struct victim_policy *policy, const struct pod_info *victim);
/* In the cycle's scratch: the nodes that hold a potential victim, and perhaps others. */
struct bitset victim_policy_nodes(const struct victim_policy *policy, struct cycle *cycle);
/* Before a search: rejects if budgets cannot be read, and arranges a retry if a veto may end with time. */
struct verdict victim_policy_check_budgets(const struct victim_policy *policy, struct cycle *cycle);
/* Whether evicting that pod, which is placed, sits ill with a guarantee: it has more than its namespace has borrowed,
 * or it is at home while others borrow, or it is not at home although the preemptor's namespace would borrow. */
bool is_last_resort(const struct victim_policy *policy, const struct pod_info *victim);
/* Queues give back in this order: the nearest to the one that reclaims, and of those the lowest priority. */
int64_t lender_rank(const struct quota *borrower, const struct quota *claimant);
bool is_larger_than_loan(const struct pod_info *victim);
/* Whether its gang runs at exactly its minimum. */
bool would_break_gang(const struct pod_info *victim);
/* A gang that is still preparing gives up all its nodes when it loses one, so this removes those members too. */
void trial_remove_victim(struct trial *trial, struct pod_info *victim);
/* With no matching pod left, a pod may start anywhere; but the replacement of the victim, which is off its node, would
 * draw it away again. A lone pod risks that once, as in kube-scheduler: the replacement may find no room. */
bool would_follow_replacement(struct cycle *cycle, const struct pod *pod, const struct pod *victim);
bool has_evicted_before(const struct pod_info *preemptor);
/* Higher priority first, then the one that has run for longer. */
int compare_importance(const struct pod *a, const struct pod *b);

/* ---- whole_gangs.c */

/* The pod's gang, if the policy may only evict all of it; else NULL. */
static inline const struct gang *whole_gang_of(const struct victim_policy *policy, const struct pod_info *entry)
{
    const struct gang *gang = policy->evictions ? gang_of(entry) : NULL;
    return gang && gang->root.terms.is_disrupted_whole ? gang : NULL;
}

/* The placed pod, and all who would have to go with it, on whatever nodes. The caller frees the list. */
pod_list victim_unit(const struct victim_policy *policy, struct pod_info *victim);
/* Whether the policy allows any pod of that unit, which then takes the others with it. */
bool victim_policy_allows_unit(const struct victim_policy *policy, const struct pod_info *victim);
/* The placed pods with the rest of their units: in `arena`, or the same array if no more need go. */
struct pod_info **complete_units(const struct victim_policy *policy, struct pod_info **pods, size_t *count,
                                 struct arena *arena);

/* ---- dry_run.c */

/* The least harmful way to fit the pod on the node; or why there is none. It has no victims if the pods that are
 * leaving anyway make enough room. The candidate lives in the scratch. */
struct verdict find_victims(const struct victim_policy *policy, struct cycle *cycle, struct node_info *node,
                            struct candidate *candidate);
/* Lets extenders drop or amend candidates. It rejects if none is left, and may wait. */
struct verdict review_candidates(const struct victim_policy *policy, struct cycle *cycle,
                                 struct candidates *candidates);

/* ---- disruption_budgets.c */

/* Sets violates[i] for each of the pods, taken in order, that would overdraw a PodDisruptionBudget. Counts them. */
size_t mark_violations(const struct victim_policy *policy, struct pod_info *const *pods, size_t count, bool *violates);
void spend_budgets(const struct victim_policy *policy, struct map *spent, const struct pod *victim, int delta);
bool budgets_are_veto(const struct victim_policy *policy);

/* ---- recent_reclaims.c */

/* The placed pod is about to be evicted. */
void recent_reclaims_note(const struct victim_policy *policy, const struct pod_info *victim);
/* For how much longer the preemptor may not use that guarantee; 0 if it may. */
int64_t recent_reclaims_suspension(const struct victim_policy *policy, struct guarantee guarantee);

/* ---- victim_cost.c */

enum {
    COST_RULES = 7
};

/* Each rule only breaks the ties of the one before, and less is better. */
struct victim_cost {
    int64_t by_rule[COST_RULES];
};

/* `draw` breaks the last tie. */
struct victim_cost victim_cost_of(const struct victim_policy *policy, const struct candidate *candidate, uint64_t draw);
bool victim_cost_is_less(const struct victim_cost *a, const struct victim_cost *b);
const struct candidate *cheapest_candidate(const struct victim_policy *policy, const struct cycle *cycle,
                                           const struct candidates *candidates);

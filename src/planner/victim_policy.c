#include "planner/victims.h"

/* A veto can end with nothing but time, when a debit that no status update settled expires. */
#define VETO_RETRY MINUTE

struct victim_policy victim_policy_for(struct cycle *cycle, const struct pod_info *preemptor,
                                       const struct quota_request *quota)
{
    struct victim_policy policy = { .cache = cycle->cache, .preemptor = preemptor, .quota = quota };
    struct plugin_run *run = cycle_evictor(cycle);
    if (run) {
        policy.plugin_bit = run->bit;
        run->plugin->allow_evictions(run, cycle, &policy);
    }
    return policy;
}

/* A terminating pod goes no sooner for it, and the kubelet goes on running a static pod. */
static bool can_be_evicted(const struct pod *pod)
{
    return !pod->meta.deleting && pod->owner_kind != OWNER_NODE;
}

static bool allows_alone(const struct victim_policy *policy, const struct pod_info *victim)
{
    policy->cache->work++;
    return victim->pod->priority < policy->below && policy->allows(policy, victim) &&
           !(victim->group && pods_share_a_gang(policy->preemptor->pod, victim->pod)) &&
           (!policy->evictions || can_be_evicted(victim->pod));
}

/* A gang that goes whole, and has no priority of its own, is as safe as its more important members. */
bool victim_policy_allows(const struct victim_policy *policy, const struct pod_info *victim)
{
    if (!allows_alone(policy, victim))
        return false;
    const struct gang *gang = whole_gang_of(policy, victim);
    if (!gang || gang->root.terms.has_priority)
        return true;
    policy->cache->work += (int64_t)gang->members.count;
    map_for_each (const struct pod_info, member, &gang->members)
        if (member->node && member->pod->priority > victim->pod->priority && !allows_alone(policy, member))
            return false;
    return true;
}

struct bitset victim_policy_nodes(const struct victim_policy *policy, struct cycle *cycle)
{
    struct bitset nodes = cycle_node_set(cycle);
    if (policy->below > INT32_MIN) {
        cache_find_lower_priority(policy->cache, policy->below, nodes);
        policy->cache->work += policy->cache->n_nodes / 2;
    }
    return nodes;
}

struct verdict victim_policy_check_budgets(const struct victim_policy *policy, struct cycle *cycle)
{
    struct verdict readable = policy->evictions ? cycle_require(cycle, KIND_BIT(KIND_DISRUPTION_BUDGET)) : OK;
    if (readable.code != VERDICT_OK)
        return UNSCHEDULABLE(readable.reason);
    if (budgets_are_veto(policy))
        cycle_retry_within(cycle, evictions_have_debits(policy->evictions) ? BUDGET_LAG : VETO_RETRY);
    return OK;
}

bool is_last_resort(const struct victim_policy *policy, const struct pod_info *victim)
{
    if (!policy->reclaims)
        return false;
    bool is_at_home = victim->quota == policy->quota->quota;
    if (policy->guarantee.needs_home_victims)
        return !is_at_home;
    if (is_at_home)
        return quota_has_borrowing_sibling(victim->quota);
    bool is_in_later_queue = victim->quota && victim->quota->is_queue && policy->quota->quota->is_queue &&
                             lender_rank(victim->quota, policy->quota->quota) > policy->first_lender;
    return is_in_later_queue || is_larger_than_loan(victim);
}

int64_t lender_rank(const struct quota *borrower, const struct quota *claimant)
{
    int64_t distance = 0;
    for (const struct quota *common = quota_common_ancestor(claimant, borrower); claimant != common;
         claimant = claimant->parent)
        distance++;
    return (distance << 32) + (borrower->queue ? borrower->queue->priority : 0);
}

bool is_larger_than_loan(const struct pod_info *victim)
{
    const struct requests *requests = victim->pod->requests;
    for (size_t i = 0; victim->quota && i < requests->count; i++) {
        amount_sum borrowed = -quota_idle(victim->quota, requests->items[i].resource);
        if (borrowed > 0 && requests->items[i].amount > borrowed)
            return true;
    }
    return false;
}

bool would_break_gang(const struct pod_info *victim)
{
    struct quorum quorums[MOST_QUORUMS];
    for (size_t i = victim->group ? member_quorums(victim, quorums) : 0; i-- > 0;)
        if (quorums[i].counted == quorums[i].minimum)
            return gang_shortfall(gang_of(victim)) == 0;
    return false;
}

void trial_remove_victim(struct trial *trial, struct pod_info *victim)
{
    const struct gang *gang = victim->assumed ? gang_of(victim) : NULL;
    trial_remove(trial, victim);
    if (gang)
        map_for_each (struct pod_info, entry, &gang->members)
            if (entry->node && entry->assumed)
                trial_remove(trial, entry);
}

bool would_follow_replacement(struct cycle *cycle, const struct pod *pod, const struct pod *victim)
{
    return victim->owner_kind != OWNER_NONE && cache_was_last_match(cycle->cache, pod, victim, cycle->scratch);
}

bool has_evicted_before(const struct pod_info *preemptor)
{
    const struct eviction_history *history = scheduler_eviction_history(preemptor);
    return history && history->n_rounds > 0;
}

int compare_importance(const struct pod *a, const struct pod *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (pod_start_time(a) != pod_start_time(b))
        return pod_start_time(a) < pod_start_time(b) ? -1 : 1;
    int by_name = strcmp(a->meta.name, b->meta.name);
    return by_name != 0 ? by_name : strcmp(a->meta.ns, b->meta.ns);
}

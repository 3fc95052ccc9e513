/* Who may be evicted for whom. */
#include "plugins/preemption/preemption.h"

enum {
    SYSTEM_CRITICAL_PRIORITY = 2000000000
};

static bool is_any(UNUSED const struct victim_policy *policy, UNUSED const struct pod_info *victim)
{
    return true;
}

static bool has_same_quota(const struct victim_policy *policy, const struct pod_info *victim)
{
    return victim->quota == policy->preemptor->quota;
}

/* To borrow what there is plenty of costs a namespace nothing. */
static bool borrows_what_is_short(const struct victim_policy *policy, const struct pod_info *victim)
{
    const struct quota_request *request = policy->quota;
    for (const struct requested *item = request->items; item < request->items + request->count; item++) {
        if (quota_idle(victim->quota, item->resource) >= 0 ||
            requests_amount(victim->pod->requests, item->resource) == 0)
            continue;
        const struct column *column = columns_find(&policy->cache->columns, item->resource);
        if ((victim->node->object && column_free(column, victim->node->slot) < item->amount) ||
            quota_idle(request->quota->parent, item->resource) < item->amount + item->reserved_at_home)
            return true;
    }
    return false;
}

/* Of any priority; but a pod that belongs to its node would only come back to it. */
static bool is_borrower(const struct victim_policy *policy, const struct pod_info *victim)
{
    const struct pod *pod = victim->pod;
    return victim->quota && victim->quota->n_borrowed > 0 && !has_same_quota(policy, victim) &&
           pod->owner_kind != OWNER_DAEMON_SET && pod->owner_kind != OWNER_NODE &&
           borrows_what_is_short(policy, victim);
}

void allow_evictions(struct plugin_run *self, struct cycle *cycle, struct victim_policy *policy)
{
    policy->evictions = &((struct preemption_shared *)self->shared)->evictions;
    policy->rules = self->args;
    policy->reclaims = policy->quota && quota_request_is_guaranteed(policy->quota);
    policy->allows = policy->reclaims ? is_borrower : cycle_quota_enforcer(cycle) ? has_same_quota : is_any;
    policy->below = policy->reclaims ? SYSTEM_CRITICAL_PRIORITY : policy->preemptor->pod->priority;
    /* Victims may still be leaving, although their quota is no longer over its min. */
    if (policy->quota && !nominated_node_name(policy->preemptor) &&
        !quota_request_has_victims(cycle->cache, policy->quota))
        policy->below = INT32_MIN;
}

/* Who may be evicted for whom. */
#include <sys/param.h>

#include "plugins/preemption/preemption.h"

static bool is_any(UNUSED const struct victim_policy *policy, UNUSED const struct pod_info *victim)
{
    return true;
}

static bool is_short_beside(const struct victim_policy *policy, const struct requested *item,
                            const struct node_info *node)
{
    const struct column *column = columns_find(&policy->cache->columns, item->resource);
    return (node->object && column_free(column, node->slot) < item->amount) ||
           quota_idle(policy->quota->quota->parent, item->resource) < item->amount + item->reserved_at_home;
}

/* A borrower gives back what is short. It also gives way for any other cause, such as the pod count or anti-affinity,
 * unless it has what is short by its own guarantee: to borrow what there is plenty of costs a namespace nothing. */
static bool is_reclaimable(const struct victim_policy *policy, const struct pod_info *victim)
{
    const struct quota_request *request = policy->quota;
    bool borrows = policy->guarantee.from == RANK_OTHER && quota_borrows_for(victim->quota, victim->pod);
    bool owns_what_is_short = false;
    for (const struct requested *item = request->items; item < request->items + request->count; item++) {
        if (item->rank < policy->guarantee.from || requests_amount(victim->pod->requests, item->resource) == 0)
            continue;
        bool is_borrowed = quota_idle(victim->quota, item->resource) < 0,
             is_short = is_short_beside(policy, item, victim->node);
        if (is_borrowed && is_short)
            return true;
        borrows |= is_borrowed;
        owns_what_is_short |= is_short;
    }
    return borrows && !owns_what_is_short;
}

static bool quotas_allow(const struct victim_policy *policy, const struct pod_info *victim)
{
    const struct pod_info *preemptor = policy->preemptor;
    bool is_lesser = victim->pod->priority < preemptor->pod->priority;
    bool is_critical = preemptor->pod->priority >= CRITICAL_PRIORITY;
    if (victim->quota == preemptor->quota)
        return is_lesser;
    if (!victim->quota)
        return is_lesser && (is_critical || policy->guarantee.from != RANK_NONE);
    /* A DaemonSet's pod would only come back to its node. */
    if (victim->quota->n_borrowed == 0 || victim->pod->owner_kind == OWNER_DAEMON_SET)
        return false;
    return (is_critical && is_lesser && quota_borrows_for(victim->quota, victim->pod)) ||
           (policy->reclaims && victim->pod->priority < CRITICAL_PRIORITY && is_reclaimable(policy, victim));
}

void allow_evictions(struct plugin_run *self, struct cycle *cycle, struct victim_policy *policy)
{
    const struct quota_request *request = policy->quota;
    policy->evictions = &((struct preemption_shared *)self->shared)->evictions;
    policy->rules = self->args;
    policy->allows = cycle_quota_enforcer(cycle) ? quotas_allow : is_any;
    policy->below = policy->preemptor->pod->priority;
    if (!request)
        return;
    policy->guarantee = quota_request_guarantee(cycle->cache, request);
    int64_t suspension = recent_reclaims_suspension(policy, policy->guarantee);
    if (suspension > 0) {
        policy->guarantee = (struct guarantee){ .from = RANK_NONE };
        cycle_retry_within(cycle, suspension);
    }
    policy->reclaims = policy->guarantee.from != RANK_NONE && request->count > 0;
    if (policy->reclaims && quota_has_borrowing_sibling(request->quota))
        policy->below = MAX(policy->below, CRITICAL_PRIORITY);
    else if (!quota_request_may_have_victims(cycle->cache, request))
        policy->below = INT32_MIN;
}

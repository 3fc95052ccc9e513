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
           quota_headroom_above(policy->quota->quota, item->resource) < item->amount + item->reserved_at_home;
}

static bool borrows_any(const struct pod_info *victim, const struct quota *lender)
{
    const struct requests *requests = victim->pod->requests;
    for (size_t i = 0; i < requests->count; i++)
        if (requests->items[i].amount > 0 && quota_borrows_from(victim->quota, lender, requests->items[i].resource))
            return true;
    return false;
}

/* Whether its Queue, and each above it that is not above `claimant` too, can do without it. `claimant` may be NULL. */
static bool queue_can_spare(const struct pod_info *victim, const struct quota *claimant)
{
    const struct quota *common = claimant ? quota_common_ancestor(victim->quota, claimant) : NULL;
    const struct requests *requests = victim->pod->requests;
    for (const struct quota *queue = victim->quota; queue != common; queue = queue->parent) {
        if (common && queue->queue && !queue->queue->is_reclaimable)
            return false;
        for (const struct request *each = requests->items;
             queue->has_guarantees && each < requests->items + requests->count; each++)
            if (each->amount > 0 &&
                quota_used(queue, each->resource) - each->amount < quota_guarantee(queue, each->resource))
                return false;
    }
    return true;
}

/* A borrower gives back what is short. It also gives way for any other cause, such as the pod count or anti-affinity,
 * unless it has what is short by its own guarantee: to borrow what there is plenty of costs a namespace nothing. */
static bool is_reclaimable(const struct victim_policy *policy, const struct pod_info *victim)
{
    const struct quota_request *request = policy->quota;
    bool borrows = policy->guarantee.from == RANK_OTHER && borrows_any(victim, request->quota);
    bool owns_what_is_short = false;
    for (const struct requested *item = request->items; item < request->items + request->count; item++) {
        if (item->rank < policy->guarantee.from || requests_amount(victim->pod->requests, item->resource) == 0)
            continue;
        bool is_borrowed = quota_borrows_from(victim->quota, request->quota, item->resource),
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
    bool is_in_queue = victim->quota && victim->quota->is_queue,
         is_between_queues = is_in_queue && preemptor->quota && preemptor->quota->is_queue;
    if (is_in_queue && is_critical && is_lesser)
        return true;
    if (is_between_queues && victim->pod->constraints->is_unpreemptable)
        return false;
    if (victim->quota == preemptor->quota)
        return is_lesser;
    /* To a pod outside the Queues, they are no more than their guarantees. */
    if (!victim->quota || (is_in_queue && !is_between_queues))
        return is_lesser && (is_critical || !preemptor->quota || policy->guarantee.from != RANK_NONE) &&
               (!is_in_queue || queue_can_spare(victim, NULL));
    /* As in Volcano, a share is not worth another Queue's running gang. */
    if (is_between_queues && (would_break_gang(victim) || !queue_can_spare(victim, preemptor->quota)))
        return false;
    /* A DaemonSet's pod would only come back to its node. */
    if (victim->quota->n_borrowed == 0 || victim->pod->owner_kind == OWNER_DAEMON_SET)
        return false;
    return (is_critical && is_lesser && quota_borrows_for(victim->quota, victim->pod)) ||
           (policy->reclaims && is_in_queue == preemptor->quota->is_queue &&
            victim->pod->priority < CRITICAL_PRIORITY && is_reclaimable(policy, victim));
}

static int64_t find_first_lender(struct cache *cache, const struct quota *claimant)
{
    int64_t first = INT64_MAX;
    map_for_each (const struct quota, queue, &cache->queues)
        if (queue != claimant && queue->n_borrowed > 0 && queue->children.count == 0)
            first = MIN(first, lender_rank(queue, claimant));
    cache->work += cache->queues.count;
    return first;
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
    if (policy->reclaims && quota_has_borrowing_sibling(request->quota)) {
        policy->below = MAX(policy->below, CRITICAL_PRIORITY);
        policy->first_lender = request->quota->is_queue ? find_first_lender(cycle->cache, request->quota) : 0;
    } else if (!quota_request_may_have_victims(cycle->cache, request)) {
        policy->below = INT32_MIN;
    }
}

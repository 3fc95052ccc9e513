/* Who may be evicted for whom, and which of them matter more. */
#include "plugins/preemption/preemption.h"
#include "plugins/quotas/quotas.h"

enum {
    SYSTEM_CRITICAL_PRIORITY = 2000000000
};

static bool is_lower(UNUSED const struct hunt *hunt, const struct pod *preemptor, const struct pod_info *victim)
{
    return victim->pod->priority < preemptor->priority;
}

static bool is_lower_without_quota(const struct hunt *hunt, const struct pod *preemptor, const struct pod_info *victim)
{
    return is_lower(hunt, preemptor, victim) && !cache_find_quota(hunt->self->cache, victim->pod->meta.ns);
}

static bool is_lower_in_namespace(const struct hunt *hunt, const struct pod *preemptor, const struct pod_info *victim)
{
    return is_lower(hunt, preemptor, victim) && victim->pod->meta.ns == preemptor->meta.ns;
}

/* To borrow what there is plenty of costs a namespace nothing. */
static bool borrows_what_is_short(const struct demand *demand, const struct quota *quota, const struct pod_info *victim)
{
    for (const struct usage_line *line = demand->lines; line < demand->lines + demand->n_lines; line++) {
        if (requests_amount(victim->pod->requests, line->resource) == 0 ||
            quota_used(quota, line->resource) <= elastic_quota_min(quota->object, line->resource))
            continue;
        if ((victim->node->object &&
             column_free(columns_find(&demand->cache->columns, line->resource), victim->node->slot) < line->used) ||
            cache_idle_guarantees(demand->cache, line->resource) <
                line->used + demand_promised_at_home(demand, line->resource))
            return true;
    }
    return false;
}

/* Of any priority; but a pod that belongs to its node would only come back to it. */
static bool is_borrower(const struct hunt *hunt, const struct pod *preemptor, const struct pod_info *victim)
{
    const struct pod *pod = victim->pod;
    const struct quota *quota = cache_find_quota(hunt->self->cache, pod->meta.ns);
    return quota && pod->meta.ns != preemptor->meta.ns && pod->priority < SYSTEM_CRITICAL_PRIORITY &&
           pod->owner_kind != OWNER_DAEMON_SET && pod->owner_kind != OWNER_NODE &&
           borrows_what_is_short(hunt->demand, quota, victim);
}

bool cuts_into_guarantee(const struct hunt *hunt, const struct pod *victim)
{
    const struct quota *quota = hunt->reclaims ? cache_find_quota(hunt->self->cache, victim->meta.ns) : NULL;
    for (size_t i = 0; quota && i < victim->requests->count; i++) {
        const struct request *request = &victim->requests->items[i];
        __int128 borrowed = quota_used(quota, request->resource) - elastic_quota_min(quota->object, request->resource);
        if (borrowed > 0 && request->amount > borrowed)
            return true;
    }
    return false;
}

struct hunt hunt_for(struct plugin_run *self, struct cycle *cycle, const struct demand *demand)
{
    if (!demand)
        return (struct hunt){ .self = self, .allows = quotas_in_force(cycle) ? is_lower_without_quota : is_lower };
    bool reclaims = demand_is_guaranteed(demand);
    return (struct hunt){
        .self = self, .allows = reclaims ? is_borrower : is_lower_in_namespace, .demand = demand, .reclaims = reclaims
    };
}

bool hunt_allows(const struct hunt *hunt, const struct pod *preemptor, const struct pod_info *victim)
{
    return hunt->allows(hunt, hunt->weakest ? hunt->weakest : preemptor, victim) &&
           !pods_share_a_gang(preemptor, victim->pod) &&
           (!hunt->self || time_until_overdue(hunt->self, victim->pod) > 0);
}

int64_t time_until_overdue(const struct plugin_run *self, const struct pod *pod)
{
    const struct preemption_args *args = self->args;
    return args->exit_margin + (pod->meta.deleting ? pod->gone_by - scheduler_wall_time(self->scheduler) : 0);
}

bool is_leaving(const struct plugin_run *self, const struct pod *pod)
{
    return ((pod->meta.deleting && pod->preempted) || eviction_is_under_way(self->shared, pod)) &&
           time_until_overdue(self, pod) > 0;
}

int compare_importance(const void *first, const void *second)
{
    const struct pod *a = (*(struct pod_info *const *)first)->pod, *b = (*(struct pod_info *const *)second)->pod;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (pod_start_time(a) != pod_start_time(b))
        return pod_start_time(a) < pod_start_time(b) ? -1 : 1;
    int by_name = strcmp(a->meta.name, b->meta.name);
    return by_name != 0 ? by_name : strcmp(a->meta.ns, b->meta.ns);
}

int64_t gang_slack(const struct cache *cache, const struct pod *pod)
{
    const struct gang *gang = cache_gang_of(cache, pod);
    uint32_t minimum = gang ? gang_minimum(cache, gang) : 0;
    return minimum > 1 ? (int64_t)gang->n_placed - minimum : -1;
}

/* CapacityScheduling: holds a namespace's pods to its ElasticQuota. DefaultPreemption does the reclaiming. */
#include "framework/group_cycle.h"
#include "plugins/quotas/quotas.h"

extern const struct plugin capacity_scheduling_plugin;

struct plugin_run *quotas_in_force(struct cycle *cycle)
{
    return cycle->cache->quotas.count > 0 ? cycle_find_run_at(cycle, POINT_PRE_FILTER, &capacity_scheduling_plugin)
                                          : NULL;
}

static struct verdict pre_filter(UNUSED struct plugin_run *self, struct cycle *cycle)
{
    if (scheduler_view_is_awaited(cycle->scheduler, KIND_ELASTIC_QUOTA))
        return FAILED(scheduler_view_problem(cycle->scheduler, KIND_ELASTIC_QUOTA));
    if (!cache_find_quota(cycle->cache, cycle->pod->meta.ns) || (cycle->part_of && cycle->part_of->waives_quota))
        return SKIP;
    struct demand demand = demand_of(cycle->cache, cycle->entry, cycle->scratch);
    struct shortage shortage = demand_shortage(&demand);
    if (!shortage.resource)
        return OK;
    cycle->reason = REASON_OVER_QUOTA;
    const char *who = arena_printf(cycle->scratch, "Pod " POD_NAME_FORMAT, POD_NAME(cycle->pod));
    return UNSCHEDULABLE(shortage_describe(&demand, shortage, who, cycle->scratch));
}

/* A quota also changes who may evict whom, for pods that have none too. */
static void observe(struct plugin_run *self, const struct change *change)
{
    if (!quota_limits_equal((const struct elastic_quota *)change->before, (const struct elastic_quota *)change->after))
        scheduler_set_timer(self, 0);
}

static void on_timer(struct plugin_run *self)
{
    scheduler_wake_all(self->scheduler);
}

static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    const struct pod *other = change->pod_after ? change->pod_after : change->pod_before;
    const struct quota *changed = cache_find_quota(self->cache, other->meta.ns);
    if (!changed || !cache_find_quota(self->cache, pod->meta.ns))
        return false;
    cleanup_arena struct arena arena = { 0 };
    struct demand demand = demand_of(self->cache, cache_find_pod(self->cache, pod->meta.uid), &arena);
    if (change->what == CHANGE_POD_PLACED) /* It may have made its namespace a borrower. */
        return !pod->never_preempts && changed != demand.quota && quota_is_borrowing(changed, other) &&
               demand_is_guaranteed(&demand);
    return !demand_shortage(&demand).resource || (!pod->never_preempts && demand_has_victims(&demand)) ||
           demand.asker->nominated;
}

const struct plugin capacity_scheduling_plugin = {
    .name = "CapacityScheduling",
    .also_named_at = POINT_BIT(POINT_POST_FILTER) | POINT_BIT(POINT_RESERVE),
    .reads = KIND_BIT(KIND_ELASTIC_QUOTA),
    .observes = CHANGE_OBJECT(KIND_ELASTIC_QUOTA),
    .observe = observe,
    .on_timer = on_timer,
    .pre_filter = pre_filter,
    .wakes_on = CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS,
    .queueing_hint = queueing_hint,
    .counts_pods_without_a_node = true,
};

/* CapacityScheduling: holds a namespace's pods to its ElasticQuota. DefaultPreemption does the reclaiming. */
#include "cache/quota_request.h"
#include "framework/group_cycle.h"

static struct verdict pre_filter(UNUSED struct plugin_run *self, struct cycle *cycle)
{
    if (scheduler_view_is_awaited(cycle->scheduler, KIND_ELASTIC_QUOTA))
        return FAILED(scheduler_view_problem(cycle->scheduler, KIND_ELASTIC_QUOTA));
    if (!cycle->entry->quota || (cycle->part_of && cycle->part_of->is_dry_run))
        return SKIP;
    struct quota_request request = quota_request_of(cycle->cache, cycle_claimant(cycle), cycle->scratch);
    struct shortage shortage = quota_request_shortage(&request);
    if (!shortage.resource)
        return OK;
    cycle->refusal.code = REFUSAL_OVER_QUOTA;
    cycle->refusal.topic = name_key(cycle->pod->meta.ns, shortage.resource) + shortage.is_over_ceiling;
    const char *who = arena_printf(cycle->scratch, "Pod " POD_NAME_FORMAT, POD_NAME(cycle->pod));
    return UNSCHEDULABLE(shortage_describe(request.quota, shortage, who, cycle->scratch));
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
    if (!changed || pod->exceeds_limit || !cache_find_quota(self->cache, pod->meta.ns))
        return false;
    cleanup_arena struct arena arena = { 0 };
    const struct pod_info *entry = cache_find_pod(self->cache, pod->meta.uid);
    struct quota_request request = quota_request_of(self->cache, claimant_of_parked(entry), &arena);
    if (change->what == CHANGE_POD_PLACED) /* It may have made its namespace a borrower. */
        return !pod->never_preempts && changed != request.quota && quota_borrows_for(changed, other) &&
               quota_request_is_guaranteed(&request);
    return !quota_request_shortage(&request).resource || entry->reservation ||
           (!pod->never_preempts && quota_request_has_victims(self->cache, &request));
}

const struct plugin capacity_scheduling_plugin = {
    .name = "CapacityScheduling",
    .also_named_at = POINT_BIT(POINT_POST_FILTER) | POINT_BIT(POINT_RESERVE),
    .enforces_quotas = true,
    .reads = KIND_BIT(KIND_ELASTIC_QUOTA),
    .observes = CHANGE_OBJECT(KIND_ELASTIC_QUOTA),
    .observe = observe,
    .on_timer = on_timer,
    .pre_filter = pre_filter,
    .wakes_on = CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS | CHANGE_QUOTA_RELEASED,
    .queueing_hint = queueing_hint,
    .counts_pods_without_a_node = true,
};

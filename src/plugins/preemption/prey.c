/* Who may be evicted for whom, and which of them matter more. */
#include "plugins/preemption/preemption.h"
#include "plugins/quotas/quotas.h"

enum {
    SYSTEM_CRITICAL_PRIORITY = 2000000000
};

static bool is_lower(UNUSED const struct hunt *hunt, const struct pod *preemptor, const struct pod *victim)
{
    return victim->priority < preemptor->priority;
}

static bool is_lower_without_quota(const struct hunt *hunt, const struct pod *preemptor, const struct pod *victim)
{
    return victim->priority < preemptor->priority && !cache_find_ledger(hunt->self->cache, victim->meta.ns);
}

static bool is_lower_in_namespace(UNUSED const struct hunt *hunt, const struct pod *preemptor, const struct pod *victim)
{
    return victim->priority < preemptor->priority && victim->meta.ns == preemptor->meta.ns;
}

/* Of any priority; but a pod that belongs to its node would only come back to it. */
static bool is_borrower(const struct hunt *hunt, const struct pod *preemptor, const struct pod *victim)
{
    const struct ledger *ledger = cache_find_ledger(hunt->self->cache, victim->meta.ns);
    return ledger && victim->meta.ns != preemptor->meta.ns && ledger_is_borrowing(ledger, victim) &&
           victim->priority < SYSTEM_CRITICAL_PRIORITY && victim->owner_kind != OWNER_DAEMON_SET &&
           victim->owner_kind != OWNER_NODE;
}

struct hunt hunt_for(struct plugin_run *self, struct cycle *cycle, const struct demand *demand)
{
    if (!demand)
        return (struct hunt){ .self = self, .allows = quotas_in_force(cycle) ? is_lower_without_quota : is_lower };
    bool reclaims = demand_is_guaranteed(demand);
    return (
        struct hunt){ .self = self, .allows = reclaims ? is_borrower : is_lower_in_namespace, .reclaims = reclaims };
}

bool hunt_allows(const struct hunt *hunt, const struct pod *preemptor, const struct pod *victim)
{
    return hunt->allows(hunt, hunt->weakest ? hunt->weakest : preemptor, victim) &&
           !pods_share_a_gang(preemptor, victim) && (!hunt->self || time_until_overdue(hunt->self, victim) > 0);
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
    const struct pod *a = (*(struct pod_entry *const *)first)->pod, *b = (*(struct pod_entry *const *)second)->pod;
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

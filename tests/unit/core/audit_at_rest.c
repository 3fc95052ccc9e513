/* The checks of a state. */
#include <sys/param.h>

#include "core/audit.h"
#include "framework/internal.h"

static void check_quota(const struct census *census, const char *ns)
{
    const struct quota *quota = cache_find_quota(census->rig->cache, ns);
    assert_ptr_equal(quota ? quota->object : NULL, census_quota(census, ns));
    if (!quota)
        return;
    bool has_lower = false, has_overdue = false;
    vec_for_each (head, &census->heads) {
        has_lower |= head->node && head->pod->meta.ns == ns && head->pod->priority < 5;
        has_overdue |= head->is_overdue && head->pod->meta.ns == ns;
    }
    /* A pod falls overdue when the scheduler next runs its timers. */
    const struct scheduler *scheduler = census->rig->scheduler;
    bool may_lag =
        has_overdue && (!scheduler_is_ready(scheduler) || scheduler_next_deadline(scheduler) <= census->rig->now);
    for (int resource = 0; resource < RESOURCES; resource++) {
        amount_sum excess = quota_used(quota, census->resources[resource]) - census_used(census, ns, resource);
        if (excess < 0 || (excess > 0 && !may_lag))
            census_fail(census, "the quota is wrong: %s", ns);
    }
    assert_int_equal(quota_holds_lower_priority(census->rig->cache, quota, 5), has_lower);
}

void assert_gangs_and_quotas_equal_a_recount(const struct census *census)
{
    const struct rig *rig = census->rig;
    cleanup(map_free) struct map gangs = { 0 }, namespaces = { 0 };
    vec_for_each (head, &census->heads) {
        if (!map_get(&namespaces, map_key(head->pod->meta.ns)))
            check_quota(census, head->pod->meta.ns);
        map_put(&namespaces, map_key(head->pod->meta.ns), head);
        const struct gang *gang = cache_gang_of(rig->cache, head->pod);
        assert_int_equal(gang != NULL, pod_membership(head->pod) != NULL);
        if (!gang || map_get(&gangs, map_key(gang)))
            continue;
        map_put(&gangs, map_key(gang), head);
        struct roster roster = census_gang(census, head);
        struct gang_terms terms = gang->root.terms;
        if (gang->members.count != roster.n_members || gang->root.n_placed != roster.n_placed ||
            gang_succeeded(gang) != roster.n_succeeded || terms.minimum != roster.terms.minimum ||
            terms.required_topology != roster.terms.required_topology)
            census_fail(census, "the gang's counts are wrong: %s", gang->name);
    }
    assert_int_equal(rig->cache->gangs.count, gangs.count);
}

void assert_every_pod_is_answered(struct rig *rig)
{
    cleanup_census struct census census = census_take(rig);
    vec_for_each (head, &census.heads) {
        const char *reason = head->pod->common->verdict_reason;
        if (head_is_waiting(head) && !string_equals(reason, "Unschedulable") &&
            !(string_equals(reason, "QuotaExceeded") && census_quota(&census, head->pod->meta.ns)))
            census_fail(&census, "left without an answer: %s has %s", head->pod->meta.name, string_or(reason, "none"));
        if (head_is_waiting(head) && head->pod->common->nominated_node && rig->cache->n_nodes > 0)
            census_fail(&census, "shows a nomination while no room is being made: %s", head->pod->meta.name);
    }
}

/* A gang is named after the number of its first pod. Its wait outlasts the replacement of members. */
static int64_t age_of_gang(const struct rig *rig, const struct head *member)
{
    const struct stored_pod *first = rig->pods.items[strtoul(member->pod->constraints->membership->gang + 1, NULL, 10)];
    int64_t own = member->pod->meta.created; /* A pod that was relabelled into the gang may be the older. */
    return scheduler_wall_time(rig->scheduler) - (own < first->shown->created ? own : first->shown->created);
}

/* A pod that is placed by itself does so only for a GPU, or to start its gang. */
static bool holds_alone(const struct census *census, const struct head *head)
{
    struct roster gang = census_gang(census, head);
    return roster_shortfall(gang) == 0 ? head->wants[GPU] > 0 : roster_is_ordinary(gang) && gang.n_nominated == 1;
}

void assert_only_whole_overdue_gangs_hold_room(struct rig *rig)
{
    cleanup_census struct census census = census_take(rig);
    if (rig->cache->n_nodes == 0) /* No attempt gets as far as the plugins, and there is no room to hold. */
        return;
    list_for_each (struct reservation, held, &rig->cache->reservations, link)
        if (cache_find_pod(rig->cache, held->pod->pod->meta.uid) != held->pod &&
            (held->node || census_gang(&census, &(struct head){ .pod = held->pod->pod }).min_cpu == 0))
            census_fail(&census, "room is still kept for a lost member");
    vec_for_each (head, &census.heads) {
        if (!head->nominated)
            continue;
        struct roster gang = census_gang(&census, head);
        if (holds_alone(&census, head)) {
            if (scheduler_wall_time(rig->scheduler) - head->pod->meta.created <
                ((struct audit *)rig->context)->hold_after)
                census_fail(&census, "holds room too early: %s", head->pod->meta.name);
            continue;
        }
        if (gang.terms.minimum == 0 || gang.n_nominated != roster_shortfall(gang))
            census_fail(&census, "holds room, but not for a whole gang: %s", head->pod->meta.name);
        if (gang.n_placed + gang.n_succeeded == 0 &&
            age_of_gang(rig, head) < ((struct audit *)rig->context)->hold_after)
            census_fail(&census, "holds room too early: %s", head->pod->meta.name);
        ((struct audit *)rig->context)->n_holds++;
    }
}

void assert_nothing_that_waits_could_be_packed(struct rig *rig)
{
    if (rig->cache->reservations.count > 0)
        return;
    cleanup_census struct census census = census_take(rig);
    vec_for_each (head, &census.heads) {
        struct roster gang = census_gang(&census, head);
        bool has_unusable_terms =
            gang.n_members > 0 ? gang.terms.minimum == 0 : head->pod->constraints->stray_gang_term != NULL;
        if (!head_is_waiting(head) || has_unusable_terms)
            continue;
        unsigned need = MAX(roster_shortfall(gang), 1);
        if (census_can_pack(&census, head, need))
            census_fail(&census, "waits, but could be packed: %s", head->pod->meta.name);
        ((struct audit *)rig->context)->n_packings += need > 1;
    }
}

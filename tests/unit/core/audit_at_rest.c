/* The checks of a state. */
#include "core/audit.h"
#include "framework/internal.h"

static void check_quota(const struct census *census, const char *ns)
{
    const struct quota *quota = cache_find_quota(census->rig->cache, ns);
    assert_ptr_equal(quota ? quota->object : NULL, census_quota(census, ns));
    if (!quota)
        return;
    for (int resource = 0; resource < RESOURCES; resource++)
        if (quota_used(quota, census->resources[resource]) != census_used(census, ns, resource))
            census_fail(census, "the quota is wrong: %s", ns);
    bool has_lower = false;
    vec_for_each (head, &census->heads)
        has_lower |= head->node && head->pod->meta.ns == ns && head->pod->priority < 5;
    assert_int_equal(quota_holds_lower_priority(census->rig->cache, quota, 5), has_lower);
}

void assert_gangs_and_quotas_equal_a_recount(struct rig *rig)
{
    cleanup_census struct census census = census_take(rig);
    cleanup(map_free) struct map gangs = { 0 }, namespaces = { 0 };
    vec_for_each (head, &census.heads) {
        if (!map_get(&namespaces, map_key(head->pod->meta.ns)))
            check_quota(&census, head->pod->meta.ns);
        map_put(&namespaces, map_key(head->pod->meta.ns), head);
        const struct gang *gang = cache_gang_of(rig->cache, head->pod);
        assert_int_equal(gang != NULL, pod_membership(head->pod) != NULL);
        if (!gang || map_get(&gangs, map_key(gang)))
            continue;
        map_put(&gangs, map_key(gang), head);
        struct roster roster = census_gang(&census, head);
        struct gang_terms terms = gang->root.terms;
        if (gang->members.count != roster.n_members || gang->root.n_placed != roster.n_placed ||
            terms.minimum != roster.terms.minimum || terms.required_topology != roster.terms.required_topology)
            census_fail(&census, "the gang's counts are wrong: %s", gang->name);
    }
    assert_int_equal(rig->cache->gangs.count, gangs.count);
}

void assert_every_pod_is_answered(struct rig *rig)
{
    cleanup_census struct census census = census_take(rig);
    vec_for_each (head, &census.heads) {
        const char *reason = head->pod->verdict_reason;
        if (head_is_waiting(head) && !string_equals(reason, "Unschedulable") &&
            !(string_equals(reason, "QuotaExceeded") && census_quota(&census, head->pod->meta.ns)))
            census_fail(&census, "left without an answer: %s has %s", head->pod->meta.name, string_or(reason, "none"));
        if (head_is_waiting(head) && head->pod->nominated_node && rig->cache->n_nodes > 0)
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

void assert_only_whole_overdue_gangs_hold_room(struct rig *rig, int64_t hold_after)
{
    cleanup_census struct census census = census_take(rig);
    if (rig->cache->n_nodes == 0) /* No attempt gets as far as the plugins, and there is no room to hold. */
        return;
    size_t n_nominees = rig->cache->reservations.count;
    vec_for_each (head, &census.heads) {
        if (!head->nominated)
            continue;
        n_nominees--;
        struct roster gang = census_gang(&census, head);
        if (gang.terms.minimum == 0 || gang.n_placed + gang.n_nominated != gang.terms.minimum)
            census_fail(&census, "holds room, but not for a whole gang: %s", head->pod->meta.name);
        if (gang.n_placed == 0 && age_of_gang(rig, head) < hold_after)
            census_fail(&census, "holds room too early: %s", head->pod->meta.name);
        ((struct audit *)rig->context)->n_holds++;
    }
    if (n_nominees > 0)
        census_fail(&census, "room is still kept for a lost member");
}

struct packing {
    struct census *census;
    const struct head *member;
    const char *key;
};

static bool keeps_to_domain(const struct packing *packing, const struct head *head)
{
    const char *domain = census_domain(packing->census, head->node, packing->key);
    vec_for_each (other, &packing->census->heads)
        if (other->node && are_siblings(head, other) &&
            census_domain(packing->census, other->node, packing->key) != domain)
            return false;
    return domain != NULL;
}

/* If so, the pods are left where they fit. */
static bool can_pack(const struct packing *packing, struct head *head, unsigned need)
{
    struct census *census = packing->census;
    if (need == 0 || head == census->heads.items + census->heads.count)
        return need == 0;
    if (head_is_waiting(head) && (head == packing->member || are_siblings(head, packing->member))) {
        bitset_for_each (slot, census->rig->cache->nodes) {
            head->node = census->rig->cache->by_slot[slot]->name;
            if (census_fits_node(census, head) && census_fits_quota(census, head) &&
                (!packing->key || keeps_to_domain(packing, head)) && can_pack(packing, head + 1, need - 1))
                return true;
        }
        head->node = NULL;
    }
    return can_pack(packing, head + 1, need);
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
        unsigned need = gang.n_placed < gang.terms.minimum ? gang.terms.minimum - gang.n_placed : 1;
        if (can_pack(&(struct packing){ &census, head, gang.terms.required_topology }, head, need))
            census_fail(&census, "waits, but could be packed: %s", head->pod->meta.name);
        ((struct audit *)rig->context)->n_packings += need > 1;
    }
}

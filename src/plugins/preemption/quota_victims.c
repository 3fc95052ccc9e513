/* Room on a node is not enough where a quota is used up: pods on any node may have to go for that. */
#include "plugins/preemption/clearing.h"

/* Each is tried only if the ones before were not enough. */
enum licence {
    HARMLESSLY,
    BREAKING_MINIMUMS,
    OVERDRAWING_BUDGETS
};

static bool may_take(const struct clearing *clearing, struct pod_info *victim, struct shortage shortage,
                     enum licence licence)
{
    const struct hunt *hunt = &clearing->hunt;
    const struct pod *asker = clearing->demand->asker->pod;
    bool violates = false;
    if (!victim->node || requests_amount(victim->pod->requests, shortage.resource) == 0 ||
        !hunt_allows(hunt, asker, victim) || (shortage.is_over_ceiling && victim->pod->meta.ns != asker->meta.ns))
        return false;
    /* Or its replacement would be within its own min, and take the quota straight back. */
    const struct quota *quota = cache_find_quota(clearing->demand->cache, victim->pod->meta.ns);
    if (hunt->reclaims && quota_used(quota, shortage.resource) <= elastic_quota_min(quota->object, shortage.resource))
        return false;
    if (!hunt->self || (licence == OVERDRAWING_BUDGETS && !budgets_are_veto(hunt)))
        return true;
    return mark_violations(hunt, &victim, 1, &violates) == 0 &&
           (licence != HARMLESSLY ||
            (gang_slack(hunt->self->cache, victim->pod) != 0 && !cuts_into_guarantee(hunt, victim->pod)));
}

/* A large pod that came late may have made smaller ones before it needless. */
static void reprieve(struct clearing *clearing, const struct demand *demand, uint32_t first_victim, size_t first_step)
{
    struct trial *trial = &clearing->group_cycle->trial;
    for (uint32_t i = clearing->victims.count; i-- > first_victim;) {
        struct trial_step removal = trial->steps.items[first_step + (i - first_victim)];
        if (!removal.node->object)
            continue;
        trial_add(trial, removal.entry, removal.node);
        if (demand_shortage(demand).resource)
            trial_undo(trial);
    }
}

/* Where not every member is needed, the plan may have chosen others than the demand was made of. */
static struct demand demand_of_placed(const struct clearing *clearing)
{
    struct demand demand = *clearing->demand;
    demand.lines = NULL;
    demand.n_lines = 0;
    demand.is_charged = true;
    vec_for_each (member, &clearing->group_cycle->members)
        if ((*member)->entry->node)
            demand_add(&demand, (*member)->entry->pod, clearing->group_cycle->first_pod->scratch);
    return demand;
}

struct verdict clearing_free_quota(struct clearing *clearing)
{
    struct demand demand = demand_of_placed(clearing);
    struct shortage shortage = demand_shortage(&demand);
    if (!shortage.resource)
        return OK;
    VEC(struct pod_info *) prey = { 0 };
    map_for_each (const struct quota, quota, &demand.cache->quotas)
        map_for_each (struct pod_info, entry, &quota->pods)
            if (hunt_allows(&clearing->hunt, demand.asker->pod, entry))
                vec_push(&prey, entry);
    vec_sort(&prey, compare_importance);
    clearing->group_cycle->work += prey.count / 16;

    uint32_t first_victim = clearing->victims.count;
    size_t first_step = clearing->group_cycle->trial.steps.count;
    for (enum licence licence = HARMLESSLY; licence <= OVERDRAWING_BUDGETS; licence++) {
        for (uint32_t i = prey.count; shortage.resource && i-- > 0;) {
            if (!may_take(clearing, prey.items[i], shortage, licence))
                continue;
            const char *resource = shortage.resource;
            clearing_take(clearing, prey.items[i]);
            shortage = demand_shortage(&demand);
            if (shortage.resource != resource) /* Pods that were passed over may have the next one. */
                i = prey.count;
        }
    }
    vec_free(&prey);
    if (shortage.resource)
        return UNSCHEDULABLE("Evicting the pods that may be evicted would not free enough quota.");
    reprieve(clearing, &demand, first_victim, first_step);
    return OK;
}

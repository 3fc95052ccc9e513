/* The dry run on one node: remove every pod that may be evicted, then put back as many as possible. */
#include "plugins/preemption/preemption.h"

/* Pods with more of these get an earlier chance to stay. */
enum {
    GUARDED_BY_GANG = 1,
    GUARDED_BY_QUOTA = 2,
    GUARDED_BY_BUDGET = 4
};

/* `pods` are off their node, by importance. A gang can spare the least important of those past its minimum. */
static void guard_gangs(struct cache *cache, struct pod_info *const *pods, size_t count, uint8_t *guards)
{
    cleanup(map_free) struct map removed = { 0 }, kept = { 0 };
    for (size_t i = 0; i < count; i++)
        if (pod_membership(pods[i]->pod))
            map_count(&removed, map_key(cache_gang_of(cache, pods[i]->pod)), +1);
    for (size_t i = 0; removed.count > 0 && i < count; i++) {
        const struct gang *gang = cache_gang_of(cache, pods[i]->pod);
        uint32_t minimum = gang ? gang_minimum(cache, gang) : 0;
        if (minimum > 1 && gang->n_placed + (uintptr_t)map_get(&removed, map_key(gang)) >= minimum &&
            gang->n_placed + (uintptr_t)map_get(&kept, map_key(gang)) < minimum) {
            guards[i] |= GUARDED_BY_GANG;
            map_count(&kept, map_key(gang), +1);
        }
    }
}

static void add_guards(const struct hunt *hunt, struct cycle *cycle, struct pod_info *const *pods, size_t count,
                       uint8_t *guards)
{
    bool *violates = arena_array(cycle->scratch, bool, count);
    mark_violations(hunt, pods, count, violates);
    for (size_t i = 0; i < count; i++)
        guards[i] |= violates[i] ? GUARDED_BY_BUDGET : 0;
    if (cycle->cache->gangs.count > 0)
        guard_gangs(cycle->cache, pods, count, guards);
}

static struct verdict reprieve(const struct hunt *hunt, struct cycle *cycle, struct trial *trial,
                               struct pod_info **prey, size_t count, uint8_t *guards, struct candidate *candidate)
{
    if (!hunt->reclaims)
        qsort(prey, count, sizeof(*prey), compare_importance);
    if (hunt->self)
        add_guards(hunt, cycle, prey, count, guards);
    for (int guard = GUARDED_BY_BUDGET | GUARDED_BY_QUOTA | GUARDED_BY_GANG; guard >= 0; guard--) {
        for (size_t i = 0; i < count; i++) {
            if (guards[i] != guard)
                continue;
            cycle_trial_add(cycle, trial, prey[i], candidate->node);
            struct verdict verdict = cycle_filter_node(cycle, candidate->node);
            if (verdict.code == VERDICT_ERROR)
                return verdict;
            if (verdict.code != VERDICT_OK) {
                cycle_trial_undo(cycle, trial);
                candidate->n_violations += (guard & GUARDED_BY_BUDGET) != 0;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!prey[i]->node)
            prey[candidate->n_victims++] = prey[i];
    return candidate->n_victims > 0 ? OK : NO_VICTIMS;
}

/* Takes the victims away one by one, to see which gangs break and that no more is reclaimed than was borrowed. */
static struct verdict weigh(const struct hunt *hunt, struct cycle *cycle, struct candidate *candidate)
{
    struct trial trial = { .cache = cycle->cache };
    bool is_allowed = true;
    for (size_t i = candidate->n_victims; i-- > 0;) {
        struct pod_info *victim = candidate->victims[i];
        is_allowed &= hunt_allows(hunt, cycle->pod, victim);
        candidate->n_broken += gang_slack(cycle->cache, victim->pod) == 0 || cuts_into_guarantee(hunt, victim->pod);
        trial_remove(&trial, victim);
    }
    trial_roll_back(&trial);
    return is_allowed ? OK : UNSCHEDULABLE("Preemption would take a namespace below its ElasticQuota's min");
}

struct verdict find_victims(const struct hunt *hunt, struct cycle *cycle, struct node_info *node,
                            struct candidate *candidate)
{
    struct pod_info **prey = arena_array(cycle->scratch, struct pod_info *, node->pods.count);
    size_t count = 0;
    vec_for_each (entry, &node->pods)
        if (hunt_allows(hunt, cycle->pod, *entry))
            prey[count++] = *entry;
    if (count == 0)
        return NO_VICTIMS;

    *candidate = (struct candidate){ .node = node, .victims = prey };
    uint8_t *guards = arena_array(cycle->scratch, uint8_t, count);
    if (hunt->reclaims) { /* This guard has to be worked out while the pods are still there. */
        qsort(prey, count, sizeof(*prey), compare_importance);
        for (size_t i = 0; i < count; i++)
            guards[i] = cuts_into_guarantee(hunt, prey[i]->pod) ? GUARDED_BY_QUOTA : 0;
    }
    struct trial trial = { .cache = cycle->cache };
    for (size_t i = 0; i < count; i++)
        cycle_trial_remove(cycle, &trial, prey[i]);
    struct verdict verdict = cycle_filter_node(cycle, node);
    if (verdict.code == VERDICT_OK)
        verdict = reprieve(hunt, cycle, &trial, prey, count, guards, candidate);
    cycle_trial_roll_back(cycle, &trial);
    if (verdict.code == VERDICT_OK && hunt->self && (hunt->reclaims || cycle->cache->gangs.count > 0))
        verdict = weigh(hunt, cycle, candidate);

    /* Above, pods that were spared drew on the budgets too. A veto goes by those that really leave. */
    if (verdict.code == VERDICT_OK && budgets_are_veto(hunt)) {
        candidate->n_violations =
            mark_violations(hunt, prey, candidate->n_victims, arena_array(cycle->scratch, bool, count));
        if (candidate->n_violations > 0)
            return VETOED;
    }
    return verdict;
}

/* The dry run on one node: remove every pod that may be evicted, then put back as many as possible. */
#include "planner/victims.h"

static int by_importance(const void *a, const void *b)
{
    return compare_importance((*(struct pod_info *const *)a)->pod, (*(struct pod_info *const *)b)->pod);
}

/* Those that may run for longest get the first chance not to be waited for. */
static int by_latest_end(const void *a, const void *b, void *cache)
{
    int64_t first = cache_latest_end(cache, *(struct pod_info *const *)a),
            second = cache_latest_end(cache, *(struct pod_info *const *)b);
    return first != second ? (first > second ? -1 : 1) : by_importance(a, b);
}

/* `pods` are off their node, by importance. A gang can spare the least important of those past its minimum. */
static void guard_gangs(struct pod_info *const *pods, size_t count, uint8_t *guards)
{
    cleanup(map_free) struct map removed = { 0 }, kept = { 0 };
    struct quorum quorums[MOST_QUORUMS];
    for (size_t i = 0; i < count; i++)
        for (size_t t = member_quorums(pods[i], quorums); t-- > 0;)
            map_count(&removed, map_key(quorums[t].of), +1);
    /* Roles and subgroups first, since the members that they need count for the gang too. */
    for (int pass = 0; removed.count > 0 && pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            size_t n_quorums = guards[i] & GUARDED_BY_GANG ? 0 : member_quorums(pods[i], quorums);
            for (const struct quorum *each = quorums; each < quorums + n_quorums; each++)
                if ((each->of == gang_of(pods[i])) == pass &&
                    each->counted + (uintptr_t)map_get(&removed, map_key(each->of)) >= each->minimum &&
                    each->counted + (uintptr_t)map_get(&kept, map_key(each->of)) < each->minimum)
                    guards[i] |= GUARDED_BY_GANG;
            for (size_t t = 0; (guards[i] & GUARDED_BY_GANG) && t < n_quorums; t++)
                map_count(&kept, map_key(quorums[t].of), +1);
        }
    }
}

static void add_guards(const struct victim_policy *policy, struct cycle *cycle, struct pod_info *const *pods,
                       size_t count, uint8_t *guards)
{
    bool *violates = arena_array(cycle->scratch, bool, count);
    mark_violations(policy, pods, count, violates);
    for (size_t i = 0; i < count; i++)
        guards[i] |= violates[i] ? GUARDED_BY_BUDGET : 0;
    if (cycle->cache->gangs.count > 0)
        guard_gangs(pods, count, guards);
}

/* The members of a gang that is disrupted whole stay or go together. */
struct unit {
    struct unit_member {
        struct pod_info *entry;
        struct node_info *node;
        struct unit_member *next;
    } * members;
    size_t first; /* The place of the most important. */
    size_t n_violations;
};

/* By gang. Each unit's guards are moved to its first member. `homes` gives each member's node. */
static struct map find_units(const struct victim_policy *policy, struct cycle *cycle, const struct map *homes,
                             struct pod_info *const *pods, size_t count, uint8_t *guards)
{
    struct map units = { 0 };
    for (size_t i = 0; homes->count > 0 && i < count; i++) {
        const struct gang *gang = whole_gang_of(policy, pods[i]);
        if (!gang)
            continue;
        struct unit *unit = map_get(&units, map_key(gang));
        if (!unit) {
            map_put(&units, map_key(gang), unit = arena_new(cycle->scratch, struct unit));
            unit->first = i;
        }
        struct unit_member member = { pods[i], map_get(homes, map_key(pods[i])), unit->members };
        unit->members = arena_copy(cycle->scratch, &member, sizeof(member));
        unit->n_violations += (guards[i] & GUARDED_BY_BUDGET) != 0;
        if (i != unit->first) {
            guards[unit->first] |= guards[i] | GUARDED_BY_GANG;
            guards[i] = ALL_GUARDS + 1; /* It gets no turn of its own. */
        }
    }
    return units;
}

/* Leaves it on its nodes if the pod still fits. */
static struct verdict try_to_spare(struct cycle *cycle, struct trial *trial, const struct unit *unit,
                                   struct candidate *candidate)
{
    size_t n_steps = trial->steps.count;
    for (const struct unit_member *member = unit->members; member; member = member->next)
        cycle_trial_add(cycle, trial, member->entry, member->node);
    struct verdict verdict = cycle_filter_node(cycle, candidate->node);
    if (verdict.code == VERDICT_OK || verdict.code == VERDICT_ERROR)
        return verdict;
    while (trial->steps.count > n_steps)
        cycle_trial_undo(cycle, trial);
    candidate->n_violations += unit->n_violations;
    return OK;
}

static struct verdict reprieve(const struct victim_policy *policy, struct cycle *cycle, struct trial *trial,
                               struct pod_info **potential, size_t count, uint8_t *guards, struct candidate *candidate)
{
    cleanup(map_free) struct map homes = { 0 };
    vec_for_each (removal, &trial->steps)
        if (whole_gang_of(policy, removal->entry))
            map_put(&homes, map_key(removal->entry), removal->node);
    if (!policy->evictions)
        qsort_r(potential, count, sizeof(*potential), by_latest_end, policy->cache);
    else if (!policy->reclaims)
        qsort(potential, count, sizeof(*potential), by_importance);
    if (policy->evictions)
        add_guards(policy, cycle, potential, count, guards);
    cleanup(map_free) struct map units = find_units(policy, cycle, &homes, potential, count, guards);
    for (int guard = ALL_GUARDS; guard >= 0; guard--) {
        for (size_t i = 0; i < count; i++) {
            if (guards[i] != guard)
                continue;
            struct unit alone = { &(struct unit_member){ potential[i], candidate->node, NULL }, i,
                                  (guard & GUARDED_BY_BUDGET) != 0 };
            const struct unit *unit = units.count > 0 ? map_get(&units, map_key(gang_of(potential[i]))) : NULL;
            struct verdict verdict = try_to_spare(cycle, trial, unit ? unit : &alone, candidate);
            if (verdict.code == VERDICT_ERROR)
                return verdict;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!potential[i]->node)
            potential[candidate->n_victims++] = potential[i];
    return OK;
}

static uint64_t owner_key(const struct pod_info *entry)
{
    return entry->quota ? map_key(entry->quota) : map_key(entry->pod->meta.ns);
}

/* Takes the victims away one by one, to see which gangs break and that no more is reclaimed than was borrowed. If more
 * is, it strikes the surplus, and the other pods of those quotas, from `potential`. */
static bool weigh(const struct victim_policy *policy, struct candidate *candidate, struct pod_info **potential,
                  size_t *count)
{
    struct trial trial = { .cache = policy->cache };
    cleanup(map_free) struct map repaid = { 0 };
    for (size_t i = candidate->n_victims; i-- > 0;) {
        struct pod_info *victim = candidate->victims[i];
        if (!victim->node) /* It went with its gang. */
            continue;
        if (!victim_policy_allows_unit(policy, victim)) {
            bool is_for_gang = victim->quota && victim->quota->is_queue && would_break_gang(victim);
            map_count(&repaid, is_for_gang ? map_key(gang_of(victim)) : owner_key(victim), +1);
            continue;
        }
        pod_list unit = victim_unit(policy, victim);
        vec_for_each (each, &unit) {
            candidate->n_broken += would_break_gang(*each) + is_last_resort(policy, *each);
            trial_remove(&trial, *each);
        }
        vec_free(&unit);
    }
    size_t n_kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!potential[i]->node ||
            (!map_get(&repaid, owner_key(potential[i])) && !map_get(&repaid, map_key(gang_of(potential[i])))))
            potential[n_kept++] = potential[i];
    *count = n_kept;
    trial_roll_back(&trial);
    return repaid.count == 0;
}

static struct verdict choose_among(const struct victim_policy *policy, struct cycle *cycle,
                                   struct pod_info *const *potential, size_t count, struct candidate *candidate)
{
    struct pod_info **pods = arena_copy(cycle->scratch, potential, count * sizeof(*pods));
    *candidate = (struct candidate){ .node = candidate->node, .victims = pods };
    uint8_t *guards = arena_array(cycle->scratch, uint8_t, count);
    cycle->cache->work += 20 * (int64_t)count;
    if (policy->reclaims) { /* This guard has to be worked out while the pods are still there. */
        qsort(pods, count, sizeof(*pods), by_importance);
        for (size_t i = 0; i < count; i++)
            guards[i] = is_last_resort(policy, pods[i]) ? GUARDED_BY_QUOTA : 0;
    }
    struct trial trial = { .cache = cycle->cache };
    for (size_t i = 0; i < count; i++)
        cycle_trial_remove(cycle, &trial, pods[i]);
    struct verdict verdict = cycle_filter_node(cycle, candidate->node);
    if (verdict.code == VERDICT_OK)
        verdict = reprieve(policy, cycle, &trial, pods, count, guards, candidate);
    cycle_trial_roll_back(cycle, &trial);
    return verdict;
}

static struct verdict find_among_running(const struct victim_policy *policy, struct cycle *cycle,
                                         struct node_info *node, bool may_need_none, struct candidate *candidate)
{
    struct pod_info **potential = arena_array(cycle->scratch, struct pod_info *, node->pods.count);
    size_t count = 0;
    vec_for_each (entry, &node->pods)
        if (victim_policy_allows(policy, *entry))
            potential[count++] = *entry;
    if (count == 0 && !may_need_none)
        return NO_VICTIMS;
    potential = complete_units(policy, potential, &count, cycle->scratch);
    candidate->node = node;
    bool must_weigh = policy->evictions && (cache_has_quotas(cycle->cache) || cycle->cache->gangs.count > 0);
    struct verdict verdict = choose_among(policy, cycle, potential, count, candidate);
    while (verdict.code == VERDICT_OK && must_weigh && !weigh(policy, candidate, potential, &count))
        if (verdict_rejects(verdict = choose_among(policy, cycle, potential, count, candidate)))
            return UNSCHEDULABLE(policy->preemptor->quota && policy->preemptor->quota->is_queue
                                     ? "Preemption would take a queue below its share, or a gang below its minimum"
                                     : "Preemption would take a namespace below its ElasticQuota's min");
    return verdict.code == VERDICT_OK && candidate->n_victims == 0 && !may_need_none ? NO_VICTIMS : verdict;
}

struct verdict find_victims(const struct victim_policy *policy, struct cycle *cycle, struct node_info *node,
                            struct candidate *candidate)
{
    struct trial leaving = { .cache = cycle->cache };
    for (uint32_t i = policy->evictions ? node->pods.count : 0; i-- > 0;)
        if (is_leaving(policy->evictions, policy->rules, node->pods.items[i]->pod))
            cycle_trial_remove(cycle, &leaving, node->pods.items[i]);
    struct verdict verdict = find_among_running(policy, cycle, node, leaving.steps.count > 0, candidate);
    cycle_trial_roll_back(cycle, &leaving);

    /* So far, pods that were spared drew on the budgets too. A veto goes by those that really leave. */
    if (verdict.code == VERDICT_OK && budgets_are_veto(policy)) {
        candidate->n_violations = mark_violations(policy, candidate->victims, candidate->n_victims,
                                                  arena_array(cycle->scratch, bool, candidate->n_victims));
        if (candidate->n_violations > 0)
            return VETOED;
    }
    return verdict;
}

/* An extender may name other victims than it was shown, and its own count of violations is not to be trusted. */
struct verdict review_candidates(const struct victim_policy *policy, struct cycle *cycle, struct candidates *candidates)
{
    if (!policy->evictions || !cycle_has_victim_review(cycle))
        return OK;
    struct verdict verdict = cycle_review_victims(cycle, candidates);
    if (verdict.code != VERDICT_OK || candidates->count == 0)
        return verdict.code != VERDICT_OK ? verdict : UNSCHEDULABLE("no candidate node for preemption");
    size_t n_kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate candidate = candidates->items[i];
        candidate.victims = complete_units(policy, candidate.victims, &candidate.n_victims, cycle->scratch);
        bool *violates = arena_array(cycle->scratch, bool, candidate.n_victims);
        if (!budgets_are_veto(policy) || mark_violations(policy, candidate.victims, candidate.n_victims, violates) == 0)
            candidates->items[n_kept++] = candidate;
    }
    candidates->count = n_kept;
    return n_kept > 0 ? OK : VETOED;
}

#include "plugins/preemption/clearing.h"

struct clearing clearing_create(struct group_cycle *group_cycle, struct hunt hunt, const struct demand *demand,
                                size_t need)
{
    return (struct clearing){ .group_cycle = group_cycle, .hunt = hunt, .demand = demand, .need = need };
}

void clearing_free(struct clearing *clearing)
{
    map_free(&clearing->hunt.spent);
    vec_free(&clearing->leaving);
    vec_free(&clearing->victims);
}

static const struct pod *highest_member(const struct group_cycle *group_cycle)
{
    const struct pod *highest = group_cycle->members.items[0]->entry->pod;
    vec_for_each (member, &group_cycle->members)
        if ((*member)->entry->pod->priority > highest->priority)
            highest = (*member)->entry->pod;
    return highest;
}

static void note_if_prey(struct clearing *clearing, const struct pod *preemptor, struct pod_info *entry)
{
    const struct hunt *hunt = &clearing->hunt;
    bool is_going = hunt->self && is_leaving(hunt->self, entry->pod);
    if (!entry->node->object || !((is_going && hunt->reclaims) || hunt_allows(hunt, preemptor, entry)))
        return;
    bitset_add(clearing->with_prey, entry->node->slot);
    if (is_going)
        vec_push(&clearing->leaving, entry);
}

static void find_prey(struct clearing *clearing)
{
    struct cycle *first_pod = clearing->group_cycle->first_pod;
    const struct hunt *hunt = &clearing->hunt;
    const struct pod *preemptor = highest_member(clearing->group_cycle);
    bool is_usual = hunt->self && !hunt->context;
    clearing->with_prey = cycle_node_set(first_pod);
    if (is_usual && clearing->demand) {
        /* Its victims at home may still be leaving, although it would now be within its min. */
        bool has_evicted = is_nominated_publicly(clearing->demand->asker);
        if (!has_evicted && !demand_has_victims(clearing->demand))
            return;
        map_for_each (const struct quota, quota, &first_pod->cache->quotas)
            if ((hunt->reclaims && quota_is_borrowing(quota, NULL)) ||
                (quota == clearing->demand->quota && (has_evicted || !hunt->reclaims)))
                map_for_each (struct pod_info, entry, &quota->pods)
                    note_if_prey(clearing, preemptor, entry);
        return;
    }
    struct bitset nodes = is_usual ? cycle_node_set(first_pod) : first_pod->cache->nodes;
    if (is_usual)
        cache_find_lower_priority(first_pod->cache, preemptor->priority, nodes);
    bitset_for_each (slot, nodes)
        vec_for_each (entry, &first_pod->cache->by_slot[slot]->pods)
            note_if_prey(clearing, preemptor, *entry);
    clearing->group_cycle->work += bitset_count(nodes) / 16;
}

struct verdict clearing_look(struct clearing *clearing)
{
    struct cycle *first_pod = clearing->group_cycle->first_pod;
    if (!clearing->has_looked)
        find_prey(clearing);
    clearing->has_looked = true;
    /* Devices come free some time after their pods have gone. */
    if (bitset_is_empty(clearing->with_prey) && (clearing->hunt.self || !first_pod->pod->claims))
        return UNSCHEDULABLE("No preemption victims found for incoming pod.");
    if (budgets_are_veto(&clearing->hunt))
        cycle_retry_within(first_pod, evictions_have_debits(clearing->hunt.self->shared) ? BUDGET_LAG : VETO_RETRY);
    struct verdict readable = clearing->hunt.self ? cycle_require(first_pod, KIND_BIT(KIND_DISRUPTION_BUDGET)) : OK;
    return readable.code == VERDICT_OK ? OK : UNSCHEDULABLE(readable.reason);
}

void clearing_take(struct clearing *clearing, struct pod_info *victim)
{
    bool violates = false;
    if (clearing->hunt.self)
        clearing->n_violations += mark_violations(&clearing->hunt, &victim, 1, &violates);
    clearing->n_broken += gang_slack(clearing->group_cycle->first_pod->cache, victim->pod) == 0;
    hunt_spend_budgets(&clearing->hunt, victim->pod, +1);
    vec_push(&clearing->victims, victim);
    trial_remove(&clearing->group_cycle->trial, victim);
}

static void keep_plan(struct clearing *clearing)
{
    struct arena *arena = clearing->group_cycle->first_pod->scratch;
    struct clearing_plan *plan = &clearing->plan;
    *plan = (struct clearing_plan){ .landings = arena_array(arena, struct landing, clearing->need),
                                    .toll = { .victims = arena_array(arena, struct pod_info *, clearing->victims.count),
                                              .n_violations = clearing->n_violations,
                                              .n_broken = clearing->n_broken } };
    cleanup(map_free) struct map turns = { 0 };
    vec_for_each (step, &clearing->group_cycle->trial.steps)
        if (step->added)
            map_put(&turns, map_key(step->entry), (void *)step);
    vec_for_each (member, &clearing->group_cycle->members) {
        struct pod_info *entry = (*member)->entry;
        const struct trial_step *step = entry->node ? map_get(&turns, map_key(entry)) : NULL;
        if (step)
            plan->landings[plan->n_landings++] =
                (struct landing){ entry, entry->node, (uint32_t)(step - clearing->group_cycle->trial.steps.items) };
    }
    vec_for_each (victim, &clearing->victims)
        if (!(*victim)->node)
            plan->toll.victims[plan->toll.n_victims++] = *victim;
}

static void begin(struct clearing *clearing, struct area area)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    clearing->victims.count = 0;
    clearing->n_violations = clearing->n_broken = 0;
    map_free(&clearing->hunt.spent);
    if (clearing->begin)
        clearing->begin(clearing->context);
    else
        group_cycle_begin(group_cycle);
    group_cycle->area = area;
    group_cycle->is_dry_run = group_cycle->waives_quota = true;
    group_cycle->only_waits = !clearing->hunt.self;
    vec_for_each (entry, &clearing->leaving)
        trial_remove(&group_cycle->trial, *entry);
}

/* Where the members would go with every possible victim gone. */
static struct verdict find_targets(struct clearing *clearing, struct area area)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    const struct pod *preemptor = highest_member(group_cycle);
    begin(clearing, area);
    VEC(struct pod_info *) prey = { 0 };
    bitset_for_each (slot, clearing->with_prey)
        if (!area.nodes.words || bitset_has(area.nodes, slot))
            vec_for_each (entry, &group_cycle->first_pod->cache->by_slot[slot]->pods)
                if (hunt_allows(&clearing->hunt, preemptor, *entry))
                    vec_push(&prey, *entry);
    vec_for_each (entry, &prey)
        trial_remove(&group_cycle->trial, *entry);
    group_cycle->work += prey.count / 64;
    vec_free(&prey);
    struct verdict verdict = clearing->search(clearing->context);
    clearing->targets = arena_array(group_cycle->first_pod->scratch, struct node_info *, group_cycle->members.count);
    for (uint32_t i = 0; i < group_cycle->members.count; i++)
        clearing->targets[i] = group_cycle->members.items[i]->entry->node;
    return verdict_rejects(verdict) ? TOO_LITTLE_ROOM : verdict;
}

struct verdict clearing_plan(struct clearing *clearing, struct area area)
{
    struct group_cycle *group_cycle = clearing->group_cycle;
    struct verdict verdict = clearing_look(clearing);
    if (verdict.code != VERDICT_OK)
        return verdict;
    clearing->targets = NULL;
    begin(clearing, area);
    verdict = clearing_land(clearing);
    if (verdict_rejects(verdict) && clearing->search && group_cycle->n_placed > 0 &&
        group_cycle->n_placed < clearing->need) {
        verdict = find_targets(clearing, area);
        begin(clearing, area);
        verdict = verdict.code == VERDICT_OK ? clearing_land(clearing) : verdict;
    }
    if (verdict.code == VERDICT_OK)
        keep_plan(clearing);
    group_cycle_end(group_cycle);
    return verdict;
}

static const struct pod *preemptor_of(const struct clearing_plan *plan, const struct pod_info *victim)
{
    for (size_t i = 0; i < plan->n_landings; i++)
        if (plan->landings[i].node == victim->node)
            return plan->landings[i].entry->pod;
    return plan->landings[0].entry->pod;
}

static void evict_all(struct clearing *clearing)
{
    struct plugin_run *self = clearing->hunt.self;
    struct cycle *first_pod = clearing->group_cycle->first_pod;
    const struct candidate *toll = &clearing->plan.toll;
    if (toll->n_victims > 0)
        histogram_observe(&((struct evictions *)self->shared)->victims, VICTIM_BUCKETS, (double)toll->n_victims);
    vec_for_each (entry, &clearing->leaving)
        cycle_retry_within(first_pod, time_until_overdue(self, (*entry)->pod));
    for (size_t i = 0; i < toll->n_victims; i++) {
        struct pod_info *victim = toll->victims[i];
        evict(self, preemptor_of(&clearing->plan, victim), victim);
        /* A victim that was not bound yet has left already, too early to wake anyone. */
        cycle_retry_within(first_pod, victim->node ? time_until_overdue(self, victim->pod) : 0);
    }
}

void clearing_carry_out(struct clearing *clearing)
{
    struct cache *cache = clearing->group_cycle->first_pod->cache;
    const struct hunt *hunt = &clearing->hunt;
    const struct landing *landing = clearing->plan.landings, *end = landing + clearing->plan.n_landings;
    vec_for_each (member, &clearing->group_cycle->members) {
        struct pod_info *entry = (*member)->entry;
        struct node_info *node = landing < end && landing->entry == entry ? landing++->node : NULL;
        enum nomination kind = !hunt->self || !node ? NOMINATION_PRIVATE
                               : hunt->reclaims     ? NOMINATION_RECLAIMED
                                                    : NOMINATION_PUBLIC;
        /* A plan that is merely repeated displaces nobody, or those that it did would wake it again as they return. */
        bool is_repeated =
            clearing->plan.toll.n_victims == 0 && is_nominated_publicly(entry) && entry->nominated == node;
        if (kind == NOMINATION_PRIVATE || is_repeated)
            cache_nominate_as(cache, entry, node ? node->name : NULL, kind);
        else
            claim_node(hunt->self, entry, node, kind);
    }
    if (hunt->self)
        evict_all(clearing);
}

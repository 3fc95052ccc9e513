#include "plugins/preemption/clearing.h"

struct clearing clearing_create(struct joint *joint, struct hunt hunt, const struct demand *demand, size_t need)
{
    return (struct clearing){ .joint = joint, .hunt = hunt, .demand = demand, .need = need };
}

void clearing_free(struct clearing *clearing)
{
    map_free(&clearing->hunt.spent);
    vec_free(&clearing->leaving);
    vec_free(&clearing->victims);
}

static const struct pod *highest_member(const struct joint *joint)
{
    const struct pod *highest = joint->members.items[0]->entry->pod;
    vec_for_each (member, &joint->members)
        if ((*member)->entry->pod->priority > highest->priority)
            highest = (*member)->entry->pod;
    return highest;
}

static void note_if_prey(struct clearing *clearing, const struct pod *preemptor, struct pod_entry *entry)
{
    const struct hunt *hunt = &clearing->hunt;
    if (!entry->host->node || !hunt_allows(hunt, preemptor, entry->pod))
        return;
    bitset_add(clearing->with_prey, entry->host->slot);
    if (hunt->self && is_leaving(hunt->self, entry->pod))
        vec_push(&clearing->leaving, entry);
}

static void find_prey(struct clearing *clearing)
{
    struct cycle *lead = clearing->joint->lead;
    const struct hunt *hunt = &clearing->hunt;
    const struct pod *preemptor = highest_member(clearing->joint);
    bool is_usual = hunt->self && !hunt->context;
    clearing->with_prey = cycle_node_set(lead);
    if (is_usual && clearing->demand) {
        if (!demand_has_victims(clearing->demand))
            return;
        map_for_each (const struct ledger, ledger, &lead->cache->ledgers)
            if (hunt->reclaims ? ledger_is_borrowing(ledger, NULL) : ledger == clearing->demand->ledger)
                map_for_each (struct pod_entry, entry, &ledger->pods)
                    note_if_prey(clearing, preemptor, entry);
        return;
    }
    struct bitset nodes = is_usual ? cycle_node_set(lead) : lead->cache->nodes;
    if (is_usual)
        cache_find_lower_priority(lead->cache, preemptor->priority, nodes);
    bitset_for_each (slot, nodes)
        vec_for_each (entry, &lead->cache->hosts[slot]->pods)
            note_if_prey(clearing, preemptor, *entry);
    clearing->joint->work += bitset_count(nodes) / 16;
}

struct verdict clearing_look(struct clearing *clearing)
{
    struct cycle *lead = clearing->joint->lead;
    if (!clearing->has_looked)
        find_prey(clearing);
    clearing->has_looked = true;
    if (bitset_is_empty(clearing->with_prey))
        return UNSCHEDULABLE("No preemption victims found for incoming pod.");
    if (budgets_are_veto(&clearing->hunt))
        cycle_retry_within(lead, evictions_have_debits(clearing->hunt.self->shared) ? BUDGET_LAG : VETO_RETRY);
    struct verdict readable = clearing->hunt.self ? cycle_require(lead, KIND_BIT(KIND_DISRUPTION_BUDGET)) : OK;
    return readable.code == VERDICT_OK ? OK : UNSCHEDULABLE(readable.reason);
}

void clearing_take(struct clearing *clearing, struct pod_entry *victim)
{
    bool violates = false;
    if (clearing->hunt.self)
        clearing->n_violations += mark_violations(&clearing->hunt, &victim, 1, &violates);
    clearing->n_broken += gang_slack(clearing->joint->lead->cache, victim->pod) == 0;
    hunt_spend_budgets(&clearing->hunt, victim->pod, +1);
    vec_push(&clearing->victims, victim);
    trial_remove(&clearing->joint->trial, victim);
}

/* Only pods that stay within their namespace's min may take back what others borrowed. */
static bool would_borrow(const struct clearing *clearing, const struct member *member)
{
    if (!clearing->hunt.reclaims)
        return false;
    struct demand demand = demand_of(clearing->demand->cache, member->entry, clearing->joint->lead->scratch);
    return !demand_is_guaranteed(&demand);
}

/* First, so that no member takes the room that another already holds, and a plan is repeated while it is good. */
static struct verdict place_nominees(struct clearing *clearing)
{
    struct joint *joint = clearing->joint;
    vec_for_each (each, &joint->members) {
        struct host *host = (*each)->entry->nominated;
        if (!host || !host->node || joint->n_placed == clearing->need || would_borrow(clearing, *each))
            continue;
        struct verdict verdict = joint_filter(joint, *each);
        if (verdict.code == VERDICT_OK && bitset_has((*each)->cycle->sieve->nodes, host->slot))
            verdict = joint_place(joint, *each, host);
        if (verdict.code != VERDICT_OK && !verdict_rejects(verdict))
            return verdict;
    }
    return OK;
}

static struct verdict place_others(struct clearing *clearing)
{
    struct joint *joint = clearing->joint;
    cleanup(shortlist_reset) struct shortlist list = { 0 };
    const struct member *last = NULL;
    bool last_failed = false;
    vec_for_each (each, &joint->members) {
        struct member *member = *each;
        bool is_like_last = last && members_are_alike(last, member);
        if (member->entry->host || joint->n_placed == clearing->need || (is_like_last && last_failed) ||
            would_borrow(clearing, member))
            continue;
        if (!is_like_last)
            shortlist_reset(&list);
        struct verdict verdict = joint_filter(joint, member);
        if (verdict.code == VERDICT_OK)
            verdict = joint_place(joint, member, NULL);
        else if (verdict_rejects(verdict) && !(clearing->hunt.self && member->entry->pod->never_preempts))
            verdict = shortlist_place(&list, clearing, member);
        if (verdict.code != VERDICT_OK && !verdict_rejects(verdict))
            return verdict;
        last = member;
        last_failed = verdict.code != VERDICT_OK;
    }
    return OK;
}

static bool any_counts_on_other_pods(const struct joint *joint)
{
    vec_for_each (member, &joint->members) {
        const struct constraints *constraints = (*member)->entry->pod->constraints;
        if ((*member)->entry->host && (constraints->terms[TERM_ATTRACTS].count > 0 || constraints->spread.count > 0))
            return true;
    }
    return false;
}

/* A member may have counted on a pod that became a victim later. So they are placed again, with every victim gone. */
static struct verdict replay(struct clearing *clearing)
{
    struct joint *joint = clearing->joint;
    struct arena *arena = joint->lead->scratch;
    size_t n_steps = joint->trial.steps.count, n_kept = 0;
    struct trial_step *steps = arena_array(arena, struct trial_step, n_steps);
    vec_for_each (step, &joint->trial.steps)
        if (step->added ? map_get(&joint->taken, map_key(step->entry)) != NULL : !step->entry->host)
            steps[n_kept++] = *step;
    joint_undo_to(joint, 0);
    for (size_t i = 0; i < n_kept; i++)
        if (!steps[i].added)
            trial_remove(&joint->trial, steps[i].entry);
    for (size_t i = 0; i < n_kept; i++) {
        struct member *member = map_get(&joint->taken, map_key(steps[i].entry));
        struct verdict verdict = member ? joint_filter(joint, member) : OK;
        if (member && verdict.code == VERDICT_OK)
            verdict = bitset_has(member->cycle->sieve->nodes, steps[i].host->slot)
                          ? joint_place(joint, member, steps[i].host)
                          : UNSCHEDULABLE(NULL);
        if (verdict.code != VERDICT_OK)
            return verdict_rejects(verdict) ? UNSCHEDULABLE("Evicting pods would break its own affinity or spread.")
                                            : verdict;
    }
    return OK;
}

static struct verdict place_all(struct clearing *clearing)
{
    struct joint *joint = clearing->joint;
    struct verdict verdict = place_nominees(clearing);
    /* A member may need the company of one that comes after it. */
    for (size_t before = SIZE_MAX;
         verdict.code == VERDICT_OK && joint->n_placed < clearing->need && joint->n_placed != before;) {
        before = joint->n_placed;
        verdict = place_others(clearing);
    }
    if (verdict.code == VERDICT_OK && joint->n_placed < clearing->need)
        return UNSCHEDULABLE("Evicting the pods that may be evicted would not make enough room.");
    if (verdict.code == VERDICT_OK && clearing->demand)
        verdict = clearing_free_quota(clearing);
    if (verdict.code == VERDICT_OK && clearing->hunt.self && clearing->victims.count > 0 &&
        any_counts_on_other_pods(joint))
        verdict = replay(clearing);
    return verdict.code == VERDICT_OK && clearing->check ? clearing->check(clearing->context) : verdict;
}

static void keep_plan(struct clearing *clearing)
{
    struct arena *arena = clearing->joint->lead->scratch;
    struct clearing_plan *plan = &clearing->plan;
    *plan =
        (struct clearing_plan){ .landings = arena_array(arena, struct landing, clearing->need),
                                .toll = { .victims = arena_array(arena, struct pod_entry *, clearing->victims.count),
                                          .n_violations = clearing->n_violations,
                                          .n_broken = clearing->n_broken } };
    vec_for_each (member, &clearing->joint->members)
        if ((*member)->entry->host)
            plan->landings[plan->n_landings++] = (struct landing){ (*member)->entry, (*member)->entry->host };
    vec_for_each (victim, &clearing->victims)
        if (!(*victim)->host)
            plan->toll.victims[plan->toll.n_victims++] = *victim;
}

struct verdict clearing_plan(struct clearing *clearing, struct area area)
{
    struct joint *joint = clearing->joint;
    struct verdict verdict = clearing_look(clearing);
    if (verdict.code != VERDICT_OK)
        return verdict;
    clearing->victims.count = 0;
    clearing->n_violations = clearing->n_broken = 0;
    map_free(&clearing->hunt.spent);
    if (clearing->begin)
        clearing->begin(clearing->context);
    else
        joint_begin(joint);
    joint->area = area;
    joint->is_rehearsal = joint->waives_quota = true;
    vec_for_each (entry, &clearing->leaving)
        trial_remove(&joint->trial, *entry);
    verdict = place_all(clearing);
    if (verdict.code == VERDICT_OK)
        keep_plan(clearing);
    joint_end(joint);
    return verdict;
}

static const struct pod *preemptor_of(const struct clearing_plan *plan, const struct pod_entry *victim)
{
    for (size_t i = 0; i < plan->n_landings; i++)
        if (plan->landings[i].host == victim->host)
            return plan->landings[i].entry->pod;
    return plan->landings[0].entry->pod;
}

static void evict_all(struct clearing *clearing)
{
    struct plugin_run *self = clearing->hunt.self;
    struct cycle *lead = clearing->joint->lead;
    const struct candidate *toll = &clearing->plan.toll;
    if (toll->n_victims > 0)
        histogram_observe(&((struct evictions *)self->shared)->victims, VICTIM_BUCKETS, (double)toll->n_victims);
    vec_for_each (entry, &clearing->leaving)
        cycle_retry_within(lead, time_until_overdue(self, (*entry)->pod));
    for (size_t i = 0; i < toll->n_victims; i++) {
        struct pod_entry *victim = toll->victims[i];
        evict(self, preemptor_of(&clearing->plan, victim), victim);
        /* A victim that was not bound yet has left already, too early to wake anyone. */
        cycle_retry_within(lead, victim->host ? time_until_overdue(self, victim->pod) : 0);
    }
}

void clearing_carry_out(struct clearing *clearing)
{
    struct cache *cache = clearing->joint->lead->cache;
    const struct hunt *hunt = &clearing->hunt;
    const struct landing *landing = clearing->plan.landings, *end = landing + clearing->plan.n_landings;
    vec_for_each (member, &clearing->joint->members) {
        struct pod_entry *entry = (*member)->entry;
        struct host *host = landing < end && landing->entry == entry ? landing++->host : NULL;
        if (host && hunt->self)
            claim_node(hunt->self, entry, host, hunt->reclaims ? NOMINATION_RECLAIMED : NOMINATION_PUBLIC);
        else
            cache_nominate_as(cache, entry, host ? host->name : NULL, NOMINATION_PRIVATE);
    }
    if (hunt->self)
        evict_all(clearing);
}

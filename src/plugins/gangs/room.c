/* Getting room for a gang that does not fit: by preemption, or by holding what running pods leave as they finish. */
#include <sys/param.h>

#include "base/atom.h"
#include "plugins/gangs/gangs.h"

/* No node has this name, so a nomination to it holds quota and no room. */
#define NO_NODE "(quota)"
#define SHORTEST_PATIENCE MINUTE
#define LONGEST_PATIENCE (24 * 60 * MINUTE)

enum {
    ENOUGH_SITES = 16 /* That would do, to choose the least harmful from. */
};

static bool is_nominated_in(const struct lineup *lineup, struct area area)
{
    vec_for_each (member, &lineup->group_cycle->members)
        if ((*member)->entry->nominated && (*member)->entry->nominated->object)
            return bitset_has(area.nodes, (*member)->entry->nominated->slot);
    return false;
}

/* A gang keeps to the domain in which it is nominated for as long as that would do. */
static struct verdict plan_in_sites(struct lineup *lineup, struct clearing *clearing, const char *key)
{
    struct verdict result = UNSCHEDULABLE("Evicting pods would not make enough room in any one domain.");
    struct clearing_plan best = { 0 };
    struct harm least = { 0 };
    size_t n_found = 0;
    for (const struct site *site = find_sites(lineup, key, lineup->need, true); site->domain && site->room >= 1;
         site++) {
        struct area area = site_area(lineup, key, site->domain);
        bool is_nominated = !clearing->hunt.prefers_young && is_nominated_in(lineup, area);
        if (!is_nominated && (n_found >= ENOUGH_SITES || !slot_set_meets(&site->domain->nodes, clearing->with_prey)))
            continue;
        struct verdict verdict = clearing_plan(clearing, area);
        if (verdict_rejects(verdict))
            continue;
        if (verdict.code != VERDICT_OK || is_nominated)
            return verdict;
        struct harm harm = harm_of(&clearing->hunt, &clearing->plan.toll, 0);
        if (n_found++ == 0 || harm_is_less(&harm, &least)) {
            best = clearing->plan;
            least = harm;
            result = OK;
        }
    }
    clearing->plan = best;
    return result;
}

static struct verdict plan(struct lineup *lineup, struct clearing *clearing)
{
    clearing->begin = lineup_begin;
    clearing->search = order_matters(lineup) ? pack_tightly : NULL;
    clearing->check = lineup_check_room;
    clearing->context = lineup;
    clearing->planned_order = lineup_planned_order(lineup);
    struct verdict verdict = clearing_look(clearing);
    if (verdict.code != VERDICT_OK)
        return verdict;
    return lineup->terms.required_topology ? plan_in_sites(lineup, clearing, lineup->terms.required_topology)
                                           : clearing_plan(clearing, (struct area){ 0 });
}

/* A victim's replacement that outranked any member would take that member's room, and be evicted again. */
static struct verdict evict_for(struct lineup *lineup, struct hunt hunt)
{
    vec_for_each (member, &lineup->group_cycle->members)
        if (!hunt.weakest || (*member)->entry->pod->priority < hunt.weakest->priority)
            hunt.weakest = (*member)->entry->pod;
    cleanup(clearing_free) struct clearing clearing =
        clearing_create(lineup->group_cycle, hunt, lineup->demand, lineup->need);
    struct verdict verdict = plan(lineup, &clearing);
    if (verdict.code == VERDICT_OK)
        lineup_adopt(lineup, &clearing);
    return verdict;
}

static bool may_preempt(const struct lineup *lineup)
{
    vec_for_each (member, &lineup->group_cycle->members)
        if (!(*member)->entry->pod->never_preempts)
            return true;
    return false;
}

static struct verdict preempt(struct lineup *lineup, struct plugin_run *preemption)
{
    if (!may_preempt(lineup))
        return UNSCHEDULABLE("not eligible due to preemptionPolicy=Never.");
    lineup->group_cycle->rejected_by |= preemption->bit;
    ((struct evictions *)preemption->shared)->n_attempts++;
    return evict_for(lineup, hunt_for(preemption, lineup->first_pod, lineup->demand));
}

/* Since the gang could last have been tried whole. Creation times carry that over a restart. */
static int64_t time_waited(const struct lineup *lineup)
{
    const struct scheduler *scheduler = lineup->first_pod->scheduler;
    return MAX(scheduler_now(scheduler) - lineup->record->refused_since, gang_age(scheduler, lineup->gang));
}

static int64_t first_created(const struct gang *gang)
{
    int64_t first = INT64_MAX;
    map_for_each (const struct pod_info, entry, &gang->members)
        first = MIN(first, entry->pod->meta.created);
    return first;
}

/* A half-started gang that cannot go on never finishes, so of two that need each other's room the younger gives way. */
static struct map find_younger_stuck_gangs(const struct lineup *lineup)
{
    const struct cache *cache = lineup->first_pod->cache;
    struct map stuck = { 0 };
    int64_t own = first_created(lineup->gang);
    map_for_each (const struct record, record, &((struct records *)lineup->self->shared)->by_key) {
        const struct gang *gang =
            record->refused_since && !record->hold_patience ? cache_find_gang(cache, record->key) : NULL;
        if (!gang || gang == lineup->gang || !gang_is_half_started(cache, gang))
            continue;
        int64_t other = first_created(gang);
        int order = gang->name != lineup->gang->name ? strcmp(gang->name, lineup->gang->name)
                                                     : strcmp(gang->ns, lineup->gang->ns);
        if (other > own || (other == own && order > 0))
            map_put(&stuck, map_key(gang), (void *)gang);
    }
    return stuck;
}

static bool is_stuck(const struct hunt *hunt, const struct pod *preemptor, const struct pod_info *entry)
{
    const struct pod *victim = entry->pod;
    return is_leaving(hunt->self, victim) ||
           (victim->priority <= preemptor->priority && pod_membership(victim) &&
            map_get(hunt->context, map_key(cache_gang_of(hunt->self->cache, victim))));
}

static struct verdict break_deadlock(struct lineup *lineup, struct plugin_run *preemption)
{
    cleanup(map_free) struct map stuck = find_younger_stuck_gangs(lineup);
    if (stuck.count == 0 && !lineup_has_evicted(lineup))
        return UNSCHEDULABLE(NULL);
    return evict_for(lineup, (struct hunt){ .self = preemption, .allows = is_stuck, .context = &stuck });
}

bool pod_is_expected_to_finish(const struct pod *pod)
{
    return pod->owner_kind == OWNER_NONE || pod->owner_kind == OWNER_OTHER || pod->owner_kind == OWNER_JOB;
}

/* The members of a gang that is waiting itself are not waited for. */
static bool will_finish(const struct hunt *hunt, UNUSED const struct pod *waiter, const struct pod_info *entry)
{
    const struct pod *pod = entry->pod;
    const struct lineup *lineup = hunt->context;
    const struct gang *gang = cache_gang_of(lineup->first_pod->cache, pod);
    if (pod->meta.deleting)
        return true;
    if (gang && gang->members.count > gang->n_placed && gang_is_half_started(lineup->first_pod->cache, gang))
        return false;
    return pod_is_expected_to_finish(pod);
}

/* Room that it could not use yet is left to other namespaces. */
static void hold_quota_only(struct lineup *lineup, const struct clearing_plan *plan)
{
    const char *nowhere = arena_atom(lineup->first_pod->scratch, NO_NODE);
    const struct landing *landing = plan->landings, *end = landing + plan->n_landings;
    vec_for_each (member, &lineup->group_cycle->members) {
        bool lands = landing < end && landing->entry == (*member)->entry;
        cache_nominate_as(lineup->first_pod->cache, (*member)->entry, lands ? nowhere : NULL, NOMINATION_PRIVATE);
        landing += lands;
    }
}

/* The pods that it waits for may never finish, so it chooses again from time to time, at ever longer intervals. */
static struct verdict hold(struct lineup *lineup)
{
    struct record *record = lineup->record;
    const struct gang_args *args = lineup->self->args;
    int64_t now = scheduler_now(lineup->first_pod->scheduler);
    bool is_out_of_patience = record->hold_patience > 0 && now >= record->hold_until;
    struct hunt hunt = { .allows = will_finish, .context = lineup, .prefers_young = is_out_of_patience };
    cleanup(clearing_free) struct clearing clearing =
        clearing_create(lineup->group_cycle, hunt, lineup->demand, lineup->need);
    struct verdict verdict = plan(lineup, &clearing);
    if (verdict.code != VERDICT_OK)
        return verdict;
    if (lineup->first_pod->reason)
        hold_quota_only(lineup, &clearing.plan);
    else
        lineup_adopt(lineup, &clearing);
    if (record->hold_patience == 0 || is_out_of_patience)
        record_set_holding(
            lineup->self->shared, record,
            MIN(2 * MAX(record->hold_patience, MAX(MIN(args->hold_after, LONGEST_PATIENCE), SHORTEST_PATIENCE)),
                LONGEST_PATIENCE),
            now);
    cycle_retry_within(lineup->first_pod, record->hold_until - now);
    return OK;
}

static void release(struct lineup *lineup)
{
    vec_for_each (member, &lineup->group_cycle->members)
        cache_nominate(lineup->first_pod->cache, (*member)->entry, NULL);
    map_free(&lineup->record->turns);
    record_set_holding(lineup->self->shared, lineup->record, 0, 0);
}

static struct verdict try_evicting(struct lineup *lineup, bool is_overdue)
{
    struct plugin_run *preemption = preemption_in_force(lineup->first_pod);
    if (!preemption)
        return UNSCHEDULABLE(NULL);
    struct verdict verdict = preempt(lineup, preemption);
    if (verdict_rejects(verdict) && lineup->n_placed_before > 0 && is_overdue) {
        struct verdict last_resort = break_deadlock(lineup, preemption);
        verdict = verdict_rejects(last_resort) ? verdict : last_resort;
    }
    if (verdict.code == VERDICT_OK)
        verdict.reason = "room is being made for all of them.";
    if (verdict.reason && verdict.code != VERDICT_ERROR)
        verdict.reason = arena_printf(lineup->first_pod->scratch, "preemption: %s", verdict.reason);
    return verdict;
}

struct verdict make_room_for_gang(struct lineup *lineup)
{
    vec_for_each (member, &lineup->group_cycle->members)
        cycle_release_unused(lineup->first_pod, (*member)->entry->pod);
    if (lineup->need == 0) {
        release(lineup);
        return UNSCHEDULABLE(NULL);
    }
    int64_t wait = ((const struct gang_args *)lineup->self->args)->hold_after, waited = time_waited(lineup);
    if (waited < wait && wait != NEVER)
        cycle_retry_within(lineup->first_pod, wait - waited);
    struct verdict evicting = try_evicting(lineup, waited >= wait);
    if (evicting.code == VERDICT_OK)
        record_set_holding(lineup->self->shared, lineup->record, 0, 0);
    if (!verdict_rejects(evicting))
        return evicting;
    bool may_hold = waited >= wait || lineup->n_placed_before > 0;
    struct verdict holding = may_hold ? hold(lineup) : UNSCHEDULABLE(NULL);
    lineup->record->wants_to_hold = may_hold && verdict_rejects(holding);
    if (holding.code == VERDICT_OK)
        return VERDICT(VERDICT_OK, lineup->first_pod->reason ? "It holds the quota that frees up."
                                                             : "It holds the room that frees up.");
    if (!verdict_rejects(holding))
        return holding;
    release(lineup);
    return evicting;
}

/* Room on the members' nodes is not enough where a total falls short: a quota, or the free room that a gang's
 * minResources ask for. Pods on any node may have to go for that. */
#include <sys/param.h>

#include "base/atom.h"
#include "cache/min_resources.h"
#include "planner/internal.h"

enum {
    NODES_PER_STEP = 64
};

struct shortage_victim {
    struct heap_link link;
    const struct pod *pod; /* A reference. */
    int64_t gone_by;       /* 0 if it would be evicted. */
};

void shortage_victims_free(struct plan *plan)
{
    struct shortage_victims *victims = &plan->shortage_victims;
    heap_free(&victims->least_important);
    vec_free(&victims->passed_over);
    arena_free(&victims->arena);
    atom_unref(victims->resource);
    *victims = (struct shortage_victims){ 0 };
}

static struct amounts min_resources_of(const struct plan *plan)
{
    return gang_starting_min_resources(plan->request->gang, plan->group->n_placed);
}

/* Where not every member is needed, the plan may have chosen others than the policy's request was made of. */
static struct quota_request quota_request_of_placed(const struct plan *plan)
{
    if (!plan->policy.quota)
        return (struct quota_request){ 0 };
    const struct pod **pods = arena_array(plan->cycle->scratch, const struct pod *, plan->group->n_placed);
    size_t count = 0;
    vec_for_each (step, &plan->steps)
        if (!step->victim)
            pods[count++] = step->member->member->entry->pod;
    struct quota_request request = quota_request_for(plan->cache, plan->policy.quota->claimant, pods, count, count,
                                                     min_resources_of(plan), plan->cycle->scratch);
    request.is_charged = true;
    return request;
}

static bool has_victims_elsewhere(const struct plan *plan)
{
    vec_for_each (step, &plan->group->trial.steps)
        if (step >= plan->group->trial.steps.items + plan->n_leaving && !step->entry->node &&
            step->entry->quota != plan->policy.quota->quota)
            return true;
    return false;
}

/* Of the gang's own minResources, or of other gangs', which the filters of a dry run overlook. */
static struct shortage find_resource_gap(const struct plan *plan)
{
    struct cache *cache = plan->cache;
    struct claimant claimant = group_cycle_claimant(
        plan->group, plan->policy.preemptor ? plan->policy.preemptor : plan->steps.items->member->member->entry);
    struct amounts unused = min_resources_of(plan).count > 0
                                ? gang_unused_min_resources(cache, plan->request->gang, false, plan->cycle->scratch)
                                : (struct amounts){ 0 };
    for (const struct amount *each = unused.items; each < unused.items + unused.count; each++)
        if (cache_spare(cache, claimant, each->resource) < each->amount)
            return (struct shortage){ each->resource, OVER_FREE_ROOM, NULL };
    if (plan->request->means == USE_FREE_ROOM || cache_find_blocking(cache, claimant)->anywhere.count == 0)
        return (struct shortage){ 0 };
    cleanup(map_free) struct map seen = { 0 };
    vec_for_each (step, &plan->steps) {
        const struct requests *requests = step->victim ? NULL : step->member->member->entry->pod->requests;
        for (size_t i = 0; requests && i <= requests->count; i++) {
            const char *resource = i < requests->count ? requests->items[i].resource : cache->columns.pods->resource;
            if ((i < requests->count && requests->items[i].amount == 0) || map_get(&seen, map_key(resource)))
                continue;
            map_put(&seen, map_key(resource), cache);
            if (cache_kept_anywhere(cache, claimant, resource) > 0 && cache_spare(cache, claimant, resource) < 0)
                return (struct shortage){ resource, OVER_FREE_ROOM, NULL };
        }
    }
    return (struct shortage){ 0 };
}

/* `request` is that of the placed members, if a quota governs the plan. */
static struct shortage find_shortage(const struct plan *plan, const struct quota_request *request)
{
    const struct victim_policy *policy = &plan->policy;
    struct shortage shortage = { 0 };
    if (policy->reclaims && policy->preemptor->pod->priority < CRITICAL_PRIORITY) {
        shortage = quota_request_excess(request, policy->guarantee.from);
        shortage = shortage.resource && has_victims_elsewhere(plan) ? shortage : (struct shortage){ 0 };
    }
    if (!shortage.resource && policy->quota)
        shortage = quota_request_shortage(request);
    return shortage.resource || plan->request->reserves_quota_only ? shortage : find_resource_gap(plan);
}

struct shortage plan_shortage(const struct plan *plan)
{
    struct quota_request request = quota_request_of_placed(plan);
    return find_shortage(plan, &request);
}

static bool is_less_important(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    const struct shortage_victim *first = CONTAINER_OF(a, struct shortage_victim, link),
                                 *second = CONTAINER_OF(b, struct shortage_victim, link);
    return first->gone_by != second->gone_by ? first->gone_by < second->gone_by
                                             : compare_importance(first->pod, second->pod) > 0;
}

static void add_potential_victims(struct plan *plan, const struct node_info *node)
{
    struct shortage_victims *victims = &plan->shortage_victims;
    vec_for_each (entry, &node->pods) {
        if (!victim_policy_allows(&plan->policy, *entry))
            continue;
        struct shortage_victim *victim = arena_new(&victims->arena, struct shortage_victim);
        arena_defer(&victims->arena, object_unref, victim->pod = object_ref((*entry)->pod));
        victim->gone_by = plan->policy.evictions ? 0 : cache_latest_end(plan->cache, *entry);
        heap_push(&victims->least_important, &victim->link);
        plan->cache->work += 12;
    }
}

struct verdict shortage_victims_find(struct plan *plan)
{
    if (plan->cursor == 0 && (plan->request->means == USE_FREE_ROOM || !plan_shortage(plan).resource)) {
        plan_enter(plan, PLAN_CHECK);
        return OK;
    }
    if (plan->cursor == 0) {
        shortage_victims_free(plan);
        plan->shortage_victims.least_important.before = is_less_important;
        plan->shortage_victims.next_guards = ALL_GUARDS + 1;
    }
    for (size_t end = plan->cursor + NODES_PER_STEP; plan->cursor < end; plan->cursor++)
        if (bitset_has(plan->with_victims, (uint32_t)plan->cursor))
            add_potential_victims(plan, plan->cache->by_slot[plan->cursor]);
    if (plan->cursor == plan->cache->n_slots)
        plan_enter(plan, PLAN_TAKE_SHORTAGE_VICTIMS);
    return OK;
}

static bool relieves(const struct plan *plan, const struct pod_info *victim, struct shortage shortage)
{
    const struct victim_policy *policy = &plan->policy;
    if (!victim || !victim->node || cache_charge_of(plan->cache, victim->pod, shortage.resource) == 0 ||
        !victim_policy_allows(policy, victim))
        return false;
    bool is_at_home = victim->quota == policy->preemptor->quota;
    if (shortage.limit == OVER_FREE_ROOM
            ? !victim->node->object || !bitset_has(plan->shortage_victims.workers, victim->node->slot)
            : victim->is_overdue || !quota_counts(plan->cache, shortage.quota, victim))
        return false;
    /* Or its replacement would be within its own min, and take the quota straight back. */
    bool takes_loans = policy->reclaims || (policy->evictions && policy->preemptor->pod->priority >= CRITICAL_PRIORITY);
    return !takes_loans || is_at_home || !victim->quota || quota_idle(victim->quota, shortage.resource) < 0;
}

/* Pods with guards are considered only once those with fewer have not been enough. */
static bool may_take(struct plan *plan, struct pod_info *victim)
{
    const struct victim_policy *policy = &plan->policy;
    struct shortage_victims *victims = &plan->shortage_victims;
    if (!policy->evictions)
        return true;
    pod_list unit = victim_unit(policy, victim);
    cleanup_free bool *marks = xcalloc(unit.count, sizeof(*marks));
    bool violates = mark_violations(policy, unit.items, unit.count, marks) > 0, takes_others = unit.count > 1;
    vec_free(&unit);
    if (violates && budgets_are_veto(policy))
        return false;
    int guards = (violates ? GUARDED_BY_BUDGET : 0) | (is_last_resort(policy, victim) ? GUARDED_BY_QUOTA : 0) |
                 (takes_others || would_break_gang(victim) ? GUARDED_BY_GANG : 0);
    if (guards > victims->guards)
        victims->next_guards = MIN(victims->next_guards, guards);
    return guards <= victims->guards;
}

static void reconsider_all(struct plan *plan)
{
    struct shortage_victims *victims = &plan->shortage_victims;
    vec_for_each (victim, &victims->passed_over)
        heap_push(&victims->least_important, &(*victim)->link);
    plan->cache->work += 8 * (int64_t)victims->passed_over.count;
    victims->passed_over.count = 0;
}

/* The first step of the unit whose last victim is removed by that one. */
static size_t first_step_of_unit(const struct plan *plan, size_t last)
{
    const struct trial_step *removals = plan->group->trial.steps.items + plan->n_leaving;
    const struct gang *gang = whole_gang_of(&plan->policy, removals[last].entry);
    size_t first = last;
    while (gang && first > 0 && gang_of(removals[first - 1].entry) == gang)
        first--;
    return first;
}

/* Puts the victims of those steps back in the trial, unless a total would then fall short. */
static bool try_to_spare(struct plan *plan, const struct quota_request *request, size_t first, size_t end)
{
    struct trial *trial = &plan->group->trial;
    if (!plan->steps.items[first].node->object)
        return false;
    for (size_t i = first; i < end; i++) {
        struct trial_step removal = trial->steps.items[plan->n_leaving + i];
        trial_add(trial, removal.entry, removal.node);
    }
    if (!find_shortage(plan, request).resource)
        return true;
    for (size_t i = first; i < end; i++)
        trial_undo(trial);
    return false;
}

/* A large pod that came late may have made smaller ones before it needless. */
struct verdict shortage_victims_reprieve(struct plan *plan)
{
    struct quota_request request = quota_request_of_placed(plan);
    size_t n_steps = plan->steps.count;
    for (size_t end = n_steps, first; end > 0 && !plan->steps.items[end - 1].member; end = first) {
        first = first_step_of_unit(plan, end - 1);
        if (!try_to_spare(plan, &request, first, end))
            continue;
        for (size_t i = first; i < end; i++)
            step_release(plan, &plan->steps.items[i]);
        memmove(&plan->steps.items[first], &plan->steps.items[end],
                (plan->steps.count - end) * sizeof(struct plan_step));
        plan->steps.count -= (uint32_t)(end - first);
    }
    return plan->steps.count < n_steps ? steps_replay(plan, REPLAY_TRUSTING) : OK;
}

/* False once no pod is left to consider. */
static bool consider_next(struct plan *plan, struct shortage shortage)
{
    struct shortage_victims *victims = &plan->shortage_victims;
    if (shortage.resource != victims->resource) /* Pods that were passed over may have this one. */
        reconsider_all(plan);
    atom_assign(&victims->resource, shortage.resource);
    if (!heap_first(&victims->least_important)) {
        reconsider_all(plan);
        victims->guards = victims->next_guards;
        victims->next_guards = ALL_GUARDS + 1;
        return victims->guards <= ALL_GUARDS;
    }
    struct shortage_victim *next = CONTAINER_OF(heap_first(&victims->least_important), struct shortage_victim, link);
    heap_remove(&victims->least_important, &next->link);
    plan->cache->work += WORK_MICROSECOND / 2;
    struct pod_info *victim = cache_find_pod(plan->cache, next->pod->meta.uid);
    if (relieves(plan, victim, shortage) && may_take(plan, victim))
        steps_add_victim(plan, NULL, victim);
    else
        vec_push(&victims->passed_over, next);
    return true;
}

/* The largest come first, and where not all are needed, smaller ones may stay within the total. */
static void try_other_members(struct plan *plan)
{
    if (plan->subset->need == plan->n_members || plan->classes.count == 1 || plan->is_reversed) {
        plan_enter(plan, PLAN_NEXT_SUBSET);
        return;
    }
    steps_undo_to(plan, 0);
    dead_ends_forget(plan);
    classes_reverse(plan);
    greedy_begin(plan);
}

struct verdict shortage_victims_take(struct plan *plan)
{
    struct quota_request request = quota_request_of_placed(plan);
    struct shortage shortage = { 0 };
    size_t n_steps = 0;
    plan->shortage_victims.workers = cache_worker_nodes(plan->cache, plan->cycle->scratch);
    do {
        if (n_steps != plan->steps.count)
            shortage = find_shortage(plan, &request);
        n_steps = plan->steps.count;
        if (!shortage.resource) {
            struct verdict verdict = shortage_victims_reprieve(plan);
            plan_enter(plan, verdict.code == VERDICT_OK ? PLAN_CHECK : PLAN_NEXT_SUBSET);
            return verdict_rejects(verdict) ? OK : verdict;
        }
        if (!consider_next(plan, shortage)) {
            plan->saw_victims |= plan->shortage_victims.least_important.links.count > 0;
            plan->failure.reason =
                shortage.limit == OVER_FREE_ROOM
                    ? "Evicting the pods that may be evicted would not leave enough room for minResources."
                    : "Evicting the pods that may be evicted would not free enough quota.";
            if (plan->subset->need == plan->n_members && shortage.limit != OVER_MIN) /* It would be so anywhere. */
                return subsets_conclude(plan);
            try_other_members(plan);
            return OK;
        }
    } while (!cycle_slice_is_spent(plan->cycle));
    return OK;
}

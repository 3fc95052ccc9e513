/* Room on a node is not enough where a quota is used up: pods on any node may have to go for that. */
#include "base/atom.h"
#include "planner/internal.h"

enum {
    NODES_PER_STEP = 64
};

/* Each is tried only if the ones before were not enough. */
enum licence {
    HARMLESSLY,
    BREAKING_MINIMUMS,
    OVERDRAWING_BUDGETS
};

struct quota_victim {
    struct heap_link link;
    const struct pod *pod; /* A reference. */
};

void quota_victims_free(struct plan *plan)
{
    struct quota_victims *victims = &plan->quota_victims;
    heap_free(&victims->least_important);
    vec_free(&victims->passed_over);
    arena_free(&victims->arena);
    atom_unref(victims->resource);
    *victims = (struct quota_victims){ 0 };
}

/* Where not every member is needed, the plan may have chosen others than the policy's request was made of. */
struct quota_request plan_quota_request(const struct plan *plan)
{
    const struct pod **pods = arena_array(plan->cycle->scratch, const struct pod *, plan->group->n_placed);
    size_t count = 0;
    vec_for_each (step, &plan->steps)
        if (!step->victim)
            pods[count++] = step->member->member->entry->pod;
    struct quota_request request =
        quota_request_for(plan->cache, plan->policy.quota->claimant, pods, count, count, plan->cycle->scratch);
    request.is_charged = true;
    return request;
}

static bool is_less_important(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    return compare_importance(CONTAINER_OF(a, struct quota_victim, link)->pod,
                              CONTAINER_OF(b, struct quota_victim, link)->pod) > 0;
}

static void add_potential_victims(struct plan *plan, const struct node_info *node)
{
    struct quota_victims *victims = &plan->quota_victims;
    vec_for_each (entry, &node->pods) {
        if (!(*entry)->quota || !victim_policy_allows(&plan->policy, *entry))
            continue;
        struct quota_victim *victim = arena_new(&victims->arena, struct quota_victim);
        arena_defer(&victims->arena, object_unref, victim->pod = object_ref((*entry)->pod));
        heap_push(&victims->least_important, &victim->link);
        plan->cache->work += 12;
    }
}

static bool is_short(const struct plan *plan)
{
    if (!plan->policy.quota)
        return false;
    struct quota_request request = plan_quota_request(plan);
    return quota_request_shortage(&request).resource != NULL;
}

struct verdict quota_victims_find(struct plan *plan)
{
    if (plan->cursor == 0 && !is_short(plan)) {
        plan_enter(plan, PLAN_CHECK);
        return OK;
    }
    if (plan->cursor == 0) {
        quota_victims_free(plan);
        plan->quota_victims.least_important.before = is_less_important;
    }
    for (size_t end = plan->cursor + NODES_PER_STEP; plan->cursor < end; plan->cursor++)
        if (bitset_has(plan->with_victims, (uint32_t)plan->cursor))
            add_potential_victims(plan, plan->cache->by_slot[plan->cursor]);
    if (plan->cursor == plan->cache->n_slots)
        plan_enter(plan, PLAN_TAKE_QUOTA_VICTIMS);
    return OK;
}

static bool may_take(const struct plan *plan, struct pod_info *victim, struct shortage shortage)
{
    const struct victim_policy *policy = &plan->policy;
    enum licence licence = plan->quota_victims.licence;
    if (!victim || !victim->node || !victim->quota || requests_amount(victim->pod->requests, shortage.resource) == 0 ||
        !victim_policy_allows(policy, victim) || (shortage.is_over_ceiling && victim->quota != policy->quota->quota))
        return false;
    /* Or its replacement would be within its own min, and take the quota straight back. */
    if (policy->reclaims && quota_idle(victim->quota, shortage.resource) >= 0)
        return false;
    if (!policy->evictions || (licence == OVERDRAWING_BUDGETS && !budgets_are_veto(policy)))
        return true;
    bool violates = false;
    return mark_violations(policy, &victim, 1, &violates) == 0 &&
           (licence != HARMLESSLY || (!would_break_gang(victim) && !cuts_into_guarantee(policy, victim)));
}

static void reconsider_all(struct plan *plan)
{
    struct quota_victims *victims = &plan->quota_victims;
    vec_for_each (victim, &victims->passed_over)
        heap_push(&victims->least_important, &(*victim)->link);
    plan->cache->work += 8 * (int64_t)victims->passed_over.count;
    victims->passed_over.count = 0;
}

/* A large pod that came late may have made smaller ones before it needless. */
struct verdict quota_victims_reprieve(struct plan *plan)
{
    struct quota_request request = plan->policy.quota ? plan_quota_request(plan) : (struct quota_request){ 0 };
    struct trial *trial = &plan->group->trial;
    size_t n_steps = plan->steps.count;
    for (size_t i = n_steps; i-- > 0 && !plan->steps.items[i].member;) {
        struct trial_step removal = trial->steps.items[plan->n_leaving + i];
        if (!removal.node->object)
            continue;
        trial_add(trial, removal.entry, removal.node);
        if (quota_request_shortage(&request).resource) {
            trial_undo(trial);
            continue;
        }
        step_release(plan, &plan->steps.items[i]);
        memmove(&plan->steps.items[i], &plan->steps.items[i + 1], (--plan->steps.count - i) * sizeof(struct plan_step));
    }
    return plan->steps.count < n_steps ? steps_replay(plan, REPLAY_TRUSTING) : OK;
}

/* False once no pod is left to consider. */
static bool consider_next(struct plan *plan, struct shortage shortage)
{
    struct quota_victims *victims = &plan->quota_victims;
    if (shortage.resource != victims->resource) /* Pods that were passed over may have this one. */
        reconsider_all(plan);
    atom_assign(&victims->resource, shortage.resource);
    if (!heap_first(&victims->least_important)) {
        reconsider_all(plan);
        return victims->licence++ < OVERDRAWING_BUDGETS;
    }
    struct quota_victim *next = CONTAINER_OF(heap_first(&victims->least_important), struct quota_victim, link);
    heap_remove(&victims->least_important, &next->link);
    plan->cache->work += WORK_MICROSECOND / 2;
    struct pod_info *victim = cache_find_pod(plan->cache, next->pod->meta.uid);
    if (may_take(plan, victim, shortage))
        steps_add_victim(plan, NULL, victim);
    else
        vec_push(&victims->passed_over, next);
    return true;
}

struct verdict quota_victims_take(struct plan *plan)
{
    if (!plan->policy.quota) { /* It was deleted during a pause. */
        greedy_begin(plan);
        return OK;
    }
    struct quota_request request = plan_quota_request(plan);
    do {
        struct shortage shortage = quota_request_shortage(&request);
        if (!shortage.resource) {
            struct verdict verdict = quota_victims_reprieve(plan);
            plan_enter(plan, verdict.code == VERDICT_OK ? PLAN_CHECK : PLAN_NEXT_SUBSET);
            return verdict_rejects(verdict) ? OK : verdict;
        }
        if (!consider_next(plan, shortage)) {
            plan->saw_victims |= plan->quota_victims.least_important.links.count > 0;
            plan->failure.reason = "Evicting the pods that may be evicted would not free enough quota.";
            if (plan->subset->need == plan->n_members) /* The same members would lack the same quota anywhere. */
                return subsets_conclude(plan);
            plan_enter(plan, PLAN_NEXT_SUBSET);
            return OK;
        }
    } while (!cycle_slice_is_spent(plan->cycle));
    return OK;
}

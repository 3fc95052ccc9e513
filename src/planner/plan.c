/* A plan's life, and the loop over its stages. */
#include "planner/internal.h"

static struct verdict (*const stages[PLAN_FOUND])(struct plan *plan) = {
    [PLAN_COLLECT] = classes_collect,
    [PLAN_CLASSIFY] = classes_classify,
    [PLAN_SURVEY] = classes_survey,
    [PLAN_MEASURE] = estimate_measure,
    [PLAN_ESTIMATE] = estimate_domains,
    [PLAN_NEXT_SUBSET] = subsets_next,
    [PLAN_PLACE_RESERVED] = greedy_place_reserved,
    [PLAN_PLACE_GREEDILY] = greedy_place,
    [PLAN_BACKTRACK] = backtracking_step,
    [PLAN_FIND_SHORTAGE_VICTIMS] = shortage_victims_find,
    [PLAN_TAKE_SHORTAGE_VICTIMS] = shortage_victims_take,
    [PLAN_CHECK] = commit_check,
};

void plan_reset(struct plan *plan)
{
    steps_free(plan, &plan->steps);
    steps_free(plan, &plan->best.steps);
    candidate_list_free(&plan->candidates);
    backtracking_free(plan);
    shortage_victims_free(plan);
    selectors_in_use_free(&plan->selectors);
    map_free(&plan->classes_by_signature);
    map_free(&plan->spent);
    vec_free(&plan->classes);
    vec_free(&plan->subsets);
    arena_free(&plan->arena);
    *plan = (struct plan){ .cycle = plan->cycle, .cache = plan->cache, .began = cycle_work(plan->cycle) };
}

static void destroy(const void *plan)
{
    plan_reset((struct plan *)plan);
}

struct plan *plan_create(struct cycle *cycle)
{
    struct plan *plan = arena_new(&cycle->arena, struct plan);
    plan->cycle = cycle;
    plan->cache = cycle->cache;
    arena_defer(&cycle->arena, destroy, plan);
    return plan;
}

void plan_enter(struct plan *plan, enum plan_stage stage)
{
    plan->stage = stage;
    plan->cursor = 0;
}

struct verdict plan_fail(struct plan *plan, const char *reason)
{
    if (plan->failure.is_cut_short && plan->failure.code == REFUSAL_NO_FIT)
        plan->failure.code = REFUSAL_CUT_SHORT;
    plan->failure.reason = reason;
    return UNSCHEDULABLE(reason);
}

const char *plan_describe_lack_of_victims(const struct plan *plan)
{
    return plan->failure.is_cut_short ? VICTIM_SEARCH_CUT_SHORT : plan->failure.reason;
}

const struct plan_failure *plan_failure(const struct plan *plan)
{
    return &plan->failure;
}

/* Pods may be leaving for them, so that no more victims are needed. */
static bool plan_has_nominees(const struct plan *plan)
{
    vec_for_each (member, &plan->group->members)
        if (nominated_node_name((*member)->entry))
            return true;
    return false;
}

/* Devices come free some time after their pods have gone. And the last victims of an earlier plan may have left since
 * the members were tried in free room, which must not cost them their reservations. */
bool plan_may_need_no_victims(const struct plan *plan)
{
    const struct pod *pod = plan->cycle->pod;
    bool may_free_devices = plan->request->means == AWAIT_VICTIMS ||
                            (plan->policy.reclaims && pod->constraints->extended_requests && plan_has_nominees(plan));
    if (may_free_devices && pod_may_use_devices(plan->cache, pod))
        return true;
    vec_for_each (member, &plan->group->members)
        if ((*member)->entry->reservation)
            return cycle_has_missed_changes(plan->cycle);
    return false;
}

struct verdict plan_begin_turn(struct plan *plan, const struct plan_request *request)
{
    plan->request = request;
    plan->group = request->members;
    plan->policy = request->victims;
    plan->policy.spent = &plan->spent;
    if (request->means == USE_FREE_ROOM)
        return OK;
    plan->with_victims = victim_policy_nodes(&plan->policy, plan->cycle);
    if (bitset_is_empty(plan->with_victims) && !plan_may_need_no_victims(plan) && !plan_has_nominees(plan))
        return plan_fail(plan, "No preemption victims found for incoming pod.");
    struct verdict verdict = victim_policy_check_budgets(&plan->policy, plan->cycle);
    return verdict.code == VERDICT_OK ? OK : plan_fail(plan, arena_strdup(&plan->arena, verdict.reason));
}

/* Goes back to where the search paused. */
static struct verdict resume(struct plan *plan)
{
    struct verdict verdict = steps_replay(plan, REPLAY_TRUSTING);
    cycle_extend_slice(plan->cycle);
    if (!verdict_rejects(verdict))
        return verdict;
    if (plan->stage == PLAN_BACKTRACK)
        backtracking_begin(plan);
    else
        greedy_begin(plan);
    return OK;
}

/* Searches on, and leaves the cache as it was. OK if there is a plan, and a rejection if there is none; any other
 * verdict is for the hook to return. */
static struct verdict plan_advance(struct plan *plan, const struct plan_request *request)
{
    if (plan->stage == PLAN_FOUND)
        return OK;
    struct verdict verdict = plan_begin_turn(plan, request);
    if (verdict.code != VERDICT_OK)
        return verdict;
    verdict = resume(plan);
    while (verdict.code == VERDICT_OK && plan->stage != PLAN_FOUND) {
        bool is_out_of_work = cycle_is_out_of_work(plan->cycle, plan->began);
        plan->failure.is_cut_short |= is_out_of_work;
        verdict = is_out_of_work ? subsets_conclude(plan) : stages[plan->stage](plan);
        if (verdict.code == VERDICT_OK && cycle_slice_is_spent(plan->cycle))
            verdict = PAUSED; /* With a plan too, so that its commit has a turn to itself. */
    }
    group_cycle_end(plan->group);
    return verdict;
}

struct verdict plan_run(struct plan *plan, const struct plan_request *request)
{
    struct verdict verdict;
    do {
        verdict = plan_advance(plan, request);
        if (verdict.code == VERDICT_OK)
            verdict = plan_commit(plan, request);
    } while (verdict.code == VERDICT_PAUSE && !cycle_slice_is_spent(plan->cycle));
    return verdict;
}

/* Checking a complete plan, and carrying it out. */
#include "planner/internal.h"

#define SELF_DEFEATING "Evicting pods would break its own affinity or spread."

enum {
    MOST_REFUSED_COMMITS = 3
};

/* With the members placed: why the gang's minResources are not there, or NULL. */
static const char *describe_resource_gap(struct plan *plan, struct shortage shortage)
{
    const struct gang *gang = shortage.limit == OVER_FREE_ROOM ? plan->request->gang : NULL;
    const struct amount *asked = gang ? amounts_find(gang->root.terms.room, shortage.resource) : NULL;
    if (!asked)
        return NULL;
    return arena_printf(&plan->arena, "resource gap: its minResources ask for %s %s, and less is free.",
                        amount_describe(asked->resource, asked->amount, true, &plan->arena), asked->resource);
}

/* A member may have counted on a pod that became a victim later, or is leaving anyway. */
static struct verdict check_without_victims(struct plan *plan)
{
    if (plan->request->means != EVICT_VICTIMS || !plan->counts_on_pods || !steps_have_victims(plan))
        return OK;
    struct verdict verdict = steps_replay_victims_first(plan), restored = steps_replay(plan, REPLAY_TRUSTING);
    verdict = verdict.code == VERDICT_OK ? restored : verdict;
    return verdict_rejects(verdict) ? UNSCHEDULABLE(SELF_DEFEATING) : verdict;
}

/* What holds for the plan as a whole. The trial mirrors the steps, before and after. */
static struct verdict check_whole(struct plan *plan)
{
    /* Whatever kept the members from free room, it was no pod. */
    if (plan->request->means != USE_FREE_ROOM && !steps_have_victims(plan) && plan->n_leaving == 0 &&
        !plan_may_need_no_victims(plan))
        return UNSCHEDULABLE(NULL);
    struct shortage shortage = plan_shortage(plan);
    const char *gap = describe_resource_gap(plan, shortage);
    if (gap && plan->subset->is_decisive) {
        plan->failure.most_placed = plan->group->n_placed;
        plan->failure.is_resource_gap = true;
    }
    return shortage.resource ? UNSCHEDULABLE(gap) : check_without_victims(plan);
}

struct verdict commit_check(struct plan *plan)
{
    struct verdict verdict = check_whole(plan);
    if (verdict.code == VERDICT_OK)
        subsets_accept(plan);
    if (!verdict_rejects(verdict))
        return verdict;
    if (plan->subset->is_decisive) {
        plan->failure.code = REFUSAL_NO_FIT;
        plan->failure.reason = verdict.reason;
    }
    plan_enter(plan, PLAN_NEXT_SUBSET);
    return OK;
}

static enum reservation_reason reason_for(const struct plan *plan)
{
    if (plan->request->means == EVICT_VICTIMS)
        return plan->policy.reclaims ? RESERVED_RECLAIMED : RESERVED_NOMINATED;
    return plan->request->gang && plan->request->gang->root.n_placed > 0 ? RESERVED_REPLACEMENT : RESERVED_WAITING;
}

static void reserve(struct plan *plan)
{
    enum reservation_reason why = reason_for(plan);
    bool evicts = steps_have_victims(plan);
    cleanup(map_free) struct map placed = { 0 };
    vec_for_each (step, &plan->steps) {
        if (step->victim)
            continue;
        struct pod_info *entry = step->member->member->entry;
        /* A plan that is merely repeated displaces nobody, or those that it did would wake it again as they return. */
        bool is_repeated = !evicts && nominated_node_name(entry) == step->node->name;
        if (plan->request->means == EVICT_VICTIMS && !is_repeated)
            nominate(plan->cycle->scheduler, entry, step->node, why);
        else
            cache_reserve(plan->cache, entry, why, plan->request->reserves_quota_only ? NULL : step->node->name);
        entry->reservation->order = placed.count;
        map_put(&placed, map_key(entry), entry);
    }
    for (const struct planned_member *each = plan->members; each < plan->members + plan->n_members; each++)
        if (!map_get(&placed, map_key(each->member->entry)))
            cache_release(plan->cache, each->member->entry);
}

static void evict_all(struct plan *plan, struct candidate victims)
{
    const struct victim_policy *policy = &plan->policy;
    const struct planned_member *first = NULL;
    vec_for_each (step, &plan->steps)
        first = first ? first : step->member;
    evictions_begin_round(policy->evictions, victims.n_victims);
    vec_for_each (step, &plan->steps) {
        struct pod_info *victim = step->victim ? *victims.victims++ : NULL;
        if (!victim || !first)
            continue;
        recent_reclaims_note(policy, victim);
        evict(policy->evictions, policy->rules, (step->member ? step->member : first)->member->entry->pod, victim);
        /* A victim that was not bound yet has left already, too early to wake anyone. */
        cycle_retry_within(plan->cycle,
                           victim->node ? time_until_overdue(policy->evictions, policy->rules, victim->pod) : 0);
    }
}

static struct verdict make_room(struct plan *plan)
{
    const struct victim_policy *policy = &plan->policy;
    struct candidate victims = steps_victims(plan);
    for (size_t i = 0; i < plan->n_leaving; i++)
        cycle_retry_within(plan->cycle, time_until_overdue(policy->evictions, policy->rules,
                                                           plan->group->trial.steps.items[i].entry->pod));
    if (victims.n_victims + plan->n_leaving == 0 && cycle_has_missed_changes(plan->cycle))
        cycle_retry_within(plan->cycle, 0);
    group_cycle_end(plan->group);
    plan->failure = (struct plan_failure){ 0 };
    bool evicts = policy->evictions && victims.n_victims > 0;
    for (size_t i = 0; evicts && i < plan->n_members; i++) {
        struct verdict verdict = evictions_check_backoff(plan->cycle, plan->members[i].member->entry);
        if (verdict.code != VERDICT_OK)
            return plan_fail(plan, arena_strdup(&plan->arena, verdict.reason));
    }
    reserve(plan);
    if (evicts)
        evict_all(plan, victims);
    return OK;
}

static struct verdict check_again(struct plan *plan)
{
    struct verdict verdict = steps_replay(plan, REPLAY_CHECKING);
    if (verdict.code == VERDICT_OK && cycle_has_missed_changes(plan->cycle))
        verdict = shortage_victims_reprieve(plan);
    return verdict.code == VERDICT_OK ? check_whole(plan) : verdict;
}

struct verdict plan_commit(struct plan *plan, const struct plan_request *request)
{
    struct verdict verdict = plan_begin_turn(plan, request);
    if (verdict.code != VERDICT_OK)
        return verdict;
    verdict = check_again(plan);
    if (verdict.code == VERDICT_OK)
        return request->means == USE_FREE_ROOM ? OK : make_room(plan);
    if (verdict_rejects(verdict))
        greedy_begin(plan); /* With the steps that still hold. */
    group_cycle_end(plan->group);
    if (!verdict_rejects(verdict))
        return verdict;
    if (++plan->n_refused_commits < MOST_REFUSED_COMMITS)
        return PAUSED;
    cycle_retry_after_backoff(plan->cycle);
    plan->failure.is_cut_short = true;
    return plan_fail(plan, "The cluster kept changing under its plan.");
}

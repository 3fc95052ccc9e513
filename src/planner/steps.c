/* A plan's steps, and the trial that mirrors them: the pods that are leaving anyway, and then one change for each step.
 */
#include "planner/internal.h"

void step_release(struct plan *plan, const struct plan_step *step)
{
    object_unref(step->victim);
    node_info_release(plan->cache, step->node);
}

void steps_free(struct plan *plan, step_list *steps)
{
    vec_for_each (step, steps)
        step_release(plan, step);
    vec_free(steps);
}

static void remove_leaving(struct plan *plan)
{
    pod_list leaving = evictions_find_leaving(plan->policy.evictions, plan->policy.rules);
    vec_for_each (entry, &leaving)
        trial_remove(&plan->group->trial, *entry);
    vec_free(&leaving);
}

static void begin(struct plan *plan)
{
    struct group_cycle *group = plan->group;
    group_cycle_begin(group);
    group->is_dry_run = plan->request->means != USE_FREE_ROOM;
    group->only_waits = plan->request->means == AWAIT_VICTIMS;
    group->reclaims = plan->request->means == EVICT_VICTIMS && plan->policy.reclaims;
    map_free(&plan->spent);
    if (plan->subset)
        group->subset = subset_nodes(plan);
    if (plan->request->means == EVICT_VICTIMS)
        remove_leaving(plan);
    plan->n_leaving = group->trial.steps.count;
}

bool steps_have_victims(const struct plan *plan)
{
    vec_for_each (step, &plan->steps)
        if (step->victim)
            return true;
    return false;
}

uint32_t steps_count_optional(const struct plan *plan)
{
    return plan->steps.count > 0 ? plan->steps.items[plan->steps.count - 1].n_optional : 0;
}

static void add_one_victim(struct plan *plan, struct planned_member *member, struct pod_info *victim)
{
    bool violates = false;
    mark_violations(&plan->policy, &victim, 1, &violates);
    vec_push(&plan->steps, (struct plan_step){ member, object_ref(victim->pod), node_info_ref(victim->node), violates,
                                               would_break_gang(victim), is_last_resort(&plan->policy, victim),
                                               steps_count_optional(plan) });
    spend_budgets(&plan->policy, &plan->spent, victim->pod, +1);
    trial_remove(&plan->group->trial, victim);
    plan->saw_victims = true;
}

void steps_add_victim(struct plan *plan, struct planned_member *member, struct pod_info *victim)
{
    pod_list unit = victim_unit(&plan->policy, victim);
    vec_for_each (each, &unit)
        add_one_victim(plan, member, *each);
    vec_free(&unit);
}

/* For a verdict of the group cycle's. After an error the member may be in the trial too, but the attempt is over. */
static struct verdict note_placement(struct plan *plan, struct planned_member *member, struct verdict verdict)
{
    const struct pod_info *entry = member->member->entry;
    uint32_t n_optional = steps_count_optional(plan) + (entry->pod->rank == plan->lowest_priority);
    if (verdict.code == VERDICT_OK)
        vec_push(&plan->steps,
                 (struct plan_step){ member, .node = node_info_ref(entry->node), .n_optional = n_optional });
    return verdict;
}

struct verdict steps_add_placement(struct plan *plan, struct planned_member *member, struct node_info *node)
{
    return note_placement(plan, member, group_cycle_place(plan->group, member->member, node));
}

void steps_undo_to(struct plan *plan, size_t n_steps)
{
    group_cycle_undo_to(plan->group, plan->n_leaving + n_steps);
    while (plan->steps.count > n_steps) {
        const struct plan_step *step = &plan->steps.items[--plan->steps.count];
        if (step->victim)
            spend_budgets(&plan->policy, &plan->spent, step->victim, -1);
        step_release(plan, step);
    }
}

/* The member is filtered again, since an extender may object to the node even without the victims. */
struct verdict steps_add_candidate(struct plan *plan, struct planned_member *member, const struct candidate *candidate)
{
    size_t n_steps = plan->steps.count;
    for (size_t i = candidate->n_victims; i-- > 0;)
        if (candidate->victims[i]->node) /* Or it went with its gang. */
            steps_add_victim(plan, member, candidate->victims[i]);
    struct verdict verdict =
        note_placement(plan, member, group_cycle_place_if_it_fits(plan->group, member->member, candidate->node));
    if (verdict.code != VERDICT_OK)
        steps_undo_to(plan, n_steps);
    return verdict;
}

struct verdict steps_add_evicting(struct plan *plan, struct planned_member *member, struct node_info *node)
{
    struct cycle *cycle = member->member->cycle;
    if (bitset_has(cycle->filtered->unresolvable, node->slot))
        return UNSCHEDULABLE(NULL);
    struct candidate candidate = { 0 };
    struct candidates only = { &candidate, 1 };
    struct verdict verdict = find_victims(&plan->policy, cycle, node, &candidate);
    if (verdict.code == VERDICT_OK)
        verdict = review_candidates(&plan->policy, cycle, &only);
    verdict = group_cycle_pass_on(plan->group, member->member, verdict);
    return verdict.code == VERDICT_OK ? steps_add_candidate(plan, member, only.items) : verdict;
}

/* NULL if it has gone, or is among those that are leaving anyway. */
static struct pod_info *find_victim(const struct plan *plan, const struct plan_step *step)
{
    struct pod_info *victim = cache_find_pod(plan->cache, step->victim->meta.uid);
    plan->cache->work += 8;
    return victim && victim->node == step->node ? victim : NULL;
}

static struct verdict replay_victim(struct plan *plan, const struct plan_step *step, bool has_changed)
{
    struct pod_info *victim = find_victim(plan, step);
    if (!victim)
        return OK;
    if (has_changed && !victim_policy_allows_unit(&plan->policy, victim))
        return UNSCHEDULABLE(NULL);
    size_t first = plan->steps.count;
    steps_add_victim(plan, step->member, victim);
    for (size_t i = first; has_changed && budgets_are_veto(&plan->policy) && i < plan->steps.count; i++)
        if (plan->steps.items[i].overdraws_budget)
            return VETOED;
    return OK;
}

static struct verdict replay_placement(struct plan *plan, const struct plan_step *step, enum replay how)
{
    struct member *member = step->member->member;
    if (!step->node->object)
        return UNSCHEDULABLE(NULL);
    if (how == REPLAY_CHECKING || member->entry->pod->common->volumes ||
        pod_may_use_devices(plan->cache, member->entry->pod))
        return note_placement(plan, step->member, group_cycle_place_again(plan->group, member, step->node));
    group_cycle_charge(plan->group, member, step->node);
    return note_placement(plan, step->member, OK);
}

/* A member that loses its place takes its victims with it, and those for shortages have to be chosen again. */
struct verdict steps_replay(struct plan *plan, enum replay how)
{
    bool has_changed = plan->version != plan->cache->version;
    plan->version = plan->cache->version;
    step_list saved = plan->steps;
    plan->steps = (step_list){ 0 };
    begin(plan);
    struct verdict overall = OK;
    size_t first_of_member = 0;
    const struct planned_member *dropped = NULL;
    vec_for_each (step, &saved) {
        if (overall.code == VERDICT_ERROR || (overall.code != VERDICT_OK && (!step->member || step->member == dropped)))
            continue;
        struct verdict verdict =
            step->victim ? replay_victim(plan, step, has_changed) : replay_placement(plan, step, how);
        if (verdict.code != VERDICT_OK) {
            steps_undo_to(plan, first_of_member);
            dropped = step->member;
            overall = verdict;
        } else if (!step->victim) {
            first_of_member = plan->steps.count;
        }
    }
    steps_free(plan, &saved);
    return overall;
}

static bool would_chase_a_replacement(const struct plan *plan)
{
    vec_for_each (class, &plan->classes) {
        const struct pod *pod = (*class)->sample->entry->pod;
        for (size_t i = 0; pod->constraints->terms[TERM_ATTRACTS].count > 0 && i < plan->steps.count; i++)
            if (plan->steps.items[i].victim && would_follow_replacement(plan->cycle, pod, plan->steps.items[i].victim))
                return true;
    }
    return false;
}

struct verdict steps_replay_victims_first(struct plan *plan)
{
    bool may_chase = plan->subset->need == 1 && !has_evicted_before(plan->cycle->entry);
    begin(plan);
    vec_for_each (step, &plan->steps) {
        struct pod_info *victim = step->victim ? find_victim(plan, step) : NULL;
        if (victim)
            trial_remove_victim(&plan->group->trial, victim);
    }
    struct verdict verdict = !may_chase && would_chase_a_replacement(plan) ? UNSCHEDULABLE(NULL) : OK;
    vec_for_each (step, &plan->steps)
        if (!step->victim && verdict.code == VERDICT_OK)
            verdict = group_cycle_place_again(plan->group, step->member->member, step->node);
    return verdict;
}

pod_list plan_awaited_pods(const struct plan *plan)
{
    pod_list awaited = { 0 };
    vec_for_each (step, &plan->steps)
        if (step->victim)
            vec_push(&awaited, find_victim(plan, step));
    return awaited;
}

struct candidate steps_victims(const struct plan *plan)
{
    struct candidate all = { .victims = arena_array(plan->cycle->scratch, struct pod_info *, plan->steps.count) };
    for (size_t i = 0; i < plan->steps.count; i++) {
        if (plan->steps.items[i].victim)
            all.victims[all.n_victims++] = plan->group->trial.steps.items[plan->n_leaving + i].entry;
        all.n_violations += plan->steps.items[i].overdraws_budget;
        all.n_broken += plan->steps.items[i].breaks_gang + plan->steps.items[i].is_last_resort;
    }
    return all;
}

/* Placing the members one after another: on the nodes that they have reserved, then where the scores send them, and
 * failing that where their victims cost least. */
#include "planner/internal.h"

static void note_miss(struct plan *plan, const struct cycle *cycle)
{
    struct plan_failure *failure = &plan->failure;
    if (plan->request->means != USE_FREE_ROOM || !plan->subset->is_decisive ||
        (failure->reason && plan->group->n_placed <= failure->most_placed))
        return;
    failure->code = cycle->refusal.code;
    failure->reason = arena_printf(&plan->arena, "For the next, %s", filter_result_message(cycle->filtered));
    failure->most_placed = plan->group->n_placed;
}

struct verdict plan_filter(struct plan *plan, struct planned_member *member)
{
    struct verdict verdict = group_cycle_filter(plan->group, member->member);
    if (plan->has_parts && (verdict.code == VERDICT_OK || verdict_rejects(verdict))) {
        part_domains_rule_out(plan, member);
        verdict = bitset_is_empty(member->member->cycle->filtered->nodes) ? UNSCHEDULABLE(NULL) : OK;
    }
    if (verdict_rejects(verdict))
        note_miss(plan, member->member->cycle);
    if (!plan->has_dead_ends || (verdict.code != VERDICT_OK && !verdict_rejects(verdict)))
        return verdict;
    dead_ends_avoid(member);
    return bitset_is_empty(member->member->cycle->filtered->nodes) ? UNSCHEDULABLE(NULL) : OK;
}

bool plan_may_take_victims_for(const struct plan *plan, const struct planned_member *member)
{
    enum plan_means means = plan->request->means;
    return means == AWAIT_VICTIMS || (means == EVICT_VICTIMS && !member->member->entry->pod->never_preempts);
}

/* Only members that stay within their quota's min may take back what others have borrowed. */
static bool would_borrow(const struct plan *plan, const struct planned_member *member)
{
    const struct victim_policy *policy = &plan->policy;
    if (!policy->reclaims || policy->guarantee.needs_home_victims || plan->subset->need == plan->n_members ||
        !quota_has_borrowing_sibling(policy->quota->quota) || nominated_node_name(member->member->entry))
        return false;
    struct quota_request request =
        quota_request_of(plan->cache, group_cycle_claimant(plan->group, member->member->entry), plan->cycle->scratch);
    return quota_request_excess(&request, policy->guarantee.from).resource != NULL;
}

bool plan_passes_over(const struct plan *plan, const struct planned_member *member)
{
    if (plan->selects_by_parts)
        return part_members_pass_over(plan, member->class) || would_borrow(plan, member);
    int32_t priority = member->member->entry->pod->rank;
    bool is_outranked =
        priority < plan->lowest_priority ||
        (priority == plan->lowest_priority && plan->n_required + steps_count_optional(plan) >= plan->subset->need);
    return (is_outranked && plan->subset->need < plan->n_members) || would_borrow(plan, member);
}

static uint32_t reserved_order(const struct planned_member *member)
{
    return reserved_node(member->member->entry) ? member->member->entry->reservation->order : UINT32_MAX;
}

static int compare_reserved(const void *first, const void *second)
{
    const struct planned_member *a = *(struct planned_member *const *)first,
                                *b = *(struct planned_member *const *)second;
    if (reserved_order(a) != reserved_order(b))
        return reserved_order(a) < reserved_order(b) ? -1 : 1;
    return (a > b) - (a < b);
}

/* First, so that no member takes the room that another has reserved, and a plan is repeated while it is good. */
struct verdict greedy_place_reserved(struct plan *plan)
{
    if (!plan->reserved_order) {
        plan->reserved_order = arena_array(&plan->arena, struct planned_member *, plan->n_members);
        for (size_t i = 0; i < plan->n_members; i++)
            plan->reserved_order[i] = &plan->members[i];
        qsort(plan->reserved_order, plan->n_members, sizeof(*plan->reserved_order), compare_reserved);
    }
    struct planned_member *member = plan->cursor < plan->n_members ? plan->reserved_order[plan->cursor] : NULL;
    struct node_info *node = member ? reserved_node(member->member->entry) : NULL;
    if (!node || plan_is_complete(plan)) {
        greedy_begin(plan);
        return OK;
    }
    struct bitset subset = plan->group->subset.nodes;
    bool is_excluded = (subset.words && !bitset_has(subset, node->slot)) || plan_passes_over(plan, member);
    struct verdict verdict = is_excluded ? OK : steps_add_candidate(plan, member, &(struct candidate){ .node = node });
    plan->cursor += verdict.code == VERDICT_OK || verdict_rejects(verdict);
    return verdict_rejects(verdict) ? OK : verdict;
}

void greedy_begin(struct plan *plan)
{
    size_t n_steps = plan->steps.count;
    while (n_steps > 0 && !plan->steps.items[n_steps - 1].member)
        n_steps--;
    steps_undo_to(plan, n_steps);
    plan->n_passes++;
    plan->n_placed_before_pass = plan->group->n_placed;
    plan->n_missed_in_pass = 0;
    plan->choosing_for = NULL;
    plan_enter(plan, PLAN_PLACE_GREEDILY);
}

static void open_candidates(struct plan *plan, struct cycle *cycle)
{
    struct bitset nodes = bitset_clone(cycle->scratch, plan->with_victims);
    if (plan->group->subset.nodes.words)
        bitset_intersect(nodes, plan->group->subset.nodes);
    candidate_list_open(&plan->candidates, &plan->policy, cycle, nodes, (struct bitset){ 0 });
}

/* SKIP if the node that it chose was of no use after all, and the member has to be filtered again. */
static struct verdict place_on_cheapest(struct plan *plan, struct planned_member *member)
{
    struct cycle *cycle = member->member->cycle;
    if (!plan->candidates.cache)
        open_candidates(plan, cycle);
    struct candidate chosen;
    struct verdict verdict = candidate_list_choose(&plan->candidates, &plan->policy, cycle, &chosen);
    verdict = group_cycle_pass_on(plan->group, member->member, verdict);
    if (verdict.code != VERDICT_OK)
        return verdict;
    size_t first_step = plan->steps.count;
    verdict = steps_add_candidate(plan, member, &chosen);
    if (verdict_rejects(verdict)) {
        candidate_list_reject(&plan->candidates, chosen.node);
        return SKIP;
    }
    for (size_t i = first_step; i < plan->steps.count && plan->policy.evictions; i++)
        if (plan->steps.items[i].breaks_gang)
            candidate_list_discount(&plan->candidates, cache_gang_of(plan->cache, plan->steps.items[i].victim));
    return verdict;
}

static struct verdict place_member(struct plan *plan, struct planned_member *member)
{
    if (plan_passes_over(plan, member))
        return UNSCHEDULABLE(NULL);
    struct verdict verdict = plan_filter(plan, member);
    if (verdict.code == VERDICT_OK && plan->has_parts)
        part_domains_prefer(plan, member);
    if (verdict.code == VERDICT_OK)
        return steps_add_placement(plan, member, NULL);
    if (!verdict_rejects(verdict) || !plan_may_take_victims_for(plan, member))
        return verdict;
    if (plan->choosing_for == member)
        return place_on_cheapest(plan, member);
    plan->choosing_for = member;
    candidate_list_next_pod(&plan->candidates, hash_combine(member->class->signature, plan->n_passes));
    /* A hold stays where it is, or the nodes that it has half emptied would fill up again. */
    struct node_info *held = reserved_node(member->member->entry);
    if (!held || plan->request->means != AWAIT_VICTIMS || plan->policy.prefers_young)
        return place_on_cheapest(plan, member);
    verdict = steps_add_evicting(plan, member, held);
    return verdict_rejects(verdict) ? SKIP : verdict;
}

/* A member may need one that comes after it. In free room another pass is cheap, and finds how near the gang comes. */
static bool may_gain_by_another_pass(const struct plan *plan)
{
    return plan->counts_on_pods || plan->has_parts || plan->request->means == USE_FREE_ROOM;
}

struct verdict greedy_place(struct plan *plan)
{
    bool has_missed_too_many = plan->n_missed_in_pass > plan->n_members - plan->subset->need;
    if (plan_is_complete(plan)) {
        plan_enter(plan, PLAN_FIND_SHORTAGE_VICTIMS);
    } else if (plan->cursor == plan->n_members && plan->group->n_placed > plan->n_placed_before_pass &&
               may_gain_by_another_pass(plan)) {
        greedy_begin(plan);
    } else if (plan->cursor == plan->n_members || (has_missed_too_many && !may_gain_by_another_pass(plan))) {
        if (dead_ends_leave(plan))
            greedy_begin(plan);
        else if (plan->group->n_placed > 0 || (plan->has_dead_ends && (plan->classes.count > 1 || plan->has_parts)))
            backtracking_begin(plan);
        else
            plan_enter(plan, PLAN_NEXT_SUBSET);
    } else {
        struct planned_member *member = &plan->members[plan->cursor];
        struct verdict verdict = member->member->entry->node ? OK : place_member(plan, member);
        if (!verdict_rejects(verdict)) {
            plan->cursor += verdict.code == VERDICT_OK;
            return verdict.code == VERDICT_SKIP ? OK : verdict;
        }
        for (; plan->cursor < member->class->first + member->class->count; plan->cursor++) /* Nor do those like it. */
            plan->n_missed_in_pass += !plan->members[plan->cursor].member->entry->node;
    }
    return OK;
}

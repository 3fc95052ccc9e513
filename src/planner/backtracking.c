/* Scores spread pods, and can leave no gap for the next member. So this search tries the tightest fits, depth first.
 * The plan's steps are its stack, and the cursor is the next member. */
#include <math.h>
#include <sys/param.h>

#include "planner/internal.h"

/* All the subsets of a plan share these steps, past one for each member. */
enum {
    NODE_VISITS = 2000000,
    FEWEST_STEPS = 200,
    MOST_STEPS = 4000
};

static void forget_exclusions_from(struct plan *plan, size_t n_placed)
{
    while (plan->exclusions.count > 0 && plan->exclusions.items[plan->exclusions.count - 1].n_placed >= n_placed)
        node_info_release(plan->cache, plan->exclusions.items[--plan->exclusions.count].node);
}

void backtracking_free(struct plan *plan)
{
    forget_exclusions_from(plan, 0);
    vec_free(&plan->exclusions);
}

void backtracking_begin(struct plan *plan)
{
    steps_undo_to(plan, 0);
    forget_exclusions_from(plan, 0);
    dead_ends_forget(plan);
    const struct domain_fit *cluster = plan->fits[FITS_IN_CLUSTER].items;
    if (!plan->order_matters || !plan->subset->may_fit || !part_domains_may_hold_subgroups(plan) ||
        (cluster && cluster->n_placeable < (double)plan->subset->need)) {
        plan_enter(plan, PLAN_NEXT_SUBSET);
    } else if (!plan->is_estimated) {
        plan_enter(plan, PLAN_MEASURE);
    } else {
        int64_t shared = MIN(MAX(NODE_VISITS / plan->cache->n_slots, FEWEST_STEPS), MOST_STEPS);
        plan->backtracking.allowed =
            plan->backtracking.taken + (int64_t)plan->subset->need + MAX(shared - plan->backtracking.taken, 0);
        plan_enter(plan, PLAN_BACKTRACK);
    }
}

static void exclude(struct plan *plan, const struct planned_member *member, struct node_info *node, size_t n_placed)
{
    vec_push(&plan->exclusions, (struct exclusion){ member->class, node_info_ref(node), n_placed });
}

/* Takes back the last placement, and has that member try another node. */
static void backtrack(struct plan *plan)
{
    size_t n_steps = plan->steps.count;
    /* Under spread or affinity, one class may fit only after another. */
    if (n_steps == 0 && plan->counts_on_pods && plan->classes.count > 1 && !plan->is_reversed) {
        classes_reverse(plan);
        backtracking_begin(plan);
        return;
    }
    if (n_steps == 0) {
        plan_enter(plan, PLAN_NEXT_SUBSET);
        return;
    }
    const struct planned_member *member = plan->steps.items[n_steps - 1].member;
    forget_exclusions_from(plan, plan->group->n_placed);
    exclude(plan, member, plan->steps.items[n_steps - 1].node, plan->group->n_placed - 1);
    while (n_steps > 0 && plan->steps.items[n_steps - 1].member == member)
        n_steps--;
    steps_undo_to(plan, n_steps);
    plan->cursor = (size_t)(member - plan->members);
}

/* How many more such pods' worth the node would have left, summed over what the pod requests; -1 if it lacks any. */
static double spare_on(const struct room *room, const int64_t *requests, uint32_t slot)
{
    double spare = 0;
    for (size_t i = 0; i < room->n_resources && slot < room->n_slots; i++) {
        if (requests[i] == 0 || room->amounts[i][slot] == INT64_MAX)
            continue;
        if (room->amounts[i][slot] < requests[i])
            return -1;
        spare += i > 0 ? (double)room->amounts[i][slot] / (double)requests[i] : 0;
    }
    return spare;
}

/* The member has just been filtered. */
static struct node_info *tightest(struct plan *plan, const struct planned_member *member)
{
    struct cycle *cycle = member->member->cycle;
    struct bitset nodes = bitset_clone(cycle->scratch, cycle->filtered->nodes);
    if (plan_may_take_victims_for(plan, member))
        bitset_unite(nodes, plan->with_victims);
    bitset_subtract(nodes, cycle->filtered->unresolvable);
    vec_for_each (exclusion, &plan->exclusions)
        if (exclusion->class == member->class && exclusion->node->object)
            bitset_remove(nodes, exclusion->node->slot);
    if (!plan_may_take_victims_for(plan, member))
        cycle_narrow_choice(cycle, nodes);
    int64_t requests[MOST_MEASURED];
    room_requests(&plan->room, cycle->pod, requests);
    room_charge_steps(plan, -1);
    const uint64_t *draws = plan->cache->name_hashes;
    uint32_t best = BITSET_END;
    double least = INFINITY;
    bitset_for_each (slot, nodes) {
        double spare = spare_on(&plan->room, requests, slot);
        if ((spare >= 0 || bitset_has(cycle->filtered->nodes, slot)) &&
            (spare < least || (spare == least && draws[slot] < draws[best]))) {
            best = slot;
            least = spare;
        }
    }
    room_charge_steps(plan, +1);
    plan->cache->work += bitset_count(nodes) + plan->exclusions.count / 4;
    return best == BITSET_END ? NULL : plan->cache->by_slot[best];
}

static struct verdict try_member(struct plan *plan, struct planned_member *member)
{
    bool is_passed_over = plan_passes_over(plan, member);
    struct verdict verdict = is_passed_over ? OK : plan_filter(plan, member);
    if (verdict.code != VERDICT_OK && !verdict_rejects(verdict))
        return verdict;
    struct node_info *node = is_passed_over ? NULL : tightest(plan, member);
    if (!node) {
        bool is_needed = plan_requires(plan, member->class) || part_members_need_more_of(plan, member->class);
        plan->cursor = is_needed ? plan->n_members : member->class->first + member->class->count;
        return OK;
    }
    verdict = bitset_has(member->member->cycle->filtered->nodes, node->slot) ? steps_add_placement(plan, member, node)
                                                                             : steps_add_evicting(plan, member, node);
    if (verdict_rejects(verdict))
        exclude(plan, member, node, plan->group->n_placed);
    plan->cursor += verdict.code == VERDICT_OK;
    return verdict_rejects(verdict) ? OK : verdict;
}

struct verdict backtracking_step(struct plan *plan)
{
    size_t n_placed = plan->group->n_placed, need = plan->subset->need;
    if (plan_is_complete(plan)) {
        plan_enter(plan, PLAN_FIND_SHORTAGE_VICTIMS);
    } else if (plan->cursor == plan->n_members || n_placed + (plan->n_members - plan->cursor) < need) {
        backtrack(plan);
    } else if (plan->backtracking.taken == plan->backtracking.allowed) {
        plan->failure.is_cut_short |= plan->subset->is_decisive;
        plan_enter(plan, PLAN_NEXT_SUBSET);
    } else {
        struct verdict verdict = try_member(plan, &plan->members[plan->cursor]);
        plan->backtracking.taken += verdict.code == VERDICT_OK;
        return verdict;
    }
    return OK;
}

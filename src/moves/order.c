/* Putting the moves in order. The search has judged each pod against where the others end up. Here each is filtered
 * again against where they are at its turn, which is what the plan promises. */
#include "moves/layout.h"

enum {
    LONGEST_CHAIN = 500 /* Of moves that wait for each other. */
};

static bool has_yet_to_move(const struct movable *pod)
{
    return pod->entry->node == pod->origin && pod->destination != pod->origin;
}

/* To any open node, with NULL. */
static bool move_to(struct layout *layout, struct movable *pod, struct node_info *node)
{
    size_t n_steps = layout->trial.steps.count;
    layout_lift(layout, pod);
    node = node ? node : layout_fullest(layout, layout_filter(layout, pod, layout->open)->nodes);
    if (node && layout_put_if_it_fits(layout, pod, node))
        return true;
    layout_undo_to(layout, n_steps);
    return false;
}

/* The pods that leave its destination go first, but only as many as it takes. */
static bool move_as_planned(struct layout *layout, struct movable *pod, int depth)
{
    if (move_to(layout, pod, pod->destination))
        return true;
    bool has_moved = false;
    movable_list others = layout_movables_on(layout, pod->destination);
    pod->is_being_ordered = true;
    for (uint32_t i = 0; i < others.count && depth < LONGEST_CHAIN && !has_moved; i++) {
        struct movable *other = others.items[i];
        has_moved = has_yet_to_move(other) && !other->is_being_ordered && move_as_planned(layout, other, depth + 1) &&
                    move_to(layout, pod, pod->destination);
    }
    pod->is_being_ordered = false;
    vec_free(&others);
    return has_moved;
}

/* Spread or affinity may let a pod go only after another, or only elsewhere. Returns one that cannot go, or NULL. */
static const struct movable *empty_node(struct layout *layout, const struct node_info *node)
{
    movable_list left = layout_movables_on(layout, node);
    for (bool has_progressed = true; has_progressed && left.count > 0;) {
        has_progressed = false;
        movables_sort(&left);
        for (uint32_t i = left.count; i-- > 0;)
            has_progressed |= has_yet_to_move(left.items[i]) && move_as_planned(layout, left.items[i], 0);
        for (uint32_t i = 0; i < left.count && !has_progressed; i++)
            has_progressed = move_to(layout, left.items[i], NULL);
        vec_free(&left);
        left = layout_movables_on(layout, node);
    }
    const struct movable *stuck = left.count > 0 ? left.items[0] : NULL;
    vec_free(&left);
    return stuck;
}

static void add_moves_since(struct layout *layout, size_t n_steps, struct move_plan *plan)
{
    for (size_t i = n_steps; i < layout->trial.steps.count; i++) {
        struct trial_step step = layout->trial.steps.items[i];
        const struct movable *pod = layout_movable(layout, step.entry);
        if (step.added && movable_is_running(pod))
            vec_push(&plan->moves, (struct move){ step.entry->pod, pod->origin, step.node });
    }
}

void layout_order_moves(struct layout *layout, node_list drained, struct move_plan *plan)
{
    map_for_each (struct movable, pod, &layout->movables)
        pod->destination = pod->entry->node;
    layout_undo_to(layout, 0);
    vec_for_each (node, &drained) {
        size_t n_steps = layout->trial.steps.count;
        const struct movable *stuck = empty_node(layout, *node);
        if (stuck) {
            layout_undo_to(layout, n_steps);
            const char *reason = arena_printf(
                &plan->arena, "pod " POD_NAME_FORMAT " would fit in the end, but not while pods move one at a time",
                POD_NAME(stuck->entry->pod));
            vec_push(&plan->kept, (struct kept_node){ *node, KEPT_NO_ORDER, reason });
        } else {
            add_moves_since(layout, n_steps, plan);
            vec_push(&plan->freed, (struct freed_node){ *node, plan->moves.count });
        }
    }
}

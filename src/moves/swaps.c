/* Making room for a pod by sending one or two smaller ones on. What is left to place shrinks each time, so it ends. */
#include <math.h>

#include "api/eviction_guards.h"
#include "moves/layout.h"

enum {
    MOST_NODES = 128, /* That one search looks at, */
    MOST_CHECKS = 32, /* and that it filters. */
    MOST_PODS = 128   /* Of one node. */
};

struct swap {
    struct node_info *node;
    struct movable *out[2]; /* The second may be NULL. */
    int n_moves;            /* That it adds. */
    double largest, room;
};

static int compare_swaps(const void *first, const void *second)
{
    const struct swap *a = first, *b = second;
    if (a->n_moves != b->n_moves)
        return a->n_moves - b->n_moves;
    if (a->largest != b->largest)
        return a->largest < b->largest ? -1 : 1;
    return a->room != b->room ? (a->room < b->room ? -1 : 1) : strcmp(a->node->name, b->node->name);
}

static void consider(const struct layout *layout, const struct movable *pod, struct swap swap, struct swap *best)
{
    const struct movable *one = swap.out[0], *other = swap.out[1];
    if (one->size + (other ? other->size : 0) >= pod->size)
        return;
    for (size_t i = 0; i < layout->n_columns; i++) {
        amount_sum room = (amount_sum)column_free(layout->columns[i], swap.node->slot) + one->amounts[i] +
                          (other ? other->amounts[i] : 0);
        if (pod->amounts[i] > 0 && pod->amounts[i] > room)
            return;
    }
    swap.n_moves = movable_costs_a_move(one) + (other && movable_costs_a_move(other));
    swap.largest = fmax(one->size, other ? other->size : 0);
    swap.room = layout->room[swap.node->slot];
    if (!best->node || compare_swaps(&swap, best) < 0)
        *best = swap;
}

/* By resources alone. Its node is NULL if there is none. */
static struct swap best_swap_on(struct layout *layout, const struct movable *pod, struct node_info *node)
{
    struct movable *smaller[MOST_PODS];
    size_t count = 0;
    bool keeps_its_pods = node->object->guards & GUARD_DO_NOT_DISRUPT;
    vec_for_each (entry, &node->pods) {
        struct movable *other = count < MOST_PODS ? layout_movable(layout, *entry) : NULL;
        if (other && other->size < pod->size && !(other->blockers & ~layout->rules.lifted) &&
            !(keeps_its_pods && movable_costs_a_move(other)))
            smaller[count++] = other;
    }
    struct swap best = { 0 };
    for (size_t i = 0; i < count; i++)
        for (size_t j = i; j < count; j++)
            consider(layout, pod, (struct swap){ node, .out = { smaller[i], j > i ? smaller[j] : NULL } }, &best);
    layout->cache->work += 10 * (int64_t)node->pods.count + (int64_t)(count * count) / 2;
    return best;
}

static bool try_swap(struct layout *layout, struct movable *pod, const struct swap *swap, movable_list *lifted)
{
    size_t n_steps = layout->trial.steps.count, count = swap->out[1] ? 2 : 1;
    for (size_t i = 0; i < count; i++)
        layout_lift(layout, swap->out[i]);
    if (!layout_put_if_it_fits(layout, pod, swap->node)) {
        layout_undo_to(layout, n_steps);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        vec_push(lifted, swap->out[i]);
    return true;
}

bool layout_swap_in(struct layout *layout, struct movable *pod, struct bitset nodes, movable_list *lifted)
{
    struct cache *cache = layout->cache;
    if (layout->swap_work_left <= 0)
        return false;
    int64_t work_before = cache->work;
    struct swap swaps[MOST_NODES];
    size_t count = 0;
    /* In a large cluster, each search goes on from where the last one stopped. */
    for (uint32_t n_slots = 0, n_nodes = 0; n_slots < cache->n_slots && n_nodes < MOST_NODES; n_slots++) {
        layout->swap_cursor = (layout->swap_cursor + 1) % cache->n_slots;
        if (!bitset_has(nodes, layout->swap_cursor))
            continue;
        n_nodes++;
        swaps[count] = best_swap_on(layout, pod, cache->by_slot[layout->swap_cursor]);
        count += swaps[count].node != NULL;
    }
    qsort(swaps, count, sizeof(*swaps), compare_swaps);
    bool has_swapped = false;
    for (size_t i = 0; i < count && i < MOST_CHECKS && !has_swapped; i++)
        has_swapped = try_swap(layout, pod, &swaps[i], lifted);
    layout->swap_work_left -= cache->work - work_before;
    return has_swapped;
}

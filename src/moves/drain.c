/* Emptying one node: its largest pod goes to the fullest node that takes it, and so on. */
#include "moves/layout.h"

enum {
    MOST_SWAPS = 200 /* For one node. */
};

/* A node may have to send pods away before it has room for those that come. So that the moves have an order, a pod
 * never goes to a node from which a chain of moves leads to its own. */
static void remove_senders(struct layout *layout, const struct node_info *origin, struct bitset nodes)
{
    node_list receivers = { 0 };
    vec_push(&receivers, origin);
    while (receivers.count > 0) {
        const struct node_info *receiver = receivers.items[--receivers.count];
        vec_for_each (entry, &receiver->pods) {
            const struct movable *pod = map_get(&layout->movables, map_key(*entry));
            if (pod && pod->origin != receiver && pod->origin != origin && bitset_has(nodes, pod->origin->slot)) {
                bitset_remove(nodes, pod->origin->slot);
                vec_push(&receivers, pod->origin);
            }
        }
        layout->cache->work += 2 * (int64_t)receiver->pods.count;
    }
    vec_free(&receivers);
}

static const char *describe_failure(struct layout *layout, const struct movable *pod, struct bitset nodes)
{
    const struct filter_result *filtered = layout_filter(layout, pod, nodes);
    const char *why = bitset_is_empty(nodes) ? "no other node takes pods."
                      : filtered->error      ? filtered->error
                                             : filter_result_message(filtered);
    return arena_printf(&layout->scratch, "%s " POD_NAME_FORMAT " would fit on no node that stays: %s",
                        movable_is_running(pod) ? "pod" : "pending pod", POD_NAME(pod->entry->pod), why);
}

static const char *place_all(struct layout *layout, movable_list *lifted, int swaps_left)
{
    cleanup_arena struct arena arena = { 0 };
    struct bitset nodes = bitset_in(&arena, layout->open.n_words), full = bitset_in(&arena, layout->open.n_words);
    movables_sort(lifted);
    while (lifted->count > 0) {
        struct movable *pod = lifted->items[--lifted->count];
        bitset_copy(nodes, layout->open);
        remove_senders(layout, pod->origin, nodes);
        const struct filter_result *filtered = layout_filter(layout, pod, nodes);
        struct node_info *node = bitset_has(filtered->nodes, pod->origin->slot)
                                     ? pod->origin /* It saves a move. */
                                     : layout_fullest(layout, filtered->nodes);
        if (node && layout_put(layout, pod, node))
            continue;
        bitset_copy(full, nodes);
        bitset_subtract(full, filtered->unresolvable);
        if (filtered->error || swaps_left-- == 0 || !layout_swap_in(layout, pod, full, lifted))
            return describe_failure(layout, pod, nodes);
        movables_sort(lifted);
    }
    return NULL;
}

const char *layout_drain(struct layout *layout, const struct node_info *node, bool may_swap)
{
    movable_list lifted = layout_movables_on(layout, node);
    vec_for_each (pod, &lifted)
        layout_lift(layout, *pod);
    const char *failure = place_all(layout, &lifted, may_swap ? MOST_SWAPS : 0);
    vec_free(&lifted);
    return failure;
}

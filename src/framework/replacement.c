#include "framework/replacement.h"

#include "framework/internal.h"

static void destroy_cycle(const void *cycle)
{
    cycle_destroy((struct cycle *)cycle);
}

/* The cycle ends with `arena`. With a `chosen` node, it goes on to reserve devices there. */
static const struct filter_result *run_cycle(struct scheduler *scheduler, struct pod_info *entry, struct bitset nodes,
                                             struct node_info *chosen, struct arena *arena)
{
    /* A cycle's pod is always pending. */
    struct pending *own = entry->pending;
    entry->pending = arena_new(arena, struct pending);
    *entry->pending = (struct pending){ .entry = entry, .profile = pending_profile_for(scheduler, entry->pod) };
    struct cycle *cycle = cycle_create(scheduler, entry->pending->profile, entry);
    object_unref(cycle->pod);
    cycle->pod = pod_clone(entry->pod, NULL);
    cycle->scratch = arena;
    cycle->follows_moves = true;
    struct verdict verdict = cycle_filter_among(cycle, nodes);
    struct filter_result *filtered = cycle->filtered;
    if (cycle_has_victim_review(cycle))
        verdict = FAILED("an extender would have to be asked");
    cycle->node = chosen;
    for_each_run (run, cycle, POINT_RESERVE)
        if (chosen && run->plugin->allocates_devices && verdict.code == VERDICT_OK && !bitset_is_empty(filtered->nodes))
            verdict = run->plugin->reserve(run, cycle);
    if (verdict.code != VERDICT_OK) {
        filtered->error = arena_strdup(arena, verdict.reason);
        bitset_clear(filtered->nodes);
    }
    arena_defer(arena, destroy_cycle, cycle);
    entry->pending = own;
    return filtered;
}

static struct bitset only(const struct cache *cache, const struct node_info *node, struct arena *arena)
{
    struct bitset nodes = bitset_in(arena, cache->nodes.n_words);
    bitset_add(nodes, node->slot);
    return nodes;
}

const struct filter_result *replacement_filter(struct scheduler *scheduler, struct pod_info *entry, struct bitset nodes,
                                               struct arena *arena)
{
    return run_cycle(scheduler, entry, nodes, NULL, arena);
}

bool replacement_fits(struct scheduler *scheduler, struct pod_info *entry, const struct node_info *node)
{
    cleanup_arena struct arena arena = { 0 };
    return !bitset_is_empty(run_cycle(scheduler, entry, only(scheduler->cache, node, &arena), NULL, &arena)->nodes);
}

bool replacement_reserve_devices(struct scheduler *scheduler, struct pod_info *entry, struct node_info *node,
                                 struct arena *arena)
{
    return !bitset_is_empty(run_cycle(scheduler, entry, only(scheduler->cache, node, arena), node, arena)->nodes);
}

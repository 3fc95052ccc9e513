#include "framework/replacement.h"

#include "framework/internal.h"

static void destroy_cycle(const void *cycle)
{
    cycle_destroy((struct cycle *)cycle);
}

/* A cycle's pod is always pending, so the entry is made to look so until end_lookup(). */
struct lookup {
    struct cycle *cycle; /* It lasts as long as the arena, and so does what it reserves. */
    struct pending *own;
};

static void end_lookup(const struct lookup *lookup)
{
    lookup->cycle->entry->pending = lookup->own;
}

#define cleanup_lookup cleanup(end_lookup)

static struct lookup begin_lookup(struct scheduler *scheduler, struct pod_info *entry, struct arena *arena)
{
    struct pending *own = entry->pending;
    entry->pending = arena_new(arena, struct pending);
    *entry->pending = (struct pending){ .entry = entry, .profile = pending_profile_for(scheduler, entry->pod) };
    struct cycle *cycle = cycle_create(scheduler, entry->pending->profile, entry);
    arena_defer(arena, destroy_cycle, cycle);
    object_unref(cycle->pod);
    cycle->pod = pod_clone(entry->pod, NULL);
    cycle->scratch = arena;
    cycle->follows_moves = true;
    return (struct lookup){ cycle, own };
}

static const struct filter_result *filter(struct cycle *cycle, struct bitset nodes)
{
    struct verdict verdict = cycle_filter_among(cycle, nodes);
    if (cycle_has_victim_review(cycle))
        verdict = FAILED("an extender would have to be asked");
    if (verdict.code != VERDICT_OK) {
        cycle->filtered->error = arena_strdup(cycle->scratch, verdict.reason);
        bitset_clear(cycle->filtered->nodes);
    }
    return cycle->filtered;
}

static bool fits(struct cycle *cycle, const struct node_info *node)
{
    struct bitset only = cycle_node_set(cycle);
    bitset_add(only, node->slot);
    return bitset_has(filter(cycle, only)->nodes, node->slot);
}

const struct filter_result *replacement_filter(struct scheduler *scheduler, struct pod_info *entry, struct bitset nodes,
                                               struct arena *arena)
{
    cleanup_lookup struct lookup lookup = begin_lookup(scheduler, entry, arena);
    return filter(lookup.cycle, nodes);
}

bool replacement_fits(struct scheduler *scheduler, struct pod_info *entry, const struct node_info *node)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_lookup struct lookup lookup = begin_lookup(scheduler, entry, &arena);
    return fits(lookup.cycle, node);
}

static struct node_rank describe_rejection(const struct cycle *cycle)
{
    const struct filter_result *filtered = cycle->filtered;
    if (filtered->error)
        return (struct node_rank){ .problem = filtered->error };
    struct node_rank rank = { filter_result_message(filtered), .rejected_by = "none" };
    for (uint32_t i = cycle->profile->plugins.count; i-- > 0;)
        if (cycle->runs[i].bit & filtered->rejected_by)
            rank.rejected_by = cycle->runs[i].plugin->name;
    return rank;
}

struct node_rank replacement_rank(struct scheduler *scheduler, struct pod_info *entry, const struct node_info *node,
                                  struct arena *arena)
{
    cleanup_lookup struct lookup lookup = begin_lookup(scheduler, entry, arena);
    struct cycle *cycle = lookup.cycle;
    const struct filter_result *among_all = filter(cycle, scheduler->cache->nodes);
    if (!bitset_has(among_all->nodes, node->slot)) {
        /* If it passes alone, the other nodes made the filters fail or give up, and so there is no ranking. */
        struct node_rank unranked = { .problem = string_or(among_all->error, "the filters did not check every node") };
        return fits(cycle, node) ? unranked : describe_rejection(cycle);
    }
    struct totals totals = { 0 };
    struct verdict verdict = cycle_score_all(cycle, &totals);
    if (verdict.code != VERDICT_OK)
        return (struct node_rank){ .problem = arena_strdup(arena, verdict.reason) };
    struct node_rank rank = { .n_feasible = bitset_count(cycle->filtered->nodes) };
    bitset_for_each (slot, cycle->filtered->nodes)
        rank.n_better += totals.of[slot] > totals.of[node->slot];
    return rank;
}

bool replacement_reserve_devices(struct scheduler *scheduler, struct pod_info *entry, struct node_info *node,
                                 struct arena *arena)
{
    cleanup_lookup struct lookup lookup = begin_lookup(scheduler, entry, arena);
    bool has_devices = fits(lookup.cycle, node);
    lookup.cycle->node = node;
    for_each_run (run, lookup.cycle, POINT_RESERVE)
        if (has_devices && run->plugin->allocates_devices)
            has_devices = run->plugin->reserve(run, lookup.cycle).code == VERDICT_OK;
    return has_devices;
}

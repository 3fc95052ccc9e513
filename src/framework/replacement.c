#include "framework/replacement.h"

#include "framework/internal.h"

const struct filter_result *replacement_filter(struct scheduler *scheduler, struct pod_info *entry, struct bitset nodes,
                                               struct arena *arena)
{
    /* A cycle's pod is always pending. */
    struct pending *own = entry->pending;
    entry->pending = arena_new(arena, struct pending);
    *entry->pending = (struct pending){ .entry = entry, .profile = pending_profile_for(scheduler, entry->pod) };
    struct cycle *cycle = cycle_create(scheduler, entry->pending->profile, entry);
    object_unref(cycle->pod);
    cycle->pod = pod_clone(entry->pod, NULL);
    cycle->scratch = arena;
    struct verdict verdict = cycle_filter_among(cycle, nodes);
    struct filter_result *filtered = cycle->filtered;
    if (cycle_has_victim_review(cycle))
        verdict = FAILED("an extender would have to be asked");
    if (verdict.code != VERDICT_OK) {
        filtered->error = arena_strdup(arena, verdict.reason);
        bitset_clear(filtered->nodes);
    }
    arena_defer(arena, object_unref, object_ref(cycle->pod)); /* Reasons may point into these two. */
    arena_adopt(arena, &cycle->arena);
    cycle_destroy(cycle);
    entry->pending = own;
    return filtered;
}

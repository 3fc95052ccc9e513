/* Keeping a lost member's room for its replacement, which its controller has yet to create. */
#include <sys/param.h>

#include "base/atom.h"
#include "plugins/gangs/gangs.h"

#define EXTENSION SECOND
#define WAIT_WITHOUT_CONTROLLER (5 * SECOND)

static void drop(struct gang_trackers *trackers, struct gang_tracker *tracker, uint32_t index)
{
    struct replacement *replacement = tracker->replacements.items[index];
    vec_swap_remove(&tracker->replacements, index);
    cache_release(trackers->cache, &replacement->lost);
    object_unref(replacement->lost.pod);
    atom_unref(replacement->node_name);
    free(replacement);
    if (tracker->replacements.count == 0)
        map_remove(&trackers->with_replacements, tracker->key);
}

void replacements_drop(struct gang_trackers *trackers, struct gang_tracker *tracker, size_t n_to_keep)
{
    while (tracker->replacements.count > n_to_keep)
        drop(trackers, tracker, tracker->replacements.count - 1);
}

/* The room is reserved later, if the gang turns out to need it. A victim's room is its preemptor's. */
void replacements_note_loss(struct plugin_run *self, struct gang_tracker *tracker, const struct change *change)
{
    const struct pod *lost = change->pod_before;
    const struct pod_info *entry = cache_find_pod(self->cache, lost->meta.uid);
    int64_t wait =
        MIN(gang_args_for(self, lost)->replacement_wait, scheduler_waits(self->scheduler)->longest_replacement);
    if (lost->owner_kind == OWNER_NONE)
        wait = MIN(wait, WAIT_WITHOUT_CONTROLLER);
    if (lost->preempted || wait == 0 || (entry && entry->reservation))
        return;
    struct replacement *replacement = xmalloc(sizeof(*replacement));
    *replacement = (struct replacement){ .lost.pod = pod_clone(lost, NULL),
                                         .node_name = atom_ref(change->node->name),
                                         .expires = scheduler_now(self->scheduler) + wait };
    vec_push(&tracker->replacements, replacement);
    map_put(&((struct gang_trackers *)self->shared)->with_replacements, tracker->key, tracker);
}

void replacements_reserve(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang)
{
    if (tracker->replacements.count == 0)
        return;
    replacements_drop(self->shared, tracker, gang->root.n_placed > 0 ? gang_shortfall(gang) : 0);
    vec_for_each (each, &tracker->replacements)
        cache_reserve(self->cache, &(*each)->lost, RESERVED_REPLACEMENT, (*each)->node_name);
}

/* While a member backs off from a failed Binding, its room stays its own. */
static bool is_about_to_retry(const struct gang *gang)
{
    uint32_t n_ready = 0;
    map_for_each (const struct pod_info, entry, &gang->members)
        n_ready += entry->node || group_cycle_can_take(entry);
    return n_ready + gang_succeeded(gang) >= gang_minimum(gang);
}

void replacements_expire(struct plugin_run *self)
{
    struct gang_trackers *trackers = self->shared;
    int64_t now = scheduler_now(self->scheduler);
    cleanup_free void **all = map_values(&trackers->with_replacements);
    for (void **each = all; *each; each++) {
        struct gang_tracker *tracker = *each;
        bool is_kept = is_about_to_retry(cache_find_gang(self->cache, tracker->key));
        for (uint32_t i = tracker->replacements.count; i-- > 0;) {
            struct replacement *replacement = tracker->replacements.items[i];
            if (replacement->expires <= now && is_kept)
                replacement->expires = now + EXTENSION;
            if (replacement->expires > now)
                scheduler_set_timer(self, replacement->expires);
            else
                drop(trackers, tracker, i);
        }
    }
}

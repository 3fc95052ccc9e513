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

static bool role_lacks_members(const struct gang *gang, const struct pod *lost)
{
    const char *role = lost->constraints->membership->role;
    return role &&
           gang_role_shortfall(gang, &(struct role_minimum){ role, role_minimum(gang->root.terms.roles, role) }) > 0;
}

void replacements_reserve(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang)
{
    if (tracker->replacements.count == 0)
        return;
    uint32_t n_to_keep = gang->root.n_placed > 0 ? gang_shortfall(gang) : 0;
    if (n_to_keep > 0 && gang->root.terms.subgroups.count > 0) /* Its shortfall is only a lower bound. */
        n_to_keep = tracker->replacements.count;
    for (uint32_t i = tracker->replacements.count; i-- > 0 && tracker->replacements.count > n_to_keep;)
        if (!role_lacks_members(gang, tracker->replacements.items[i]->lost.pod))
            drop(self->shared, tracker, i);
    replacements_drop(self->shared, tracker, n_to_keep);
    vec_for_each (each, &tracker->replacements)
        cache_reserve(self->cache, &(*each)->lost, RESERVED_REPLACEMENT, (*each)->node_name);
}

static uint32_t count_ready(const struct map *members)
{
    uint32_t count = 0;
    map_for_each (const struct pod_info, entry, members)
        count += entry->node || group_cycle_can_take(entry);
    return count;
}

static bool is_ready(const struct gang_part *part)
{
    return part && count_ready(&part->members) + part->n_succeeded >= part->minimum;
}

/* While a member backs off from a failed Binding, its room stays its own. */
static bool is_about_to_retry(const struct gang *gang)
{
    const struct gang_terms *terms = &gang->root.terms;
    for (size_t i = 0; i < terms->roles.count; i++)
        if (!is_ready(map_get(&gang->parts[PART_ROLE], map_key(terms->roles.items[i].role))))
            return false;
    for (size_t i = 0; i < terms->subgroups.count; i++) {
        uint32_t n_ready = 0;
        map_for_each (const struct gang_part, subgroup, &gang->parts[PART_SUBGROUP])
            n_ready += (size_t)subgroup->policy == i && is_ready(subgroup);
        if (n_ready < terms->subgroups.items[i].minimum)
            return false;
    }
    return count_ready(&gang->members) + gang_succeeded(gang) >= gang_minimum(gang);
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

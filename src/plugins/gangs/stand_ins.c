/* Keeping a lost member's room for its replacement, by a nominee that is no pod of the cluster's. */
#include <sys/param.h>

#include "base/atom.h"
#include "plugins/gangs/gangs.h"

#define STAND_IN_EXTENSION SECOND
#define WAIT_WITHOUT_CONTROLLER (5 * SECOND)

void stand_ins_dismiss(struct records *records, struct record *record, size_t n_to_keep)
{
    while (record->stand_ins.count > n_to_keep) {
        struct stand_in *stand_in = record->stand_ins.items[--record->stand_ins.count];
        cache_nominate(records->cache, &stand_in->entry, NULL);
        object_unref(stand_in->entry.pod);
        atom_unref(stand_in->node_name);
        free(stand_in);
    }
    if (record->stand_ins.count == 0)
        map_remove(&records->bereaved, record->key);
}

/* It takes up its nomination later, if the gang turns out to need the room. A victim's room is its preemptor's. */
void stand_ins_note_loss(struct plugin_run *self, struct record *record, const struct change *change)
{
    int64_t wait = ((const struct gang_args *)self->args)->replacement_wait;
    if (change->pod_before->owner_kind == OWNER_NONE)
        wait = MIN(wait, WAIT_WITHOUT_CONTROLLER);
    wait = MIN(wait, scheduler_waits(self->scheduler)->longest_replacement);
    if (change->pod_before->preempted || wait == 0)
        return;
    struct stand_in *stand_in = xmalloc(sizeof(*stand_in));
    *stand_in = (struct stand_in){ .entry.pod = pod_clone(change->pod_before, NULL),
                                   .node_name = atom_ref(change->node->name),
                                   .until = scheduler_now(self->scheduler) + wait };
    vec_push(&record->stand_ins, stand_in);
    map_put(&((struct records *)self->shared)->bereaved, record->key, record);
}

void stand_ins_post(struct plugin_run *self, struct record *record, const struct gang *gang)
{
    struct records *records = self->shared;
    uint32_t minimum = gang_minimum(self->cache, gang);
    if (record->stand_ins.count > 0) {
        int64_t n_missing = (int64_t)minimum - gang->n_placed -
                            cache_count_succeeded(self->cache, record->stand_ins.items[0]->entry.pod);
        stand_ins_dismiss(records, record, gang->n_placed > 0 ? MAX(n_missing, 0) : 0);
    }
    vec_for_each (each, &record->stand_ins)
        cache_nominate_as(self->cache, &(*each)->entry, (*each)->node_name, NOMINATION_PRIVATE);
}

/* While a member backs off from a failed Binding, its room stays its own. */
static bool is_about_to_retry(const struct gang *gang, const struct cache *cache)
{
    uint32_t n_ready = 0;
    map_for_each (const struct pod_info, entry, &gang->members)
        n_ready += entry->node || group_cycle_can_take(entry);
    return n_ready >= gang_minimum(cache, gang);
}

void stand_ins_expire(struct plugin_run *self)
{
    struct records *records = self->shared;
    int64_t now = scheduler_now(self->scheduler);
    cleanup_free void **bereaved = map_values(&records->bereaved);
    for (void **each = bereaved; *each; each++) {
        struct record *record = *each;
        bool is_kept = is_about_to_retry(cache_find_gang(self->cache, record->key), self->cache);
        for (uint32_t i = record->stand_ins.count; i-- > 0;) {
            struct stand_in *stand_in = record->stand_ins.items[i];
            if (stand_in->until <= now && is_kept)
                stand_in->until = now + STAND_IN_EXTENSION;
            if (stand_in->until > now) {
                scheduler_set_timer(self, stand_in->until);
                continue;
            }
            record->stand_ins.items[i] = record->stand_ins.items[record->stand_ins.count - 1];
            record->stand_ins.items[record->stand_ins.count - 1] = stand_in;
            stand_ins_dismiss(records, record, record->stand_ins.count - 1);
        }
    }
}

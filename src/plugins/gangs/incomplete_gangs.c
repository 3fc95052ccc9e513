/* Evicting what is left of a gang that stays below its minimum, since its members can do no work. */
#include "plugins/gangs/gangs.h"

/* Without a waiting member, a gang that is merely finishing looks the same, unless its finished members are counted. */
static bool is_incomplete(const struct plugin_run *self, const struct gang *gang)
{
    if (!gang_is_half_started(gang))
        return false;
    const struct pod_info *member = map_next(&gang->members, &(uint32_t){ 0 });
    enum kind finished = pod_membership(member->pod)->finished_kind;
    return gang->members.count >= gang_minimum(gang) || scheduler_view_is_current(self->scheduler, finished) ||
           scheduler_view_is_current(self->scheduler, KIND_FINISHED_OTHER);
}

/* NEVER unless a placed member's profile asks for it. */
static int64_t eviction_delay(const struct plugin_run *self, const struct gang *gang)
{
    map_for_each (const struct pod_info, entry, &gang->members)
        if (entry->node && scheduler_run_for(self, entry->pod))
            return gang_args_for(self, entry->pod)->evict_incomplete_after;
    return NEVER;
}

void incomplete_gangs_follow(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang)
{
    struct map *incomplete = &((struct gang_trackers *)self->shared)->incomplete;
    int64_t delay = gang_is_half_started(gang) ? eviction_delay(self, gang) : NEVER;
    if (delay == NEVER) {
        map_remove(incomplete, tracker->key);
    } else if (!map_put(incomplete, tracker->key, tracker)) {
        tracker->evicts_at = scheduler_now(self->scheduler) + delay;
    }
}

static void evict_members(struct plugin_run *self, const struct gang *gang, int64_t delay)
{
    cleanup_free char *cause =
        xasprintf("gang %s/%s has had %u of the %u pods that it needs for %s", gang->ns, gang->name, gang_counted(gang),
                  gang_minimum(gang), duration_format(delay).text);
    cleanup_free void **members = gang_members_by_name(gang);
    for (struct pod_info **member = (struct pod_info **)members; *member; member++)
        if ((*member)->pod->node_name && scheduler_run_for(self, (*member)->pod))
            evict_for_cause(&((struct gang_trackers *)self->shared)->evictions, *member, "GangIncomplete", cause);
}

void incomplete_gangs_evict(struct plugin_run *self)
{
    int64_t now = scheduler_now(self->scheduler);
    map_for_each (struct gang_tracker, tracker, &((struct gang_trackers *)self->shared)->incomplete) {
        if (tracker->evicts_at <= now) {
            const struct gang *gang = cache_find_gang(self->cache, tracker->key);
            int64_t delay = gang ? eviction_delay(self, gang) : NEVER;
            if (delay != NEVER && !scheduler_is_standby(self->scheduler) && is_incomplete(self, gang))
                evict_members(self, gang, delay);
            tracker->evicts_at = delay == NEVER ? NEVER : now + delay; /* In case a request fails. */
        }
        scheduler_set_timer(self, tracker->evicts_at);
    }
}

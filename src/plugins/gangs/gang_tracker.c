/* Following each gang between its attempts: waking it, and giving it precedence. */
#include "plugins/gangs/gangs.h"

void *gang_trackers_start(struct plugin_run *self)
{
    struct gang_trackers *trackers = xcalloc(1, sizeof(*trackers));
    trackers->cache = self->cache;
    trackers->evictions = (struct evictions){ .scheduler = self->scheduler, .cache = self->cache };
    return trackers;
}

static void forget(struct gang_trackers *trackers, struct gang_tracker *tracker)
{
    min_resources_drop(trackers, tracker); /* First, or what the next frees could mark it dirty again. */
    replacements_drop(trackers, tracker, 0);
    map_remove(&trackers->incomplete, tracker->key);
    map_remove(&trackers->by_key, tracker->key);
    vec_free(&tracker->replacements);
    arena_free(&tracker->told_arena);
    free(tracker);
}

void gang_trackers_stop(void *shared)
{
    cleanup_free struct gang_trackers *trackers = shared;
    cleanup_free void **all = map_values(&trackers->by_key);
    for (void **each = all; *each; each++)
        forget(trackers, *each);
    holds_free(&trackers->holds);
    evictions_free(&trackers->evictions);
}

static struct gang_tracker *tracker_at(struct gang_trackers *trackers, uint64_t key)
{
    struct gang_tracker *tracker = map_get(&trackers->by_key, key);
    if (!tracker) {
        tracker = xmalloc(sizeof(*tracker));
        *tracker = (struct gang_tracker){ .key = key };
        map_put(&trackers->by_key, key, tracker);
    }
    return tracker;
}

struct gang_tracker *gang_tracker_of(struct gang_trackers *trackers, const struct gang *gang)
{
    return tracker_at(trackers, gang_key(gang->ns, gang->name, gang->kind));
}

static struct gang_tracker *mark_dirty(struct plugin_run *self, uint64_t key, bool must_wake)
{
    struct gang_trackers *trackers = self->shared;
    struct gang_tracker *tracker = tracker_at(trackers, key);
    if (!tracker->is_dirty)
        list_append(&trackers->dirty, &tracker->dirty_link);
    tracker->is_dirty = true;
    tracker->must_wake |= must_wake;
    scheduler_set_timer(self, 0);
    return tracker;
}

/* NULL for a pod that never was in a gang. */
static struct gang_tracker *mark_gang_of(struct plugin_run *self, const struct pod *pod, bool must_wake)
{
    const struct membership *membership = pod ? pod->constraints->membership : NULL;
    return membership ? mark_dirty(self, gang_key(pod->meta.ns, membership->gang, membership->kind), must_wake) : NULL;
}

/* Without an object, its kind has become readable or this replica has taken over, which bears on every gang. */
static void observe_terms(struct plugin_run *self, const struct change *change)
{
    const struct object *before = change->before, *after = change->after, *object = after ? after : before;
    const struct map *gangs = object ? cache_gangs_of_object(self->cache, object) : &self->cache->gangs;
    map_for_each (const struct gang, gang, gangs) {
        const struct gang_terms *old = gang_terms_in(before, gang->part), *new = gang_terms_in(after, gang->part);
        if (!old || !new || !gang_terms_equal(old, new))
            mark_dirty(self, gang_key(gang->ns, gang->name, gang->kind), true);
    }
}

void gang_trackers_observe(struct plugin_run *self, const struct change *change)
{
    holds_observe(self, change);
    if (change->what & (CHANGE_POD_DEADLINE | CHANGE_OBJECT(KIND_JOB)))
        return;
    if (change->what & (CHANGE_POD_REMOVED | CHANGE_POD_TERMINATING))
        evictions_observe(&((struct gang_trackers *)self->shared)->evictions, change);
    if (cache_has_quotas(self->cache) || (change->what & CHANGES_OF_QUOTAS))
        map_for_each (const struct gang_tracker, tracker, &((struct gang_trackers *)self->shared)->with_unused)
            if (min_resources_are_outdated(tracker))
                mark_dirty(self, tracker->key, false);
    if (change->what & CHANGES_OF_QUOTAS)
        return;
    if (change->what & (CHANGE_KINDS(GANG_KINDS) | CHANGE_TOOK_OVER)) {
        observe_terms(self, change);
    } else if (change->what & CHANGE_KINDS(FINISHED_KINDS)) {
        if (change->before)
            mark_dirty(self, finished_member_group(change->before), true);
        if (change->after)
            mark_dirty(self, finished_member_group(change->after), true);
    } else if (change->what == CHANGE_MEMBERSHIP) { /* A new pod makes an attempt of its own. */
        mark_gang_of(self, change->pod_before, true);
        struct gang_tracker *joined = mark_gang_of(self, change->pod_after, change->pod_before != NULL);
        if (joined && !change->pod_before)
            joined->last_joined = scheduler_now(self->scheduler);
    } else if (change->what == CHANGE_POD_PLACED) {
        mark_gang_of(self, change->pod_after, true);
    } else if (change->what == CHANGE_POD_REMOVED && !change->is_nominee) {
        struct gang_tracker *tracker = mark_gang_of(self, change->pod_before, true);
        if (tracker)
            replacements_note_loss(self, tracker, change);
    } else {
        const struct gang *gang = cache_gang_of(self->cache, change->pod_before);
        if (gang && gang->root.terms.room.count > 0)
            mark_gang_of(self, change->pod_before, false);
    }
}

/* NULL if no member waits. */
static const struct pod *gang_newest_waiting(const struct gang *gang)
{
    const struct pod *newest = NULL;
    map_for_each (const struct pod_info, entry, &gang->members) {
        const struct object *pod = &entry->pod->meta;
        if (!entry->node && (!newest || pod->created > newest->meta.created ||
                             (pod->created == newest->meta.created && strcmp(pod->name, newest->meta.name) > 0)))
            newest = entry->pod;
    }
    return newest;
}

/* A creation time is rounded down to the second. */
int64_t gang_age(const struct scheduler *scheduler, const struct gang *gang)
{
    const struct pod *newest = gang_newest_waiting(gang);
    return newest && newest->meta.created ? scheduler_wall_time(scheduler) - newest->meta.created - SECOND : 0;
}

/* Holds are not stored, so after a restart a gang that may have had one goes before the pods that it kept out. */
static bool may_have_held(const struct plugin_run *self, const struct gang_tracker *tracker, const struct gang *gang)
{
    uint32_t minimum = gang_minimum(gang);
    return !tracker->is_refused && gang->root.n_placed == 0 && (minimum > 1 || gang_min_resources(gang).count > 0) &&
           gang_shortfall(gang) > 0 && gang->members.count >= gang_shortfall(gang) &&
           gang_age(self->scheduler, gang) >= gang_args_for(self, gang_newest_waiting(gang))->hold_after;
}

void gang_tracker_set_precedence(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang)
{
    enum precedence precedence = gang_is_half_started(gang) ? PRECEDENCE_HALF_STARTED
                                 : holder_is_active(holds_of(self), tracker->key) || may_have_held(self, tracker, gang)
                                     ? PRECEDENCE_STARVING
                                     : PRECEDENCE_NONE;
    if (precedence != PRECEDENCE_NONE || tracker->precedence != PRECEDENCE_NONE)
        map_for_each (struct pod_info, entry, &gang->members)
            scheduler_set_precedence(self->scheduler, entry, precedence);
    tracker->precedence = precedence;
}

void gang_release_holds(struct plugin_run *self, const struct gang_tracker *tracker, const struct gang *gang)
{
    cleanup_free void **entries = holder_is_active(holds_of(self), tracker->key) ? gang_members_by_name(gang) : NULL;
    for (void **entry = entries; entry && *entry; entry++)
        if (!nominated_node_name(*entry))
            cache_release(self->cache, *entry);
    holds_drop(self, tracker->key);
}

/* Members that were refused one by one know nothing of the tracker, but their answers rest on these too. */
static bool follow_terms(struct gang_tracker *tracker, struct gang_terms terms, bool has_started)
{
    uint64_t before = tracker->terms_hash;
    uint64_t rules = hash_combine(gang_structure_hash(&terms), map_key(terms.problem) + terms.never_preempts);
    tracker->terms_hash = hash_combine(rules, has_started ? UINT64_MAX : terms.minimum) | 1;
    return before != 0 && before != tracker->terms_hash;
}

static int compare_entries(const void *first, const void *second)
{
    return strcmp((*(struct pod_info *const *)first)->pod->meta.name,
                  (*(struct pod_info *const *)second)->pod->meta.name);
}

/* -1 if it ends in none, so that a launcher with a generated name goes first. */
static int64_t number_in(const char *name)
{
    const char *dash = strrchr(name, '-');
    int64_t number;
    return dash && string_to_int64(dash + 1, &number) ? number : -1;
}

static int compare_by_number(const void *first, const void *second)
{
    int64_t a = number_in((*(struct pod_info *const *)first)->pod->meta.name),
            b = number_in((*(struct pod_info *const *)second)->pod->meta.name);
    return a != b ? (a > b) - (a < b) : compare_entries(first, second);
}

void **gang_members_by_name(const struct gang *gang)
{
    void **entries = map_values(&gang->members);
    qsort(entries, gang->members.count, sizeof(*entries),
          gang->kind == KIND_VOLCANO_POD_GROUP ? compare_by_number : compare_entries);
    return entries;
}

static void wake_members(struct plugin_run *self, const struct gang *gang)
{
    cleanup_free void **entries = gang_members_by_name(gang);
    for (void **entry = entries; *entry; entry++)
        scheduler_wake_pod(self->scheduler, *entry);
}

static void update(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang)
{
    struct gang_terms terms = gang->root.terms;
    uint32_t minimum = terms.minimum;
    bool has_started = gang_counted(gang) > 0 && gang_shortfall(gang) == 0;
    if (has_started || (minimum <= 1 && terms.room.count == 0 && !gang->has_parts &&
                        tracker->must_wake)) /* Its members may be ordinary pods from now on. */
        gang_release_holds(self, tracker, gang);
    if (has_started)
        tracker->refused_since = tracker->rests_until = tracker->quiet_until = tracker->n_shifts = 0;
    incomplete_gangs_follow(self, tracker, gang);
    replacements_reserve(self, tracker, gang);
    min_resources_reserve(self, tracker, gang);
    gang_tracker_set_precedence(self, tracker, gang);
    if (follow_terms(tracker, terms, has_started) || (tracker->is_refused && tracker->must_wake)) {
        wake_members(self, gang);
        tracker->is_refused &= !has_started;
    }
    tracker->must_wake = false;
}

void gang_trackers_update(struct plugin_run *self)
{
    struct gang_trackers *trackers = self->shared;
    for (struct gang_tracker *tracker; (tracker = list_first(&trackers->dirty, struct gang_tracker, dirty_link));) {
        list_remove(&trackers->dirty, &tracker->dirty_link);
        tracker->is_dirty = false;
        const struct gang *gang = cache_find_gang(self->cache, tracker->key);
        if (gang) {
            update(self, tracker, gang);
        } else {
            holds_drop(self, tracker->key);
            forget(trackers, tracker);
        }
    }
    replacements_expire(self);
    holds_update(self);
    incomplete_gangs_evict(self);
}

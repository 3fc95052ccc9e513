/* Following each gang between its attempts: waking it, and giving it precedence. */
#include <sys/param.h>

#include "base/atom.h"
#include "plugins/gangs/gangs.h"

void *records_start(struct plugin_run *self)
{
    struct records *records = xcalloc(1, sizeof(*records));
    records->cache = self->cache;
    return records;
}

void record_set_holding(struct records *records, struct record *record, int64_t patience, int64_t now)
{
    record->hold_patience = patience;
    record->hold_until = patience > 0 ? now + patience : 0;
    if (patience > 0)
        map_put(&records->holders, record->key, record);
    else
        map_remove(&records->holders, record->key);
}

static void forget(struct records *records, struct record *record)
{
    stand_ins_dismiss(records, record, 0);
    record_set_holding(records, record, 0, 0);
    map_remove(&records->by_key, record->key);
    vec_free(&record->stand_ins);
    map_free(&record->turns);
    atom_unref(record->message);
    free(record);
}

void records_stop(void *shared)
{
    cleanup_free struct records *records = shared;
    cleanup_free void **all = map_values(&records->by_key);
    for (void **each = all; *each; each++)
        forget(records, *each);
}

static struct record *record_at(struct records *records, uint64_t key)
{
    struct record *record = map_get(&records->by_key, key);
    if (!record) {
        record = xmalloc(sizeof(*record));
        *record = (struct record){ .key = key };
        map_put(&records->by_key, key, record);
    }
    return record;
}

struct record *record_of(struct records *records, const struct gang *gang)
{
    return record_at(records, gang_key(gang->ns, gang->name, gang->has_pod_group));
}

static struct record *mark_dirty(struct plugin_run *self, uint64_t key, bool must_wake)
{
    struct records *records = self->shared;
    struct record *record = record_at(records, key);
    if (!record->is_dirty)
        list_append(&records->dirty, &record->dirty_link);
    record->is_dirty = true;
    record->must_wake |= must_wake;
    scheduler_set_timer(self, 0);
    return record;
}

/* NULL for a pod that never was in a gang. */
static struct record *mark_gang_of(struct plugin_run *self, const struct pod *pod, bool must_wake)
{
    const struct membership *membership = pod ? pod->constraints->membership : NULL;
    return membership ? mark_dirty(self, gang_key(pod->meta.ns, membership->gang, membership->has_pod_group), must_wake)
                      : NULL;
}

static void observe_pod_group(struct plugin_run *self, const struct change *change)
{
    const struct pod_group *before = (const struct pod_group *)change->before,
                           *after = (const struct pod_group *)change->after;
    if (before && after && gang_terms_equal(&before->terms, &after->terms))
        return;
    if (before || after) {
        const struct object *group = after ? &after->meta : &before->meta;
        mark_dirty(self, gang_key(group->ns, group->name, true), true);
        return;
    }
    map_for_each (const struct gang, gang, &self->cache->gangs)
        mark_dirty(self, gang_key(gang->ns, gang->name, gang->has_pod_group), true);
}

void records_observe(struct plugin_run *self, const struct change *change)
{
    if (change->what & (CHANGE_OBJECT(KIND_POD_GROUP) | CHANGE_TOOK_OVER)) {
        observe_pod_group(self, change);
    } else if (change->what == CHANGE_OBJECT(KIND_FINISHED_MEMBER)) {
        const struct finished_member *finished = (const struct finished_member *)change->after;
        if (finished)
            mark_dirty(self, gang_key(finished->meta.ns, finished->gang, true), true);
    } else if (change->what == CHANGE_MEMBERSHIP) { /* A new pod makes an attempt of its own. */
        mark_gang_of(self, change->pod_before, true);
        struct record *joined = mark_gang_of(self, change->pod_after, change->pod_before != NULL);
        if (joined && !change->pod_before)
            joined->last_joined = scheduler_now(self->scheduler);
    } else if (change->what == CHANGE_POD_PLACED) {
        mark_gang_of(self, change->pod_after, true);
    } else if (!change->is_nominee) {
        struct record *record = mark_gang_of(self, change->pod_before, true);
        if (record)
            stand_ins_note_loss(self, record, change);
    }
}

bool gang_is_half_started(const struct cache *cache, const struct gang *gang)
{
    return gang->n_placed > 0 && gang->n_placed < gang_minimum(cache, gang);
}

int64_t gang_age(const struct scheduler *scheduler, const struct gang *gang)
{
    int64_t newest = 0;
    map_for_each (const struct pod_info, entry, &gang->members)
        if (!entry->node)
            newest = MAX(newest, entry->pod->meta.created);
    return newest ? scheduler_wall_time(scheduler) - newest - SECOND : 0; /* It is rounded down to the second. */
}

/* Holds are not stored, so after a restart a gang that may have had one goes before the pods that it kept out. */
static bool may_have_held(const struct plugin_run *self, const struct record *record, const struct gang *gang)
{
    uint32_t minimum = gang_minimum(self->cache, gang);
    return !record->is_refused && gang->n_placed == 0 && minimum > 1 && gang->members.count >= minimum &&
           gang_age(self->scheduler, gang) >= ((const struct gang_args *)self->args)->hold_after;
}

void record_set_precedence(struct plugin_run *self, struct record *record, const struct gang *gang)
{
    enum precedence precedence = gang_is_half_started(self->cache, gang) ? PRECEDENCE_HALF_STARTED
                                 : record->hold_patience > 0 || may_have_held(self, record, gang) ? PRECEDENCE_STARVING
                                                                                                  : PRECEDENCE_NONE;
    if (precedence != PRECEDENCE_NONE || record->precedence != PRECEDENCE_NONE)
        map_for_each (struct pod_info, entry, &gang->members)
            scheduler_set_precedence(self->scheduler, entry, precedence);
    record->precedence = precedence;
}

static void release_holds(struct records *records, struct record *record, const struct gang *gang)
{
    if (record->hold_patience > 0)
        map_for_each (struct pod_info, entry, &gang->members)
            if (entry->nomination == NOMINATION_PRIVATE)
                cache_nominate(records->cache, entry, NULL);
    record_set_holding(records, record, 0, 0);
}

/* Members that were refused one by one know nothing of the record, but their answers rest on these too. */
static bool follow_standing(struct record *record, struct gang_terms terms, bool has_started)
{
    uint64_t before = record->standing;
    record->standing = hash_combine(map_key(terms.required_topology), has_started ? UINT64_MAX : terms.minimum) | 1;
    return before != 0 && before != record->standing;
}

static int compare_entries(const void *first, const void *second)
{
    return strcmp((*(struct pod_info *const *)first)->pod->meta.name,
                  (*(struct pod_info *const *)second)->pod->meta.name);
}

/* By name, since the order of their addresses differs from run to run. */
static void wake_members(struct plugin_run *self, const struct gang *gang)
{
    cleanup_free void **entries = map_values(&gang->members);
    qsort(entries, gang->members.count, sizeof(*entries), compare_entries);
    for (void **entry = entries; *entry; entry++)
        scheduler_wake_pod(self->scheduler, *entry);
}

static void tend(struct plugin_run *self, struct record *record, const struct gang *gang)
{
    struct records *records = self->shared;
    struct gang_terms terms = gang_terms(self->cache, gang);
    uint32_t minimum = terms.minimum;
    bool has_started = gang->n_placed > 0 && gang->n_placed >= minimum;
    if (has_started || (minimum <= 1 && record->must_wake)) /* Its members may be ordinary pods from now on. */
        release_holds(records, record, gang);
    if (has_started)
        record->refused_since = record->rests_until = record->quiet_until = record->n_shifts = 0;
    stand_ins_post(self, record, gang);
    record_set_precedence(self, record, gang);
    if (follow_standing(record, terms, has_started) || (record->is_refused && record->must_wake)) {
        wake_members(self, gang);
        record->is_refused &= !has_started;
    }
    record->must_wake = false;
}

void records_tend(struct plugin_run *self)
{
    struct records *records = self->shared;
    musters_disband(records);
    for (struct record *record; (record = list_first(&records->dirty, struct record, dirty_link));) {
        list_remove(&records->dirty, &record->dirty_link);
        record->is_dirty = false;
        const struct gang *gang = cache_find_gang(self->cache, record->key);
        if (gang)
            tend(self, record, gang);
        else
            forget(records, record);
    }
    stand_ins_expire(self);
}

/* Following the holders between their attempts. */
#include <sys/param.h>

#include "api/job.h"
#include "plugins/gangs/gangs.h"

struct holds *holds_of(const struct plugin_run *self)
{
    return &((struct gang_trackers *)self->shared)->holds;
}

static struct list *list_for(struct holds *holds, enum holder_state state)
{
    return state == HOLDER_RESTING ? &holds->resting : state == HOLDER_IN_LINE ? &holds->in_line : &holds->active;
}

static void destroy(struct holder *holder)
{
    object_unref(holder->pod);
    map_free(&holder->awaited);
    free(holder);
}

void holds_free(struct holds *holds)
{
    map_for_each (struct holder, holder, &holds->by_key)
        destroy(holder);
    map_free(&holds->by_key);
    map_free(&holds->outlasting);
    map_free(&holds->hopeless);
    map_free(&holds->changed_jobs);
}

uint64_t lone_holder_key(const struct pod_info *entry)
{
    const struct gang *gang = gang_of(entry);
    return gang && gang_shortfall(gang) > 0 ? ~gang_key(gang->ns, gang->name, gang->kind) : pod_key(entry->pod);
}

bool holder_is_active(const struct holds *holds, uint64_t key)
{
    const struct holder *holder = map_get(&holds->by_key, key);
    return holder && holder->state >= HOLDER_WOKEN;
}

struct pod_info *holder_find_pod(const struct cache *cache, const struct holder *holder)
{
    struct pod_info *entry = cache_find_pod(cache, holder->pod->meta.uid);
    if (!entry || entry->node || !entry->pending || nominated_node_name(entry))
        return NULL;
    const struct gang *gang = gang_of(entry);
    if (!holder->is_gang)
        return lone_holder_key(entry) == holder->key ? entry : NULL;
    return gang && gang_shortfall(gang) > 0 && gang_key(gang->ns, gang->name, gang->kind) == holder->key ? entry : NULL;
}

/* A gang's precedence is its tracker's to set. */
static void set_precedence(struct plugin_run *self, const struct holder *holder)
{
    const struct gang *gang = holder->is_gang ? cache_find_gang(self->cache, holder->key) : NULL;
    struct pod_info *entry = holder->is_gang ? NULL : cache_find_pod(self->cache, holder->pod->meta.uid);
    if (gang)
        gang_tracker_set_precedence(self, gang_tracker_of(self->shared, gang), gang);
    else if (entry)
        scheduler_set_precedence(self->scheduler, entry,
                                 holder->state >= HOLDER_WOKEN ? PRECEDENCE_STARVING : PRECEDENCE_NONE);
}

void holder_set_state(struct plugin_run *self, struct holder *holder, enum holder_state state)
{
    struct holds *holds = holds_of(self);
    enum holder_state before = holder->state;
    if (before == state)
        return;
    list_remove(list_for(holds, before), &holder->link);
    list_append(list_for(holds, state), &holder->link);
    holder->state = state;
    holds->n_gangs += holder->is_gang * ((state == HOLDER_HOLDING) - (before == HOLDER_HOLDING));
    if (before == HOLDER_HOLDING) {
        holder_count_as_held(self, holder, 0);
        map_free(&holder->awaited);
        holder->terms = (struct hold_terms){ 0 };
        holder->largest_idle = holder->choice_interval = 0;
        holder->idle_fraction = 0;
        holds->are_notices_stale = true;
    }
    if (before >= HOLDER_WOKEN && state < HOLDER_WOKEN) {
        holds->must_wake_next = true;
        scheduler_set_timer(self, 0);
    }
    if ((before >= HOLDER_WOKEN) != (state >= HOLDER_WOKEN))
        set_precedence(self, holder);
}

void holder_wake(struct plugin_run *self, const struct holder *holder)
{
    struct pod_info *entry = cache_find_pod(self->cache, holder->pod->meta.uid);
    if (entry)
        scheduler_wake_pod(self->scheduler, entry);
}

void holds_drop(struct plugin_run *self, uint64_t key)
{
    struct holds *holds = holds_of(self);
    struct holder *holder = map_get(&holds->by_key, key);
    if (!holder)
        return;
    holder_set_state(self, holder, HOLDER_RESTING);
    list_remove(&holds->resting, &holder->link);
    map_remove(&holds->by_key, key);
    destroy(holder);
}

/* Waiting for longer would have worked, so those that this pod has deterred will. */
static void note_exit(struct plugin_run *self, const struct pod *pod)
{
    struct holds *holds = holds_of(self);
    int64_t since = (intptr_t)map_remove(&holds->outlasting, pod_key(pod)), now = scheduler_now(self->scheduler);
    if (since == 0)
        return;
    self->cache->work += holds->by_key.count;
    map_for_each (struct holder, holder, &holds->by_key) {
        if (!holder->is_deterred)
            continue;
        holder->longest_wait = MAX(holder->longest_wait, now - MAX(since, holder->first_wanted));
        if (holder->state == HOLDER_RESTING && holder->resumes_at <= now) {
            holder_set_state(self, holder, HOLDER_IN_LINE);
            holds->must_wake_next = true;
        }
    }
    scheduler_set_timer(self, 0);
}

/* NULL unless the change gives a Job another deadline. */
static const struct object *job_with_new_deadline(const struct change *change)
{
    static const struct job none;
    const struct job *before = change->before ? (const struct job *)change->before : &none,
                     *after = change->after ? (const struct job *)change->after : &none;
    bool is_same = before->deadline_seconds == after->deadline_seconds &&
                   (before->started == after->started || after->deadline_seconds == 0);
    return is_same ? NULL : change->after ? change->after : change->before;
}

static bool outdates(const struct cache *cache, const struct holder *holder, const struct change *change)
{
    const struct pod *pod = change->pod_after ? change->pod_after : change->pod_before;
    bool is_awaited = map_get(&holder->awaited, pod_key(pod)),
         is_near = map_get(&holder->awaited, map_key(change->node));
    if (change->what == CHANGE_POD_DEADLINE)
        return (is_awaited || is_near) && cache_time_limit(cache, pod) > 0;
    if (change->what == CHANGE_POD_REMOVED)
        return is_awaited || is_near;
    if (holder->terms.latest_start == 0)
        return false;
    if (change->what == CHANGE_POD_PLACED)
        return is_near && cache_latest_end(cache, cache_find_pod(cache, pod->meta.uid)) > holder->terms.latest_start;
    return is_awaited;
}

void holds_observe(struct plugin_run *self, const struct change *change)
{
    struct holds *holds = holds_of(self);
    if (change->what == CHANGE_POD_REMOVED && !change->is_nominee && holds->outlasting.count > 0)
        note_exit(self, change->pod_before);
    if (holds->active.count == 0)
        return;
    const struct object *job = change->what == CHANGE_OBJECT(KIND_JOB) ? job_with_new_deadline(change) : NULL;
    bool is_of_placed_pod = change->node && !change->is_nominee;
    self->cache->work += 4 * (int64_t)holds->active.count;
    list_for_each (struct holder, holder, &holds->active, link) {
        if (job && holder->terms.latest_start)
            map_put(&holds->changed_jobs, name_key(job->ns, job->name), holds);
        if (job ? map_get(&holder->awaited, name_key(job->ns, job->name)) != NULL
                : is_of_placed_pod && outdates(self->cache, holder, change))
            holder->is_outdated = true;
    }
    /* A Queue that is back within its share may be due a hold. */
    holds->must_wake_next |= is_of_placed_pod && change->what == CHANGE_POD_REMOVED && self->cache->queues.count > 0;
    holds->must_review = true;
    scheduler_set_timer(self, 0);
}

static void set_terms(struct plugin_run *self, const struct holder *holder, struct pod_info *entry)
{
    const struct gang *gang = holder->is_gang ? gang_of(entry) : NULL;
    if (!gang) {
        cache_set_hold_terms(self->cache, entry, holder->terms);
        return;
    }
    cleanup_free void **members = gang_members_by_name(gang);
    for (struct pod_info **member = (struct pod_info **)members; *member; member++)
        if (reservation_is_hold((*member)->reservation))
            cache_set_hold_terms(self->cache, *member, holder->terms);
    min_resources_reserve(self, gang_tracker_of(self->shared, gang), gang);
}

/* It lends nothing from when it may be able to start until it has tried, or a short pod could take the room first. */
static void review(struct plugin_run *self, struct holder *holder, struct pod_info *entry)
{
    struct hold_terms before = holder->terms;
    holder->terms.lends &= !holder->is_outdated;
    holder_weigh_share(self, holder, entry);
    if (holder->terms.lends != before.lends || holder->terms.is_over_share != before.is_over_share)
        set_terms(self, holder, entry);
    holds_of(self)->must_wake_next |= holder->terms.is_over_share && !before.is_over_share;
    if (holder->is_outdated)
        holder_wake(self, holder);
    holder->is_outdated = false;
}

/* A gang that has lost the member that stood for it makes another attempt, and its tracker releases what it has. */
static void end(struct plugin_run *self, const struct holder *holder)
{
    struct pod_info *entry = holder->is_gang ? NULL : cache_find_pod(self->cache, holder->pod->meta.uid);
    if (entry && reservation_is_hold(entry->reservation) && entry->reservation->hold.sequence == holder->terms.sequence)
        scheduler_withdraw_reservation(self->scheduler, entry);
    if (!holder->is_gang)
        holds_drop(self, holder->key);
}

void holds_update(struct plugin_run *self)
{
    struct holds *holds = holds_of(self);
    int64_t now = scheduler_now(self->scheduler);
    list_for_each (struct holder, holder, &holds->active, link) {
        if (holder->state == HOLDER_WOKEN && holder->turn_ends <= now) {
            holder_set_state(self, holder, HOLDER_RESTING);
        } else if (holder->state == HOLDER_WOKEN) {
            scheduler_set_timer(self, holder->turn_ends);
        }
        if (!holds->must_review)
            continue;
        struct pod_info *entry = holder_find_pod(self->cache, holder);
        if (holder->state == HOLDER_WOKEN && !entry)
            holds_drop(self, holder->key);
        else if (holder->state == HOLDER_HOLDING &&
                 (!entry || (!holder->is_gang && !reservation_is_hold(entry->reservation))))
            end(self, holder);
        else if (holder->state == HOLDER_HOLDING)
            review(self, holder, entry);
    }
    holds->must_review = false;
    if (holds->must_wake_next || holds->by_key.count > 2 * holds->n_after_sweep)
        holds_wake_next(self);
    holds_renew_notices(self);
}

/* A cycle's life: creation, waiting, the requests that it has out, and its end. */
#include "framework/internal.h"

struct call {
    struct link link;
    struct cycle *cycle;
    struct plugin_run *run;
    struct action *action;
    void (*done)(struct plugin_run *self, struct cycle *cycle, const struct reply *reply);
};

struct cycle *cycle_create(struct scheduler *scheduler, struct running_profile *profile, struct pod_info *entry)
{
    size_t runs_size = profile->profile->plugins.count * sizeof(struct plugin_run);
    struct cycle *cycle = xmalloc(sizeof(*cycle) + runs_size);
    *cycle = (struct cycle){
        .pod = object_ref(entry->pod),
        .entry = entry,
        .cache = scheduler->cache,
        .scheduler = scheduler,
        .profile = profile->profile,
        .scratch = &scheduler->scratch,
        .changes_seen = scheduler->n_changes,
        .retry_by = NEVER,
    };
    cycle->started = cycle->point_started = scheduler_now(scheduler);
    budget_begin_turn(cycle);
    memcpy(cycle->runs, profile->runs, runs_size);
    list_append(&scheduler->open_cycles, &cycle->open_link);
    return cycle;
}

void cycle_follow_pod(struct cycle *cycle)
{
    if (cycle->pod == cycle->entry->pod)
        return;
    /* The plugins' state may point into the version that they last saw. */
    arena_defer(&cycle->arena, object_unref, cycle->pod);
    cycle->pod = object_ref(cycle->entry->pod);
}

void cycle_destroy(struct cycle *cycle)
{
    cycle_stop_waiting(cycle);
    bind_barrier_leave(cycle);
    if (cycle->group_cycle)
        group_cycle_destroy(cycle->group_cycle);
    if (!cycle->part_of)
        list_remove(&cycle->scheduler->open_cycles, &cycle->open_link);
    if (cycle->entry->pending && cycle->entry->pending->cycle == cycle)
        cycle->entry->pending->cycle = NULL;
    arena_free(&cycle->arena);
    free(cycle->doubt.reason);
    free(cycle->outcome_text);
    object_unref(cycle->pod);
    free(cycle);
}

static void leave_lists(struct cycle *cycle)
{
    struct scheduler *scheduler = cycle->scheduler;
    if (cycle->has_timer)
        heap_remove(&scheduler->cycle_timers, &cycle->timer);
    if (cycle->resumable)
        list_remove(&scheduler->resumable_cycles, &cycle->resumable_link);
    cycle->has_timer = cycle->resumable = false;
}

void cycle_stop_waiting(struct cycle *cycle)
{
    leave_lists(cycle);
    budget_unpause(cycle);
    cycle->suspended = false;
    cycle->n_waiting = 0;
    for (uint32_t i = 0; i < cycle->profile->plugins.count; i++)
        cycle->runs[i].waiting = false;
    list_for_each (struct call, call, &cycle->calls, link) {
        action_cancel(call->action);
        list_remove(&cycle->calls, &call->link);
        free(call);
    }
}

void cycle_suspend(struct cycle *cycle)
{
    struct scheduler *scheduler = cycle->scheduler;
    leave_lists(cycle);
    cycle->suspended = true;
    if (cycle->n_waiting == 0 || cycle->outcome.code != VERDICT_OK) {
        cycle->resumable = true;
        list_append(&scheduler->resumable_cycles, &cycle->resumable_link);
        return;
    }
    cycle->deadline = NEVER;
    for (const struct plugin_run *run = cycle->runs; run < cycle->runs + cycle->profile->plugins.count; run++) {
        if (run->waiting && run->deadline < cycle->deadline)
            cycle->deadline = run->deadline;
    }
    cycle->has_timer = cycle->deadline != NEVER;
    if (cycle->has_timer)
        heap_push(&scheduler->cycle_timers, &cycle->timer);
}

void cycle_wait_for_framework(struct cycle *cycle)
{
    cycle->n_waiting++;
    cycle_suspend(cycle);
}

void cycle_resume_from_framework(struct cycle *cycle)
{
    cycle->n_waiting--;
    cycle_suspend(cycle);
}

struct verdict cycle_wait(struct cycle *cycle, struct plugin_run *self, int64_t timeout, struct verdict on_timeout)
{
    cycle->n_waiting += !self->waiting;
    cycle->waited_for |= self->bit;
    self->waiting = true;
    self->deadline = timeout == NEVER ? NEVER : scheduler_now(cycle->scheduler) + timeout;
    self->on_timeout = VERDICT(on_timeout.code, arena_strdup(&cycle->arena, on_timeout.reason));
    if (cycle->suspended)
        cycle_suspend(cycle);
    return WAITING;
}

void cycle_resume(struct cycle *cycle, struct plugin_run *self, struct verdict verdict)
{
    if (!self->waiting)
        return;
    self->waiting = false;
    cycle->n_waiting--;
    if (cycle->outcome.code == VERDICT_OK) {
        char *reason = xstrdup(verdict.reason);
        free(cycle->outcome_text);
        cycle->outcome_text = reason;
        cycle->outcome =
            VERDICT(verdict.code == VERDICT_SKIP && cycle->stage != STAGE_BIND ? VERDICT_OK : verdict.code, reason);
        cycle->outcome_from = self;
    }
    if (cycle->suspended)
        cycle_suspend(cycle);
}

static void finish_call(struct action *action, const struct reply *reply)
{
    cleanup_free struct call *call = action->context;
    list_remove(&call->cycle->calls, &call->link);
    call->done(call->run, call->cycle, reply);
}

static bool bind_is_wanted(struct action *action)
{
    struct cycle *cycle = ((struct call *)action->context)->cycle;
    cycle->withdrawn = !binding_holds(cycle);
    return !cycle->withdrawn;
}

void cycle_send(struct cycle *cycle, struct plugin_run *self, struct action *action,
                void (*done)(struct plugin_run *self, struct cycle *cycle, const struct reply *reply))
{
    struct call *call = xmalloc(sizeof(*call));
    *call = (struct call){ .cycle = cycle, .run = self, .action = action, .done = done };
    list_append(&cycle->calls, &call->link);
    action->done = finish_call;
    action->context = call;
    action->is_wanted = cycle->stage == STAGE_BIND ? bind_is_wanted : NULL;
    scheduler_send(cycle->scheduler, action);
}

static bool expires_before(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    return CONTAINER_OF(a, struct cycle, timer)->deadline < CONTAINER_OF(b, struct cycle, timer)->deadline;
}

void cycles_init(struct scheduler *scheduler)
{
    scheduler->cycle_timers = (struct heap){ .before = expires_before };
}

int64_t cycles_next_deadline(const struct scheduler *scheduler)
{
    const struct heap_link *first = heap_first(&scheduler->cycle_timers);
    return first ? CONTAINER_OF(first, struct cycle, timer)->deadline : NEVER;
}

void cycles_expire(struct scheduler *scheduler, int64_t now)
{
    while (cycles_next_deadline(scheduler) <= now) {
        struct cycle *cycle = CONTAINER_OF(heap_first(&scheduler->cycle_timers), struct cycle, timer);
        for (struct plugin_run *run = cycle->runs; run < cycle->runs + cycle->profile->plugins.count; run++)
            if (run->waiting && run->deadline <= now)
                cycle_resume(cycle, run, run->on_timeout);
    }
}

struct cycle *scheduler_find_cycle(struct scheduler *scheduler, const char *uid)
{
    const struct pod_info *entry = cache_find_pod(scheduler->cache, uid);
    return entry && entry->pending ? entry->pending->cycle : NULL;
}

struct plugin_run *cycle_find_run(struct cycle *cycle, const struct plugin *plugin)
{
    for (uint32_t i = 0; i < cycle->profile->plugins.count; i++)
        if (cycle->runs[i].plugin == plugin)
            return &cycle->runs[i];
    return NULL;
}

struct plugin_run *cycle_find_run_at(struct cycle *cycle, enum extension_point point, const struct plugin *plugin)
{
    for_each_run (run, cycle, point)
        if (run->plugin == plugin)
            return run;
    return NULL;
}

int64_t cycle_count_copies(struct cycle *cycle, const struct node_info *node)
{
    int64_t least = INT64_MAX;
    for_each_run (run, cycle, POINT_FILTER) {
        int64_t copies =
            run->plugin->count_copies && !run->skips_filter ? run->plugin->count_copies(run, cycle, node) : INT64_MAX;
        least = copies < least ? copies : least;
    }
    return least;
}

void cycle_narrow_choice(struct cycle *cycle, struct bitset nodes)
{
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->narrow_choice && !run->skips_filter)
            run->plugin->narrow_choice(run, cycle, nodes);
}

void cycle_release_unused(struct cycle *cycle, const struct pod *pod)
{
    for_each_run (run, cycle, POINT_POST_FILTER)
        if (run->plugin->release_unused)
            run->plugin->release_unused(run, pod);
}

struct claimant cycle_claimant(const struct cycle *cycle)
{
    return cycle->part_of ? group_cycle_claimant(cycle->part_of, cycle->entry)
                          : (struct claimant){ .pod = cycle->entry,
                                               .starts_later = cycle->is_making_room,
                                               .ignores_holds = cycle->ignores_holds };
}

struct plugin_run *cycle_evictor(struct cycle *cycle)
{
    for_each_run (run, cycle, POINT_POST_FILTER)
        if (run->plugin->allow_evictions && !cycle->scheduler->only_holds)
            return run;
    return NULL;
}

struct plugin_run *cycle_quota_enforcer(struct cycle *cycle)
{
    if (cache_has_quotas(cycle->cache))
        for_each_run (run, cycle, POINT_PRE_FILTER)
            if (run->plugin->enforces_quotas)
                return run;
    return NULL;
}

bool cycle_allocates_devices(struct cycle *cycle)
{
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->allocates_devices)
            return true;
    return false;
}

struct verdict cycle_blame(struct cycle *cycle, enum extension_point point, const struct plugin_run *run,
                           struct verdict verdict)
{
    return FAILED(arena_printf(cycle->scratch, "running %s plugin \"%s\": %s", extension_point_title(point),
                               run->plugin->name, string_or(verdict.reason, "no reason given")));
}

void cycle_retry_within(struct cycle *cycle, int64_t duration)
{
    int64_t time = scheduler_now(cycle->scheduler) + duration;
    cycle->retry_by = time < cycle->retry_by ? time : cycle->retry_by;
}

void cycle_retry_after_backoff(struct cycle *cycle)
{
    const struct scheduler_options *options = &cycle->scheduler->options;
    int64_t backoff = options->initial_backoff;
    for (uint32_t i = 0; i < cycle->entry->pending->queued.rejections && backoff < options->max_backoff; i++)
        backoff *= 2;
    cycle_retry_within(cycle, backoff < options->max_backoff ? backoff : options->max_backoff);
}

struct bitset cycle_node_set(struct cycle *cycle)
{
    return bitset_in(cycle->scratch, cycle->cache->nodes.n_words);
}

/* Setting the core up, and running its work. */
#include <assert.h>

#include "framework/internal.h"

static void on_change(void *context, const struct change *change)
{
    scheduler_notify(context, change);
}

void scheduler_notify(struct scheduler *scheduler, const struct change *change)
{
    scheduler->n_changes++;
    list_for_each (struct cycle, cycle, &scheduler->paused_cycles, paused_link)
        cycle->budget.missed |= change->what;
    binding_note_change(scheduler->cache, change);
    vec_for_each (run, &scheduler->plugins)
        if ((*run)->plugin->observes & change->what)
            (*run)->plugin->observe(*run, change);
    if (change->what == CHANGE_QUOTA_MOVED) {
        struct pod_info *entry = cache_find_pod(scheduler->cache, change->pod_after->meta.uid);
        pending_follow_quota(scheduler, entry);
        pending_wake(scheduler, entry->pending, "UnschedulablePodUpdate");
    }
    pending_wake_for(scheduler, change);
}

/* Every profile's run of one plugin has the same bit and the same shared state. */
static void start_plugin(struct scheduler *scheduler, struct plugin_run *run)
{
    vec_for_each (first, &scheduler->plugins) {
        if ((*first)->plugin == run->plugin) {
            run->bit = (*first)->bit;
            run->shared = (*first)->shared;
            return;
        }
    }
    run->bit = UINT64_C(1) << scheduler->plugins.count;
    assert(run->bit != NO_NODES_BIT);
    scheduler->plugin_timers[scheduler->plugins.count] = NEVER;
    run->shared = run->plugin->start ? run->plugin->start(run) : NULL;
    scheduler->kinds |= run->plugin->reads;
    scheduler->rationing |= run->plugin->rations_wakes ? run->bit : 0;
    scheduler->local |= run->plugin->could_use ? run->bit : 0;
    vec_push(&scheduler->plugins, run);
}

static struct running_profile start_profile(struct scheduler *scheduler, const struct profile *profile)
{
    struct plugin_run *runs = xcalloc(profile->plugins.count, sizeof(*runs));
    for (uint32_t i = 0; i < profile->plugins.count; i++) {
        const struct profile_plugin *entry = &profile->plugins.items[i];
        runs[i] = (struct plugin_run){ .plugin = entry->plugin,
                                       .args = entry->args,
                                       .weight = entry->weight,
                                       .scheduler = scheduler,
                                       .cache = scheduler->cache };
        if (entry->points)
            start_plugin(scheduler, &runs[i]);
    }
    return (struct running_profile){ .profile = profile, .runs = runs };
}

struct scheduler *scheduler_create(const struct scheduler_options *options, const struct driver *driver)
{
    struct scheduler *scheduler = xcalloc(1, sizeof(*scheduler));
    scheduler->options = *options;
    scheduler->driver = *driver;
    scheduler->next_plugin_timer = NEVER;
    scheduler->kinds = KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE) | KIND_BIT(KIND_PRIORITY_CLASS);
    scheduler->cache = cache_create(on_change, scheduler);
    if (options->emulated_minor)
        cache_set_kubernetes_minor(scheduler->cache, options->emulated_minor);
    cycles_init(scheduler);
    scheduler->profiles = xcalloc(options->n_profiles, sizeof(*scheduler->profiles));
    for (size_t i = 0; i < options->n_profiles; i++)
        scheduler->profiles[i] = start_profile(scheduler, options->profiles[i]);
    const struct running_profile *first = &scheduler->profiles[0];
    scheduler->queue = queue_create(&(struct queue_options){
        .comes_before = run_at(first->profile, first->runs, POINT_QUEUE_SORT, 0)->plugin->queue_sort,
        .compare_turns = pending_compare_turns,
        .initial_backoff = options->initial_backoff,
        .max_backoff = options->max_backoff,
        .max_parked = options->max_parked,
    });
    return scheduler;
}

void scheduler_destroy(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    scheduler->cache->listener = NULL;
    map_for_each (struct pod_info, entry, &scheduler->cache->pods)
        pending_drop(scheduler, entry);
    vacancies_free(scheduler);
    arena_free(&scheduler->scratch);
    vec_for_each (run, &scheduler->plugins)
        if ((*run)->plugin->stop)
            (*run)->plugin->stop((*run)->shared);
    cache_destroy(scheduler->cache);
    queue_destroy(scheduler->queue);
    heap_free(&scheduler->cycle_timers);
    for (size_t i = 0; i < scheduler->options.n_profiles; i++)
        free(scheduler->profiles[i].runs);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        free(scheduler->views[kind].problem);
    vec_free(&scheduler->plugins);
    free(scheduler->profiles);
    free(scheduler);
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

void scheduler_set_timer(struct plugin_run *self, int64_t due)
{
    struct scheduler *scheduler = self->scheduler;
    int64_t *timer = &scheduler->plugin_timers[__builtin_ctzll(self->bit)];
    *timer = earlier(*timer, due);
    scheduler->next_plugin_timer = earlier(scheduler->next_plugin_timer, due);
}

/* A half-listed cluster would mislead the plugins. */
static int64_t next_plugin_timer(const struct scheduler *scheduler)
{
    bool may_run = scheduler->next_plugin_timer != NEVER && !scheduler->draining && scheduler_is_ready(scheduler);
    return may_run ? scheduler->next_plugin_timer : NEVER;
}

void scheduler_run_timers(struct scheduler *scheduler)
{
    scheduler->cache->now = scheduler_wall_time(scheduler);
    if (scheduler->cache->queues.count > 0 && scheduler_is_ready(scheduler))
        cache_update_shares(scheduler->cache);
    int64_t now;
    if (next_plugin_timer(scheduler) == NEVER || scheduler->next_plugin_timer > (now = scheduler_now(scheduler)))
        return;
    scheduler->next_plugin_timer = NEVER;
    for (uint32_t i = 0; i < scheduler->plugins.count; i++) {
        if (scheduler->plugin_timers[i] <= now) {
            scheduler->plugin_timers[i] = NEVER;
            scheduler->plugins.items[i]->plugin->on_timer(scheduler->plugins.items[i]);
        }
        scheduler->next_plugin_timer = earlier(scheduler->next_plugin_timer, scheduler->plugin_timers[i]);
    }
}

/* While the view is stale, a cycle goes on only to record a Binding that has succeeded. */
static struct cycle *next_resumable(const struct scheduler *scheduler)
{
    bool ready = scheduler_is_ready(scheduler);
    list_for_each (struct cycle, cycle, &scheduler->resumable_cycles, resumable_link)
        if (ready || (cycle->stage == STAGE_BIND && cycle->outcome.code == VERDICT_OK))
            return cycle;
    return NULL;
}

void scheduler_continue(struct scheduler *scheduler)
{
    int64_t now = scheduler_now(scheduler);
    queue_flush(scheduler->queue, now);
    bind_barriers_retract_broken(scheduler);
    scheduler_run_timers(scheduler);
    vacancies_offer(scheduler);
    cycles_expire(scheduler, now);
    report_send_due(scheduler, now);
    /* Cycles that these resume in turn are left to the next call, so that the driver gets a word in. */
    struct cycle *cycle;
    for (size_t left = scheduler->resumable_cycles.count; left > 0 && (cycle = next_resumable(scheduler)); left--) {
        cycle_stop_waiting(cycle);
        arena_reset(&scheduler->scratch);
        (cycle->part_of ? group_cycle_resume : cycle->stage == STAGE_DECIDE ? attempt_resume : binding_resume)(cycle);
    }
}

bool scheduler_decide_next(struct scheduler *scheduler)
{
    /* Without leave to read nodes, every attempt fails, and says why. */
    bool can_answer =
        scheduler_is_ready(scheduler) || (scheduler->views[KIND_POD].current && scheduler->views[KIND_NODE].refused);
    if (!can_answer || scheduler->draining)
        return false;
    bind_barriers_retract_broken(scheduler);
    scheduler_run_timers(scheduler);
    /* Or a pod of lower priority would take room that parked pods have yet to be offered. */
    vacancies_offer(scheduler);
    arena_reset(&scheduler->scratch);
    struct cycle *paused = budget_next_paused(scheduler);
    if (paused) {
        budget_unpause(paused);
        attempt_resume(paused);
        return true;
    }
    struct queued_pod *next = queue_pop(scheduler->queue);
    if (!next)
        return false;
    scheduler->n_attempts++;
    struct pending *pending = CONTAINER_OF(next, struct pending, queued);
    if (pending->entry->pod->meta.deleting)
        pending_drop(scheduler, pending->entry);
    else if (!pending_gate(scheduler, pending))
        attempt_start(scheduler, pending);
    return true;
}

int64_t scheduler_next_deadline(const struct scheduler *scheduler)
{
    if (next_resumable(scheduler) || vacancies_are_due(scheduler) || scheduler->broken_barriers.count > 0)
        return 0;
    return earlier(earlier(queue_next_flush(scheduler->queue), cycles_next_deadline(scheduler)),
                   earlier(next_plugin_timer(scheduler), report_next_due(scheduler)));
}

void scheduler_drain(struct scheduler *scheduler)
{
    scheduler->draining = true;
    list_for_each (struct cycle, cycle, &scheduler->open_cycles, open_link)
        if (cycle->stage < STAGE_BIND)
            binding_retract(cycle, "shutting down");
        else if (cycle->stage > STAGE_BIND)
            settling_abandon(cycle);
}

size_t scheduler_open_cycles(const struct scheduler *scheduler)
{
    return scheduler->open_cycles.count;
}

bool scheduler_left_doubts(const struct scheduler *scheduler)
{
    return scheduler->left_doubts;
}

struct cache *scheduler_cache(const struct scheduler *scheduler)
{
    return scheduler->cache;
}

const struct scheduler_waits *scheduler_waits(const struct scheduler *scheduler)
{
    return &scheduler->options.waits;
}

int64_t scheduler_exit_margin(const struct scheduler *scheduler)
{
    int64_t longest = 0;
    for (size_t i = 0; i < scheduler->options.n_profiles; i++)
        for_each_run (run, &scheduler->profiles[i], POINT_POST_FILTER)
            if (run->plugin->exit_margin && run->plugin->exit_margin(run->args) > longest)
                longest = run->plugin->exit_margin(run->args);
    return longest > 0 ? longest : DEFAULT_EXIT_MARGIN;
}

int64_t scheduler_selector_budget(const struct scheduler *scheduler)
{
    return scheduler->options.selector_budget;
}

struct plugin_run *scheduler_run_for(const struct plugin_run *self, const struct pod *pod)
{
    const struct running_profile *profile = pending_profile_for(self->scheduler, pod);
    for (uint32_t i = 0; profile && i < profile->profile->plugins.count; i++)
        if (profile->runs[i].bit == self->bit)
            return &profile->runs[i];
    return NULL;
}

void scheduler_set_standby(struct scheduler *scheduler, bool is_standby)
{
    bool took_over = scheduler->is_standby && !is_standby;
    scheduler->is_standby = is_standby;
    if (took_over)
        scheduler_notify(scheduler, &(struct change){ .what = CHANGE_TOOK_OVER });
}

bool scheduler_is_standby(const struct scheduler *scheduler)
{
    return scheduler->is_standby;
}

bool scheduler_has_profile(const struct scheduler *scheduler, const char *name)
{
    for (size_t i = 0; i < scheduler->options.n_profiles; i++)
        if (scheduler->options.profiles[i]->name == name)
            return true;
    return false;
}

int64_t scheduler_now(const struct scheduler *scheduler)
{
    return scheduler->driver.steady_time(scheduler->driver.context);
}

int64_t scheduler_wall_time(const struct scheduler *scheduler)
{
    return scheduler->driver.wall_time(scheduler->driver.context);
}

void scheduler_send(struct scheduler *scheduler, struct action *action)
{
    scheduler->driver.send(scheduler->driver.context, action);
}

void scheduler_record(struct scheduler *scheduler, const struct pod_event *event)
{
    if (scheduler->driver.record)
        scheduler->driver.record(scheduler->driver.context, event);
}

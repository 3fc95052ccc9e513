/* Setting a sandbox up, and running the scheduler in it. */
#include <sys/param.h>

#include "base/atom.h"
#include "base/clock.h"
#include "base/log.h"
#include "sandbox/internal.h"

/* A run gives up after this many turns without a Binding. Every pod may be tried several times in vain, and a paused
 * search takes many turns. */
enum {
    MOST_IDLE_TURNS = 1000000,
    MOST_IDLE_TURNS_PER_POD = 100
};

static void send_action(void *sandbox, struct action *action)
{
    vec_push(&((struct sandbox *)sandbox)->outbox, action);
}

static int64_t steady_time(void *sandbox)
{
    return ((const struct sandbox *)sandbox)->now;
}

static int64_t wall_time(void *sandbox)
{
    return sandbox_wall_time(sandbox);
}

void sandbox_start(struct sandbox *sandbox, const struct scheduler_options *options)
{
    sandbox->scheduler = scheduler_create(
        options, &(struct driver){ send_action, sandbox->record, steady_time, wall_time, sandbox, NULL });
    sandbox->cache = scheduler_cache(sandbox->scheduler);
}

void sandbox_stop(struct sandbox *sandbox)
{
    scheduler_destroy(take_ptr(&sandbox->scheduler));
    sandbox->cache = NULL;
    vec_for_each (action, &sandbox->outbox)
        action_finish(*action, &(struct reply){ .message = "cancelled", .body = "" });
    vec_free(&sandbox->outbox);
}

void sandbox_free(struct sandbox *sandbox)
{
    sandbox_stop(sandbox);
    vec_for_each (binding, &sandbox->binding_claims)
        object_unref(binding->claim);
    vec_free(&sandbox->binding_claims);
    vec_for_each (preemption, &sandbox->preemptions) {
        object_unref(preemption->victim);
        object_unref(preemption->preemptor);
        atom_unref(preemption->node);
    }
    vec_free(&sandbox->preemptions);
    map_free(&sandbox->n_replacements);
}

struct sandbox *sandbox_create(const struct config *config)
{
    struct sandbox *sandbox = xmalloc(sizeof(*sandbox));
    *sandbox = (struct sandbox){ .now = SECOND, .wall_at_zero = clock_wall() - SECOND, .pod_store = &cached_pods };
    struct scheduler_options options = config->scheduler;
    options.serves_all = true;
    options.waits = (struct scheduler_waits){ 0 };
    options.selector_budget *= 30; /* A simulation makes no next attempt, and holds up nobody. */
    sandbox_start(sandbox, &options);
    return sandbox;
}

void sandbox_destroy(struct sandbox **sandbox)
{
    cleanup_free struct sandbox *ended = take_ptr(sandbox);
    if (ended)
        sandbox_free(ended);
}

void sandbox_continue(struct sandbox *sandbox)
{
    bind_due_claims(sandbox);
    scheduler_continue(sandbox->scheduler);
}

int64_t sandbox_next_deadline(const struct sandbox *sandbox)
{
    int64_t deadline = scheduler_next_deadline(sandbox->scheduler);
    vec_for_each (binding, &sandbox->binding_claims)
        deadline = MIN(deadline, binding->due);
    return deadline;
}

bool sandbox_advance(struct sandbox *sandbox, int64_t end)
{
    if (sandbox->now >= end)
        return false;
    int64_t deadline = sandbox_next_deadline(sandbox);
    sandbox->now = MAX(sandbox->now, MIN(deadline, end));
    return true;
}

/* Answering one may send another. */
static bool serve_outbox(struct sandbox *sandbox, bool only_requests)
{
    action_list *outbox = &sandbox->outbox;
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < outbox->count; i++) {
        if (only_requests && outbox->items[i]->type != ACTION_REQUEST)
            outbox->items[n_kept++] = outbox->items[i];
        else
            sandbox_serve(sandbox, outbox->items[i]);
    }
    bool has_served = n_kept < outbox->count;
    outbox->count = n_kept;
    return has_served;
}

/* False if it found nothing to do. */
static bool take_turn(struct sandbox *sandbox)
{
    serve_outbox(sandbox, false);
    sandbox_continue(sandbox);
    if (sandbox->outbox.count > 0)
        return true;
    bool has_decided = scheduler_decide_next(sandbox->scheduler);
    sandbox->n_attempts += has_decided;
    return has_decided || sandbox->outbox.count > 0 || sandbox_next_deadline(sandbox) <= sandbox->now ||
           bind_awaited_claims(sandbox);
}

/* It ends, because a pod is bound again only after an eviction, and `cached_pods` limits its replacements. */
void sandbox_run(struct sandbox *sandbox, void (*on_progress)(size_t n_attempts))
{
    size_t most_idle = MOST_IDLE_TURNS + MOST_IDLE_TURNS_PER_POD * (size_t)sandbox->cache->pods.count, n_idle = 0;
    for (size_t n_bindings = sandbox->n_bindings; take_turn(sandbox); n_bindings = sandbox->n_bindings) {
        if (on_progress)
            on_progress(sandbox->n_attempts);
        if (sandbox->work_limit > 0 && sandbox->cache->work > sandbox->work_limit)
            return;
        n_idle = sandbox->n_bindings > n_bindings ? 0 : n_idle + 1;
        if (n_idle > most_idle) {
            log_warning("The simulation was cut short because it made no progress, so a pending pod may yet fit");
            return;
        }
    }
}

void sandbox_complete_claims(struct sandbox *sandbox)
{
    do
        sandbox_continue(sandbox);
    while (serve_outbox(sandbox, true) || bind_awaited_claims(sandbox));
}

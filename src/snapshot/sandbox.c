#include "snapshot/sandbox.h"

#include "base/atom.h"
#include "base/clock.h"
#include "framework/cycle.h"
#include "snapshot/device_claims.h"

static void send_action(void *context, struct action *action)
{
    vec_push(&((struct sandbox *)context)->outbox, action);
}

static void record_event(void *context, const struct pod_event *event)
{
    struct sandbox *sandbox = context;
    const struct pod_info *victim = event->related ? cache_find_pod(sandbox->cache, event->pod->meta.uid) : NULL;
    if (victim && victim->node && string_equals(event->reason, "Preempted"))
        vec_push(&sandbox->preemptions, (struct preemption){ object_ref(event->pod), object_ref(event->related),
                                                             atom_ref(victim->node->name) });
}

static int64_t steady_time(UNUSED void *context)
{
    return SECOND;
}

static int64_t wall_time(void *context)
{
    return ((const struct sandbox *)context)->wall;
}

/* Pods come last, so that no PriorityClass or node has to go over them again. */
void sandbox_load(struct sandbox *sandbox, const struct snapshot *snapshot)
{
    for (enum kind kind = KIND_COUNT; kind-- > 0;)
        vec_for_each (object, &snapshot->objects[kind])
            scheduler_put(sandbox->scheduler, *object);
}

struct sandbox *sandbox_create(const struct config *config, const struct snapshot *snapshot)
{
    struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));
    struct scheduler_options options = config->scheduler;
    options.alone = options.serves_all = true;
    options.waits = (struct scheduler_waits){ 0 };
    options.selector_budget *= 30; /* A simulation makes no next attempt, and holds up nobody. */
    sandbox->wall = clock_wall();
    sandbox->scheduler =
        scheduler_create(&options, &(struct driver){ send_action, record_event, steady_time, wall_time, sandbox });
    sandbox->cache = scheduler_cache(sandbox->scheduler);
    scheduler_view_listing(sandbox->scheduler, KIND_POD);
    sandbox_load(sandbox, snapshot);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (snapshot->problems[kind])
            scheduler_view_unavailable(sandbox->scheduler, kind, snapshot->problems[kind], true);
        else
            scheduler_view_current(sandbox->scheduler, kind);
    }
    return sandbox;
}

void sandbox_release_claims(struct sandbox *sandbox, const struct pod *pod)
{
    for (size_t i = 0; pod->claims && i < pod->claims->count; i++) {
        const struct object *left = claim_without_pod(
            cache_find_object(sandbox->cache, KIND_RESOURCE_CLAIM, pod->meta.ns, pod->claims->items[i].claim), pod);
        if (left)
            scheduler_put(sandbox->scheduler, left);
        object_unref(left);
    }
}

const char *sandbox_missing_template(const struct sandbox *sandbox, const struct pod *pod, struct arena *arena)
{
    for (size_t i = 0; pod->claims && i < pod->claims->count; i++) {
        const char *name = pod->claims->items[i].claim ? NULL : pod->claims->items[i].template_name;
        if (!name || cache_find_object(sandbox->cache, KIND_CLAIM_TEMPLATE, pod->meta.ns, name))
            continue;
        const char *problem = scheduler_view_problem(sandbox->scheduler, KIND_CLAIM_TEMPLATE);
        return arena_printf(arena, "ResourceClaimTemplate %s/%s %s%s", pod->meta.ns, name,
                            problem ? "cannot be read: " : "does not exist", string_or(problem, ""));
    }
    return NULL;
}

static void answer(struct sandbox *sandbox, struct action *action)
{
    bool is_sent = !action_is_cancelled(action);
    const struct pod *leaving = is_sent && action->type == ACTION_DELETE ? object_ref(action->pod) : NULL;
    action_finish(action, &(struct reply){ .status = is_sent ? 200 : 0, .message = "", .body = "" });
    if (!leaving)
        return;
    scheduler_delete(sandbox->scheduler, &leaving->meta);
    sandbox_release_claims(sandbox, leaving);
    if (leaving->owner_kind != OWNER_NONE && leaving->owner_kind != OWNER_NODE && !leaving->meta.deleting) {
        struct pod *replacement = pod_clone(leaving, NULL);
        scheduler_put(sandbox->scheduler, &replacement->meta);
        object_unref(replacement);
    }
    object_unref(leaving);
}

/* Answering one may send another. */
static void answer_all(struct sandbox *sandbox)
{
    for (uint32_t i = 0; i < sandbox->outbox.count; i++)
        answer(sandbox, sandbox->outbox.items[i]);
    sandbox->outbox.count = 0;
}

void sandbox_run(struct sandbox *sandbox, void (*on_progress)(size_t n_attempts))
{
    for (bool has_decided = true; has_decided || sandbox->outbox.count > 0 ||
                                  scheduler_next_deadline(sandbox->scheduler) <= steady_time(sandbox);) {
        answer_all(sandbox);
        scheduler_continue(sandbox->scheduler);
        has_decided = scheduler_decide_next(sandbox->scheduler);
        sandbox->n_attempts += has_decided;
        if (on_progress)
            on_progress(sandbox->n_attempts);
    }
}

void sandbox_destroy(struct sandbox **sandbox)
{
    cleanup_free struct sandbox *ended = take_ptr(sandbox);
    if (!ended)
        return;
    scheduler_destroy(ended->scheduler);
    answer_all(ended); /* They have all been cancelled. */
    vec_for_each (preemption, &ended->preemptions) {
        object_unref(preemption->victim);
        object_unref(preemption->preemptor);
        atom_unref(preemption->node);
    }
    vec_free(&ended->preemptions);
    vec_free(&ended->outbox);
}

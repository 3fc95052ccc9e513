#include "core/rig.h"

#include "base/atom.h"
#include "core/decoded.h"

#define WALL_AT_START (INT64_C(1800000000) * SECOND)

_Static_assert(offsetof(struct rig, n_attempts) == offsetof(struct rig, sandbox.n_attempts), "the members must match");

static int n_rigs;

static struct rig *rig_of(struct sandbox *sandbox)
{
    return CONTAINER_OF(sandbox, struct rig, sandbox);
}

static void record_event(void *sandbox, const struct pod_event *event)
{
    struct rig *rig = rig_of(sandbox);
    text_printf(&rig->events, "%s %s: %s;", event->reason, event->pod->meta.name,
                event->note ? event->note : event->bound_to);
}

static struct stored_pod *find_pod(const struct rig *rig, const char *name)
{
    vec_for_each (pod, &rig->pods)
        if (!(*pod)->gone && string_equals((*pod)->name, name))
            return *pod;
    return NULL;
}

static bool read_pod(struct sandbox *sandbox, UNUSED const char *ns, const char *name, UNUSED const char *uid,
                     struct pod_state *state)
{
    const struct stored_pod *pod = find_pod(rig_of(sandbox), name);
    if (pod)
        *state = (struct pod_state){ .uid = pod->name,
                                     .version = pod->shown ? pod->shown->version : NULL,
                                     .node = pod->node,
                                     .nominated = pod->nominated,
                                     .reason = pod->reason,
                                     .message = pod->message,
                                     .gone_by = pod->gone_by,
                                     .is_victim = pod->is_victim };
    return pod != NULL;
}

/* A deleted pod stays until the test calls rig_delete_pod(). */
static void write_pod(struct sandbox *sandbox, const struct action *action, const struct pod_state *state)
{
    struct rig *rig = rig_of(sandbox);
    struct stored_pod *pod = find_pod(rig, state->uid);
    pod->node = arena_strdup(&rig->arena, state->node);
    pod->nominated = arena_strdup(&rig->arena, state->nominated);
    pod->reason = arena_strdup(&rig->arena, state->reason);
    pod->message = arena_strdup(&rig->arena, state->message);
    pod->gone_by = state->gone_by;
    pod->is_victim = state->is_victim;
    pod->n_verdicts += action->type == ACTION_VERDICT;
    rig_show(rig, pod);
}

static const struct pod_store stored_pods = { read_pod, write_pod };

struct rig *rig_configure(const char *profile)
{
    struct rig *rig = xcalloc(1, sizeof(*rig));
    struct error err;
    const char *text = arena_printf(&rig->arena, "{apiVersion: %s, kind: %s, profiles: [{schedulerName: berth, %s}]}",
                                    CONFIG_API_VERSION, CONFIG_KIND, profile);
    rig->config = config_load(&(struct config_source){ .text = text }, &err);
    if (!rig->config)
        fail_msg("%s", err.message);
    rig->sandbox = (struct sandbox){
        .now = SECOND, .wall_at_zero = WALL_AT_START, .pod_store = &stored_pods, .record = record_event
    };
    n_rigs++;
    return rig;
}

void rig_start(struct rig *rig)
{
    sandbox_start(&rig->sandbox, &rig->config->scheduler);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (!(rig->unlisted & KIND_BIT(kind)))
            scheduler_view_current(rig->scheduler, kind);
}

struct rig *rig_create(const char *profile)
{
    struct rig *rig = rig_configure(profile);
    rig_start(rig);
    return rig;
}

static object_list list_all_but_pods(const struct cache *cache)
{
    object_list objects = { 0 };
    bitset_for_each (slot, cache->nodes)
        vec_push(&objects, object_ref(&cache->by_slot[slot]->object->meta));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct object *object;
        for (uint32_t cursor = 0; (object = cache_next_object(cache, kind, &cursor));)
            vec_push(&objects, object_ref(object));
    }
    return objects;
}

static void list_pod(struct rig *rig, struct stored_pod *pod)
{
    if (!pod->shown_gone || !pod->gone)
        rig_show(rig, pod);
}

void rig_restart(struct rig *rig, bool backwards)
{
    object_list objects = list_all_but_pods(rig->cache);
    sandbox_stop(&rig->sandbox);
    rig->watch_stalled = false;
    rig_start(rig);
    scheduler_view_listing(rig->scheduler, KIND_POD);
    for (uint32_t i = 0; i < rig->pods.count; i++)
        list_pod(rig, rig->pods.items[backwards ? rig->pods.count - 1 - i : i]);
    for (uint32_t i = 0; i < objects.count; i++) {
        const struct object *object = objects.items[backwards ? objects.count - 1 - i : i];
        scheduler_put(rig->scheduler, object);
        object_unref(object);
    }
    vec_free(&objects);
    scheduler_view_current(rig->scheduler, KIND_POD);
}

void rig_destroy(struct rig *rig)
{
    sandbox_free(&rig->sandbox);
    vec_for_each (pod, &rig->pods)
        object_unref((*pod)->shown);
    vec_free(&rig->pods);
    text_free(&rig->events);
    text_free(&rig->patches);
    config_destroy(rig->config);
    arena_free(&rig->arena);
    free(rig);
    if (--n_rigs == 0)
        assert_int_equal(atom_count(), 0);
}

void rig_destroy_indirect(struct rig **rig)
{
    rig_destroy(*rig);
}

static struct object *object_of(enum kind kind, const void *message)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    struct object *object = object_from_message(kind, message, &scratch, &err);
    if (!object)
        fail_msg("%s", err.message);
    return object;
}

static struct object *parse(enum kind kind, const char *text)
{
    return object_of(kind, decoded(kind_info(kind)->message, text));
}

void rig_put(struct rig *rig, enum kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cleanup_free char *text = xvasprintf(format, arguments);
    va_end(arguments);
    struct object *object = parse(kind, text);
    scheduler_put(rig->scheduler, object);
    object_unref(object);
}

void rig_delete(struct rig *rig, enum kind kind, const char *ns, const char *name)
{
    cleanup_free char *text = xasprintf("{metadata: {name: %s, namespace: %s}}", name, string_or(ns, "default"));
    struct object *object = parse(kind, text);
    scheduler_delete(rig->scheduler, object);
    object_unref(object);
}

void rig_node(struct rig *rig, const char *name, const char *allocatable, const char *labels, const char *spec)
{
    rig_put(
        rig, KIND_NODE,
        "{metadata: {name: %s, labels: {kubernetes.io/hostname: %s, %s}}, spec: {%s}, status: {allocatable: {%s%s}}}",
        name, name, labels, spec, strstr(allocatable, "pods") ? "" : "pods: 110, ", allocatable);
}

static Time *time_or(int64_t time, Time *otherwise, struct arena *arena)
{
    if (time == 0)
        return otherwise;
    Time *message = message_create(&time__descriptor, arena);
    message->has_seconds = true;
    message->seconds = time / SECOND;
    return message;
}

static PodStatus *status_of(const struct stored_pod *pod, struct arena *arena)
{
    PodStatus *status =
        arena_copy(arena, decoded(&pod_status__descriptor, string_or(pod->status, "")), sizeof(*status));
    status->nominated_node_name = (char *)pod->nominated;
    PodCondition **given = status->conditions;
    status->conditions = arena_array(arena, PodCondition *, status->n_conditions + 2);
    for (size_t i = 0; i < status->n_conditions; i++)
        status->conditions[i] = given[i];
    const PodCondition victim = { .type = "DisruptionTarget", .status = "True", .reason = "PreemptionByScheduler" };
    const PodCondition verdict = {
        .type = "PodScheduled", .status = "False", .reason = (char *)pod->reason, .message = (char *)pod->message
    };
    if (pod->is_victim)
        status->conditions[status->n_conditions++] = arena_copy(arena, &victim, sizeof(victim));
    if (pod->reason)
        status->conditions[status->n_conditions++] = arena_copy(arena, &verdict, sizeof(verdict));
    return status;
}

static struct object *next_version(struct rig *rig, const struct stored_pod *pod, enum kind kind)
{
    cleanup_arena struct arena scratch = { 0 };
    ObjectMeta meta = *(const ObjectMeta *)decoded(&object_meta__descriptor, pod->metadata);
    meta.name = meta.uid = (char *)pod->name;
    meta.resource_version = arena_printf(&scratch, "%u", ++rig->version);
    meta.creation_timestamp = time_or(pod->created, meta.creation_timestamp, &scratch);
    meta.deletion_timestamp = time_or(pod->gone_by, meta.deletion_timestamp, &scratch);
    PodSpec spec = *(const PodSpec *)decoded(&pod_spec__descriptor, pod->spec);
    spec.node_name = (char *)string_or(pod->node, spec.node_name);
    spec.scheduler_name = (char *)string_or(spec.scheduler_name, "berth");
    return object_of(kind, &(Pod){ .metadata = &meta, .spec = &spec, .status = status_of(pod, &scratch) });
}

void rig_show(struct rig *rig, struct stored_pod *pod)
{
    pod->is_behind = rig->watch_stalled;
    if (pod->is_behind)
        return;
    pod->shown_gone = pod->gone;
    object_unref(pod->shown);
    pod->shown = next_version(rig, pod, KIND_POD);
    (pod->gone ? scheduler_delete : scheduler_put)(rig->scheduler, pod->shown);
    pod->entry = cache_find_pod(rig->cache, pod->name);
}

void rig_show_finished(struct rig *rig, struct stored_pod *pod)
{
    pod->finished = next_version(rig, pod, KIND_FINISHED_MEMBER);
    arena_defer(&rig->arena, object_unref, pod->finished);
    scheduler_put(rig->scheduler, pod->finished);
}

struct stored_pod *rig_add(struct rig *rig, struct stored_pod pod)
{
    struct stored_pod *stored = arena_copy(&rig->arena, &pod, sizeof(pod));
    vec_push(&rig->pods, stored);
    rig_show(rig, stored);
    return stored;
}

struct stored_pod *rig_resident(struct rig *rig, const char *name, const char *node, const char *requests,
                                const char *metadata, const char *spec)
{
    struct arena *arena = &rig->arena;
    spec = strstr(spec, "containers:")
               ? arena_strdup(arena, spec)
               : arena_printf(arena, "containers: [{name: c, resources: {requests: {%s}}}], %s", requests, spec);
    return rig_add(rig, (struct stored_pod){ .name = arena_strdup(arena, name),
                                             .node = arena_strdup(arena, node),
                                             .metadata = arena_strdup(arena, metadata),
                                             .spec = spec });
}

struct stored_pod *rig_pod(struct rig *rig, const char *name, const char *requests, const char *metadata,
                           const char *spec)
{
    return rig_resident(rig, name, NULL, requests, metadata, spec);
}

void rig_delete_pod(struct rig *rig, struct stored_pod *pod)
{
    pod->gone = true;
    rig_show(rig, pod);
}

bool rig_decide(struct rig *rig)
{
    return rig->decide ? rig->decide(rig) : scheduler_decide_next(rig->scheduler);
}

void rig_step(struct rig *rig)
{
    for (int turns = 0;; turns++) {
        assert_true(turns < 100000); /* The scheduler must not spin. */
        sandbox_continue(&rig->sandbox);
        if (rig_decide(rig))
            rig->n_attempts++;
        else if (sandbox_next_deadline(&rig->sandbox) > rig->now)
            return;
    }
}

struct action *rig_take(struct rig *rig, enum action_type type)
{
    assert_true(rig->outbox.count > 0);
    struct action *action = rig->outbox.items[0];
    assert_int_equal(action->type, type);
    memmove(rig->outbox.items, rig->outbox.items + 1, --rig->outbox.count * sizeof(*rig->outbox.items));
    return action;
}

static bool is_refused(const struct rig *rig, const struct action *action)
{
    return action->type == ACTION_BIND && rig->bind_status && find_pod(rig, action->pod->meta.name);
}

static bool is_patch(const struct action *action)
{
    return action->type == ACTION_REQUEST && action->body;
}

void rig_apply(struct rig *rig, const struct action *action)
{
    if (!is_refused(rig, action) && (!is_patch(action) || rig->applies_patches))
        sandbox_apply(&rig->sandbox, action);
}

void rig_answer(struct action *action, int status)
{
    action_finish(action,
                  &(struct reply){
                      .status = status, .uncertain = status == 0 || status >= 500, .message = "refused", .body = "" });
}

void rig_serve(struct rig *rig, struct action *action)
{
    bool is_sent = !action_is_cancelled(action);
    if (is_sent && is_patch(action))
        text_printf(&rig->patches, "%s %s;", action->path, action->body);
    if (is_sent && is_refused(rig, action))
        rig_answer(action, rig->bind_status);
    else if (is_sent && is_patch(action) && !rig->applies_patches)
        rig_answer(action, 200);
    else
        sandbox_serve(&rig->sandbox, action);
}

void rig_settle(struct rig *rig)
{
    for (int turns = 0; rig_step(rig), rig->outbox.count > 0; turns++) {
        assert_true(turns < 100000);
        rig_serve(rig, rig_take(rig, rig->outbox.items[0]->type));
    }
}

void rig_pass(struct rig *rig, int64_t duration)
{
    int64_t end = rig->now + duration;
    do
        rig_settle(rig);
    while (sandbox_advance(&rig->sandbox, end));
}

int64_t rig_cpu_charged(const struct rig *rig, const char *node)
{
    return rig->cache->columns.cpu->requested[cache_find_node(rig->cache, atom_find(node))->slot];
}

const char *rig_outcome(const struct stored_pod *pod)
{
    return string_or(pod->node, string_or(pod->message, "pending"));
}

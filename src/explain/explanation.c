#include "explain/explanation.h"

#include "base/clock.h"
#include "cache/device_claims.h"
#include "explain/selection.h"
#include "snapshot/device_claims.h"

/* A running scheduler has said something of a pod by then. */
#define ANSWERED_WITHIN (30 * SECOND)

void explanation_submit(struct explanation *explanation, const Pod *message)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    Pod *unbound = message_copy(message, &scratch);
    unbound->spec = unbound->spec ? unbound->spec : message_create(&pod_spec__descriptor, &scratch);
    if (!string_is_empty(unbound->spec->node_name))
        unbound->status = status_with_claims_only(unbound->status, &scratch);
    unbound->spec->node_name = NULL;
    unbound->metadata->deletion_timestamp = NULL;
    struct pod *pod = (struct pod *)object_from_message(KIND_POD, unbound, &scratch, &err);
    pod->finished = false;
    bool is_listed = explanation->listed && message == explanation->message;
    scheduler_put(explanation->sandbox->scheduler, is_listed ? &explanation->listed->meta : &pod->meta);
    explanation->entry = cache_find_pod(explanation->sandbox->cache, pod->meta.uid);
    object_unref(pod);
}

static void PRINTF_LIKE(3, 4) add_cause(struct explanation *explanation, bool holds, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vec_push(&explanation->causes, arena_vprintf(&explanation->arena, format, arguments));
    va_end(arguments);
    explanation->is_held |= holds;
}

static bool has_served_any(const struct cache *cache, const char *scheduler_name)
{
    map_for_each (const struct pod_info, entry, &cache->pods)
        if (entry->pod->common->scheduler_name == scheduler_name &&
            (entry->pod->node_name || (entry->pod->common->verdict_reason && entry->pod->constraints->n_gates == 0)))
            return true;
    return false;
}

static void check_scheduler(struct explanation *explanation)
{
    const struct pod *pod = explanation->entry->pod;
    if (explanation->bound_to || explanation->diagnosis->gate || pod_was_refused(pod))
        return;
    int64_t age = pod->meta.created ? sandbox_wall_time(explanation->sandbox) - pod->meta.created : 0;
    if (!string_equals(pod->common->scheduler_name, "default-scheduler") &&
        !has_served_any(explanation->sandbox->cache, pod->common->scheduler_name))
        add_cause(explanation, false,
                  "Nothing seems to serve its schedulerName, \"%s\": no pod that names it has been bound or refused.",
                  pod->common->scheduler_name);
    else if (age > ANSWERED_WITHIN && explanation->source != POD_FROM_DUMP) /* A dump may be of any age. */
        add_cause(explanation, false, "Nothing seems to serve its schedulerName, \"%s\": it has had no verdict in %s.",
                  pod->common->scheduler_name, duration_format(age / SECOND * SECOND).text);
}

static void check_kubelet(struct explanation *explanation)
{
    const PodStatus *status = OR_EMPTY(explanation->message->status);
    if (!explanation->bound_to || !string_equals(status->phase, "Failed"))
        return;
    explanation->is_rejected = pod_was_rejected(explanation->message);
    add_cause(explanation, false, "%s: %s%s%s",
              explanation->is_rejected ? "The kubelet rejected it" : "It has failed, and will not run again",
              string_or(status->reason, "see its containers' statuses"), string_is_empty(status->message) ? "." : ": ",
              string_or(status->message, ""));
}

static void find_causes(struct explanation *explanation)
{
    check_kubelet(explanation);
    const struct constraints *constraints = explanation->entry->pod->constraints;
    cleanup_text struct text gates = { 0 };
    for (size_t i = 0; i < constraints->n_gates; i++)
        text_join(&gates, ", ", constraints->gates[i]);
    if (explanation->message->metadata->deletion_timestamp)
        add_cause(explanation, true, "It is being deleted.");
    if (gates.length > 0)
        add_cause(explanation, true, "It is held by spec.schedulingGates: %s.", gates.bytes);
    const char *missing = sandbox_missing_template(explanation->sandbox, explanation->entry->pod, &explanation->arena);
    if (missing)
        add_cause(explanation, true, "Its claim cannot be made: %s.", missing);
    else if (explanation->diagnosis->gate && gates.length == 0)
        add_cause(explanation, true, "It is held: %s.", explanation->diagnosis->gate);
    const struct diagnosis *diagnosis = explanation->diagnosis;
    if (diagnosis->gang_refusal)
        add_cause(explanation, true, "Its gang cannot start: %s", diagnosis->gang_refusal);
    if (diagnosis->left_out)
        add_cause(explanation, true, "Its gang would start without it, and then %s", diagnosis->left_out);
    bool has_place = diagnosis->n_planned > 0 && diagnosis->choice;
    bool gang_is_over_quota = diagnosis->gang_refusal && diagnosis->code == REFUSAL_OVER_QUOTA;
    for (const struct obstacle *each = diagnosis->refusals.first; each && !has_place; each = each->next)
        if (!gang_is_over_quota || each->code != REFUSAL_OVER_QUOTA)
            add_cause(explanation, true, "No node can take it: %s.", each->detail);
    check_scheduler(explanation);
}

/* Room that is nearly there is closer than a rule that would have to change. */
static double distance_of(const struct node_finding *node)
{
    double distance = 0;
    for (const struct obstacle *each = node->obstacles.first; each; each = each->next)
        distance += each->shortfall > 0 ? each->shortfall : 0.5;
    return distance;
}

static int compare_nodes(const void *first, const void *second, void *choice)
{
    const struct node_finding *a = *(const struct node_finding *const *)first,
                              *b = *(const struct node_finding *const *)second;
    if (a->fits != b->fits)
        return a->fits ? -1 : 1;
    if (a->node == choice || b->node == choice)
        return a->node == choice ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    if (distance_of(a) != distance_of(b))
        return distance_of(a) < distance_of(b) ? -1 : 1;
    return strcmp(a->node->name, b->node->name);
}

static int compare_groups(const void *first, const void *second)
{
    const struct cause_group *a = first, *b = second;
    return a->count != b->count ? (a->count > b->count ? -1 : 1) : strcmp(a->causes, b->causes);
}

static void join_group(struct explanation *explanation, struct map *places, const struct node_finding *node)
{
    cleanup_text struct text causes = { 0 };
    const char *previous = NULL;
    for (const struct obstacle *each = node->obstacles.first; each; previous = each->cause, each = each->next)
        if (!string_equals(each->cause, previous))
            text_join(&causes, " + ", each->cause);
    uint64_t key = hash_string(text_string(&causes));
    if (!map_get(places, key)) {
        vec_push(&explanation->groups,
                 (struct cause_group){
                     arena_strdup(&explanation->arena, string_or(causes.bytes, "no obstacle of their own")), 0, node });
        map_put(places, key, (void *)(uintptr_t)explanation->groups.count);
    }
    explanation->groups.items[(uintptr_t)map_get(places, key) - 1].count++;
}

static void rank_and_group(struct explanation *explanation)
{
    const struct diagnosis *diagnosis = explanation->diagnosis;
    explanation->ranked = arena_array(&explanation->arena, const struct node_finding *, diagnosis->n_nodes);
    for (size_t i = 0; i < diagnosis->n_nodes; i++)
        explanation->ranked[i] = &diagnosis->nodes[i];
    qsort_r(explanation->ranked, diagnosis->n_nodes, sizeof(*explanation->ranked), compare_nodes,
            (void *)diagnosis->choice);
    cleanup(map_free) struct map places = { 0 };
    for (size_t i = diagnosis->n_fitting; i < diagnosis->n_nodes; i++)
        join_group(explanation, &places, explanation->ranked[i]);
    vec_sort(&explanation->groups, compare_groups);
}

/* The evictions are never answered, so they go no further than the sandbox's outbox. */
static void find_victims(struct explanation *explanation)
{
    struct sandbox *sandbox = explanation->sandbox;
    struct refusal refusal = scheduler_refuse(sandbox->scheduler, explanation->entry, &explanation->arena);
    explanation->refusal = refusal_message(refusal, &explanation->arena);
    explanation->preemption = refusal.preemption;
    if (refusal.hold)
        add_cause(explanation, false, "%s", refusal.hold);
    vec_for_each (action, &sandbox->outbox)
        if ((*action)->type == ACTION_MARK_VICTIM)
            vec_push(&explanation->victims, (*action)->pod);
    if (explanation_nominee_node(explanation->entry))
        explanation->preempts_on = nominated_node_name(explanation->entry);
    const struct quota *own = explanation->entry->quota;
    if (!own || !scheduler_filters_with(explanation->entry, "CapacityScheduling"))
        return;
    vec_for_each (victim, &explanation->victims) {
        const struct quota *other = cache_quota_of(sandbox->cache, *victim);
        explanation->reclaims |= other != own && (!own->is_queue || (other && other->is_queue));
    }
}

/* Only placing the pod settles which they are, so this comes last. Its Binding is never answered. */
static void find_devices(struct explanation *explanation)
{
    struct pod_info *entry = explanation->entry;
    if (!pod_may_use_devices(explanation->sandbox->cache, entry->pod) || !explanation->diagnosis->choice ||
        explanation->diagnosis->gate)
        return;
    scheduler_attempt_now(explanation->sandbox->scheduler, entry);
    sandbox_complete_claims(explanation->sandbox);
    if (entry->node == explanation->diagnosis->choice)
        explanation->devices = devices_of_pod(explanation->sandbox->cache, entry->pod, &explanation->arena);
}

/* Two pods cannot share a name, so one from a file stands in for the cluster's. */
static void remove_namesake(struct explanation *explanation, const struct snapshot *snapshot)
{
    const struct object *own = &explanation->entry->pod->meta;
    const struct object *other = snapshot_find(snapshot, KIND_POD, own->ns, own->name);
    if (!other || string_equals(other->uid, own->uid))
        return;
    scheduler_delete(explanation->sandbox->scheduler, other);
    sandbox_release_claims(explanation->sandbox, (const struct pod *)other);
}

/* JSON leaves out empty fields that a list in protobuf has, so only the listed copy is seen to be like its gang. */
static const struct pod *find_listed(const struct snapshot *snapshot, const ObjectMeta *meta)
{
    const struct pod *pod = snapshot_find(snapshot, KIND_POD, meta->namespace_, meta->name);
    bool is_same =
        pod && string_equals(pod->meta.uid, meta->uid) && string_equals(pod->meta.version, meta->resource_version);
    return is_same && !pod->node_name && !pod->finished && !pod->meta.deleting ? pod : NULL;
}

/* Holds are not stored. Berth may run under any name, but kube-scheduler's pods do not see them. */
static void plan_holds(const struct explanation *explanation)
{
    struct scheduler *scheduler = explanation->sandbox->scheduler;
    const char *name = explanation->entry->pod->common->scheduler_name;
    if (!explanation->bound_to && (scheduler_has_profile(scheduler, name) || !string_equals(name, "default-scheduler")))
        scheduler_plan_holds(scheduler, name);
}

struct explanation *explanation_create(const struct config *config, const struct snapshot *snapshot, const Pod *pod,
                                       enum pod_source source)
{
    struct explanation *explanation = xcalloc(1, sizeof(*explanation));
    explanation->sandbox = snapshot_open_sandbox(snapshot, config);
    explanation->message = pod;
    explanation->source = source;
    explanation->listed = source == POD_FROM_MANIFEST ? NULL : find_listed(snapshot, pod->metadata);
    explanation->bound_to = string_or(OR_EMPTY(pod->spec)->node_name, NULL);
    explanation_submit(explanation, pod);
    if (explanation->bound_to)
        sandbox_release_claims(explanation->sandbox, explanation->entry->pod);
    remove_namesake(explanation, snapshot);
    plan_holds(explanation);
    explanation->diagnosis =
        scheduler_diagnose(explanation->sandbox->scheduler, explanation->entry, &explanation->arena);
    find_causes(explanation);
    rank_and_group(explanation);
    explanation->refusal = explanation->diagnosis->left_out;
    if (!explanation->diagnosis->choice && !explanation->refusal) {
        explanation_suggest(explanation);
        find_victims(explanation);
    }
    explanation_find_gang(explanation);
    explanation_find_quota(explanation);
    find_devices(explanation);
    return explanation;
}

void explanation_destroy(struct explanation **explanation)
{
    cleanup_free struct explanation *ended = take_ptr(explanation);
    if (!ended)
        return;
    vec_free(&ended->causes);
    vec_free(&ended->groups);
    vec_free(&ended->suggestions);
    vec_free(&ended->victims);
    if (ended->gang)
        vec_free(&ended->gang->places);
    arena_free(&ended->arena);
    sandbox_destroy(&ended->sandbox);
}

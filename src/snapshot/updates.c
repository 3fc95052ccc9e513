#include "snapshot/updates.h"

#include <inttypes.h>
#include <sys/param.h>

#include "api/daemon_set.h"
#include "api/signature.h"
#include "snapshot/device_claims.h"
#include "snapshot/intake.h"

/* One manifest, and the pods that its workload has. */
struct update {
    struct manifests *manifests;
    struct recipe *recipe;
    const struct pod *sample; /* What the manifest would make. */
    bool resembles_stored;    /* In the fields that Berth reads. */
    pod_vec pods;
};

void rollout_destroy(struct rollout *rollout)
{
    vec_for_each (pod, &rollout->outgoing)
        object_unref(*pod);
    vec_for_each (pod, &rollout->incoming)
        object_unref(*pod);
    map_for_each (const struct pod, pod, &rollout->successors)
        object_unref(pod);
    map_free(&rollout->successors);
    vec_free(&rollout->outgoing);
    vec_free(&rollout->incoming);
    free(rollout);
}

struct ranked_pod {
    const struct pod *pod;
    uintptr_t n_on_node;
};

static int compare_for_deletion(const void *first, const void *second)
{
    const struct ranked_pod *a = first, *b = second;
    int a_stage = (a->pod->node_name != NULL) + a->pod->running,
        b_stage = (b->pod->node_name != NULL) + b->pod->running;
    if (a_stage != b_stage)
        return a_stage - b_stage;
    if (a->n_on_node != b->n_on_node)
        return a->n_on_node > b->n_on_node ? -1 : 1;
    return pod_compare_arrivals(b->pod, a->pod);
}

void pods_sort_for_deletion(pod_vec *pods)
{
    cleanup(map_free) struct map by_node = { 0 };
    cleanup_free struct ranked_pod *ranked = xcalloc(pods->count + 1, sizeof(*ranked));
    vec_for_each (pod, pods)
        map_count(&by_node, map_key((*pod)->node_name), +1);
    for (uint32_t i = 0; i < pods->count; i++)
        ranked[i] =
            (struct ranked_pod){ pods->items[i], (uintptr_t)map_get(&by_node, map_key(pods->items[i]->node_name)) };
    qsort(ranked, pods->count, sizeof(*ranked), compare_for_deletion);
    for (uint32_t i = 0; i < pods->count; i++)
        pods->items[i] = ranked[i].pod;
}

static void default_protocols(Container *const *containers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < containers[i]->n_ports; j++)
            containers[i]->ports[j]->protocol = (char *)string_or(containers[i]->ports[j]->protocol, "TCP");
}

/* With NULL for `admitting`, the template is taken as the API server would store it. */
static const struct pod *sample_of(const struct recipe *recipe, struct manifests *admitting, struct arena *arena)
{
    struct error err;
    Pod *template = recipe_template(recipe, arena);
    default_protocols(template->spec->containers, template->spec->n_containers);
    default_protocols(template->spec->init_containers, template->spec->n_init_containers);
    if (admitting)
        admit_pod(admitting, template, arena);
    const struct object *pod = object_from_message(KIND_POD, template, arena, &err);
    arena_defer(arena, object_unref, pod);
    return (const struct pod *)pod;
}

/* Controllers and admission add to a pod, so its signature is not its template's. */
static bool could_come_from(const struct pod *pod, const struct pod *sample)
{
    const struct constraints *own = pod->constraints, *wanted = sample->constraints;
    bool is_same = pod->requests->count == sample->requests->count && own->n_images == wanted->n_images &&
                   own->n_ports == wanted->n_ports && own->spread.count == wanted->spread.count &&
                   (pod->owner_kind == OWNER_DAEMON_SET || pod->common->node_rules == sample->common->node_rules) &&
                   (!sample->common->priority_class || pod->common->priority_class == sample->common->priority_class);
    for (size_t i = 0; is_same && i < sample->requests->count; i++)
        is_same =
            requests_amount(pod->requests, sample->requests->items[i].resource) == sample->requests->items[i].amount;
    for (size_t i = 0; is_same && i < own->n_images; i++)
        is_same = own->images[i] == wanted->images[i];
    for (size_t i = 0; is_same && i < TERM_ROLES; i++)
        is_same = own->terms[i].count == wanted->terms[i].count;
    for (size_t i = 0; is_same && i < sample->meta.labels->count; i++)
        is_same =
            labels_get(pod->meta.labels, sample->meta.labels->items[i].key) == sample->meta.labels->items[i].value;
    return is_same;
}

static bool is_outdated(const struct update *update, const struct pod *pod)
{
    const struct recipe *recipe = update->recipe, *stored = manifests_stored_recipe_of(update->manifests, pod);
    if (recipe->strategy.type == UPDATE_NONE)
        return false;
    if (stored && stored->has_whole_template)
        return stored->template_hash != recipe->template_hash;
    /* Even part of a ReplicaSet's template is better evidence than a pod, to which webhooks may have added. */
    cleanup_arena struct arena scratch = { 0 };
    const struct pod *model = stored && !recipe->stored ? sample_of(stored, update->manifests, &scratch) : pod;
    if (recipe->stored ? !update->resembles_stored : !could_come_from(model, update->sample))
        return true;
    manifests_warn(update->manifests,
                   "The input lacks a workload's whole stored template, so a change to its environment or the like, "
                   "which would replace its pods, is not seen",
                   recipe->name);
    return false;
}

/* A snapshot forgets nothing, but a finished pod counts as gone. */
static void delete_pod(struct manifests *manifests, const struct pod *pod)
{
    vec_push(&manifests->deleted, object_ref(pod));
    snapshot_release_claims(manifests->snapshot, pod);
    struct pod *gone = pod_clone(pod, NULL);
    gone->finished = gone->meta.deleting = true;
    snapshot_put(manifests->snapshot, &gone->meta);
}

static struct rollout *start_rollout(const struct update *update, int64_t replicas, int64_t surge, int64_t unavailable)
{
    struct rollout *rollout = xmalloc(sizeof(*rollout));
    *rollout =
        (struct rollout){ .recipe = update->recipe, .replicas = replicas, .surge = surge, .unavailable = unavailable };
    vec_push(&update->manifests->rollouts, rollout);
    return rollout;
}

/* The surge is rounded up and the unavailable pods down, but one of them must allow a step. */
static struct rollout *start_rolling_update(const struct update *update, int64_t replicas)
{
    struct pod_share surge = update->recipe->strategy.surge, unavailable = update->recipe->strategy.unavailable;
    int64_t n_surge = surge.is_percentage ? (surge.number * replicas + 99) / 100 : surge.number,
            n_unavailable = unavailable.is_percentage ? unavailable.number * replicas / 100 : unavailable.number;
    return start_rollout(update, replicas, n_surge, MIN(replicas, MAX(n_unavailable, n_surge == 0)));
}

static void replace_in_turn(const struct update *update, const struct pod *pod, int64_t replicas)
{
    struct recipe *recipe = update->recipe;
    recipe->rollout = recipe->rollout ? recipe->rollout : start_rolling_update(update, replicas);
    vec_push(&recipe->rollout->outgoing, object_ref(pod));
    map_put(&update->manifests->outgoing, map_key(pod), recipe);
}

/* The controller scales before it rolls, so the pods that it adds first have the old template. */
static void scale_up_old_pods(const struct update *update, int64_t replicas)
{
    struct snapshot *snapshot = update->manifests->snapshot;
    const struct pod *model = update->pods.items[0];
    for (int64_t i = update->pods.count; i < replicas && snapshot->objects[KIND_POD].count < SNAPSHOT_MOST_PODS; i++) {
        cleanup_free char *name = xasprintf("%s-old-%" PRId64, update->recipe->name, i);
        if (snapshot_find(snapshot, KIND_POD, model->meta.ns, name))
            continue;
        struct pod *pod = pod_clone(model, name);
        pod_forget_made_claims(pod);
        pod->meta.created = FAR_FUTURE + update->manifests->n_made++;
        snapshot_put(snapshot, &pod->meta);
        replace_in_turn(update, pod, replicas);
    }
}

static void update_replicas(struct update *update, int64_t replicas)
{
    struct recipe *recipe = update->recipe;
    pod_vec current = { 0 };
    pods_sort_for_deletion(&update->pods);
    vec_for_each (pod, &update->pods) {
        if (!is_outdated(update, *pod)) {
            vec_push(&current, *pod);
        } else if (recipe->strategy.type == UPDATE_RECREATE) {
            delete_pod(update->manifests, *pod);
        } else {
            replace_in_turn(update, *pod, replicas);
        }
    }
    if (recipe->rollout && current.count == 0)
        scale_up_old_pods(update, replicas);
    for (uint32_t i = 0; i < current.count; i++) {
        if (current.count - i > replicas) {
            delete_pod(update->manifests, current.items[i]);
        } else if (recipe->rollout) {
            vec_push(&recipe->rollout->incoming, object_ref(current.items[i]));
            recipe->rollout->n_existing++;
        }
    }
    vec_free(&current);
}

/* -1 if the name has none. */
static int64_t ordinal_of(const struct pod *pod)
{
    const char *dash = strrchr(pod->meta.name, '-');
    int64_t ordinal;
    return dash && string_to_int64(dash + 1, &ordinal) ? ordinal : -1;
}

static int compare_ordinals(const void *first, const void *second)
{
    int64_t a = ordinal_of(*(const struct pod *const *)first), b = ordinal_of(*(const struct pod *const *)second);
    return (a < b) - (a > b);
}

/* From the highest ordinal down. */
static void update_stateful_set(struct update *update, int64_t first, int64_t replicas)
{
    const struct recipe *recipe = update->recipe;
    pod_vec staying = { 0 };
    qsort(update->pods.items, update->pods.count, sizeof(*update->pods.items), compare_ordinals);
    vec_for_each (pod, &update->pods) {
        int64_t ordinal = ordinal_of(*pod);
        if (ordinal < 0)
            continue;
        if (ordinal < first || ordinal >= first + replicas)
            delete_pod(update->manifests, *pod);
        else if (ordinal >= first + recipe->strategy.partition && is_outdated(update, *pod))
            replace_in_turn(update, *pod, replicas);
        else
            vec_push(&staying, *pod);
    }
    for (uint32_t i = 0; recipe->rollout && i < staying.count; i++)
        vec_push(&recipe->rollout->incoming, object_ref(staying.items[i]));
    vec_free(&staying);
}

/* With a surge, each node has a rollout of its own. */
static void update_daemon_set(const struct update *update)
{
    struct snapshot *snapshot = update->manifests->snapshot;
    const struct recipe *recipe = update->recipe;
    const struct daemon_set *set = snapshot_find(snapshot, KIND_DAEMON_SET, recipe->ns, recipe->name);
    vec_for_each (pod, &update->pods) {
        if (!is_outdated(update, *pod))
            continue;
        const struct pod *successor = recipe->strategy.surge.number > 0 && (*pod)->node_name
                                          ? snapshot_add_daemon_pod(snapshot, set->sample, (*pod)->node_name)
                                          : NULL;
        if (!successor) {
            delete_pod(update->manifests, *pod);
            continue;
        }
        struct rollout *rollout = start_rollout(update, 1, 1, 0);
        vec_push(&rollout->outgoing, object_ref(*pod));
        vec_push(&rollout->incoming, object_ref(successor));
    }
}

static void carry_out(struct update *update)
{
    cleanup_arena struct arena arena = { 0 };
    struct recipe *recipe = update->recipe;
    const WorkloadSpec *spec = recipe_unpack(recipe, &arena)->spec;
    update->sample = sample_of(recipe, update->manifests, &arena);
    update->resembles_stored =
        recipe->stored && pod_signature(sample_of(recipe, NULL, &arena), SIGNATURE_ALL) ==
                              pod_signature(sample_of(recipe->stored, NULL, &arena), SIGNATURE_ALL);
    if (!recipe->stored)
        recipe->unstated_replicas = update->pods.count;
    int64_t replicas = recipe_replicas(update->manifests, recipe, spec);
    if (recipe->kind == OWNER_DAEMON_SET)
        update_daemon_set(update);
    else if (recipe->kind == OWNER_STATEFUL_SET)
        update_stateful_set(update, OR_EMPTY(spec->ordinals)->start, replicas);
    else
        update_replicas(update, replicas);
}

bool recipe_updates_pods(const struct manifests *manifests, const struct recipe *recipe)
{
    return manifests->applies && !recipe->is_stored && !recipe->has_controller && recipe->kind != OWNER_NONE &&
           recipe->kind != OWNER_JOB;
}

void manifests_plan_updates(struct manifests *manifests)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup(map_free) struct map updates = { 0 };
    vec_for_each (recipe, &manifests->recipes)
        if (recipe_updates_pods(manifests, recipe))
            map_put(&updates, map_key(recipe),
                    arena_copy(&arena, &(struct update){ .manifests = manifests, .recipe = recipe },
                               sizeof(struct update)));
    if (updates.count == 0)
        return;
    snapshot_for_each (struct pod, pod, manifests->snapshot, KIND_POD) {
        struct update *update = map_get(&updates, map_key(manifests_recipe_of(manifests, pod)));
        if (update && !pod->finished && !pod->meta.deleting)
            vec_push(&update->pods, pod);
    }
    map_for_each (struct update, update, &updates) {
        if (update->pods.count > 0)
            carry_out(update);
        vec_free(&update->pods);
    }
    cleanup(map_free) struct map uids = { 0 };
    vec_for_each (pod, &manifests->deleted)
        map_count(&uids, hash_string((*pod)->meta.uid), +1);
    snapshot_delete_extended_claims(manifests->snapshot, &uids);
}

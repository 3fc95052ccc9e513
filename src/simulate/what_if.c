#include "simulate/what_if.h"

#include "api/storage.h"
#include "base/suggest.h"
#include "simulate/copied_slices.h"
#include "simulate/joined_node.h"
#include "snapshot/device_claims.h"
#include "snapshot/node_pods.h"

void what_if_copy_snapshot(struct snapshot *to, const struct snapshot *from)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        vec_for_each (object, &from->objects[kind])
            vec_push(&to->objects[kind], object_ref(*object));
        map_copy(&to->places[kind], &from->places[kind]);
        to->problems[kind] = from->problems[kind] ? xstrdup(from->problems[kind]) : NULL;
    }
    to->n_objects = from->n_objects;
    to->server_minor = from->server_minor;
}

static int fail_unknown_node(const struct snapshot *snapshot, const char *name, struct error *err)
{
    VEC(const char *) names = { 0 };
    snapshot_for_each (struct node, node, snapshot, KIND_NODE)
        vec_push(&names, node->meta.name);
    vec_push(&names, NULL);
    const char *near = suggest_near_miss(name, names.items);
    vec_free(&names);
    if (near)
        return error_set(err, "there is no such node; did you mean \"%s\"?", near);
    return error_set(err, "there is no such node");
}

static void copy_volume_limits(struct snapshot *snapshot, const char *from, const char *to)
{
    const struct csi_node *model = snapshot_find(snapshot, KIND_CSI_NODE, NULL, from);
    if (!model)
        return;
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    struct csi_node *copy = (struct csi_node *)object_from_message(
        KIND_CSI_NODE, &(CsiNode){ .metadata = &(ObjectMeta){ .name = (char *)to } }, &scratch, &err);
    arena_defer(object_arena(&copy->meta), object_unref, object_ref(model));
    struct object meta = copy->meta;
    *copy = *model;
    copy->meta = meta;
    snapshot_put(snapshot, &copy->meta);
}

struct node_copies {
    const struct node *model;
    int64_t count;
    slice_models slices;
};

static int count_copies(struct node_copies *copies, const struct snapshot *snapshot, const char *request,
                        struct error *err)
{
    const char *equals = strrchr(request, '=');
    if (!equals || !string_to_int64(equals + 1, &copies->count) || copies->count < 0)
        return error_set(err, "expected a node's name and a number, as in worker-1=3");
    cleanup_free char *name = xstrndup(request, equals - request);
    copies->model = snapshot_find(snapshot, KIND_NODE, NULL, name);
    if (!copies->model)
        return fail_unknown_node(snapshot, name, err);
    copies->slices = slice_models_of(snapshot, copies->model->meta.name);
    size_t n_devices = 0;
    vec_for_each (model, &copies->slices)
        n_devices += model->slice->n_devices;
    struct snapshot_size each = {
        .nodes = 1,
        .objects = 1 + (int64_t)copies->slices.count + (snapshot_find(snapshot, KIND_CSI_NODE, NULL, name) != NULL),
        .copied_bytes =
            (int64_t)(copies->model->meta.labels->count * sizeof(struct label) + n_devices * sizeof(struct device)),
    };
    struct snapshot_size total = snapshot_size_of(snapshot);
    return snapshot_size_add(&total, each, copies->count, "it", err);
}

static void add_copies(struct snapshot *snapshot, const struct node_copies *copies, added_nodes *added)
{
    const char *name = copies->model->meta.name;
    for (int64_t number = 1, count = copies->count; count > 0; number++) {
        cleanup_free char *copy_name = xasprintf("%s-copy-%d", name, (int)number);
        if (!snapshot_find(snapshot, KIND_NODE, NULL, copy_name)) {
            struct node *copy = joined_node_like(copies->model, copy_name);
            vec_push(added, (struct added_node){ name, copy->meta.name });
            snapshot_put(snapshot, &copy->meta);
            copy_volume_limits(snapshot, name, copy_name);
            vec_for_each (slice, &copies->slices)
                slice_model_copy(snapshot, *slice, name, copy_name);
            count--;
        }
    }
}

int what_if_add_nodes(struct snapshot *snapshot, const char *request, added_nodes *added, struct error *err)
{
    struct node_copies copies = { 0 };
    int status = count_copies(&copies, snapshot, request, err);
    if (status == 0)
        add_copies(snapshot, &copies, added);
    vec_free(&copies.slices);
    return status;
}

int what_if_copy_node_pods(struct snapshot *snapshot, const added_nodes *added, struct error *err)
{
    struct snapshot_size total = snapshot_size_of(snapshot);
    object_list pods = { 0 };
    const char *model = NULL;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < added->count; i++) {
        if (added->items[i].model != model) {
            model = added->items[i].model;
            vec_free(&pods);
            pods = snapshot_node_pods(snapshot, model);
        }
        const struct node *node = snapshot_find(snapshot, KIND_NODE, NULL, added->items[i].name);
        for (uint32_t j = 0; status == 0 && j < pods.count; j++)
            status = snapshot_copy_node_pod(snapshot, (const struct pod *)pods.items[j], node, &total, err);
    }
    vec_free(&pods);
    return status;
}

int what_if_cordon(struct snapshot *snapshot, const char *target, struct map *drained, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    if (string_starts_with(target, "node/") && !strpbrk(target, "=!(<>")) /* As `kubectl get -o name` prints it. */
        target += strlen("node/");
    const struct node *named = snapshot_find(snapshot, KIND_NODE, NULL, target);
    const struct selector *selector = named ? NULL : selector_parse(target, &arena, err);
    if (!named && !selector)
        return -1;
    bool any = false;
    snapshot_for_each (struct node, node, snapshot, KIND_NODE) {
        if (named ? !string_equals(node->meta.name, target) : !selector_matches(selector, node->meta.labels))
            continue;
        any = true;
        map_count(drained, map_key(node->meta.name), +1);
        snapshot_put(snapshot, &node_clone(node, node->meta.name, true)->meta);
    }
    if (any)
        return 0;
    return strpbrk(target, "=!(<>") ? error_set(err, "no node has such labels")
                                    : fail_unknown_node(snapshot, target, err);
}

void what_if_displace(struct snapshot *snapshot, enum pod_fate (*fate_of)(const struct pod *pod, const void *context),
                      const void *context, struct map *origins, struct arena *arena)
{
    cleanup(map_free) struct map uids = { 0 };
    for (uint32_t place = 0; place < snapshot->objects[KIND_POD].count; place++) {
        const struct pod *pod = (const struct pod *)snapshot->objects[KIND_POD].items[place];
        if (!pod->node_name || pod->finished || pod->owner_kind == OWNER_DAEMON_SET || pod->owner_kind == OWNER_NODE)
            continue;
        enum pod_fate fate = fate_of(pod, context);
        if (fate == POD_STAYS)
            continue;
        map_put(origins, place, (void *)arena_atom(arena, pod->node_name));
        snapshot_release_claims(snapshot, pod);
        map_count(&uids, hash_string(pod->meta.uid), +1);
        struct pod *displaced = pod_clone(pod, NULL);
        displaced->finished = fate == POD_ENDS || pod->meta.deleting; /* That would be gone by then. */
        if (fate == POD_MOVES_TO_FREE_ROOM)
            displaced->never_preempts = displaced->has_preemption_policy = true;
        snapshot_put(snapshot, &displaced->meta);
    }
    snapshot_delete_extended_claims(snapshot, &uids);
}

/* What the controllers do: make the pods that a workload calls for and the snapshot lacks. */
#include <sys/param.h>

#include "api/pod.h"
#include "api/storage.h"
#include "base/atom.h"
#include "snapshot/budget_status.h"
#include "snapshot/intake.h"
#include "snapshot/resource_quotas.h"

static void create_pod(struct manifests *manifests, const struct recipe *recipe, int64_t *number, struct arena *scratch)
{
    struct error err;
    arena_reset(scratch);
    const Pod *message = manifests_make_pod(manifests, recipe, number, manifests->snapshot, scratch);
    if (finished_member_kind(message) != KIND_POD)
        snapshot_put_message(manifests->snapshot, finished_member_kind(message), message);
    struct object *pod = object_from_message(KIND_POD, message, scratch, &err);
    pod->created = pod->created ? pod->created : FAR_FUTURE + manifests->n_made++;
    /* Only a StatefulSet reuses a name, and the snapshot has room for one pod of each. */
    const struct pod *predecessor =
        recipe->rollout ? snapshot_find(manifests->snapshot, KIND_POD, pod->ns, pod->name) : NULL;
    if (predecessor && !predecessor->finished) {
        map_put(&recipe->rollout->successors, hash_string(pod->name), pod);
        return;
    }
    snapshot_put(manifests->snapshot, pod);
    if (recipe->rollout)
        vec_push(&recipe->rollout->incoming, object_ref(pod));
}

/* A DaemonSet's new pods queue ahead of all others. */
bool pod_is_new(const struct pod *pod)
{
    return pod->meta.created >= FAR_FUTURE || (pod->meta.created == INT64_MIN && pod->owner_kind == OWNER_DAEMON_SET);
}

/* The live pods of one controller. */
struct replicas {
    int64_t count;
    const struct pod *newest;
};

static void add_replica(struct map *by_owner, const char *kind, const char *name, const struct pod *pod,
                        struct arena *arena)
{
    uint64_t key = recipe_key(kind, pod->meta.ns, name);
    struct replicas *existing = map_get(by_owner, key);
    if (!existing)
        map_put(by_owner, key, existing = arena_new(arena, struct replicas));
    existing->count++;
    existing->newest = !existing->newest || pod->meta.created > existing->newest->meta.created ? pod : existing->newest;
}

static bool is_of_rollout(const struct pod *pod)
{
    return labels_get(pod->meta.labels, atom_find(ROLLOUT_TEMPLATE_HASH)) != NULL;
}

const char *deployment_kind_of(const struct pod *pod)
{
    return is_of_rollout(pod) ? "Rollout" : "Deployment";
}

/* A Deployment's pods are known by their ReplicaSet's name, since a dump may lack the ReplicaSet. */
char *deployment_of(const struct pod *pod)
{
    const char *dash =
        pod->owner_kind == OWNER_REPLICA_SET && pod->common->owner_name ? strrchr(pod->common->owner_name, '-') : NULL;
    const char *label = is_of_rollout(pod) ? ROLLOUT_TEMPLATE_HASH : TEMPLATE_HASH;
    bool has_hash = dash && string_equals(dash + 1, labels_get(pod->meta.labels, atom_find(label)));
    return has_hash ? xstrndup(pod->common->owner_name, dash - pod->common->owner_name) : NULL;
}

struct recipe *manifests_find_recipe(const struct manifests *manifests, const char *kind, const char *ns,
                                     const char *name)
{
    uintptr_t place = kind && name ? (uintptr_t)map_get(&manifests->recipes_by_name, recipe_key(kind, ns, name)) : 0;
    return place ? &manifests->recipes.items[place - 1] : NULL;
}

static const struct recipe *recipe_of_owner(const struct manifests *manifests, const struct pod *pod)
{
    return manifests_find_recipe(manifests, owner_kind_name(pod->owner_kind)->kind, pod->meta.ns,
                                 pod->common->owner_name);
}

const struct recipe *manifests_recipe_of(const struct manifests *manifests, const struct pod *pod)
{
    cleanup_free char *deployment = deployment_of(pod);
    const struct recipe *recipe = manifests_find_recipe(manifests, deployment_kind_of(pod), pod->meta.ns, deployment);
    recipe = recipe ? recipe : recipe_of_owner(manifests, pod);
    return recipe ? recipe : manifests_find_recipe(manifests, "Pod", pod->meta.ns, pod->meta.name);
}

static const struct recipe *stored_version(const struct recipe *recipe)
{
    return !recipe || recipe->is_stored ? recipe : recipe->stored;
}

/* A ReplicaSet knows better than its Deployment, which may be half way to another template. */
const struct recipe *manifests_stored_recipe_of(const struct manifests *manifests, const struct pod *pod)
{
    const struct recipe *owner = stored_version(recipe_of_owner(manifests, pod));
    return owner ? owner : stored_version(manifests_recipe_of(manifests, pod));
}

static void count_replicas(const struct manifests *manifests, struct map *by_owner, struct arena *arena)
{
    snapshot_for_each (struct pod, pod, manifests->snapshot, KIND_POD) {
        const char *kind = owner_kind_name(pod->owner_kind)->kind;
        if (!kind || !pod->common->owner_name || pod->finished || pod->meta.deleting ||
            map_get(&manifests->outgoing, map_key(pod)))
            continue;
        add_replica(by_owner, kind, pod->common->owner_name, pod, arena);
        cleanup_free char *deployment = deployment_of(pod);
        if (deployment)
            add_replica(by_owner, deployment_kind_of(pod), deployment, pod, arena);
    }
}

static int64_t pods_wanted(const struct manifests *manifests, const struct recipe *recipe, const Workload *workload)
{
    const WorkloadSpec *spec = workload->spec;
    const WorkloadStatus *status = OR_EMPTY(workload->status);
    const OwnerReference *owner = controller_of(workload->metadata);
    if (workload->metadata->deletion_timestamp ||
        (owner && map_get(&manifests->recipes_by_name,
                          recipe_key(string_or(owner->kind, ""), recipe->ns, string_or(owner->name, "")))))
        return 0;
    if (recipe->kind != OWNER_JOB)
        return recipe_replicas(manifests, recipe, spec);
    for (size_t i = 0; i < status->n_conditions; i++)
        if (string_equals(status->conditions[i]->status, "True") &&
            !string_equals(status->conditions[i]->type, "Suspended"))
            return 0;
    if (spec->suspend || (!spec->has_completions && status->succeeded > 0))
        return 0;
    return spec->has_completions ? MIN(spec->parallelism, (int64_t)spec->completions - status->succeeded)
                                 : spec->parallelism;
}

/* Its pods depend on the nodes, so here it only gets a template that has been through admission. */
static void admit_daemon_set(struct manifests *manifests, const struct recipe *recipe, struct arena *arena)
{
    arena_reset(arena);
    const Workload *workload = recipe_unpack(recipe, arena);
    Pod *template = workload->spec->template_;
    template->metadata = template->metadata ? template->metadata : message_create(&object_meta__descriptor, arena);
    template->metadata->namespace_ = workload->metadata->namespace_;
    admit_pod(manifests, template, arena);
    snapshot_put_message(
        manifests->snapshot, KIND_DAEMON_SET,
        &(DaemonSet){ .metadata = workload->metadata, .spec = &(DaemonSetSpec){ .template_ = template } });
}

static const struct replicas *replicas_of(const struct map *by_owner, const struct recipe *recipe)
{
    return map_get(by_owner, recipe_key(recipe->kind_name, recipe->ns, recipe->name));
}

/* With NULL for `member`, every recipe is. */
static bool is_in_gang_of(const struct recipe *recipe, const Pod *member)
{
    if (!member)
        return true;
    cleanup_arena struct arena scratch = { 0 };
    const Pod *template = recipe_unpack(recipe, &scratch)->spec->template_;
    const MembershipShape *wanted = membership_shape(member->metadata, OR_EMPTY(member->spec), &scratch),
                          *own = membership_shape(OR_EMPTY(template->metadata), template->spec, &scratch);
    return own && wanted && string_equals(recipe->ns, member->metadata->namespace_) &&
           string_equals(own->gang, wanted->gang) && own->kind == wanted->kind;
}

static int64_t pods_missing(const struct manifests *manifests, const struct recipe *recipe, const struct map *by_owner)
{
    if (recipe->kind == OWNER_NONE)
        return !snapshot_find(manifests->snapshot, KIND_POD, recipe->ns, recipe->name);
    cleanup_arena struct arena scratch = { 0 };
    const struct replicas *existing = replicas_of(by_owner, recipe);
    return MAX(0, pods_wanted(manifests, recipe, recipe_unpack(recipe, &scratch)) - (existing ? existing->count : 0));
}

static int check_size(const struct manifests *manifests, const struct map *by_owner, const Pod *member,
                      struct error *err)
{
    struct snapshot_size total = snapshot_size_of(manifests->snapshot);
    vec_for_each (recipe, &manifests->recipes) {
        if (recipe->kind != OWNER_DAEMON_SET && is_in_gang_of(recipe, member) &&
            snapshot_size_add(&total, recipe_pod_size(recipe), pods_missing(manifests, recipe, by_owner), recipe->name,
                              err) < 0)
            return error_wrap(err, "%s", recipe->place);
    }
    return member ? 0 : snapshot_count_daemon_pods(manifests->snapshot, &total, err);
}

static void expand(struct manifests *manifests, struct recipe *recipe, const struct map *by_owner)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_arena struct arena scratch = { 0 };
    const Workload *workload = recipe_unpack(recipe, &arena);
    const struct replicas *existing = replicas_of(by_owner, recipe);
    if (existing && !recipe->is_stored && !recipe_updates_pods(manifests, recipe))
        manifests_warn(manifests, "A workload has pods already; they stay as they are, and only missing ones are added",
                       recipe->name);
    if (existing && recipe->is_deployment)
        recipe->revision = arena_strdup(&manifests->arena, strrchr(existing->newest->common->owner_name, '-') + 1);
    int64_t wanted = pods_wanted(manifests, recipe, workload), first = OR_EMPTY(workload->spec->ordinals)->start;
    int64_t missing = wanted - (existing ? existing->count : 0);
    if (recipe->kind != OWNER_STATEFUL_SET)
        for (int64_t number = 0; missing > 0; missing--)
            create_pod(manifests, recipe, &number, &scratch);
    for (int64_t ordinal = MAX(first, 0); recipe->kind == OWNER_STATEFUL_SET && ordinal < first + wanted; ordinal++)
        if (!manifests_name_is_taken(manifests, recipe, recipe_pod_name(recipe, ordinal, &scratch)))
            create_pod(manifests, recipe, &(int64_t){ ordinal }, &scratch);
}

static void add_system_class(struct snapshot *snapshot, const char *name, int32_t value)
{
    if (!snapshot_find(snapshot, KIND_PRIORITY_CLASS, NULL, name))
        snapshot_put_message(snapshot, KIND_PRIORITY_CLASS,
                             &(PriorityClass){ .metadata = &(ObjectMeta){ .name = (char *)name }, .value = value });
}

void manifests_settle(struct manifests *manifests)
{
    struct snapshot *snapshot = manifests->snapshot;
    manifests_resolve_workload_refs(manifests);
    add_system_class(snapshot, "system-cluster-critical", 2000000000);
    add_system_class(snapshot, "system-node-critical", 2000001000);
    vec_for_each (recipe, &manifests->recipes)
        recipe->avoids_ordinals =
            recipe->kind != OWNER_STATEFUL_SET &&
            map_get(&manifests->recipes_by_name, recipe_key("StatefulSet", recipe->ns, recipe->name));
    snapshot_for_each (struct volume, volume, snapshot, KIND_VOLUME)
        manifests->n_free_volumes += !volume->claim_uid;
    vec_for_each (claim, &manifests->claims) {
        const struct object *stored =
            snapshot_find(snapshot, KIND_VOLUME_CLAIM, (*claim)->metadata->namespace_, (*claim)->metadata->name);
        if (!stored || !*stored->uid) /* Applying a claim again leaves its binding alone. */
            admit_claim(manifests, *claim, snapshot);
    }
}

/* A Pod that exists already stays as it is, as it would under kubectl apply. */
static void create_plain_pod(struct manifests *manifests, const struct recipe *recipe, struct arena *scratch)
{
    if (!snapshot_find(manifests->snapshot, KIND_POD, recipe->ns, recipe->name))
        create_pod(manifests, recipe, &(int64_t){ ORIGINAL }, scratch);
    else if (manifests->applies && !recipe->has_controller)
        manifests_warn(manifests, "A Pod exists already and stays as it is, so its manifest is not judged",
                       recipe->name);
}

static int create_pods(struct manifests *manifests, const Pod *member, struct error *err)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_arena struct arena scratch = { 0 };
    cleanup(map_free) struct map by_owner = { 0 };
    /* A dump that was stripped of its uids has pods that belong to its workloads. */
    vec_for_each (recipe, &manifests->recipes)
        if (recipe->kind == OWNER_NONE && recipe->has_controller && is_in_gang_of(recipe, member))
            create_plain_pod(manifests, recipe, &scratch);
    vec_for_each (recipe, &manifests->recipes)
        if (recipe->kind == OWNER_DAEMON_SET && is_in_gang_of(recipe, member))
            admit_daemon_set(manifests, recipe, &scratch);
    manifests_plan_updates(manifests);
    count_replicas(manifests, &by_owner, &arena);
    if (check_size(manifests, &by_owner, member, err) < 0)
        return -1;
    vec_for_each (recipe, &manifests->recipes) {
        if (recipe->kind == OWNER_DAEMON_SET || !is_in_gang_of(recipe, member))
            continue;
        if (recipe->kind == OWNER_NONE)
            create_plain_pod(manifests, recipe, &scratch);
        else
            expand(manifests, recipe, &by_owner);
    }
    return 0;
}

int manifests_expand(struct manifests *manifests, struct error *err)
{
    vec_for_each (recipe, &manifests->recipes) {
        recipe_note_limits(manifests, recipe);
        if (recipe->stored)
            recipe_note_limits(manifests, recipe->stored);
    }
    if (manifests_find_refusals(manifests, err) < 0 || create_pods(manifests, NULL, err) < 0)
        return -1;
    manifests_update_budgets(manifests);
    return 0;
}

int manifests_expand_gang(struct manifests *manifests, const Pod *member, struct error *err)
{
    return create_pods(manifests, member, err);
}

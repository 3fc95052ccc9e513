/* One pod from a template, with the owner, labels and claims that its controller would give it. */
#include <inttypes.h>

#include "snapshot/intake.h"

void recipe_pack(struct recipe *recipe, const Workload *workload, struct arena *arena)
{
    uint8_t *packed = arena_alloc_raw(arena, workload__get_packed_size(workload));
    recipe->size = workload__pack(workload, packed);
    recipe->packed = packed;
}

Workload *recipe_unpack(const struct recipe *recipe, struct arena *arena)
{
    struct error err; /* It was packed here. */
    return message_unpack(&workload__descriptor, recipe->packed, recipe->size, arena, &err);
}

Pod *recipe_template(const struct recipe *recipe, struct arena *arena)
{
    Pod *template = recipe_unpack(recipe, arena)->spec->template_;
    template->metadata = template->metadata ? template->metadata : message_create(&object_meta__descriptor, arena);
    template->metadata->name = (char *)recipe->name;
    template->metadata->namespace_ = (char *)recipe->ns;
    return template;
}

/* A manifest deletes it, so a StatefulSet may make another of its name. */
static bool is_deleted(const struct manifests *manifests, const struct pod *pod)
{
    return pod &&
           ((pod->finished && pod->meta.deleting && !pod->node_name) || map_get(&manifests->outgoing, map_key(pod)));
}

static const char *revision_of(const struct recipe *recipe, struct arena *arena)
{
    return recipe->revision ? recipe->revision : arena_printf(arena, "%08" PRIx32, (uint32_t)hash_string(recipe->name));
}

static void set_owner(ObjectMeta *meta, const char *api_version, const char *kind, const char *name, const char *uid,
                      struct arena *arena)
{
    OwnerReference *owner = message_create(&owner_reference__descriptor, arena);
    owner->api_version = (char *)api_version;
    owner->kind = (char *)kind;
    owner->name = (char *)name;
    owner->uid = (char *)uid;
    owner->controller = owner->has_controller = true;
    meta->n_owner_references = 0;
    message_append(meta, owner_references, owner, arena);
}

void set_pod_as_owner(ObjectMeta *meta, const ObjectMeta *pod, struct arena *arena)
{
    set_owner(meta, "v1", "Pod", pod->name,
              string_or(pod->uid, arena_printf(arena, "%s/%s", pod->namespace_, pod->name)), arena);
}

/* A Deployment's pods are spread by the selector of their ReplicaSet. */
static void join_replica_set(const struct manifests *manifests, const struct recipe *recipe, const Workload *workload,
                             ObjectMeta *meta, struct snapshot *made, struct arena *arena)
{
    const char *revision = revision_of(recipe, arena), *name = arena_printf(arena, "%s-%s", recipe->name, revision);
    const char *label = string_equals(recipe->kind_name, "Rollout") ? ROLLOUT_TEMPLATE_HASH : TEMPLATE_HASH;
    message_set(meta, labels, label, revision, arena);
    set_owner(meta, "apps/v1", "ReplicaSet", name, NULL, arena);
    if (snapshot_find(manifests->snapshot, KIND_REPLICA_SET, recipe->ns, name))
        return;
    LabelSelector selector = *OR_EMPTY(workload->spec->selector);
    message_set(&selector, match_labels, label, revision, arena);
    snapshot_put_message(
        made, KIND_REPLICA_SET,
        &(Selecting){ .metadata = &(ObjectMeta){ .name = (char *)name, .namespace_ = (char *)recipe->ns },
                      .spec = &(SelectorSpec){ .selector = &selector } });
}

static void add_claim(struct manifests *manifests, const PersistentVolumeClaim *template, const char *name,
                      const ObjectMeta *pod, bool is_ephemeral, struct snapshot *made, struct arena *arena)
{
    bool has_gone =
        is_ephemeral && is_deleted(manifests, snapshot_find(manifests->snapshot, KIND_POD, pod->namespace_, pod->name));
    if (!has_gone && snapshot_find(manifests->snapshot, KIND_VOLUME_CLAIM, pod->namespace_, name))
        return;
    ObjectMeta meta = *OR_EMPTY(template->metadata);
    meta.name = (char *)name;
    meta.namespace_ = pod->namespace_;
    if (is_ephemeral)
        set_pod_as_owner(&meta, pod, arena);
    admit_claim(manifests, &(PersistentVolumeClaim){ .metadata = &meta, .spec = template->spec }, made);
}

/* A claim template replaces a volume of its name. */
static void mount_claim(PodSpec *spec, const char *volume_name, const char *claim_name, struct arena *arena)
{
    Volume *volume = message_create(&volume__descriptor, arena);
    volume->name = (char *)volume_name;
    volume->inline_source = message_create(&volume_source__descriptor, arena);
    volume->inline_source->persistent_volume_claim = message_create(&claim_source__descriptor, arena);
    volume->inline_source->persistent_volume_claim->claim_name = (char *)claim_name;
    for (size_t i = 0; i < spec->n_volumes; i++)
        if (string_equals(spec->volumes[i]->name, volume_name))
            spec->volumes[i] = spec->volumes[--spec->n_volumes];
    message_append(spec, volumes, volume, arena);
}

static void add_claims(struct manifests *manifests, const WorkloadSpec *workload, Pod *pod, struct snapshot *made,
                       struct arena *arena)
{
    for (size_t i = 0; i < workload->n_volume_claim_templates; i++) {
        const PersistentVolumeClaim *template = workload->volume_claim_templates[i];
        const char *volume_name = string_or(OR_EMPTY(template->metadata)->name, ""),
                   *name = arena_printf(arena, "%s-%s", volume_name, pod->metadata->name);
        mount_claim(pod->spec, volume_name, name, arena);
        add_claim(manifests, template, name, pod->metadata, false, made, arena);
    }
    for (size_t i = 0; i < pod->spec->n_volumes; i++) {
        const Volume *volume = pod->spec->volumes[i];
        const EphemeralSource *source = OR_EMPTY(volume->inline_source)->ephemeral;
        if (source && source->volume_claim_template)
            add_claim(manifests, source->volume_claim_template,
                      arena_printf(arena, "%s-%s", pod->metadata->name, string_or(volume->name, "")), pod->metadata,
                      true, made, arena);
    }
}

struct snapshot_size recipe_pod_size(const struct recipe *recipe)
{
    cleanup_arena struct arena scratch = { 0 };
    const WorkloadSpec *workload = recipe_unpack(recipe, &scratch)->spec;
    const PodSpec *spec = workload->template_->spec;
    int64_t n_claims = (int64_t)workload->n_volume_claim_templates;
    for (size_t i = 0; i < spec->n_volumes; i++)
        n_claims += OR_EMPTY(spec->volumes[i]->inline_source)->ephemeral != NULL;
    for (size_t i = 0; i < spec->n_resource_claims; i++)
        n_claims += !string_is_empty(spec->resource_claims[i]->resource_claim_template_name);
    return (struct snapshot_size){ .pods = 1, .objects = 1 + n_claims, .copied_bytes = (int64_t)recipe->size };
}

static void label_as_member(const struct recipe *recipe, ObjectMeta *meta, int64_t number, struct arena *arena)
{
    if (recipe->kind == OWNER_STATEFUL_SET) {
        message_set(meta, labels, "statefulset.kubernetes.io/pod-name", meta->name, arena);
        message_set(meta, labels, "apps.kubernetes.io/pod-index", arena_printf(arena, "%" PRId64, number), arena);
        message_set(meta, labels, "controller-revision-hash", revision_of(recipe, arena), arena);
    } else if (recipe->kind == OWNER_JOB) {
        message_set(meta, labels, "job-name", recipe->name, arena);
        message_set(meta, labels, "batch.kubernetes.io/job-name", recipe->name, arena);
    }
    const struct owner_name *owner = owner_kind_name(recipe->kind);
    if (owner->kind)
        set_owner(meta, owner->api_version, owner->kind, recipe->name, NULL, arena);
}

const char *recipe_pod_name(const struct recipe *recipe, int64_t number, struct arena *arena)
{
    if (number == ORIGINAL)
        return recipe->name;
    return arena_printf(arena, "%s-%s%" PRId64, recipe->name, recipe->avoids_ordinals ? "x" : "", number);
}

bool manifests_name_is_taken(const struct manifests *manifests, const struct recipe *recipe, const char *name)
{
    const struct pod *pod = snapshot_find(manifests->snapshot, KIND_POD, recipe->ns, name);
    if (recipe->kind == OWNER_STATEFUL_SET && is_deleted(manifests, pod))
        return false;
    return pod || manifests_find_recipe(manifests, "Pod", recipe->ns, name);
}

Pod *manifests_make_pod(struct manifests *manifests, const struct recipe *recipe, int64_t *number,
                        struct snapshot *made, struct arena *arena)
{
    while (*number != ORIGINAL && manifests_name_is_taken(manifests, recipe, recipe_pod_name(recipe, *number, arena)))
        ++*number;
    const Workload *workload = recipe_unpack(recipe, arena);
    Pod *pod = workload->spec->template_;
    ObjectMeta *meta = pod->metadata = pod->metadata ? pod->metadata : message_create(&object_meta__descriptor, arena);
    bool is_stored = !string_is_empty(meta->uid);
    meta->name = (char *)recipe_pod_name(recipe, *number, arena);
    meta->namespace_ = (char *)recipe->ns;
    if (*number != ORIGINAL)
        meta->uid = NULL;
    label_as_member(recipe, meta, *number, arena);
    if (recipe->is_deployment)
        join_replica_set(manifests, recipe, workload, meta, made, arena);
    add_claims(manifests, workload->spec, pod, made, arena);
    if (pod->status && string_is_empty(meta->uid)) /* Those claims belong to the pod that it was copied from. */
        pod->status->n_resource_claim_statuses = 0;
    admit_device_claims(manifests->snapshot, pod, made, arena);
    if (!is_stored)
        admit_pod(manifests, pod, arena);
    if (!snapshot_find(manifests->snapshot, KIND_NAMESPACE, NULL, recipe->ns)) {
        ObjectMeta space = { .name = (char *)recipe->ns };
        message_set(&space, labels, LABEL_NAMESPACE_NAME, recipe->ns, arena);
        snapshot_put_message(made, KIND_NAMESPACE, &(AnyObject){ .metadata = &space });
    }
    *number += *number != ORIGINAL;
    return pod;
}

#include "snapshot/device_claims.h"

#include "snapshot/intake.h"

static bool is_answered(const PodStatus *status, const char *entry)
{
    for (size_t i = 0; i < status->n_resource_claim_statuses; i++)
        if (string_equals(status->resource_claim_statuses[i]->name, entry))
            return true;
    return false;
}

static void note_claim(Pod *pod, const char *entry, const char *claim_name, struct arena *arena)
{
    PodResourceClaimStatus *made = message_create(&pod_resource_claim_status__descriptor, arena);
    made->name = (char *)entry;
    made->resource_claim_name = (char *)claim_name;
    pod->status = pod->status ? pod->status : message_create(&pod_status__descriptor, arena);
    message_append(pod->status, resource_claim_statuses, made, arena);
}

/* The controller's names end in random letters. These can be foreseen. */
static char *unused_name(const struct snapshot *snapshot, const struct snapshot *made, const ObjectMeta *pod,
                         const char *entry, struct arena *arena)
{
    char *name = arena_printf(arena, "%s-%s", pod->name, entry);
    while (snapshot_find(snapshot, KIND_RESOURCE_CLAIM, pod->namespace_, name) ||
           snapshot_find(made, KIND_RESOURCE_CLAIM, pod->namespace_, name))
        name = arena_printf(arena, "%s-x", name);
    return name;
}

void admit_device_claims(const struct snapshot *snapshot, Pod *pod, struct snapshot *made, struct arena *arena)
{
    for (size_t i = 0; i < pod->spec->n_resource_claims; i++) {
        const PodResourceClaim *entry = pod->spec->resource_claims[i];
        const struct verbatim_object *found = snapshot_find(snapshot, KIND_CLAIM_TEMPLATE, pod->metadata->namespace_,
                                                            entry->resource_claim_template_name);
        if (!found || is_answered(OR_EMPTY(pod->status), entry->name))
            continue;
        const ResourceClaimTemplate *template = found->message;
        ObjectMeta meta = { .name = unused_name(snapshot, made, pod->metadata, entry->name, arena),
                            .namespace_ = pod->metadata->namespace_ };
        set_pod_as_owner(&meta, pod->metadata, arena);
        snapshot_put_message(made, KIND_RESOURCE_CLAIM,
                             &(ResourceClaim){ .metadata = &meta, .spec = OR_EMPTY(template->spec)->spec });
        note_claim(pod, entry->name, meta.name, arena);
    }
}

static bool lacks_a_claim(const struct pod *pod)
{
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++)
        if (!pod->common->claims->items[i].claim)
            return true;
    return false;
}

/* As much of the pod's message as bears on its claims. */
static Pod *outline_of(const struct pod *pod, struct arena *arena)
{
    Pod *outline = message_create(&pod__descriptor, arena);
    outline->spec = message_create(&pod_spec__descriptor, arena);
    outline->metadata = message_create(&object_meta__descriptor, arena);
    outline->metadata->name = (char *)pod->meta.name;
    outline->metadata->namespace_ = (char *)pod->meta.ns;
    outline->metadata->uid = (char *)pod->meta.uid;
    for (const struct claim_reference *each = pod->common->claims->items;
         each < pod->common->claims->items + pod->common->claims->count; each++) {
        PodResourceClaim *entry = message_create(&pod_resource_claim__descriptor, arena);
        entry->name = (char *)each->entry;
        entry->resource_claim_name = each->template_name ? NULL : (char *)each->claim;
        entry->resource_claim_template_name = (char *)each->template_name;
        message_append(outline->spec, resource_claims, entry, arena);
        if (each->template_name && each->claim)
            note_claim(outline, each->entry, each->claim, arena);
    }
    return outline;
}

static void set_claims(struct pod *pod, const PodSpec *spec, const PodStatus *status, struct arena *scratch)
{
    struct pod_common common = *pod->common;
    common.claims = pod_claims_from_pod(spec, status, scratch);
    pod_set_common(pod, &common);
    pool_unref(common.claims);
}

void snapshot_add_device_claims(struct snapshot *snapshot)
{
    cleanup_arena struct arena scratch = { 0 };
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD) {
        if (pod->node_name || pod->finished || !lacks_a_claim(pod))
            continue;
        arena_reset(&scratch);
        Pod *outline = outline_of(pod, &scratch);
        admit_device_claims(snapshot, outline, snapshot, &scratch);
        set_claims((struct pod *)pod, outline->spec, OR_EMPTY(outline->status), &scratch);
    }
}

void pod_forget_made_claims(struct pod *pod)
{
    if (!pod->common->claims)
        return;
    cleanup_arena struct arena scratch = { 0 };
    set_claims(pod, outline_of(pod, &scratch)->spec, &(PodStatus){ 0 }, &scratch);
}

void snapshot_release_claims(struct snapshot *snapshot, const struct pod *pod)
{
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++) {
        const struct resource_claim *left = claim_without_pod(
            snapshot_find(snapshot, KIND_RESOURCE_CLAIM, pod->meta.ns, pod->common->claims->items[i].claim), pod);
        if (left)
            snapshot_put(snapshot, &left->meta);
    }
}

/* A snapshot forgets nothing, but such a claim counts as gone. */
void snapshot_delete_extended_claims(struct snapshot *snapshot, const struct map *uids)
{
    snapshot_for_each (struct resource_claim, claim, snapshot, KIND_RESOURCE_CLAIM) {
        if (!claim->is_for_extended_resources || !map_get(uids, hash_string(claim->controller_uid)))
            continue;
        struct resource_claim *gone = resource_claim_deallocated(claim);
        gone->meta.deleting = true;
        gone->has_finalizer = false;
        snapshot_put(snapshot, &gone->meta);
    }
}

PodStatus *status_with_claims_only(const PodStatus *status, struct arena *arena)
{
    PodStatus *bare = message_create(&pod_status__descriptor, arena);
    bare->resource_claim_statuses = OR_EMPTY(status)->resource_claim_statuses;
    bare->n_resource_claim_statuses = OR_EMPTY(status)->n_resource_claim_statuses;
    return bare;
}

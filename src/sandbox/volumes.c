/* Volumes and their claims: the scheduler's patches, the volume controller and a provisioner. */
#include "base/atom.h"
#include "base/clock.h"
#include "base/pool.h"
#include "sandbox/internal.h"

/* A copy that the caller owns and may change. It shares what the original points to, and so keeps that alive. */
static void *copy_of(const struct object *original)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    const struct kind_info *info = kind_info(original->kind);
    AnyObject *bare = message_create(info->message, &scratch);
    bare->metadata = &(ObjectMeta){ .name = (char *)original->name, .namespace_ = (char *)original->ns };
    struct object *copy = object_from_message(original->kind, bare, &scratch, &err);
    pool_unref(copy->labels);
    memcpy(copy, original, info->size);
    copy->refs = 1;
    pool_ref(copy->labels);
    arena_defer(object_arena(copy), object_unref, object_ref(original));
    return copy;
}

static void bind_later(struct sandbox *sandbox, const struct volume_claim *claim)
{
    int64_t delay = sandbox->provisioner.delay;
    if (claim && delay != NEVER)
        vec_push(&sandbox->binding_claims, (struct binding_claim){ object_ref(claim), sandbox->now + delay });
}

int patch_volume_claim(struct sandbox *sandbox, const struct volume_claim *claim, const struct value *patch)
{
    const char *node = member_text(value_get(value_get(patch, "metadata"), "annotations"), ANNOTATION_SELECTED_NODE);
    if (!node)
        return REPLY_BAD_REQUEST;
    struct volume_claim *changed = copy_of(&claim->meta);
    changed->selected_node = arena_atom(object_arena(&changed->meta), node);
    bind_later(sandbox, changed);
    sandbox_store(sandbox, &changed->meta);
    return REPLY_OK;
}

static void set_claim_ref(struct volume *volume, const char *ns, const char *name, const char *uid)
{
    struct arena *arena = object_arena(&volume->meta);
    volume->claim_ns = arena_atom(arena, ns);
    volume->claim_name = arena_atom(arena, name);
    volume->claim_uid = arena_atom(arena, uid); /* It is empty for a claim from a file, yet marks the volume taken. */
    volume->is_available = false;
}

int patch_volume(struct sandbox *sandbox, const struct volume *volume, const struct value *patch)
{
    const struct value *ref = value_get(value_get(patch, "spec"), "claimRef");
    const char *ns = member_text(ref, "namespace"), *name = member_text(ref, "name"), *uid = member_text(ref, "uid");
    if (!ns || !name || !uid)
        return REPLY_BAD_REQUEST;
    struct volume *changed = copy_of(&volume->meta);
    set_claim_ref(changed, ns, name, uid);
    bind_later(sandbox, cache_find_object(sandbox->cache, KIND_VOLUME_CLAIM, changed->claim_ns, changed->claim_name));
    sandbox_store(sandbox, &changed->meta);
    return REPLY_OK;
}

static VolumeNodeAffinity *affinity_to(const char *hostname, struct arena *arena)
{
    Requirement *on_host = message_create(&requirement__descriptor, arena);
    on_host->key = LABEL_HOSTNAME;
    on_host->operator_ = "In";
    message_append(on_host, values, hostname, arena);
    NodeSelectorTerm *term = message_create(&node_selector_term__descriptor, arena);
    message_append(term, match_expressions, on_host, arena);
    VolumeNodeAffinity *affinity = message_create(&volume_node_affinity__descriptor, arena);
    affinity->required = message_create(&node_selector__descriptor, arena);
    message_append(affinity->required, node_selector_terms, term, arena);
    return affinity;
}

struct volume *volume_provision(const struct storage_class *class, const char *name, const char *hostname)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    CsiVolume csi = { .driver = (char *)string_or(class->migrated_driver, class->provisioner),
                      .volume_handle = (char *)name };
    PersistentVolumeSpec spec = { .inline_source = &(PersistentVolumeSource){ .csi = &csi },
                                  .node_affinity = hostname ? affinity_to(hostname, &scratch) : NULL };
    struct volume *volume = (struct volume *)object_from_message(
        KIND_VOLUME, &(PersistentVolume){ .metadata = &(ObjectMeta){ .name = (char *)name }, .spec = &spec }, &scratch,
        &err);
    if (!hostname) {
        arena_defer(object_arena(&volume->meta), object_unref, object_ref(class));
        volume->affinity = class->topologies;
    }
    return volume;
}

/* How far a real volume would reach is unknown. One that is for a single node is taken to be local to it. */
static const struct volume *provision(struct sandbox *sandbox, const struct volume_claim *claim)
{
    const struct storage_class *class =
        cache_find_object(sandbox->cache, KIND_STORAGE_CLASS, NULL, claim->terms.class_name);
    const struct node_info *node = cache_find_node(sandbox->cache, claim->selected_node);
    if (!class || !class->provisioner || !node || sandbox->provisioner.declines)
        return NULL;
    bool is_shared = claim->terms.access_modes & (ACCESS_MANY_READERS | ACCESS_MANY_WRITERS);
    cleanup_free char *name = xasprintf("pvc-w%u", sandbox->n_writes);
    struct volume *volume = volume_provision(
        class, name, is_shared ? NULL : labels_get(node->object->meta.labels, atom_find(LABEL_HOSTNAME)));
    volume->attachable.is_in_tree = class->migrated_driver != NULL;
    set_claim_ref(volume, claim->meta.ns, claim->meta.name, claim->meta.uid);
    sandbox_store(sandbox, &volume->meta);
    return volume; /* The cache keeps it. */
}

static const struct volume *volume_taken_by(const struct cache *cache, const struct volume_claim *claim)
{
    map_for_each (const struct volume, volume,
                  cache_find_group(cache, KIND_VOLUME, name_key(claim->meta.ns, claim->meta.name)))
        if (volume->claim_uid && volume_names_claim(volume, claim))
            return volume;
    return NULL;
}

/* False if nothing was chosen for it, or it is bound already. */
static bool bind_claim(struct sandbox *sandbox, const char *ns, const char *name)
{
    const struct volume_claim *claim = cache_find_object(sandbox->cache, KIND_VOLUME_CLAIM, ns, name);
    if (!claim || claim->is_bound)
        return false;
    const struct volume *volume = volume_taken_by(sandbox->cache, claim);
    if (!volume && !claim->selected_node)
        return false;
    volume = volume ? volume : provision(sandbox, claim);
    struct volume_claim *changed = copy_of(&claim->meta);
    if (volume) {
        changed->volume_name = arena_atom(object_arena(&changed->meta), volume->meta.name);
        changed->is_bound = true;
    } else {
        changed->selected_node = NULL; /* This is how a provisioner asks for another node. */
    }
    sandbox_store(sandbox, &changed->meta);
    return true;
}

void sandbox_bind_claim(struct sandbox *sandbox, const struct volume_claim *claim)
{
    bind_claim(sandbox, claim->meta.ns, claim->meta.name);
}

void bind_due_claims(struct sandbox *sandbox)
{
    uint32_t n_kept = 0;
    vec_for_each (binding, &sandbox->binding_claims) {
        if (binding->due > sandbox->now) {
            sandbox->binding_claims.items[n_kept++] = *binding;
            continue;
        }
        sandbox_bind_claim(sandbox, binding->claim);
        object_unref(binding->claim);
    }
    sandbox->binding_claims.count = n_kept;
}

bool bind_awaited_claims(struct sandbox *sandbox)
{
    if (sandbox->provisioner.delay > 0 || scheduler_open_cycles(sandbox->scheduler) == 0)
        return false;
    bool any = false;
    map_for_each (const struct pod_info, entry, &sandbox->cache->pods) {
        const struct pod_volumes *volumes = entry->node && entry->pending ? entry->pod->common->volumes : NULL;
        for (size_t i = 0; volumes && i < volumes->n_claims; i++)
            any |= bind_claim(sandbox, entry->pod->meta.ns, volumes->claims[i].name);
    }
    return any;
}

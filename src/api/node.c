#include "api/node.h"

#include "api/eviction_guards.h"
#include "api/node_features.h"
#include "base/atom.h"
#include "base/text.h"

static void retain_images(void *value, UNUSED const void *source)
{
    const struct images *images = value;
    for (size_t i = 0; i < images->count; i++)
        atom_ref(images->items[i].name);
}

static void release_images(const void *value)
{
    const struct images *images = value;
    for (size_t i = 0; i < images->count; i++)
        atom_unref(images->items[i].name);
}

static const struct images *images_from_status(const NodeStatus *status, struct arena *scratch)
{
    static struct pool pool = { .build = retain_images, .destroy = release_images };
    size_t count = 0;
    for (size_t i = 0; i < status->n_images; i++)
        count += status->images[i]->n_names;
    struct images *draft = arena_alloc(scratch, sizeof(*draft) + count * sizeof(draft->items[0]));
    struct image *next = draft->items;
    for (size_t i = 0; i < status->n_images; i++)
        for (size_t j = 0; j < status->images[i]->n_names; j++)
            *next++ = (struct image){ status->images[i]->names[j], clamp_to_int64(status->images[i]->size_bytes) };
    qsort(draft->items, count, sizeof(draft->items[0]), string_compare_indirect);
    for (size_t i = 0; i < count; i++) {
        struct image image = draft->items[i];
        if (draft->count == 0 || !string_equals(image.name, draft->items[draft->count - 1].name))
            draft->items[draft->count++] = (struct image){ atom_get(image.name), image.size };
    }
    const struct images *images =
        pool_intern(&pool, draft, sizeof(*draft) + draft->count * sizeof(draft->items[0]), NULL);
    release_images(draft);
    return images;
}

int16_t kubernetes_minor_of(const char *version)
{
    version = string_or(version, "");
    version += *version == 'v';
    long minor = string_starts_with(version, "1.") ? strtol(version + 2, NULL, 10) : 0;
    return (int16_t)(minor > 0 && minor <= INT16_MAX ? minor : 0);
}

static void release_parts(const void *object)
{
    const struct node *node = object;
    pool_unref(node->taints);
    pool_unref(node->allocatable);
    pool_unref(node->images);
}

void node_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch)
{
    struct node *node = (struct node *)object;
    const Node *wire = message;
    const NodeSpec *spec = OR_EMPTY(wire->spec);
    const NodeStatus *status = OR_EMPTY(wire->status);
    node->unschedulable = spec->unschedulable;
    node->guards = eviction_guards_of(wire->metadata, NULL);
    node->kubelet_minor = kubernetes_minor_of(OR_EMPTY(status->node_info)->kubelet_version);
    node->features = node_features_declared(status);
    node->taints = taints_from_messages(spec->taints, spec->n_taints, scratch);
    node->allocatable = allocatable_from_node(status, scratch);
    node->images = images_from_status(status, scratch);
    arena_defer(arena, release_parts, node); /* One record, so that a node fits its arena's first block. */
}

struct node *node_clone(const struct node *node, const char *name, bool cordoned)
{
    cleanup_arena struct arena scratch = { 0 };
    bool is_new = !string_equals(name, node->meta.name);
    ObjectMeta meta = { .name = (char *)name, .uid = is_new ? NULL : (char *)node->meta.uid };
    meta.labels = arena_array(&scratch, StringEntry *, node->meta.labels->count);
    for (size_t i = 0; i < node->meta.labels->count; i++) {
        StringEntry *entry = meta.labels[meta.n_labels++] = message_create(&string_entry__descriptor, &scratch);
        entry->key = (char *)node->meta.labels->items[i].key;
        entry->value = (char *)node->meta.labels->items[i].value;
    }
    if (is_new)
        message_set(&meta, labels, LABEL_HOSTNAME, name, &scratch);
    struct error err;
    struct node *clone = (struct node *)object_from_message(KIND_NODE, &(Node){ .metadata = &meta }, &scratch, &err);
    struct node blank = *clone;
    clone->unschedulable = cordoned;
    clone->guards = is_new ? 0 : node->guards;
    clone->kubelet_minor = node->kubelet_minor;
    clone->features = node->features;
    clone->taints = cordoned ? pool_ref(node->taints) : taints_without(node->taints, TAINT_CORDON, &scratch);
    clone->allocatable = pool_ref(node->allocatable);
    clone->images = pool_ref(is_new ? clone->images : node->images);
    release_parts(&blank);
    return clone;
}

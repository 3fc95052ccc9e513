#include "api/object.h"

#include "api/from_document.h"
#include "api/pod.h"
#include "api/wire.h"
#include "base/atom.h"

/* Every kind but Pod, of which there are too many to afford it, lives in an arena of its own. */
struct box {
    struct arena arena;
    struct object object;
};

static struct object *create_boxed(enum kind kind, const ObjectMeta *meta, const void *message, struct arena *scratch)
{
    const struct kind_info *info = kind_info(kind);
    struct arena arena = { 0 };
    struct box *box = arena_alloc(&arena, offsetof(struct box, object) + info->size);
    box->object.name = atom_get(meta->name);
    box->object.uid = arena_strdup(&arena, string_or(meta->uid, ""));
    box->object.version = arena_strdup(&arena, string_or(meta->resource_version, ""));
    box->object.kind = (uint8_t)kind; /* A converter may serve several, and may choose another of them. */
    if (info->convert)
        info->convert(&box->object, message, &arena, scratch);
    box->arena = arena;
    return &box->object;
}

void verbatim_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    ((struct verbatim_object *)object)->message = message_copy(message, arena);
}

struct object *object_from_message(enum kind kind, const void *message, struct arena *scratch, struct error *err)
{
    const struct kind_info *info = kind_info(kind);
    AnyObject any;
    memcpy(&any, message, sizeof(any));
    if (!any.metadata || string_is_empty(any.metadata->name)) {
        error_format(err, "%s has no metadata.name", info->name);
        return NULL;
    }
    const char *ns = info->namespaced ? string_or(any.metadata->namespace_, "default") : NULL;
    struct object *object =
        kind == KIND_POD ? &pod_create(message, ns, scratch)->meta : create_boxed(kind, any.metadata, message, scratch);
    object->refs = 1;
    object->deleting = any.metadata->deletion_timestamp != NULL;
    object->ns = atom_get(ns);
    object->labels = labels_from_entries(any.metadata->labels, any.metadata->n_labels, scratch);
    object->created = time_from_message(any.metadata->creation_timestamp);
    return object;
}

struct object *object_from_protobuf(enum kind kind, const void *bytes, size_t size, struct arena *scratch,
                                    struct error *err)
{
    const void *message = wire_read_message(kind_info(kind)->message, (struct span){ bytes, size }, scratch);
    if (!message)
        error_format(err, "malformed protobuf in a %s of %zu bytes", kind_info(kind)->message->name, size);
    return message ? object_from_message(kind, message, scratch, err) : NULL;
}

struct object *object_from_value(enum kind kind, const struct value *value, struct arena *scratch, struct error *err)
{
    const void *message = message_from_value(kind_info(kind)->message, value, UNKNOWN_FIELDS_IGNORED, scratch, err);
    if (!message)
        return NULL;
    struct error cause;
    struct object *object = object_from_message(kind, message, scratch, &cause);
    if (!object)
        value_error(value, err, "%s", cause.message);
    return object;
}

struct arena *object_arena(struct object *object)
{
    return &CONTAINER_OF(object, struct box, object)->arena;
}

void *object_ref(const void *object)
{
    struct object *counted = (struct object *)object;
    if (counted)
        counted->refs++;
    return counted;
}

void object_unref(const void *object)
{
    struct object *counted = (struct object *)object;
    if (!counted || --counted->refs > 0)
        return;
    atom_unref(counted->ns);
    pool_unref(counted->labels);
    if (counted->kind == KIND_POD) {
        pod_destroy((struct pod *)counted);
    } else {
        atom_unref(counted->name);
        arena_free(object_arena(counted));
    }
}

char *object_path(enum kind kind, const char *ns, const char *name)
{
    return object_path_in(kind, 0, ns, name);
}

char *object_path_in(enum kind kind, unsigned api_version, const char *ns, const char *name)
{
    const struct kind_info *info = kind_info(kind);
    struct text path = { 0 };
    text_printf(&path, "/api%s%s/%s/", *info->group ? "s/" : "", info->group, info->versions[api_version]);
    if (ns) {
        text_add(&path, "namespaces/");
        text_add_url_part(&path, ns);
        text_add(&path, "/");
    }
    text_add(&path, info->resource);
    if (name) {
        text_add(&path, "/");
        text_add_url_part(&path, name);
    }
    return text_take(&path);
}

#include "snapshot/dump_fields.h"

#include "api/json_names.h"
#include "api/to_json.h"

/* Others may hold anything: kubectl's last-applied-configuration repeats the whole manifest. */
static const char *const annotation_prefixes[] = {
    "berth/",
    "cluster-autoscaler.kubernetes.io/",
    "gpu-fraction",
    "gpu-memory",
    "kai.scheduler/",
    "karpenter.sh/",
    "kubernetes.io/config.mirror",
    "leaderworkerset.sigs.k8s.io/",
    "pod-group-name",
    "pv.kubernetes.io/",
    "resource.kubernetes.io/",
    "scheduling.k8s.io/",
    "scheduling.volcano.sh/",
    "storage.alpha.kubernetes.io/",
    "storageclass.kubernetes.io/",
    "volcano.sh/",
    "volume.beta.kubernetes.io/",
    "volume.kubernetes.io/",
    "yunikorn.apache.org/",
};

static bool is_read(const char *annotation)
{
    for (size_t i = 0; i < ARRAY_LEN(annotation_prefixes); i++)
        if (string_starts_with(annotation, annotation_prefixes[i]))
            return true;
    return false;
}

/* The copy of a list or a map, which starts empty. */
static json_object *copy_of(json_object *to, const struct value *value, size_t index)
{
    json_object *copy = value->key ? json_object_object_get(to, value->key) : json_object_array_get_idx(to, index);
    if (copy)
        return copy;
    copy = value->type == VALUE_LIST ? json_object_new_array() : json_object_new_object();
    return value->key ? json_set(to, value->key, copy) : json_append(to, copy);
}

static void copy_whole(json_object *to, const struct value *value, size_t index)
{
    if (value->key)
        json_set(to, value->key, value_to_json(value));
    else
        json_object_array_put_idx(to, index, value_to_json(value));
}

/* `value` is one of the field's, and `index` is its place if it is in a list. */
static void copy_one(json_object *to, const struct value *value, size_t index, const ProtobufCFieldDescriptor *field)
{
    if (value->type == VALUE_MAP && field->type == PROTOBUF_C_TYPE_MESSAGE &&
        field->descriptor != &raw_extension__descriptor)
        dump_copy_message(copy_of(to, value, index), value, field->descriptor);
    else
        copy_whole(to, value, index);
}

static void copy_repeated(json_object *to, const struct value *member, const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *entry = is_map(field) ? field->descriptor : NULL;
    bool is_annotations = string_equals(member->key, "annotations") && member->type == VALUE_MAP;
    for (size_t i = 0; i < member->count; i++)
        if (!is_annotations || is_read(member->items[i]->key))
            copy_one(copy_of(to, member, 0), member->items[i], i, entry ? &entry->fields[1] : field);
}

void dump_copy_message(json_object *to, const struct value *object, const ProtobufCMessageDescriptor *type)
{
    for (const ProtobufCFieldDescriptor *field = type->fields; field < type->fields + type->n_fields; field++) {
        const struct value *member = value_get(object, json_name(field).text);
        if (is_inline(field))
            dump_copy_message(to, object, field->descriptor);
        else if (member && field->label == PROTOBUF_C_LABEL_REPEATED)
            copy_repeated(to, member, field);
        else if (member)
            copy_one(to, member, 0, field);
    }
}

void dump_copy_path(json_object *to, const struct value *object, const char *path)
{
    size_t length = strcspn(path, ".");
    cleanup_free char *key = xstrndup(path, length);
    const struct value *member = value_get(object, key);
    if (member && !path[length])
        copy_whole(to, member, 0);
    else if (member && member->type == VALUE_MAP)
        dump_copy_path(copy_of(to, member, 0), member, path + length + 1);
}

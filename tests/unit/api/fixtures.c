#include "fixtures.h"

const struct value *yaml_value(struct arena *arena, const char *yaml)
{
    struct error err = { "" };
    const struct value *documents = document_read_text(arena, "f", yaml, strlen(yaml), &err);
    assert_string_equal(err.message, "");
    return documents->items[0];
}

void *yaml_message(struct arena *arena, const ProtobufCMessageDescriptor *type, const char *yaml)
{
    struct error err = { "" };
    void *message = message_from_value(type, yaml_value(arena, yaml), UNKNOWN_FIELDS_REFUSED, arena, &err);
    assert_string_equal(err.message, "");
    return message;
}

const struct pod *yaml_pod(struct arena *arena, const char *members)
{
    const Pod *message =
        yaml_message(arena, &pod__descriptor, arena_printf(arena, "{metadata: {name: p}, %s}", members));
    struct object *pod = object_from_message(KIND_POD, message, arena, &(struct error){ 0 });
    arena_defer(arena, object_unref, pod);
    return (const struct pod *)pod;
}

const struct labels *yaml_labels(struct arena *arena, const char *labels)
{
    const ObjectMeta *meta = yaml_message(arena, &object_meta__descriptor, arena_printf(arena, "labels: {%s}", labels));
    const struct labels *interned = labels_from_entries(meta->labels, meta->n_labels, arena);
    arena_defer(arena, pool_unref, interned);
    return interned;
}

#include "captures.h"

#include <stdio.h>

#include "base/text.h"

static struct bytes read_capture(struct arena *arena, const char *name, const char *suffix)
{
    const size_t room = 16384;
    char *buffer = arena_alloc(arena, room);
    FILE *file = fopen(arena_printf(arena, "%s/tests/unit/api/encodings/%s.%s", PROJECT_ROOT, name, suffix), "re");
    assert_non_null(file);
    size_t size = fread(buffer, 1, room, file);
    fclose(file);
    assert_in_range(size, 1, room - 1);
    return (struct bytes){ buffer, size };
}

/* The envelope is "k8s\0", then field 1 with the type and field 2 with the object. Both are under 16 kB. */
struct bytes captured_protobuf(struct arena *arena, const char *name)
{
    const uint8_t *next = (const uint8_t *)read_capture(arena, name, "pb").start;
    assert_memory_equal(next, "k8s\0\x0a", 5);
    next += 6 + next[5];
    assert_int_equal(*next++, 0x12);
    size_t size = *next & 0x7f;
    if (*next++ & 0x80)
        size |= (size_t)*next++ << 7;
    return (struct bytes){ (const char *)next, size };
}

const struct value *captured_value(struct arena *arena, const char *name, const char *encoding)
{
    struct error err = { "" };
    bool is_reply = string_equals(encoding, "reply");
    struct bytes bytes = read_capture(arena, name, is_reply ? "json" : encoding);
    return is_reply ? document_read_json(arena, "reply", bytes.start, bytes.size, &err)
                    : document_read_text(arena, "f", bytes.start, bytes.size, &err)->items[0];
}

const void *captured_object(struct arena *arena, enum kind kind, const char *encoding)
{
    cleanup_arena struct arena scratch = { 0 }; /* The object must not point into it. */
    struct error err = { "" };
    const char *name = kind_info(kind)->name;
    struct object *object;
    if (string_equals(encoding, "pb")) {
        struct bytes bytes = captured_protobuf(&scratch, name);
        object = object_from_protobuf(kind, bytes.start, bytes.size, &scratch, &err);
    } else {
        object = object_from_value(kind, captured_value(&scratch, name, encoding), &scratch, &err);
    }
    assert_string_equal(err.message, "");
    arena_defer(arena, object_unref, object);
    return object;
}

const void *captured_both(struct arena *arena, enum kind kind, const char *encoding, void *from_protobuf)
{
    const struct object *object = captured_object(arena, kind, encoding), *wire = captured_object(arena, kind, "pb");
    assert_string_equal(object->name, wire->name);
    assert_string_equal(object->uid, wire->uid);
    assert_string_equal(object->version, wire->version);
    assert_ptr_equal(object->ns, wire->ns);
    assert_ptr_equal(object->labels, wire->labels);
    assert_int_equal(object->created, wire->created);
    assert_true(object->created > 0 && strlen(object->uid) == 36 && *object->version && !object->deleting);
    memcpy(from_protobuf, &wire, sizeof(wire));
    return object;
}

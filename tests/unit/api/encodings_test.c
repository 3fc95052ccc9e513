/* Every encoding of an object gives the same compact struct. encodings/capture.py saved them from a real server. */
#include <stdio.h>

#include "api/priority_class.h"
#include "base/atom.h"
#include "fixtures.h"

struct bytes {
    const char *start;
    size_t size;
};

static struct bytes read_capture(struct arena *arena, enum kind kind, const char *suffix)
{
    const size_t room = 16384;
    char *buffer = arena_alloc(arena, room);
    FILE *file = fopen(
        arena_printf(arena, "%s/tests/unit/api/encodings/%s.%s", PROJECT_ROOT, kind_info(kind)->name, suffix), "re");
    assert_non_null(file);
    size_t size = fread(buffer, 1, room, file);
    fclose(file);
    assert_in_range(size, 1, room - 1);
    return (struct bytes){ buffer, size };
}

/* The envelope is "k8s\0", then field 1 with the type and field 2 with the object. Both are under 16 kB. */
static struct bytes unwrap(struct bytes envelope)
{
    const uint8_t *next = (const uint8_t *)envelope.start;
    assert_memory_equal(next, "k8s\0\x0a", 5);
    next += 6 + next[5];
    assert_int_equal(*next++, 0x12);
    size_t size = *next & 0x7f;
    if (*next++ & 0x80)
        size |= (size_t)*next++ << 7;
    return (struct bytes){ (const char *)next, size };
}

static const struct object *decode(struct arena *arena, enum kind kind, const char *encoding)
{
    cleanup_arena struct arena scratch = { 0 }; /* The object must not point into it. */
    struct error err = { "" };
    struct bytes bytes = read_capture(&scratch, kind, string_equals(encoding, "reply") ? "json" : encoding);
    struct object *object;
    if (string_equals(encoding, "pb")) {
        bytes = unwrap(bytes);
        object = object_from_protobuf(kind, bytes.start, bytes.size, &scratch, &err);
    } else {
        const struct value *value = string_equals(encoding, "reply")
                                        ? document_read_json(&scratch, "reply", bytes.start, bytes.size, &err)
                                        : document_read_text(&scratch, "f", bytes.start, bytes.size, &err)->items[0];
        object = object_from_value(kind, value, &scratch, &err);
    }
    assert_string_equal(err.message, "");
    arena_defer(arena, object_unref, object);
    return object;
}

/* Decodes both ways, and checks what every kind has. */
static const void *decode_both(struct arena *arena, enum kind kind, const char *encoding, void *from_protobuf)
{
    const struct object *object = decode(arena, kind, encoding), *wire = decode(arena, kind, "pb");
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

static void check_constraints(const struct constraints *constraints, const struct taints *taints)
{
    assert_int_equal(constraints->n_ports, 2);
    assert_string_equal(constraints->ports[0].address, "10.0.0.1");
    assert_null(constraints->ports[1].address);
    assert_int_equal(constraints->ports[1].number, 8081);
    assert_string_equal(constraints->images[0], "proxy:latest");
    assert_string_equal(constraints->gates[0], "example.com/wait");
    assert_null(taints_first_repelling(taints, constraints->tolerations));
    assert_false(tolerates(constraints->tolerations, &(struct taint){ atom_find("team"), NULL, TAINT_NO_EXECUTE }));
}

static void check_pod(struct arena *arena, const char *encoding)
{
    const struct pod *wire, *pod = decode_both(arena, KIND_POD, encoding, &wire);
    assert_ptr_equal(pod->requests, wire->requests);
    assert_ptr_equal(pod->node_rules, wire->node_rules);
    assert_int_equal(pod->requests->items[REQUEST_CPU].amount, 1250);
    assert_int_equal(pod->requests->items[REQUEST_MEMORY].amount, 1000000000);
    assert_string_equal(pod->node_rules->labels->text, "disk=ssd,os=linux");
    assert_int_equal(pod->node_rules->required->terms[1].n_on_name, 1);
    assert_int_equal(pod->node_rules->preferred.terms[0].weight, 7);
    check_constraints(pod->constraints, ((const struct node *)decode(arena, KIND_NODE, "pb"))->taints);
    assert_string_equal(labels_get(pod->meta.labels, atom_find("build")), "0123");
    assert_string_equal(pod->scheduler_name, "berth");
    assert_string_equal(pod->priority_class, "patient");
    assert_string_equal(pod->owner_name, "web");
    assert_string_equal(pod->verdict_reason, "SchedulingGated");
    assert_ptr_equal(pod->verdict_message, wire->verdict_message);
    assert_ptr_equal(pod->constraints->unsupported, wire->constraints->unsupported);
    assert_null(pod->node_name);
    assert_int_equal(pod->owner_kind, OWNER_REPLICA_SET);
    assert_int_equal(pod->generation, 1);
    assert_true(pod->priority == -5 && pod->has_priority && pod->never_preempts && !pod->finished);
}

static void check_node(struct arena *arena, const char *encoding)
{
    const struct node *wire, *node = decode_both(arena, KIND_NODE, encoding, &wire);
    assert_ptr_equal(node->taints, wire->taints);
    assert_ptr_equal(node->allocatable, wire->allocatable);
    assert_ptr_equal(node->images, wire->images);
    assert_true(node->unschedulable);
    assert_int_equal(node->taints->count, 2);
    assert_int_equal(allocatable_amount(node->allocatable, atom_find("cpu")), 3500);
    assert_int_equal(node->images->items[1].size, 5000000000);
}

static const struct row {
    const char *name;
} encodings[] = { { "pb" }, { "json" }, { "yaml" }, { "reply" } };

static void check_encoding(void **state)
{
    const char *encoding = ((const struct row *)*state)->name;
    struct arena arena = { 0 };
    check_pod(&arena, encoding);
    check_node(&arena, encoding);
    const struct priority_class *wire, *class = decode_both(&arena, KIND_PRIORITY_CLASS, encoding, &wire);
    assert_true(class->value == -5 && class->global_default && class->never_preempts);

    /* Each interned value here holds atoms, so one that leaked would show. */
    assert_true(atom_count() > 0);
    arena_free(&arena);
    assert_int_equal(atom_count(), 0);
}

static void truncated_protobuf_leaks_nothing(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    struct bytes whole = unwrap(read_capture(&arena, KIND_POD, "pb"));
    size_t n_refused = 0;
    for (size_t size = 1; size < whole.size; size++) {
        struct object *pod = object_from_protobuf(KIND_POD, whole.start, size, &arena, &(struct error){ 0 });
        n_refused += pod == NULL;
        object_unref(pod);
    }
    assert_int_equal(n_refused, whole.size - 3); /* It may end after the metadata, or after the spec. */
    assert_int_equal(atom_count(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(truncated_protobuf_leaks_nothing) };
    return run_rows(encodings, check_encoding) + cmocka_run_group_tests(tests, NULL, NULL);
}

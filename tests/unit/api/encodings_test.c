/* Every encoding of an object gives the same compact struct. encodings/capture.py saved them from a real server. */
#include "api/priority_class.h"
#include "api/wire.h"
#include "base/atom.h"
#include "captures.h"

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
    const struct pod *wire, *pod = captured_both(arena, KIND_POD, encoding, &wire);
    assert_ptr_equal(pod->requests, wire->requests);
    assert_ptr_equal(pod->common->node_rules, wire->common->node_rules);
    assert_int_equal(pod->requests->items[REQUEST_CPU].amount, 1250);
    assert_int_equal(pod->requests->items[REQUEST_MEMORY].amount, 1000000000);
    assert_string_equal(pod->common->node_rules->labels->text, "disk=ssd,os=linux");
    assert_int_equal(pod->common->node_rules->required->terms[1].n_on_name, 1);
    assert_int_equal(pod->common->node_rules->preferred.terms[0].weight, 7);
    check_constraints(pod->constraints, ((const struct node *)captured_object(arena, KIND_NODE, "pb"))->taints);
    assert_string_equal(labels_get(pod->meta.labels, atom_find("build")), "0123");
    assert_string_equal(pod->common->scheduler_name, "berth");
    assert_string_equal(pod->common->priority_class, "patient");
    assert_string_equal(pod->common->owner_name, "web");
    assert_string_equal(pod->common->verdict_reason, "SchedulingGated");
    assert_ptr_equal(pod->common->verdict_message, wire->common->verdict_message);
    assert_ptr_equal(pod->constraints->unsupported, wire->constraints->unsupported);
    assert_ptr_equal(pod->common->claims, wire->common->claims);
    assert_int_equal(pod->common->claims->count, 2);
    assert_string_equal(pod->common->claims->items[0].claim, "gpus");
    assert_string_equal(pod->common->claims->items[1].claim, "web-0-own");
    assert_true(pod->common->claims->items[1].is_from_template && !pod->common->claims->items[0].is_from_template);
    assert_null(pod->node_name);
    assert_int_equal(pod->owner_kind, OWNER_REPLICA_SET);
    assert_int_equal(pod->common->generation, 1);
    assert_true(pod->priority == -5 && pod->has_priority && pod->never_preempts && !pod->finished);
}

static void check_node(struct arena *arena, const char *encoding)
{
    const struct node *wire, *node = captured_both(arena, KIND_NODE, encoding, &wire);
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
    const struct priority_class *wire, *class = captured_both(&arena, KIND_PRIORITY_CLASS, encoding, &wire);
    assert_true(class->value == -5 && class->global_default && class->never_preempts);

    /* Each interned value here holds atoms, so one that leaked would show. */
    assert_true(atom_count() > 0);
    arena_free(&arena);
    assert_int_equal(atom_count(), 0);
}

static void truncated_protobuf_leaks_nothing(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    struct bytes whole = captured_protobuf(&arena, "Pod");
    size_t n_refused = 0;
    for (size_t size = 1; size < whole.size; size++) {
        struct object *pod = object_from_protobuf(KIND_POD, whole.start, size, &arena, &(struct error){ 0 });
        n_refused += pod == NULL;
        object_unref(pod);
    }
    assert_int_equal(n_refused, whole.size - 3); /* It may end after the metadata, or after the spec. */
    assert_int_equal(atom_count(), 0);
}

#define READ(type, bytes, arena) \
    wire_read_message(&type##__descriptor, (struct span){ bytes, sizeof(bytes) - 1 }, arena)

static void protobuf_may_take_forms_that_the_server_does_not_write(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    /* Metadata with a uid before its name, an unknown field, and more metadata with a second name. */
    const Pod *pod = READ(pod, "\012\006\052\001u\012\001a\170\007\012\003\012\001b", &arena);
    assert_string_equal(pod->metadata->name, "b");
    assert_string_equal(pod->metadata->uid, "u");
    /* One number by itself, and then four packed. */
    const DeviceAttribute *attribute = READ(device_attribute, "\060\001\062\005\002\003\004\200\001", &arena);
    assert_int_equal(attribute->n_ints, 5);
    assert_memory_equal(attribute->ints, ((int64_t[]){ 1, 2, 3, 4, 128 }), 5 * sizeof(int64_t));
    assert_null(READ(device_attribute, "\062\001\200", &arena)); /* A packed number is cut short. */
    assert_null(READ(pod, "\010\001", &arena));                  /* The metadata is a number. */
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(truncated_protobuf_leaks_nothing),
                                        cmocka_unit_test(protobuf_may_take_forms_that_the_server_does_not_write) };
    return run_rows(encodings, check_encoding) + cmocka_run_group_tests(tests, NULL, NULL);
}

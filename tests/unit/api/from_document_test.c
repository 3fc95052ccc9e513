#include "fixtures.h"

static const struct row {
    const char *name, *yaml, *message;
} refused[] = {
    { "a bad quantity", "spec:\n  containers:\n  - resources:\n      requests:\n        memory: 1GB",
      "f:5: spec.containers[0].resources.requests.memory: \"1GB\" is not a quantity" },
    { "a bad time", "metadata:\n  creationTimestamp: yesterday", "f:2: metadata.creationTimestamp: expected a time" },
    { "an unquoted label", "metadata: {labels: {a: yes}}", "metadata.labels.a: expected a string, found a boolean" },
    { "a quoted number", "spec: {priority: '1'}", "spec.priority: expected a number" },
    { "too large for 32 bits", "spec: {priority: 2147483648}", "spec.priority: expected a whole number" },
    { "a map for a list", "spec: {containers: {name: a}}", "spec.containers: expected a list" },
    { "a list for a map", "spec: {nodeSelector: [a]}", "spec.nodeSelector: expected a map" },
    { "a scalar for a message", "spec: 1", "f:1: spec: expected a map" },
    { "no name", "\nspec: {}", "f:2: Pod has no metadata.name" },
};

static void check_refused(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    assert_null(object_from_value(KIND_POD, yaml_value(&arena, row->yaml), &arena, &err));
    assert_contains(err.message, row->message);
}

static void unknown_fields_are_refused_on_request(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    const struct value *value = yaml_value(&arena, "{workloadRef: {any: 1}, volumes: [{name: a}, {icsi: {}}]}");
    const PodSpec *spec = message_from_value(&pod_spec__descriptor, value, UNKNOWN_FIELDS_IGNORED, &arena, &err);
    assert_non_null(spec->workload_ref);
    assert_null(message_from_value(&pod_spec__descriptor, value, UNKNOWN_FIELDS_REFUSED, &arena, &err));
    assert_string_equal(err.message, "f:1: volumes[1].icsi: unknown field \"icsi\"; did you mean \"iscsi\"?");
}

static void null_is_absent_or_zero(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    const struct pod *pod =
        yaml_pod(&arena, "spec: {priority: ~, nodeSelector: {a: ~}, overhead: {cpu: ~}, tolerations: [~]}");
    assert_false(pod->has_priority);
    assert_string_equal(pod->common->node_rules->labels->requirements[0].values[0], "");
    assert_int_equal(pod->requests->items[REQUEST_CPU].amount, 0);
    assert_true(yaml_pod(&arena, "spec: {priority: 0}")->has_priority);
}

static void the_order_of_keys_does_not_matter(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    assert_ptr_equal(yaml_pod(&arena, "spec: {nodeSelector: {a: x, b: z}}")->common->node_rules,
                     yaml_pod(&arena, "spec: {nodeSelector: {b: z, a: x}}")->common->node_rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_fields_are_refused_on_request),
        cmocka_unit_test(null_is_absent_or_zero),
        cmocka_unit_test(the_order_of_keys_does_not_matter),
    };
    return run_rows(refused, check_refused) + cmocka_run_group_tests(tests, NULL, NULL);
}

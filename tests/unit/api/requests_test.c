#include "base/atom.h"
#include "fixtures.h"

#define ASKS(requests) "resources: {requests: {" requests "}}"
#define CPU(amount) "{name: c, " ASKS("cpu: " amount) "}"
#define SIDECAR(amount) "{name: s, restartPolicy: Always, " ASKS("cpu: " amount) "}"
#define MEMORY(amount) "{" ASKS("memory: " amount) "}"
#define GRANTED(actual, allocated) "[{name: c, " ASKS("cpu: " actual) ", allocatedResources: {cpu: " allocated "}}]"
#define WHOLE(amount) "nodeName: a, " ASKS("cpu: " amount) ", overhead: {cpu: 1}, containers: [{}]"
#define POD_GRANTED(actual, allocated) ASKS("cpu: " actual) ", allocatedResources: {cpu: " allocated "}"
#define INFEASIBLE "conditions: [{type: PodResizePending, reason: Infeasible}], "
#define MEBI INT64_C(1048576)

static const struct row {
    const char *name, *spec, *status, *resource;
    int64_t amount, when_placed, when_incoming;
} rows[] = {
    { "containers add up", "containers: [" CPU("1") "," CPU("250m") "]", "", "cpu", 1250, 1250, 1250 },
    { "the largest init container counts", "initContainers: [" CPU("3") "," CPU("2") "], containers: [" CPU("1") "]",
      "", "cpu", 3000, 3000, 3000 },
    { "sidecars keep running", "initContainers: [" SIDECAR("2") "], containers: [" CPU("1") "]", "", "cpu", 3000, 3000,
      3000 },
    { "only earlier sidecars join an init container",
      "initContainers: [" SIDECAR("1") "," CPU("5") "," SIDECAR("2") "], containers: [" CPU("1") "]", "", "cpu", 6000,
      6000, 6000 },
    { "overhead is added", "overhead: {cpu: 10m}, containers: [" CPU("1") "]", "", "cpu", 1010, 1010, 1010 },
    { "a pod rounds up once", "containers: [" MEMORY("500m") "," MEMORY("500m") "]", "", "memory", 1, 1, 1 },
    { "limits are not read", "containers: [{resources: {limits: {cpu: 4}}}]", "", "cpu", 0, 100, 100 },
    { "scores assume memory for each container", "containers: [{}, {}]", "", "memory", 0, 400 * MEBI, 400 * MEBI },
    { "an explicit zero stays zero", "containers: [" CPU("0") "]", "", "cpu", 0, 0, 0 },
    { "pod level replaces the sum, but not in its own score", ASKS("cpu: 4") ", overhead: {cpu: 1}, containers: [{}]",
      "", "cpu", 5000, 5000, 1100 },
    { "pod level turns defaults off for a named resource", ASKS("memory: 1") ", containers: [{}, " CPU("1") "]", "",
      "cpu", 1000, 1000, 1100 },
    { "pod level leaves defaults for an absent resource", ASKS("memory: 1") ", containers: [{}]", "", "cpu", 0, 100,
      100 },
    { "huge pages may be pod level", ASKS("hugepages-2Mi: 4Mi") ", containers: [{}]", "", "hugepages-2Mi", 4 * MEBI,
      4 * MEBI, 0 },
    { "extended resources may not", ASKS("a.io/gpu: 4") ", containers: [{" ASKS("a.io/gpu: 1") "}]", "", "a.io/gpu", 1,
      1, 1 },
    { "a shrinking pod keeps what it has", "containers: [" CPU("1") "]", "containerStatuses: " GRANTED("2", "3"), "cpu",
      3000, 3000, 1000 },
    { "a growing pod holds what it asks", "containers: [" CPU("8") "]", "containerStatuses: " GRANTED("2", "2"), "cpu",
      8000, 8000, 8000 },
    { "an infeasible resize does not count", "containers: [" CPU("8") "]",
      "conditions: [{type: PodResizePending, reason: Infeasible}], containerStatuses: " GRANTED("2", "2"), "cpu", 2000,
      2000, 8000 },
    { "a shrinking whole pod keeps what is in effect", WHOLE("1"), POD_GRANTED("3", "2"), "cpu", 4000, 4000, 1100 },
    { "or what is allocated", WHOLE("1"), POD_GRANTED("2", "3"), "cpu", 4000, 4000, 1100 },
    { "a growing whole pod holds what it asks", WHOLE("8"), POD_GRANTED("2", "2"), "cpu", 9000, 9000, 1100 },
    { "unless that is infeasible", WHOLE("8"), INFEASIBLE POD_GRANTED("2", "2"), "cpu", 3000, 3000, 1100 },
    { "init containers are not resized", "initContainers: [" CPU("1") "]", "initContainerStatuses: " GRANTED("2", "2"),
      "cpu", 1000, 1000, 1000 },
    { "a sum cannot overflow", "containers: [" MEMORY("7Ei") "," MEMORY("7Ei") "," MEMORY("7Ei") "]", "", "memory",
      AMOUNT_TOO_LARGE, AMOUNT_TOO_LARGE, AMOUNT_TOO_LARGE },
    { "a negative request frees nothing", "containers: [" CPU("-1") "," CPU("2") "]", "", "cpu", 2000, 2000, 2000 },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_arena struct arena arena = { 0 };
    const struct pod *pod = yaml_pod(&arena, arena_printf(&arena, "spec: {%s}, status: {%s}", row->spec, row->status));
    const struct request *request = requests_find(pod->requests, atom_find(row->resource));
    assert_non_null(request);
    assert_int_equal(request->amount, row->amount);
    assert_int_equal(request->scored_when_placed, row->when_placed);
    assert_int_equal(request->scored_when_incoming, row->when_incoming);
}

static void only_tracked_resources_are_kept(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    const struct pod *pod = yaml_pod(
        &arena, "spec: {containers: [{" ASKS("gpu: 1, requests.a.io/b: 1, ephemeral-storage: 1, a.io/b: 1") "}]}");
    assert_int_equal(pod->requests->count, 4);
    assert_string_equal(pod->requests->items[2].resource, "a.io/b");
    assert_string_equal(pod->requests->items[3].resource, "ephemeral-storage");
}

static int64_t cpu_by_totals(const char *status)
{
    cleanup_arena struct arena arena = { 0 };
    const char *spec = "nodeName: a, containers: [" CPU("1") ", {name: d, " ASKS("cpu: 3") "}]";
    const struct requests *requests =
        yaml_pod(&arena, arena_printf(&arena, "spec: {%s}, status: {%s}", spec, status))->requests;
    return requests->by_totals ? requests->by_totals->items[REQUEST_CPU].amount : -1;
}

static void the_newer_rule_takes_the_largest_total(UNUSED void **state)
{
    assert_int_equal(cpu_by_totals(""), -1);
    assert_int_equal(cpu_by_totals("containerStatuses: " GRANTED("2", "2")), -1);
    assert_int_equal(cpu_by_totals("containerStatuses: [{name: c, " POD_GRANTED("3", "3") "}, {name: d, " POD_GRANTED(
                         "1", "1") "}]"),
                     4000);
    assert_int_equal(cpu_by_totals("containerStatuses: [{name: c, allocatedResources: {cpu: 2}}]"), 5000);
    assert_int_equal(cpu_by_totals(INFEASIBLE "containerStatuses: " GRANTED("2", "2")), 2000);
    assert_int_equal(cpu_by_totals(POD_GRANTED("6", "5")), 6000);
}

static void equal_amounts_are_shared(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    const struct requests *half = yaml_pod(&arena, "spec: {containers: [" CPU("0.5") "]}")->requests;
    assert_ptr_equal(yaml_pod(&arena, "spec: {containers: [" CPU("500m") "]}")->requests, half);
    assert_ptr_not_equal(yaml_pod(&arena, "spec: {containers: [" CPU("501m") "]}")->requests, half);
}

static void no_node_offers_a_request_too_large(UNUSED void **state)
{
    cleanup_arena struct arena arena = { 0 };
    const NodeStatus *status = yaml_message(&arena, &node_status__descriptor, "allocatable: {memory: 100Ei}");
    const struct allocatable *allocatable = allocatable_from_node(status, &arena);
    arena_defer(&arena, pool_unref, allocatable);
    assert_int_equal(allocatable_amount(allocatable, atom_find("memory")), AMOUNT_TOO_LARGE - 1);
    assert_int_equal(allocatable_amount(allocatable, arena_atom(&arena, "pods")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_tracked_resources_are_kept),
        cmocka_unit_test(equal_amounts_are_shared),
        cmocka_unit_test(no_node_offers_a_request_too_large),
        cmocka_unit_test(the_newer_rule_takes_the_largest_total),
    };
    return run_rows(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}

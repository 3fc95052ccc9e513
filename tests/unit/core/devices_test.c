/* Which devices a claim gets. */
#include "core/device_rig.h"
#include "framework/internal.h"

#define IS(model) "selectors: [{cel: {expression: 'device.attributes[\"d.example\"].model == \"" model "\"'}}]"
#define EXACTLY(name, more) "{name: " name ", exactly: {deviceClassName: gpu, " more "}}"
#define OR(name, more) "{name: " name ", deviceClassName: gpu, " more "}"
#define ONE(more) "requests: [" EXACTLY("r", more) "]"
#define SAME_BUS ", constraints: [{matchAttribute: d.example/bus}]"
#define EIGHT "aaaaaaaa"
#define BUSES "a0a0a0a0a0a0a0a1a1a1a1a1a1a1a2a2a2a2a2a2a2a3a3a3a3a3a3a3a4a4a4a4a4a4a4"

static const struct row {
    const char *name, *devices, *taken, *claim;
    const char *result, *refusal;
} rows[] = {
    { "the first that is free", "aaa", "gpu0", ONE(""), "r=gpu1", NULL },
    { "a count", "aba", NULL, ONE("count: 2, " IS("a")), "r=gpu0 r=gpu2", NULL },
    { "too few", "aba", "gpu2", ONE("count: 2, " IS("a")), NULL, "1 cannot allocate all claims" },
    { "all", "aba", "gpu1", ONE("allocationMode: All, " IS("a")), "r=gpu0 r=gpu2", NULL },
    { "all, of which one is taken", "aba", "gpu2", ONE("allocationMode: All, " IS("a")), NULL, "cannot allocate" },
    { "all of none", "bb", NULL, ONE("allocationMode: All, " IS("a")), NULL, "cannot allocate" },
    { "admin access to what is taken", "a", "gpu0", ONE("adminAccess: true"), "r=gpu0", NULL },
    { "but not twice", "a", NULL, ONE("adminAccess: true, count: 2"), NULL, "cannot allocate" },
    { "an earlier request gives way", "ab", NULL, "requests: [" EXACTLY("p", "") ", " EXACTLY("q", IS("a")) "]",
      "p=gpu1 q=gpu0", NULL },
    { "the first alternative that can be met", "ab", NULL,
      "requests: [{name: r, firstAvailable: [" OR("c", IS("c")) ", " OR("b", IS("b")) ", " OR("a", "") "]}]",
      "r/b=gpu1", NULL },
    { "an alternative gives way too", "ab", NULL,
      "requests: [{name: p, firstAvailable: [" OR("a", IS("a")) ", " OR("b", IS("b")) "]}, " EXACTLY("q", IS("a")) "]",
      "p/b=gpu1 q=gpu0", NULL },
    { "the same attribute", "a0a1aa1", NULL, ONE("count: 2") SAME_BUS, "r=gpu1 r=gpu3", NULL },
    { "only where the constraint applies", "b0a1a1", NULL,
      "requests: [" EXACTLY("p", IS("b")) ", " EXACTLY(
          "q", "count: 2") "], constraints: [{requests: [q], matchAttribute: d.example/bus}]",
      "p=gpu0 q=gpu1 q=gpu2", NULL },
    { "no bus has enough", BUSES, NULL, ONE("count: 8") SAME_BUS, NULL, "cannot allocate" },
    { "one too many in all", EIGHT EIGHT EIGHT "aaaaaaa", NULL,
      "requests: [" EXACTLY("p", "count: 16") ", " EXACTLY("q", "count: 16") "]", NULL, "cannot allocate" },
    { "more than a claim holds", "a", NULL, ONE("count: 33"), NULL, "exceeds the claim limit of 32" },
    { "a selector that fails", "a", NULL,
      ONE("selectors: [{cel: {expression: 'device.attributes[\"d.example\"].bus == 1'}}]"), NULL,
      "claim default/p: selector #0: CEL runtime error: no such key: bus" },
    { "but not on a device that is never reached", "a1a", NULL,
      ONE("selectors: [{cel: {expression: 'device.attributes[\"d.example\"].bus == 1'}}]"), "r=gpu0", NULL },
    { "a function that is lacking", "a", NULL, ONE("selectors: [{cel: {expression: 'isURL(device.driver)'}}]"), NULL,
      "isURL" },
    { "a class that is lacking", "a", NULL, "requests: [{name: r, exactly: {deviceClassName: tpu}}]", NULL,
      "request r: device class tpu does not exist" },
    { "a field of a later API", "a", NULL, ONE("derivedAttributes: [{name: a/b}]"), NULL,
      "uses derivedAttributes, which Berth does not support" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    put_gpu_node(&rig, "m", row->devices, "");
    if (row->taken)
        allocate_claim(&rig, put_claim(&rig, "other", ONE("")), "m", row->taken, "somebody");
    struct stored_pod *pod = put_device_pod(&rig, "p", row->claim, "", "");
    settle_until(&rig, NULL);
    assert_string_equal(claim_devices(&rig, "p"), string_or(row->result, ""));
    if (row->result)
        assert_on(pod, "m");
    else
        assert_refused(pod, row->refusal);
}

static void put_slice(struct device_rig *rig, const char *name, int generation, int count, const char *more)
{
    rig_put(rig->rig, KIND_RESOURCE_SLICE,
            "{metadata: {name: %s}, spec: {driver: d.example, pool: {name: net, generation: %d, resourceSliceCount: "
            "%d}, %s}}",
            name, generation, count, more);
}

static void only_a_pools_newest_generation_counts(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    rig_node(rig.rig, "m", "cpu: 4", "", "");
    put_slice(&rig, "old", 1, 1, "allNodes: true, devices: [{name: gone}]");
    put_slice(&rig, "new0", 2, 2, "allNodes: true, devices: [{name: first}]");
    struct stored_pod *pod = put_device_pod(&rig, "p", ONE("allocationMode: All"), "", "");
    settle_until(&rig, NULL);
    assert_refused(pod, "/net is currently being updated");
    put_slice(&rig, "new1", 2, 2, "allNodes: true, devices: [{name: second}]");
    pass_time(&rig, SECOND);
    assert_string_equal(claim_devices(&rig, "p"), "r=first r=second");
    assert_null(strstr(claim_named(&rig, "p")->allocation, "nodeSelector"));
}

static void a_slice_for_some_nodes_follows_their_labels(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    rig_node(rig.rig, "m", "cpu: 4", "", "");
    put_slice(&rig, "s", 1, 1,
              "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [a]}]}]}, "
              "devices: [{name: nic}]");
    struct stored_pod *pod = put_device_pod(&rig, "p", ONE(""), "", "");
    settle_until(&rig, NULL);
    assert_refused(pod, "cannot allocate");
    rig_node(rig.rig, "m", "cpu: 4", "rack: a", "");
    settle_until(&rig, NULL);
    assert_on(pod, "m");
    assert_contains(claim_named(&rig, "p")->allocation, "\"key\":\"rack\"");
}

static void a_tainted_device_is_not_given(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    rig_node(rig.rig, "m", "cpu: 4", "", "");
    put_slice(&rig, "s", 1, 1,
              "allNodes: true, devices: [{name: sick, taints: [{key: k, effect: NoSchedule}]}, {name: well}]");
    put_device_pod(&rig, "p", ONE(""), "", "");
    settle_until(&rig, NULL);
    assert_string_equal(claim_devices(&rig, "p"), "r=well");
}

static void a_selector_fails_even_on_a_device_that_could_not_be_had(UNUSED void **state)
{
#define ON_BUS "selectors: [{cel: {expression: 'device.attributes[\"d.example\"].bus == 1'}}]"
#define WANTS_MEMORY ", capacity: {requests: {memory: 1}}"
    static const struct {
        const char *device, *claim;
    } cases[] = {
        { "taints: [{key: k, effect: NoSchedule}]", ONE(ON_BUS) },
        { "consumesCounters: [{counterSet: card, counters: {cores: {value: 2}}}]", ONE(ON_BUS) },
        { "", ONE(ON_BUS WANTS_MEMORY) },
        { "", ONE("allocationMode: All, " ON_BUS WANTS_MEMORY) },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        cleanup_device_rig struct device_rig rig = device_rig_create("");
        cleanup_text struct text spec = { 0 };
        text_printf(&spec,
                    "allNodes: true, sharedCounters: [{name: card, counters: {cores: {value: 1}}}], devices: "
                    "[{name: bad, %s}, {name: good, attributes: {bus: {int: 1}}, capacity: {memory: {value: 1}}}]",
                    cases[i].device);
        rig_node(rig.rig, "m", "cpu: 4", "", "");
        put_slice(&rig, "s", 1, 1, text_string(&spec));
        struct stored_pod *pod = put_device_pod(&rig, "p", cases[i].claim, "", "");
        settle_until(&rig, NULL);
        assert_refused(pod, "no such key: bus");
    }
}

/* Each device differs from the others in a constraint, so none stands for another. */
static void a_hard_claim_runs_out_of_work_and_not_of_time(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    cleanup_text struct text devices = { 0 };
    for (int i = 0; i < 64; i++)
        text_printf(&devices, "{name: gpu%d, attributes: {serial: {int: %d}}}, ", i, i);
    rig_node(rig.rig, "m", "cpu: 4", "", "");
    put_slice(&rig, "s", 1, 1, arena_printf(&rig.rig->arena, "allNodes: true, devices: [%s]", devices.bytes));
    struct stored_pod *hard =
        put_device_pod(&rig, "hard",
                       "requests: [" EXACTLY("p", "count: 20") ", " EXACTLY(
                           "q", "count: 2") "], constraints: [{requests: [q], matchAttribute: d.example/serial}]",
                       "", "");
    struct stored_pod *easy = put_device_pod(&rig, "easy", ONE(""), "", "");
    settle_until(&rig, NULL);
    assert_refused(hard, "timed out trying to allocate devices");
    assert_on(easy, "m");
}

static void the_event_says_which_selector_ruled_out_which_device(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    put_gpu_node(&rig, "m", "abb", "");
    allocate_claim(&rig, put_claim(&rig, "other", ONE("")), "m", "gpu0", "somebody");
    put_device_pod(&rig, "p", ONE(IS("a")), "", "");
    settle_until(&rig, NULL);
    assert_contains(
        text_string(&rig.rig->events),
        "its selector `device.attributes[\"d.example\"].model == \"a\"` rules out gpu1, gpu2; in use: gpu0");
}

static void the_count_of_copies_is_an_upper_bound(UNUSED void **state)
{
    static const struct {
        const char *claim;
        int64_t copies;
    } cases[] = {
        { ONE("count: 2, " IS("a")), 2 },
        { "requests: [{name: r, firstAvailable: [" OR("a", IS("a")) ", " OR("b", "count: 2, " IS("b")) "]}]", 6 },
        { "requests: [" EXACTLY("p", "") ", " EXACTLY("q", "") "]", 3 },
        { ONE("allocationMode: All"), 1 },
        { ONE("adminAccess: true"), INT64_MAX },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        cleanup_device_rig struct device_rig rig = device_rig_create("");
        put_gpu_node(&rig, "m", "aaaabbc", "");
        put_device_pod(&rig, "p", cases[i].claim, "", "");
        struct pod_info *entry = cache_find_pod(rig.rig->cache, "p");
        struct cycle *cycle = cycle_create(rig.rig->scheduler, entry->pending->profile, entry);
        assert_int_equal(cycle_filter(cycle).code, VERDICT_OK);
        assert_int_equal(cycle_count_copies(cycle, rig.rig->cache->by_slot[0]), cases[i].copies);
        cycle_destroy(cycle);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_pools_newest_generation_counts),
        cmocka_unit_test(a_slice_for_some_nodes_follows_their_labels),
        cmocka_unit_test(a_tainted_device_is_not_given),
        cmocka_unit_test(a_hard_claim_runs_out_of_work_and_not_of_time),
        cmocka_unit_test(the_event_says_which_selector_ruled_out_which_device),
        cmocka_unit_test(the_count_of_copies_is_an_upper_bound),
        cmocka_unit_test(a_selector_fails_even_on_a_device_that_could_not_be_had),
    };
    return run_rows(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}

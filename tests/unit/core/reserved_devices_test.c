/* The devices that a reservation keeps. */
#include "core/device_rig.h"
#include "core/teams.h"

#define ONE "requests: [{name: r, exactly: {deviceClassName: gpu}}]"
#define SHARES "resourceClaims: [{name: c, resourceClaimName: shared}]"

/* It waits for a victim on node m. */
static struct stored_pod *nominee(struct device_rig *rig, const char *name, const char *claim)
{
    struct stored_pod *pod = rig_pod(
        rig->rig, name, "cpu: 2", "",
        arena_printf(&rig->rig->arena,
                     "priority: 5, nodeSelector: {role: full}, resourceClaims: [{name: c, resourceClaimName: %s}]",
                     claim));
    put_claim(rig, claim, ONE);
    pass_time(rig, 2 * SECOND);
    assert_string_equal(pod->nominated, "m");
    return pod;
}

static struct device_rig full_node(const char *devices)
{
    struct device_rig rig = device_rig_create("");
    put_gpu_node(&rig, "m", devices, "");
    rig_node(rig.rig, "m", "cpu: 4", "role: full", "");
    rig_resident(rig.rig, "victim", "m", "cpu: 4", "", "");
    return rig;
}

static struct stored_pod *rival(struct device_rig *rig, const char *name, const char *spec)
{
    put_claim(rig, name, ONE);
    struct stored_pod *pod =
        rig_pod(rig->rig, name, "", "",
                arena_printf(&rig->rig->arena, "resourceClaims: [{name: c, resourceClaimName: %s}], %s", name, spec));
    pass_time(rig, 2 * SECOND);
    return pod;
}

static void a_nominee_keeps_only_the_devices_that_it_needs(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = full_node("aa");
    struct stored_pod *high = nominee(&rig, "high", "high");
    assert_on(rival(&rig, "first", ""), "m");
    struct stored_pod *second = rival(&rig, "second", "");
    assert_refused(second, "cannot allocate all claims");
    assert_contains(rig.rig->events.bytes, "reserved for another pod: gpu0");
    rig_delete_pod(rig.rig, high);
    pass_time(&rig, 2 * SECOND);
    assert_on(second, "m");
}

static void a_higher_priority_may_take_them(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = full_node("a");
    nominee(&rig, "high", "high");
    assert_on(rival(&rig, "higher", "priority: 6"), "m");
}

static void a_device_for_all_nodes_is_kept_from_other_nodes(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = full_node("");
    rig_node(rig.rig, "other", "cpu: 4", "", "");
    rig_put(rig.rig, KIND_RESOURCE_SLICE,
            "{metadata: {name: s}, spec: {driver: d.example, pool: {name: p, generation: 1, resourceSliceCount: 1}, "
            "allNodes: true, devices: [{name: nic}]}}");
    struct stored_pod *high = nominee(&rig, "high", "high");
    assert_refused(rival(&rig, "low", ""), "2 cannot allocate all claims");
    rig_delete_pod(rig.rig, named(rig.rig, "victim"));
    pass_time(&rig, 11 * SECOND);
    assert_on(high, "m");
}

static void equal_nominees_each_get_a_device(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = full_node("aa");
    nominee(&rig, "high0", "high0");
    nominee(&rig, "high1", "high1");
    assert_refused(rival(&rig, "low", ""), "cannot allocate all claims");
    rig_delete_pod(rig.rig, named(rig.rig, "victim"));
    pass_time(&rig, 11 * SECOND);
    assert_places(rig.rig, "high", "m m");
}

static void a_shared_claim_is_not_allocated_out_of_a_nominees_reach(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = full_node("a");
    put_gpu_node(&rig, "other", "a", "");
    struct stored_pod *high = nominee(&rig, "high", "shared");
    struct stored_pod *large = rig_pod(rig.rig, "large", "cpu: 1", "", SHARES);
    pass_time(&rig, 2 * SECOND);
    assert_refused(large, "1 node(s) could not share a resourceclaim");
    rig_delete_pod(rig.rig, named(rig.rig, "victim"));
    pass_time(&rig, 11 * SECOND);
    assert_on(high, "m");
    assert_on(large, "m");
}

static void the_only_pod_that_requests_a_resource_can_be_a_victim(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    rig_node(rig.rig, "m", "cpu: 4", "", "");
    rig_put(rig.rig, KIND_DEVICE_CLASS, "{metadata: {name: nic}, spec: {extendedResourceName: example.com/nic}}");
    rig_put(rig.rig, KIND_RESOURCE_SLICE,
            "{metadata: {name: s}, spec: {driver: d.example, pool: {name: p, generation: 1, resourceSliceCount: 1}, "
            "allNodes: true, devices: [{name: nic0}, {name: nic1}]}}");
    rig_resident(rig.rig, "victim", "m", "cpu: 4, example.com/nic: 1", "", "");
    struct stored_pod *high = rig_pod(rig.rig, "high", "cpu: 4, example.com/nic: 1", "", "priority: 5");
    pass_time(&rig, 2 * SECOND);
    assert_string_equal(high->nominated, "m");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nominee_keeps_only_the_devices_that_it_needs),
        cmocka_unit_test(a_higher_priority_may_take_them),
        cmocka_unit_test(a_device_for_all_nodes_is_kept_from_other_nodes),
        cmocka_unit_test(equal_nominees_each_get_a_device),
        cmocka_unit_test(a_shared_claim_is_not_allocated_out_of_a_nominees_reach),
        cmocka_unit_test(the_only_pod_that_requests_a_resource_can_be_a_victim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

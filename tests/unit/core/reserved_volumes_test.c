/* The claims, volumes and attach slots that are kept for a nominated pod. */
#include "core/volume_rig.h"

/* It can only use node a, where it waits for a victim. */
static struct stored_pod *nominee(struct rig *rig, const char *name, const char *volumes)
{
    if (!cache_find_pod(rig->cache, "victim"))
        rig_resident(rig, "victim", "a", "cpu: 4", "", "");
    struct stored_pod *pod = settled_pod(rig, name, arena_printf(&rig->arena, "priority: 5, " IN_EAST ", %s", volumes));
    assert_string_equal(pod->nominated, "a");
    return pod;
}

/* It needs no room. */
static struct stored_pod *rival(struct rig *rig, const char *spec)
{
    struct stored_pod *pod = rig_pod(rig, "rival", "", "", spec);
    rig_settle(rig);
    return pod;
}

static void a_nominee_keeps_its_exclusive_claim_on_every_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_volume(rig, "v", 2, "");
    put_claim(rig, "data", BOUND, "volumeName: v, accessModes: [ReadWriteOncePod]");
    struct stored_pod *high = nominee(rig, "high", USES("data")), *low = rival(rig, USES("data"));
    assert_refused(low, "\"data\" is ReadWriteOncePod, and reserved for pod default/high");
    rig_delete_pod(rig, high);
    rig_pass(rig, 2 * SECOND);
    assert_non_null(low->node);
}

static void of_two_equal_nominees_for_an_exclusive_claim_the_first_has_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_volume(rig, "v", 2, "");
    put_claim(rig, "data", BOUND, "volumeName: v, accessModes: [ReadWriteOncePod]");
    struct stored_pod *first = rig_pod(rig, "first", "", "", USES("data")),
                      *second = rig_pod(rig, "second", "", "", USES("data"));
    second->nominated = "b";
    rig_show(rig, second);
    first->nominated = "a";
    rig_show(rig, first);
    rig_settle(rig);
    assert_on(second, "b");
    assert_null(first->node);
}

static void a_nominee_keeps_the_volume_that_it_would_get(UNUSED void **state)
{
    for (int is_local = 0; is_local < 2; is_local++) {
        cleanup_rig struct rig *rig = two_nodes("");
        put_claim(rig, "more", "", "");
        put_volume(rig, "v", 2, is_local ? ON("a") : "");
        struct stored_pod *high = nominee(rig, "high", USES("data"));
        assert_refused(rival(rig, USES("more")), "2 node(s) " NO_VOLUMES);
        rig_delete_pod(rig, high);
        rig_pass(rig, 2 * SECOND);
        assert_contains(rig->patches.bytes, "\"name\":\"more\"");
    }
}

static void a_volume_is_let_go_once_the_nominee_has_a_better_one(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_claim(rig, "more", "", "accessModes: [ReadWriteMany]");
    put_volume(rig, "large", 9, "accessModes: [ReadWriteMany], " ON("a"));
    nominee(rig, "high", USES("data"));
    assert_refused(rival(rig, USES("more")), NO_VOLUMES);
    put_volume(rig, "snug", 2, ON("a"));
    rig_pass(rig, 2 * SECOND);
    assert_contains(rig->patches.bytes, "/persistentvolumes/large ");
}

static void equal_nominees_each_get_a_volume(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_claim(rig, "more", "", "accessModes: [ReadWriteMany]");
    put_volume(rig, "v", 2, "accessModes: [ReadWriteMany], " ON("a"));
    put_volume(rig, "w", 3, ON("a"));
    nominee(rig, "choosy", USES("more"));
    nominee(rig, "easy", USES("data"));
    reap(rig);
    rig_pass(rig, 2 * SECOND);
    assert_contains(rig->events.bytes, "choosy: Chose node a");
    assert_contains(rig->events.bytes, "easy: Chose node a");
}

static void a_shared_claim_is_not_provisioned_out_of_a_nominees_reach(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    nominee(rig, "high", USES("data"));
    assert_refused(settled_pod(rig, "low", USES("data")), "1 node(s) " NO_VOLUMES);
}

static void a_nominee_keeps_its_attach_slot(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    rig_put(rig, KIND_CSI_NODE, "{metadata: {name: a}, spec: {drivers: [{name: d.test, allocatable: {count: 1}}]}}");
    put_volume(rig, "v", 2, "csi: {driver: d.test, volumeHandle: v}");
    put_volume(rig, "w", 2, "csi: {driver: d.test, volumeHandle: w}");
    put_claim(rig, "data", BOUND, "volumeName: v");
    put_claim(rig, "more", BOUND, "volumeName: w");
    struct stored_pod *high = nominee(rig, "high", USES("data")), *low = rival(rig, IN_EAST ", " USES("more"));
    assert_refused(low, "exceed max volume count");
    rig_delete_pod(rig, high);
    rig_pass(rig, 2 * SECOND);
    assert_on(low, "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nominee_keeps_its_exclusive_claim_on_every_node),
        cmocka_unit_test(of_two_equal_nominees_for_an_exclusive_claim_the_first_has_it),
        cmocka_unit_test(a_nominee_keeps_the_volume_that_it_would_get),
        cmocka_unit_test(a_volume_is_let_go_once_the_nominee_has_a_better_one),
        cmocka_unit_test(equal_nominees_each_get_a_volume),
        cmocka_unit_test(a_shared_claim_is_not_provisioned_out_of_a_nominees_reach),
        cmocka_unit_test(a_nominee_keeps_its_attach_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

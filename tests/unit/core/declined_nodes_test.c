/* Where a pod goes after a provisioner has declined its node. */
#include "core/volume_rig.h"

/* Declines the node that the pod waits on, and returns the next one. */
static const char *decline(struct rig *rig, const char *pod, const char *claim)
{
    const struct pod_info *entry = cache_find_pod(rig->cache, pod);
    put_claim(rig, claim, arena_printf(&rig->arena, ANNOTATION_SELECTED_NODE ": %s", entry->node->name), "");
    put_claim(rig, claim, "", "");
    rig_pass(rig, 11 * SECOND);
    assert_non_null(entry->node);
    return entry->node->name;
}

static void declined_nodes_are_the_last_resort_and_take_turns(UNUSED void **state)
{
    for (int is_gang = 0; is_gang < 2; is_gang++) {
        cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
        rig_node(rig, "b", "cpu: 16", "", "");
        rig_node(rig, "c", "cpu: 64", "", "");
        rig_pod(rig, "db", "cpu: 2", is_gang ? in_gang(rig, "g", 2, "") : "", USES("data"));
        rig_pod(rig, "peer", "", is_gang ? in_gang(rig, "g", 2, "") : "", "");
        rig_settle(rig);
        assert_contains(rig->events.bytes, "db: Chose node c");
        for (const char *const *next = NAMES("b", "a", "c", "b"); *next; next++)
            assert_string_equal(decline(rig, "db", "data"), *next);
    }
}

static void a_gang_leaves_the_domain_of_a_declined_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    const char *member = in_gang(rig, "g", 2, "annotations: {" ANNOTATION_REQUIRED_TOPOLOGY ": " LABEL_HOSTNAME "}");
    rig_pod(rig, "db", "cpu: 1", member, USES("data"));
    rig_pod(rig, "peer", "", member, "");
    rig_settle(rig);
    assert_contains(rig->events.bytes, "db: Chose node a");
    assert_string_equal(decline(rig, "db", "data"), "b");
}

/* It waits for a victim on node a, where its claim has been sent already. */
static struct stored_pod *nominee_with_a_selected_node(struct rig *rig, const char *spec)
{
    put_claim(rig, "data", ANNOTATION_SELECTED_NODE ": a", "");
    rig_resident(rig, "victim", "a", "cpu: 4", "", "");
    struct stored_pod *pod = settled_pod(rig, "db", arena_printf(&rig->arena, "priority: 5, %s", spec));
    assert_string_equal(pod->nominated, "a");
    return pod;
}

static void a_decline_between_attempts_ends_the_reservation(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    nominee_with_a_selected_node(rig, USES("data"));
    put_claim(rig, "data", "", "");
    scheduler_continue(rig->scheduler);
    assert_int_equal(rig->cache->reservations.count, 0);
    rig_pass(rig, 2 * SECOND);
    assert_contains(rig->events.bytes, "db: Chose node b");
}

static void a_pod_that_another_volume_ties_to_a_declined_node_keeps_its_room(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    put_volume(rig, "v", 2, ON("a"));
    put_claim(rig, "more", BOUND, "volumeName: v");
    nominee_with_a_selected_node(rig, USES_BOTH);
    put_claim(rig, "data", "", "");
    scheduler_continue(rig->scheduler);
    assert_int_equal(rig->cache->reservations.count, 1);
}

static void a_decline_overrules_a_nomination(UNUSED void **state)
{
    for (int is_gang = 0; is_gang < 2; is_gang++) {
        cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
        rig_node(rig, "b", "cpu: 64", "", "");
        struct stored_pod *pod = rig_pod(rig, "db", "cpu: 2", is_gang ? in_gang(rig, "g", 2, "") : "", USES("data"));
        pod->nominated = "a";
        rig_show(rig, pod);
        rig_pod(rig, "peer", "", is_gang ? in_gang(rig, "g", 2, "") : "", "");
        rig_settle(rig);
        assert_contains(rig->events.bytes, "db: Chose node a");
        assert_string_equal(decline(rig, "db", "data"), "b");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declined_nodes_are_the_last_resort_and_take_turns),
        cmocka_unit_test(a_gang_leaves_the_domain_of_a_declined_node),
        cmocka_unit_test(a_decline_between_attempts_ends_the_reservation),
        cmocka_unit_test(a_pod_that_another_volume_ties_to_a_declined_node_keeps_its_room),
        cmocka_unit_test(a_decline_overrules_a_nomination),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

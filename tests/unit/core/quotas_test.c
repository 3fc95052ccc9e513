/* Guarantees, ceilings, borrowing and taking back. */
#include "core/teams.h"

static void add_pods(struct rig *rig, const char *ns, int first, int count, const char *node, const char *spec)
{
    for (int i = first; i < first + count; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "%s%d", ns, i), node, 1, arena_printf(&rig->arena, "namespace: %s", ns),
                spec);
    rig_settle(rig);
}

static void the_ceiling_holds_a_pod_until_it_is_raised(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_quota(rig, "a", 1, 2);
    put_quota(rig, "b", 4, 4);
    add_pods(rig, "a", 0, 4, NULL, "");
    assert_places(rig, "a", "m m - -");
    assert_refused(named(rig, "a2"), "ElasticQuota a is more than Max (example.com/gpu: max is 2)");
    assert_string_equal(named(rig, "a2")->reason, "QuotaExceeded");
    put_quota(rig, "a", 1, 3);
    rig_settle(rig);
    assert_places(rig, "a", "m m m -");
    rig_delete_pod(rig, named(rig, "a0"));
    rig_settle(rig);
    assert_places(rig, "a", "m m m");
}

static void only_idle_guarantees_are_lent(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_quota(rig, "a", 1, -1);
    put_quota(rig, "b", 2, -1);
    add_pods(rig, "b", 0, 1, NULL, "");
    add_pods(rig, "a", 0, 3, NULL, "");
    add_pods(rig, "free", 0, 2, NULL, "");
    assert_places(rig, "a", "m m -");
    assert_places(rig, "free", "m m");
    assert_refused(named(rig, "a2"), "total ElasticQuota used is more than min");
    rig_delete(rig, KIND_ELASTIC_QUOTA, "a", "q");
    rig_settle(rig);
    assert_places(rig, "a", "m m m");
}

static void a_resource_left_out_of_max_is_named(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "m", "cpu: 8", "", "");
    put_quota(rig, "a", 1, 1);
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", IN_A, "");
    rig_settle(rig);
    assert_refused(pod, "(cpu: max is 0, as it is left out)");
}

static void a_pod_within_quota_that_lacks_room_calls_for_a_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 1, "");
    put_quota(rig, "a", 4, 4);
    add_pods(rig, "a", 0, 2, NULL, "");
    assert_string_equal(named(rig, "a1")->reason, "Unschedulable");
}

static void what_was_borrowed_is_taken_back_whatever_its_priority(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    put_quota(rig, "a", 2, 4);
    put_quota(rig, "b", 2, 4);
    add_pods(rig, "b", 0, 4, NULL, "priority: 100");
    add_pods(rig, "a", 0, 3, NULL, "");
    add_pods(rig, "b", 4, 2, NULL, "priority: 100");
    assert_string_equal(reap(rig), "b2 b3");
    rig_pass(rig, MINUTE);
    assert_string_equal(reap(rig), "");
    assert_places(rig, "a", "m m -");
    assert_places(rig, "b", "m m - -");
}

static void a_victims_replacement_does_not_get_the_room_where_guarantees_are_oversold(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    put_quota(rig, "a", 8, 8);
    put_quota(rig, "b", 1, 8);
    add_pods(rig, "b", 0, 3, NULL, "priority: 100");
    add_pods(rig, "a", 0, 1, NULL, "");
    assert_string_equal(reap(rig), "b1");
    assert_places(rig, "a", "m");
}

static void quota_is_taken_back_on_other_nodes_than_the_pods(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "big", 4, "");
    put_quota(rig, "a", 2, 4);
    put_quota(rig, "b", 1, 4);
    for (int i = 0; i < 3; i++) {
        const char *node = arena_printf(&rig->arena, "n%d", i);
        gpu_node(rig, node, 1, "");
        add_pods(rig, "b", i, 1, node, "");
    }
    struct stored_pod *pod = gpu_pod(rig, "a0", NULL, 2, IN_A, "");
    rig_pass(rig, 5 * SECOND);
    assert_string_equal(reap(rig), "b1 b2");
    assert_on(pod, "big");
}

static void borrowing_what_is_plentiful_costs_no_guarantee(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "m", "cpu: 64, example.com/gpu: 1", "", "");
    rig_put(rig, KIND_ELASTIC_QUOTA, "{metadata: {name: q, namespace: a}, spec: {min: {cpu: 32, example.com/gpu: 1}}}");
    rig_put(rig, KIND_ELASTIC_QUOTA, "{metadata: {name: q, namespace: b}, spec: {min: {cpu: 1, example.com/gpu: 1}}}");
    rig_resident(rig, "b0", "m", "cpu: 2, example.com/gpu: 1", IN_B, "");
    rig_pod(rig, "a0", "cpu: 1, example.com/gpu: 1", IN_A, "");
    rig_settle(rig);
    assert_string_equal(reap(rig), "");
}

static void no_more_is_taken_back_than_was_borrowed_if_that_will_do(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 5, "");
    put_quota(rig, "a", 1, 8);
    put_quota(rig, "b", 4, 8);
    gpu_pod(rig, "large", "m", 4, IN_B, "");
    gpu_pod(rig, "small", "m", 1, IN_B, "priority: 50");
    add_pods(rig, "a", 0, 1, NULL, "");
    assert_string_equal(reap(rig), "small");
}

static void a_gang_whose_smallest_minimum_is_too_much_is_held_by_quota(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 1, "");
    put_quota(rig, "a", 2, 2);
    for (int gpus = 2; gpus <= 4; gpus++)
        gpu_pod(rig, arena_printf(&rig->arena, "g%d", gpus), NULL, gpus, in_gang(rig, "g", 2, IN_A), "");
    rig_settle(rig);
    assert_string_equal(named(rig, "g3")->reason, "QuotaExceeded");
}

static void pods_wait_until_quotas_have_been_read_once(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_configure("");
    rig->unlisted = KIND_BIT(KIND_ELASTIC_QUOTA);
    rig_start(rig);
    gpu_node(rig, "m", 1, "");
    scheduler_view_unavailable(rig->scheduler, KIND_ELASTIC_QUOTA, "a passing fault", false);
    add_pods(rig, "a", 0, 1, NULL, "");
    assert_refused(named(rig, "a0"), "a passing fault");
    scheduler_view_unavailable(rig->scheduler, KIND_ELASTIC_QUOTA, "forbidden", true);
    rig_pass(rig, 2 * SECOND);
    assert_places(rig, "a", "m");
}

static void a_borrower_evicts_only_its_own_lower_priorities(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 3, "");
    put_quota(rig, "a", 1, 4);
    put_quota(rig, "b", 4, 4);
    add_pods(rig, "b", 0, 1, "m", "");
    add_pods(rig, "free", 0, 1, "m", "");
    add_pods(rig, "a", 0, 1, "m", "priority: 50");
    add_pods(rig, "a", 1, 2, NULL, "priority: 100");
    assert_string_equal(reap(rig), "a0");
    add_pods(rig, "free", 1, 2, NULL, "priority: 100");
    assert_string_equal(reap(rig), "free0");
}

static void a_gang_is_held_whole_by_its_quota(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    put_quota(rig, "a", 3, 3);
    add_gang(rig, "g", 4, 1, IN_A, "");
    rig_settle(rig);
    vec_for_each (pod, &rig->pods) {
        assert_refused(*pod, "gang a/g is rejected in PreFilter because ElasticQuota a is more than Max");
        assert_string_equal((*pod)->reason, "QuotaExceeded");
    }
    put_quota(rig, "a", 4, 4);
    rig_settle(rig);
    assert_string_equal(named(rig, "g3")->reason, "Unschedulable");
}

static void a_gang_takes_back_only_if_all_of_it_is_guaranteed(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    put_quota(rig, "a", 2, 4);
    put_quota(rig, "b", 1, 4);
    put_quota(rig, "c", 1, 4);
    add_pods(rig, "b", 0, 4, NULL, "");
    add_gang(rig, "big", 3, 1, IN_A, "");
    rig_settle(rig);
    assert_string_equal(reap(rig), "");
    add_gang(rig, "g", 2, 1, IN_A, "");
    rig_settle(rig);
    assert_string_equal(reap(rig), "b2 b3");
    assert_started(rig, "g");
}

static void taking_back_spares_a_running_gang(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_quota(rig, "a", 1, 4);
    put_quota(rig, "b", 2, 4);
    add_pods(rig, "b", 0, 1, NULL, "priority: 50");
    add_gang(rig, "r", 2, 1, IN_B, "");
    rig_settle(rig);
    add_pods(rig, "a", 0, 1, NULL, "");
    assert_string_equal(reap(rig), "b0");
    assert_places(rig, "a", "m");
}

static void a_starving_gang_holds_its_quota_but_no_room(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("pluginConfig: [{name: Coscheduling, args: {holdAfter: 10s}}]");
    gpu_node(rig, "m", 4, "");
    put_quota(rig, "a", 2, 2);
    add_pods(rig, "a", 0, 2, NULL, "");
    add_gang(rig, "g", 2, 1, IN_A, "");
    rig_pass(rig, 11 * SECOND);
    add_pods(rig, "free", 0, 2, NULL, "");
    assert_places(rig, "free", "m m");
    rig_delete_pod(rig, named(rig, "a0"));
    add_pods(rig, "a", 2, 1, NULL, "");
    rig_delete_pod(rig, named(rig, "a1"));
    rig_settle(rig);
    assert_started(rig, "g");
    assert_places(rig, "a", "-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ceiling_holds_a_pod_until_it_is_raised),
        cmocka_unit_test(only_idle_guarantees_are_lent),
        cmocka_unit_test(a_resource_left_out_of_max_is_named),
        cmocka_unit_test(a_pod_within_quota_that_lacks_room_calls_for_a_node),
        cmocka_unit_test(what_was_borrowed_is_taken_back_whatever_its_priority),
        cmocka_unit_test(a_victims_replacement_does_not_get_the_room_where_guarantees_are_oversold),
        cmocka_unit_test(quota_is_taken_back_on_other_nodes_than_the_pods),
        cmocka_unit_test(borrowing_what_is_plentiful_costs_no_guarantee),
        cmocka_unit_test(no_more_is_taken_back_than_was_borrowed_if_that_will_do),
        cmocka_unit_test(a_gang_whose_smallest_minimum_is_too_much_is_held_by_quota),
        cmocka_unit_test(pods_wait_until_quotas_have_been_read_once),
        cmocka_unit_test(a_borrower_evicts_only_its_own_lower_priorities),
        cmocka_unit_test(a_gang_is_held_whole_by_its_quota),
        cmocka_unit_test(a_gang_takes_back_only_if_all_of_it_is_guaranteed),
        cmocka_unit_test(taking_back_spares_a_running_gang),
        cmocka_unit_test(a_starving_gang_holds_its_quota_but_no_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

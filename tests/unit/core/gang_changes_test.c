/* Gangs and quotas while the cluster changes: no wake-up is lost, and no pod is evicted in vain. */
#include "core/teams.h"

static void a_gang_that_falls_below_its_minimum_wakes_its_spare_members(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    gpu_pod(rig, "g0", "m", 1, in_gang(rig, "g", 2, ""), "");
    gpu_pod(rig, "g1", "m", 1, in_gang(rig, "g", 2, ""), "");
    gpu_pod(rig, "spare", NULL, 3, in_gang(rig, "g", 2, ""), "");
    rig_settle(rig);
    rig_delete_pod(rig, named(rig, "g1"));
    struct stored_pod *other = gpu_pod(rig, "other", NULL, 1, "", "");
    rig_pass(rig, 30 * SECOND);
    assert_refused(named(rig, "spare"), "1 of 2 pods would fit");
    assert_on(other, "m");
}

static void a_running_pod_that_joins_completes_a_gang(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    struct stored_pod *running = gpu_pod(rig, "running", "m", 1, "", "");
    gpu_pod(rig, "g0", NULL, 1, in_gang(rig, "g", 2, ""), "");
    rig_pass(rig, 30 * SECOND);
    running->metadata = in_gang(rig, "g", 2, "");
    rig_show(rig, running);
    rig_pass(rig, 30 * SECOND);
    assert_places(rig, "g", "m");
}

static void a_gang_holds_quota_for_no_more_than_its_minimum(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_quota(rig, "a", 3, 3);
    gpu_pod(rig, "running", "m", 3, IN_A, "");
    gpu_pod(rig, "g0", NULL, 1, in_gang(rig, "g", 2, IN_A), "");
    gpu_pod(rig, "g1", NULL, 1, in_gang(rig, "g", 2, IN_A), "");
    rig_pass(rig, 3 * MINUTE);
    gpu_pod(rig, "earlier", NULL, 1, in_gang(rig, "g", 2, IN_A), "");
    rig_pass(rig, 30 * SECOND);
    assert_refused(named(rig, "earlier"), "It holds the quota");
    assert_null(cache_find_pod(rig->cache, "g1")->reservation);
}

static void quota_that_is_freed_on_a_lost_node_wakes_a_pod(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_quota(rig, "a", 1, 1);
    struct stored_pod *orphan = gpu_pod(rig, "orphan", "lost", 1, IN_A, ""),
                      *next = gpu_pod(rig, "next", NULL, 1, IN_A, "");
    rig_settle(rig);
    assert_refused(next, "more than Max");
    rig_delete_pod(rig, orphan);
    rig_pass(rig, 30 * SECOND);
    assert_on(next, "m");
}

static void a_gang_that_reclaims_keeps_its_claim_when_it_is_tried_again(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    put_quota(rig, "a", 2, -1);
    put_quota(rig, "b", 0, -1);
    gpu_pod(rig, "borrower", "m", 2, IN_B, "");
    add_gang(rig, "g", 2, 1, IN_A, "");
    rig_settle(rig);
    scheduler_wake_all(rig->scheduler);
    rig_pass(rig, 15 * SECOND);
    assert_non_null(named(rig, "g0")->nominated);
    gpu_pod(rig, "replacement", NULL, 2, IN_B, "priority: 9");
    assert_string_equal(reap(rig), "borrower");
    assert_places(rig, "g", "m m");
}

static void a_gang_reclaims_only_for_members_within_its_min(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 6, "");
    put_quota(rig, "a", 2, -1);
    put_quota(rig, "b", 0, -1);
    put_quota(rig, "c", 4, -1);
    gpu_pod(rig, "b0", "m", 2, IN_B, "");
    gpu_pod(rig, "b1", "m", 4, IN_B, "priority: 1");
    gpu_pod(rig, "g-large", NULL, 4, in_gang(rig, "g", 2, IN_A), "");
    add_gang(rig, "g", 2, 1, IN_A, "");
    rig_settle(rig);
    assert_string_equal(reap(rig), "b0");
    assert_places(rig, "g", "- m m");
}

static void a_gang_evicts_nobody_who_outranks_one_of_its_members(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    gpu_pod(rig, "middling", "m", 2, "", "priority: 5");
    gpu_pod(rig, "g0", NULL, 1, in_gang(rig, "g", 2, ""), "priority: 9");
    gpu_pod(rig, "g1", NULL, 1, in_gang(rig, "g", 2, ""), "priority: 0");
    rig_settle(rig);
    assert_string_equal(reap(rig), "");
    assert_refused(named(rig, "g0"), "No preemption victims found");
}

static void no_pod_is_evicted_whose_company_a_member_needs(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "zone: x");
    gpu_pod(rig, "db", "m", 2, "labels: {app: db}", "");
    gpu_pod(
        rig, "g0", NULL, 2, in_gang(rig, "g", 2, ""),
        "priority: 9, affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, "
        "labelSelector: {matchLabels: {app: db}}}]}}");
    gpu_pod(rig, "g1", NULL, 1, in_gang(rig, "g", 2, ""), "priority: 9");
    rig_settle(rig);
    assert_string_equal(reap(rig), "");
    assert_refused(named(rig, "g0"), "would break its own affinity");
}

static void the_nominees_of_a_borrower_do_not_hold_the_room_that_is_reclaimed(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    put_quota(rig, "a", 3, -1);
    put_quota(rig, "b", 1, -1);
    put_quota(rig, "c", 9, -1);
    gpu_pod(rig, "g0", "m", 1, in_gang(rig, "g", 2, IN_B), "priority: 5");
    gpu_pod(rig, "g1", "m", 3, in_gang(rig, "g", 2, IN_B), "priority: 5");
    struct stored_pod *owner = gpu_pod(rig, "owner", NULL, 3, IN_A, "");
    rig_settle(rig);
    struct stored_pod *nominee = gpu_pod(rig, "nominee", NULL, 3, IN_B, "priority: 5, schedulerName: other");
    nominee->nominated = "m";
    nominee->reason = "Unschedulable";
    rig_show(rig, nominee);
    rig_pass(rig, 5 * SECOND);
    assert_string_equal(reap(rig), "g1");
    rig_pass(rig, 15 * SECOND);
    assert_on(owner, "m");
}

/* With a GPU, it would go on to hold room by itself. */
static void a_pod_that_leaves_its_gang_gives_up_its_hold(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "m", "cpu: 4", "", "");
    rig_resident(rig, "running", "m", "cpu: 3", "", "");
    rig_pod(rig, "g0", "cpu: 2", in_gang(rig, "g", 2, ""), "preemptionPolicy: Never");
    rig_pod(rig, "g1", "cpu: 2", in_gang(rig, "g", 2, ""), "preemptionPolicy: Never");
    rig_pass(rig, 3 * MINUTE);
    struct stored_pod *small = rig_pod(rig, "small", "cpu: 1", "", "");
    rig_settle(rig);
    assert_null(small->node);
    named(rig, "g0")->metadata = "";
    rig_show(rig, named(rig, "g0"));
    rig_pass(rig, 30 * SECOND);
    assert_on(small, "m");
}

static void quota_that_a_pod_frees_in_its_own_namespace_is_not_lent(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_quota(rig, "a", 1, -1);
    put_quota(rig, "b", 1, -1);
    put_quota(rig, "c", 0, -1);
    struct stored_pod *first = gpu_pod(rig, "low0", "m", 1, IN_A, "");
    gpu_pod(rig, "low1", "m", 1, IN_A, "");
    gpu_pod(rig, "high", NULL, 2, IN_A, "priority: 5");
    gpu_pod(rig, "borrower", NULL, 1, "namespace: c", "");
    rig_settle(rig);
    rig_delete_pod(rig, first);
    rig_pass(rig, 15 * SECOND);
    assert_string_equal(reap(rig), "low1");
    rig_pass(rig, 15 * SECOND);
    assert_places(rig, "high", "m");
}

static void quota_is_taken_back_from_those_who_borrowed_that_resource(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "m", "cpu: 8, example.com/gpu: 8", "", "");
    put_quota(rig, "a", 1, -1);
    put_quota(rig, "b", 1, -1);
    put_quota(rig, "c", 0, -1);
    rig_resident(rig, "borrows-cpu", "m", "cpu: 1, example.com/gpu: 1", IN_B, "");
    gpu_pod(rig, "borrows-gpu", "m", 1, "namespace: c", "priority: 5");
    gpu_pod(rig, "owner", NULL, 1, IN_A, "");
    rig_settle(rig);
    assert_string_equal(reap(rig), "borrows-gpu");
}

static void members_past_the_minimum_follow_in_order_of_name(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 5, "");
    for (int i = 0; i < 10; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "g%d", i), NULL, 1, in_gang(rig, "g", 2, ""), "");
    rig_settle(rig);
    assert_places(rig, "g", "m m m m m - - - - -");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gang_that_falls_below_its_minimum_wakes_its_spare_members),
        cmocka_unit_test(a_running_pod_that_joins_completes_a_gang),
        cmocka_unit_test(a_gang_holds_quota_for_no_more_than_its_minimum),
        cmocka_unit_test(quota_that_is_freed_on_a_lost_node_wakes_a_pod),
        cmocka_unit_test(a_gang_that_reclaims_keeps_its_claim_when_it_is_tried_again),
        cmocka_unit_test(a_gang_reclaims_only_for_members_within_its_min),
        cmocka_unit_test(a_gang_evicts_nobody_who_outranks_one_of_its_members),
        cmocka_unit_test(no_pod_is_evicted_whose_company_a_member_needs),
        cmocka_unit_test(the_nominees_of_a_borrower_do_not_hold_the_room_that_is_reclaimed),
        cmocka_unit_test(a_pod_that_leaves_its_gang_gives_up_its_hold),
        cmocka_unit_test(quota_that_a_pod_frees_in_its_own_namespace_is_not_lent),
        cmocka_unit_test(quota_is_taken_back_from_those_who_borrowed_that_resource),
        cmocka_unit_test(members_past_the_minimum_follow_in_order_of_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

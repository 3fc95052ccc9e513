/* A gang starts whole: with its leader, in a rack that holds it, with its volumes, and with its minResources. */
#include "core/teams.h"

#define HIGH "priority: 100"
#define HOLDS_SOON "pluginConfig: [{name: Coscheduling, args: {holdAfter: 10s}}]"

static void the_minimum_is_filled_by_priority(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    for (int i = 0; i < 3; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "w%d", i), NULL, 2, in_gang(rig, "g", 2, ""), "");
    gpu_pod(rig, "leader", NULL, 1, in_gang(rig, "g", 2, ""), HIGH ", nodeSelector: {role: head}");
    rig_pass(rig, SECOND);
    assert_refused(named(rig, "w0"), "1 of 2 pods would fit");
    gpu_node(rig, "m", 4, "role: head");
    rig_pass(rig, 12 * SECOND);
    assert_places(rig, "", "m - - m");
}

static void a_gang_evicts_with_the_rights_of_the_members_that_it_needs(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    gpu_pod(rig, "running", "m", 2, "", "priority: 50");
    gpu_pod(rig, "extra", NULL, 1, in_gang(rig, "g", 2, ""), "");
    add_gang(rig, "g", 2, 1, "", HIGH);
    rig_settle(rig);
    assert_string_equal(reap(rig), "running");
    assert_started(rig, "g");
}

static void add_racks(struct rig *rig, int n_racks, int large)
{
    for (int rack = 0; rack < n_racks; rack++)
        for (int i = 0; i < (rack == large || rack == (large + 3) % n_racks ? 8 : 7); i++)
            gpu_node(rig, arena_printf(&rig->arena, "r%d-%d", rack, i), 1,
                     arena_printf(&rig->arena, "rack: r%d", rack));
}

static void add_job_in_one_rack(struct rig *rig, const char *job, int minimum)
{
    const char *labels = arena_printf(
        &rig->arena, "labels: {" LABEL_GANG_NAME ": g, " LABEL_GANG_MINIMUM ": '%d', job: %s}", minimum, job);
    const char *affinity = arena_printf(&rig->arena,
                                        "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                                        "[{topologyKey: rack, labelSelector: {matchLabels: {job: %s}}}]}}",
                                        job);
    for (int i = 0; i < 8; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "%s%d", job, i), NULL, 1, labels, affinity);
}

static void each_job_of_a_gang_finds_the_rack_that_holds_it(UNUSED void **state)
{
    for (int large = 0; large < 12; large++) {
        cleanup_rig struct rig *rig = rig_create("");
        add_racks(rig, 12, large);
        add_job_in_one_rack(rig, "a", 16);
        add_job_in_one_rack(rig, "b", 16);
        rig_settle(rig);
        vec_for_each (pod, &rig->pods)
            assert_non_null((*pod)->node);
    }
}

static void a_gang_that_no_rack_holds_is_told_so(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_racks(rig, 12, -9);
    add_job_in_one_rack(rig, "a", 8);
    rig_settle(rig);
    assert_refused(named(rig, "a0"), "gang default/g: 7 of 8 pods would fit");
}

static void put_claim(struct rig *rig, const char *volume)
{
    rig_put(rig, KIND_VOLUME_CLAIM,
            "{metadata: {name: data, uid: data, annotations: {%s}}, spec: {storageClassName: late, volumeName: '%s'}}",
            *volume ? "pv.kubernetes.io/bind-completed: 'yes'" : "", volume);
    if (*volume)
        rig_put(rig, KIND_VOLUME, "{metadata: {name: %s}}", volume);
}

#define USES_DATA "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"

static struct rig *rig_with_a_claim(int gpus)
{
    struct rig *rig = rig_create("");
    gpu_node(rig, "m", gpus, "");
    rig_put(rig, KIND_STORAGE_CLASS,
            "{metadata: {name: late}, provisioner: p, volumeBindingMode: WaitForFirstConsumer}");
    put_claim(rig, "");
    return rig;
}

static void a_member_past_the_minimum_waits_for_the_minimums_volumes(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_a_claim(3);
    add_gang(rig, "g", 2, 1, "", HIGH ", " USES_DATA);
    gpu_pod(rig, "g2", NULL, 1, in_gang(rig, "g", 2, ""), "");
    rig_pass(rig, 5 * SECOND);
    assert_places(rig, "g", "- - -");
    assert_string_equal(named(rig, "g2")->nominated, "m");
    put_claim(rig, "made");
    rig_settle(rig);
    assert_started(rig, "g");
}

static void no_member_is_bound_if_one_that_was_ready_has_lost_its_room(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_a_claim(1);
    gpu_node(rig, "other", 2, "");
    gpu_pod(rig, "g0", NULL, 2, in_gang(rig, "g", 2, ""), "");
    gpu_pod(rig, "g1", NULL, 1, in_gang(rig, "g", 2, ""), USES_DATA);
    rig_pass(rig, SECOND);
    gpu_pod(rig, "intruder", "other", 1, "", "");
    put_claim(rig, "made");
    rig_pass(rig, SECOND);
    assert_places(rig, "g", "- -");
}

static void a_pod_keeps_its_node_through_a_restart_and_a_refused_binding(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_a_claim(1);
    struct stored_pod *pod = gpu_pod(rig, "db", NULL, 1, "", USES_DATA);
    rig_settle(rig);
    assert_string_equal(pod->nominated, "m");
    assert_null(pod->reason);
    struct stored_pod *older = gpu_pod(rig, "a", NULL, 1, "creationTimestamp: '2001-01-01T00:00:00Z'", "");
    put_claim(rig, "made");
    rig->bind_status = 403;
    rig_restart(rig, true);
    rig_pass(rig, 5 * SECOND);
    assert_refused(older, "Insufficient");
    rig->bind_status = 0;
    rig_pass(rig, 12 * SECOND);
    assert_on(pod, "m");
}

/* Its minimum is the driver alone. */
static struct stored_pod *add_driver(struct rig *rig, const char *group, int gpus, const char *spec)
{
    rig_put(rig, KIND_POD_GROUP,
            "{metadata: {name: %s, namespace: a}, spec: {minMember: 1, minResources: {example.com/gpu: %d}}}", group,
            gpus);
    return gpu_pod(rig, group, NULL, 1, arena_printf(&rig->arena, IN_A ", labels: {" LABEL_POD_GROUP ": %s}", group),
                   spec);
}

static struct stored_pod *add_executor(struct rig *rig, const char *group, int gpus, const char *spec)
{
    struct stored_pod *executor =
        gpu_pod(rig, arena_printf(&rig->arena, "%s-executor", group), NULL, gpus,
                arena_printf(&rig->arena, IN_A ", labels: {" LABEL_POD_GROUP ": %s}", group), spec);
    rig_pass(rig, SECOND);
    return executor;
}

static void min_resources_are_kept_in_room_until_they_are_used(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    struct stored_pod *driver = add_driver(rig, "x", 3, ""), *rival = add_driver(rig, "x2", 2, "");
    rig_pass(rig, SECOND);
    assert_refused(rival, "resource gap");
    struct stored_pod *large = gpu_pod(rig, "large", NULL, 2, "", ""), *small = gpu_pod(rig, "small", NULL, 1, "", "");
    rig_restart(rig, true);
    rig_pass(rig, SECOND);
    assert_refused(large, "kept for a gang's minResources");
    assert_on(small, "m");
    struct stored_pod *executor = add_executor(rig, "x", 2, "");
    assert_on(executor, "m");
    rig_delete_pod(rig, rival);
    rig_delete_pod(rig, executor);
    rig_delete_pod(rig, driver);
    rig_pass(rig, 12 * SECOND);
    assert_on(large, "m");
}

static void min_resources_are_kept_in_quota(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_quota(rig, "a", 2, 2);
    struct stored_pod *driver = add_driver(rig, "x", 2, ""), *rival = add_driver(rig, "x2", 2, "");
    struct stored_pod *lone = gpu_pod(rig, "z", NULL, 1, IN_A, "");
    rig_pass(rig, SECOND);
    assert_string_equal(rival->reason, "QuotaExceeded");
    assert_string_equal(lone->reason, "QuotaExceeded");
    assert_on(driver, "m");
    assert_on(add_executor(rig, "x", 1, ""), "m");
}

static void min_resources_are_evicted_for_and_the_victims_do_not_return(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    gpu_node(rig, "other", 2, "");
    gpu_pod(rig, "kept", "m", 1, "", "priority: 1");
    gpu_pod(rig, "victim", "other", 2, "", "");
    struct stored_pod *driver = add_driver(rig, "x", 3, HIGH);
    rig_pass(rig, SECOND);
    struct stored_pod *again = gpu_pod(rig, "again", NULL, 2, "", "");
    rig_restart(rig, false);
    assert_string_equal(reap(rig), "victim");
    rig_pass(rig, 12 * SECOND);
    assert_on(driver, "m");
    assert_null(again->node);
    assert_on(add_executor(rig, "x", 2, HIGH), "other");
}

static void min_resources_are_held_as_they_free_up(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(HOLDS_SOON);
    gpu_node(rig, "m", 3, "");
    struct stored_pod *first = gpu_pod(rig, "j0", "m", 1, "", ""), *second = gpu_pod(rig, "j1", "m", 1, "", "");
    struct stored_pod *driver = add_driver(rig, "x", 3, "");
    rig_pass(rig, 12 * SECOND);
    assert_refused(driver, "It holds the room");
    rig_delete_pod(rig, first);
    struct stored_pod *small = gpu_pod(rig, "small", NULL, 1, "", "");
    rig_pass(rig, 12 * SECOND);
    assert_null(small->node);
    rig_delete_pod(rig, second);
    rig_pass(rig, 12 * SECOND);
    assert_on(driver, "m");
    assert_null(small->node);
}

static void the_older_driver_goes_on_once_there_is_too_little_for_both(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 6, "");
    add_driver(rig, "x", 3, "");
    add_driver(rig, "x2", 3, "");
    rig_pass(rig, SECOND);
    gpu_pod(rig, "intruder", "m", 2, "", "");
    assert_refused(add_executor(rig, "x2", 1, ""), "minResources");
    assert_on(add_executor(rig, "x", 2, ""), "m");
}

static void a_pod_may_evict_to_leave_min_resources_whole(UNUSED void **state)
{
    for (int has_quota = 0; has_quota < 2; has_quota++) {
        cleanup_rig struct rig *rig = rig_create("");
        if (has_quota)
            put_quota(rig, "a", 9, -1);
        gpu_node(rig, "m", 4, "");
        gpu_pod(rig, "victim", "m", 1, IN_A, "");
        add_driver(rig, "x", 3, HIGH);
        rig_pass(rig, SECOND);
        struct stored_pod *pod = gpu_pod(rig, "p", NULL, 1, IN_A, HIGH);
        rig_pass(rig, SECOND);
        assert_string_equal(reap(rig), "victim");
        assert_on(pod, "m");
    }
}

static void nodes_that_no_job_is_meant_for_do_not_count_for_min_resources(UNUSED void **state)
{
    for (const char *const *spec =
             NAMES("unschedulable: true", "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]");
         *spec; spec++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 3, "");
        rig_node(rig, "other", "example.com/gpu: 8", "", *spec);
        gpu_pod(rig, "in-the-way", "m", 2, "", "priority: 1");
        gpu_pod(rig, "bystander", "other", 2, "", "");
        add_driver(rig, "x", 3, HIGH);
        rig_pass(rig, SECOND);
        assert_string_equal(reap(rig), "in-the-way");
    }
}

static void reclaimed_min_resources_do_not_go_back_to_the_borrower(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 3, -1);
    put_quota(rig, "b", 0, -1);
    put_quota(rig, "idle", 9, -1);
    gpu_node(rig, "m", 3, "");
    gpu_pod(rig, "borrower", "m", 2, IN_B, HIGH);
    add_driver(rig, "x", 3, "");
    rig_pass(rig, SECOND);
    struct stored_pod *again = gpu_pod(rig, "again", NULL, 2, IN_B, HIGH);
    assert_string_equal(reap(rig), "borrower");
    rig_pass(rig, 12 * SECOND);
    assert_null(again->node);
    assert_on(add_executor(rig, "x", 2, ""), "m");
}

static void min_resources_go_by_priority_before_age(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    add_driver(rig, "x", 3, "");
    rig_pass(rig, 2 * SECOND);
    add_driver(rig, "x2", 3, HIGH);
    rig_pass(rig, 2 * SECOND);
    assert_null(add_executor(rig, "x", 2, "")->node);
    assert_on(add_executor(rig, "x2", 2, HIGH), "m");
}

static void a_pod_stops_asking_for_a_node_once_min_resources_take_its_quota(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 4, 4);
    gpu_node(rig, "m", 2, "");
    gpu_node(rig, "other", 2, "");
    struct stored_pod *pod = gpu_pod(rig, "p", NULL, 3, IN_A, "");
    rig_pass(rig, 15 * SECOND);
    add_driver(rig, "x", 4, "");
    rig_pass(rig, 2 * SECOND);
    assert_string_equal(pod->reason, "QuotaExceeded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_minimum_is_filled_by_priority),
        cmocka_unit_test(a_gang_evicts_with_the_rights_of_the_members_that_it_needs),
        cmocka_unit_test(each_job_of_a_gang_finds_the_rack_that_holds_it),
        cmocka_unit_test(a_gang_that_no_rack_holds_is_told_so),
        cmocka_unit_test(a_member_past_the_minimum_waits_for_the_minimums_volumes),
        cmocka_unit_test(no_member_is_bound_if_one_that_was_ready_has_lost_its_room),
        cmocka_unit_test(a_pod_keeps_its_node_through_a_restart_and_a_refused_binding),
        cmocka_unit_test(min_resources_are_kept_in_room_until_they_are_used),
        cmocka_unit_test(min_resources_are_kept_in_quota),
        cmocka_unit_test(min_resources_are_evicted_for_and_the_victims_do_not_return),
        cmocka_unit_test(min_resources_are_held_as_they_free_up),
        cmocka_unit_test(the_older_driver_goes_on_once_there_is_too_little_for_both),
        cmocka_unit_test(a_pod_may_evict_to_leave_min_resources_whole),
        cmocka_unit_test(nodes_that_no_job_is_meant_for_do_not_count_for_min_resources),
        cmocka_unit_test(reclaimed_min_resources_do_not_go_back_to_the_borrower),
        cmocka_unit_test(min_resources_go_by_priority_before_age),
        cmocka_unit_test(a_pod_stops_asking_for_a_node_once_min_resources_take_its_quota),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Beside another scheduler: yielding contested room, reporting collisions, and keeping to a pool. */
#include "core/rig.h"

#define THEIRS "schedulerName: default-scheduler"
#define PACK "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]"
#define PORT_80 "containers: [{name: c, ports: [{hostPort: 80}]}]"

static struct stored_pod *ours(struct rig *rig, const char *name, const char *requests, const char *spec)
{
    struct stored_pod *pod = rig_pod(rig, name, requests, "", spec);
    rig_settle(rig);
    return pod;
}

static void bind_theirs(struct rig *rig, struct stored_pod *pod, const char *node)
{
    pod->node = node;
    pod->reason = NULL;
    rig_show(rig, pod);
}

static struct stored_pod *refused(struct rig *rig, const char *name, const char *requests)
{
    struct stored_pod *pod = rig_pod(rig, name, requests, "", THEIRS);
    pod->reason = "Unschedulable";
    rig_show(rig, pod);
    return pod;
}

static void assert_metric(const struct rig *rig, const char *line)
{
    cleanup_text struct text metrics = { 0 };
    scheduler_write_metrics(rig->scheduler, &metrics);
    assert_contains(metrics.bytes, line);
}

static struct rig *one_node(const char *profile)
{
    struct rig *rig = rig_create(profile);
    rig_node(rig, "n1", "cpu: 4", "", "");
    return rig;
}

static void a_node_with_room_for_both_is_preferred_even_when_packing(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node(PACK);
    rig_node(rig, "large", "cpu: 16", "", "");
    rig_pod(rig, "theirs", "cpu: 3", "", THEIRS);
    assert_on(ours(rig, "steered", "cpu: 2", ""), "large");
    assert_on(ours(rig, "harmless", "cpu: 1", ""), "n1");
    assert_metric(rig, "berth_yields_total{outcome=\"steered\"} 1\n");
}

static void contested_room_is_taken_once_the_foreign_pod_has_settled(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    rig_node(rig, "n2", "cpu: 4", "", "");
    struct stored_pod *theirs = rig_pod(rig, "theirs", "cpu: 3", "", THEIRS), *pod = ours(rig, "pod", "cpu: 3", "");
    rig_pass(rig, SECOND);
    assert_on(pod, "pending"); /* No verdict, or an autoscaler would add a node. */
    bind_theirs(rig, theirs, "n1");
    rig_pass(rig, 300 * MILLISECOND);
    assert_on(pod, "n2");
}

static void a_pod_whose_devices_serve_all_nodes_contests_their_room(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    rig_put(rig, KIND_DEVICE_CLASS, "{metadata: {name: nic}, spec: {extendedResourceName: example.com/nic}}");
    rig_put(rig, KIND_RESOURCE_SLICE,
            "{metadata: {name: s}, spec: {driver: d.example, pool: {name: p, generation: 1, resourceSliceCount: 1}, "
            "allNodes: true, devices: [{name: nic}]}}");
    rig_pod(rig, "theirs", "cpu: 3, example.com/nic: 1", "", THEIRS);
    assert_on(ours(rig, "pod", "cpu: 3", ""), "pending");
}

static void host_ports_are_contested_too(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    struct stored_pod *theirs = rig_pod(rig, "theirs", "", "", THEIRS ", " PORT_80),
                      *pod = ours(rig, "pod", "", PORT_80);
    assert_on(pod, "pending");
    bind_theirs(rig, theirs, "n1");
    rig_pass(rig, SECOND);
    assert_refused(pod, "free ports");
}

static void a_busy_scheduler_delays_a_pod_by_no_more_than_the_longest_wait(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("pluginConfig: [{name: Yield, args: {maxWait: 2s}}]");
    rig_pod(rig, "theirs", "cpu: 3", "", THEIRS);
    struct stored_pod *pod = ours(rig, "pod", "cpu: 3", "");
    for (int i = 0; i < 20; i++) {
        assert_on(pod, "pending");
        bind_theirs(rig, rig_pod(rig, arena_printf(&rig->arena, "r%d", i), "cpu: 3", "", THEIRS), "elsewhere");
        rig_pass(rig, 100 * MILLISECOND);
    }
    assert_on(pod, "n1");
    assert_metric(rig, "berth_yields_total{outcome=\"gave_up\"} 1\n");
}

static void a_backlog_that_takes_all_new_room_cannot_starve_a_pod(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    struct stored_pod *pod = ours(rig, "pod", "cpu: 4", "");
    int rounds = 0;
    for (; !pod->node && rounds < 100; rounds++) {
        const char *name = arena_printf(&rig->arena, "n%d", rounds);
        struct stored_pod *theirs = refused(rig, name, "cpu: 4");
        rig_node(rig, name, "cpu: 4", "", "");
        rig_pass(rig, 100 * MILLISECOND);
        if (!pod->node)
            bind_theirs(rig, theirs, name);
        rig_pass(rig, 2 * SECOND);
    }
    assert_in_range(rounds, 25, 35); /* A minute's worth. */
}

static void waiting_pods_go_by_priority(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    struct stored_pod *theirs = rig_pod(rig, "theirs", "cpu: 3", "", THEIRS);
    struct stored_pod *low = ours(rig, "low", "cpu: 3", ""), *high = ours(rig, "high", "cpu: 3", "priority: 5");
    rig_pass(rig, SECOND);
    rig_delete_pod(rig, theirs);
    ours(rig, "latecomer", "cpu: 3", "");
    rig_pass(rig, SECOND);
    assert_on(high, "n1");
    assert_refused(low, "Insufficient cpu");
    assert_null(strstr(rig->events.bytes, "Preempted"));
}

static const struct harmless {
    const char *name, *requests, *spec;
} harmless[] = {
    { "a gated pod", "cpu: 3", THEIRS ", schedulingGates: [{name: g}]" },
    { "a pod that does not fit", "cpu: 3, memory: 1Gi", THEIRS },
    { "a pod that may not go there", "cpu: 3", THEIRS ", nodeSelector: {disk: ssd}" },
    { "a pod that leaves room", "cpu: 1", THEIRS },
};

static void check_harmless(void **state)
{
    const struct harmless *row = *state;
    cleanup_rig struct rig *rig = one_node("");
    rig_pod(rig, "theirs", row->requests, "", row->spec);
    assert_on(ours(rig, "pod", "cpu: 3", ""), "n1");
}

static void pods_that_nobody_schedules_soon_contest_nothing(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    rig_pod(rig, "orphan", "cpu: 3", "", "schedulerName: absent");
    rig_pass(rig, 3 * SECOND);
    rig_pod(rig, "another", "cpu: 3", "", "schedulerName: absent");
    assert_on(ours(rig, "pod", "cpu: 3", ""), "n1");
}

static void a_refused_pod_contests_only_room_that_has_just_appeared(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    refused(rig, "theirs", "cpu: 3");
    struct stored_pod *first = ours(rig, "first", "cpu: 3", "");
    assert_on(first, "n1");
    struct stored_pod *second = ours(rig, "second", "cpu: 3", "");
    rig_delete_pod(rig, first);
    rig_pass(rig, 2 * SECOND);
    assert_null(second->node);
    rig_pass(rig, SECOND);
    assert_on(second, "n1");
}

static void a_daemon_set_has_first_claim_on_a_node_that_becomes_ready(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_put(rig, KIND_DAEMON_SET,
            "{metadata: {name: agent}, spec: {template: {spec: {containers: [{resources: {limits: {cpu: 1}}}]}}}}");
    rig_node(rig, "n1", "cpu: 4", "", "taints: [{key: not-ready, effect: NoSchedule}]");
    struct stored_pod *large = ours(rig, "large", "cpu: 3500m", "");
    rig_pass(rig, MINUTE);
    rig_node(rig, "n1", "cpu: 4", "", "");
    rig_pass(rig, SECOND);
    assert_null(large->node);
    rig_resident(rig, "agent-1", "n1", "cpu: 1",
                 "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, controller: true}]", THEIRS);
    assert_on(ours(rig, "rest", "cpu: 3", ""), "n1");
    rig_pass(rig, SECOND);
    assert_refused(large, "Insufficient cpu");
}

static void a_daemon_set_that_we_schedule_is_no_foreign_pod(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_put(rig, KIND_DAEMON_SET,
            "{metadata: {name: agent}, spec: {template: {spec: {schedulerName: berth, " PORT_80 "}}}}");
    rig_node(rig, "n1", "cpu: 4", "", "");
    assert_on(ours(rig, "agent-1", "", PORT_80), "n1");
}

static void a_foreign_pod_whose_priority_class_changes_is_still_forgotten(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    struct stored_pod *theirs = rig_pod(rig, "theirs", "cpu: 3", "", THEIRS ", priorityClassName: late");
    rig_put(rig, KIND_PRIORITY_CLASS, "{metadata: {name: late}, value: 7}");
    rig_delete_pod(rig, theirs);
    rig_pod(rig, "small", "cpu: 1", "", THEIRS);
    assert_on(ours(rig, "pod", "cpu: 3", ""), "n1");
}

static void a_preemptor_does_not_yield_its_room_to_a_lesser_pod(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    struct stored_pod *victim = rig_resident(rig, "victim", "n1", "cpu: 4", "", THEIRS);
    struct stored_pod *pod = ours(rig, "pod", "cpu: 4", "priority: 5");
    refused(rig, "replacement", "cpu: 4");
    rig_delete_pod(rig, victim);
    rig_settle(rig);
    assert_on(pod, "n1");
}

static void a_collision_is_reported_whoever_comes_second(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    ours(rig, "early", "cpu: 3", "");
    rig_resident(rig, "fitting", "n1", "cpu: 1", "", THEIRS);
    assert_metric(rig, "berth_collisions_total 0\n");
    rig_resident(rig, "intruder", "n1", "cpu: 1", "", THEIRS);
    assert_contains(rig->events.bytes, "SchedulingCollision early: Node n1 is short of cpu: default/intruder");

    rig_pod(rig, "late", "", "", PORT_80);
    rig_step(rig);
    rig_resident(rig, "quicker", "n1", "", "", THEIRS ", " PORT_80);
    rig_apply(rig, rig->outbox.items[0]);
    assert_contains(rig->events.bytes, "SchedulingCollision late: Node n1 is short of host ports: default/quicker");
    assert_metric(rig, "berth_collisions_total 2\n");
}

static void an_instance_keeps_to_its_pool_but_counts_pods_outside_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_configure("");
    struct error err;
    rig->config->scheduler.pool = selector_parse("pool=batch", &rig->config->arena, &err);
    rig_start(rig);
    rig_node(rig, "outside", "cpu: 4", LABEL_ZONE ": east", "");
    rig_node(rig, "n1", "cpu: 2", LABEL_ZONE ": east", "");
    rig_resident(rig, "resident", "outside", "", "labels: {app: db}", THEIRS);
    struct stored_pod *pod = ours(rig, "pod", "cpu: 500m", "priority: 5");
    assert_refused(pod, "2 node(s) didn't match the scheduler's --node-selector");
    rig_node(rig, "n1", "cpu: 2", "pool: batch, " LABEL_ZONE ": east", "");
    rig_settle(rig);
    assert_on(pod, "n1");
    assert_refused(ours(rig, "shy", "",
                        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: "
                        "{matchLabels: {app: db}}, topologyKey: " LABEL_ZONE "}]}}"),
                   "anti-affinity");
    assert_metric(rig, "berth_cluster_free_capacity{resource=\"cpu\"} 1.5\n");
}

static void two_instances_do_not_fight_over_a_condition(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    struct stored_pod *pod = ours(rig, "pod", "cpu: 9", "");
    pod->message = "the other instance's verdict";
    rig_show(rig, pod);
    rig_settle(rig);
    assert_int_equal(pod->n_verdicts, 1);
}

static void a_pod_that_was_bound_and_deleted_changes_no_decision(UNUSED void **state)
{
    cleanup_rig struct rig *rig = one_node("");
    struct stored_pod *theirs = rig_pod(rig, "theirs", "cpu: 3", "", THEIRS);
    bind_theirs(rig, theirs, "n1");
    rig_delete_pod(rig, theirs);
    assert_on(ours(rig, "p", "cpu: 3", ""), "n1");
}

static void each_profile_has_its_own_longest_wait(UNUSED void **state)
{
    cleanup_rig struct rig *rig =
        one_node("pluginConfig: [{name: Yield, args: {maxWait: 200ms}}]}, "
                 "{schedulerName: patient, pluginConfig: [{name: Yield, args: {maxWait: 8s}}]");
    rig_pod(rig, "theirs", "cpu: 3", "", THEIRS);
    struct stored_pod *pod = ours(rig, "pod", "cpu: 3", "schedulerName: patient");
    rig_pass(rig, 7 * SECOND);
    assert_on(pod, "pending");
    rig_pass(rig, 2 * SECOND);
    assert_on(pod, "n1");
}

/* Nodes of 4 CPUs, and foreign pods that all differ. */
static struct rig *with_backlog(int n_pods, const char *cpu)
{
    struct rig *rig = rig_create("");
    for (int i = 0; i < 1000; i++)
        rig_node(rig, arena_printf(&rig->arena, "n%d", i), "cpu: 4, memory: 1Gi", "", "");
    for (int i = 0; i < n_pods; i++)
        rig_pod(rig, arena_printf(&rig->arena, "theirs%d", i),
                arena_printf(&rig->arena, "cpu: %s, memory: %d", cpu, i + 1), "", THEIRS);
    return rig;
}

static void room_for_all_foreign_pods_is_seen_from_their_sum(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_backlog(100, "1m");
    int64_t before = rig->cache->work;
    assert_non_null(ours(rig, "pod", "cpu: 1", "")->node);
    assert_true(rig->cache->work - before < 500 * WORK_MICROSECOND);
}

static void the_work_is_bounded_beside_thousands_of_differing_pods(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_backlog(3000, "5"); /* They fit nowhere, which their sum does not show. */
    int64_t before = rig->cache->work;
    assert_non_null(ours(rig, "pod", "cpu: 1", "")->node);
    assert_in_range(rig->cache->work - before, WORK_MILLISECOND, 11 * WORK_MILLISECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_that_was_bound_and_deleted_changes_no_decision),
        cmocka_unit_test(a_node_with_room_for_both_is_preferred_even_when_packing),
        cmocka_unit_test(contested_room_is_taken_once_the_foreign_pod_has_settled),
        cmocka_unit_test(host_ports_are_contested_too),
        cmocka_unit_test(a_busy_scheduler_delays_a_pod_by_no_more_than_the_longest_wait),
        cmocka_unit_test(a_backlog_that_takes_all_new_room_cannot_starve_a_pod),
        cmocka_unit_test(waiting_pods_go_by_priority),
        cmocka_unit_test(pods_that_nobody_schedules_soon_contest_nothing),
        cmocka_unit_test(a_refused_pod_contests_only_room_that_has_just_appeared),
        cmocka_unit_test(a_daemon_set_has_first_claim_on_a_node_that_becomes_ready),
        cmocka_unit_test(a_daemon_set_that_we_schedule_is_no_foreign_pod),
        cmocka_unit_test(a_foreign_pod_whose_priority_class_changes_is_still_forgotten),
        cmocka_unit_test(a_preemptor_does_not_yield_its_room_to_a_lesser_pod),
        cmocka_unit_test(a_collision_is_reported_whoever_comes_second),
        cmocka_unit_test(an_instance_keeps_to_its_pool_but_counts_pods_outside_it),
        cmocka_unit_test(two_instances_do_not_fight_over_a_condition),
        cmocka_unit_test(each_profile_has_its_own_longest_wait),
        cmocka_unit_test(room_for_all_foreign_pods_is_seen_from_their_sum),
        cmocka_unit_test(the_work_is_bounded_beside_thousands_of_differing_pods),
        cmocka_unit_test(a_pod_whose_devices_serve_all_nodes_contests_their_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows(harmless, check_harmless);
}

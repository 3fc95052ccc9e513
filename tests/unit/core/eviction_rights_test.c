/* Who may be evicted for whom, where quotas, priorities and terminating pods meet. */
#include "core/teams.h"

#define HIGH "priority: 100"
#define CRITICAL "priority: 2000000000"
#define GPU "example.com/gpu"

static struct stored_pod *terminate(struct rig *rig, struct stored_pod *pod, int64_t grace)
{
    pod->gone_by = sandbox_wall_time(&rig->sandbox) + grace;
    rig_show(rig, pod);
    return pod;
}

static const char *settle_and_reap(struct rig *rig)
{
    rig_pass(rig, SECOND);
    return reap(rig);
}

static void a_terminating_pod_of_any_priority_goes_before_a_running_one(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; i < 300; i++) { /* More than the search samples. */
        const char *node = arena_printf(&rig->arena, "n%d", i);
        gpu_node(rig, node, 1, "");
        gpu_pod(rig, arena_printf(&rig->arena, "r%d", i), node, 1, "", i == 123 ? "priority: 500" : "");
    }
    terminate(rig, named(rig, "r123"), 30 * SECOND);
    struct stored_pod *pod = gpu_pod(rig, "p", NULL, 1, "", HIGH);
    rig_pass(rig, 5 * SECOND);
    assert_string_equal(pod->nominated, "n123");
    assert_string_equal(reap(rig), "r123");
    assert_on(pod, "n123");
}

static void only_what_terminating_pods_do_not_free_is_evicted_for(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 3, "");
    terminate(rig, gpu_pod(rig, "leaving", "m", 1, "", "priority: 500"), 30 * SECOND);
    gpu_pod(rig, "lesser", "m", 1, "", "priority: 1");
    struct stored_pod *least = gpu_pod(rig, "least", "m", 1, "", ""), *pod = gpu_pod(rig, "p", NULL, 2, "", HIGH);
    rig_settle(rig);
    assert_true(least->is_victim);
    rig_delete_pod(rig, least);
    rig_pass(rig, 12 * SECOND);
    assert_string_equal(pod->nominated, "m");
    assert_string_equal(reap(rig), "leaving");
    assert_on(pod, "m");
}

static void a_pod_that_fails_to_go_is_not_waited_for_for_ever(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    terminate(rig, gpu_pod(rig, "stuck", "m", 1, "", ""), 10 * SECOND);
    struct stored_pod *running = gpu_pod(rig, "running", "m", 1, "", "");
    gpu_pod(rig, "p", NULL, 1, "", HIGH);
    rig_pass(rig, 25 * SECOND);
    assert_false(running->is_victim);
    rig_pass(rig, 10 * SECOND);
    assert_true(running->is_victim);
}

static void an_overdue_pod_leaves_its_quota_but_not_its_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 1, 1);
    gpu_node(rig, "dead", 1, "");
    terminate(rig, gpu_pod(rig, "lost", "dead", 1, IN_A, ""), 10 * SECOND);
    struct stored_pod *pod = gpu_pod(rig, "p", NULL, 1, IN_A, "");
    rig_pass(rig, 25 * SECOND);
    assert_string_equal(pod->reason, "QuotaExceeded");
    rig_pass(rig, 10 * SECOND);
    assert_refused(pod, "Insufficient " GPU);
    gpu_node(rig, "m", 1, "");
    rig_restart(rig, true);
    rig_settle(rig);
    assert_on(pod, "m");
}

static void a_static_pod_is_no_victim(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    gpu_pod(rig, "static", "m", 1, "ownerReferences: [{apiVersion: v1, kind: Node, name: m, controller: true}]", "");
    gpu_pod(rig, "web", "m", 1, "", "priority: 1");
    add_gang(rig, "g", 2, 1, "", HIGH);
    assert_string_equal(settle_and_reap(rig), "");
    gpu_pod(rig, "p", NULL, 1, "", HIGH);
    assert_string_equal(settle_and_reap(rig), "web");
}

static void a_guarantee_takes_from_borrowers_first_and_then_at_home(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 9, -1);
    put_quota(rig, "b", 1, -1);
    gpu_node(rig, "m", 4, "");
    gpu_pod(rig, "home", "m", 2, IN_A, "");
    gpu_pod(rig, "b0", "m", 1, IN_B, "priority: 50");
    gpu_pod(rig, "b1", "m", 1, IN_B, "priority: 40");
    gpu_pod(rig, "p0", NULL, 1, IN_A, HIGH);
    assert_string_equal(settle_and_reap(rig), "b1");
    gpu_pod(rig, "p1", NULL, 1, IN_A, HIGH);
    assert_string_equal(settle_and_reap(rig), "home");
    assert_started(rig, "p");
}

static void no_more_is_reclaimed_than_was_lent_if_a_pod_at_home_can_go(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 9, -1);
    put_quota(rig, "b", 1, -1);
    gpu_node(rig, "m", 3, "");
    gpu_pod(rig, "home", "m", 1, IN_A, "");
    gpu_pod(rig, "b0", "m", 1, IN_B, "priority: 50");
    gpu_pod(rig, "b1", "m", 1, IN_B, "priority: 40");
    gpu_pod(rig, "p", NULL, 2, IN_A, HIGH);
    assert_string_equal(settle_and_reap(rig), "home b1");
}

static void a_reclaim_that_counts_on_victims_at_home_evicts_them(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 2, -1);
    put_quota(rig, "b", 0, -1);
    put_quota(rig, "idle", 9, -1);
    gpu_node(rig, "large", 2, "");
    gpu_node(rig, "small", 1, "");
    gpu_pod(rig, "home", "small", 1, IN_A, "");
    gpu_pod(rig, "borrower", "large", 2, IN_B, "priority: 500");
    struct stored_pod *pod = gpu_pod(rig, "p", NULL, 2, IN_A, HIGH);
    assert_string_equal(settle_and_reap(rig), "home borrower");
    assert_on(pod, "large");
}

static void only_a_guarantee_evicts_pods_without_a_quota(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 1, -1);
    put_quota(rig, "idle", 9, -1);
    gpu_node(rig, "m", 2, "");
    gpu_pod(rig, "spare0", "m", 1, "", "priority: -10");
    gpu_pod(rig, "spare1", "m", 1, "", "priority: -20");
    gpu_pod(rig, "p0", NULL, 1, IN_A, "");
    assert_string_equal(settle_and_reap(rig), "spare1");
    gpu_pod(rig, "p1", NULL, 1, IN_A, "");
    assert_string_equal(settle_and_reap(rig), "");
}

static void only_a_critical_pod_evicts_a_borrower_by_priority(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 1, -1);
    put_quota(rig, "idle", 9, -1);
    gpu_node(rig, "m", 2, "");
    gpu_pod(rig, "a0", "m", 1, IN_A, "priority: 1");
    gpu_pod(rig, "a1", "m", 1, IN_A, "");
    gpu_pod(rig, "high", NULL, 1, "", HIGH);
    assert_string_equal(settle_and_reap(rig), "");
    gpu_pod(rig, "c0", NULL, 1, "", CRITICAL);
    gpu_pod(rig, "c1", NULL, 1, "", CRITICAL);
    assert_string_equal(settle_and_reap(rig), "a1");
    assert_places(rig, "c", "m -");
}

static void put_quota_of_two(struct rig *rig, const char *ns, int cpu, int gpus)
{
    rig_put(rig, KIND_ELASTIC_QUOTA, "{metadata: {name: q, namespace: %s}, spec: {min: {cpu: %d, " GPU ": %d}}}", ns,
            cpu, gpus);
}

/* Each borrows what the other is guaranteed. */
static void a_gpu_guarantee_outranks_a_cpu_guarantee(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota_of_two(rig, "a", 0, 1);
    put_quota_of_two(rig, "b", 1, 0);
    rig_node(rig, "m", "cpu: 1, " GPU ": 1", "", "");
    rig_resident(rig, "b0", "m", "cpu: 1, " GPU ": 1", IN_B, "");
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1, " GPU ": 1", IN_A, "");
    assert_string_equal(settle_and_reap(rig), "b0");
    rig_pod(rig, "b1", "cpu: 1, " GPU ": 1", IN_B, HIGH);
    assert_string_equal(settle_and_reap(rig), "");
    assert_on(pod, "m");
}

/* The GPU's owner, the cpu's owner and the GPU's borrower each have the right to displace another. */
static void evictions_do_not_go_round_in_a_circle(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota_of_two(rig, "a", 9, 0);
    put_quota_of_two(rig, "b", 0, 9);
    rig_node(rig, "m", "cpu: 2, " GPU ": 1", "", "");
    rig_resident(rig, "gpu-owner", "m", "cpu: 1, " GPU ": 1", IN_B, "");
    rig_pod(rig, "borrower", "cpu: 1, " GPU ": 1", IN_A, HIGH);
    rig_pod(rig, "cpu-owner", "cpu: 2", IN_A, "");
    unsigned n_evictions = 0;
    for (int round = 0; round < 30; round++) {
        rig_pass(rig, 11 * SECOND);
        for (uint32_t i = rig->pods.count; i-- > 0;) {
            struct stored_pod *pod = rig->pods.items[i];
            if (!pod->gone_by || pod->gone)
                continue;
            rig_add(rig, (struct stored_pod){ .name = arena_printf(&rig->arena, "%s-again", pod->name),
                                              .metadata = pod->metadata,
                                              .spec = pod->spec });
            rig_delete_pod(rig, pod);
            n_evictions++;
        }
    }
    assert_in_range(n_evictions, 1, 3);
}

static void a_restart_does_not_turn_a_borrowing_gangs_nomination_into_a_reclaim(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 1, -1);
    put_quota(rig, "b", 9, -1);
    gpu_node(rig, "m", 3, "");
    gpu_pod(rig, "victim", "m", 3, IN_A, "");
    add_gang(rig, "g", 3, 1, IN_A, HIGH);
    rig_pass(rig, SECOND);
    rig_restart(rig, false);
    scheduler_continue(rig->scheduler);
    assert_int_equal(named(rig, "g0")->entry->reservation->why, RESERVED_NOMINATED);
}

static void a_reclaim_clears_a_borrower_that_repels_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 8, -1);
    put_quota(rig, "b", 1, -1);
    gpu_node(rig, "m", 8, "");
    gpu_pod(rig, "b0", "m", 1, IN_B, "");
    gpu_pod(rig, "b1", "m", 1, IN_B ", labels: {app: x}", HIGH);
    gpu_pod(
        rig, "p", NULL, 1, IN_A,
        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " LABEL_HOSTNAME
        ", namespaces: [b], labelSelector: {matchLabels: {app: x}}}]}}");
    assert_string_equal(settle_and_reap(rig), "b1");
}

static void a_reclaim_outlasts_a_restart(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 2, -1);
    put_quota(rig, "b", 0, -1);
    put_quota(rig, "idle", 9, -1);
    gpu_node(rig, "m", 2, "");
    struct stored_pod *first = gpu_pod(rig, "b0", "m", 1, IN_B, HIGH);
    gpu_pod(rig, "b1", "m", 1, IN_B, HIGH);
    struct stored_pod *pod = gpu_pod(rig, "p", NULL, 2, IN_A, "");
    rig_settle(rig);
    rig_delete_pod(rig, first);
    gpu_pod(rig, "again", NULL, 1, IN_B, HIGH);
    rig_restart(rig, false);
    assert_string_equal(settle_and_reap(rig), "b1");
    assert_on(pod, "m");
}

static void pods_and_gangs_stop_asking_for_nodes_once_their_quota_is_used(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_quota(rig, "a", 4, 4);
    gpu_node(rig, "small", 1, "");
    add_gang(rig, "g", 2, 2, IN_A, "");
    for (int i = 0; i < 20; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "p%d", i), NULL, 4, IN_A, i % 2 ? "preemptionPolicy: Never" : "");
    rig_pass(rig, 15 * SECOND);
    vec_for_each (pod, &rig->pods)
        assert_string_equal((*pod)->reason, "Unschedulable");
    gpu_pod(rig, "fits", NULL, 1, IN_A, "");
    rig_pass(rig, 2 * SECOND);
    vec_for_each (pod, &rig->pods)
        assert_true((*pod)->node || string_equals((*pod)->reason, "QuotaExceeded"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminating_pod_of_any_priority_goes_before_a_running_one),
        cmocka_unit_test(only_what_terminating_pods_do_not_free_is_evicted_for),
        cmocka_unit_test(a_pod_that_fails_to_go_is_not_waited_for_for_ever),
        cmocka_unit_test(an_overdue_pod_leaves_its_quota_but_not_its_node),
        cmocka_unit_test(a_static_pod_is_no_victim),
        cmocka_unit_test(a_guarantee_takes_from_borrowers_first_and_then_at_home),
        cmocka_unit_test(no_more_is_reclaimed_than_was_lent_if_a_pod_at_home_can_go),
        cmocka_unit_test(a_reclaim_that_counts_on_victims_at_home_evicts_them),
        cmocka_unit_test(only_a_guarantee_evicts_pods_without_a_quota),
        cmocka_unit_test(only_a_critical_pod_evicts_a_borrower_by_priority),
        cmocka_unit_test(a_gpu_guarantee_outranks_a_cpu_guarantee),
        cmocka_unit_test(a_reclaim_clears_a_borrower_that_repels_it),
        cmocka_unit_test(a_reclaim_outlasts_a_restart),
        cmocka_unit_test(pods_and_gangs_stop_asking_for_nodes_once_their_quota_is_used),
        cmocka_unit_test(evictions_do_not_go_round_in_a_circle),
        cmocka_unit_test(a_restart_does_not_turn_a_borrowing_gangs_nomination_into_a_reclaim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

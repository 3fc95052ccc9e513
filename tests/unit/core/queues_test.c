/* Queues: shares, turns, limits and taking back. */
#include "core/queues.h"

static void settle_and_reap(struct rig *rig)
{
    do
        rig_pass(rig, 11 * SECOND);
    while (*reap(rig));
}

/* Jobs a and b, in Queues of those names, each want all 8 GPUs. */
static const struct row {
    const char *name, *a, *b;
    int a_gets;
    int a_keeps; /* If it had all that it could before b came. */
} rows[] = {
    { "equals", "", "", 4, 4 },
    { "weights", "weight: 1", "weight: 3", 2, 2 },
    { "a remainder is no cause to evict", "weight: 1", "weight: 2", 3, 3 },
    { "what is deserved", "deserved: " GPUS(2), "deserved: " GPUS(6), 2, 2 },
    { "what nobody deserves goes in proportion", "deserved: " GPUS(1), "deserved: " GPUS(3), 2, 5 },
    { "weights divide what is not deserved", "deserved: " GPUS(3), "weight: 1", 3, 3 },
    { "a capability leaves the rest to others", "weight: 9, capability: " GPUS(3), "", 3, 3 },
    { "a guarantee outweighs a weight", "weight: 9", "guarantee: {resource: " GPUS(5) "}", 3, 3 },
    { "priority comes before weight", "weight: 9", "priority: 1", 0, 0 },
    { "unless it is reclaimable, it keeps what it has", "reclaimable: false", "", 4, 8 },
    /* The first turn is a tie. After it only `b` uses anything that its `deserved` names. */
    { "deserving only cpu, it is not over its share of GPUs", "deserved: {cpu: 1}", "deserved: " GPUS(8), 7, 8 },
};

static struct rig *two_queues(const struct row *row)
{
    struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "a", row->a);
    put_queue(rig, "b", row->b);
    add_job(rig, "a", "a", 8, 1, NULL);
    return rig;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *later = two_queues(row);
    rig_settle(later);
    add_job(later, "b", "b", 8, 1, NULL);
    settle_and_reap(later);
    assert_int_equal(count_running(later, "a"), row->a_keeps);
    assert_int_equal(count_running(later, "b"), 8 - row->a_keeps);

    cleanup_rig struct rig *together = two_queues(row);
    add_job(together, "b", "b", 8, 1, NULL);
    rig_settle(together);
    assert_string_equal(reap(together), "");
    assert_int_equal(count_running(together, "a"), row->a_gets);
    assert_int_equal(count_running(together, "b"), 8 - row->a_gets);
}

static void room_that_frees_up_goes_to_the_queue_that_has_least(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 40, "");
    struct stored_pod *blocker = gpu_pod(rig, "other", "m", 40, "", "schedulerName: other");
    put_queue(rig, "a", "reclaimable: false");
    put_queue(rig, "b", "reclaimable: false, weight: 3");
    add_job(rig, "a", "a", 40, 1, NULL);
    rig_pass(rig, MINUTE);
    add_job(rig, "b", "b", 40, 1, NULL);
    rig_pass(rig, SECOND);
    rig_delete_pod(rig, blocker);
    rig_pass(rig, MINUTE);
    assert_in_range(count_running(rig, "a"), 9, 11);
    assert_int_equal(count_running(rig, "a") + count_running(rig, "b"), 40);
}

static void elastic_quotas_share_what_is_idle(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 16, "");
    put_quota(rig, "a", 2, -1);
    put_quota(rig, "b", 2, -1);
    put_quota(rig, "idle", 12, -1);
    for (int i = 0; i < 32; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "%c%d", "ab"[i / 16], i), NULL, 1, i < 16 ? IN_A : IN_B, "");
    rig_settle(rig);
    assert_int_equal(count_running(rig, "a"), 8);
    assert_int_equal(count_running(rig, "b"), 8);
}

static void jobs_in_one_queue_share_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    add_job(rig, "x", "default", 8, 1, NULL);
    add_job(rig, "z", "default", 8, 2, NULL);
    rig_settle(rig);
    assert_int_equal(count_running(rig, "x"), 4);
    assert_int_equal(count_running(rig, "z"), 4);
}

static void a_guarantee_is_kept_from_all_others_together(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "idle", "guarantee: {resource: " GPUS(4) "}");
    put_queue(rig, "a", "");
    add_job(rig, "a", "a", 3, 1, NULL);
    add_job(rig, "d", "default", 3, 1, NULL);
    rig_settle(rig);
    assert_int_equal(count_running(rig, "a") + count_running(rig, "d"), 4);
    assert_refused(named(rig, "d2"), "that is guaranteed to other queues");
    gpu_node(rig, "more", 2, "");
    rig_pass(rig, 11 * SECOND);
    assert_started(rig, "");
}

static void a_department_caps_its_teams_together(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "a", "parent: research");
    put_queue(rig, "b", "parent: research");
    add_job(rig, "a", "a", 6, 1, NULL);
    rig_settle(rig);
    assert_refused(named(rig, "a0"), "queue research does not exist");
    put_queue(rig, "research", "capability: " GPUS(4));
    rig_pass(rig, 11 * SECOND);
    assert_refused(named(rig, "a5"),
                   "would take queue research past its capability (example.com/gpu: capability is 4)");
    assert_string_equal(named(rig, "a5")->reason, "QuotaExceeded");
    add_job(rig, "b", "b", 2, 2, NULL);
    settle_and_reap(rig);
    assert_int_equal(count_running(rig, "a"), 2);
    assert_started(rig, "b");
}

static void a_sibling_gives_back_before_a_stranger_and_a_low_priority_before_a_high(UNUSED void **state)
{
    for (int by_priority = 0; by_priority < 2; by_priority++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 8, "");
        put_queue(rig, "department", "deserved: " GPUS(4));
        put_queue(rig, "mine", by_priority ? "deserved: " GPUS(2) : "parent: department, deserved: " GPUS(2));
        put_queue(rig, "first", by_priority ? "deserved: " GPUS(1) : "parent: department, deserved: " GPUS(1));
        put_queue(rig, "last", by_priority ? "priority: 5, deserved: " GPUS(1) : "deserved: " GPUS(1));
        add_job(rig, "first", "first", 4, 1, "m");
        add_job(rig, "last", "last", 4, 1, "m");
        add_job(rig, "mine", "mine", 2, 2, NULL);
        settle_and_reap(rig);
        assert_started(rig, "mine");
        assert_int_equal(count_running(rig, "last"), 4);
    }
}

static void a_share_breaks_no_gang_and_takes_no_unpreemptable_pod(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "a", "deserved: " GPUS(0));
    put_queue(rig, "b", "deserved: " GPUS(8));
    add_job(rig, "gang", "a", 6, 4, "m");
    put_group(rig, "kept", "a", 1);
    gpu_pod(rig, "kept", "m", 2, in_group(rig, "kept", "volcano.sh/preemptable: 'false'"), "");
    add_job(rig, "b", "b", 8, 1, NULL);
    settle_and_reap(rig);
    assert_int_equal(count_running(rig, "gang"), 4);
    assert_int_equal(count_running(rig, "kept"), 1);
    assert_int_equal(count_running(rig, "b"), 2);
}

static void priority_preempts_within_a_queue_and_from_outside_but_not_across(UNUSED void **state)
{
    static const char *const annotations[] = { "annotations: {scheduling.volcano.sh/queue-name: a}", "",
                                               "annotations: {scheduling.volcano.sh/queue-name: b}" };
    for (size_t i = 0; i < ARRAY_LEN(annotations); i++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 1, "");
        put_queue(rig, "a", "deserved: " GPUS(1));
        put_queue(rig, "b", "deserved: " GPUS(0));
        add_job(rig, "low", "a", 1, 1, "m");
        gpu_pod(rig, "high", NULL, 1, annotations[i], "priority: 9");
        rig_settle(rig);
        assert_string_equal(reap(rig), i < 2 ? "low0" : "");
    }
}

static void a_pod_in_a_queue_keeps_to_its_namespaces_quota_too(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "a", "capability: " GPUS(3));
    add_job(rig, "a", "a", 4, 1, NULL);
    put_quota(rig, "default", 2, 2);
    rig_settle(rig);
    assert_int_equal(count_running(rig, "a"), 2);
    assert_refused(named(rig, "a3"), "ElasticQuota default is more than Max");
    rig_delete(rig, KIND_ELASTIC_QUOTA, "default", "q");
    rig_pass(rig, 11 * SECOND);
    assert_int_equal(count_running(rig, "a"), 3);
}

static void a_queue_that_takes_no_pods_says_why(UNUSED void **state)
{
    static const struct {
        const char *queue, *other, *message;
    } problems[] = {
        { "spec: {parent: b}", "parent: a", "form a cycle" },
        { "spec: {}", "parent: a", "queue a has queues below it" },
        { "status: {state: Closed}", "", "queue a is not open" },
        { "spec: {affinity: {nodeGroupAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [x]}}}", "",
          "required affinity to node groups" },
    };
    for (size_t i = 0; i < ARRAY_LEN(problems); i++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 1, "");
        rig_put(rig, KIND_QUEUE, "{metadata: {name: a}, %s}", problems[i].queue);
        put_queue(rig, "b", problems[i].other);
        struct stored_pod *pod = gpu_pod(rig, "p", NULL, 1, "annotations: {scheduling.volcano.sh/queue-name: a}", "");
        rig_settle(rig);
        assert_refused(pod, problems[i].message);
        put_queue(rig, "b", "");
        rig_put(rig, KIND_QUEUE, "{metadata: {name: a}, spec: {parent: b}}");
        rig_pass(rig, 11 * SECOND);
        assert_on(pod, "m");
    }
}

static void other_schedulers_names_for_a_queue_count_if_it_exists(UNUSED void **state)
{
    static const char *const names[] = { "labels: {kai.scheduler/queue: a}",
                                         "annotations: {yunikorn.apache.org/queue: root.teams.a}" };
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 8, "");
        struct stored_pod *first = gpu_pod(rig, "first", NULL, 1, names[i], "");
        rig_settle(rig);
        assert_on(first, "m");
        put_queue(rig, "a", "capability: " GPUS(1));
        struct stored_pod *second = gpu_pod(rig, "second", NULL, 1, names[i], "");
        rig_settle(rig);
        assert_refused(second, "past its capability");
    }
}

static void a_capability_is_released_by_a_job_whose_group_goes_first_or_moves(UNUSED void **state)
{
    for (int moves = 0; moves < 2; moves++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 8, "");
        put_queue(rig, "a", "capability: " GPUS(1));
        add_job(rig, "first", "a", 1, 1, "m");
        add_job(rig, "next", "a", 1, 1, NULL);
        rig_pass(rig, 11 * SECOND);
        if (moves) {
            put_group(rig, "first", "default", 1);
        } else {
            rig_delete(rig, KIND_VOLCANO_POD_GROUP, "default", "first");
            rig_pass(rig, 11 * SECOND);
            assert_refused(named(rig, "next0"), "past its capability");
            rig_delete_pod(rig, named(rig, "first0"));
        }
        rig_pass(rig, 11 * SECOND);
        assert_started(rig, "next");
    }
}

static void pods_that_their_queue_refuses_earn_it_no_share(UNUSED void **state)
{
    static const char *const queues[] = { "metadata: {name: c}, status: {state: Closed}", "metadata: {name: other}",
                                          "metadata: {name: c}, spec: {parent: missing}" };
    for (size_t i = 0; i < ARRAY_LEN(queues); i++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 8, "");
        put_queue(rig, "a", "");
        put_queue(rig, "b", "");
        rig_put(rig, KIND_QUEUE, "{%s}", queues[i]);
        add_job(rig, "a", "a", 8, 1, "m");
        add_job(rig, "c", "c", 8, 1, NULL);
        add_job(rig, "b", "b", 4, 4, NULL);
        settle_and_reap(rig);
        assert_started(rig, "b");
    }
}

static void a_driver_takes_back_the_share_that_its_executors_will_need(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "a", "");
    put_queue(rig, "b", "");
    add_job(rig, "a", "a", 8, 1, "m");
    rig_put(rig, KIND_VOLCANO_POD_GROUP,
            "{metadata: {name: spark}, spec: {queue: b, minMember: 1, minResources: " GPUS(4) "}}");
    gpu_pod(rig, "driver", NULL, 1, in_group(rig, "spark", ""), "");
    settle_and_reap(rig);
    assert_started(rig, "driver");
    add_job(rig, "again", "a", 4, 1, NULL);
    settle_and_reap(rig);
    assert_int_equal(count_running(rig, "a"), 4);
}

static void a_department_may_use_its_guarantee_although_the_cluster_has_shrunk(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 4, "");
    put_queue(rig, "idle", "guarantee: {resource: " GPUS(4) "}");
    put_queue(rig, "research", "guarantee: {resource: " GPUS(3) "}");
    put_queue(rig, "a", "parent: research");
    add_job(rig, "a", "a", 4, 1, NULL);
    rig_settle(rig);
    assert_int_equal(count_running(rig, "a"), 3);
}

static void a_resource_that_it_has_enough_of_costs_a_queue_no_turn(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "m", "cpu: 8, example.com/gpu: 8", "", "");
    put_queue(rig, "a", "reclaimable: false");
    put_queue(rig, "b", "");
    rig_resident(rig, "service", "m", "cpu: 1", "annotations: {scheduling.volcano.sh/queue-name: b}", "");
    for (int i = 0; i < 8; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "a%d", i), NULL, 1, "annotations: {scheduling.volcano.sh/queue-name: a}",
                "");
    add_job(rig, "b", "b", 8, 1, NULL);
    rig_settle(rig);
    assert_int_equal(count_running(rig, "b"), 4);
}

static void priority_preempts_at_home_for_a_capability_and_leaves_a_guarantee_idle(UNUSED void **state)
{
    for (int is_capped = 0; is_capped < 2; is_capped++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 8, "");
        put_queue(rig, "a", is_capped ? "capability: " GPUS(5) : "");
        put_queue(rig, "idle", is_capped ? "" : "guarantee: {resource: " GPUS(3) "}");
        add_job(rig, "low", "a", 5, 1, "m");
        gpu_pod(rig, "high", NULL, 4, "annotations: {scheduling.volcano.sh/queue-name: a}", "priority: 9");
        settle_and_reap(rig);
        assert_started(rig, "high");
        assert_int_equal(count_running(rig, "low"), 1);
    }
}

static void a_queue_is_not_taken_below_its_share_while_its_victims_exit(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_queue(rig, "a", "deserved: " GPUS(4));
    put_queue(rig, "b", "deserved: " GPUS(8));
    for (int i = 0; i < 4; i++) {
        const char *node = arena_printf(&rig->arena, "m%d", i);
        gpu_node(rig, node, 2, "");
        add_job(rig, arena_printf(&rig->arena, "a%d", i), "a", 2, 1, node);
    }
    add_job(rig, "b", "b", 8, 1, NULL);
    settle_and_reap(rig);
    assert_int_equal(count_running(rig, "a"), 4);
    assert_int_equal(count_running(rig, "b"), 4);
}

static void a_gang_waits_for_a_share_rather_than_evict_for_part_of_itself(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "a", "deserved: " GPUS(4));
    put_queue(rig, "b", "deserved: " GPUS(4));
    add_job(rig, "a", "a", 8, 1, "m");
    add_job(rig, "b", "b", 6, 6, NULL);
    settle_and_reap(rig);
    assert_int_equal(count_running(rig, "a"), 8);
    put_queue(rig, "a", "deserved: " GPUS(2));
    put_queue(rig, "b", "deserved: " GPUS(6));
    settle_and_reap(rig);
    assert_started(rig, "b");
}

static void a_guarantee_that_is_being_taken_back_is_kept_only_once(UNUSED void **state)
{
    for (int in_department = 0; in_department < 2; in_department++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "m", 4, "");
        put_queue(rig, in_department ? "research" : "a", "guarantee: {resource: " GPUS(2) "}");
        if (in_department)
            put_queue(rig, "a", "parent: research");
        put_queue(rig, "b", "priority: 1");
        gpu_pod(rig, "large", "m", 4, "annotations: {scheduling.volcano.sh/queue-name: default}", "");
        gpu_pod(rig, "a", NULL, 2, "annotations: {scheduling.volcano.sh/queue-name: a}", "");
        gpu_pod(rig, "b", NULL, 2, "annotations: {scheduling.volcano.sh/queue-name: b}", "preemptionPolicy: Never");
        settle_and_reap(rig);
        rig_pass(rig, 11 * SECOND);
        assert_places(rig, "", "m m");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(room_that_frees_up_goes_to_the_queue_that_has_least),
        cmocka_unit_test(elastic_quotas_share_what_is_idle),
        cmocka_unit_test(jobs_in_one_queue_share_it),
        cmocka_unit_test(a_guarantee_is_kept_from_all_others_together),
        cmocka_unit_test(a_department_caps_its_teams_together),
        cmocka_unit_test(a_sibling_gives_back_before_a_stranger_and_a_low_priority_before_a_high),
        cmocka_unit_test(a_share_breaks_no_gang_and_takes_no_unpreemptable_pod),
        cmocka_unit_test(priority_preempts_within_a_queue_and_from_outside_but_not_across),
        cmocka_unit_test(a_pod_in_a_queue_keeps_to_its_namespaces_quota_too),
        cmocka_unit_test(a_queue_that_takes_no_pods_says_why),
        cmocka_unit_test(other_schedulers_names_for_a_queue_count_if_it_exists),
        cmocka_unit_test(a_capability_is_released_by_a_job_whose_group_goes_first_or_moves),
        cmocka_unit_test(pods_that_their_queue_refuses_earn_it_no_share),
        cmocka_unit_test(a_driver_takes_back_the_share_that_its_executors_will_need),
        cmocka_unit_test(a_department_may_use_its_guarantee_although_the_cluster_has_shrunk),
        cmocka_unit_test(a_resource_that_it_has_enough_of_costs_a_queue_no_turn),
        cmocka_unit_test(priority_preempts_at_home_for_a_capability_and_leaves_a_guarantee_idle),
        cmocka_unit_test(a_queue_is_not_taken_below_its_share_while_its_victims_exit),
        cmocka_unit_test(a_gang_waits_for_a_share_rather_than_evict_for_part_of_itself),
        cmocka_unit_test(a_guarantee_that_is_being_taken_back_is_kept_only_once),
    };
    struct CMUnitTest by_row[ARRAY_LEN(rows)];
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        by_row[i] =
            (struct CMUnitTest){ .name = rows[i].name, .test_func = check_row, .initial_state = (void *)&rows[i] };
    return cmocka_run_group_tests(by_row, NULL, NULL) + cmocka_run_group_tests(tests, NULL, NULL);
}

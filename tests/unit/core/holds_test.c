/* Holding room, backfill by time limits, and the bounds on holds. */
#include "core/queues.h"
#include "framework/diagnosis.h"

#define ARGS(more) "pluginConfig: [{name: Coscheduling, args: {holdAfter: 10s, " more "}}]"
#define LIMIT(seconds) "activeDeadlineSeconds: " #seconds
#define OF_JOB(name) "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: " name ", controller: true}]"
#define OVERDUE (11 * SECOND)
#define HOLDS "It holds the room that frees up."

static int64_t seconds_until_start(const struct rig *rig, const char *name)
{
    int64_t start = latest_start_of(named(rig, name)->entry);
    return start ? (start - sandbox_wall_time(&rig->sandbox)) / SECOND : -1;
}

/* The gang g needs both nodes, and one is busy. */
static struct rig *half_free(const char *profile, const char *metadata, const char *spec)
{
    struct rig *rig = rig_create(profile);
    gpu_node(rig, "n0", 8, "");
    gpu_node(rig, "n1", 8, "");
    gpu_pod(rig, "current", "n0", 8, metadata, spec);
    add_gang(rig, "g", 2, 8, "", "");
    rig_pass(rig, OVERDUE);
    return rig;
}

static struct stored_pod *submit(struct rig *rig, const char *name, const char *metadata, const char *spec)
{
    struct stored_pod *pod = gpu_pod(rig, name, NULL, 1, metadata, spec);
    rig_pass(rig, SECOND);
    return pod;
}

static void a_lone_pod_with_devices_holds_room(UNUSED void **state)
{
    for (int in_gang_of_one = 0; in_gang_of_one < 2; in_gang_of_one++) {
        cleanup_rig struct rig *rig = rig_create(ARGS(""));
        gpu_node(rig, "m", 2, "");
        gpu_pod(rig, "old0", "m", 1, "", "");
        gpu_pod(rig, "old1", "m", 1, "", "");
        struct stored_pod *large = gpu_pod(rig, "large", NULL, 2, in_gang_of_one ? in_gang(rig, "g", 1, "") : "", "");
        rig_pass(rig, OVERDUE);
        assert_refused(large, HOLDS);
        assert_null(large->nominated);
        struct stored_pod *young = submit(rig, "young", "", "");
        rig_delete_pod(rig, named(rig, "old0"));
        rig_pass(rig, 2 * SECOND);
        assert_refused(young, in_gang_of_one ? "is held for gang default/g." : "is held for pod default/large.");
        rig_delete_pod(rig, named(rig, "old1"));
        rig_pass(rig, 2 * SECOND);
        assert_on(large, "m");
        assert_null(strstr(young->message, "is held for"));
    }
}

static void a_lone_pod_holds_as_soon_as_what_would_never_finish_has_gone(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS(""));
    gpu_node(rig, "m", 2, "");
    gpu_pod(rig, "old", "m", 1, "", "");
    gpu_pod(rig, "server", "m", 1,
            "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: s, controller: true}]", "");
    struct stored_pod *large = gpu_pod(rig, "large", NULL, 2, "", "");
    rig_pass(rig, OVERDUE);
    assert_null(strstr(large->message, HOLDS));
    rig_delete_pod(rig, named(rig, "server"));
    rig_pass(rig, OVERDUE);
    assert_refused(large, HOLDS);
}

static void a_lone_pod_without_devices_holds_nothing(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS(""));
    rig_node(rig, "m", "cpu: 2", "", "");
    rig_resident(rig, "old", "m", "cpu: 1", "", "");
    rig_pod(rig, "large", "cpu: 2", "", "");
    rig_pass(rig, MINUTE);
    assert_int_equal(rig->cache->reservations.count, 0);
}

static void only_what_ends_in_time_uses_held_room(UNUSED void **state)
{
    cleanup_rig struct rig *rig = half_free(ARGS(""), "", LIMIT(3600));
    assert_int_equal(seconds_until_start(rig, "g0"), 5 + 3600 + 30 - 11);
    assert_refused(named(rig, "g0"), "The pods that it waits for end by 2027-01-15T09:00:36Z.");
    assert_refused(submit(rig, "endless", "", ""), "held for gang default/g, which starts by 2027-01-15T09:00:36Z.");
    assert_null(submit(rig, "long", "", LIMIT(3600))->node);
    assert_null(submit(rig, "slow-to-stop", "", LIMIT(600) ", terminationGracePeriodSeconds: 3100")->node);
    assert_on(submit(rig, "short", "", LIMIT(600)), "n1");
    add_gang(rig, "quick", 2, 1, "", LIMIT(600));
    gpu_pod(rig, "mixed0", NULL, 1, in_gang(rig, "mixed", 2, ""), LIMIT(600));
    gpu_pod(rig, "mixed1", NULL, 1, in_gang(rig, "mixed", 2, ""), "");
    rig_pass(rig, SECOND);
    assert_places(rig, "quick", "n1 n1");
    assert_places(rig, "mixed", "- -");
    assert_refused(named(rig, "mixed0"), "is held for gang default/g");
    rig_pass(rig, 50 * MINUTE);
    assert_null(submit(rig, "too-late", "", LIMIT(600))->node);
}

static void backfill_can_be_turned_off(UNUSED void **state)
{
    cleanup_rig struct rig *rig = half_free(ARGS("backfill: false"), "", LIMIT(3600));
    assert_refused(submit(rig, "short", "", LIMIT(600)), "which starts by");
}

static void a_parked_pod_wakes_when_a_job_gives_a_limit(UNUSED void **state)
{
    cleanup_rig struct rig *rig = half_free(ARGS(""), OF_JOB("running"), "");
    struct stored_pod *own = submit(rig, "own", "", LIMIT(600)), *of_job = submit(rig, "of-job", OF_JOB("short"), "");
    assert_null(own->node);
    rig_put(rig, KIND_JOB, "{metadata: {name: running}, spec: {" LIMIT(3600) "}, status: {startTime: '%s'}}",
            timestamp_format(sandbox_wall_time(&rig->sandbox) - 10 * MINUTE).text);
    rig_settle(rig);
    assert_int_equal(seconds_until_start(rig, "g0"), 3030);
    rig_pass(rig, 2 * SECOND);
    assert_on(own, "n1");
    assert_null(of_job->node);
    rig_put(rig, KIND_JOB, "{metadata: {name: short}, spec: {" LIMIT(600) "}}");
    rig_pass(rig, 3 * SECOND);
    assert_on(of_job, "n1");
}

static void a_holder_that_can_start_early_lends_no_more(UNUSED void **state)
{
    cleanup_rig struct rig *rig = half_free(ARGS(""), "", LIMIT(3600));
    scheduler_set_precedence(rig->scheduler, (struct pod_info *)gpu_pod(rig, "short", NULL, 1, "", LIMIT(60))->entry,
                             PRECEDENCE_HALF_STARTED);
    rig_delete_pod(rig, named(rig, "current"));
    rig_pass(rig, SECOND);
    assert_started(rig, "g");
}

static void a_backfilled_pod_that_is_bound_late_is_withdrawn(UNUSED void **state)
{
    cleanup_rig struct rig *rig = half_free(ARGS(""), "", LIMIT(3600));
    gpu_pod(rig, "short", NULL, 1, "", LIMIT(3000));
    rig_step(rig);
    struct action *binding = rig_take(rig, ACTION_BIND);
    assert_true(binding->is_wanted(binding));
    rig->now += 20 * MINUTE;
    assert_false(binding->is_wanted(binding));
    rig_answer(binding, 403);
}

static void a_hold_prefers_the_room_that_is_sure_to_be_free_soonest(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS(""));
    const char *nodes[] = { "endless", "late", "soon" }, *specs[] = { "", LIMIT(7200), LIMIT(600) };
    for (int i = 0; i < 3; i++) {
        gpu_node(rig, nodes[i], 4, "");
        gpu_pod(rig, nodes[i], nodes[i], 2, "", "");
        for (int j = 0; j < (i == 2 ? 2 : 1); j++)
            gpu_pod(rig, arena_printf(&rig->arena, "p%d%d", i, j), nodes[i], i == 2 ? 1 : 2, "", specs[i]);
    }
    struct stored_pod *large = gpu_pod(rig, "large", NULL, 2, "", "");
    rig_pass(rig, OVERDUE);
    assert_string_equal(reserved_node(large->entry)->name, "soon");
    assert_int_equal(seconds_until_start(rig, "large"), 624);
}

static void a_pod_that_overstays_its_limit_leaves_the_start_unknown(UNUSED void **state)
{
    cleanup_rig struct rig *rig = half_free(ARGS(""), "", LIMIT(60));
    rig_pass(rig, 90 * SECOND);
    assert_refused(named(rig, "g0"), HOLDS);
    assert_int_equal(seconds_until_start(rig, "g0"), -1);
}

static void a_hold_behind_a_pod_that_never_ends_lapses_for_good(UNUSED void **state)
{
    cleanup_rig struct rig *rig = half_free(ARGS("maxIdleHold: 5m"), "", "");
    add_gang(rig, "h", 2, 8, "", "");
    struct stored_pod *small = submit(rig, "small", "", "");
    rig_pass(rig, 9 * MINUTE); /* Half of its room is idle. */
    assert_null(small->node);
    rig_pass(rig, MINUTE + 10 * SECOND);
    assert_on(small, "n1");
    assert_refused(named(rig, "g0"), "Its hold has lapsed");
    for (int hour = 0; hour < 5; hour++) {
        rig_delete_pod(rig, small);
        rig_pass(rig, 60 * MINUTE);
        assert_int_equal(rig->cache->reservations.count, 0);
        small = submit(rig, arena_printf(&rig->arena, "small%d", hour), "", "");
    }
}

/* Each pod runs for two hours, far longer than a hold may be idle at first, and is followed by another. */
static void a_gang_behind_long_pods_that_do_finish_is_not_starved(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS("maxIdleHold: 5m"));
    gpu_node(rig, "m", 4, "");
    VEC(struct stored_pod *) running = { 0 };
    int half_hours = 0;
    for (int n_ended = 0; half_hours < 40 && (half_hours < 5 || !named(rig, "g0")->node); half_hours++) {
        if (half_hours == 4)
            add_gang(rig, "g", 2, 2, "", "");
        vec_push(&running, gpu_pod(rig, arena_printf(&rig->arena, "s%d", half_hours), NULL, 1, "", ""));
        rig_pass(rig, 30 * MINUTE);
        if (half_hours >= 3 && running.items[n_ended]->node)
            rig_delete_pod(rig, running.items[n_ended++]);
    }
    vec_free(&running);
    assert_in_range(half_hours, 8, 20);
}

static void few_hold_at_once_and_the_oldest_is_next(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS("maxHolds: 2"));
    for (int i = 0; i < 4; i++) {
        const char *node = arena_printf(&rig->arena, "n%d", i);
        gpu_node(rig, node, 2, "");
        gpu_pod(rig, arena_printf(&rig->arena, "old%d", i), node, 1, "", LIMIT(3600));
    }
    for (const char *const *name = (const char *const[]){ "d", "c", "b", "a", NULL }; *name; name++) {
        rig_add(rig,
                (struct stored_pod){ .name = *name,
                                     .metadata = "",
                                     .created = sandbox_wall_time(&rig->sandbox),
                                     .spec = "containers: [{name: c, resources: {requests: {example.com/gpu: 2}}}]" });
        rig_pass(rig, SECOND);
    }
    rig_pass(rig, OVERDUE);
    assert_int_equal(rig->cache->reservations.count, 2);
    rig_delete_pod(rig, named(rig, "d"));
    rig_pass(rig, SECOND);
    assert_int_equal(rig->cache->reservations.count, 2);
    assert_refused(named(rig, "b"), HOLDS);
}

static void a_gang_that_can_no_longer_start_gives_up_its_turn(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS("maxHolds: 1"));
    gpu_node(rig, "m", 4, "");
    gpu_pod(rig, "old", "m", 2, "", LIMIT(3600));
    rig_put(rig, KIND_VOLCANO_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 2}}");
    gpu_pod(rig, "g0", NULL, 2, "annotations: {scheduling.k8s.io/group-name: g}", "");
    gpu_pod(rig, "g1", NULL, 2, "annotations: {scheduling.k8s.io/group-name: g}", "");
    rig_pass(rig, OVERDUE);
    assert_refused(named(rig, "g0"), HOLDS);
    struct stored_pod *next = gpu_pod(rig, "next", NULL, 4, "", "");
    rig_pass(rig, OVERDUE);
    rig_put(rig, KIND_VOLCANO_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 2, networkTopology: {mode: hard}}}");
    rig_pass(rig, MINUTE);
    assert_refused(next, HOLDS);
}

static void the_earlier_of_two_holds_on_a_node_starts_first(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS(""));
    gpu_node(rig, "m", 4, "");
    gpu_pod(rig, "old0", "m", 2, "", LIMIT(600));
    gpu_pod(rig, "old1", "m", 2, "", LIMIT(7200));
    struct stored_pod *first = gpu_pod(rig, "first", NULL, 2, "", "");
    rig_pass(rig, OVERDUE);
    struct stored_pod *second = gpu_pod(rig, "second", NULL, 2, "", "");
    rig_pass(rig, OVERDUE);
    assert_refused(second, HOLDS);
    rig_delete_pod(rig, named(rig, "old0"));
    rig_pass(rig, SECOND);
    assert_on(first, "m");
}

static void a_queue_over_its_share_holds_nothing_against_one_within_its_own(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS("maxHolds: 1"));
    gpu_node(rig, "m", 8, "");
    put_queue(rig, "a", "deserved: " GPUS(4) ", reclaimable: false");
    put_queue(rig, "b", "deserved: " GPUS(4));
    add_job(rig, "running", "a", 6, 1, "m");
    add_job(rig, "large", "a", 4, 4, NULL);
    rig_pass(rig, OVERDUE);
    assert_refused(named(rig, "large0"), HOLDS);
    add_job(rig, "home", "a", 1, 1, NULL);
    add_job(rig, "fair", "b", 1, 1, NULL);
    rig_pass(rig, SECOND);
    assert_places(rig, "home", "-");
    assert_places(rig, "fair", "m");
    add_job(rig, "next", "b", 3, 3, NULL);
    rig_pass(rig, OVERDUE);
    assert_refused(named(rig, "next0"), HOLDS);
}

static void after_an_hour_it_gives_way_only_if_its_queue_is_far_over_its_share(UNUSED void **state)
{
    for (int deserved = 1; deserved <= 4; deserved += 3) {
        cleanup_rig struct rig *rig = rig_create(ARGS("maxIdleHold: never"));
        gpu_node(rig, "m", 7, "");
        put_queue(rig, "a", arena_printf(&rig->arena, "deserved: {example.com/gpu: %d}, reclaimable: false", deserved));
        put_queue(rig, "b", "deserved: " GPUS(3));
        add_job(rig, "running", "a", 6, 1, "m");
        add_job(rig, "large", "a", 2, 2, NULL);
        rig_pass(rig, 70 * MINUTE);
        add_job(rig, "fair", "b", 1, 1, NULL);
        rig_pass(rig, SECOND);
        assert_places(rig, "fair", deserved == 1 ? "m" : "-");
    }
}

static void a_queue_that_holds_its_share_loses_its_turn(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS(""));
    gpu_node(rig, "m", 4, "");
    put_queue(rig, "a", "deserved: " GPUS(4));
    put_queue(rig, "b", "deserved: " GPUS(4));
    add_job(rig, "running", "b", 2, 1, "m");
    add_job(rig, "large", "a", 4, 4, NULL);
    rig_pass(rig, SECOND);
    const struct quota *a = named(rig, "large0")->entry->quota, *b = named(rig, "running0")->entry->quota;
    assert_true(quota_compare_turns(a, b) < 0);
    rig_pass(rig, OVERDUE);
    assert_true(quota_compare_turns(a, b) > 0);
    rig_delete_pod(rig, named(rig, "large0"));
    rig_pass(rig, OVERDUE);
    assert_true(quota_compare_turns(a, b) < 0);
}

static void quota_is_held_and_lent_too(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS(""));
    gpu_node(rig, "m", 16, "");
    put_quota(rig, "a", 4, 4);
    gpu_pod(rig, "current", "m", 2, IN_A, LIMIT(3600));
    struct stored_pod *large = gpu_pod(rig, "large", NULL, 4, IN_A, "");
    rig_pass(rig, OVERDUE);
    assert_refused(large, "It holds the quota that frees up.");
    assert_refused(submit(rig, "endless", IN_A, ""),
                   "Quota that it could use is held for pod a/large, which starts by");
    assert_on(submit(rig, "short", IN_A, LIMIT(600)), "m");
}

static void a_diagnosis_can_work_out_the_holds(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(ARGS(""));
    gpu_node(rig, "m", 4, "");
    gpu_pod(rig, "low", "m", 1, "", "priority: -1");
    gpu_pod(rig, "current", "m", 1, "", "");
    add_gang(rig, "g", 2, 2, "creationTimestamp: '2020-01-01T00:00:00Z'", "");
    struct pod_info *small = (struct pod_info *)gpu_pod(rig, "small", NULL, 1, "", "")->entry;
    rig->now += SECOND;
    scheduler_plan_holds(rig->scheduler, NULL);
    assert_int_equal(rig->outbox.count, 0);
    const struct diagnosis *diagnosis = scheduler_diagnose(rig->scheduler, small, &rig->arena);
    assert_null(diagnosis->choice);
    assert_contains(diagnosis->nodes[0].obstacles.first->detail, "with room held for gang default/g");
}

static void what_is_left_of_a_gang_is_evicted_only_if_asked_for(UNUSED void **state)
{
    for (int is_on = 0; is_on < 2; is_on++) {
        cleanup_rig struct rig *rig = rig_create(is_on ? ARGS("evictIncompleteAfter: 1m") : "");
        gpu_node(rig, "m", 6, "");
        add_gang(rig, "g", 3, 1, "", "");
        add_gang(rig, "mended", 2, 1, "", "");
        rig_pass(rig, SECOND);
        rig_delete_pod(rig, named(rig, "g2"));
        rig_delete_pod(rig, named(rig, "mended1"));
        rig_pass(rig, 50 * SECOND);
        gpu_pod(rig, "mended2", NULL, 1, in_gang(rig, "mended", 2, ""), "");
        assert_string_equal(reap(rig), "");
        rig_pass(rig, 11 * SECOND);
        assert_string_equal(reap(rig), is_on ? "g0 g1" : "");
        if (is_on)
            assert_contains(
                text_string(&rig->events),
                "GangIncomplete g0: Evicted, since gang default/g has had 2 of the 3 pods that it needs for 60s");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_pod_with_devices_holds_room),
        cmocka_unit_test(a_lone_pod_without_devices_holds_nothing),
        cmocka_unit_test(only_what_ends_in_time_uses_held_room),
        cmocka_unit_test(backfill_can_be_turned_off),
        cmocka_unit_test(a_parked_pod_wakes_when_a_job_gives_a_limit),
        cmocka_unit_test(a_holder_that_can_start_early_lends_no_more),
        cmocka_unit_test(a_backfilled_pod_that_is_bound_late_is_withdrawn),
        cmocka_unit_test(a_hold_prefers_the_room_that_is_sure_to_be_free_soonest),
        cmocka_unit_test(a_pod_that_overstays_its_limit_leaves_the_start_unknown),
        cmocka_unit_test(a_hold_behind_a_pod_that_never_ends_lapses_for_good),
        cmocka_unit_test(a_gang_behind_long_pods_that_do_finish_is_not_starved),
        cmocka_unit_test(few_hold_at_once_and_the_oldest_is_next),
        cmocka_unit_test(the_earlier_of_two_holds_on_a_node_starts_first),
        cmocka_unit_test(a_queue_over_its_share_holds_nothing_against_one_within_its_own),
        cmocka_unit_test(quota_is_held_and_lent_too),
        cmocka_unit_test(a_diagnosis_can_work_out_the_holds),
        cmocka_unit_test(what_is_left_of_a_gang_is_evicted_only_if_asked_for),
        cmocka_unit_test(a_gang_that_can_no_longer_start_gives_up_its_turn),
        cmocka_unit_test(a_lone_pod_holds_as_soon_as_what_would_never_finish_has_gone),
        cmocka_unit_test(after_an_hour_it_gives_way_only_if_its_queue_is_far_over_its_share),
        cmocka_unit_test(a_queue_that_holds_its_share_loses_its_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

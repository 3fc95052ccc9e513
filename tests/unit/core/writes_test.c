/* Bindings and status patches whose replies are late, lost or refusals. */
#include "core/rig.h"

/* A node with room for one of the two pods; the Binding of "a" is in the outbox. */
static struct rig *rig_with_a_bind_out(struct stored_pod **a, struct stored_pod **b)
{
    struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "", "");
    *a = rig_pod(rig, "a", "cpu: 1", "", "");
    *b = rig_pod(rig, "b", "cpu: 1", "", "");
    rig_step(rig);
    return rig;
}

static void a_refused_bind_frees_its_room(UNUSED void **state)
{
    struct stored_pod *a, *b;
    cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
    assert_int_equal(rig_cpu_charged(rig, "node"), 1000);
    rig_answer(rig_take(rig, ACTION_BIND), 403);
    rig_settle(rig);
    assert_string_equal(a->reason, "SchedulerError");
    assert_on(b, "node");
}

static void a_bind_that_landed_unheard_keeps_its_room(UNUSED void **state)
{
    for (const int *status = (const int[]){ 0, 409, 500, -1 }; *status >= 0; status++) {
        struct stored_pod *a, *b;
        cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
        struct action *bind = rig_take(rig, ACTION_BIND);
        rig->watch_stalled = true;
        rig_apply(rig, bind);
        rig_answer(bind, *status);
        rig_pass(rig, 10 * MINUTE);
        assert_null(b->node);
        assert_contains(rig->events.bytes, "Scheduled a: node;");
    }
}

static void a_lost_bind_is_sent_again_to_the_same_node(UNUSED void **state)
{
    struct stored_pod *a, *b;
    cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
    rig_answer(rig_take(rig, ACTION_BIND), 0);
    rig_pass(rig, SECOND);
    assert_on(a, "node");
    assert_null(b->node);
}

static void a_bind_that_could_still_land_keeps_its_room_and_says_so(UNUSED void **state)
{
    struct stored_pod *a, *b;
    cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
    rig->bind_status = 504;
    rig_pass(rig, 2 * MINUTE);
    assert_string_equal(a->reason, "SchedulerError");
    rig->bind_status = 403;
    rig_pass(rig, 30 * SECOND);
    assert_string_equal(b->reason, "Unschedulable");
    rig_pass(rig, 10 * SECOND);
    assert_string_equal(b->reason, "SchedulerError"); /* It has had its turn. */
}

static void a_stale_choice_is_neither_sent_nor_sent_again(UNUSED void **state)
{
    for (int was_sent = 0; was_sent <= 1; was_sent++) {
        struct stored_pod *a, *b;
        cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
        if (was_sent)
            rig_answer(rig_take(rig, ACTION_BIND), 500);
        rig_resident(rig, "intruder", "node", "cpu: 1", "", "");
        rig_pass(rig, MINUTE);
        assert_refused(a, "1 Insufficient cpu");
    }
}

static void pods_are_told_when_nodes_are_forbidden(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "", "");
    scheduler_view_unavailable(rig->scheduler, KIND_NODE, "may not read nodes", true);
    struct stored_pod *pod = rig_pod(rig, "p", "", "", "");
    rig_settle(rig);
    assert_refused(pod, "may not read nodes");
    scheduler_view_current(rig->scheduler, KIND_NODE);
    rig_pass(rig, SECOND);
    assert_on(pod, "node");
}

static void a_nomination_that_leads_nowhere_is_dropped(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 4", "", "");
    struct stored_pod *huge = rig_pod(rig, "huge", "cpu: 9", "", ""), *small = rig_pod(rig, "small", "cpu: 1", "", "");
    huge->nominated = "node";
    rig_show(rig, huge);
    rig_settle(rig);
    assert_null(huge->nominated);
    assert_on(small, "node");
}

static void a_pod_bound_by_another_moves_its_charge(UNUSED void **state)
{
    for (int watch_stalled = 0; watch_stalled <= 1; watch_stalled++) {
        struct stored_pod *a, *b;
        cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
        rig_node(rig, "other", "cpu: 1", "", "unschedulable: true");
        rig->watch_stalled = watch_stalled;
        a->node = "other";
        rig_show(rig, a);
        rig_pass(rig, SECOND);
        assert_int_equal(rig_cpu_charged(rig, "other"), 1000);
        assert_on(b, "node");
    }
}

static void an_assumed_pod_is_charged_once(UNUSED void **state)
{
    struct stored_pod *a, *b;
    cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
    a->metadata = "labels: {still: unbound}";
    rig_show(rig, a);
    rig_step(rig);
    assert_int_equal(rig_cpu_charged(rig, "node"), 1000);
    rig_settle(rig);
    assert_int_equal(rig_cpu_charged(rig, "node"), 1000);
    assert_int_equal(rig->cache->n_assumed, 0);
}

static void a_condition_is_written_only_when_it_changes(UNUSED void **state)
{
    struct stored_pod *a, *b;
    cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
    rig_pass(rig, 11 * MINUTE);
    assert_int_equal(rig->n_attempts, 4); /* One for "a"; for "b" the first, and two flushes. */
    assert_int_equal(b->n_verdicts, 1);
    assert_refused(b, "0/1 nodes are available: 1 Insufficient cpu.");
}

static void a_patch_that_loses_or_fails_is_made_again(UNUSED void **state)
{
    struct stored_pod *a, *b;
    cleanup_rig struct rig *rig = rig_with_a_bind_out(&a, &b);
    rig_serve(rig, rig_take(rig, ACTION_BIND));
    rig_show(rig, b);
    rig_serve(rig, rig_take(rig, ACTION_VERDICT));
    assert_null(b->reason);
    rig_answer(rig_take(rig, ACTION_VERDICT), 500);
    rig_pass(rig, SECOND);
    assert_refused(b, "Insufficient cpu");
}

static void a_verdict_that_was_lost_does_not_silence_the_one_after_a_refused_binding(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "", "");
    struct stored_pod *resident = rig_resident(rig, "resident", "node", "cpu: 1", "", "");
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", "", "");
    rig_step(rig);
    rig_answer(rig_take(rig, ACTION_VERDICT), 401);
    rig_delete_pod(rig, resident);
    rig_step(rig);
    rig_answer(rig_take(rig, ACTION_BIND), 401);
    rig_resident(rig, "rival", "node", "cpu: 1", "", "");
    rig_pass(rig, 20 * SECOND);
    assert_refused(pod, "Insufficient cpu");
}

static void nothing_is_bound_from_a_stale_view(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "", "");
    struct stored_pod *ghost = rig_resident(rig, "ghost", "node", "cpu: 1", "", "");
    scheduler_view_listing(rig->scheduler, KIND_POD);
    ghost->gone = true;
    struct stored_pod *young = rig_pod(rig, "a", "cpu: 1", "creationTimestamp: '2026-01-02T00:00:00Z'", "");
    struct stored_pod *old = rig_pod(rig, "z", "cpu: 1", "creationTimestamp: '2026-01-01T00:00:00Z'", "");
    rig_settle(rig);
    assert_int_equal(rig->n_attempts, 0);
    scheduler_view_current(rig->scheduler, KIND_POD);
    rig_settle(rig);
    assert_on(old, "node");
    assert_null(young->node);
}

static void priority_classes_fill_in_for_the_spec(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 2", "", "");
    struct stored_pod *given = rig_pod(rig, "given", "cpu: 1", "", "priority: 1, priorityClassName: high");
    struct stored_pod *unnamed = rig_pod(rig, "unnamed", "cpu: 1", "", "");
    struct stored_pod *named = rig_pod(rig, "named", "cpu: 1", "", "priorityClassName: high");
    rig_put(rig, KIND_PRIORITY_CLASS, "{metadata: {name: high}, value: 9, preemptionPolicy: Never}");
    rig_put(rig, KIND_PRIORITY_CLASS, "{metadata: {name: usual}, value: 5, globalDefault: true}");
    rig_settle(rig);
    assert_contains(rig->events.bytes, "Scheduled named: node;Scheduled unnamed: node;");
    assert_null(given->node);
    assert_true(cache_find_pod(rig->cache, named->name)->pod->never_preempts);
    assert_int_equal(cache_find_pod(rig->cache, unnamed->name)->pod->priority, 5);
}

static void sums_of_huge_requests_come_back_exact(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 2", "", "");
    struct stored_pod *first = rig_resident(rig, "x", "node", "cpu: 9P", "", ""),
                      *second = rig_resident(rig, "w", "node", "cpu: 1E", "", "");
    rig_resident(rig, "small", "node", "cpu: 1", "", "");
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", "", "");
    rig_delete_pod(rig, second);
    rig_settle(rig);
    assert_refused(pod, "Insufficient cpu");
    rig_delete_pod(rig, first);
    assert_int_equal(rig_cpu_charged(rig, "node"), 1000);
    rig_settle(rig);
    assert_on(pod, "node");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_bind_frees_its_room),
        cmocka_unit_test(a_bind_that_landed_unheard_keeps_its_room),
        cmocka_unit_test(a_lost_bind_is_sent_again_to_the_same_node),
        cmocka_unit_test(a_bind_that_could_still_land_keeps_its_room_and_says_so),
        cmocka_unit_test(a_stale_choice_is_neither_sent_nor_sent_again),
        cmocka_unit_test(pods_are_told_when_nodes_are_forbidden),
        cmocka_unit_test(a_nomination_that_leads_nowhere_is_dropped),
        cmocka_unit_test(a_pod_bound_by_another_moves_its_charge),
        cmocka_unit_test(an_assumed_pod_is_charged_once),
        cmocka_unit_test(a_condition_is_written_only_when_it_changes),
        cmocka_unit_test(a_patch_that_loses_or_fails_is_made_again),
        cmocka_unit_test(a_verdict_that_was_lost_does_not_silence_the_one_after_a_refused_binding),
        cmocka_unit_test(nothing_is_bound_from_a_stale_view),
        cmocka_unit_test(priority_classes_fill_in_for_the_spec),
        cmocka_unit_test(sums_of_huge_requests_come_back_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

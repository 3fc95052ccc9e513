/* The planner's budget: pausing, going on in a cluster that has changed, giving up, and what a plan costs. */
#include "core/teams.h"

#define format(rig, ...) arena_printf(&(rig)->arena, __VA_ARGS__)
#define AFFINITY(kind, app)                                                                                     \
    "affinity: {" kind ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " LABEL_HOSTNAME ", " \
    "labelSelector: {matchLabels: {app: " app "}}}]}}"
#define HIGH "priority: 9"

static struct rig *rig_with(int64_t slice, int64_t work_limit, int n_nodes, int gpus)
{
    struct rig *rig = rig_configure("");
    rig->config->scheduler.slice = slice;
    rig->config->scheduler.work_limit = work_limit;
    rig_start(rig);
    for (int i = 0; i < n_nodes; i++)
        gpu_node(rig, format(rig, "n%d", i), gpus, "");
    return rig;
}

static struct rig *rig_that_pauses(int n_nodes)
{
    return rig_with(1, DEFAULT_WORK_LIMIT, n_nodes, 4);
}

static const char *member_of(struct rig *rig, int minimum, const char *app)
{
    return format(rig, "labels: {" LABEL_GANG_NAME ": g, " LABEL_GANG_MINIMUM ": '%d', app: %s}", minimum, app);
}

static void decide_times(struct rig *rig, int count)
{
    scheduler_continue(rig->scheduler);
    for (int i = 0; i < count; i++)
        assert_true(rig_decide(rig));
}

/* How many turns the gang of four takes on five nodes. */
static int count_turns(void)
{
    cleanup_rig struct rig *rig = rig_that_pauses(5);
    add_gang(rig, "g", 4, 4, "", "");
    int count = 0;
    for (; rig->outbox.count == 0; count++)
        decide_times(rig, 1);
    return count;
}

static void members_that_differ_in_a_selected_label_are_placed_in_either_order(UNUSED void **state)
{
    for (int noisy = 0; noisy < 2; noisy++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "guarded", 5, "");
        gpu_node(rig, "open", 4, "");
        gpu_pod(rig, "keeper", "guarded", 1, "", AFFINITY("podAntiAffinity", "noisy"));
        for (int i = 0; i < 2; i++)
            gpu_pod(rig, format(rig, "g%d", i), NULL, 4, member_of(rig, 2, i == noisy ? "noisy" : "quiet"), "");
        rig_settle(rig);
        assert_places(rig, "g", noisy == 0 ? "open guarded" : "guarded open");
    }
}

static void a_member_that_others_need_may_have_the_later_name(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with(DEFAULT_SLICE, DEFAULT_WORK_LIMIT, 1, 4);
    gpu_pod(rig, "g0", NULL, 1, member_of(rig, 2, "worker"), AFFINITY("podAffinity", "leader"));
    gpu_pod(rig, "g1", NULL, 1, member_of(rig, 2, "leader"), AFFINITY("podAffinity", "leader"));
    rig_settle(rig);
    assert_started(rig, "g");
}

static void a_paused_plan_leaves_the_cache_alone_and_keeps_its_place(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_that_pauses(4);
    add_gang(rig, "g", 4, 4, "", "");
    decide_times(rig, 12);
    assert_int_equal(rig->cache->n_placed + rig->outbox.count, 0);
    struct stored_pod *later = gpu_pod(rig, "later", NULL, 4, "", "");
    rig_settle(rig);
    assert_started(rig, "g");
    assert_null(later->node);
}

static void a_pod_of_higher_priority_does_not_wait_for_a_paused_plan(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_that_pauses(5);
    add_gang(rig, "g", 4, 4, "", "");
    decide_times(rig, 3);
    gpu_pod(rig, "urgent", NULL, 4, "", HIGH);
    decide_times(rig, 1);
    assert_int_equal(rig->cache->n_assumed, 1);
}

static void a_long_search_takes_turns_with_the_pods_behind_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with(1, 3 * WORK_MILLISECOND, 41, 4);
    add_gang(rig, "g", 40, 4, "", "");
    decide_times(rig, 1);
    gpu_pod(rig, "later", NULL, 4, "", "");
    while (rig->cache->n_assumed == 0)
        decide_times(rig, 1);
    assert_int_equal(rig->cache->n_assumed, 1);
    rig_settle(rig);
    assert_started(rig, "g");
}

static void a_plan_goes_on_past_a_change_at_any_step(UNUSED void **state)
{
    for (int turn = 1, n_turns = count_turns(); turn < n_turns; turn++) {
        for (int change = 0; change < 10; change++) {
            cleanup_rig struct rig *rig = rig_that_pauses(5);
            const char *node = format(rig, "n%d", change / 2);
            add_gang(rig, "g", 4, 4, "", "");
            decide_times(rig, turn);
            if (change % 2)
                rig_delete(rig, KIND_NODE, NULL, node);
            else
                gpu_pod(rig, "theirs", node, 1, "", "schedulerName: other");
            rig_settle(rig);
            assert_started(rig, "g");
            assert_null(strstr(places(rig, "g"), node));
            assert_int_equal(named(rig, "g0")->n_verdicts, 0);
        }
    }
}

static void a_member_that_leaves_at_any_step_stops_the_plan(UNUSED void **state)
{
    for (int turn = 1, n_turns = count_turns(); turn < n_turns; turn++) {
        cleanup_rig struct rig *rig = rig_that_pauses(5);
        add_gang(rig, "g", 4, 4, "", "");
        decide_times(rig, turn);
        rig_delete_pod(rig, named(rig, format(rig, "g%d", turn % 4)));
        rig_pass(rig, SECOND);
        assert_places(rig, "g", "- - -");
        assert_refused(named(rig, format(rig, "g%d", (turn + 1) % 4)), "it has 3 of the 4");
    }
}

static void room_that_comes_free_during_a_search_is_not_missed(UNUSED void **state)
{
    for (int turn = 1;; turn++) {
        cleanup_rig struct rig *rig = rig_that_pauses(2);
        struct stored_pod *blocker = gpu_pod(rig, "blocker", "n0", 4, "", "");
        add_gang(rig, "g", 2, 4, "", "");
        decide_times(rig, turn);
        if (rig->outbox.count > 0)
            break;
        rig_delete_pod(rig, blocker);
        rig_pass(rig, 2 * SECOND);
        assert_started(rig, "g");
    }
}

static void a_search_that_runs_out_of_work_does_not_say_that_the_gang_is_too_large(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with(DEFAULT_SLICE, 20 * WORK_MICROSECOND, 40, 4);
    add_gang(rig, "g", 40, 4, "", "");
    rig_settle(rig);
    assert_refused(named(rig, "g0"), "the search was cut short, so it may fit all the same");
    assert_null(strstr(named(rig, "g0")->message, "would fit"));
}

/* A node of 10 holds one 6 and one 4, or two 5s. The totals do not show that 21 nodes cannot hold these. */
static void backtracking_that_is_cut_short_says_so(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with(DEFAULT_SLICE, DEFAULT_WORK_LIMIT, 21, 10);
    for (int i = 0; i < 24; i++)
        gpu_pod(rig, format(rig, "g%d", i), NULL, i < 20 ? 6 : 5, member_of(rig, 24, "a"), "");
    rig_settle(rig);
    assert_refused(named(rig, "g0"), "the search was cut short");
}

static void a_gang_that_cannot_fit_is_told_so_without_a_long_search(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with(DEFAULT_SLICE, DEFAULT_WORK_LIMIT, 30, 8);
    for (int i = 0; i < 32; i++)
        gpu_pod(rig, format(rig, "g%d", i), NULL, i == 0 ? 0 : 5 + i % 4, member_of(rig, 32, "a"), "");
    rig_settle(rig);
    assert_refused(named(rig, "g0"), "31 of 32 pods would fit");
}

static void fill(struct rig *rig, int n_nodes, int each)
{
    for (int i = 0; i < n_nodes * each; i++)
        gpu_pod(rig, format(rig, "low%d", i), format(rig, "n%d", i / each), 1, "", "");
}

static int64_t work_to_preempt(bool members_differ)
{
    cleanup_rig struct rig *rig = rig_with(DEFAULT_SLICE, DEFAULT_WORK_LIMIT, 300, 4);
    fill(rig, 300, 4);
    for (int i = 0; i < 100; i++)
        gpu_pod(rig, format(rig, "g%d", i), NULL, 4, member_of(rig, 100, "a"),
                format(rig, HIGH ", tolerations: [{key: k%d, operator: Exists}]", members_differ ? i : 0));
    int64_t before = rig->cache->work;
    rig_step(rig);
    assert_int_equal(rig->cache->reservations.count, 100);
    return rig->cache->work - before;
}

static void members_that_differ_cost_about_as_much_as_like_ones(UNUSED void **state)
{
    assert_true(work_to_preempt(true) < 2 * work_to_preempt(false));
}

static int64_t work_to_refuse(int n_replicas)
{
    cleanup_rig struct rig *rig = rig_with(DEFAULT_SLICE, DEFAULT_WORK_LIMIT, 50, 21);
    fill(rig, 50, 20);
    for (int i = 0; i < 50; i++)
        gpu_pod(rig, format(rig, "agent%d", i), format(rig, "n%d", i), 1, "", "priority: 99");
    for (int i = 0; i < n_replicas; i++)
        gpu_pod(rig, format(rig, "p%d", i), NULL, 21, format(rig, "labels: {index: '%d'}", i), HIGH);
    int64_t before = rig->cache->work;
    rig_settle(rig);
    assert_refused(named(rig, format(rig, "p%d", n_replicas - 1)),
                   "preemption: 0/50 nodes are available: 50 Insufficient example.com/gpu.");
    return rig->cache->work - before;
}

static void replicas_that_no_eviction_can_help_share_one_search(UNUSED void **state)
{
    assert_true(work_to_refuse(20) < 2 * work_to_refuse(1));
}

static void a_lone_search_for_victims_pauses_and_finds_the_same(UNUSED void **state)
{
    cleanup_rig struct rig *at_once = rig_with(DEFAULT_SLICE, DEFAULT_WORK_LIMIT, 20, 4),
                           *in_steps = rig_that_pauses(20);
    fill(at_once, 20, 4);
    fill(in_steps, 20, 4);
    gpu_pod(at_once, "p", NULL, 2, "", HIGH);
    gpu_pod(in_steps, "p", NULL, 2, "", HIGH);
    decide_times(in_steps, 19);
    assert_int_equal(in_steps->outbox.count, 0);
    rig_settle(at_once);
    rig_settle(in_steps);
    assert_non_null(named(at_once, "p")->nominated);
    assert_string_equal(reap(at_once), reap(in_steps));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_that_differ_in_a_selected_label_are_placed_in_either_order),
        cmocka_unit_test(a_member_that_others_need_may_have_the_later_name),
        cmocka_unit_test(a_paused_plan_leaves_the_cache_alone_and_keeps_its_place),
        cmocka_unit_test(a_pod_of_higher_priority_does_not_wait_for_a_paused_plan),
        cmocka_unit_test(a_long_search_takes_turns_with_the_pods_behind_it),
        cmocka_unit_test(a_plan_goes_on_past_a_change_at_any_step),
        cmocka_unit_test(a_member_that_leaves_at_any_step_stops_the_plan),
        cmocka_unit_test(room_that_comes_free_during_a_search_is_not_missed),
        cmocka_unit_test(a_search_that_runs_out_of_work_does_not_say_that_the_gang_is_too_large),
        cmocka_unit_test(backtracking_that_is_cut_short_says_so),
        cmocka_unit_test(a_gang_that_cannot_fit_is_told_so_without_a_long_search),
        cmocka_unit_test(members_that_differ_cost_about_as_much_as_like_ones),
        cmocka_unit_test(replicas_that_no_eviction_can_help_share_one_search),
        cmocka_unit_test(a_lone_search_for_victims_pauses_and_finds_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

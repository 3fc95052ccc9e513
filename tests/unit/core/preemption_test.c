/* Whom preemption evicts, and what it does when that goes wrong. */
#include "core/rig.h"

#define VETO "pluginConfig: [{name: DefaultPreemption, args: {enforceDisruptionBudgets: true}}]"
#define GUARDED "labels: {app: guarded}"

struct resident {
    const char *name, *node;
    int cpu, priority, started_minute;
    const char *metadata;
};

static struct rig *rig_with(const char *profile, const struct resident *residents)
{
    struct rig *rig = rig_create(profile);
    for (const struct resident *each = residents; each->name; each++) {
        rig_node(rig, each->node, "cpu: 4", "", "");
        struct stored_pod *pod =
            rig_resident(rig, each->name, each->node, arena_printf(&rig->arena, "cpu: %d", each->cpu),
                         string_or(each->metadata, ""), arena_printf(&rig->arena, "priority: %d", each->priority));
        pod->status = arena_printf(&rig->arena, "startTime: '2026-01-01T00:%02d:00Z'", each->started_minute);
        rig_show(rig, pod);
    }
    return rig;
}

static void put_budget(struct rig *rig, int allowed)
{
    rig_put(rig, KIND_DISRUPTION_BUDGET,
            "{metadata: {name: b}, spec: {selector: {matchLabels: {app: guarded}}}, status: {disruptionsAllowed: %d}}",
            allowed);
}

static struct stored_pod *preemptor(struct rig *rig, const char *name, int cpu)
{
    return rig_pod(rig, name, arena_printf(&rig->arena, "cpu: %d", cpu), "", "priority: 100");
}

static void assert_evicted(struct rig *rig, const char *names)
{
    cleanup_text struct text evicted = { 0 };
    vec_for_each (pod, &rig->pods)
        if ((*pod)->gone_by && (*pod)->is_victim)
            text_join(&evicted, " ", (*pod)->name);
    assert_string_equal(text_string(&evicted), names);
}

/* The budget allows one disruption. */
static const struct row {
    const char *name, *profile;
    struct resident residents[6];
    int cpu;
    const char *evicted;
} rows[] = {
    { "equal priority is safe", "", { { "a", "n1", 4, 100, 0, NULL } }, 1, "" },
    { "no more than is needed", "", { { "a", "n1", 2, 2, 0, NULL }, { "b", "n1", 2, 1, 0, NULL } }, 2, "b" },
    { "the younger of equals goes", "", { { "a", "n1", 2, 1, 9, NULL }, { "b", "n1", 2, 1, 1, NULL } }, 2, "a" },
    { "the lowest top priority",
      "",
      { { "a", "n1", 4, 5, 0, NULL }, { "b", "n2", 2, 4, 0, NULL }, { "c", "n2", 2, 4, 0, NULL } },
      4,
      "b c" },
    { "then the fewest, even below zero",
      "",
      { { "a", "n1", 4, -1, 0, NULL }, { "b", "n2", 2, -1, 0, NULL }, { "c", "n2", 2, -9, 0, NULL } },
      4,
      "a" },
    { "then the latest start", "", { { "a", "n1", 4, 1, 1, NULL }, { "b", "n2", 4, 1, 2, NULL } }, 4, "b" },
    { "a budget outweighs priority",
      "",
      { { "a", "n1", 2, 1, 0, GUARDED }, { "b", "n1", 2, 1, 0, GUARDED }, { "c", "n2", 4, 9, 0, NULL } },
      4,
      "c" },
    { "but is only a preference", "", { { "a", "n1", 2, 1, 0, GUARDED }, { "b", "n1", 2, 1, 0, GUARDED } }, 4, "a b" },
    { "unless it is a veto", VETO, { { "a", "n1", 2, 1, 0, GUARDED }, { "b", "n1", 2, 1, 0, GUARDED } }, 4, "" },
    { "a veto counts only those that leave",
      VETO,
      { { "a", "n1", 1, 2, 0, GUARDED }, { "b", "n1", 3, 1, 0, GUARDED } },
      3,
      "b" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *rig = rig_with(row->profile, row->residents);
    put_budget(rig, 1);
    struct stored_pod *pod = preemptor(rig, "p", row->cpu);
    rig_pass(rig, 10 * SECOND);
    assert_evicted(rig, row->evicted);
    assert_int_equal(pod->nominated != NULL, *row->evicted != '\0');
}

static const struct resident two_full_nodes[] = { { "a", "n1", 4, 1, 0, GUARDED },
                                                  { "b", "n2", 4, 2, 0, GUARDED },
                                                  { 0 } };

static void the_nomination_holds_the_room(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with("", two_full_nodes);
    struct stored_pod *pod = preemptor(rig, "p", 4);
    rig_settle(rig);
    assert_contains(rig->events.bytes, "Preempted a: Preempted by pod p on node n1;");
    rig_delete_pod(rig, rig->pods.items[0]);
    struct stored_pod *thief = rig_pod(rig, "thief", "cpu: 1", "", "priority: 100, preemptionPolicy: Never");
    rig_settle(rig);
    assert_on(pod, "n1");
    assert_refused(thief, "preemption: not eligible due to preemptionPolicy=Never.");
}

static void a_victim_that_never_exits_is_given_up(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with("", two_full_nodes);
    struct stored_pod *pod = preemptor(rig, "p", 4);
    rig_pass(rig, 49 * SECOND);
    assert_evicted(rig, "a");
    rig_pass(rig, SECOND); /* 30 s of grace and a margin of 20 s. */
    assert_evicted(rig, "a b");
    assert_string_equal(pod->nominated, "n2");
}

static void a_failed_eviction_is_tried_again(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with("", two_full_nodes);
    preemptor(rig, "p", 4);
    rig_step(rig);
    rig_answer(rig_take(rig, ACTION_MARK_VICTIM), 500);
    rig_settle(rig);
    assert_evicted(rig, "");
    rig_pass(rig, 2 * SECOND);
    assert_evicted(rig, "a");
}

static void a_veto_counts_evictions_that_the_budget_does_not_show_yet(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with(VETO, two_full_nodes);
    put_budget(rig, 1);
    preemptor(rig, "p", 4);
    struct stored_pod *second = preemptor(rig, "q", 4);
    rig_pass(rig, 10 * SECOND);
    assert_evicted(rig, "a");
    assert_refused(second, "Preemption would violate a PodDisruptionBudget");
    put_budget(rig, 0);
    rig_settle(rig);
    assert_evicted(rig, "a");
    put_budget(rig, 1);
    rig_settle(rig);
    assert_evicted(rig, "a b");
}

static void a_veto_distrusts_a_status_that_counts_only_some_victims(UNUSED void **state)
{
    static const struct resident residents[] = {
        { "a", "n1", 2, 1, 0, GUARDED }, { "b", "n1", 2, 1, 0, GUARDED }, { "c", "n2", 4, 2, 0, GUARDED }, { 0 }
    };
    cleanup_rig struct rig *rig = rig_with(VETO, residents);
    put_budget(rig, 2);
    preemptor(rig, "p", 4);
    preemptor(rig, "q", 4);
    rig_settle(rig);
    assert_evicted(rig, "a b");
    put_budget(rig, 1); /* The controller has seen only "a" go. */
    rig_pass(rig, 2 * SECOND);
    assert_evicted(rig, "a b");
    rig_pass(rig, 10 * SECOND); /* By now that status is the last word. */
    assert_evicted(rig, "a b c");
}

static struct verdict accept_nodes(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle,
                                   UNUSED struct filter_result *filtered)
{
    return OK;
}

static struct verdict name_every_resident(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle,
                                          struct candidates *candidates)
{
    candidates->items[0].victims = candidates->items[0].node->pods.items;
    candidates->items[0].n_victims = candidates->items[0].node->pods.count;
    return OK;
}

static void a_veto_covers_victims_that_a_review_adds(UNUSED void **state)
{
    static const struct plugin greedy = { .name = "Greedy",
                                          .review = accept_nodes,
                                          .review_victims = name_every_resident };
    cleanup_rig struct rig *rig = rig_configure(VETO);
    profile_enable((struct profile *)rig->config->scheduler.profiles[0], POINT_FILTER, &greedy, 0);
    rig_start(rig);
    rig_node(rig, "n1", "cpu: 4", "", "");
    rig_resident(rig, "a", "n1", "cpu: 3", "", "priority: 1");
    rig_resident(rig, "b", "n1", "cpu: 1", GUARDED, "priority: 2");
    put_budget(rig, 0);
    struct stored_pod *pod = preemptor(rig, "p", 3);
    rig_settle(rig);
    assert_evicted(rig, "");
    assert_refused(pod, "Preemption would violate a PodDisruptionBudget");
    put_budget(rig, 1);
    rig_settle(rig);
    assert_evicted(rig, "a b");
}

static void a_nominee_that_loses_its_room_looks_elsewhere(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with("", two_full_nodes);
    struct stored_pod *pod = preemptor(rig, "p", 4);
    rig_settle(rig);
    struct stored_pod *higher = rig_pod(rig, "higher", "cpu: 4", "", "priority: 200");
    rig_settle(rig);
    assert_string_equal(higher->nominated, "n1");
    assert_string_equal(pod->nominated, "n2");
}

static void nobody_is_evicted_while_budgets_cannot_be_read(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with("", two_full_nodes);
    scheduler_view_unavailable(rig->scheduler, KIND_DISRUPTION_BUDGET, "budgets are forbidden", true);
    struct stored_pod *pod = preemptor(rig, "p", 4);
    rig_settle(rig);
    assert_refused(pod, "preemption: budgets are forbidden");
    scheduler_view_current(rig->scheduler, KIND_DISRUPTION_BUDGET);
    rig_settle(rig);
    assert_evicted(rig, "a");
}

static void a_victim_that_leaves_wakes_only_its_own_preemptor(UNUSED void **state)
{
    enum {
        N = 20
    };
    cleanup_rig struct rig *rig = rig_create("");
    struct stored_pod *preemptors[N];
    for (int i = 0; i < N; i++) {
        const char *node = arena_printf(&rig->arena, "n%d", i);
        rig_node(rig, node, "cpu: 4", "", "");
        for (int j = 0; j < 4; j++)
            rig_resident(rig, arena_printf(&rig->arena, "v%d-%d", i, j), node, "cpu: 1", "", "priority: 1");
    }
    for (int i = 0; i < N; i++)
        preemptors[i] = preemptor(rig, arena_printf(&rig->arena, "p%d", i), 3);
    rig_settle(rig);
    unsigned attempts = rig->n_attempts, n_victims = 0;
    vec_for_each (pod, &rig->pods) {
        if (!(*pod)->is_victim)
            continue;
        n_victims++;
        rig_delete_pod(rig, *pod);
        rig_settle(rig);
    }
    assert_int_equal(n_victims, 3 * N);
    assert_int_equal(rig->n_attempts - attempts, N);
    for (int i = 0; i < N; i++)
        assert_non_null(preemptors[i]->node);
}

static void a_wave_of_preemptors_does_not_cost_its_square(UNUSED void **state)
{
    enum {
        N_NODES = 60
    };
    struct rig *rig = rig_create("pluginConfig: [{name: DefaultPreemption, args: {minCandidateNodesAbsolute: 2, "
                                 "minCandidateNodesPercentage: 0}}]");
    for (int i = 0; i < N_NODES; i++) {
        const char *name = arena_printf(&rig->arena, "n%d", i);
        rig_node(rig, name, "cpu: 4", "", "");
        for (int half = 0; half < 2; half++)
            rig_resident(rig, arena_printf(&rig->arena, "v%d-%d", i, half), name, "cpu: 2", "", "priority: 1");
    }
    const struct cache *cache = scheduler_cache(rig->scheduler);
    int64_t work[N_NODES];
    for (int i = 0; i < N_NODES; i++) {
        preemptor(rig, arena_printf(&rig->arena, "p%d", i), 2);
        work[i] = -cache->work;
        rig_settle(rig);
        work[i] += cache->work;
    }
    assert_true(work[N_NODES - 1] < 4 * work[0]);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nomination_holds_the_room),
        cmocka_unit_test(a_victim_that_never_exits_is_given_up),
        cmocka_unit_test(a_failed_eviction_is_tried_again),
        cmocka_unit_test(a_veto_counts_evictions_that_the_budget_does_not_show_yet),
        cmocka_unit_test(a_veto_distrusts_a_status_that_counts_only_some_victims),
        cmocka_unit_test(a_veto_covers_victims_that_a_review_adds),
        cmocka_unit_test(a_nominee_that_loses_its_room_looks_elsewhere),
        cmocka_unit_test(a_victim_that_leaves_wakes_only_its_own_preemptor),
        cmocka_unit_test(nobody_is_evicted_while_budgets_cannot_be_read),
        cmocka_unit_test(a_wave_of_preemptors_does_not_cost_its_square),
    };
    return run_rows(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every extension point, driven by a plugin that traces its calls and answers as the test says. */
#include "core/rig.h"
#include "plugins/registry.h"

static struct {
    struct text trace;
    const char *special; /* The hook that does not answer OK, for the pod "p". */
    enum verdict_code code;
} script;

static const struct plugin probe;

static struct verdict answer(struct plugin_run *self, struct cycle *cycle, const char *hook)
{
    if (cycle && !string_equals(cycle->pod->meta.name, "p"))
        return OK;
    text_join(&script.trace, " ", hook);
    if (!string_equals(hook, script.special))
        return OK;
    return script.code == VERDICT_WAIT ? cycle_wait(cycle, self, 5 * SECOND, UNSCHEDULABLE("too slow"))
                                       : VERDICT(script.code, "no");
}

#define TRACED(hook)                                                         \
    static struct verdict hook(struct plugin_run *self, struct cycle *cycle) \
    {                                                                        \
        return answer(self, cycle, #hook);                                   \
    }
TRACED(pre_filter)
TRACED(reserve)
TRACED(permit)
TRACED(pre_bind)

static struct verdict pre_enqueue(struct plugin_run *self, const struct pod *pod)
{
    return string_equals(pod->meta.name, "p") ? answer(self, NULL, "pre_enqueue") : OK;
}

static bool last_name_first(const struct queued_pod *a, const struct queued_pod *b)
{
    return strcmp(a->pod->meta.name, b->pod->meta.name) > 0;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, UNUSED const struct node_info *node)
{
    return answer(self, cycle, "filter");
}

static struct verdict review(struct plugin_run *self, struct cycle *cycle, UNUSED struct filter_result *filtered)
{
    return answer(self, cycle, "review");
}

static struct verdict post_filter(struct plugin_run *self, struct cycle *cycle,
                                  UNUSED const struct filter_result *filtered)
{
    answer(self, cycle, "post_filter");
    return UNSCHEDULABLE("nothing to be done");
}

static struct verdict pre_score(struct plugin_run *self, struct cycle *cycle, UNUSED struct bitset feasible)
{
    return answer(self, cycle, "pre_score");
}

static int64_t score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    answer(self, cycle, "score");
    return string_equals(node->name, "a") ? 7 : 1;
}

static void normalize(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    answer(self, cycle, "normalize");
    scores_scale_to_highest(scores);
    scores_reverse(scores);
}

static void unreserve(struct plugin_run *self, struct cycle *cycle)
{
    answer(self, cycle, "unreserve");
}

static struct verdict bind(struct plugin_run *self, struct cycle *cycle)
{
    struct verdict verdict = answer(self, cycle, "bind");
    return verdict.code == VERDICT_OK ? SKIP : verdict;
}

static void post_bind(struct plugin_run *self, struct cycle *cycle)
{
    answer(self, cycle, "post_bind");
}

static const struct plugin probe = {
    .name = "Probe",
    .pre_enqueue = pre_enqueue,
    .queue_sort = last_name_first,
    .pre_filter = pre_filter,
    .filter = filter,
    .review = review,
    .post_filter = post_filter,
    .pre_score = pre_score,
    .score = score,
    .normalize = normalize,
    .reserve = reserve,
    .unreserve = unreserve,
    .permit = permit,
    .pre_bind = pre_bind,
    .bind = bind,
    .post_bind = post_bind,
};

/* Nodes "a" and "b" of one CPU each. The probe's normalised score prefers "b". */
static struct rig *rig_with_probe(const char *special, enum verdict_code code)
{
    text_free(&script.trace);
    script.special = special;
    script.code = code;
    struct rig *rig = rig_configure("");
    struct profile *profile = profile_create("berth");
    for (enum extension_point point = 0; point < POINT_COUNT; point++)
        profile_enable(profile, point, &probe, 1);
    profile_enable(profile, POINT_FILTER, plugin_find("NodeResourcesFit"), 0);
    profile_enable(profile, POINT_BIND, plugin_find("DefaultBinder"), 0);
    assert_int_equal(profile_finish(profile, &(struct error){ 0 }), 0);
    profile_destroy(rig->config->scheduler.profiles[0]);
    rig->config->scheduler.profiles[0] = profile;
    rig_start(rig);
    rig_node(rig, "a", "cpu: 1", "", "");
    rig_node(rig, "b", "cpu: 1", "", "");
    return rig;
}

static void resume(struct rig *rig, struct verdict verdict)
{
    struct cycle *cycle = scheduler_find_cycle(rig->scheduler, "p");
    script.special = NULL;
    cycle_resume(cycle, cycle_find_run(cycle, &probe), verdict);
    rig_settle(rig);
}

#define QUEUED "pre_enqueue pre_enqueue pre_filter"
#define FILTERED QUEUED " filter filter review"
#define SCORED FILTERED " pre_score score score normalize"

static const struct row {
    const char *name, *hook;
    enum verdict_code code;
    const char *trace, *reason, *message;
} rows[] = {
    { "every point runs in order", NULL, VERDICT_OK, SCORED " reserve permit pre_bind bind post_bind", NULL, NULL },
    { "PreEnqueue gates in silence", "pre_enqueue", VERDICT_UNRESOLVABLE, "pre_enqueue", NULL, NULL },
    { "PreFilter rejects every node", "pre_filter", VERDICT_UNRESOLVABLE, QUEUED " post_filter", "Unschedulable",
      "0/2 nodes are available: no. nothing to be done" },
    { "PreFilter fails", "pre_filter", VERDICT_ERROR, QUEUED, "SchedulerError",
      "running PreFilter plugin \"Probe\": no" },
    { "PreFilter skips its Filter", "pre_filter", VERDICT_SKIP,
      QUEUED " pre_score score score normalize reserve permit pre_bind bind post_bind", NULL, NULL },
    /* The last call is for the nearest miss. */
    { "Filter rejects", "filter", VERDICT_UNSCHEDULABLE, QUEUED " filter filter post_filter filter", "Unschedulable",
      "0/2 nodes are available: 2 no. nothing to be done" },
    { "Filter fails", "filter", VERDICT_ERROR, QUEUED " filter", "SchedulerError",
      "running \"Probe\" filter plugin: no" },
    { "PreScore skips its Score", "pre_score", VERDICT_SKIP,
      FILTERED " pre_score reserve permit pre_bind bind post_bind", NULL, NULL },
    { "PreScore fails", "pre_score", VERDICT_ERROR, FILTERED " pre_score", "SchedulerError",
      "running PreScore plugin \"Probe\": no" },
    { "Reserve rejects", "reserve", VERDICT_UNSCHEDULABLE, SCORED " reserve unreserve", "Unschedulable",
      "0/1 nodes are available: 1 no." },
    { "Permit rejects", "permit", VERDICT_UNSCHEDULABLE, SCORED " reserve permit unreserve", "Unschedulable",
      "0/1 nodes are available: 1 no." },
    { "PreBind fails", "pre_bind", VERDICT_ERROR, SCORED " reserve permit pre_bind unreserve", "SchedulerError",
      "running PreBind plugin \"Probe\": no" },
    { "Bind fails", "bind", VERDICT_ERROR, SCORED " reserve permit pre_bind bind unreserve", "SchedulerError",
      "running Bind plugin \"Probe\": no" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *rig = rig_with_probe(row->hook, row->code);
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", "", "");
    rig_settle(rig);
    assert_string_equal(script.trace.bytes, row->trace);
    assert_string_equal(string_or(pod->reason, ""), string_or(row->reason, ""));
    assert_string_equal(string_or(pod->message, ""), string_or(row->message, ""));
    assert_int_equal(pod->node != NULL, strstr(row->trace, "post_bind") != NULL);
    assert_int_equal(rig_cpu_charged(rig, "a") + rig_cpu_charged(rig, "b"), pod->node ? 1000 : 0);
}

static void queue_sort_and_normalised_scores_decide(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_probe(NULL, VERDICT_OK);
    struct stored_pod *early = rig_pod(rig, "w", "cpu: 1", "", ""), *late = rig_pod(rig, "x", "cpu: 1", "", "");
    rig_settle(rig);
    assert_on(late, "b");
    assert_on(early, "a");
}

static const char *const waiting_points[] = { "permit", "pre_bind" };

static void a_waiting_pod_holds_its_room_while_others_go_on(UNUSED void **state)
{
    for (size_t i = 0; i < ARRAY_LEN(waiting_points); i++) {
        cleanup_rig struct rig *rig = rig_with_probe(waiting_points[i], VERDICT_WAIT);
        struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", "", ""), *other = rig_pod(rig, "o", "cpu: 1", "", "");
        rig_settle(rig);
        assert_null(pod->node);
        assert_on(other, "a");
        resume(rig, OK);
        assert_on(pod, "b");
    }
}

static void a_wait_times_out(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_probe("permit", VERDICT_WAIT);
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", "", "");
    rig_pass(rig, 5 * SECOND - 1);
    assert_null(pod->message);
    rig_pass(rig, 1);
    assert_refused(pod, "1 too slow");
    assert_int_equal(rig_cpu_charged(rig, "b"), 0);
}

static void the_choice_is_checked_again_after_a_wait(UNUSED void **state)
{
    for (size_t i = 0; i < ARRAY_LEN(waiting_points); i++) {
        cleanup_rig struct rig *rig = rig_with_probe(waiting_points[i], VERDICT_WAIT);
        struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", "", "");
        rig_settle(rig);
        rig_resident(rig, "intruder", "b", "cpu: 1", "", "");
        resume(rig, OK);
        assert_contains(script.trace.bytes, "unreserve");
        assert_on(pod, "a");
    }
}

static void a_wait_before_the_choice_starts_again(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_probe("review", VERDICT_WAIT);
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", "", ""), *other = rig_pod(rig, "o", "cpu: 1", "", "");
    rig_settle(rig);
    assert_on(other, "b");
    resume(rig, OK);
    assert_on(pod, "a");
}

static void deleting_the_pod_or_its_node_ends_a_wait(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_probe("permit", VERDICT_WAIT);
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", "", "");
    rig_settle(rig);
    rig_delete(rig, KIND_NODE, NULL, "b");
    rig_settle(rig);
    assert_int_equal(rig_cpu_charged(rig, "a"), 1000);
    text_clear(&script.trace);
    rig_delete_pod(rig, pod);
    assert_string_equal(script.trace.bytes, "unreserve");
    assert_int_equal(rig_cpu_charged(rig, "a"), 0);
    assert_int_equal(scheduler_open_cycles(rig->scheduler), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queue_sort_and_normalised_scores_decide),
        cmocka_unit_test(a_waiting_pod_holds_its_room_while_others_go_on),
        cmocka_unit_test(a_wait_times_out),
        cmocka_unit_test(the_choice_is_checked_again_after_a_wait),
        cmocka_unit_test(a_wait_before_the_choice_starts_again),
        cmocka_unit_test(deleting_the_pod_or_its_node_ends_a_wait),
    };
    return run_rows(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}

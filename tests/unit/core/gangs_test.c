/* Where a gang goes, and what its members are told when it cannot start. */
#include "core/teams.h"

#define REQUIRES_RACK "annotations: {berth/required-topology: rack}"
#define PREFERS_RACK "annotations: {berth/preferred-topology: rack}"
#define IN_GROUP "labels: {" LABEL_POD_GROUP ": g}"
#define OWNED_BY(job) IN_GROUP ", ownerReferences: [{apiVersion: batch/v1, kind: Job, name: " job ", controller: true}]"

/* Nodes are n0 and up, each with the rack of its letter; members are g0 and up. Both lists end with 0. */
static const struct row {
    const char *name;
    int nodes[7];
    const char *racks;
    int members[7], minimum;
    const char *metadata;
    const char *used; /* GPUs in use on each node; NULL if it cannot start. */
    const char *message;
} rows[] = {
    { "all fit", { 2, 2 }, "aa", { 1, 1, 1, 1 }, 4, "", "2 2", NULL },
    { "one too many", { 2, 1 }, "aa", { 1, 1, 1, 1 }, 4, "", NULL, "3 of 4 pods would fit" },
    { "the minimum is enough", { 3 }, "a", { 1, 1, 1, 1 }, 2, "", "3", NULL },
    { "too few exist", { 8 }, "a", { 1, 1 }, 3, "", NULL, "it has 2 of the 3" },
    { "shapes that only pack one way", { 4, 6 }, "aa", { 4, 3, 3 }, 3, "", "4 6", NULL },
    { "shapes that need a search", { 7, 7 }, "aa", { 3, 3, 2, 2, 2, 2 }, 6, "", "7 7", NULL },
    { "the minimum is reached by the small ones", { 4 }, "a", { 4, 2, 2 }, 2, "", "4", NULL },
    { "shapes that cannot pack", { 5, 5 }, "aa", { 4, 3, 3 }, 3, "", NULL, "2 of 3 pods would fit" },
    { "the tightest rack", { 8, 8, 2, 2, 3 }, "aabbc", { 1, 1, 1, 1 }, 4, REQUIRES_RACK, "0 0 2 2 0", NULL },
    { "no rack holds it", { 3, 2 }, "ab", { 1, 1, 1, 1 }, 4, REQUIRES_RACK, NULL, "3 of 4 pods would fit in one rack" },
    { "no node has a rack", { 8 }, "-", { 1, 1 }, 2, REQUIRES_RACK, NULL, "No node has the label rack" },
    { "a rack for all beats one for the minimum", { 2, 4 }, "ab", { 1, 1, 1, 1 }, 2, REQUIRES_RACK, "0 4", NULL },
    { "the rest never leave the rack", { 3, 1 }, "ab", { 1, 1, 1, 1 }, 2, REQUIRES_RACK, "3 0", NULL },
    { "a rack that only seems to hold it", { 5, 9 }, "ab", { 4, 3 }, 2, REQUIRES_RACK, "0 7", NULL },
    { "a preferred rack", { 8, 4, 3 }, "abc", { 1, 1, 1, 1 }, 4, PREFERS_RACK, "0 4 0", NULL },
    { "as few racks as will do", { 1, 3, 1, 2 }, "abcd", { 1, 1, 1, 1, 1 }, 5, PREFERS_RACK, "0 3 0 2", NULL },
    { "a preference never holds it back", { 1, 1 }, "a-", { 1, 1 }, 2, PREFERS_RACK, "1 1", NULL },
};

static const char *gpus_in_use(struct rig *rig, const struct row *row)
{
    cleanup_text struct text used = { 0 };
    for (int node = 0; row->nodes[node]; node++) {
        int sum = 0;
        for (int i = 0; row->members[i]; i++)
            sum += rig->pods.items[i]->node && rig->pods.items[i]->node[1] == '0' + node ? row->members[i] : 0;
        text_join(&used, " ", arena_printf(&rig->arena, "%d", sum));
    }
    return arena_strdup(&rig->arena, used.bytes);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; row->nodes[i]; i++)
        gpu_node(rig, arena_printf(&rig->arena, "n%d", i), row->nodes[i],
                 row->racks[i] == '-' ? "" : arena_printf(&rig->arena, "rack: %c", row->racks[i]));
    for (int i = 0; row->members[i]; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "g%d", i), NULL, row->members[i],
                in_gang(rig, "g", row->minimum, row->metadata), "");
    rig_pass(rig, SECOND);
    if (row->used) {
        assert_string_equal(gpus_in_use(rig, row), row->used);
        return;
    }
    vec_for_each (pod, &rig->pods) {
        assert_refused(*pod, row->message);
        assert_string_equal((*pod)->reason, "Unschedulable");
        assert_null((*pod)->nominated);
    }
    assert_int_equal(rig->cache->n_placed + rig->cache->reservations.count, 0);
}

static void a_pod_group_gives_the_terms(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 3, "");
    struct stored_pod *first = gpu_pod(rig, "g0", NULL, 1, IN_GROUP, "");
    gpu_pod(rig, "g1", NULL, 1, IN_GROUP, "");
    rig_settle(rig);
    assert_refused(first, "gang default/g: PodGroup not found");
    rig_put(rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 3}}");
    rig_pass(rig, SECOND);
    assert_refused(first, "it has 2 of the 3");
    rig_put(rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 2, minResources: {example.com/gpu: 4}}}");
    rig_settle(rig);
    assert_refused(first, "its minResources ask for 4 example.com/gpu");
    gpu_node(rig, "more", 1, "");
    rig_settle(rig);
    assert_started(rig, "g");
}

static void a_minimum_that_is_no_number_is_named(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 3, "");
    struct stored_pod *wrong =
        gpu_pod(rig, "a", NULL, 1, "labels: {" LABEL_GANG_NAME ": a, " LABEL_GANG_MINIMUM ": two}", "");
    struct stored_pod *lacking = gpu_pod(rig, "b", NULL, 1, "labels: {" LABEL_GANG_NAME ": b}", "");
    rig_settle(rig);
    assert_refused(wrong, "min-available is \"two\", not a whole number");
    assert_refused(lacking, "none of its pods has the label");
}

static void a_gated_member_holds_the_rest(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    struct stored_pod *gated = gpu_pod(rig, "g0", NULL, 1, in_gang(rig, "g", 2, ""), "schedulingGates: [{name: wait}]");
    gpu_pod(rig, "g1", NULL, 1, in_gang(rig, "g", 2, ""), "");
    rig_pass(rig, SECOND);
    assert_refused(named(rig, "g1"), "1 more are gated");
    gated->spec = named(rig, "g1")->spec;
    rig_show(rig, gated);
    rig_settle(rig);
    assert_places(rig, "g", "m m");
}

static void a_member_may_need_the_company_of_another(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n1", 2, "");
    gpu_node(rig, "n2", 5, "");
    gpu_pod(rig, "g0", NULL, 4, in_gang(rig, "g", 2, ""),
            "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
            "kubernetes.io/hostname, labelSelector: {matchLabels: {role: leader}}}]}}");
    gpu_pod(rig, "g1", NULL, 1, "labels: {role: leader, " LABEL_GANG_NAME ": g, " LABEL_GANG_MINIMUM ": '2'}", "");
    rig_settle(rig);
    assert_places(rig, "g", "n2 n2");
}

static void a_rack_is_as_tight_as_anti_affinity_makes_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; i < 5; i++)
        gpu_node(rig, arena_printf(&rig->arena, "n%d", i), i < 2 ? 8 : 1, i < 2 ? "rack: a" : "rack: b");
    add_gang(rig, "g", 2, 1, REQUIRES_RACK,
             "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
             "kubernetes.io/hostname, labelSelector: {matchLabels: {" LABEL_GANG_NAME ": g}}}]}}");
    rig_settle(rig);
    assert_contains(places(rig, "g"), "n0");
}

static void the_last_pods_of_a_job_are_not_held(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    rig_put(rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 2}}");
    struct stored_pod *last = gpu_pod(rig, "g2", NULL, 1, OWNED_BY("this"), "");
    for (int i = 0; i < 2; i++)
        rig_put(rig, KIND_FINISHED_MEMBER, "{metadata: {name: old%d, uid: old%d, %s}, status: {phase: Succeeded}}", i,
                i, OWNED_BY("earlier"));
    rig_pass(rig, SECOND);
    assert_refused(last, "it has 1 of the 2");
    rig_put(rig, KIND_FINISHED_MEMBER, "{metadata: {name: g0, uid: g0, %s}, status: {phase: Succeeded}}",
            OWNED_BY("this"));
    rig_settle(rig);
    assert_on(last, "m");
}

static void a_pod_left_by_an_earlier_run_does_not_start_the_next_in_part(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 1, "");
    rig_put(rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 2}}");
    rig_put(rig, KIND_FINISHED_MEMBER, "{metadata: {name: old, uid: old, %s}, status: {phase: Succeeded}}",
            OWNED_BY("earlier"));
    struct stored_pod *first = gpu_pod(rig, "g0", NULL, 1, OWNED_BY("this"), "");
    rig_pass(rig, 100 * MILLISECOND);
    gpu_pod(rig, "g1", NULL, 1, OWNED_BY("this"), "");
    rig_pass(rig, SECOND);
    assert_refused(first, "1 of 2 pods would fit");
}

static void members_that_are_still_being_created_are_not_told_off(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 50, "");
    for (int i = 0; i < 50; i++) {
        gpu_pod(rig, arena_printf(&rig->arena, "g%d", i), NULL, 1, in_gang(rig, "g", 50, ""), "");
        rig_pass(rig, 100 * MILLISECOND);
    }
    assert_started(rig, "g");
    vec_for_each (pod, &rig->pods)
        assert_int_equal((*pod)->n_verdicts, 0);
}

static void a_large_gang_is_told_the_latest_count_in_the_end(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 1, "");
    add_gang(rig, "g", 100, 1, "", "");
    for (int gpus = 2; gpus <= 20; gpus++) {
        rig_pass(rig, 10 * MILLISECOND);
        gpu_node(rig, "m", gpus, "");
    }
    rig_pass(rig, 5 * SECOND);
    assert_refused(named(rig, "g7"), "20 of 100 pods would fit");
    assert_int_equal(named(rig, "g7")->n_verdicts, 2);
}

static void a_gangs_terms_on_a_pod_in_no_gang_are_not_ignored(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n0", 4, "rack: a");
    struct stored_pod *counted = gpu_pod(rig, "counted", NULL, 1, "labels: {" LABEL_GANG_MINIMUM ": '1'}", "");
    struct stored_pod *racked = gpu_pod(rig, "racked", NULL, 1, REQUIRES_RACK, "");
    struct stored_pod *easy = gpu_pod(rig, "easy", NULL, 1, PREFERS_RACK, "");
    rig_pass(rig, SECOND);
    assert_refused(counted, "pod has the label " LABEL_GANG_MINIMUM ", but no label names its gang");
    assert_refused(racked, "pod has the annotation " ANNOTATION_REQUIRED_TOPOLOGY);
    assert_string_equal(easy->node, "n0");
    counted->metadata = in_gang(rig, "g", 1, "");
    racked->metadata = "";
    rig_show(rig, counted);
    rig_show(rig, racked);
    rig_pass(rig, 15 * SECOND);
    assert_true(counted->node && racked->node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_group_gives_the_terms),
        cmocka_unit_test(a_minimum_that_is_no_number_is_named),
        cmocka_unit_test(a_gangs_terms_on_a_pod_in_no_gang_are_not_ignored),
        cmocka_unit_test(a_gated_member_holds_the_rest),
        cmocka_unit_test(a_member_may_need_the_company_of_another),
        cmocka_unit_test(a_rack_is_as_tight_as_anti_affinity_makes_it),
        cmocka_unit_test(the_last_pods_of_a_job_are_not_held),
        cmocka_unit_test(a_pod_left_by_an_earlier_run_does_not_start_the_next_in_part),
        cmocka_unit_test(members_that_are_still_being_created_are_not_told_off),
        cmocka_unit_test(a_large_gang_is_told_the_latest_count_in_the_end),
    };
    return run_rows(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}

/* Kubernetes' own Workloads and PodGroups. */
#include "core/teams.h"

#define IN_G "schedulingGroup: {podGroupName: g}"
#define GANG(count) "schedulingPolicy: {gang: {minCount: " #count "}}"
#define BASIC "schedulingPolicy: {basic: {}}"
#define WHOLE GANG(2) ", disruptionMode: {all: {}}"
#define REPLICA(key) "workloadRef: {name: w, podGroup: workers, podGroupReplicaKey: " key "}"

static void put_group(struct rig *rig, const char *metadata, const char *spec, const char *conditions)
{
    rig_put(rig, KIND_NATIVE_POD_GROUP,
            "{metadata: {name: g, uid: g, generation: 1, resourceVersion: '%u', %s}, spec: {%s}, status: {conditions: "
            "[%s]}}",
            ++rig->version, metadata, spec, conditions);
}

static void add_members(struct rig *rig, int count)
{
    for (int i = 0; i < count; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "g%d", i), NULL, 1, "", IN_G);
    rig_pass(rig, 2 * SECOND);
}

/* Each node has two GPUs, and the group one of each. */
static struct rig *with_running_group(const char *profile, const char *metadata, const char *spec)
{
    struct rig *rig = rig_create(profile);
    gpu_node(rig, "n0", 2, "");
    gpu_node(rig, "n1", 2, "");
    gpu_pod(rig, "g0", "n0", 1, arena_printf(&rig->arena, "labels: {app: g}, %s", metadata), IN_G ", priority: 0");
    gpu_pod(rig, "g1", "n1", 1, arena_printf(&rig->arena, "labels: {app: g}, %s", metadata), IN_G ", priority: 0");
    put_group(rig, metadata, spec, "");
    return rig;
}

static const char *victims(struct rig *rig)
{
    rig_pass(rig, 2 * SECOND);
    return reap(rig);
}

static void a_gang_waits_for_its_group_and_follows_its_minimum(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n0", 2, "");
    rig_put(rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 1}}");
    add_members(rig, 3);
    assert_refused(named(rig, "g0"), "spec.schedulingGroup names was not found");
    put_group(rig, "", GANG(3), "");
    rig_pass(rig, 15 * SECOND);
    assert_refused(named(rig, "g0"), "2 of 3 pods would fit");
    assert_contains(text_string(&rig->patches),
                    "/apis/scheduling.k8s.io/v1beta1/namespaces/default/podgroups/g/status");
    assert_contains(text_string(&rig->patches),
                    "\"PodGroupInitiallyScheduled\",\"status\":\"False\",\"reason\":\"Unschedulable\"");
    put_group(rig, "", GANG(2), "");
    rig_pass(rig, 15 * SECOND);
    assert_places(rig, "g", "n0 n0 -");
    assert_contains(text_string(&rig->patches), "\"status\":\"True\",\"reason\":\"Scheduled\"");
}

static void the_condition_follows_the_version(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n0", 1, "");
    struct error err;
    const char *text = "{metadata: {name: g}, spec: {" BASIC "}}";
    struct object *group = object_from_value(
        KIND_NATIVE_POD_GROUP, document_read_text(&rig->arena, "group", text, strlen(text), &err)->items[0],
        &rig->arena, &err);
    group->api_version = 2;
    scheduler_put(rig->scheduler, group);
    object_unref(group);
    add_members(rig, 1);
    assert_contains(text_string(&rig->patches), "/v1alpha2/namespaces/default/podgroups/g/status");
    assert_contains(text_string(&rig->patches), "\"PodGroupScheduled\",\"status\":\"True\"");
}

static void a_true_condition_never_goes_back(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, "", GANG(2), "{type: PodGroupInitiallyScheduled, status: 'True'}");
    add_members(rig, 2);
    assert_string_equal(text_string(&rig->patches), "");
}

static void a_basic_group_keeps_to_its_topology(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n0", 2, "rack: a");
    gpu_node(rig, "n1", 1, "rack: b");
    gpu_node(rig, "n2", 8, "");
    put_group(rig, "", BASIC ", schedulingConstraints: {topology: [{key: rack}]}", "");
    add_members(rig, 3);
    assert_null(strstr(places(rig, "g"), "n2"));
    assert_true(!strstr(places(rig, "g"), "n0") != !strstr(places(rig, "g"), "n1"));
}

static void each_replica_of_a_workload_is_a_gang(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n0", 8, "");
    gpu_pod(rig, "a0", NULL, 1, "", REPLICA("a"));
    gpu_pod(rig, "a1", NULL, 1, "", REPLICA("a"));
    struct stored_pod *alone = gpu_pod(rig, "b0", NULL, 1, "", REPLICA("b"));
    struct stored_pod *stray = gpu_pod(rig, "c0", NULL, 1, "", "workloadRef: {name: w, podGroup: other}");
    rig_pass(rig, SECOND);
    assert_refused(alone, "spec.workloadRef names was not found");
    rig_put(rig, KIND_NATIVE_WORKLOAD,
            "{metadata: {name: w}, spec: {podGroups: [{name: workers, policy: {gang: {minCount: 2}}}]}}");
    rig_pass(rig, 15 * SECOND);
    assert_places(rig, "a", "n0 n0");
    assert_refused(alone, "gang default/w/workers/b is waiting for more pods");
    assert_refused(stray, "has no such pod group");
}

static void what_is_not_supported_is_named(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n0", 8, "");
    put_group(rig, "", BASIC ", resourceClaims: [{name: c}]", "");
    add_members(rig, 1);
    assert_refused(named(rig, "g0"), "spec.resourceClaims");
    put_group(rig, "", BASIC ", parentCompositePodGroupName: p", "");
    rig_pass(rig, 15 * SECOND);
    assert_refused(named(rig, "g0"), "spec.parentCompositePodGroupName");
    struct stored_pod *foreign = gpu_pod(rig, "other", NULL, 1, "", IN_G ", schedulerName: other");
    put_group(rig, "", BASIC, "");
    rig_pass(rig, 15 * SECOND);
    assert_refused(named(rig, "g0"), "differ in spec.schedulerName");
    rig_delete_pod(rig, foreign);
    rig_pass(rig, 15 * SECOND);
    assert_places(rig, "g", "n0");
}

static void a_profile_without_coscheduling_refuses_the_fields(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("plugins: {multiPoint: {disabled: [{name: Coscheduling}]}}");
    gpu_node(rig, "n0", 2, "");
    gpu_pod(rig, "low", "n0", 1, "", "");
    put_group(rig, "", BASIC, "");
    add_members(rig, 1);
    struct stored_pod *replica = gpu_pod(rig, "w0", NULL, 2, "", REPLICA("a") ", priority: 5");
    struct stored_pod *labelled = gpu_pod(rig, "labelled", NULL, 1, in_gang(rig, "l", 2, ""), "");
    assert_string_equal(victims(rig), "");
    assert_refused(named(rig, "g0"), "pod uses spec.schedulingGroup, which needs a profile with Coscheduling");
    assert_refused(replica, "pod uses spec.workloadRef, which needs a profile with Coscheduling");
    assert_on(labelled, "n0");
}

static void a_profile_that_enables_gang_scheduling_gets_coscheduling(UNUSED void **state)
{
    for (const char *const *profile = NAMES(
             "plugins: {multiPoint: {disabled: [{name: '*'}], enabled: [{name: PrioritySort}, {name: "
             "NodeResourcesFit}, {name: DefaultBinder}, {name: GangScheduling}]}}",
             "plugins: {multiPoint: {disabled: [{name: Coscheduling}]}, permit: {enabled: [{name: GangScheduling}]}}");
         *profile; profile++) {
        cleanup_rig struct rig *rig = rig_create(*profile);
        gpu_node(rig, "n0", 2, "");
        put_group(rig, "", GANG(3), "");
        add_members(rig, 3);
        assert_refused(named(rig, "g0"), "2 of 3 pods would fit");
    }
}

static void a_group_preempts_by_its_own_priority_and_policy(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n0", 2, "");
    gpu_pod(rig, "low", "n0", 2, "", "priority: 5");
    put_group(rig, "", GANG(2) ", priority: 9, preemptionPolicy: Never", "");
    add_members(rig, 2);
    assert_refused(named(rig, "g0"), "preemptionPolicy=Never");
    put_group(rig, "", GANG(2) ", priority: 9", "");
    rig_pass(rig, 15 * SECOND);
    assert_string_equal(victims(rig), "low");
    rig_pass(rig, 15 * SECOND);
    assert_places(rig, "g", "n0 n0");
}

static void a_lone_pod_evicts_as_the_mode_says(UNUSED void **state)
{
    static const struct {
        const char *spec;
        size_t n_victims;
    } rows[] = { { WHOLE, 2 },
                 { GANG(2) ", disruptionMode: PodGroup", 2 },
                 { GANG(2) ", disruptionMode: Pod", 1 },
                 { GANG(2) ", disruptionMode: {single: {}}", 1 },
                 { WHOLE ", priority: 5", 0 } };
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        cleanup_rig struct rig *rig = with_running_group("", "", rows[i].spec);
        gpu_pod(rig, "high", NULL, 2, "", "priority: 5");
        assert_int_equal((strlen(victims(rig)) + 1) / 3, rows[i].n_victims);
        assert_int_equal(strstr(text_string(&rig->patches), "PreemptionByScheduler") != NULL, rows[i].n_victims == 2);
    }
}

static void a_lone_victim_goes_before_a_whole_group(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_running_group("", "", BASIC ", disruptionMode: {all: {}}");
    gpu_pod(rig, "lone", "n0", 1, "", "priority: 0");
    gpu_pod(rig, "fixed", "n1", 1, "", "priority: 9");
    gpu_pod(rig, "high", NULL, 1, "", "priority: 5");
    assert_string_equal(victims(rig), "lone");
}

static void a_group_without_a_priority_is_as_safe_as_its_highest_member(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_running_group("", "", WHOLE);
    gpu_pod(rig, "g2", "n1", 1, "", IN_G ", priority: 9");
    gpu_pod(rig, "high", NULL, 2, "", "priority: 5");
    assert_string_equal(victims(rig), "");
}

static void a_gang_evicts_a_group_whole(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_running_group("", "", WHOLE);
    add_gang(rig, "high", 3, 1, "", "priority: 5");
    assert_string_equal(victims(rig), "g0 g1");
    rig_pass(rig, 15 * SECOND);
    assert_started(rig, "high");
}

static void a_budget_counts_the_whole_group(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_running_group(
        "pluginConfig: [{name: DefaultPreemption, args: {enforceDisruptionBudgets: true}}]", "", WHOLE);
    rig_put(rig, KIND_DISRUPTION_BUDGET,
            "{metadata: {name: b}, spec: {selector: {matchLabels: {app: g}}}, status: {disruptionsAllowed: 1}}");
    gpu_pod(rig, "high", NULL, 2, "", "priority: 5");
    add_gang(rig, "team", 3, 1, "", "priority: 5");
    assert_string_equal(victims(rig), "");
}

static void a_quota_takes_a_group_whole(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_running_group("", IN_A, WHOLE);
    put_quota(rig, "a", 2, 2);
    gpu_pod(rig, "high", NULL, 1, IN_A, "priority: 5");
    assert_string_equal(victims(rig), "g0 g1");
}

static void a_reclaim_takes_a_group_whole(UNUSED void **state)
{
    cleanup_rig struct rig *rig = with_running_group("", IN_A, WHOLE);
    put_quota(rig, "a", 1, -1);
    put_quota(rig, "b", 3, -1);
    gpu_pod(rig, "owner", NULL, 2, IN_B, "");
    assert_string_equal(victims(rig), "g0 g1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gang_waits_for_its_group_and_follows_its_minimum),
        cmocka_unit_test(the_condition_follows_the_version),
        cmocka_unit_test(a_true_condition_never_goes_back),
        cmocka_unit_test(a_basic_group_keeps_to_its_topology),
        cmocka_unit_test(each_replica_of_a_workload_is_a_gang),
        cmocka_unit_test(what_is_not_supported_is_named),
        cmocka_unit_test(a_profile_without_coscheduling_refuses_the_fields),
        cmocka_unit_test(a_profile_that_enables_gang_scheduling_gets_coscheduling),
        cmocka_unit_test(a_group_preempts_by_its_own_priority_and_policy),
        cmocka_unit_test(a_lone_pod_evicts_as_the_mode_says),
        cmocka_unit_test(a_lone_victim_goes_before_a_whole_group),
        cmocka_unit_test(a_group_without_a_priority_is_as_safe_as_its_highest_member),
        cmocka_unit_test(a_gang_evicts_a_group_whole),
        cmocka_unit_test(a_budget_counts_the_whole_group),
        cmocka_unit_test(a_quota_takes_a_group_whole),
        cmocka_unit_test(a_reclaim_takes_a_group_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

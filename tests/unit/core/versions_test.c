/* The filters, scores and messages that Kubernetes 1.35 to 1.37 added or changed. */
#include "core/rig.h"

#define ONLY_SCORE(name) "plugins: {score: {disabled: [{name: '*'}], enabled: [{name: " name "}]}}"
#define USES_DATA "volumes: [{persistentVolumeClaim: {claimName: data}}]"
#define ON(node) "{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [" node "]}]}"

static struct stored_pod *settled_pod(struct rig *rig, const char *name, const char *requests, const char *spec)
{
    struct stored_pod *pod = rig_pod(rig, name, requests, "", spec);
    rig_settle(rig);
    return pod;
}

static void put_node(struct rig *rig, const char *name, const char *status)
{
    rig_put(rig, KIND_NODE, "{metadata: {name: %s}, status: {allocatable: {cpu: 4, pods: 9}, %s}}", name, status);
}

static const struct row {
    const char *name, *taint, *toleration;
    bool is_tolerated;
} rows[] = {
    { "Gt tolerates a greater value", "10", "operator: Gt, value: '9'", true },
    { "Gt is strict", "9", "operator: Gt, value: '9'", false },
    { "Lt tolerates a lesser value", "-1", "operator: Lt, value: '0'", true },
    { "Lt is strict", "0", "operator: Lt, value: '0'", false },
    { "the effect must match", "10", "operator: Gt, value: '9', effect: NoExecute", false },
    { "a leading zero matches nothing", "010", "operator: Gt, value: '9'", false },
    { "nor does a plus sign", "10", "operator: Gt, value: '+9'", false },
    { "nor a number past 64 bits", "9223372036854775808", "operator: Gt, value: '9'", false },
    { "nor no value", "", "operator: Lt, value: '9'", false },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "a", "cpu: 4", "",
             arena_printf(&rig->arena, "taints: [{key: k, value: '%s', effect: NoSchedule}]", row->taint));
    const char *spec = arena_printf(&rig->arena, "tolerations: [{key: other, operator: Gt, value: '-9'}, {key: k, %s}]",
                                    row->toleration);
    assert_int_equal(settled_pod(rig, "p", "cpu: 1", spec)->node != NULL, row->is_tolerated);
}

static void a_pod_waits_until_a_node_declares_what_it_needs(UNUSED void **state)
{
    static const char *const needs[][2] = {
        { "initContainers: [{restartPolicyRules: [{action: RestartAllContainers}]}]",
          "RestartAllContainersOnContainerExits" },
        { "hostNetwork: true, hostUsers: false", "UserNamespacesHostNetworkSupport" },
        { "containers: [{volumeMounts: [{bindMountOptions: [noexec]}]}]", "VolumeBindMountOptions" },
    };
    for (size_t i = 0; i < ARRAY_LEN(needs); i++) {
        cleanup_rig struct rig *rig = rig_create("");
        put_node(rig, "a", "declaredFeatures: [Other]");
        assert_on(settled_pod(rig, "plain", "cpu: 1", "hostNetwork: true"), "a");
        struct stored_pod *pod = settled_pod(rig, "p", "cpu: 1", needs[i][0]);
        assert_refused(pod, "1 node(s) didn't match Pod's required features");
        put_node(rig, "a", arena_printf(&rig->arena, "declaredFeatures: [Other, %s]", needs[i][1]));
        rig_settle(rig);
        assert_on(pod, "a");
    }
}

static void an_upgrade_recharges_a_resized_pod_and_wakes_the_others(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "a", "cpu: 6", "", "");
    struct stored_pod *resized = rig_resident(
        rig, "resized", "a", "", "",
        "containers: [{name: c, resources: {requests: {cpu: 1}}}, {name: d, resources: {requests: {cpu: 3}}}]");
    resized->status =
        "containerStatuses: [{name: c, resources: {requests: {cpu: 3}}}, {name: d, resources: {requests: {cpu: 1}}}]";
    rig_show(rig, resized);
    struct stored_pod *pod = settled_pod(rig, "p", "cpu: 2", "");
    assert_refused(pod, "Insufficient cpu");
    scheduler_follow_version(rig->scheduler, 37);
    rig_settle(rig);
    assert_on(pod, "a");
    rig_show(rig, resized);
    assert_int_equal(rig_cpu_charged(rig, "a"), 6000);
}

static void an_emulated_version_overrides_the_clusters(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_configure("");
    rig->config->scheduler.emulated_minor = 35;
    rig_start(rig);
    scheduler_follow_version(rig->scheduler, 37);
    assert_int_equal(rig->cache->kubernetes_minor, 35);
}

static void put_claim(struct rig *rig, const char *class)
{
    rig_put(rig, KIND_STORAGE_CLASS, "{metadata: {name: k}, volumeBindingMode: WaitForFirstConsumer, %s}", class);
    rig_put(rig, KIND_VOLUME_CLAIM,
            "{metadata: {name: data, uid: u, resourceVersion: '1'}, spec: {storageClassName: k, resources: {requests: "
            "{storage: 2}}}}");
}

static void a_pod_waits_for_a_driver_that_must_be_installed(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "a", "cpu: 4", "", "");
    put_claim(rig, "provisioner: p.test");
    rig_put(rig, KIND_CSI_DRIVER, "{metadata: {name: p.test}, spec: {preventPodSchedulingIfMissing: true}}");
    struct stored_pod *pod = settled_pod(rig, "p", "cpu: 1", USES_DATA);
    assert_refused(pod, "1 p.test CSI driver is not installed on the node");
    rig_put(rig, KIND_CSI_NODE, "{metadata: {name: a}, spec: {drivers: [{name: other.test}]}}");
    rig_settle(rig);
    assert_null(pod->nominated);
    rig_put(rig, KIND_CSI_NODE, "{metadata: {name: a}, spec: {drivers: [{name: other.test}, {name: p.test}]}}");
    rig_settle(rig);
    assert_string_equal(pod->nominated, "a");
}

static struct stored_pod *nominate_foreign_pod(struct rig *rig)
{
    struct stored_pod *theirs = rig_pod(rig, "theirs", "cpu: 3", "", "schedulerName: other, priority: 0");
    theirs->nominated = "a";
    rig_show(rig, theirs);
    return theirs;
}

static void a_foreign_pod_that_waits_to_bind_keeps_its_room_from_any_priority(UNUSED void **state)
{
    for (int is_refused = 0; is_refused <= 1; is_refused++) {
        cleanup_rig struct rig *rig = rig_create("");
        rig_node(rig, "a", "cpu: 4", "", "");
        struct stored_pod *theirs = nominate_foreign_pod(rig),
                          *ours = settled_pod(rig, "ours", "cpu: 3", "priority: 9");
        assert_refused(ours, "Insufficient cpu");
        if (is_refused)
            theirs->reason = "Unschedulable";
        else
            theirs->nominated = NULL;
        rig_show(rig, theirs);
        rig_pass(rig, 10 * SECOND);
        assert_on(ours, "a");
    }
}

static void a_condition_left_by_a_gate_or_an_error_makes_no_preemptor(UNUSED void **state)
{
    for (int was_gated = 0; was_gated <= 1; was_gated++) {
        cleanup_rig struct rig *rig = rig_create("");
        rig_node(rig, "a", "cpu: 4", "", "");
        struct stored_pod *theirs = nominate_foreign_pod(rig);
        theirs->reason = was_gated ? "SchedulingGated" : "SchedulerError";
        rig_show(rig, theirs);
        struct stored_pod *ours = rig_pod(rig, "ours", "cpu: 3", "", "priority: 9");
        rig_pass(rig, MINUTE);
        assert_refused(ours, "Insufficient cpu");
    }
}

static void a_binding_that_has_not_left_gives_way_to_such_a_pod(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "a", "cpu: 4", "", "");
    struct stored_pod *ours = rig_pod(rig, "ours", "cpu: 3", "", "priority: 9");
    rig_step(rig);
    nominate_foreign_pod(rig);
    rig_settle(rig);
    assert_refused(ours, "Insufficient cpu");
}

static void a_preemption_names_its_node_from_1_37(UNUSED void **state)
{
    for (int minor = 36; minor <= 37; minor++) {
        cleanup_rig struct rig *rig = rig_create("");
        scheduler_follow_version(rig->scheduler, minor);
        rig_node(rig, "a", "cpu: 4", "", "");
        rig_resident(rig, "victim", "a", "cpu: 3", "", "priority: 0");
        settled_pod(rig, "p", "cpu: 3", "priority: 9");
        const char *remark = "preemption: found a potential placement for pod on node a, preempting 1 victims";
        assert_int_equal(strstr(rig->events.bytes, remark) != NULL, minor == 37);
    }
}

static struct rig *scoring_rig(const char *profile, int minor, bool node_by_node)
{
    struct rig *rig = rig_configure(profile);
    rig->config->scheduler.emulated_minor = minor;
    rig->config->scheduler.node_by_node = node_by_node;
    rig_start(rig);
    return rig;
}

static void balance_scores_the_change_from_1_36(UNUSED void **state)
{
    for (int i = 0; i < 4; i++) {
        cleanup_rig struct rig *rig = scoring_rig(ONLY_SCORE("NodeResourcesBalancedAllocation"), 35 + i / 2, i % 2);
        rig_node(rig, "empty", "cpu: 4, memory: 16Gi", "", "");
        rig_node(rig, "used", "cpu: 4, memory: 16Gi", "", "");
        rig_resident(rig, "old", "used", "cpu: 2, memory: 2Gi", "", "");
        assert_on(settled_pod(rig, "p", "cpu: 1, memory: 6Gi", ""), i < 2 ? "empty" : "used");
    }
}

/* In 1.36 both nodes that have the model pass the threshold, and the emptier wins. */
static void image_volumes_count_from_1_36_and_raise_the_threshold_from_1_37(UNUSED void **state)
{
    static const char *const hosts[] = { "app", "model", "both" };
    for (int i = 0; i < 6; i++) {
        cleanup_rig struct rig *rig = scoring_rig("", 35 + i / 2, i % 2);
        put_node(rig, "app", "images: [{names: ['app:latest'], sizeBytes: 1500000000}]");
        put_node(rig, "model", "images: [{names: ['model:latest'], sizeBytes: 1800000000}]");
        put_node(
            rig, "both",
            "images: [{names: ['model:latest'], sizeBytes: 1800000000}, {names: ['data:1'], sizeBytes: 3000000000}]");
        rig_resident(rig, "old", "both", "cpu: 1", "", "");
        const char *spec =
            "containers: [{image: app}], volumes: [{image: {reference: model}}, {image: {reference: 'data:1'}}]";
        assert_on(settled_pod(rig, "p", "", spec), hosts[i / 2]);
    }
}

/* The node with more storage has less cpu, so it wins only by VolumeBinding's score. */
static void assert_storage_chooses(const char *profile, int minor, bool has_volumes, const char *host)
{
    cleanup_rig struct rig *rig = scoring_rig(profile, minor, false);
    rig_node(rig, "snug", "cpu: 8", "", "");
    rig_node(rig, "roomy", "cpu: 4", "", "");
    put_claim(rig, "provisioner: p.test");
    rig_put(rig, KIND_CSI_DRIVER, "{metadata: {name: p.test}, spec: {storageCapacity: true}}");
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "roomy" : "snug";
        if (has_volumes)
            rig_put(rig, KIND_VOLUME,
                    "{metadata: {name: %s, resourceVersion: '1'}, status: {phase: Available}, spec: {storageClassName: "
                    "k, capacity: {storage: %d}, "
                    "nodeAffinity: {required: {nodeSelectorTerms: [" ON("%s") "]}}}}",
                    name, i ? 20 : 3, name);
        else
            rig_put(rig, KIND_STORAGE_CAPACITY,
                    "{metadata: {name: %s}, storageClassName: k, capacity: %d, nodeTopology: " ON("%s") "}", name,
                    i ? 20 : 3, name);
    }
    assert_string_equal(settled_pod(rig, "p", "cpu: 1", USES_DATA)->nominated, host);
}

static void storage_is_scored_from_1_37_or_with_a_shape(UNUSED void **state)
{
    for (int has_volumes = 0; has_volumes <= 1; has_volumes++) {
        assert_storage_chooses("", 36, has_volumes, "snug");
        assert_storage_chooses("", 37, has_volumes, "roomy");
        assert_storage_chooses("pluginConfig: [{name: VolumeBinding, args: {shape: [{utilization: 10, score: 10}, "
                               "{utilization: 20, score: 0}]}}]",
                               34, has_volumes, "roomy");
        assert_storage_chooses("pluginConfig: [{name: VolumeBinding, args: {shape: [{utilization: 0, score: 0}, "
                               "{utilization: 100, score: 10}]}}]",
                               37, has_volumes, "snug");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_waits_until_a_node_declares_what_it_needs),
        cmocka_unit_test(an_upgrade_recharges_a_resized_pod_and_wakes_the_others),
        cmocka_unit_test(an_emulated_version_overrides_the_clusters),
        cmocka_unit_test(a_pod_waits_for_a_driver_that_must_be_installed),
        cmocka_unit_test(a_foreign_pod_that_waits_to_bind_keeps_its_room_from_any_priority),
        cmocka_unit_test(a_binding_that_has_not_left_gives_way_to_such_a_pod),
        cmocka_unit_test(a_preemption_names_its_node_from_1_37),
        cmocka_unit_test(balance_scores_the_change_from_1_36),
        cmocka_unit_test(image_volumes_count_from_1_36_and_raise_the_threshold_from_1_37),
        cmocka_unit_test(storage_is_scored_from_1_37_or_with_a_shape),
        cmocka_unit_test(a_condition_left_by_a_gate_or_an_error_makes_no_preemptor),
    };
    return run_rows(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}

/* The volume plugins: their rules one by one, and PreBind step by step. */
#include "core/volume_rig.h"

static void the_smallest_volume_that_suits_is_chosen(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_volume(rig, "tiny", 1, ON("b"));
    put_volume(rig, "block", 2, "volumeMode: Block, " ON("b"));
    put_volume(rig, "taken", 2, "claimRef: {namespace: default, name: other}, " ON("b"));
    put_volume(rig, "large", 9, ON("b"));
    put_volume(rig, "snug", 3, ON("b"));
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    assert_contains(rig->patches.bytes, "/api/v1/persistentvolumes/snug {\"metadata\":{\"resourceVersion\":\"6\"");
    assert_contains(rig->patches.bytes, "\"name\":\"data\",\"uid\":\"data-uid\"");
    assert_contains(rig->events.bytes, "WaitingForVolumes db: Chose node b");

    put_claim(rig, "data", BOUND, "volumeName: snug");
    rig_settle(rig);
    assert_null(pod->node); /* Until the cache shows the volume taken, it must stay assumed. */
    put_volume(rig, "snug", 3, "claimRef: {namespace: default, name: data, uid: data-uid}, " ON("b"));
    rig_settle(rig);
    assert_on(pod, "b");
}

static void an_assumed_volume_is_not_offered_again_until_it_is_released(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_claim(rig, "more", "", "");
    put_volume(rig, "only", 2, "");
    struct stored_pod *first = settled_pod(rig, "first", USES("data")),
                      *second = settled_pod(rig, "second", USES("more"));
    assert_refused(second, "2 node(s) " NO_VOLUMES);
    rig_delete_pod(rig, first);
    rig_settle(rig);
    assert_contains(rig->patches.bytes, "\"name\":\"more\"");
}

static void two_claims_of_a_pod_take_different_volumes(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_claim(rig, "more", "", "");
    put_volume(rig, "anywhere", 2, "");
    struct stored_pod *pod = settled_pod(rig, "db", USES_BOTH);
    assert_refused(pod, NO_VOLUMES);
    put_volume(rig, "local", 5, ON("a"));
    rig_settle(rig);
    assert_contains(rig->events.bytes, "Chose node a");
    assert_contains(rig->patches.bytes, "/anywhere");
    assert_contains(rig->patches.bytes, "/local");
}

static void a_patch_that_loses_is_made_again_only_while_the_volume_is_free(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_volume(rig, "v", 2, "");
    struct stored_pod *pod = rig_pod(rig, "db", "cpu: 1", "", USES("data"));
    rig_step(rig);
    rig_answer(rig_take(rig, ACTION_REQUEST), 409);
    rig_serve(rig, rig_take(rig, ACTION_VERDICT)); /* Its nomination. */
    put_volume(rig, "v", 3, "");
    rig_answer(rig_take(rig, ACTION_REQUEST), 409);
    put_volume(rig, "v", 3, "claimRef: {namespace: default, name: rival, uid: r}");
    rig_settle(rig);
    assert_refused(pod, "the claim can no longer have persistentvolume \"v\"");
    assert_int_equal(rig->patches.length, 0);
    assert_int_equal(rig_cpu_charged(rig, "a") + rig_cpu_charged(rig, "b"), 0);
}

static void pods_that_share_a_claim_follow_its_selected_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    struct stored_pod *first = settled_pod(rig, "first", USES("data")),
                      *second = settled_pod(rig, "second", USES("data"));
    put_volume(rig, "made", 2, "claimRef: {namespace: default, name: data, uid: data-uid}");
    put_claim(rig, "data", BOUND, "volumeName: made");
    rig_settle(rig);
    assert_non_null(first->node);
    assert_on(second, first->node);
}

static void a_provisioner_can_ask_for_another_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes(
        "provisioner: p.test, allowedTopologies: [{matchLabelExpressions: [{key: " LABEL_ZONE ", values: [west]}]}]");
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    assert_contains(rig->patches.bytes, "/persistentvolumeclaims/data {");
    assert_contains(rig->patches.bytes, "selected-node\":\"b\"");
    put_claim(rig, "data", ANNOTATION_SELECTED_NODE ": b", "");
    put_claim(rig, "data", "", "");
    rig_settle(rig);
    assert_refused(pod, "binding volumes: provisioning failed for PVC \"data\"");
    text_clear(&rig->patches);
    rig_pass(rig, 2 * SECOND);
    assert_contains(rig->patches.bytes, "selected-node");
}

static void a_claim_that_is_never_bound_times_out_and_frees_the_room(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    assert_non_null(settled_pod(rig, "bystander", "")->node);
    rig_pass(rig, MINUTE);
    assert_refused(pod, "running PreBind plugin \"VolumeBinding\": binding volumes: context deadline exceeded");
    assert_int_equal(rig_cpu_charged(rig, "a") + rig_cpu_charged(rig, "b"), 1000);
}

static void a_volume_made_out_of_reach_fails_the_attempt(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    put_claim(rig, "data", ANNOTATION_SELECTED_NODE ": a", "");
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    put_volume(rig, "made", 2, ON("b"));
    put_claim(rig, "data", BOUND, "volumeName: made");
    rig_settle(rig);
    assert_refused(pod, "does not match the node affinity of pv \"made\"");
    rig_pass(rig, 2 * SECOND);
    assert_on(pod, "b");
}

static void provisioning_needs_reported_capacity(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    rig_put(rig, KIND_CSI_DRIVER, "{metadata: {name: p.test}, spec: {storageCapacity: true}}");
    rig_put(rig, KIND_STORAGE_CAPACITY,
            "{metadata: {name: all}, storageClassName: k, nodeTopology: {}, capacity: 9, maximumVolumeSize: 1}");
    assert_refused(settled_pod(rig, "db", USES("data")), "2 node(s) did not have enough free storage");
    rig_put(rig, KIND_STORAGE_CAPACITY,
            "{metadata: {name: west}, storageClassName: k, nodeTopology: {matchLabels: {" LABEL_ZONE
            ": west}}, capacity: 2}");
    rig_settle(rig);
    assert_contains(rig->events.bytes, "Chose node b");
}

static void the_holder_of_an_exclusive_claim_can_be_preempted(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_volume(rig, "v", 2, "");
    put_claim(rig, "data", BOUND, "volumeName: v, accessModes: [ReadWriteOncePod]");
    struct stored_pod *holder = rig_resident(rig, "holder", "b", "", "", USES("data"));
    struct stored_pod *pod = settled_pod(rig, "db", "priority: 5, " USES("data"));
    assert_refused(pod, "2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod");
    assert_true(holder->is_victim);
    rig_delete_pod(rig, holder);
    rig_settle(rig);
    assert_on(pod, "b");
}

static void a_victim_that_only_waits_for_its_claim_makes_room_at_once(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    rig_delete(rig, KIND_NODE, NULL, "b");
    struct stored_pod *leaving = rig_resident(rig, "leaving", "a", "", "", "");
    leaving->is_victim = true;
    leaving->gone_by = scheduler_wall_time(rig->scheduler) + 30 * SECOND;
    rig_show(rig, leaving);
    struct stored_pod *waiting = settled_pod(rig, "waiting", USES("data"));
    struct stored_pod *urgent = rig_pod(rig, "urgent", "cpu: 4", "", "priority: 5");
    rig_settle(rig);
    assert_on(urgent, "a");
    assert_false(waiting->is_victim);
}

static void a_volume_in_use_on_the_node_takes_no_further_slot(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    rig_delete(rig, KIND_NODE, NULL, "b");
    rig_put(rig, KIND_CSI_NODE,
            "{metadata: {name: a}, spec: {drivers: [{name: ebs.csi.aws.com, allocatable: {count: 2}}]}}");
    put_volume(rig, "v", 2, "csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}");
    put_volume(rig, "left", 2, "csi: {driver: ebs.csi.aws.com, volumeHandle: vol-2}");
    put_claim(rig, "data", BOUND, "volumeName: v");
    rig_put(
        rig, KIND_VOLUME_ATTACHMENT,
        "{metadata: {name: x}, spec: {attacher: ebs.csi.aws.com, nodeName: a, source: {persistentVolumeName: left}}}");
    assert_on(settled_pod(rig, "first", USES("data")), "a");
    assert_on(settled_pod(rig, "sharer", USES("data")), "a");
    struct stored_pod *inline_disk = settled_pod(rig, "inline", "volumes: [{awsElasticBlockStore: {volumeID: vol-3}}]");
    assert_refused(inline_disk, "1 node(s) exceed max volume count");
    rig_delete(rig, KIND_VOLUME_ATTACHMENT, NULL, "x");
    rig_settle(rig);
    assert_on(inline_disk, "a");
}

static void a_pod_that_brings_the_same_disk_under_another_name_wakes_one_over_the_limit(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    rig_delete(rig, KIND_NODE, NULL, "b");
    rig_put(rig, KIND_CSI_NODE, "{metadata: {name: a}, spec: {drivers: [{name: d.test, allocatable: {count: 0}}]}}");
    put_volume(rig, "v", 2, "csi: {driver: d.test, volumeHandle: share}");
    put_volume(rig, "twin", 2, "csi: {driver: d.test, volumeHandle: share}");
    put_claim(rig, "data", BOUND, "volumeName: v");
    put_claim(rig, "more", BOUND, "volumeName: twin");
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    assert_refused(pod, "exceed max volume count");
    rig_resident(rig, "resident", "a", "", "", USES("more"));
    rig_pass(rig, 2 * SECOND);
    assert_on(pod, "a");
}

static void the_choice_is_written_even_with_a_time_out_of_zero(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: 0}}]");
    rig_node(rig, "a", "cpu: 4", "", "");
    rig_put(rig, KIND_STORAGE_CLASS, "{metadata: {name: k}, volumeBindingMode: WaitForFirstConsumer, provisioner: p}");
    put_claim(rig, "data", "", "");
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    assert_contains(text_string(&rig->patches), "selected-node");
    rig_pass(rig, SECOND);
    assert_refused(pod, "context deadline exceeded");
}

static void only_the_pods_that_need_a_missing_kind_are_held(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    put_volume(rig, "v", 2, "");
    put_claim(rig, "old", BOUND, "volumeName: v");
    scheduler_view_unavailable(rig->scheduler, KIND_STORAGE_CLASS, "cannot list storageclasses", true);
    assert_non_null(settled_pod(rig, "bound", USES("old"))->node);
    assert_refused(settled_pod(rig, "unbound", USES("data")), "cannot list storageclasses");
    scheduler_view_current(rig->scheduler, KIND_STORAGE_CLASS);
    rig_settle(rig);
    assert_contains(rig->events.bytes, "WaitingForVolumes unbound");
}

static const struct sharing {
    const char *name, *resident, *incoming;
    bool clashes;
} sharings[] = {
    { "one EBS volume, even read-only", "awsElasticBlockStore: {volumeID: v, readOnly: true}",
      "awsElasticBlockStore: {volumeID: v, readOnly: true}", true },
    { "a GCE disk that one writes", "gcePersistentDisk: {pdName: v}", "gcePersistentDisk: {pdName: v, readOnly: true}",
      true },
    { "a GCE disk that both read", "gcePersistentDisk: {pdName: v, readOnly: true}",
      "gcePersistentDisk: {pdName: v, readOnly: true}", false },
    { "one name in two clouds", "gcePersistentDisk: {pdName: v}", "awsElasticBlockStore: {volumeID: v}", false },
    { "one iSCSI target", "iscsi: {iqn: v}", "iscsi: {iqn: v}", true },
    { "an RBD image with a monitor in common", "rbd: {image: v, monitors: [a, b]}",
      "rbd: {image: v, pool: rbd, monitors: [b]}", true },
    { "an RBD image of another cluster", "rbd: {image: v, monitors: [a]}", "rbd: {image: v, monitors: [b]}", false },
    { "an Azure disk", "azureDisk: {diskURI: v}", "azureDisk: {diskURI: v}", false },
};

static void check_sharing(void **state)
{
    const struct sharing *row = *state;
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "a", "cpu: 4", "", "");
    rig_resident(rig, "resident", "a", "", "", arena_printf(&rig->arena, "volumes: [{%s}]", row->resident));
    struct stored_pod *pod = settled_pod(rig, "pod", arena_printf(&rig->arena, "volumes: [{%s}]", row->incoming));
    if (row->clashes)
        assert_refused(pod, "1 node(s) had no available disk");
    else
        assert_on(pod, "a");
}

static void a_local_volume_follows_the_labels_of_nodes(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    put_volume(rig, "v", 2, ON("c"));
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    assert_refused(pod, "2 node(s) " NO_VOLUMES);
    rig_node(rig, "c", "cpu: 4", "", "");
    rig_pass(rig, 2 * SECOND);
    assert_contains(rig->events.bytes, "Chose node c");
}

static void a_volume_that_comes_after_its_claim_is_bound_ends_the_wait(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p");
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    put_claim(rig, "data", BOUND, "volumeName: made");
    rig_settle(rig);
    assert_null(pod->node);
    put_volume(rig, "made", 2, "");
    rig_settle(rig);
    assert_non_null(pod->node);
}

static void matching_costs_little_for_each_node_however_many_volumes_there_are(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    for (int i = 0; i < 200; i++)
        rig_node(rig, arena_printf(&rig->arena, "n%d", i), "cpu: 4", "", "");
    for (int i = 0; i < 4000; i++)
        put_volume(rig, arena_printf(&rig->arena, "v%d", i), i < 2000 ? 1 : 2,
                   i < 2000 ? "" : arena_printf(&rig->arena, ON("n%d"), i % 200));
    settled_pod(rig, "first", USES("data"));
    put_claim(rig, "more", "", "");
    int64_t before = rig->cache->work;
    settled_pod(rig, "second", USES("more"));
    assert_contains(rig->patches.bytes, "\"name\":\"more\"");
    assert_in_range(rig->cache->work - before, 200, 200 * WORK_MICROSECOND);
}

static void each_of_many_claims_gets_its_own_volume(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    cleanup_text struct text volumes = { 0 };
    rig_node(rig, "c", "cpu: 8", "", "");
    for (int i = 0; i < 100; i++) {
        const char *name = arena_printf(&rig->arena, "c%d", i);
        put_claim(rig, name, "", "");
        put_volume(rig, name, 2, i == 0 ? ON("b") : "");
        text_printf(&volumes, "{persistentVolumeClaim: {claimName: %s}}, ", name);
    }
    settled_pod(rig, "db", arena_printf(&rig->arena, "volumes: [%s]", volumes.bytes));
    assert_contains(rig->events.bytes, "Chose node b");
    for (int i = 0; i < 100; i++)
        assert_contains(rig->patches.bytes, arena_printf(&rig->arena, "/persistentvolumes/c%d ", i));
}

static void a_volume_that_is_still_attached_takes_no_further_slot(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("");
    rig_delete(rig, KIND_NODE, NULL, "b");
    rig_put(rig, KIND_CSI_NODE, "{metadata: {name: a}, spec: {drivers: [{name: d.test, allocatable: {count: 1}}]}}");
    put_volume(rig, "v", 2, "csi: {driver: d.test, volumeHandle: v}");
    put_volume(rig, "w", 2, "csi: {driver: d.test, volumeHandle: w}");
    put_claim(rig, "data", BOUND, "volumeName: v");
    put_claim(rig, "more", BOUND, "volumeName: w");
    rig_put(rig, KIND_VOLUME_ATTACHMENT,
            "{metadata: {name: x}, spec: {attacher: d.test, nodeName: a, source: {persistentVolumeName: v}}}");
    assert_refused(settled_pod(rig, "both", USES_BOTH), "exceed max volume count");
    assert_on(settled_pod(rig, "db", USES("data")), "a");
}

static void a_volume_may_name_its_node_by_field(UNUSED void **state)
{
    for (const char *const *node = NAMES("a", "b"); *node; node++) {
        cleanup_rig struct rig *rig = two_nodes("");
        put_volume(rig, "bound", 2, arena_printf(&rig->arena, BY_FIELD("In", "%s"), *node));
        put_claim(rig, "more", BOUND, "volumeName: bound");
        assert_on(settled_pod(rig, "old", USES("more")), *node);
        put_volume(rig, "free", 2, arena_printf(&rig->arena, BY_FIELD("NotIn", "%s"), **node == 'a' ? "b" : "a"));
        settled_pod(rig, "new", USES("data"));
        assert_contains(rig->events.bytes, arena_printf(&rig->arena, "new: Chose node %s", *node));
    }
}

static void a_volume_made_for_another_nodes_name_fails_the_attempt(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    put_claim(rig, "data", ANNOTATION_SELECTED_NODE ": a", "");
    struct stored_pod *pod = settled_pod(rig, "db", USES("data"));
    put_volume(rig, "made", 2, BY_FIELD("In", "b"));
    put_claim(rig, "data", BOUND, "volumeName: made");
    rig_settle(rig);
    assert_refused(pod, "does not match the node affinity of pv \"made\"");
}

/* The pod has claims of 2, 2 and 3 bytes. */
static const struct space {
    const char *name, *pools[2];
    bool has_free_volume, fits;
} spaces[] = {
    { "space for each claim but not for all", { "capacity: 6" }, false, false },
    { "space for all claims", { "capacity: 7" }, false, true },
    { "the largest volume is no limit on the sum", { "capacity: 7, maximumVolumeSize: 3" }, false, true },
    { "nor does it raise the capacity", { "capacity: 6, maximumVolumeSize: 9" }, false, false },
    { "an unknown capacity", { "maximumVolumeSize: 3" }, false, true },
    { "a claim that gets an existing volume needs no space", { "capacity: 5" }, true, true },
    { "two pools", { "capacity: 4", "capacity: 3" }, false, true },
    { "a pool that is too small for any claim", { "capacity: 6", "capacity: 1" }, false, false },
};

static void check_space(void **state)
{
    const struct space *row = *state;
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test");
    rig_put(rig, KIND_CSI_DRIVER, "{metadata: {name: p.test}, spec: {storageCapacity: true}}");
    for (size_t i = 0; i < ARRAY_LEN(row->pools) && row->pools[i]; i++)
        rig_put(rig, KIND_STORAGE_CAPACITY, "{metadata: {name: p%zu}, storageClassName: k, nodeTopology: {}, %s}", i,
                row->pools[i]);
    if (row->has_free_volume)
        put_volume(rig, "v", 2, "");
    put_claim(rig, "more", "", "");
    rig_put(rig, KIND_VOLUME_CLAIM,
            "{metadata: {name: large, resourceVersion: '1'}, spec: {storageClassName: k, resources: {requests: "
            "{storage: 3}}}}");
    struct stored_pod *pod =
        settled_pod(rig, "db", "volumes: [" MOUNT("data") ", " MOUNT("large") ", " MOUNT("more") "]");
    if (row->fits)
        assert_contains(rig->events.bytes, "WaitingForVolumes db");
    else
        assert_refused(pod, "2 node(s) did not have enough free storage");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_smallest_volume_that_suits_is_chosen),
        cmocka_unit_test(an_assumed_volume_is_not_offered_again_until_it_is_released),
        cmocka_unit_test(two_claims_of_a_pod_take_different_volumes),
        cmocka_unit_test(a_patch_that_loses_is_made_again_only_while_the_volume_is_free),
        cmocka_unit_test(pods_that_share_a_claim_follow_its_selected_node),
        cmocka_unit_test(a_provisioner_can_ask_for_another_node),
        cmocka_unit_test(a_claim_that_is_never_bound_times_out_and_frees_the_room),
        cmocka_unit_test(a_volume_made_out_of_reach_fails_the_attempt),
        cmocka_unit_test(provisioning_needs_reported_capacity),
        cmocka_unit_test(the_holder_of_an_exclusive_claim_can_be_preempted),
        cmocka_unit_test(a_victim_that_only_waits_for_its_claim_makes_room_at_once),
        cmocka_unit_test(a_volume_in_use_on_the_node_takes_no_further_slot),
        cmocka_unit_test(a_pod_that_brings_the_same_disk_under_another_name_wakes_one_over_the_limit),
        cmocka_unit_test(the_choice_is_written_even_with_a_time_out_of_zero),
        cmocka_unit_test(only_the_pods_that_need_a_missing_kind_are_held),
        cmocka_unit_test(a_local_volume_follows_the_labels_of_nodes),
        cmocka_unit_test(a_volume_that_comes_after_its_claim_is_bound_ends_the_wait),
        cmocka_unit_test(matching_costs_little_for_each_node_however_many_volumes_there_are),
        cmocka_unit_test(each_of_many_claims_gets_its_own_volume),
        cmocka_unit_test(a_volume_that_is_still_attached_takes_no_further_slot),
        cmocka_unit_test(a_volume_may_name_its_node_by_field),
        cmocka_unit_test(a_volume_made_for_another_nodes_name_fails_the_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows(sharings, check_sharing) +
           run_rows(spaces, check_space);
}

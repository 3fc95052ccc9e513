/* The sandbox's provisioner and volume controller, and the end of a run. */
#include "base/atom.h"
#include "core/device_rig.h"

#define USES_DATA "volumes: [{persistentVolumeClaim: {claimName: data}}]"

static void put_storage(struct rig *rig, const char *class, const char *metadata, const char *access_mode)
{
    rig->applies_patches = true;
    rig_put(rig, KIND_STORAGE_CLASS, "{metadata: {name: k}, volumeBindingMode: WaitForFirstConsumer, %s}", class);
    rig_put(rig, KIND_VOLUME_CLAIM, "{metadata: {name: data, %s}, spec: {storageClassName: k, accessModes: [%s]}}",
            metadata, access_mode);
}

static struct rig *two_nodes(const char *class, const char *access_mode)
{
    struct rig *rig = rig_create("");
    rig_node(rig, "a", "cpu: 1", "", "");
    rig_node(rig, "b", "cpu: 1", "", "");
    put_storage(rig, class, "", access_mode);
    return rig;
}

static const struct volume_claim *data(const struct rig *rig)
{
    return cache_find_object(rig->cache, KIND_VOLUME_CLAIM, atom_find("default"), atom_find("data"));
}

static struct stored_pod *settled_user(struct rig *rig, const char *name)
{
    struct stored_pod *pod = rig_pod(rig, name, "cpu: 1", "", USES_DATA);
    rig_settle(rig);
    return pod;
}

static void a_free_volume_is_bound(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("", "ReadWriteOnce");
    rig_put(rig, KIND_VOLUME,
            "{metadata: {name: 'v 1/2'}, spec: {storageClassName: k, accessModes: [ReadWriteOnce]}, "
            "status: {phase: Available}}");
    assert_non_null(settled_user(rig, "db")->node);
    assert_string_equal(data(rig)->volume_name, "v 1/2");
}

static void a_volume_for_one_node_is_made_on_that_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test", "ReadWriteOnce");
    assert_non_null(settled_user(rig, "first")->node);
    assert_refused(settled_user(rig, "second"), "1 node(s) didn't match PersistentVolume's node affinity");
}

static void a_volume_for_many_nodes_reaches_them_all(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test", "ReadWriteMany");
    assert_non_null(settled_user(rig, "first")->node);
    assert_non_null(settled_user(rig, "second")->node);
}

static void a_slow_provisioner_outlasts_a_restart(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test", "ReadWriteOnce");
    rig->sandbox.provisioner.delay = 10 * SECOND;
    struct stored_pod *pod = settled_user(rig, "db");
    const char *chosen = data(rig)->selected_node;
    rig_restart(rig, false);
    rig_pass(rig, 9 * SECOND);
    assert_null(pod->node);
    rig_pass(rig, SECOND);
    assert_on(pod, chosen);
}

static void a_manual_provisioner_waits_to_be_told(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test", "ReadWriteOnce");
    rig->sandbox.provisioner.delay = NEVER;
    struct stored_pod *pod = settled_user(rig, "db");
    rig_pass(rig, MINUTE);
    assert_null(pod->node);
    sandbox_bind_claim(&rig->sandbox, data(rig));
    rig_settle(rig);
    assert_non_null(pod->node);
}

static void a_provisioner_that_declines_asks_for_another_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test", "ReadWriteOnce");
    rig->sandbox.provisioner.declines = true;
    struct stored_pod *pod = settled_user(rig, "db");
    assert_refused(pod, "provisioning failed for PVC");
    assert_null(data(rig)->selected_node);
    rig->sandbox.provisioner.declines = false;
    rig_pass(rig, 2 * SECOND);
    assert_non_null(pod->node);
}

static void a_patch_of_an_old_version_is_refused(UNUSED void **state)
{
    cleanup_rig struct rig *rig = two_nodes("provisioner: p.test", "ReadWriteOnce");
    rig_pod(rig, "db", "cpu: 1", "", USES_DATA);
    rig_step(rig);
    assert_int_equal(sandbox_apply(&rig->sandbox, rig->outbox.items[0]), 200);
    assert_int_equal(sandbox_apply(&rig->sandbox, rig->outbox.items[0]), REPLY_CONFLICT);
}

static void a_run_provisions_a_claim_whose_node_was_chosen_earlier(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create("");
    put_gpu_node(&rig, "m", "a", "");
    put_storage(rig.rig, "provisioner: p.test", "annotations: {" ANNOTATION_SELECTED_NODE ": m}", "ReadWriteOnce");
    struct stored_pod *pod =
        put_device_pod(&rig, "p", "requests: [{name: r, exactly: {deviceClassName: gpu}}]", "", USES_DATA);
    sandbox_run(&rig.rig->sandbox, NULL);
    assert_on(pod, "m");
}

static void a_pod_is_replaced_only_so_often(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    const struct pod *pod = rig_shown(
        rig_pod(rig, "p", "", "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, controller: true}]", ""));
    rig->sandbox.pod_store = &cached_pods;
    int n_evictions = 0;
    while (n_evictions < 100 && sandbox_apply(&rig->sandbox, &(struct action){ ACTION_DELETE, .pod = pod }) == 200)
        n_evictions++;
    assert_int_equal(n_evictions, 33);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_free_volume_is_bound),
        cmocka_unit_test(a_volume_for_one_node_is_made_on_that_node),
        cmocka_unit_test(a_volume_for_many_nodes_reaches_them_all),
        cmocka_unit_test(a_slow_provisioner_outlasts_a_restart),
        cmocka_unit_test(a_manual_provisioner_waits_to_be_told),
        cmocka_unit_test(a_provisioner_that_declines_asks_for_another_node),
        cmocka_unit_test(a_patch_of_an_old_version_is_refused),
        cmocka_unit_test(a_run_provisions_a_claim_whose_node_was_chosen_earlier),
        cmocka_unit_test(a_pod_is_replaced_only_so_often),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "cache/signature.h"
#include "rig.h"

#define IN_APP_GROUP "labels: {appgroup.diktyo.x-k8s.io: shop}"

static void only_the_pods_of_an_app_group_wait(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("plugins: {multiPoint: {enabled: [{name: NetworkOverhead}]}}");
    rig_node(rig, "n0", "cpu: 4", "", "");
    struct stored_pod *member = rig_pod(rig, "member", "cpu: 1", IN_APP_GROUP, "");
    struct stored_pod *other = rig_pod(rig, "other", "cpu: 1", "", "");
    rig_settle(rig);
    assert_refused(member, "network costs of the pod's AppGroup");
    assert_string_equal(rig_outcome(other), "n0");
}

static void the_label_means_nothing_without_the_filter(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("plugins: {score: {enabled: [{name: NetworkOverhead}]}}");
    rig_node(rig, "n0", "cpu: 4", "", "");
    struct stored_pod *member = rig_pod(rig, "member", "cpu: 1", IN_APP_GROUP, "");
    rig_settle(rig);
    assert_string_equal(rig_outcome(member), "n0");
}

static void a_pod_of_an_app_group_is_not_like_one_outside_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("plugins: {multiPoint: {enabled: [{name: NetworkOverhead}]}}");
    const char *const labels[] = { IN_APP_GROUP, "labels: {app: shop}", "" }, *const names[] = { "a", "b", "c" };
    cleanup(selectors_in_use_free) struct selectors_in_use selectors = { 0 };
    uint64_t signatures[ARRAY_LEN(labels)];
    for (size_t i = 0; i < ARRAY_LEN(labels); i++) {
        const struct pod *pod = rig_shown(rig_pod(rig, names[i], "cpu: 1", labels[i], ""));
        selectors_in_use_add(&selectors, pod);
        signatures[i] = cache_pod_signature(rig->cache, pod, &selectors);
    }
    assert_int_not_equal(signatures[0], signatures[1]);
    assert_int_equal(signatures[1], signatures[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_pods_of_an_app_group_wait),
        cmocka_unit_test(the_label_means_nothing_without_the_filter),
        cmocka_unit_test(a_pod_of_an_app_group_is_not_like_one_outside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

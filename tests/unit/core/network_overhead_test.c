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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_pods_of_an_app_group_wait),
        cmocka_unit_test(the_label_means_nothing_without_the_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

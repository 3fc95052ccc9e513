/* The gangs that operators write for Volcano, KAI and YuniKorn. */
#include "core/teams.h"

#define TASK_GROUPS                                                                         \
    "yunikorn.apache.org/task-groups: '[{\"name\": \"head\", \"minMember\": 1, "            \
    "\"minResource\": {\"example.com/gpu\": 1}}, {\"name\": \"worker\", \"minMember\": 2, " \
    "\"minResource\": {\"example.com/gpu\": \"2\"}}]'"
#define TASK(name) "yunikorn.apache.org/task-group-name: " name
#define IN_APPLICATION(annotations) "labels: {applicationId: a}, annotations: {" annotations "}"
#define IN_GROUP "annotations: {scheduling.k8s.io/group-name: g}"
#define LWS "leaderworkerset.sigs.k8s.io/"
#define X_LABELS "labels: {" LABEL_X_GANG_NAME ": g, " LABEL_X_GANG_MINIMUM ": '2'}"
#define OF_JOB                                                     \
    "annotations: {scheduling.volcano.sh/group-min-member: '2'}, " \
    "ownerReferences: [{apiVersion: batch/v1, kind: Job, controller: true, name: j, uid: j}]"

static struct rig *rig_with_gpus(int gpus)
{
    struct rig *rig = rig_create("");
    gpu_node(rig, "n1", gpus, "");
    return rig;
}

static void add_group(struct rig *rig, const char *spec)
{
    rig_put(rig, KIND_QUEUE, "{metadata: {name: default}}");
    rig_put(rig, KIND_VOLCANO_POD_GROUP, "{metadata: {name: g}, spec: {%s}}", spec);
}

/* One pod, for which there is room. */
static const struct row {
    const char *name, *metadata, *requests, *refusal;
} rows[] = {
    { "task groups that are not JSON", IN_APPLICATION("yunikorn.apache.org/task-groups: '[{'"), "",
      "the annotation yunikorn.apache.org/task-groups: not valid JSON" },
    { "task groups that are no list", IN_APPLICATION("yunikorn.apache.org/task-groups: '{}'"), "",
      "task-groups: expected a list" },
    { "task groups that are null", IN_APPLICATION("yunikorn.apache.org/task-groups: 'null'"), "", "expected a list" },
    { "a task group without a size", IN_APPLICATION("yunikorn.apache.org/task-groups: '[{\"name\": \"a\"}]'"), "",
      "[0]: needs a name and a minMember" },
    { "a bad quantity",
      IN_APPLICATION("yunikorn.apache.org/task-groups: '[{\"name\": \"a\", \"minMember\": 1, \"minResource\": "
                     "{\"cpu\": \"x\"}}]'"),
      "", "[0].minResource.cpu: expected a quantity" },
    { "a quantity that is a map",
      IN_APPLICATION("yunikorn.apache.org/task-groups: '[{\"name\": \"a\", \"minMember\": 1, \"minResource\": "
                     "{\"cpu\": {}}}]'"),
      "", "[0].minResource.cpu: expected a quantity" },
    { "a quantity that is null",
      IN_APPLICATION("yunikorn.apache.org/task-groups: '[{\"name\": \"a\", \"minMember\": 1, \"minResource\": "
                     "{\"cpu\": null}}]'"),
      "", "[0].minResource.cpu: expected a quantity" },
    { "an unlisted task group", IN_APPLICATION(TASK_GROUPS ", " TASK("other")), "", "lacks \"other\"" },
    { "task groups without an application", "annotations: {" TASK_GROUPS "}", "", "needs an application" },
    { "an application in YuniKorn's label",
      "labels: {yunikorn.apache.org/app-id: b, applicationId: a}, annotations: {yunikorn.apache.org/app-id: "
      "c, " TASK_GROUPS ", " TASK("worker") "}",
      "", "gang default/application/b is waiting" },
    { "an application in the annotation",
      IN_APPLICATION("yunikorn.apache.org/app-id: c, " TASK_GROUPS ", " TASK("worker")), "",
      "gang default/application/c is waiting" },
    { "an application in Spark's label",
      "labels: {spark-app-selector: d}, annotations: {" TASK_GROUPS ", " TASK("worker") "}", "",
      "gang default/application/d is waiting" },
    { "an application without task groups", "labels: {applicationId: a}", "", NULL },
    { "the labels of x-k8s.io", X_LABELS, "", "it has 1 of the 2" },
    { "their minimum alone", "labels: {" LABEL_X_GANG_MINIMUM ": '2'}", "", "no label names its gang" },
    { "a minimum for a Job's pods", OF_JOB, "", "gang default/Job/j is waiting" },
    { "a bad size of a replica", "labels: {" LWS "name: s, " LWS "group-index: '0'}, annotations: {" LWS "size: x}", "",
      LWS "size is \"x\"" },
    { "a named gang comes before a replica",
      "labels: {" LWS "name: s, " LWS "group-index: '0', " LABEL_GANG_NAME ": g, " LABEL_GANG_MINIMUM
      ": '1'}, annotations: {" LWS "size: '2'}",
      "", NULL },
    { "KAI's fraction", "annotations: {gpu-fraction: '0.5'}", "",
      "the annotation gpu-fraction, which Berth does not support; to share a GPU, use shared devices" },
    { "KAI's memory", "annotations: {gpu-memory: '2000'}", "", "the annotation gpu-memory" },
    { "Volcano's fraction, which the node offers", "", "volcano.sh/vgpu-number: 1",
      "the resource volcano.sh/vgpu-number" },
    { "Volcano's memory", "", "volcano.sh/gpu-memory: 1", "shared devices" },
    { "none of Volcano's fraction", "", "volcano.sh/vgpu-number: 0", NULL },
    { "KAI's required topology", "annotations: {kai.scheduler/topology-required-placement: rack}", "",
      "berth/required-topology" },
    { "KAI's preferred topology", "annotations: {kai.scheduler/topology-preferred-placement: rack}", "", NULL },
    { "KAI's group", "annotations: {pod-group-name: g}", "", "a PodGroup of KAI's" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "n1", "example.com/gpu: 8, volcano.sh/vgpu-number: 8", "", "");
    struct stored_pod *pod = rig_pod(rig, "p", row->requests, row->metadata, "");
    rig_pass(rig, 5 * SECOND);
    if (row->refusal)
        assert_refused(pod, row->refusal);
    else
        assert_on(pod, "n1");
}

static void task_groups_on_every_pod_start_whole(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_gpus(3);
    gpu_node(rig, "n2", 1, "");
    gpu_node(rig, "n3", 1, "");
    gpu_pod(rig, "p0", NULL, 1, IN_APPLICATION(TASK_GROUPS ", " TASK("head")), "");
    rig_settle(rig);
    for (int i = 1; i <= 2; i++)
        gpu_pod(rig, i == 1 ? "p1" : "p2", NULL, 2, IN_APPLICATION(TASK_GROUPS ", " TASK("worker")), "");
    rig_pass(rig, 5 * SECOND);
    assert_places(rig, "p", "- - -");
    gpu_node(rig, "n4", 2, "");
    rig_pass(rig, 15 * SECOND);
    assert_started(rig, "p");
}

static void a_driver_starts_alone_and_keeps_room_for_its_executors(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_gpus(4);
    gpu_pod(rig, "driver", NULL, 1, IN_APPLICATION(TASK_GROUPS ", " TASK("head")), "");
    rig_pass(rig, 5 * SECOND);
    assert_places(rig, "driver", "-");
    gpu_node(rig, "n1", 5, "");
    rig_pass(rig, 15 * SECOND);
    assert_places(rig, "driver", "n1");
    struct stored_pod *other = gpu_pod(rig, "other", NULL, 1, "", "");
    gpu_pod(rig, "executor", NULL, 2, IN_APPLICATION(TASK("worker")), "");
    rig_pass(rig, 5 * SECOND);
    assert_refused(other, "kept for a gang");
    assert_places(rig, "executor", "n1");
}

/* Of a replica of 2, named "pREPLICA-INDEX-REVISION". */
static void add_replica_pod(struct rig *rig, int replica, int index, const char *revision, const char *annotations)
{
    gpu_pod(rig, arena_printf(&rig->arena, "p%d-%d-%s", replica, index, revision), NULL, 1,
            arena_printf(&rig->arena,
                         "labels: {" LWS "name: s, " LWS "group-index: '%d', " LWS "worker-index: '%d', " LWS
                         "template-revision-hash: %s}, annotations: {" LWS "size: '2', %s}",
                         replica, index, revision, annotations),
            "");
    rig_pass(rig, 5 * SECOND);
}

static void a_leader_waits_only_for_workers_that_will_come(UNUSED void **state)
{
    static const struct {
        const char *spec, *annotations, *place;
    } cases[] = {
        { "", "", "-" },
        { "startupPolicy: LeaderReady", "", "n1" },
        { "startupPolicy: LeaderCreated", LWS "exclusive-topology: rack", "n1" },
        { NULL, "", "n1" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        cleanup_rig struct rig *rig = rig_with_gpus(2);
        if (cases[i].spec)
            rig_put(rig, KIND_LEADER_WORKER_SET, "{metadata: {name: s}, spec: {%s}}", cases[i].spec);
        add_replica_pod(rig, 0, 0, "a", cases[i].annotations);
        assert_places(rig, "p", cases[i].place);
        add_replica_pod(rig, 0, 1, "a", cases[i].annotations);
        assert_places(rig, "p", "n1 n1");
    }
}

static void each_replica_and_revision_is_a_gang(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_gpus(3);
    rig_put(rig, KIND_LEADER_WORKER_SET, "{metadata: {name: s}}");
    add_replica_pod(rig, 0, 0, "a", "");
    add_replica_pod(rig, 1, 0, "a", "");
    add_replica_pod(rig, 1, 1, "a", "");
    add_replica_pod(rig, 0, 1, "a", "");
    add_replica_pod(rig, 1, 0, "b", "");
    assert_places(rig, "p", "- n1 n1 - -");
}

static void leaders_that_fill_the_room_do_not_deadlock(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_gpus(2);
    rig_put(rig, KIND_LEADER_WORKER_SET, "{metadata: {name: s}, spec: {startupPolicy: LeaderReady}}");
    for (int i = 0; i < 4; i++)
        add_replica_pod(rig, i % 2, i / 2, "a", "");
    rig_pass(rig, 5 * MINUTE);
    assert_string_equal(reap(rig), "p1-0-a");
    rig_pass(rig, 15 * SECOND);
    assert_started(rig, "p0");
}

static void a_groups_class_is_its_priority_as_preemptor_and_victim(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_gpus(2);
    add_group(rig, "minMember: 2, priorityClassName: high");
    gpu_pod(rig, "resident", "n1", 2, "annotations: {scheduling.volcano.sh/queue-name: default}", "priority: 10");
    gpu_pod(rig, "p0", NULL, 1, IN_GROUP, "priority: 0");
    gpu_pod(rig, "p1", NULL, 1, IN_GROUP, "priority: 0");
    rig_pass(rig, 5 * SECOND);
    assert_string_equal(reap(rig), "");
    rig_put(rig, KIND_PRIORITY_CLASS, "{metadata: {name: high}, value: 100}");
    rig_pass(rig, 15 * SECOND);
    assert_string_equal(reap(rig), "resident");
    gpu_pod(rig, "later", NULL, 1, "annotations: {scheduling.volcano.sh/queue-name: default}", "priority: 50");
    rig_pass(rig, 15 * SECOND);
    assert_string_equal(reap(rig), "");
    assert_started(rig, "p");
}

static void members_go_by_their_own_priority_and_then_by_number(UNUSED void **state)
{
    for (int minimum = 1; minimum <= 2; minimum++) {
        cleanup_rig struct rig *rig = rig_with_gpus(minimum);
        rig_put(rig, KIND_PRIORITY_CLASS, "{metadata: {name: high}, value: 100}");
        add_group(rig, arena_printf(&rig->arena, "minMember: %d, priorityClassName: high", minimum));
        gpu_pod(rig, "p-10", NULL, 1, IN_GROUP, "priority: 0");
        gpu_pod(rig, "p-9", NULL, 1, IN_GROUP, "priority: 0");
        gpu_pod(rig, "p-launcher-11", NULL, 1, IN_GROUP, "priority: 1");
        rig_pass(rig, 5 * SECOND);
        assert_places(rig, "p", minimum == 1 ? "- - n1" : "- n1 n1");
    }
}

static void the_watch_of_all_finished_pods_serves_every_gang(UNUSED void **state)
{
    static const char *const members[] = {
        IN_GROUP,
        X_LABELS,
        OF_JOB,
        IN_APPLICATION(TASK_GROUPS ", " TASK("worker")),
        "labels: {" LABEL_POD_GROUP ": g}",
        "labels: {" LABEL_GANG_NAME ": g, " LABEL_GANG_MINIMUM ": '2'}",
    };
    for (size_t i = 0; i < ARRAY_LEN(members); i++) {
        cleanup_rig struct rig *rig = rig_with_gpus(8);
        add_group(rig, "minMember: 2");
        rig_put(rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 2}}");
        struct stored_pod *pod = gpu_pod(rig, "p", NULL, 1, members[i], "");
        rig_pass(rig, 5 * SECOND);
        assert_refused(pod, "it has 1 of the 2");
        rig_put(rig, KIND_FINISHED_OTHER, "{metadata: {name: done, uid: done, %s}, status: {phase: Succeeded}}",
                members[i]);
        rig_pass(rig, 15 * SECOND);
        assert_on(pod, "n1");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(task_groups_on_every_pod_start_whole),
        cmocka_unit_test(a_driver_starts_alone_and_keeps_room_for_its_executors),
        cmocka_unit_test(a_leader_waits_only_for_workers_that_will_come),
        cmocka_unit_test(each_replica_and_revision_is_a_gang),
        cmocka_unit_test(leaders_that_fill_the_room_do_not_deadlock),
        cmocka_unit_test(a_groups_class_is_its_priority_as_preemptor_and_victim),
        cmocka_unit_test(members_go_by_their_own_priority_and_then_by_number),
        cmocka_unit_test(the_watch_of_all_finished_pods_serves_every_gang),
    };
    return run_rows(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}

/* The Consolidation plugin, with the test as the Eviction API and the ReplicaSet controller. */
#include "core/device_rig.h"
#include "core/device_texts.h"

#define WITH(args)                                                                                                   \
    "plugins: {multiPoint: {enabled: [{name: Consolidation}]}}, pluginConfig: [{name: Consolidation, args: {after: " \
    "10s, " args "}}]"
#define OF(kind, name) "ownerReferences: [{apiVersion: " kind ", name: " name ", controller: true}]"
#define OF_WEB OF("apps/v1, kind: ReplicaSet", "web")
#define READY "phase: Running, conditions: [{type: Ready, status: 'True'}]"

static void become_ready(struct rig *rig, struct stored_pod *pod)
{
    pod->status = READY;
    rig_show(rig, pod);
}

static struct stored_pod *running(struct rig *rig, const char *name, const char *node, const char *requests,
                                  const char *metadata, const char *spec)
{
    struct stored_pod *pod = rig_resident(rig, name, node, requests, metadata, spec);
    become_ready(rig, pod);
    return pod;
}

/* Lets time pass until an eviction comes, which gets that answer. Returns the pod's name, or "". */
static const char *next_eviction(struct rig *rig, int64_t within, int status)
{
    for (int64_t end = rig->now + within;;) {
        rig_step(rig);
        if (rig->outbox.count == 0 && !sandbox_advance(&rig->sandbox, end))
            return "";
        struct action *action = rig->outbox.count > 0 ? rig_take(rig, rig->outbox.items[0]->type) : NULL;
        if (action && action->type == ACTION_REQUEST) {
            const char *name = action->path + strlen("/api/v1/namespaces/default/pods/");
            assert_string_equal(strchr(name, '/'), "/eviction");
            assert_contains(action->body, "preconditions");
            name = arena_strndup(&rig->arena, name, strcspn(name, "/"));
            rig_answer(action, status);
            return name;
        }
        if (action)
            rig_serve(rig, action);
    }
}

/* `a` can be emptied onto `b`. The scores would choose `empty`. */
static struct rig *three_nodes(const char *profile, const char *metadata, const char *spec)
{
    struct rig *rig = rig_create(profile);
    rig_node(rig, "a", "cpu: 4", "", "");
    rig_node(rig, "b", "cpu: 4", "", "");
    rig_node(rig, "empty", "cpu: 16", "", "");
    running(rig, "one", "a", "cpu: 1500m", metadata, spec);
    running(rig, "two", "a", "cpu: 1", OF_WEB, "");
    running(rig, "bare", "b", "cpu: 1", "", "");
    return rig;
}

static void a_node_is_emptied_one_ready_pod_at_a_time(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH(""), OF_WEB, "");
    assert_string_equal(next_eviction(rig, 9 * SECOND, 201), "");
    for (int i = 0; i < 2; i++) {
        struct stored_pod *old = rig->pods.items[i];
        assert_string_equal(next_eviction(rig, MINUTE, 201), old->name);
        rig_delete_pod(rig, old);
        struct stored_pod *next = rig_pod(rig, i ? "new1" : "new0", i ? "cpu: 1" : "cpu: 1500m", OF_WEB, "");
        assert_string_equal(next_eviction(rig, MINUTE, 201), "");
        assert_on(next, "b");
        become_ready(rig, next);
    }
    assert_string_equal(next_eviction(rig, 120 * MINUTE, 201), "");
    assert_int_equal(rig->cache->reservations.count, 0);
    assert_contains(rig->events.bytes, "Moving to node b, so that a is empty");

    rig_delete(rig, KIND_NODE, NULL, "empty");
    struct stored_pod *small = rig_pod(rig, "small", "cpu: 100m", "", ""),
                      *large = rig_pod(rig, "large", "cpu: 2", "", "");
    rig_settle(rig);
    assert_on(small, "b");
    assert_on(large, "a");
}

static void the_destination_is_kept_for_the_replacement(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH("moveTimeout: 1m"), OF_WEB, "");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "one");
    struct stored_pod *other = rig_pod(rig, "other", "cpu: 3", "", "nodeSelector: {kubernetes.io/hostname: b}");
    assert_string_equal(next_eviction(rig, 30 * SECOND, 201), "");
    assert_refused(other, "Insufficient cpu");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "");
    assert_contains(rig->events.bytes, "no replacement became ready in time");
    assert_on(other, "b");
}

static void a_refused_eviction_is_followed_by_ever_longer_pauses(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH(""), OF_WEB, "");
    for (int64_t pause = 10 * MINUTE; pause <= 40 * MINUTE; pause *= 2) {
        assert_string_equal(next_eviction(rig, MINUTE, 429), "one");
        assert_string_equal(next_eviction(rig, pause, 429), "");
        assert_int_equal(rig->cache->reservations.count, 0);
    }
}

static void some_pods_are_never_moved(UNUSED void **state)
{
    static const char *const pods[][2] = {
        { OF_WEB, "schedulerName: other" },
        { OF("batch/v1, kind: Job", "train"), "" },
        { "", "" },
        { OF_WEB ", annotations: {karpenter.sh/do-not-disrupt: 'true'}", "" },
        { OF_WEB, "volumes: [{name: scratch, emptyDir: {}}]" },
        { OF_WEB, "nodeSelector: {kubernetes.io/hostname: a}" },
    };
    for (size_t i = 0; i < ARRAY_LEN(pods); i++) {
        cleanup_rig struct rig *rig = three_nodes(WITH(""), pods[i][0], pods[i][1]);
        assert_string_equal(next_eviction(rig, 5 * MINUTE, 201), "");
    }
}

static void nothing_moves_while_a_pod_is_pending_or_another_replica_leads(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH(""), OF_WEB, "");
    struct stored_pod *huge = rig_pod(rig, "huge", "cpu: 99", "", "");
    assert_string_equal(next_eviction(rig, 5 * MINUTE, 201), "");
    rig_delete_pod(rig, huge);
    scheduler_set_standby(rig->scheduler, true);
    assert_string_equal(next_eviction(rig, 5 * MINUTE, 201), "");
    scheduler_set_standby(rig->scheduler, false);
    assert_string_equal(next_eviction(rig, MINUTE, 201), "one");
}

static void a_dry_run_only_says_what_it_would_do(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH("dryRun: true"), OF_WEB, "");
    assert_string_equal(next_eviction(rig, 5 * MINUTE, 201), "");
    assert_contains(rig->events.bytes, "Would move to node b, so that a is empty");
}

static void a_gpu_node_is_freed_for_a_large_pod(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(WITH(""));
    rig_node(rig, "a", "cpu: 4, example.com/gpu: 4", "", "");
    rig_node(rig, "b", "cpu: 4, example.com/gpu: 4", "", "");
    struct stored_pod *old = running(rig, "one", "a", "example.com/gpu: 1", OF_WEB, "");
    running(rig, "bare", "b", "example.com/gpu: 1", "", "");
    struct stored_pod *large = rig_pod(rig, "large", "example.com/gpu: 4", "", "");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "one");
    rig_delete_pod(rig, old);
    struct stored_pod *next = rig_pod(rig, "new", "example.com/gpu: 1", OF_WEB, "");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "");
    assert_on(next, "b");
    assert_on(large, "a");
}

static void a_node_of_claimed_devices_is_freed_for_a_large_pod(UNUSED void **state)
{
    cleanup_device_rig struct device_rig rig = device_rig_create(WITH(""));
    put_gpu_node(&rig, "a", "aa", "");
    struct stored_pod *old = put_device_pod(&rig, "one", ASK_ONE(""), OF_WEB, "");
    settle_until(&rig, NULL);
    old->status = READY ", resourceClaimStatuses: [{name: c, resourceClaimName: one}]";
    rig_show(rig.rig, old);
    put_gpu_node(&rig, "b", "aa", "");
    put_device_pod(&rig, "bare", ASK_ONE(""), "", "nodeSelector: {kubernetes.io/hostname: b}");
    struct stored_pod *large = put_device_pod(&rig, "large", ASK_ONE("count: 2"), "", "");
    settle_until(&rig, NULL);
    assert_string_equal(next_eviction(rig.rig, MINUTE, 201), "one");
    struct stored_pod *rival =
        put_device_pod(&rig, "rival", ASK_ONE(""), "", "nodeSelector: {kubernetes.io/hostname: b}");
    pass_time(&rig, SECOND);
    rig_delete_pod(rig.rig, old);
    rig_delete(rig.rig, KIND_RESOURCE_CLAIM, "default", "one");
    pass_time(&rig, 2 * SECOND);
    struct stored_pod *next = put_device_pod(&rig, "new", ASK_ONE(""), OF_WEB, "");
    pass_time(&rig, 5 * SECOND);
    assert_on(next, "b");
    assert_on(large, "a");
    assert_null(rival->node);
}

static void replace_on(struct rig *rig, struct stored_pod *old, const char *requests, const char *node)
{
    rig_delete_pod(rig, old);
    struct stored_pod *next = rig_pod(rig, "new", requests, OF_WEB, "");
    assert_string_equal(next_eviction(rig, SECOND, 201), "");
    assert_on(next, node);
    become_ready(rig, next);
}

static void a_step_stops_once_the_node_cannot_become_empty(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH(""), OF_WEB, "");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "one");
    running(rig, "newcomer", "a", "cpu: 1", "", "schedulerName: other");
    replace_on(rig, rig->pods.items[0], "cpu: 1500m", "b");
    assert_string_equal(next_eviction(rig, 30 * MINUTE, 201), "");
}

static void leave_to_evict_can_be_withdrawn_during_a_step(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH(""), OF_WEB, "");
    rig_delete_pod(rig, rig->pods.items[1]);
    struct stored_pod *cache = running(rig, "cache", "a", "cpu: 1",
                                       OF_WEB ", annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'}",
                                       "volumes: [{name: scratch, emptyDir: {}}]");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "one");
    cache->metadata = OF_WEB;
    rig_show(rig, cache);
    replace_on(rig, rig->pods.items[0], "cpu: 1500m", "b");
    assert_string_equal(next_eviction(rig, 30 * MINUTE, 201), "");
}

static void the_destination_is_kept_while_the_replacement_cannot_use_it_yet(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH(""), OF_WEB, "");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "one");
    rig_delete_pod(rig, rig->pods.items[0]);
    rig_pod(rig, "new", "cpu: 1500m", OF_WEB, "volumes: [{name: v, persistentVolumeClaim: {claimName: late}}]");
    struct stored_pod *other = rig_pod(rig, "other", "cpu: 3", "", "nodeSelector: {kubernetes.io/hostname: b}");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "");
    assert_refused(other, "Insufficient cpu");
    assert_true(rig->n_attempts < 30);
}

static void nothing_moves_for_a_large_pod_that_the_moved_pods_would_still_repel(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(WITH(""));
    rig_node(rig, "a", "cpu: 4, example.com/gpu: 4", "zone: z", "");
    rig_node(rig, "b", "cpu: 4, example.com/gpu: 4", "zone: z", "");
    running(rig, "one", "a", "example.com/gpu: 1", OF_WEB ", labels: {app: web}", "");
    running(rig, "bare", "b", "example.com/gpu: 1", "", "");
    rig_pod(rig, "large", "example.com/gpu: 4", "",
            "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
            "[{topologyKey: zone, labelSelector: {matchLabels: {app: web}}}]}}");
    assert_string_equal(next_eviction(rig, 5 * MINUTE, 201), "");
}

static void a_large_pod_gets_one_node_though_its_pods_are_slow_to_leave(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(WITH(""));
    rig_node(rig, "a", "cpu: 4, example.com/gpu: 4", "", "");
    rig_node(rig, "b", "cpu: 4, example.com/gpu: 4", "", "");
    rig_node(rig, "c", "cpu: 4, example.com/gpu: 4", "", "");
    struct stored_pod *old = running(rig, "one", "a", "example.com/gpu: 1", OF_WEB, "");
    running(rig, "two", "b", "example.com/gpu: 1", OF_WEB, "");
    running(rig, "bare", "c", "example.com/gpu: 2", "", "");
    rig_pod(rig, "large", "example.com/gpu: 4", "", "");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "one");
    old->gone_by = rig->cache->now + 10 * MINUTE;
    rig_show(rig, old);
    struct stored_pod *next = rig_pod(rig, "new", "example.com/gpu: 1", OF_WEB, "");
    assert_string_equal(next_eviction(rig, SECOND, 201), "");
    become_ready(rig, next);
    assert_string_equal(next_eviction(rig, 5 * MINUTE, 201), "");
}

static void a_replacement_that_was_late_stays_where_it_is_too(UNUSED void **state)
{
    cleanup_rig struct rig *rig = three_nodes(WITH("moveTimeout: 1m"), OF_WEB, "");
    assert_string_equal(next_eviction(rig, MINUTE, 201), "one");
    rig_delete_pod(rig, rig->pods.items[0]);
    struct stored_pod *big = running(rig, "big", "b", "cpu: 2", "", "schedulerName: other");
    rig_delete(rig, KIND_NODE, NULL, "empty");
    struct stored_pod *late = rig_pod(rig, "new", "cpu: 1500m", OF_WEB, "");
    assert_string_equal(next_eviction(rig, 2 * MINUTE, 201), "");
    assert_on(late, "a");
    become_ready(rig, late);
    rig_delete_pod(rig, big);
    assert_string_equal(next_eviction(rig, 50 * MINUTE, 201), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_is_emptied_one_ready_pod_at_a_time),
        cmocka_unit_test(the_destination_is_kept_for_the_replacement),
        cmocka_unit_test(a_refused_eviction_is_followed_by_ever_longer_pauses),
        cmocka_unit_test(some_pods_are_never_moved),
        cmocka_unit_test(nothing_moves_while_a_pod_is_pending_or_another_replica_leads),
        cmocka_unit_test(a_dry_run_only_says_what_it_would_do),
        cmocka_unit_test(a_gpu_node_is_freed_for_a_large_pod),
        cmocka_unit_test(a_step_stops_once_the_node_cannot_become_empty),
        cmocka_unit_test(leave_to_evict_can_be_withdrawn_during_a_step),
        cmocka_unit_test(the_destination_is_kept_while_the_replacement_cannot_use_it_yet),
        cmocka_unit_test(nothing_moves_for_a_large_pod_that_the_moved_pods_would_still_repel),
        cmocka_unit_test(a_large_pod_gets_one_node_though_its_pods_are_slow_to_leave),
        cmocka_unit_test(a_replacement_that_was_late_stays_where_it_is_too),
        cmocka_unit_test(a_node_of_claimed_devices_is_freed_for_a_large_pod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The Consolidation plugin, with the test as the Eviction API and the ReplicaSet controller. */
#include "core/rig.h"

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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

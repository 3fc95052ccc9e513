/* How a gang gets room: by preemption, by holding it, and after it has been left half started. */
#include "core/teams.h"

#define HIGH "priority: 100"
#define HOLDS_SOON "pluginConfig: [{name: Coscheduling, args: {holdAfter: 10s}}]"
#define BUDGET "{metadata: {name: b}, spec: {selector: {matchLabels: {app: web}}}, status: {disruptionsAllowed: %d}}"
#define USES_DATA "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
#define JOB_OWNER "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, controller: true}]"
#define OF_JOB "labels: {" LABEL_POD_GROUP ": g}, " JOB_OWNER
#define OF_DEPLOYMENT "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]"

static void nobody_is_evicted_unless_all_then_fit(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n1", 2, "");
    gpu_node(rig, "n2", 2, "");
    gpu_pod(rig, "low", "n1", 2, "", "");
    struct stored_pod *peer = gpu_pod(rig, "peer", "n2", 2, "", HIGH);
    add_gang(rig, "g", 2, 2, "", HIGH);
    rig_pass(rig, SECOND);
    assert_string_equal(reap(rig), "");
    assert_null(named(rig, "g0")->nominated);

    rig_delete_pod(rig, peer);
    rig_pass(rig, 5 * SECOND);
    assert_refused(named(rig, "g0"), "room is being made for all of them");
    struct stored_pod *opportunist = gpu_pod(rig, "x", NULL, 1, "", HIGH);
    rig_settle(rig);
    assert_places(rig, "g", "- -");
    assert_string_equal(reap(rig), "low");
    assert_started(rig, "g");
    assert_null(opportunist->node);
}

static void a_gang_does_not_evict_its_only_company_if_that_would_come_back(UNUSED void **state)
{
    const char *together = HIGH ", affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                                "[{topologyKey: zone, labelSelector: {matchLabels: {app: a}}}]}}";
    for (int is_replaced = 0; is_replaced < 2; is_replaced++) {
        cleanup_rig struct rig *rig = rig_create("");
        gpu_node(rig, "n1", 2, "zone: x");
        gpu_node(rig, "n2", 2, "zone: z");
        gpu_pod(rig, "low", "n1", 2, is_replaced ? "labels: {app: a}, " OF_DEPLOYMENT : "labels: {app: a}", "");
        const char *labels = "labels: {app: a, " LABEL_GANG_NAME ": g, " LABEL_GANG_MINIMUM ": '2'}";
        gpu_pod(rig, "g0", NULL, 1, labels, together);
        gpu_pod(rig, "g1", NULL, 1, labels, together);
        rig_pass(rig, SECOND);
        assert_refused(named(rig, "g0"), is_replaced ? "would break its own affinity" : "room is being made");
        assert_string_equal(reap(rig), is_replaced ? "" : "low");
    }
}

static void victims_that_exit_one_by_one_cause_no_more_evictions(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; i < 6; i++) {
        const char *node = arena_printf(&rig->arena, "n%d", i);
        gpu_node(rig, node, 1, "");
        gpu_pod(rig, arena_printf(&rig->arena, "low%d", i), node, 1, "", arena_printf(&rig->arena, "priority: %d", i));
    }
    add_gang(rig, "g", 3, 1, "", HIGH);
    rig_settle(rig);
    rig_delete_pod(rig, named(rig, "low1"));
    rig_pass(rig, 5 * SECOND);
    assert_string_equal(reap(rig), "low0 low2");
    assert_started(rig, "g");
}

static void add_awkward_gang(struct rig *rig, const char *spec)
{
    gpu_node(rig, "n1", 6, "");
    gpu_node(rig, "n2", 4, "");
    gpu_pod(rig, "low1", "n1", 6, "", "priority: -1");
    gpu_pod(rig, "low2", "n2", 2, "", "");
    gpu_pod(rig, "low3", "n2", 2, "", "");
    gpu_pod(rig, "g0", NULL, 4, in_gang(rig, "g", 3, ""), spec);
    gpu_pod(rig, "g1", NULL, 3, in_gang(rig, "g", 3, ""), spec);
    gpu_pod(rig, "g2", NULL, 3, in_gang(rig, "g", 3, ""), spec);
}

static void shapes_that_pack_only_one_way_preempt(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_awkward_gang(rig, HIGH);
    rig_pass(rig, SECOND);
    assert_string_equal(reap(rig), "low1 low2 low3");
    rig_pass(rig, SECOND);
    assert_places(rig, "g", "n2 n1 n1");
}

static void shapes_that_pack_only_one_way_hold(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(HOLDS_SOON);
    add_awkward_gang(rig, "priority: -1");
    rig_pass(rig, 11 * SECOND);
    struct stored_pod *small = gpu_pod(rig, "x", NULL, 1, "", "priority: -1");
    rig_delete_pod(rig, named(rig, "low1"));
    rig_pass(rig, SECOND);
    assert_null(small->node);
}

static void a_hold_leaves_what_a_gang_has_evicted_for_even_if_a_member_joins(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(HOLDS_SOON);
    for (int i = 0; i < 3; i++) {
        const char *node = arena_printf(&rig->arena, "n%d", i);
        gpu_node(rig, node, 1, "");
        gpu_pod(rig, arena_printf(&rig->arena, "low%d", i), node, 1, "", i < 2 ? "" : HIGH);
    }
    add_gang(rig, "g", 2, 1, "", HIGH);
    rig_settle(rig);
    add_gang(rig, "h", 3, 1, "", "priority: 200, preemptionPolicy: Never");
    rig_pass(rig, 12 * SECOND);
    assert_refused(named(rig, "h0"), "It holds the room");
    gpu_pod(rig, "a", NULL, 1, in_gang(rig, "g", 2, ""), HIGH);
    assert_string_equal(reap(rig), "low0 low1");
    assert_started(rig, "g");
}

static void a_nominee_under_a_quota_goes_on_waiting_for_its_victim_beside_a_hold(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(HOLDS_SOON);
    put_quota(rig, "a", 8, -1);
    put_quota(rig, "b", 8, -1);
    gpu_node(rig, "m", 4, "use: pod");
    gpu_node(rig, "other", 4, "use: gang");
    gpu_pod(rig, "victim", "m", 4, IN_A, "");
    gpu_pod(rig, "job", "other", 4, "", HIGH);
    add_gang(rig, "g", 2, 2, IN_A, HIGH ", nodeSelector: {use: gang}");
    rig_pass(rig, 12 * SECOND);
    assert_refused(named(rig, "g0"), "It holds the room");
    struct stored_pod *nominee = gpu_pod(rig, "p", NULL, 4, IN_A, HIGH ", nodeSelector: {use: pod}");
    rig_settle(rig);
    scheduler_wake_all(rig->scheduler);
    rig_pass(rig, 3 * SECOND);
    assert_non_null(nominee->nominated);
    assert_string_equal(reap(rig), "victim");
    assert_on(nominee, "m");
}

static void after_a_restart_an_old_gang_goes_before_older_pods(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(HOLDS_SOON);
    gpu_node(rig, "m", 2, "");
    gpu_pod(rig, "running", "m", 1, "", "");
    struct stored_pod *older = gpu_pod(rig, "a", NULL, 1, "creationTimestamp: '2001-01-01T00:00:00Z'", "");
    add_gang(rig, "g", 2, 1, "creationTimestamp: '2002-01-01T00:00:00Z'", "");
    rig_settle(rig);
    assert_null(older->node);
}

static void a_member_that_succeeded_is_not_lost(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    rig_put(rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 2}}");
    struct stored_pod *first = gpu_pod(rig, "g0", "m", 1, OF_JOB, ""), *other = gpu_pod(rig, "x", NULL, 1, "", "");
    gpu_pod(rig, "g1", "m", 1, OF_JOB, "");
    rig_delete_pod(rig, first);
    rig_pass(rig, 12 * SECOND);
    assert_null(other->node);
    rig_put(rig, KIND_FINISHED_MEMBER, "{metadata: {name: g0, uid: g0, " OF_JOB "}, status: {phase: Succeeded}}");
    rig_settle(rig);
    assert_on(other, "m");
}

static void put_claim(struct rig *rig, const char *name, const char *mode, const char *volume)
{
    rig_put(rig, KIND_VOLUME_CLAIM,
            "{metadata: {name: %s, uid: %s, annotations: {%s}}, spec: {storageClassName: late, accessModes: [%s], "
            "volumeName: '%s'}}",
            name, name, *volume ? "pv.kubernetes.io/bind-completed: 'yes'" : "", mode, volume);
    if (*volume)
        rig_put(rig, KIND_VOLUME, "{metadata: {name: %s}}", volume);
}

static struct rig *rig_with_storage(void)
{
    struct rig *rig = rig_create("pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: 30}}]");
    gpu_node(rig, "n1", 1, "");
    gpu_node(rig, "n2", 1, "");
    rig_put(rig, KIND_STORAGE_CLASS,
            "{metadata: {name: late}, provisioner: p, volumeBindingMode: WaitForFirstConsumer}");
    return rig;
}

static void none_is_bound_until_every_volume_is(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_storage();
    put_claim(rig, "data", "ReadWriteOnce", "");
    gpu_pod(rig, "g0", NULL, 1, in_gang(rig, "g", 2, ""), "");
    gpu_pod(rig, "g1", NULL, 1, in_gang(rig, "g", 2, ""), USES_DATA);
    rig_pass(rig, 30 * SECOND + SECOND / 2);
    assert_places(rig, "g", "- -");
    assert_int_equal(rig->cache->n_placed, 0);
    assert_int_equal(rig->cache->reservations.count, 2);
    rig_pass(rig, 5 * SECOND);
    assert_places(rig, "g", "- -");
    put_claim(rig, "data", "ReadWriteOnce", "made");
    rig_settle(rig);
    assert_started(rig, "g");
}

static void members_on_several_nodes_may_share_a_new_volume(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_storage();
    put_claim(rig, "data", "ReadWriteMany", "");
    add_gang(rig, "g", 2, 1, "", USES_DATA);
    rig_settle(rig);
    assert_true(!strstr(text_string(&rig->patches), "n1") != !strstr(text_string(&rig->patches), "n2"));
    put_claim(rig, "data", "ReadWriteMany", "made");
    rig_settle(rig);
    assert_started(rig, "g");
}

static void add_running_gang(struct rig *rig, const char *gang, int minimum, const char *const *nodes)
{
    for (int i = 0; nodes[i]; i++) {
        gpu_node(rig, nodes[i], 1, "");
        gpu_pod(rig, arena_printf(&rig->arena, "%s%d", gang, i), nodes[i], 1, in_gang(rig, gang, minimum, ""), "");
    }
}

static void a_loose_pod_goes_before_a_running_gang(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_running_gang(rig, "r", 2, NAMES("n1", "n2"));
    gpu_node(rig, "n3", 1, "");
    gpu_pod(rig, "loose", "n3", 1, "", "priority: 50");
    gpu_pod(rig, "p", NULL, 1, "", HIGH);
    rig_settle(rig);
    assert_string_equal(reap(rig), "loose");
}

static void a_loose_pod_goes_before_a_running_gang_on_its_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 3, "");
    gpu_pod(rig, "r0", "m", 1, in_gang(rig, "r", 2, ""), "");
    gpu_pod(rig, "r1", "m", 1, in_gang(rig, "r", 2, ""), "");
    gpu_pod(rig, "loose", "m", 1, "", "priority: 50");
    gpu_pod(rig, "p", NULL, 1, "", HIGH);
    rig_settle(rig);
    assert_string_equal(reap(rig), "loose");
}

static void a_gang_can_spare_only_what_it_has_past_its_minimum(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_running_gang(rig, "r", 2, NAMES("n1", "n2", "n3"));
    gpu_node(rig, "n4", 1, "");
    gpu_pod(rig, "loose", "n4", 1, "", "priority: 50");
    add_gang(rig, "g", 2, 1, "", HIGH);
    rig_settle(rig);
    const char *evicted = reap(rig);
    assert_int_equal(strlen(evicted), strlen("r0 loose"));
    assert_contains(evicted, "loose");
    assert_started(rig, "g");
}

static void one_gang_is_broken_rather_than_three(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    add_running_gang(rig, "a", 3, NAMES("n1", "n2", "n3"));
    add_running_gang(rig, "b", 3, NAMES("n4", "n5", "n6"));
    add_running_gang(rig, "c", 3, NAMES("n7", "n8", "n9"));
    add_gang(rig, "g", 3, 1, "", HIGH);
    rig_settle(rig);
    const char *evicted = reap(rig);
    assert_string_equal(evicted, arena_printf(&rig->arena, "%c0 %c1 %c2", *evicted, *evicted, *evicted));
}

static void a_veto_counts_the_victims_on_every_node(UNUSED void **state)
{
    cleanup_rig struct rig *rig =
        rig_create("pluginConfig: [{name: DefaultPreemption, args: {enforceDisruptionBudgets: true}}]");
    gpu_node(rig, "n1", 1, "");
    gpu_node(rig, "n2", 1, "");
    gpu_pod(rig, "w1", "n1", 1, "labels: {app: web}", "");
    gpu_pod(rig, "w2", "n2", 1, "labels: {app: web}", "");
    rig_put(rig, KIND_DISRUPTION_BUDGET, BUDGET, 1);
    add_gang(rig, "g", 2, 1, "", HIGH);
    rig_settle(rig);
    assert_string_equal(reap(rig), "");
    rig_put(rig, KIND_DISRUPTION_BUDGET, BUDGET, 2);
    rig_settle(rig);
    assert_string_equal(reap(rig), "w1 w2");
}

static void preemption_keeps_to_the_cheapest_rack(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    const int priorities[] = { 1, 9, 2, 3 };
    for (int i = 0; i < 4; i++) {
        const char *node = arena_printf(&rig->arena, "n%d", i);
        gpu_node(rig, node, 1, i < 2 ? "rack: a" : "rack: b");
        gpu_pod(rig, arena_printf(&rig->arena, "low%d", i), node, 1, "",
                arena_printf(&rig->arena, "priority: %d", priorities[i]));
    }
    add_gang(rig, "g", 2, 1, "annotations: {berth/required-topology: rack}", HIGH);
    rig_pass(rig, SECOND);
    assert_string_equal(reap(rig), "low2 low3");
    assert_started(rig, "g");
}

/* Each second the oldest small pod finishes and two more arrive. Returns the seconds until the gang starts. */
static int seconds_in_a_stream(const char *profile, int most)
{
    cleanup_rig struct rig *rig = rig_create(profile);
    gpu_node(rig, "n1", 4, "");
    gpu_node(rig, "n2", 4, "");
    gpu_node(rig, "n3", 4, "");
    gpu_pod(rig, "web", "n3", 1, OF_DEPLOYMENT, "");
    int n_small = 0;
    for (int second = 0; second < most; second++) {
        for (int i = 0; i < (second == 0 ? 12 : 2); i++)
            gpu_pod(rig, arena_printf(&rig->arena, "s%d", n_small++), NULL, 1, "", "");
        rig_pass(rig, SECOND);
        if (second == 0)
            add_gang(rig, "g", 2, 4, "", "");
        if (named(rig, "g0")->node)
            return second;
        assert_null(named(rig, "g0")->nominated);
        vec_for_each (pod, &rig->pods) {
            if ((*pod)->name[0] == 's' && (*pod)->node && !(*pod)->gone) {
                rig_delete_pod(rig, *pod);
                break;
            }
        }
    }
    return most;
}

static void a_stream_of_small_pods_cannot_starve_it(UNUSED void **state)
{
    assert_in_range(seconds_in_a_stream(HOLDS_SOON, 40), 11, 25);
    assert_int_equal(seconds_in_a_stream("pluginConfig: [{name: Coscheduling, args: {holdAfter: never}}]", 40), 40);
}

static void a_gang_that_could_never_fit_holds_nothing(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(HOLDS_SOON);
    gpu_node(rig, "m", 4, "");
    struct stored_pod *web = gpu_pod(rig, "web", "m", 1, OF_DEPLOYMENT, "");
    gpu_pod(rig, "job", "m", 1, "", "");
    add_gang(rig, "g", 2, 2, "", "");
    rig_pass(rig, MINUTE);
    struct stored_pod *first = gpu_pod(rig, "first", NULL, 1, "", "");
    rig_settle(rig);
    assert_on(first, "m");

    rig_delete_pod(rig, web);
    struct stored_pod *second = gpu_pod(rig, "second", NULL, 1, "", "");
    rig_pass(rig, 20 * SECOND);
    assert_refused(named(rig, "g0"), "It holds the room that frees up");
    rig_delete_pod(rig, second);
    struct stored_pod *third = gpu_pod(rig, "third", NULL, 1, "", "");
    rig_settle(rig);
    assert_null(third->node);
    rig_delete_pod(rig, named(rig, "g1"));
    rig_pass(rig, SECOND);
    assert_on(third, "m");
}

static void a_hold_moves_on_from_a_pod_that_never_finishes(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(HOLDS_SOON);
    gpu_node(rig, "n1", 2, "");
    gpu_node(rig, "n2", 2, "");
    gpu_node(rig, "n3", 2, "");
    gpu_pod(rig, "notebook", "n1", 1, "creationTimestamp: '2020-01-01T00:00:00Z'", "");
    gpu_pod(rig, "s0", "n2", 1, "creationTimestamp: '2021-01-01T00:00:00Z'", "");
    gpu_pod(rig, "s1", "n2", 1, "creationTimestamp: '2021-01-01T00:00:00Z'", "");
    add_gang(rig, "g", 2, 2, "", "");
    rig_pass(rig, 3 * MINUTE);
    rig_delete_pod(rig, named(rig, "s0"));
    struct stored_pod *next = gpu_pod(rig, "s2", NULL, 1, "", "");
    rig_settle(rig);
    assert_on(next, "n1");
    rig_delete_pod(rig, named(rig, "s1"));
    rig_settle(rig);
    assert_started(rig, "g");
}

static void a_failed_binding_keeps_its_room(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    add_gang(rig, "g", 2, 1, "", "");
    struct stored_pod *other = gpu_pod(rig, "x", NULL, 1, "", "");
    rig_step(rig);
    rig_serve(rig, rig_take(rig, ACTION_BIND));
    rig->bind_status = 403;
    rig_pass(rig, MINUTE);
    assert_in_range(rig->n_attempts, 1, 60);
    rig->bind_status = 0;
    rig_pass(rig, 10 * SECOND);
    assert_started(rig, "g");
    assert_null(other->node);
}

static void a_lost_members_room_is_kept_for_a_while(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    add_gang(rig, "g", 2, 1, "", "");
    struct stored_pod *other = gpu_pod(rig, "x", NULL, 1, "", "");
    rig_settle(rig);
    rig_delete_pod(rig, named(rig, "g1"));
    rig_pass(rig, 3 * SECOND);
    gpu_pod(rig, "g2", NULL, 1, in_gang(rig, "g", 2, ""), "");
    rig_pass(rig, 10 * SECOND);
    assert_places(rig, "g", "m m");

    rig_delete_pod(rig, named(rig, "g2"));
    rig_pass(rig, 6 * SECOND);
    assert_on(other, "m");
}

static void a_half_started_gang_goes_before_older_work(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "m", 2, "");
    struct stored_pod *older = gpu_pod(rig, "a", NULL, 1, "", "");
    gpu_pod(rig, "g0", "m", 1, in_gang(rig, "g", 2, ""), "");
    gpu_pod(rig, "g1", NULL, 1, in_gang(rig, "g", 2, ""), "");
    rig_settle(rig);
    assert_started(rig, "g");
    assert_null(older->node);
}

static void of_two_half_started_gangs_one_gives_way(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create(HOLDS_SOON);
    gpu_node(rig, "m", 2, "");
    for (const char *const *gang = NAMES("a", "b"); *gang; gang++) {
        gpu_pod(rig, arena_printf(&rig->arena, "%s0", *gang), "m", 1, in_gang(rig, *gang, 2, ""), "");
        gpu_pod(rig, arena_printf(&rig->arena, "%s1", *gang), NULL, 1, in_gang(rig, *gang, 2, ""), "");
    }
    rig_pass(rig, 9 * SECOND);
    assert_string_equal(reap(rig), "");
    rig_pass(rig, 2 * SECOND);
    assert_string_equal(reap(rig), "b0");
    assert_started(rig, "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nobody_is_evicted_unless_all_then_fit),
        cmocka_unit_test(a_gang_does_not_evict_its_only_company_if_that_would_come_back),
        cmocka_unit_test(victims_that_exit_one_by_one_cause_no_more_evictions),
        cmocka_unit_test(shapes_that_pack_only_one_way_preempt),
        cmocka_unit_test(shapes_that_pack_only_one_way_hold),
        cmocka_unit_test(a_hold_leaves_what_a_gang_has_evicted_for_even_if_a_member_joins),
        cmocka_unit_test(a_nominee_under_a_quota_goes_on_waiting_for_its_victim_beside_a_hold),
        cmocka_unit_test(after_a_restart_an_old_gang_goes_before_older_pods),
        cmocka_unit_test(a_member_that_succeeded_is_not_lost),
        cmocka_unit_test(none_is_bound_until_every_volume_is),
        cmocka_unit_test(members_on_several_nodes_may_share_a_new_volume),
        cmocka_unit_test(a_loose_pod_goes_before_a_running_gang),
        cmocka_unit_test(a_loose_pod_goes_before_a_running_gang_on_its_node),
        cmocka_unit_test(a_gang_can_spare_only_what_it_has_past_its_minimum),
        cmocka_unit_test(one_gang_is_broken_rather_than_three),
        cmocka_unit_test(a_veto_counts_the_victims_on_every_node),
        cmocka_unit_test(preemption_keeps_to_the_cheapest_rack),
        cmocka_unit_test(a_stream_of_small_pods_cannot_starve_it),
        cmocka_unit_test(a_gang_that_could_never_fit_holds_nothing),
        cmocka_unit_test(a_hold_moves_on_from_a_pod_that_never_finishes),
        cmocka_unit_test(a_failed_binding_keeps_its_room),
        cmocka_unit_test(a_lost_members_room_is_kept_for_a_while),
        cmocka_unit_test(a_half_started_gang_goes_before_older_work),
        cmocka_unit_test(of_two_half_started_gangs_one_gives_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a reservation covers, how long it lasts, and that nobody evicts for ever. */
#include "core/teams.h"

#define format(rig, ...) arena_printf(&(rig)->arena, __VA_ARGS__)
#define TERM "topologyKey: zone, labelSelector: {matchLabels: {app: x}}"
#define REQUIRED(kind) "affinity: {" kind ": {requiredDuringSchedulingIgnoredDuringExecution: [{" TERM "}]}}"
#define X "labels: {app: x}"
#define HIGH "priority: 9, "

static void what_was_evicted_for_outlasts_a_refused_binding(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; i < 2; i++) {
        gpu_node(rig, format(rig, "n%d", i), 4, "");
        gpu_pod(rig, format(rig, "old%d", i), format(rig, "n%d", i), 4, "", "");
    }
    add_gang(rig, "g", 2, 4, "", HIGH);
    rig_settle(rig);
    struct stored_pod *replacement = gpu_pod(rig, "low", NULL, 4, "", "");
    rig->bind_status = 403;
    assert_string_equal(reap(rig), "old0 old1");
    rig_pass(rig, MINUTE);
    assert_int_equal(rig->cache->reservations.count, 2);
    assert_non_null(named(rig, "g0")->nominated);
    assert_refused(replacement, "Insufficient");
    rig->bind_status = 0;
    rig_pass(rig, 11 * SECOND);
    assert_started(rig, "g");
    assert_int_equal(rig->cache->reservations.count, 0);
}

static struct rig *zone_with_a_victim(void)
{
    struct rig *rig = rig_create("");
    gpu_node(rig, "n1", 4, "zone: a");
    gpu_node(rig, "n2", 2, "zone: a");
    gpu_pod(rig, "low", "n1", 4, "", "");
    return rig;
}

static void a_reservation_covers_anti_affinity_in_the_whole_domain(UNUSED void **state)
{
    for (int is_own = 0; is_own < 2; is_own++) {
        cleanup_rig struct rig *rig = zone_with_a_victim();
        struct stored_pod *high =
            gpu_pod(rig, "high", NULL, 4, is_own ? "" : X, is_own ? HIGH REQUIRED("podAntiAffinity") : HIGH);
        rig_settle(rig);
        struct stored_pod *lesser =
            gpu_pod(rig, "lesser", NULL, 1, is_own ? X : "", is_own ? "" : REQUIRED("podAntiAffinity"));
        rig_settle(rig);
        assert_refused(lesser, "1 node(s) were in a topology domain that is reserved for another pod");
        rig_delete_pod(rig, high);
        rig_settle(rig);
        assert_on(lesser, "n2");
    }
}

static void a_victims_replacement_does_not_undo_the_spread_that_it_was_evicted_for(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "a", 4, "zone: a");
    gpu_node(rig, "b", 4, "zone: b");
    gpu_pod(rig, "full", "b", 4, "", "priority: 99");
    gpu_pod(rig, "low", "a", 1, X, "");
    struct stored_pod *high =
        gpu_pod(rig, "high", NULL, 1, X,
                HIGH "topologySpreadConstraints: [{" TERM ", maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]");
    rig_step(rig);
    struct stored_pod *again = gpu_pod(rig, "again", NULL, 1, X, "");
    rig_step(rig);
    assert_int_equal(rig->cache->n_assumed, 0);
    rig_settle(rig);
    assert_string_equal(reap(rig), "low");
    assert_on(high, "a");
    assert_on(again, "a");
}

static void a_preemptor_does_not_count_on_anothers_victim(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; i < 2; i++) {
        gpu_node(rig, format(rig, "n%d", i), 1, "zone: a");
        gpu_pod(rig, format(rig, "x%d", i), format(rig, "n%d", i), 1, X, "");
        gpu_pod(rig, format(rig, "p%d", i), NULL, 1, "", HIGH REQUIRED("podAffinity"));
    }
    rig_settle(rig);
    assert_int_equal(strlen(reap(rig)), strlen("x0"));
    assert_non_null(named(rig, "p0")->node);
    assert_null(named(rig, "p1")->node);
}

/* Another scheduler, which ignores the nomination, fills the room each time. */
static void a_pod_that_keeps_losing_its_room_waits_before_it_evicts_again(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    gpu_node(rig, "n0", 1, "");
    struct stored_pod *high = NULL, *theirs = NULL;
    for (int i = 0; i < 5; i++) {
        if (theirs)
            rig_delete_pod(rig, theirs);
        theirs = gpu_pod(rig, format(rig, "theirs%d", i), "n0", 1, "", "schedulerName: other");
        high = high ? high : gpu_pod(rig, "high", NULL, 1, "", HIGH);
        rig_pass(rig, 11 * SECOND);
        assert_int_equal(theirs->is_victim, i < 4);
    }
    assert_refused(high, "preemption: it has evicted pods 4 times and not started, so it waits 60s");
    rig_pass(rig, MINUTE);
    assert_true(theirs->is_victim);
}

static void each_profile_keeps_a_lost_members_room_for_its_own_time(UNUSED void **state)
{
    cleanup_rig struct rig *rig =
        rig_create("}, {schedulerName: second, pluginConfig: [{name: Coscheduling, args: {replacementWait: 0s}}]");
    gpu_node(rig, "n0", 4, "");
    add_gang(rig, "g", 2, 2, "", "schedulerName: second");
    rig_settle(rig);
    struct stored_pod *other = gpu_pod(rig, "other", NULL, 2, "", "");
    rig_delete_pod(rig, named(rig, "g0"));
    rig_settle(rig);
    assert_on(other, "n0");
}

static int64_t work_to_place_beside(int n_nominees)
{
    cleanup_rig struct rig *rig = rig_create("");
    for (int i = 0; i < 300; i++) {
        gpu_node(rig, format(rig, "n%d", i), 4, "");
        struct stored_pod *nominee =
            gpu_pod(rig, format(rig, "nominee%d", i), NULL, 1, "", HIGH "schedulingGates: [{name: g}]");
        nominee->nominated = i < n_nominees ? format(rig, "n%d", i) : NULL;
        rig_show(rig, nominee);
    }
    for (int i = 0; i < 100; i++)
        gpu_pod(rig, format(rig, "p%d", i), NULL, 3, "", "");
    int64_t before = rig->cache->work;
    rig_settle(rig);
    assert_started(rig, "p");
    return rig->cache->work - before;
}

static void reserved_nodes_are_filtered_with_the_others(UNUSED void **state)
{
    assert_true(work_to_place_beside(300) < work_to_place_beside(0) * 3 / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_evicted_for_outlasts_a_refused_binding),
        cmocka_unit_test(a_reservation_covers_anti_affinity_in_the_whole_domain),
        cmocka_unit_test(a_victims_replacement_does_not_undo_the_spread_that_it_was_evicted_for),
        cmocka_unit_test(a_preemptor_does_not_count_on_anothers_victim),
        cmocka_unit_test(a_pod_that_keeps_losing_its_room_waits_before_it_evicts_again),
        cmocka_unit_test(each_profile_keeps_a_lost_members_room_for_its_own_time),
        cmocka_unit_test(reserved_nodes_are_filtered_with_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

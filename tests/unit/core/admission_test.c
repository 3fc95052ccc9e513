/* Which of Volcano's PodGroups are admitted, and what their statuses and their Queues' say. */
#include "cache/admissions.h"
#include "core/rig.h"

#include "base/atom.h"

#define REPLACING "pluginConfig: [{name: PodGroupAdmission, args: {replaceVolcano: true}}]"
#define CPU(count) "minResources: {cpu: " #count "}"

/* With 10 cores. */
static struct rig *create(const char *profile)
{
    struct rig *rig = rig_create(profile);
    rig_node(rig, "node", "cpu: 10", "", "");
    rig_put(rig, KIND_PRIORITY_CLASS, "{metadata: {name: high}, value: 100}");
    return rig;
}

static void put_queue(struct rig *rig, const char *name, const char *spec)
{
    rig_put(rig, KIND_QUEUE, "{metadata: {name: %s, uid: %s, resourceVersion: '%u'}, spec: {%s}}", name, name,
            ++rig->version, spec);
}

static void put_group(struct rig *rig, const char *name, const char *spec, const char *status)
{
    rig_put(rig, KIND_VOLCANO_POD_GROUP,
            "{metadata: {name: %s, namespace: default, uid: %s, resourceVersion: '%u'}, spec: {%s}, status: {%s}}",
            name, name, ++rig->version, spec, status);
}

static struct stored_pod *add_member(struct rig *rig, const char *group, const char *requests, const char *spec)
{
    return rig_pod(rig, arena_printf(&rig->arena, "%s-%u", group, rig->pods.count), requests,
                   arena_printf(&rig->arena, "annotations: {" ANNOTATION_VOLCANO_GROUP ": %s}", group), spec);
}

static const char *outcome(struct rig *rig, const char *name)
{
    rig_settle(rig);
    const struct admission *admission = cache_find_admission(rig->cache, atom_find("default"), atom_find(name));
    return admission->is_admitted ? "admitted" : string_or(admission->obstacle, "undecided");
}

#define assert_admitted(rig, name) assert_string_equal(outcome(rig, name), "admitted")

static const char *written(struct rig *rig)
{
    text_free(&rig->patches);
    rig_pass(rig, SECOND);
    return text_string(&rig->patches);
}

static void a_promise_counts_against_the_queue_and_those_above_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_queue(rig, "department", "capability: {cpu: 8}");
    put_queue(rig, "a", "parent: department");
    put_queue(rig, "b", "parent: department");
    put_group(rig, "first", "queue: a, " CPU(6), "");
    assert_admitted(rig, "first");
    put_group(rig, "second", "queue: b, " CPU(3), "");
    struct stored_pod *pod = add_member(rig, "second", "cpu: 1", "");
    put_group(rig, "small", "queue: b, " CPU(2), "");
    put_group(rig, "free", "queue: b", "");
    assert_admitted(rig, "small");
    assert_admitted(rig, "free");
    assert_refused(pod, "(cpu: 3), with what is in use or promised, exceed the capability of queue department (8)");
    assert_string_equal(pod->reason, "QuotaExceeded");
    rig_delete(rig, KIND_VOLCANO_POD_GROUP, "default", "first");
    rig_settle(rig);
    assert_on(pod, "node"); /* No status has been written. */
}

static void groups_are_taken_by_queue_and_then_by_priority(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_queue(rig, "urgent", "priority: 1");
    put_group(rig, "a", CPU(8), "");
    put_group(rig, "b", "priorityClassName: high, " CPU(8), "");
    put_group(rig, "c", "queue: urgent, " CPU(8), "");
    assert_admitted(rig, "c");
    rig_delete(rig, KIND_VOLCANO_POD_GROUP, "default", "c");
    assert_admitted(rig, "b");
    assert_contains(outcome(rig, "a"), "1.2 times what the cluster has (10)");
}

static void a_guarantee_is_not_promised_to_others(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_queue(rig, "owner", "guarantee: {resource: {cpu: 4}}");
    put_group(rig, "g", CPU(7), "");
    assert_contains(outcome(rig, "g"), "guarantees leave to queue default (6)");
    put_queue(rig, "owner", "guarantee: {resource: {cpu: 3}}");
    assert_admitted(rig, "g");
}

static void a_group_waits_for_its_queue_to_exist(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_group(rig, "g", "queue: team", "");
    assert_contains(outcome(rig, "g"), "queue team does not exist");
    assert_contains(written(rig), "\"phase\":\"Pending\"");
    put_queue(rig, "team", "");
    assert_contains(written(rig), "\"phase\":\"Inqueue\"");
}

static void a_group_larger_than_the_cluster_is_told_so(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_group(rig, "huge", CPU(13), "");
    assert_contains(outcome(rig, "huge"), "(cpu: 13) exceed 1.2 times what the cluster has (10); if an autoscaler");
    rig_node(rig, "added", "cpu: 1", "", "");
    assert_admitted(rig, "huge");

    cleanup_rig struct rig *growing =
        create("pluginConfig: [{name: PodGroupAdmission, args: {replaceVolcano: true, limitToCluster: false}}]");
    put_group(growing, "huge", CPU(1000), "");
    assert_admitted(growing, "huge");
}

static void what_a_resource_quota_counts_is_no_resource(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create("");
    put_group(rig, "g", "minResources: {cpu: 1, pods: 1, count/pods: 1, requests.cpu: 1, limits.example.com/gpu: 1}",
              "");
    struct stored_pod *pod = add_member(rig, "g", "cpu: 1", "");
    rig_settle(rig);
    assert_on(pod, "node");
}

static void fill(struct rig *rig, const char *spec)
{
    put_group(rig, "full", spec, "");
    for (int i = 0; i < 5; i++)
        add_member(rig, "full", "cpu: 2", "");
    rig_settle(rig);
    assert_int_equal(rig_cpu_charged(rig, "node"), 10000);
}

static void a_group_is_admitted_to_preempt_what_is_elastic(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    fill(rig, CPU(2));
    put_group(rig, "g", "priorityClassName: high, " CPU(4), "");
    struct stored_pod *pod = add_member(rig, "g", "cpu: 4", "");
    rig_settle(rig);
    assert_non_null(pod->nominated);
}

static void a_group_within_its_share_is_admitted_to_a_full_cluster(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_queue(rig, "team", "");
    fill(rig, CPU(10));
    put_group(rig, "greedy", "queue: team, " CPU(6), "");
    assert_contains(outcome(rig, "greedy"), "1.2 times");
    put_group(rig, "g", "queue: team, " CPU(4), "");
    assert_admitted(rig, "g");
    struct stored_pod *pod = add_member(rig, "g", "cpu: 4", "");
    rig_settle(rig);
    assert_non_null(pod->nominated);
}

static void a_standby_follows_the_phases_and_keeps_to_them_once_it_leads(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    scheduler_set_standby(rig->scheduler, true);
    put_queue(rig, "default", "");
    put_group(rig, "first", "priorityClassName: high, " CPU(8), "");
    put_group(rig, "second", CPU(8), "");
    assert_string_equal(written(rig), "");
    put_group(rig, "second", CPU(8), "phase: Inqueue");
    scheduler_set_standby(rig->scheduler, false);
    assert_admitted(rig, "second");
    assert_contains(outcome(rig, "first"), "not admitted");
}

static void a_group_that_has_lost_its_pods_takes_its_turn_again(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_group(rig, "low", CPU(8), "");
    struct stored_pod *pod = add_member(rig, "low", "cpu: 8", "");
    assert_contains(written(rig), "\"phase\":\"Running\"");
    put_group(rig, "high", "priorityClassName: high, " CPU(8), "");
    assert_contains(outcome(rig, "high"), "not admitted");
    rig_delete_pod(rig, pod);
    assert_admitted(rig, "high");
    assert_contains(outcome(rig, "low"), "not admitted");
}

static void beside_volcano_only_groups_with_pods_of_ours_are_written(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create("");
    put_queue(rig, "default", "");
    put_group(rig, "empty", "", "");
    put_group(rig, "theirs", CPU(8), "phase: Inqueue");
    add_member(rig, "theirs", "cpu: 8", "schedulerName: volcano");
    assert_string_equal(written(rig), "");
    put_group(rig, "ours", CPU(8), "");
    add_member(rig, "ours", "cpu: 8", "");
    assert_contains(written(rig), "podgroups/ours {");
    assert_contains(rig->patches.bytes, "\"phase\":\"Pending\"");
}

static void a_half_started_group_that_does_not_fit_is_unknown(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create("");
    put_group(rig, "g", "minMember: 2", "");
    rig_resident(rig, "bound", "node", "cpu: 6", "annotations: {" ANNOTATION_VOLCANO_GROUP ": g}", "");
    add_member(rig, "g", "cpu: 6", "");
    assert_contains(written(rig), "\"phase\":\"Unknown\"");
    assert_contains(rig->patches.bytes, "NotEnoughResources");
}

static void a_new_group_costs_the_same_however_many_there_are(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    int64_t work = 0;
    for (int i = 0; i < 300; i++) {
        work = rig->cache->work;
        put_group(rig, arena_printf(&rig->arena, "g%d", i), "minResources: {cpu: 100m}", "");
        rig_step(rig);
    }
    assert_in_range(rig->cache->work - work, 1, 200);
}

static void a_status_that_another_writer_undoes_is_written_ever_less_often(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    int n_writes = 0;
    for (int second = 0; second < 60; second++) {
        put_group(rig, "g", CPU(13), "phase: Pending");
        n_writes += strstr(written(rig), "podgroups/g ") != NULL;
    }
    assert_in_range(n_writes, 2, 7);
}

static void a_group_is_checked_again_once_its_class_exists(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_queue(rig, "team", "");
    fill(rig, CPU(10));
    put_group(rig, "g", "priorityClassName: late, " CPU(4), "");
    assert_contains(outcome(rig, "g"), "1.2 times");
    rig_put(rig, KIND_PRIORITY_CLASS, "{metadata: {name: late}, value: 100}");
    assert_contains(outcome(rig, "g"), "leave to queue default");
}

/* As an operator does it, each group gets its pod once it is admitted. Each small one runs for two minutes. */
static void small_groups_do_not_starve_a_large_one(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    struct stored_pod *small[20] = { 0 }, *large[2] = { 0 };
    for (int minute = 0; minute < 20 && !(large[0] && large[0]->node); minute++) {
        const char *name = arena_printf(&rig->arena, "small%02d", minute);
        put_group(rig, name, CPU(3), "");
        if (string_equals(outcome(rig, name), "admitted"))
            small[minute] = add_member(rig, name, "cpu: 3", "");
        rig_settle(rig);
        if (minute >= 2 && small[minute - 2]) {
            rig_delete_pod(rig, small[minute - 2]);
            rig_delete(rig, KIND_VOLCANO_POD_GROUP, "default", arena_printf(&rig->arena, "small%02d", minute - 2));
        }
        if (minute == 0) {
            put_group(rig, "large", "minMember: 2, " CPU(10), "");
            put_group(rig, "huge", CPU(13), "");
        }
        if (!large[0] && string_equals(outcome(rig, "large"), "admitted"))
            for (int i = 0; i < 2; i++)
                large[i] = add_member(rig, "large", "cpu: 5", "");
        rig_pass(rig, MINUTE);
    }
    assert_non_null(large[0]);
    assert_on(large[0], "node");
    assert_contains(outcome(rig, "huge"), "not admitted");
    put_group(rig, "next", CPU(3), "");
    assert_contains(outcome(rig, "next"), "not admitted");
}

static void only_an_overtaken_group_is_admitted_without_a_promise(UNUSED void **state)
{
    cleanup_rig struct rig *rig = create(REPLACING);
    put_group(rig, "a", CPU(6), "");
    put_group(rig, "b", CPU(6), "");
    assert_admitted(rig, "a");
    rig_pass(rig, 10 * MINUTE);
    put_group(rig, "urgent", "priorityClassName: high, " CPU(1), "");
    assert_contains(outcome(rig, "b"), "not admitted");
    put_group(rig, "c", CPU(1), "");
    assert_admitted(rig, "b");
    put_group(rig, "d", CPU(2), "");
    assert_admitted(rig, "d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_promise_counts_against_the_queue_and_those_above_it),
        cmocka_unit_test(groups_are_taken_by_queue_and_then_by_priority),
        cmocka_unit_test(a_guarantee_is_not_promised_to_others),
        cmocka_unit_test(a_group_waits_for_its_queue_to_exist),
        cmocka_unit_test(a_group_larger_than_the_cluster_is_told_so),
        cmocka_unit_test(what_a_resource_quota_counts_is_no_resource),
        cmocka_unit_test(a_group_is_admitted_to_preempt_what_is_elastic),
        cmocka_unit_test(a_group_within_its_share_is_admitted_to_a_full_cluster),
        cmocka_unit_test(a_standby_follows_the_phases_and_keeps_to_them_once_it_leads),
        cmocka_unit_test(a_group_that_has_lost_its_pods_takes_its_turn_again),
        cmocka_unit_test(beside_volcano_only_groups_with_pods_of_ours_are_written),
        cmocka_unit_test(a_half_started_group_that_does_not_fit_is_unknown),
        cmocka_unit_test(a_new_group_costs_the_same_however_many_there_are),
        cmocka_unit_test(a_status_that_another_writer_undoes_is_written_ever_less_often),
        cmocka_unit_test(a_group_is_checked_again_once_its_class_exists),
        cmocka_unit_test(small_groups_do_not_starve_a_large_one),
        cmocka_unit_test(only_an_overtaken_group_is_admitted_without_a_promise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

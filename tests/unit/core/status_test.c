/* When a PodGroup's status is written, and when it is not. */
#include "core/rig.h"

#define MEMBER "labels: {" LABEL_POD_GROUP ": g}"
#define OF_JOB(name) MEMBER ", ownerReferences: [{apiVersion: batch/v1, kind: Job, controller: true, name: " name "}]"
#define FINISHED "phase: Finished, succeeded: 1"

static void put_group(struct rig *rig, const char *status)
{
    rig_put(rig, KIND_POD_GROUP,
            "{metadata: {name: g, uid: g, resourceVersion: '%u'}, spec: {minMember: 1}, status: {%s}}", ++rig->version,
            status);
}

static struct stored_pod *add_member(struct rig *rig)
{
    return rig_resident(rig, "a", "node", "", MEMBER, "");
}

static void set_running(struct rig *rig, struct stored_pod *member)
{
    member->status = "phase: Running";
    rig_show(rig, member);
}

static int writes_within(struct rig *rig, int64_t duration)
{
    text_free(&rig->patches);
    rig_pass(rig, duration);
    int count = 0;
    for (const char *next = text_string(&rig->patches); (next = strstr(next, "/podgroups/g/status")); next++)
        count++;
    return count;
}

static void an_outcome_stays_when_the_finished_pods_are_deleted(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, "");
    rig_put(rig, KIND_FINISHED_MEMBER,
            "{metadata: {name: a, " MEMBER "}, spec: {schedulerName: berth}, status: {phase: Succeeded}}");
    assert_int_equal(writes_within(rig, SECOND), 1);
    assert_contains(rig->patches.bytes, "Finished");
    put_group(rig, FINISHED);
    rig_delete(rig, KIND_FINISHED_MEMBER, NULL, "a");
    assert_int_equal(writes_within(rig, MINUTE), 0);
}

static void assert_phase(struct rig *rig, const char *phase)
{
    assert_true(writes_within(rig, SECOND) > 0);
    assert_contains(rig->patches.bytes, phase);
}

static void finish(struct rig *rig, const char *name, const char *metadata, const char *phase)
{
    rig_put(rig, KIND_FINISHED_MEMBER,
            "{metadata: {name: %s, uid: %s, %s}, spec: {schedulerName: berth}, status: {phase: %s}}", name, name,
            metadata, phase);
}

static void a_group_runs_again_once_its_failed_member_is_replaced(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, "");
    finish(rig, "failed", OF_JOB("job"), "Failed");
    assert_phase(rig, "Failed");
    struct stored_pod *replacement = rig_resident(rig, "a", "node", "", OF_JOB("job"), "");
    assert_phase(rig, "Scheduling");
    set_running(rig, replacement);
    assert_phase(rig, "Running");
}

static void an_earlier_run_does_not_decide_the_phase(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, "");
    finish(rig, "old", OF_JOB("monday"), "Succeeded");
    assert_phase(rig, "Finished");
    struct stored_pod *member = rig_resident(rig, "a", "node", "", OF_JOB("tuesday"), "");
    set_running(rig, member);
    assert_phase(rig, "Running");
    rig_delete_pod(rig, member);
    finish(rig, "a", OF_JOB("tuesday"), "Failed");
    assert_phase(rig, "Failed");
}

static void nothing_is_written_until_finished_pods_are_listed(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_configure("");
    rig->unlisted = KIND_BIT(KIND_FINISHED_MEMBER);
    rig_start(rig);
    put_group(rig, "");
    assert_int_equal(writes_within(rig, MINUTE), 0);
    scheduler_view_current(rig->scheduler, KIND_FINISHED_MEMBER);
    assert_int_equal(writes_within(rig, 2 * SECOND), 1);
}

static void a_slow_write_is_the_only_one_in_flight(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, "");
    struct stored_pod *member = add_member(rig);
    rig->now += SECOND;
    rig_step(rig);
    struct action *slow = rig_take(rig, ACTION_REQUEST);
    set_running(rig, member);
    assert_int_equal(writes_within(rig, MINUTE), 0);
    rig_answer(slow, 200);
    assert_int_equal(writes_within(rig, SECOND), 1);
    assert_contains(rig->patches.bytes, "Running");
}

static void another_writer_is_corrected_ever_more_slowly_but_news_is_not_held_up(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, "");
    assert_int_equal(writes_within(rig, 500 * MILLISECOND), 1);
    for (int64_t pause = 2 * SECOND; pause <= 8 * SECOND; pause *= 2) {
        put_group(rig, "phase: Unknown");
        assert_int_equal(writes_within(rig, pause - MILLISECOND), 0);
        assert_int_equal(writes_within(rig, MILLISECOND), 1);
        assert_contains(rig->patches.bytes, "Pending");
    }
    put_group(rig, "phase: Unknown");
    assert_int_equal(writes_within(rig, SECOND), 0);
    add_member(rig);
    assert_int_equal(writes_within(rig, SECOND), 1);
    assert_contains(rig->patches.bytes, "Scheduling");
}

static void a_standby_writes_only_the_latest_status_once_it_leads(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    scheduler_set_standby(rig->scheduler, true);
    put_group(rig, "");
    struct stored_pod *member = add_member(rig);
    assert_int_equal(writes_within(rig, MINUTE), 0);
    set_running(rig, member);
    scheduler_set_standby(rig->scheduler, false);
    assert_int_equal(writes_within(rig, MINUTE), 1);
    assert_contains(rig->patches.bytes, "Running");
}

static void a_deleted_group_gets_no_write(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    put_group(rig, "");
    rig_delete(rig, KIND_POD_GROUP, NULL, "g");
    add_member(rig);
    assert_int_equal(writes_within(rig, MINUTE), 0);
}

static void a_disabled_plugin_writes_nothing(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("plugins: {multiPoint: {disabled: [{name: PodGroupStatus}]}}");
    put_group(rig, "");
    assert_int_equal(writes_within(rig, MINUTE), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outcome_stays_when_the_finished_pods_are_deleted),
        cmocka_unit_test(a_group_runs_again_once_its_failed_member_is_replaced),
        cmocka_unit_test(an_earlier_run_does_not_decide_the_phase),
        cmocka_unit_test(nothing_is_written_until_finished_pods_are_listed),
        cmocka_unit_test(a_slow_write_is_the_only_one_in_flight),
        cmocka_unit_test(another_writer_is_corrected_ever_more_slowly_but_news_is_not_held_up),
        cmocka_unit_test(a_standby_writes_only_the_latest_status_once_it_leads),
        cmocka_unit_test(a_deleted_group_gets_no_write),
        cmocka_unit_test(a_disabled_plugin_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

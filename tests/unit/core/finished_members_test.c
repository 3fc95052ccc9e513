/* Which finished pods stand in for members of a gang. */
#include "core/rig.h"

#define IN_GROUP(name) "labels: {" LABEL_POD_GROUP ": " name "}"
#define LABELLED "labels: {" LABEL_GANG_NAME ": g, " LABEL_GANG_MINIMUM ": '3'}"
#define OWNED_BY(name, uid) \
    ", ownerReferences: [{apiVersion: batch/v1, kind: Job, controller: true, name: " name ", uid: '" uid "'}]"
#define AT(hour) "'2020-01-01T0" #hour ":00:00Z'"
#define MEMBER IN_GROUP("g") OWNED_BY("job", "1")
#define OTHER IN_GROUP("g") OWNED_BY("other", "2")
#define SUCCEEDED "phase: Succeeded"
#define SUCCEEDED_AT(hour) SUCCEEDED ", containerStatuses: [{state: {terminated: {finishedAt: " AT(hour) "}}}]"

/* The minimum is 3. Finished pods were created at 1 o'clock, and the members at 2. */
static const struct row {
    const char *name, *member, *finished, *status;
    int n_members, n_finished;
    uint32_t count;
} rows[] = {
    { "those of the same controller count", MEMBER, MEMBER, SUCCEEDED_AT(1), 1, 4, 4 },
    { "not if they failed", MEMBER, MEMBER, "phase: Failed", 1, 1, 0 },
    { "another Job's of this run count", MEMBER, OTHER, SUCCEEDED_AT(3), 3, 4, 4 },
    { "not a run that was over", MEMBER, OTHER, SUCCEEDED_AT(1), 1, 3, 0 },
    { "not one that ended as this began", MEMBER, OTHER, SUCCEEDED_AT(2), 1, 3, 0 },
    { "not an older one that does not say when it ended", MEMBER, OTHER, SUCCEEDED, 1, 3, 0 },
    { "too few for a run stand in for absent members", MEMBER, OTHER, SUCCEEDED_AT(1), 2, 2, 1 },
    { "but not for members that exist", MEMBER, OTHER, SUCCEEDED_AT(1), 3, 2, 0 },
    { "not those of a replaced Job", MEMBER, IN_GROUP("g") OWNED_BY("job", "0"), SUCCEEDED_AT(3), 1, 1, 0 },
    { "without a uid, the name decides", IN_GROUP("g") OWNED_BY("job", ""), MEMBER, SUCCEEDED_AT(1), 1, 4, 4 },
    { "pods without a controller count", IN_GROUP("g"), IN_GROUP("g"), SUCCEEDED_AT(3), 1, 3, 3 },
    { "not if their run was over", IN_GROUP("g"), IN_GROUP("g"), SUCCEEDED_AT(1), 1, 3, 0 },
    { "not another group's", MEMBER, IN_GROUP("h") OWNED_BY("job", "1"), SUCCEEDED, 1, 1, 0 },
    { "not another namespace's", MEMBER, MEMBER ", namespace: other", SUCCEEDED, 1, 1, 0 },
    { "not one being deleted", MEMBER, MEMBER ", deletionTimestamp: " AT(4), SUCCEEDED, 1, 1, 0 },
    { "a gang of labels has its own", LABELLED OWNED_BY("job", "1"), LABELLED OWNED_BY("job", "1"), SUCCEEDED, 1, 2,
      2 },
    { "and not a PodGroup's", LABELLED OWNED_BY("job", "1"), MEMBER, SUCCEEDED, 1, 1, 0 },
    { "a pod with both labels counts once", MEMBER,
      "labels: {" LABEL_POD_GROUP ": g, " LABEL_GANG_NAME ": g}" OWNED_BY("job", "1"), SUCCEEDED, 1, 1, 1 },
};

static struct rig *rig_with_group(void)
{
    struct rig *rig = rig_create("");
    rig_put(rig, KIND_POD_GROUP, "{metadata: {name: g}, spec: {minMember: 3}}");
    return rig;
}

static struct stored_pod *add_member(struct rig *rig, const char *name, const char *metadata)
{
    return rig_pod(rig, name, "", arena_printf(&rig->arena, "%s, creationTimestamp: " AT(2), metadata), "");
}

/* As each watch whose selector it matches would show it. */
static void add_finished(struct rig *rig, const char *name, const char *metadata, const char *status)
{
    for (enum kind kind = KIND_FINISHED_MEMBER; kind <= KIND_FINISHED_BY_LABEL; kind++)
        if (strstr(metadata, kind_info(kind)->label_selector))
            rig_put(rig, kind, "{metadata: {name: %s, uid: %s, creationTimestamp: " AT(1) ", %s}, status: {%s}}", name,
                    name, metadata, status);
}

static uint32_t succeeded(const struct rig *rig)
{
    return gang_succeeded(gang_of(cache_find_pod(rig->cache, "m0")));
}

static void check_row(void **state)
{
    const struct row *row = *state;
    for (int members_turn = 0; members_turn < 2; members_turn++) {
        cleanup_rig struct rig *rig = rig_with_group();
        for (int turn = 0; turn < 2; turn++) {
            for (int i = 0; turn == members_turn && i < row->n_members; i++)
                add_member(rig, arena_printf(&rig->arena, "m%d", i), row->member);
            for (int i = 0; turn != members_turn && i < row->n_finished; i++)
                add_finished(rig, arena_printf(&rig->arena, "done%d", i), row->finished, row->status);
        }
        assert_int_equal(succeeded(rig), row->count);
    }
}

static void a_member_counts_once_whichever_watch_is_first(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with_group();
    add_member(rig, "m0", MEMBER);
    struct stored_pod *early = add_member(rig, "early", MEMBER), *late = add_member(rig, "late", MEMBER);
    add_finished(rig, "early", MEMBER, SUCCEEDED);
    assert_int_equal(succeeded(rig), 0);
    rig_delete_pod(rig, early);
    rig_delete_pod(rig, late);
    assert_int_equal(succeeded(rig), 1);
    add_finished(rig, "late", MEMBER, SUCCEEDED);
    add_finished(rig, "unseen", MEMBER, SUCCEEDED);
    assert_int_equal(succeeded(rig), 3);
    add_member(rig, "unseen", MEMBER);
    assert_int_equal(succeeded(rig), 2);
    rig_delete(rig, KIND_FINISHED_MEMBER, NULL, "early");
    assert_int_equal(succeeded(rig), 1);
}

static void pods_that_finish_one_by_one_cost_the_same_each(UNUSED void **state)
{
    enum {
        N_PODS = 1000
    };
    for (int has_owner = 0; has_owner < 2; has_owner++) {
        cleanup_rig struct rig *rig = rig_with_group();
        const char *metadata = has_owner ? MEMBER : IN_GROUP("g");
        for (int i = 0; i <= N_PODS; i++)
            add_member(rig, arena_printf(&rig->arena, "m%d", i), metadata);
        int64_t before = rig->cache->work;
        for (uint32_t i = 1; i <= N_PODS; i++) {
            rig_delete_pod(rig, rig->pods.items[i]);
            add_finished(rig, rig->pods.items[i]->name, metadata, SUCCEEDED_AT(3));
            assert_int_equal(succeeded(rig), i);
        }
        assert_in_range(rig->cache->work - before, 1, 50 * N_PODS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_member_counts_once_whichever_watch_is_first),
        cmocka_unit_test(pods_that_finish_one_by_one_cost_the_same_each),
    };
    return run_rows(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}

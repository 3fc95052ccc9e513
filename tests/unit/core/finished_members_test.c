/* Which finished pods stand in for members of a gang. */
#include "core/rig.h"

#define IN_GROUP(name) "labels: {" LABEL_POD_GROUP ": " name "}"
#define OWNED_BY(name) ", ownerReferences: [{apiVersion: batch/v1, kind: Job, controller: true, name: " name "}]"
#define MEMBER IN_GROUP("g") OWNED_BY("job")

static const struct row {
    const char *name, *waiting, *finished, *phase;
    uint32_t count;
} rows[] = {
    { "one of the same controller counts", MEMBER, MEMBER, "Succeeded", 1 },
    { "not if it failed", MEMBER, MEMBER, "Failed", 0 },
    { "not another controller's", MEMBER, IN_GROUP("g") OWNED_BY("other"), "Succeeded", 0 },
    { "not another group's", MEMBER, IN_GROUP("h") OWNED_BY("job"), "Succeeded", 0 },
    { "not another namespace's", MEMBER, MEMBER ", namespace: other", "Succeeded", 0 },
    { "not without a controller", IN_GROUP("g"), IN_GROUP("g"), "Succeeded", 0 },
    { "not one being deleted", MEMBER, MEMBER ", deletionTimestamp: '2020-01-01T00:00:00Z'", "Succeeded", 0 },
    { "not one still known as unfinished", MEMBER, MEMBER ", uid: waiting", "Succeeded", 0 },
    { "not for a gang of labels alone", "labels: {" LABEL_GANG_NAME ": g}" OWNED_BY("job"), MEMBER, "Succeeded", 0 },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    cleanup_rig struct rig *rig = rig_create("");
    rig_pod(rig, "waiting", "", row->waiting, "");
    rig_put(rig, KIND_FINISHED_MEMBER, "{metadata: {name: done, %s}, status: {phase: %s}}", row->finished, row->phase);
    assert_int_equal(cache_count_succeeded(rig->cache, cache_find_pod(rig->cache, "waiting")->pod), row->count);
}

int main(void)
{
    return run_rows(rows, check_row);
}

/* Trials on the cache. */
#include "base/atom.h"
#include "core/rig.h"

static struct rig *rig_in_trial(struct trial *trial)
{
    struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 8", "", "");
    rig_resident(rig, "resident", "node", "cpu: 1", "", "");
    rig_pod(rig, "guest", "cpu: 2", "", "schedulerName: other");
    *trial = (struct trial){ .cache = rig->cache };
    trial_remove(trial, cache_find_pod(rig->cache, "resident"));
    trial_add(trial, cache_find_pod(rig->cache, "guest"), cache_find_node(rig->cache, atom_find("node")));
    assert_int_equal(rig_cpu_charged(rig, "node"), 2000);
    return rig;
}

static void rolling_back_restores_everything(UNUSED void **state)
{
    struct trial trial;
    cleanup_rig struct rig *rig = rig_in_trial(&trial);
    trial_roll_back(&trial);
    assert_int_equal(rig_cpu_charged(rig, "node"), 1000);
    assert_null(cache_find_pod(rig->cache, "guest")->node);
}

static void committing_assumes_the_added_and_returns_the_removed(UNUSED void **state)
{
    struct trial trial;
    cleanup_rig struct rig *rig = rig_in_trial(&trial);
    trial_commit(&trial);
    assert_int_equal(rig_cpu_charged(rig, "node"), 3000);
    assert_true(cache_find_pod(rig->cache, "guest")->assumed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rolling_back_restores_everything),
        cmocka_unit_test(committing_assumes_the_added_and_returns_the_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

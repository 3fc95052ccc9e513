/* Holds and backfill in seeded random clusters. `FIRST COUNT` on the command line runs other seeds than the usual. */
#include "core/audit.h"
#include "core/audit_holds.h"
#include "core/gang_world.h"

#define TICK (20 * SECOND)
#define PROFILE "pluginConfig: [{name: Coscheduling, args: {holdAfter: 20s, maxIdleHold: 1m}}]"

enum {
    CHANGES = 60,
    QUIET_TICKS = 30
};

static uint64_t first_seed, n_seeds = 16, seed;
static bool is_usual_run = true;

/* The kubelets' part. Each pod takes nearly all the time that it may. */
static bool end_pods_at_their_limits(struct world *world)
{
    struct rig *rig = world->rig;
    VEC(struct stored_pod *) ended = { 0 };
    struct census census = census_take(rig);
    vec_for_each (head, &census.heads)
        if (head->node && head_latest_end(head) <= sandbox_wall_time(&rig->sandbox) + TICK)
            vec_push(&ended, rig->pods.items[head->number]);
    census_free(&census);
    vec_for_each (pod, &ended)
        rig_delete_pod(rig, *pod);
    bool has_any = ended.count > 0;
    vec_free(&ended);
    return has_any;
}

static void tick(struct world *world, struct hold_audit *holds)
{
    if (end_pods_at_their_limits(world))
        holds->last_exit = world->rig->now;
    rig_pass(world->rig, TICK);
    assert_no_pod_delays_a_holder(world->rig, holds);
    assert_no_hold_idles_beyond_its_bound(world->rig, holds, TICK);
}

static void backfill_delays_no_holder_and_idle_room_is_bounded(UNUSED void **state)
{
    static struct audit audit;
    static struct hold_audit holds = { .max_idle = MINUTE };
    for (seed = first_seed; seed < first_seed + n_seeds; seed++) {
        cleanup_rig struct rig *rig = rig_create(PROFILE);
        audit_attach(rig, &audit);
        struct world world = gang_world_create(rig, seed, WITH_TIME_LIMITS);
        audit.is_plain = world.is_plain;
        /* Nothing leaves at first, so the bound is the configured one. */
        holds.last_exit = 0;
        for (int i = 0; i < 8; i++)
            gang_world_change(&world);
        for (int i = 0; i < QUIET_TICKS; i++)
            tick(&world, &holds);
        for (int i = 0; i < CHANGES; i++) {
            gang_world_change(&world);
            gang_world_reap(&world);
            holds.last_exit = rig->now;
            tick(&world, &holds);
        }
        map_free(&holds.idle);
    }
    assert_true(!is_usual_run || (holds.n_known_starts > 20 && holds.n_backfilled > 0 && holds.n_idle > 20));
}

static int name_the_seed(UNUSED void **state)
{
    if (seed < first_seed + n_seeds)
        print_error("The seed was %d.\n", (int)seed);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        is_usual_run = false;
        first_seed = strtoull(argv[1], NULL, 10);
        n_seeds = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(backfill_delays_no_holder_and_idle_room_is_bounded, name_the_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Holds and backfill in seeded random clusters. `FIRST COUNT` on the command line runs other seeds than the usual. */
#include "core/audit.h"
#include "core/audit_holds.h"
#include "core/gang_world.h"
#include "core/teams.h"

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

struct timed_pod {
    struct stored_pod *pod;
    int ticks_left;
    int64_t promised; /* The latest start that it was last given. */
};

typedef VEC(struct timed_pod) timed_pods;

/* Its limit is up to twice its run time. */
static void submit_job(struct world *world, timed_pods *pods)
{
    static const struct {
        int size, gpus;
    } shapes[] = { { 1, 1 }, { 1, 1 }, { 1, 2 }, { 1, 4 }, { 2, 2 }, { 2, 4 }, { 3, 4 } };
    struct rig *rig = world->rig;
    size_t shape = world_below(world, ARRAY_LEN(shapes));
    int size = shapes[shape].size, ticks = 2 + (int)world_below(world, 20);
    const char *job = arena_printf(&rig->arena, "j%u", pods->count);
    const char *limit =
        arena_printf(&rig->arena, "activeDeadlineSeconds: %d", (ticks + 1 + (int)world_below(world, ticks)) * 20);
    for (int i = 0; i < size; i++) {
        const char *name = arena_printf(&rig->arena, "%s-%d", job, i),
                   *metadata = size > 1 ? in_gang(rig, job, size, "") : "";
        vec_push(pods, (struct timed_pod){ gpu_pod(rig, name, NULL, shapes[shape].gpus, metadata, limit),
                                           .ticks_left = ticks });
    }
}

/* Returns how many pods wait. */
static unsigned follow_promises(struct rig *rig, timed_pods *pods)
{
    unsigned n_waiting = 0;
    vec_for_each (each, pods) {
        if (each->pod->node)
            continue;
        int64_t start = latest_start_of(each->pod->entry);
        if (each->promised && (start == 0 || start > each->promised || start < sandbox_wall_time(&rig->sandbox)))
            fail_msg("the latest start of %s has slipped: %s", each->pod->name, each->pod->message);
        each->promised = start;
        n_waiting++;
    }
    return n_waiting;
}

static void among_equals_a_latest_start_never_slips(UNUSED void **state)
{
    for (seed = first_seed; seed < first_seed + n_seeds; seed += 4) {
        cleanup_rig struct rig *rig = rig_create(PROFILE);
        struct world world = { .rig = rig, .random = seed };
        for (int i = 0; i < 5; i++)
            gpu_node(rig, arena_printf(&rig->arena, "n%d", i), 4, "");
        timed_pods pods = { 0 };
        for (int i = 0; i < 200; i++) {
            if (follow_promises(rig, &pods) < 12)
                submit_job(&world, &pods);
            vec_for_each (each, &pods)
                if (each->pod->node && !each->pod->gone && --each->ticks_left == 0)
                    rig_delete_pod(rig, each->pod);
            rig_pass(rig, TICK);
        }
        vec_free(&pods);
    }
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
        cmocka_unit_test_teardown(among_equals_a_latest_start_never_slips, name_the_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

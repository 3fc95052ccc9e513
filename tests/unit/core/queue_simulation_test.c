/* Seeded worlds of Queues and jobs. Run it with a first seed and a count to try more. */
#include "core/queues.h"
#include "framework/cycle.h"

enum {
    N_QUEUES = 6,
    N_DEPARTMENTS = 2, /* The first of the queues. */
    MOST_JOBS = 40,
    MOST_ROUNDS = 60
};

struct job {
    const char *name;
    int queue, minimum, gpus;
};

struct queue_world {
    struct rig *rig;
    uint64_t seed;
    struct {
        int parent; /* -1 for the root. */
        int capability, guarantee;
        bool is_reclaimable;
    } queues[N_QUEUES];
    struct job jobs[MOST_JOBS];
    int n_jobs, n_pods, n_gpus;
};

static uint64_t first_seed, n_seeds = 40, seed;
static unsigned n_reclaimed;

static bool has_holds(void)
{
    return seed % 4 == 2;
}

static int roll(struct queue_world *world, int bound)
{
    return (int)random_below(&world->seed, (uint64_t)bound);
}

static void change_queue(struct queue_world *world, int index)
{
    struct arena *arena = &world->rig->arena;
    __typeof__(*world->queues) *queue = &world->queues[index];
    queue->parent = index < N_DEPARTMENTS ? -1 : roll(world, N_DEPARTMENTS + 1) - 1;
    queue->capability = roll(world, 3) == 0 ? 2 + roll(world, 10) : 1000;
    queue->guarantee = index >= N_DEPARTMENTS && roll(world, 6) == 0 ? 1 + roll(world, 2) : 0;
    queue->is_reclaimable = roll(world, 8) > 0;
    const char *deserved = roll(world, 2) ? "" : arena_printf(arena, "example.com/gpu: %d", roll(world, 7));
    put_queue(world->rig, arena_printf(arena, "q%d", index),
              arena_printf(arena,
                           "parent: %s, weight: %d, priority: %d, reclaimable: %s, deserved: {%s}, "
                           "capability: {example.com/gpu: %d}, guarantee: {resource: {example.com/gpu: %d}}",
                           queue->parent < 0 ? "root" : arena_printf(arena, "q%d", queue->parent), 1 + roll(world, 3),
                           roll(world, 8) == 0, queue->is_reclaimable ? "true" : "false", deserved, queue->capability,
                           queue->guarantee));
}

static void add_member(struct queue_world *world, const struct job *job)
{
    struct rig *rig = world->rig;
    int cpus = seed % 3 == 0 ? (int)(job - world->jobs) * 2 % 5 : 0; /* In some worlds, two resources are scarce. */
    rig_resident(rig, arena_printf(&rig->arena, "%s%d", job->name, world->n_pods++), NULL,
                 arena_printf(&rig->arena, "example.com/gpu: %d, cpu: %d", job->gpus, cpus),
                 in_group(rig, job->name, ""), "");
}

static void submit(struct queue_world *world)
{
    struct job *job = &world->jobs[world->n_jobs];
    *job = (struct job){ arena_printf(&world->rig->arena, "j%dx", world->n_jobs++),
                         N_DEPARTMENTS + roll(world, N_QUEUES - N_DEPARTMENTS), 1 + roll(world, 2) * roll(world, 3),
                         1 + (roll(world, 4) == 0) };
    put_group(world->rig, job->name, arena_printf(&world->rig->arena, "q%d", job->queue), job->minimum);
    for (int left = job->minimum + roll(world, 4); left > 0; left--)
        add_member(world, job);
}

static const struct job *job_of(const struct queue_world *world, const struct stored_pod *pod)
{
    return &world->jobs[strtol(pod->name + 1, NULL, 10)];
}

static void finish(struct queue_world *world, const struct job *job)
{
    vec_for_each (pod, &world->rig->pods)
        if (!(*pod)->gone && job_of(world, *pod) == job)
            rig_delete_pod(world->rig, *pod);
}

struct recount {
    int used[N_QUEUES], demand[N_QUEUES], total;
};

static struct recount recount(const struct queue_world *world)
{
    struct recount sums = { 0 };
    vec_for_each (pod, &world->rig->pods) {
        const struct job *job = job_of(world, *pod);
        sums.total += !(*pod)->gone && (*pod)->node ? job->gpus : 0;
        for (int queue = job->queue; queue >= 0 && !(*pod)->gone; queue = world->queues[queue].parent) {
            sums.used[queue] += (*pod)->node ? job->gpus : 0;
            sums.demand[queue] += (*pod)->gone_by ? 0 : job->gpus;
        }
    }
    return sums;
}

static const struct quota *quota_of(const struct queue_world *world, int index)
{
    return cache_find_queue(world->rig->cache,
                            arena_atom(&world->rig->arena, arena_printf(&world->rig->arena, "q%d", index)));
}

/* Pods have only been placed since `before`. */
static void check_limits(const struct queue_world *world, const struct recount *before)
{
    const char *gpu = arena_atom(&world->rig->arena, "example.com/gpu");
    struct recount now = recount(world);
    int idle_guarantees = 0;
    bool has_passed_a_guarantee = false;
    for (int i = 0; i < N_QUEUES; i++) {
        assert_int_equal(quota_used(quota_of(world, i), gpu), now.used[i]);
        assert_int_equal(quota_demand(quota_of(world, i), gpu), now.demand[i]);
        assert_true(now.used[i] <= world->queues[i].capability || now.used[i] <= before->used[i]);
        int idle = world->queues[i].guarantee - now.used[i];
        idle_guarantees += idle > 0 ? idle : 0;
        has_passed_a_guarantee |= i >= N_DEPARTMENTS && idle < 0 && now.used[i] > before->used[i];
    }
    assert_true(!has_passed_a_guarantee || now.total + idle_guarantees <= world->n_gpus);
}

/* All priorities are equal, so each victim has gone for another Queue's share. */
static void replace_victim(struct queue_world *world, struct stored_pod *victim)
{
    const struct job *job = job_of(world, victim);
    assert_true(world->queues[job->queue].is_reclaimable);
    assert_true(job->minimum == 1 || count_running(world->rig, job->name) >= job->minimum);
    rig_delete_pod(world->rig, victim);
    add_member(world, job);
    n_reclaimed++;
}

/* Evictions must end, although every victim comes back. */
static void come_to_rest(struct queue_world *world)
{
    for (int round = 0, n_victims = 1; n_victims > 0; round++) {
        assert_true(round < MOST_ROUNDS);
        struct recount before = recount(world);
        rig_pass(world->rig, 11 * SECOND);
        check_limits(world, &before);
        n_victims = 0;
        for (uint32_t i = 0; i < world->rig->pods.count; i++) {
            struct stored_pod *pod = world->rig->pods.items[i];
            n_victims += !pod->gone && pod->gone_by;
            if (!pod->gone && pod->gone_by)
                replace_victim(world, pod);
        }
    }
}

static void check_at_rest(struct queue_world *world)
{
    /* A holder chooses again from time to time, which must not be taken for the effect of a wake-up. */
    for (int round = 0;
         has_holds() && scheduler_next_deadline(world->rig->scheduler) <= world->rig->sandbox.now + 11 * SECOND;
         round++) {
        assert_true(round < MOST_ROUNDS);
        come_to_rest(world);
    }
    for (const struct job *job = world->jobs; job < world->jobs + world->n_jobs; job++) {
        int running = count_running(world->rig, job->name);
        assert_true(running == 0 || running >= job->minimum);
    }
    vec_for_each (pod, &world->rig->pods)
        assert_true((*pod)->gone || (*pod)->node || (*pod)->message);
    const char *before = places(world->rig, "");
    if (roll(world, 4) == 0 && !has_holds()) /* Holds are planned afresh. */
        rig_restart(world->rig, roll(world, 2));
    else
        scheduler_wake_all(world->rig->scheduler);
    rig_pass(world->rig, 11 * SECOND);
    assert_string_equal(places(world->rig, ""), before);
}

static void limits_hold_and_evictions_end_and_nothing_sleeps_that_would_fit(UNUSED void **state)
{
    /* In these, room is reserved while a guarantee is idle, or a hold moves to the node of a later one. */
    static const uint64_t rare_seeds[] = { 85, 284, 287, 438 };
    for (uint64_t round = 0; round < n_seeds + ARRAY_LEN(rare_seeds); round++) {
        seed = round < n_seeds ? first_seed + round : rare_seeds[round - n_seeds];
        cleanup_rig struct rig *rig = rig_configure(
            has_holds() ? "pluginConfig: [{name: Coscheduling, args: {holdAfter: 0s, maxIdleHold: never}}]"
                        : "pluginConfig: [{name: Coscheduling, args: {holdAfter: never}}]");
        rig->config->scheduler.max_parked = 1000 * MINUTE; /* It would hide a lost wake-up. */
        rig_start(rig);
        struct queue_world world = { .rig = rig, .seed = seed };
        for (int i = 0; i < 3; i++, world.n_gpus += 4)
            rig_node(rig, arena_printf(&rig->arena, "m%d", i), "cpu: 8, example.com/gpu: 4", "", "");
        for (int i = N_QUEUES; i-- > 0;)
            change_queue(&world, i);
        while (world.n_jobs < MOST_JOBS / 2) {
            int choice = roll(&world, 10);
            if (choice < 5 || world.n_jobs == 0)
                submit(&world);
            else if (choice < 8)
                finish(&world, &world.jobs[roll(&world, world.n_jobs)]);
            else
                change_queue(&world, roll(&world, N_QUEUES));
            come_to_rest(&world);
            check_at_rest(&world);
            come_to_rest(&world);
        }
    }
    seed = UINT64_MAX;
    assert_true(n_seeds < 20 || n_reclaimed > n_seeds);
}

static int name_the_seed(UNUSED void **state)
{
    if (seed != UINT64_MAX)
        print_error("The seed was %d.\n", (int)seed);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        first_seed = strtoull(argv[1], NULL, 10);
        n_seeds = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(limits_hold_and_evictions_end_and_nothing_sleeps_that_would_fit, name_the_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

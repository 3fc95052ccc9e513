/* Gangs and quotas in seeded random clusters. `FIRST COUNT` on the command line runs other seeds than the usual. */
#include "core/audit.h"
#include "core/gang_rest.h"
#include "core/gang_world.h"
#include "core/simulation.h"

enum {
    STEPS = 700,
    CHANGES = 50,
    EPISODES = 12,
    STEPS_IN_EPISODE = 60
};

/* The usual run adds these, which reach rare cases. */
static const uint64_t rare_seeds[] = {
    972,                /* A plan works in one order only. */
    1644,  3910,        /* minResources are met only until the victims are replaced. */
    2548,               /* Members need the company of a pod that is leaving. */
    4030,  4586,        /* Nominations keep displacing each other. */
    6874,  7103,  7378, /* A hold covers what has been evicted for. */
    9252,               /* Two preemptors count on each other's victims. */
    57,                 /* Only another packing fits into the room of leaving pods. */
    112,                /* A gang and a pod recall each other. */
    842,                /* Members need the company of a victim's unbound siblings. */
    856,                /* A gang would evict while it is losing a member. */
    1086,               /* A paused search meets a pod that is backing off. */
    1232,               /* A member past the minimum becomes part of it while it prepares. */
    955,   3474,        /* Guarantees of two resources evict each other in a circle. */
    5540,               /* A pod's spread counts on the unbound siblings of its victim. */
    6024,               /* A pod changes its gang while it prepares. */
    9156,  11442,       /* The last minResources are given up. */
    10603,              /* A critical gang evicts for quota that the victim is guaranteed. */
    12375,              /* A gang is planned again once its victims at home are terminating. */
    11759, 16606,       /* A reservation comes to block fewer pods, without ending. */
    18638,              /* Members with a spread fit only after the others. */
    6475,               /* An equal's plain nomination would turn a reclaim into one too. */
    8923,               /* Only a smaller member stays within the quota. */
    11803,              /* The holds of several gangs keep moving, though not in every attempt. */
    15694,              /* Equal pods wake in the order of a map. */
    6516,               /* The pod that leads a paused search leaves its gang, and preempts alone. */
    2758,               /* A lower min leaves room for each member of a gang that has reclaimed, but not for all. */
    3086,               /* A gang's own hold uses up its quota's share. */
    5859,               /* Two reclaims count on the same victims' quota. */
    8291,  15944,       /* Members of unequal priority hold room, so each of two gangs outranks a part of the other. */
    11726,              /* A restart comes before the victim is deleted, and it has ceased to borrow. */
    21130,              /* A half-started gang with minResources holds for a member of lower priority. */
};

enum {
    N_RARE_WITHOUT_FEATURES = 10 /* The first of them. */
};

static uint64_t first_seed, n_seeds = 36, n_rare_seeds = ARRAY_LEN(rare_seeds), seed;
static bool is_usual_run = true, is_mid_run;
static struct audit audit;

static bool take_seed(uint64_t index)
{
    is_mid_run = index < n_seeds + n_rare_seeds;
    if (is_mid_run)
        seed = index < n_seeds ? first_seed + index : rare_seeds[index - n_seeds];
    if (index == 0)
        audit = (struct audit){ 0 };
    return is_mid_run;
}

#define for_each_seed() for (uint64_t seed_index = 0; take_seed(seed_index); seed_index++)

/* A quarter of the worlds have none, and the others about a third of them. */
static unsigned features(void)
{
    for (size_t i = 0; i < N_RARE_WITHOUT_FEATURES; i++)
        if (rare_seeds[i] == seed)
            return 0;
    uint64_t bits = hash_mix(seed + 1);
    return bits >> 62 == 0 ? 0 : (unsigned)(bits & (bits >> 8 | bits >> 16) & ALL_FEATURES);
}

static struct world create_world(struct rig *rig)
{
    struct world world = gang_world_create(rig, seed, features());
    audit.is_plain = world.is_plain;
    return world;
}

static int64_t hold_after(void)
{
    return seed % 3 == 0 ? NEVER : 2 * MINUTE;
}

static struct rig *start_with(int64_t slice)
{
    struct rig *rig =
        rig_configure(hold_after() == NEVER ? "pluginConfig: [{name: Coscheduling, args: {holdAfter: never}}]" : "");
    rig->config->scheduler.max_parked = 1000 * MINUTE; /* It would hide a lost wake-up. */
    rig->config->scheduler.slice = slice;
    rig_start(rig);
    audit_attach(rig, &audit);
    audit.hold_after = hold_after();
    return rig;
}

/* On these small clusters, a search pauses only if its slice is tiny. */
static struct rig *start(void)
{
    return start_with((const int64_t[]){ DEFAULT_SLICE, DEFAULT_SLICE, 1, 10 * WORK_MICROSECOND,
                                         30 * WORK_MICROSECOND }[seed / 4 % 5]);
}

static int name_the_seed(UNUSED void **state)
{
    if (is_mid_run)
        print_error("The seed was %d, with the features %#x.\n", (int)seed, features());
    return 0;
}

static void safety_holds_under_faults_and_restarts_and_then_all_settles(UNUSED void **state)
{
    for_each_seed()
    {
        cleanup_rig struct rig *rig = start();
        struct simulation simulation = {
            .rig = rig, .world = create_world(rig), .seed = seed, .change = gang_world_change
        };
        for (int i = 0; i < STEPS; i++) {
            simulation_step(&simulation);
            if (world_below(&simulation.world, 300) == 0) {
                simulation_end_faults(&simulation);
                assert_restart_keeps_shown_nominations(rig, i % 2);
            }
            assert_no_pod_is_lost(rig);
            cleanup_census struct census census = census_take(rig);
            assert_gangs_and_quotas_equal_a_recount(&census);
            assert_gangs_are_bound_whole(&census);
        }
        simulation_end_faults(&simulation);
        vec_free(&simulation.stragglers);
        rig_pass(rig, CALM);
        assert_stays_quiet(&simulation.world);
    }
    assert_true(!is_usual_run || (audit.n_starts > 100 && audit.n_gang_evictions > 3 && audit.n_holds > 3));
}

static void nothing_sleeps_that_would_fit(UNUSED void **state)
{
    for_each_seed()
    {
        cleanup_rig struct rig *rig = start();
        struct world world = create_world(rig);
        for (int i = 0; i < CHANGES; i++) {
            gang_world_change(&world);
            come_to_rest(&world);
            check_at_rest(&world);
            if (i % 3 > 0)
                continue;
            assert_another_try_places_nothing(rig);
            if (i % 4 == 0) {
                come_to_rest(&world);
                assert_restart_keeps_holds(rig, i % 8);
            }
        }
        assert_stays_quiet(&world);
    }
    assert_true(!is_usual_run || (audit.n_gang_evictions > 10 && audit.n_reclaims > 3 && audit.n_packings > 100));
    assert_true(!is_usual_run || (audit.n_kept_holds > 3 && audit.n_min_resources > 3));
}

/* One random thing happens that gives no excuse for losing room. */
static void disturb(struct world *world)
{
    struct rig *rig = world->rig;
    uint64_t roll = world_below(world, 100);
    if (roll < 25) {
        sandbox_continue(&rig->sandbox);
        rig_decide(rig);
    } else if (roll < 65) {
        for (uint64_t left = 1 + world_below(world, 3); left > 0 && rig->outbox.count > 0; left--) {
            cleanup_census struct census census = census_take(rig);
            assert_gangs_are_bound_whole(&census);
            struct action *action = rig_take(rig, rig->outbox.items[0]->type);
            if (action->type == ACTION_BIND && chance(world, 25))
                assert_refusal_keeps_nomination(rig, action);
            else
                rig_serve(rig, action);
        }
    } else if (roll < 87) {
        vec_for_each (pod, &rig->pods) {
            if (!(*pod)->gone && (*pod)->gone_by && chance(world, 30)) {
                gang_world_release(world, *pod);
                break;
            }
        }
    } else if (roll < 97) {
        rig->now += (int64_t)world_below(world, 2 * SECOND);
    } else if (roll < 99) {
        assert_restart_keeps_shown_nominations(rig, chance(world, 50));
    } else {
        rig_settle(rig);
        assert_restart_keeps_nominations(rig, chance(world, 50));
    }
}

static void a_pod_that_evicts_starts_despite_refusals_and_restarts(UNUSED void **state)
{
    for_each_seed()
    {
        cleanup_rig struct rig *rig = start();
        struct world world = create_world(rig);
        for (int i = 0; i < EPISODES; i++) {
            for (int j = 0; j < 4; j++)
                gang_world_change(&world);
            audit_excuse_all(rig);
            bool declines = rig->sandbox.provisioner.declines;
            for (int j = 0; j < STEPS_IN_EPISODE; j++)
                disturb(&world);
            come_to_rest(&world);
            if (!declines && count_stuck(rig) == 0)
                assert_no_eviction_was_wasted(rig);
            check_at_rest(&world);
        }
    }
    assert_true(!is_usual_run || (audit.n_owed > 20 && audit.n_kept_nominations > 20));
}

static char *outcomes(bool backwards, int64_t slice)
{
    cleanup_rig struct rig *rig = start_with(DEFAULT_SLICE);
    struct world world = create_world(rig);
    for (int i = 0; i < CHANGES; i++) {
        gang_world_change(&world);
        if (i < CHANGES / 2 && seed % 3 == 1)
            rig_pass(rig, 10 * SECOND);
    }
    rig->config->scheduler.slice = slice;
    rig->config->scheduler.waits.longest_rest = 0; /* Resuming is work too, and would lengthen a rest. */
    rig_restart(rig, backwards);
    rig_settle(rig);
    struct text text = { 0 };
    vec_for_each (pod, &rig->pods)
        text_printf(&text, "%s:%s%s ", (*pod)->name, string_or((*pod)->node, "-"), (*pod)->is_victim ? "!" : "");
    return text_take(&text);
}

static void the_order_of_a_list_does_not_matter(UNUSED void **state)
{
    for_each_seed()
    {
        cleanup_free char *forwards = outcomes(false, DEFAULT_SLICE), *backwards = outcomes(true, DEFAULT_SLICE);
        assert_string_equal(forwards, backwards);
    }
}

static void the_smallest_slice_gives_the_same_plans_as_no_limit(UNUSED void **state)
{
    for_each_seed()
    {
        cleanup_free char *at_once = outcomes(false, 1000 * WORK_SECOND), *in_steps = outcomes(false, 1);
        assert_string_equal(at_once, in_steps);
    }
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        is_usual_run = false;
        n_rare_seeds = 0;
        first_seed = strtoull(argv[1], NULL, 10);
        n_seeds = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(safety_holds_under_faults_and_restarts_and_then_all_settles, name_the_seed),
        cmocka_unit_test_teardown(nothing_sleeps_that_would_fit, name_the_seed),
        cmocka_unit_test_teardown(a_pod_that_evicts_starts_despite_refusals_and_restarts, name_the_seed),
        cmocka_unit_test_teardown(the_order_of_a_list_does_not_matter, name_the_seed),
        cmocka_unit_test_teardown(the_smallest_slice_gives_the_same_plans_as_no_limit, name_the_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

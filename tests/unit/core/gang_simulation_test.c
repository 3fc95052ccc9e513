/* Gangs and quotas in seeded random clusters. `FIRST COUNT` on the command line runs other seeds than the usual. */
#include "core/audit.h"
#include "core/gang_world.h"
#include "core/simulation.h"
#include "framework/internal.h"

/* Past every back-off, a lost member's wait and a gang's rest. */
#define CALM (25 * SECOND)

enum {
    STEPS = 700,
    CHANGES = 50,
    MOST_ROUNDS_OF_EVICTION = 12,
    MOST_ROUNDS_FOR_ONE_POD = 3
};

/* The usual run adds these, which reach rare cases. */
static const uint64_t rare_seeds[] = {
    972,              /* A plan works in one order only. */
    1644, 3910,       /* minResources are met only until the victims are replaced. */
    2548,             /* Members need the company of a pod that is leaving. */
    4030, 4586,       /* Nominations keep displacing each other. */
    6874, 7103, 7378, /* A hold covers what has been evicted for. */
    9252,             /* Two preemptors count on each other's victims. */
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
        print_error("The seed was %d.\n", (int)seed);
    return 0;
}

static unsigned count_terminating(const struct rig *rig)
{
    unsigned count = 0;
    vec_for_each (pod, &rig->pods)
        count += !(*pod)->gone && (*pod)->gone_by;
    return count;
}

/* The back-off from evicting would hide a loop, so no pod may come to need it while the cluster is left alone. */
static void assert_no_pod_evicts_in_vain(struct rig *rig, const struct map *rounds_before)
{
    map_for_each (const struct pod_info, entry, &rig->cache->pods) {
        const struct eviction_history *history = scheduler_eviction_history(entry);
        uintptr_t before = (uintptr_t)map_get(rounds_before, hash_string(entry->pod->meta.uid));
        if (history && history->n_rounds > before + MOST_ROUNDS_FOR_ONE_POD) {
            cleanup_census struct census census = census_take(rig);
            census_fail(&census, "evicts again and again: %s", entry->pod->meta.name);
        }
    }
}

/* Evicted pods are replaced, so pods that evict each other in turn never come to rest. */
static void come_to_rest(struct world *world)
{
    struct rig *rig = world->rig;
    cleanup(map_free) struct map rounds_before = { 0 };
    map_for_each (const struct pod_info, entry, &rig->cache->pods)
        if (scheduler_eviction_history(entry))
            map_count(&rounds_before, hash_string(entry->pod->meta.uid),
                      (int)scheduler_eviction_history(entry)->n_rounds);
    for (int round = 0; round == 0 || count_terminating(rig) > 0; round++) {
        if (round == MOST_ROUNDS_OF_EVICTION) {
            cleanup_census struct census census = census_take(rig);
            census_fail(&census, "the evictions never end");
        }
        gang_world_reap(world);
        rig_pass(rig, CALM);
        assert_no_pod_evicts_in_vain(rig, &rounds_before);
    }
}

static void check_at_rest(struct world *world)
{
    assert_every_pod_is_answered(world->rig);
    assert_only_whole_overdue_gangs_hold_room(world->rig, hold_after());
    if (world->is_plain)
        assert_nothing_that_waits_could_be_packed(world->rig);
}

static char *holds(struct rig *rig)
{
    cleanup_census struct census census = census_take(rig);
    struct text text = { 0 };
    vec_for_each (head, &census.heads)
        text_printf(&text, "%s ", string_or(head->nominated, "-"));
    return text_take(&text);
}

/* A gang that holds room reconsiders only from time to time. If that moves its hold, room is free that was not. */
static void assert_nothing_is_placed(struct rig *rig, const char *when)
{
    cleanup_free char *before = holds(rig);
    bool any_held = rig->cache->reservations.count > 0;
    text_clear(&rig->events);
    rig_settle(rig);
    cleanup_free char *after = holds(rig);
    if (any_held && !string_equals(before, after))
        return;
    const char *placed = strstr(text_string(&rig->events), "Scheduled ");
    if (placed) {
        cleanup_census struct census census = census_take(rig);
        census_fail(&census, "slept while it would fit, as %s shows: %.20s", when, placed);
    }
}

static void assert_stays_quiet(struct world *world)
{
    struct rig *rig = world->rig;
    for (int i = 0; i < 10; i++) /* Past holdAfter. */
        come_to_rest(world);
    check_at_rest(world);
    uint64_t n_before = rig->scheduler->n_attempts;
    rig_pass(rig, 2 * MINUTE);
    unsigned n_attempts = (unsigned)(rig->scheduler->n_attempts - n_before);
    if (n_attempts > 4 * rig->cache->pods.count) {
        cleanup_census struct census census = census_take(rig);
        census_fail(&census, "the attempts never end: %u", n_attempts);
    }
}

static void safety_holds_under_faults_and_restarts_and_then_all_settles(UNUSED void **state)
{
    for_each_seed()
    {
        cleanup_rig struct rig *rig = start();
        struct simulation simulation = {
            .rig = rig, .world = gang_world_create(rig, seed), .seed = seed, .change = gang_world_change
        };
        for (int i = 0; i < STEPS; i++) {
            simulation_step(&simulation);
            if (world_below(&simulation.world, 300) == 0) {
                simulation_end_faults(&simulation);
                rig_restart(rig, i % 2);
            }
            assert_no_pod_is_lost(rig);
            assert_gangs_and_quotas_equal_a_recount(rig);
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
        struct world world = gang_world_create(rig, seed);
        for (int i = 0; i < CHANGES; i++) {
            gang_world_change(&world);
            come_to_rest(&world);
            check_at_rest(&world);
            if (i % 3 > 0)
                continue;
            /* A new scheduler knows of no holds. */
            bool restarts = i % 4 == 0 && rig->cache->reservations.count == 0;
            if (restarts)
                rig_restart(rig, false);
            else
                scheduler_wake_all(rig->scheduler);
            assert_nothing_is_placed(rig, restarts ? "a restart" : "another try");
        }
        assert_stays_quiet(&world);
    }
    assert_true(!is_usual_run || (audit.n_gang_evictions > 10 && audit.n_reclaims > 3 && audit.n_packings > 100));
}

static char *outcomes(bool backwards, int64_t slice)
{
    cleanup_rig struct rig *rig = start_with(DEFAULT_SLICE);
    struct world world = gang_world_create(rig, seed);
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
        cmocka_unit_test_teardown(the_order_of_a_list_does_not_matter, name_the_seed),
        cmocka_unit_test_teardown(the_smallest_slice_gives_the_same_plans_as_no_limit, name_the_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

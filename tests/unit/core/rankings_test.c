/* Rankings against a full pass over the nodes, in seeded random clusters; and what they cost. */
#include "core/world.h"
#include "framework/internal.h"

enum {
    SEEDS = 12,
    CHANGES = 220,
    MOST_PROBES = 6
};

struct tallies {
    unsigned n_ranked, n_narrowed;
};

static const char *profile_for(uint64_t seed)
{
    if (seed % 6 == 4)
        return "plugins: {multiPoint: {enabled: [{name: SpreadLimit, weight: 5}]}}";
    return seed % 6 == 5 ? "plugins: {multiPoint: {enabled: [{name: ResourcePacking, weight: 1000}]}}"
                         : world_profile(seed % 6);
}

static struct bitset filter(struct cycle *cycle, bool node_by_node)
{
    cycle->scheduler->options.node_by_node = node_by_node;
    bool has_result = cycle_filter(cycle).code == VERDICT_OK;
    cycle->scheduler->options.node_by_node = false;
    return has_result ? cycle->filtered->nodes : cycle_node_set(cycle);
}

static void assert_same_nodes(struct bitset got, struct bitset wanted, uint64_t seed, const struct pod_info *entry)
{
    if (!bitset_is_within(got, wanted) || !bitset_is_within(wanted, got))
        fail_msg("seed %d, %s: %u nodes, where a full pass finds %u", (int)seed, entry->pod->meta.name,
                 bitset_count(got), bitset_count(wanted));
}

static void compare(struct rig *rig, struct pod_info *entry, uint64_t seed, struct tallies *tallies)
{
    struct cycle *cycle = cycle_create(rig->scheduler, entry->pending->profile, entry);
    cycle->scratch = &cycle->arena;
    struct bitset best = bitset_clone(cycle->scratch, filter(cycle, true)), feasible = filter(cycle, false);
    assert_same_nodes(feasible, best, seed, entry);
    struct bitset ranked = bitset_clone(cycle->scratch, feasible);
    struct totals totals;
    if (!bitset_is_empty(feasible) && cycle_score_all(cycle, &totals).code == VERDICT_OK &&
        cycle_keep_best_by_ranking(cycle, ranked)) {
        scores_keep_highest(totals.of, best);
        assert_same_nodes(ranked, best, seed, entry);
        tallies->n_ranked++;
        tallies->n_narrowed += bitset_count(best) < bitset_count(feasible);
    }
    cycle_destroy(cycle);
}

/* A gated copy of the newest pod, which stays pending while the cluster changes around it. */
static const char *add_probe(struct rig *rig, int number)
{
    const struct stored_pod *model = rig->pods.items[rig->pods.count - 1];
    return rig_pod(rig, arena_printf(&rig->arena, "probe%d", number), "", model->metadata,
                   arena_printf(&rig->arena, "%s%s",
                                strstr(model->spec, "schedulingGates") ? "" : "schedulingGates: [{name: probe}], ",
                                model->spec))
        ->name;
}

static void a_ranking_gives_the_nodes_that_a_full_pass_does(UNUSED void **state)
{
    struct tallies tallies = { 0 };
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        cleanup_rig struct rig *rig = rig_configure(profile_for(seed));
        rig->config->scheduler.emulated_minor = 34 + (int)(hash_mix(seed) % 4);
        rig_start(rig);
        struct world world = world_create(rig, seed, seed < SEEDS / 2 ? 150 : 20);
        const char *probes[MOST_PROBES] = { 0 };
        for (int i = 0; i < CHANGES; i++) {
            world_change(&world);
            rig_settle(rig);
            if (i % 4 == 0 && rig->pods.count > 0)
                probes[i / 4 % MOST_PROBES] = add_probe(rig, i);
            for (const char **name = probes; name < probes + MOST_PROBES; name++) {
                struct pod_info *entry = *name ? cache_find_pod(rig->cache, *name) : NULL;
                if (entry && entry->pending)
                    compare(rig, entry, seed, &tallies);
            }
        }
    }
    assert_true(tallies.n_ranked > 2000 && tallies.n_narrowed > 2000);
}

static struct rig *equal_nodes(int count, bool backwards)
{
    struct rig *rig = rig_create("");
    for (int i = 0; i < count; i++)
        rig_node(rig, arena_printf(&rig->arena, "n%d", backwards ? count - 1 - i : i), "cpu: 1000", "", "");
    return rig;
}

static const char *place(struct rig *rig, int cores)
{
    struct stored_pod *pod = rig_pod(rig, arena_printf(&rig->arena, "p%u", rig->pods.count),
                                     arena_printf(&rig->arena, "cpu: %d", cores), "", "");
    rig_settle(rig);
    assert_non_null(pod->node);
    return pod->node;
}

static void like_pods_cost_a_repair_each_and_others_no_ranking(UNUSED void **state)
{
    cleanup_rig struct rig *rig = equal_nodes(200, false);
    const struct rankings *rankings = &rig->cache->rankings;
    for (int i = 0; i < 50; i++)
        place(rig, 1 + i);
    assert_int_equal(rankings->n_built, 1); /* Every pod needs one of a node's pod slots. */
    uint64_t n_repaired = rankings->n_repaired;
    for (int i = 0; i < 50; i++)
        place(rig, 100);
    assert_int_equal(rankings->n_built, 3);
    assert_in_range(rankings->n_repaired - n_repaired, 50, 3 * 50);
}

static void the_number_of_rankings_is_bounded(UNUSED void **state)
{
    cleanup_rig struct rig *rig = equal_nodes(200, false);
    for (int i = 0; i < 3 * (RANKINGS_MOST / 2 + 10); i++)
        place(rig, 1 + i / 3);
    assert_true(rig->cache->rankings.n_built > RANKINGS_MOST);
    assert_int_equal(rig->cache->rankings.by_key.count, RANKINGS_MOST);
}

static void a_tie_of_many_nodes_does_not_depend_on_their_slots(UNUSED void **state)
{
    cleanup_rig struct rig *forwards = equal_nodes(300, false), *backwards = equal_nodes(300, true);
    int n_in_first_half = 0;
    for (int i = 0; i < 100; i++) {
        const char *node = place(forwards, 50);
        assert_string_equal(place(backwards, 50), node);
        n_in_first_half += strtol(node + 1, NULL, 10) < 150;
    }
    assert_in_range(n_in_first_half, 35, 65);
}

static void a_repeated_taint_counts_once(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "twice", "cpu: 1000", "",
             "taints: [{key: a, effect: PreferNoSchedule}, {key: a, effect: PreferNoSchedule}]");
    rig_node(rig, "once", "cpu: 20", "", "taints: [{key: b, effect: PreferNoSchedule}]");
    for (int i = 0; i < 5; i++)
        assert_string_equal(place(rig, 10), "twice");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ranking_gives_the_nodes_that_a_full_pass_does),
        cmocka_unit_test(like_pods_cost_a_repair_each_and_others_no_ranking),
        cmocka_unit_test(the_number_of_rankings_is_bounded),
        cmocka_unit_test(a_tie_of_many_nodes_does_not_depend_on_their_slots),
        cmocka_unit_test(a_repeated_taint_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

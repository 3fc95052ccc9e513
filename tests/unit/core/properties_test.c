/* Every shortcut against the plain computation, in seeded random clusters. */
#include "base/vector.h"
#include "core/world.h"
#include "framework/internal.h"

enum {
    SEEDS = 12,
    CHANGES = 250
};

/* Some clusters span several words of a node set, and some are small enough to fill up. */
static unsigned size_for(uint64_t seed)
{
    return seed % 3 == 0 ? 150 : 3 + (unsigned)seed % 7;
}

/* The events name every placement and every refusal, with its counts. */
static char *history(uint64_t seed, bool node_by_node, bool avx2)
{
    bool had_avx2 = vector_avx2;
    vector_avx2 &= avx2;
    cleanup_rig struct rig *rig = rig_configure(world_profile(seed));
    rig->config->scheduler.node_by_node = node_by_node;
    rig->config->scheduler.emulated_minor = 34 + (int)(hash_mix(seed) % 4);
    rig_start(rig);
    struct world world = world_create(rig, seed, size_for(seed));
    for (int i = 0; i < CHANGES; i++) {
        world_change(&world);
        rig_settle(rig);
    }
    vector_avx2 = had_avx2;
    return text_take(&rig->events);
}

static void set_forms_and_vectors_decide_as_the_plain_hooks_do(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        cleanup_free char *plain = history(seed, true, false), *portable = history(seed, false, false),
                          *vector = history(seed, false, true);
        assert_contains(plain, "Scheduled");
        assert_string_equal(portable, plain);
        assert_string_equal(vector, plain);
    }
}

static bool would_fit(struct rig *rig, struct pod_info *entry)
{
    struct cycle *cycle = cycle_create(rig->scheduler, entry->pending->profile, entry);
    bool fits =
        rig->cache->n_nodes > 0 && cycle_filter(cycle).code == VERDICT_OK && !bitset_is_empty(cycle->filtered->nodes);
    cycle_destroy(cycle);
    return fits;
}

static void no_parked_pod_would_fit(UNUSED void **state)
{
    unsigned n_checked = 0;
    for (uint64_t seed = 100; seed < 100 + 2 * SEEDS; seed++) {
        /* A pod that yields fits, and is not parked, but would hide others that are. */
        cleanup_free char *profile =
            xasprintf("plugins: {multiPoint: {disabled: [{name: Yield}]}}, %s", world_profile(seed % 2));
        cleanup_rig struct rig *rig = rig_create(profile);
        struct world world = world_create(rig, seed, 2 + (unsigned)seed % 5);
        for (int i = 0; i < CHANGES; i++) {
            world_change(&world);
            rig_settle(rig);
            map_for_each (struct pod_info, entry, &rig->cache->pods) {
                if (!entry->pending || entry->pending->queued.place != PLACE_UNSCHEDULABLE)
                    continue;
                n_checked++;
                if (would_fit(rig, entry))
                    fail_msg("seed %d, change %d: %s is parked and would fit: %s", (int)seed, i, entry->pod->meta.name,
                             entry->pending->report->message);
            }
        }
    }
    assert_true(n_checked > 1000);
}

static void assert_columns_are_sums(const struct rig *rig, const struct node_info *node)
{
    map_for_each (const struct column, column, &rig->cache->columns.by_resource) {
        int64_t sum = 0;
        vec_for_each (stored, &rig->pods) {
            const struct pod_info *entry = cache_find_pod(rig->cache, (*stored)->name);
            bool awaits_volumes = entry && entry->assumed && entry->node == node;
            if ((*stored)->gone || !(awaits_volumes || string_equals((*stored)->node, node->name)))
                continue;
            const struct request *request =
                requests_find(((const struct pod *)(*stored)->shown)->requests, column->resource);
            sum += column == rig->cache->columns.pods ? 1 : request ? request->amount : 0;
        }
        assert_int_equal(column->requested[node->slot], sum);
        assert_int_equal(column->allocatable[node->slot],
                         allocatable_amount(node->object->allocatable, column->resource));
    }
}

static void columns_equal_a_recount_from_the_server(UNUSED void **state)
{
    for (uint64_t seed = 200; seed < 200 + SEEDS; seed++) {
        cleanup_rig struct rig *rig = rig_create("");
        struct world world = world_create(rig, seed, 6);
        for (int i = 0; i < CHANGES; i++) {
            world_change(&world);
            rig_settle(rig);
            bitset_for_each (slot, rig->cache->nodes)
                assert_columns_are_sums(rig, rig->cache->by_slot[slot]);
        }
    }
}

static void a_change_that_cannot_help_wakes_nobody(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 4", "", "");
    rig_resident(rig, "large", "node", "cpu: 3", "", "");
    struct stored_pod *small = rig_resident(rig, "small", "node", "cpu: 1", "", "");
    rig_pod(rig, "hungry", "cpu: 2", "", "");
    rig_pod(rig, "choosy", "", "", "nodeSelector: {disk: ssd}");
    rig_settle(rig);
    rig_delete_pod(rig, small);
    rig_node(rig, "node", "cpu: 4", "disk: hdd", "taints: [{key: k, effect: PreferNoSchedule}]");
    rig_node(rig, "tiny", "cpu: 1", "", "");
    rig_pass(rig, MINUTE);
    assert_int_equal(rig->n_attempts, 2);
}

static void freed_room_wakes_few_more_pods_than_it_holds_and_the_best_first(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 3", "", "");
    struct stored_pod *resident = rig_resident(rig, "resident", "node", "cpu: 3", "", "priority: 9"), *best[3];
    for (int i = 0; i < 300; i++) {
        const char *spec = arena_printf(&rig->arena, "priority: %d, preemptionPolicy: Never", i % 100 == 50);
        struct stored_pod *pod = rig_pod(rig, arena_printf(&rig->arena, "p%d", i),
                                         arena_printf(&rig->arena, "cpu: %dm", 1000 - i % 7), "", spec);
        if (i % 100 == 50)
            best[i / 100] = pod;
    }
    rig_settle(rig);
    rig->n_attempts = 0;
    rig_delete_pod(rig, resident);
    rig_settle(rig);
    for (size_t i = 0; i < ARRAY_LEN(best); i++)
        assert_on(best[i], "node");
    assert_in_range(rig->n_attempts, 3, 20);
}

static void new_pods_do_not_take_room_from_parked_ones_of_higher_priority(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    struct stored_pod *important[20];
    rig_node(rig, "tiny", "cpu: 1m", "", "");
    for (size_t i = 0; i < ARRAY_LEN(important); i++)
        important[i] =
            rig_pod(rig, arena_printf(&rig->arena, "i%zu", i), "cpu: 1", "", "priority: 9, preemptionPolicy: Never");
    rig_pass(rig, MINUTE);
    rig_node(rig, "node", "cpu: 20", "", "");
    for (int i = 0; i < 20; i++)
        rig_pod(rig, arena_printf(&rig->arena, "p%d", i), "cpu: 1", "", "");
    scheduler_continue(rig->scheduler);
    while (scheduler_decide_next(rig->scheduler)) /* As the daemon does, within one slice. */
        continue;
    rig_settle(rig);
    for (size_t i = 0; i < ARRAY_LEN(important); i++)
        assert_on(important[i], "node");
}

static void room_reaches_a_pod_behind_many_that_cannot_take_it(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 2", "", "");
    rig_resident(rig, "server", "node", "", "", "containers: [{name: c, ports: [{hostPort: 80}]}]");
    rig_node(rig, "tiny", "cpu: 1m", "", "");
    struct stored_pod *resident = rig_resident(rig, "resident", "node", "cpu: 2", "", "");
    for (int i = 0; i < 50; i++)
        rig_pod(rig, arena_printf(&rig->arena, "p%d", i), "", "",
                "containers: [{name: c, ports: [{hostPort: 80}], resources: {requests: {cpu: 1}}}]");
    struct stored_pod *last = rig_pod(rig, "last", "cpu: 1", "", "");
    rig_settle(rig);
    rig_delete_pod(rig, resident);
    rig_settle(rig);
    assert_on(last, "node");
}

static void one_replica_tries_for_many(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    struct stored_pod *first = NULL;
    rig_node(rig, "n0", "cpu: 1", LABEL_ZONE ": east", "");
    for (int i = 0; i < 100; i++) {
        struct stored_pod *pod = rig_pod(
            rig, arena_printf(&rig->arena, "p%d", i), "", "",
            "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " LABEL_ZONE
            ", labelSelector: {matchLabels: {app: db}}}]}}");
        first = first ? first : pod;
    }
    rig_settle(rig);
    rig->n_attempts = 0;
    rig_node(rig, "n1", "cpu: 1", LABEL_ZONE ": west", "");
    rig_settle(rig);
    assert_int_equal(rig->n_attempts, 1);
    rig_resident(rig, "db", "n1", "", "labels: {app: db}", "");
    rig_settle(rig);
    assert_on(first, "n1");
    assert_int_equal(rig->cache->n_placed, 101);
}

static char *placements(uint64_t seed, bool reversed)
{
    cleanup_rig struct rig *rig = rig_configure("");
    rig->config->scheduler.seed = seed;
    rig_start(rig);
    scheduler_view_listing(rig->scheduler, KIND_POD);
    for (int i = 0; i < 20; i++) {
        int number = reversed ? 19 - i : i;
        rig_node(rig, arena_printf(&rig->arena, "n%d", number), "cpu: 4", "", "");
        rig_pod(rig, arena_printf(&rig->arena, "p%d", number), "cpu: 1", "", "");
    }
    scheduler_view_current(rig->scheduler, KIND_POD);
    rig_settle(rig);
    return text_take(&rig->events);
}

static void the_seed_breaks_ties_whatever_the_order_of_arrival(UNUSED void **state)
{
    cleanup_free char *forward = placements(1, false), *backward = placements(1, true),
                      *reseeded = placements(2, false);
    assert_string_equal(forward, backward);
    assert_string_not_equal(forward, reseeded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(set_forms_and_vectors_decide_as_the_plain_hooks_do),
        cmocka_unit_test(no_parked_pod_would_fit),
        cmocka_unit_test(columns_equal_a_recount_from_the_server),
        cmocka_unit_test(a_change_that_cannot_help_wakes_nobody),
        cmocka_unit_test(freed_room_wakes_few_more_pods_than_it_holds_and_the_best_first),
        cmocka_unit_test(new_pods_do_not_take_room_from_parked_ones_of_higher_priority),
        cmocka_unit_test(room_reaches_a_pod_behind_many_that_cannot_take_it),
        cmocka_unit_test(one_replica_tries_for_many),
        cmocka_unit_test(the_seed_breaks_ties_whatever_the_order_of_arrival),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

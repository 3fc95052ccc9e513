/* The core under seeded random events, late watches, reordered replies and failed writes. Safety is checked after
 * every step, against the server's own records, and liveness once the faults stop. */
#include "core/simulation.h"
#include "framework/internal.h"

enum {
    SEEDS = 16,
    STEPS = 1200
};

static struct cache *rebuild(const struct rig *rig)
{
    struct cache *fresh = cache_create(NULL, NULL);
    bitset_for_each (slot, rig->cache->nodes)
        cache_put_node(fresh, rig->cache->by_slot[slot]->object);
    vec_for_each (stored, &rig->pods) {
        if (!rig_shown(*stored))
            continue;
        struct pod_info *entry = cache_put_pod(fresh, rig_shown(*stored));
        const struct pod_info *live = cache_find_pod(rig->cache, (*stored)->name);
        if (live->assumed)
            cache_assume(fresh, entry, live->node);
    }
    return fresh;
}

static void assert_same_counts(struct cache *live, struct cache *fresh, const struct pod_matcher *matcher)
{
    const struct node_counts *kept = cache_count_pods(live, &matcher, 1, TERMINATING_DO_NOT_COUNT);
    const struct node_counts *counted = cache_count_pods(fresh, &matcher, 1, TERMINATING_DO_NOT_COUNT);
    bitset_for_each (slot, live->nodes)
        assert_int_equal(node_counts_get(kept, slot),
                         node_counts_get(counted, cache_find_node(fresh, live->by_slot[slot]->name)->slot));
}

static void assert_cache_equals_a_rebuilt_one(const struct rig *rig, const struct pod_matcher *matcher)
{
    struct cache *live = rig->cache, *fresh = rebuild(rig);
    assert_int_equal(live->n_placed, fresh->n_placed);
    assert_int_equal(live->n_assumed, fresh->n_assumed);
    assert_int_equal(live->terms.holders.count, fresh->terms.holders.count);
    assert_int_equal(live->claim_users.count, fresh->claim_users.count);
    assert_int_equal(live->columns.by_resource.count, fresh->columns.by_resource.count);
    assert_same_counts(live, fresh, matcher);
    bitset_for_each (slot, live->nodes) {
        const struct node_info *node = live->by_slot[slot], *twin = cache_find_node(fresh, node->name);
        assert_int_equal(node->port_users.count, twin->port_users.count);
        assert_int_equal(node->n_volumes, twin->n_volumes);
        assert_int_equal(cache_holds_lower_priority(live, node, 5), cache_holds_lower_priority(fresh, twin, 5));
        map_for_each (const struct column, column, &live->columns.by_resource) {
            const struct column *other = columns_find(&fresh->columns, column->resource);
            assert_int_equal(column->allocatable[slot], other->allocatable[twin->slot]);
            assert_int_equal(column->requested[slot], other->requested[twin->slot]);
            assert_int_equal(column->scored[slot], other->scored[twin->slot]);
        }
    }
    cache_destroy(fresh);
}

static void assert_every_pod_gets_an_answer(struct simulation *simulation)
{
    struct rig *rig = simulation->rig;
    simulation_end_faults(simulation);
    rig_pass(rig, 2 * MINUTE);
    vec_for_each (stored, &rig->pods) {
        const struct pod *pod = rig_shown(*stored);
        if (!pod || pod->node_name || pod->meta.deleting || !pod_is_ours(pod))
            continue;
        const struct cycle *cycle = cache_find_pod(rig->cache, pod->meta.uid)->pending->cycle;
        if (cycle ? cycle->stage != STAGE_PRE_BIND : !string_equals(pod->common->verdict_reason, "Unschedulable"))
            fail_msg("seed %d: %s is left with: %s", (int)simulation->seed, pod->meta.name, rig_outcome(*stored));
    }
}

static void safety_holds_at_every_step_and_every_pod_gets_an_answer(UNUSED void **state)
{
    unsigned n_bindings = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        cleanup_rig struct rig *rig = rig_create(world_profile(seed));
        struct simulation simulation = {
            .rig = rig, .world = world_create(rig, seed, 3 + (unsigned)seed % 5), .seed = seed, .change = world_change
        };
        struct error err;
        const char *ns = arena_atom(&rig->arena, "default");
        const struct pod_matcher *matcher =
            pod_matcher_create(selector_parse("app in (a,b)", &rig->arena, &err), NULL, &ns, 1, &rig->arena);
        for (int i = 0; i < STEPS; i++) {
            simulation_step(&simulation);
            assert_no_pod_is_lost(rig);
            assert_cache_equals_a_rebuilt_one(rig, matcher);
        }
        assert_every_pod_gets_an_answer(&simulation);
        vec_free(&simulation.stragglers);
        n_bindings += simulation.n_bindings;
    }
    assert_true(n_bindings > 10 * SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(safety_holds_at_every_step_and_every_pod_gets_an_answer) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The incremental counts against a walk over the pods, and trials against real changes. */
#include "core/world.h"
#include "framework/internal.h"

enum {
    SEEDS = 10,
    CHANGES = 200
};

static void assert_counted(struct cache *cache, const struct pod_matcher *matcher, enum terminating_pods terminating)
{
    const struct node_counts *counts = cache_count_pods(cache, &matcher, 1, terminating);
    uint32_t n_occupied = 0;
    bitset_for_each (slot, cache->nodes) {
        int64_t count = 0;
        vec_for_each (entry, &cache->by_slot[slot]->pods)
            count += cache_pod_matches(cache, matcher, (*entry)->pod) &&
                     (terminating == TERMINATING_COUNT || !(*entry)->pod->meta.deleting);
        assert_int_equal(node_counts_get(counts, slot), count);
        n_occupied += count > 0;
    }
    assert_int_equal(counts->by_slot.count, n_occupied);
}

static void add_objections(void *context, const struct term_holders *holders)
{
    struct node_count each;
    for (uint32_t cursor = 0; node_counts_next(&holders->counts, &cursor, &each);)
        ((int64_t *)context)[each.slot] += each.count;
}

static void assert_objections_found(struct cache *cache, const struct pod *pod)
{
    cleanup_free int64_t *indexed = xcalloc(cache->n_slots, sizeof(*indexed));
    cleanup_free int64_t *in_parts = xcalloc(cache->n_slots, sizeof(*in_parts));
    cache_visit_terms(cache, TERM_REPELS, pod, add_objections, indexed);
    cache_visit_objections(cache, pod, add_objections, in_parts);
    bitset_for_each (slot, cache->nodes) {
        int64_t count = 0;
        vec_for_each (entry, &cache->by_slot[slot]->pods) {
            const struct pod_terms *terms = &(*entry)->pod->constraints->terms[TERM_REPELS];
            for (size_t i = 0; i < terms->count; i++) {
                const char *only = pod_matcher_namespace(terms->items[i].matcher);
                count += selector_matches(terms->items[i].matcher->selector, pod->meta.labels) &&
                         (!only || only == pod->meta.ns);
            }
        }
        assert_int_equal(indexed[slot], count);
        assert_int_equal(in_parts[slot], count);
    }
}

static void counts_equal_a_walk_over_the_pods(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        cleanup_rig struct rig *rig = rig_create("");
        struct world world = world_create(rig, seed, 8);
        for (int change = 0; change < CHANGES; change++) {
            world_change(&world);
            rig_settle(rig);
            map_for_each (const struct pod_info, entry, &rig->cache->pods) {
                assert_objections_found(rig->cache, entry->pod);
                for (enum term_role role = 0; role < TERM_ROLES; role++)
                    for (size_t i = 0; i < entry->pod->constraints->terms[role].count; i++)
                        assert_counted(rig->cache, entry->pod->constraints->terms[role].items[i].matcher, role % 2);
            }
        }
    }
}

static struct cycle *filtered_cycle(struct rig *rig, struct pod_info *entry)
{
    struct cycle *cycle = cycle_create(rig->scheduler, entry->pending->profile, entry);
    assert_int_equal(cycle_filter(cycle).code, VERDICT_OK);
    return cycle;
}

/* What a plugin's state makes of a removal must be what PreFilter finds once the pods are really away. */
static unsigned compare_removal(struct world *world, struct pod_info *entry, struct node_info *node)
{
    struct cycle *cycle = filtered_cycle(world->rig, entry);
    bool comparable = !cycle->filtered->common_reason;
    struct trial trial = { .cache = cycle->cache };
    for (uint32_t i = node->pods.count; comparable && i-- > 0;)
        if (world_below(world, 3) > 0)
            cycle_trial_remove(cycle, &trial, node->pods.items[i]);
    if (comparable) {
        struct cycle *fresh = filtered_cycle(world->rig, entry);
        assert_string_equal(string_or(cycle_filter_node(cycle, node).reason, "fits"),
                            string_or(cycle_filter_node(fresh, node).reason, "fits"));
        cycle_destroy(fresh);
    }
    cycle_trial_roll_back(cycle, &trial);
    cycle_destroy(cycle);
    return comparable;
}

static void adjusted_state_equals_a_fresh_pre_filter(UNUSED void **state)
{
    unsigned n_compared = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        cleanup_rig struct rig *rig = rig_create("plugins: {multiPoint: {disabled: [{name: Yield}]}}");
        struct world world = world_create(rig, seed, 5);
        for (int change = 0; change < CHANGES; change++) {
            world_change(&world);
            map_for_each (struct pod_info, entry, &rig->cache->pods)
                bitset_for_each (slot, rig->cache->nodes)
                    if (entry->pending && !entry->node && world_below(&world, 4) == 0)
                        n_compared += compare_removal(&world, entry, rig->cache->by_slot[slot]);
            rig_settle(rig);
        }
    }
    assert_true(n_compared > 1000);
}

static void counters_are_bounded_and_seeded_again(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_create("");
    rig_node(rig, "node", "cpu: 1", "", "");
    const struct pod *pod = (const struct pod *)rig_resident(rig, "p", "node", "", "labels: {app: v0}", "")->shown;
    for (int i = 0; i <= 3000; i++) {
        StringEntry label = { .key = "app", .value = arena_printf(&rig->arena, "v%d", i % 3000) };
        const struct selector *selector = selector_from_entries(&(StringEntry *){ &label }, 1, &rig->arena);
        assert_counted(rig->cache, pod_matcher_create(selector, NULL, &pod->meta.ns, 1, &rig->arena),
                       TERMINATING_COUNT);
    }
    assert_true(rig->cache->counters.by_use.count < 3000);
}

/* Sets of one slot, lists and bitsets, and each way from one to the next. */
static void slot_sets_hold_their_members_in_every_form(UNUSED void **state)
{
    static const uint32_t sizes[] = { 1, 2, 3, 40, 400 }, strides[] = { 1, 1000 };
    for (size_t i = 0; i < ARRAY_LEN(sizes) * ARRAY_LEN(strides); i++) {
        uint32_t size = sizes[i / ARRAY_LEN(strides)], stride = strides[i % ARRAY_LEN(strides)];
        struct slot_set set = { 0 };
        for (uint32_t member = 0; member < size; member++)
            slot_set_add(&set, member * stride);
        assert_int_equal(set.n_words > 0, size >= 40 && stride == 1);
        for (uint32_t removed = 0; removed < size; removed++) {
            for (uint32_t member = 0; member <= size; member++)
                assert_int_equal(slot_set_has(&set, member * stride), member >= removed && member < size);
            slot_set_remove(&set, removed * stride);
        }
        assert_int_equal(set.count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_equal_a_walk_over_the_pods),
        cmocka_unit_test(adjusted_state_equals_a_fresh_pre_filter),
        cmocka_unit_test(counters_are_bounded_and_seeded_again),
        cmocka_unit_test(slot_sets_hold_their_members_in_every_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

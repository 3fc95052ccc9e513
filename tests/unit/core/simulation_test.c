/* The core under seeded random events, late watches, reordered replies and failed writes. Safety is checked after
 * every step, against the server's own records, and liveness once the faults stop. */
#include "core/world.h"
#include "framework/internal.h"

enum {
    SEEDS = 16,
    STEPS = 1200
};

/* A Binding whose request failed, and which the server may yet carry out. */
struct straggler {
    struct action *binding;
    int64_t lands_at;
};

struct simulation {
    struct rig *rig;
    struct world world;
    uint64_t seed;
    VEC(struct straggler) stragglers;
    unsigned n_bindings;
};

static const struct pod *shown(const struct stored_pod *pod)
{
    return pod->shown_gone ? NULL : (const struct pod *)pod->shown;
}

static bool is_ours(const struct pod *pod)
{
    return string_equals(pod->scheduler_name, "berth");
}

/* Whether the scheduler must reckon with the pod's being on that node: it was shown there, or Berth sent it there. */
static bool may_be_on(const struct simulation *simulation, const struct stored_pod *stored, const char *node)
{
    const struct pod *pod = shown(stored);
    if (!pod || pod->node_name)
        return pod && pod->node_name == node;
    bool may_land = false;
    vec_for_each (straggler, &simulation->stragglers)
        may_land |= straggler->binding->node == node && string_equals(straggler->binding->pod->meta.uid, stored->name);
    return is_ours(pod) && !stored->gone &&
           (stored->node ? string_equals(stored->node, node) : may_land && !stored->gone_by);
}

static void assert_binding_fits(const struct simulation *simulation, const struct action *binding)
{
    const struct host *host = cache_find_node(simulation->rig->cache, binding->node);
    assert_non_null(host);
    const struct requests *wanted = binding->pod->requests;
    for (const struct request *request = wanted->items; request < wanted->items + wanted->count; request++) {
        int64_t sum = request->amount;
        vec_for_each (stored, &simulation->rig->pods) {
            if (string_equals((*stored)->name, binding->pod->meta.name) ||
                !may_be_on(simulation, *stored, binding->node))
                continue;
            const struct request *taken = requests_find(shown(*stored)->requests, request->resource);
            sum += taken ? taken->amount : 0;
            assert_false(constraints_share_a_port(binding->pod->constraints, shown(*stored)->constraints));
        }
        if (request->amount > 0 && sum > allocatable_amount(host->node->allocatable, request->resource))
            fail_msg("seed %d: %s overfills the %s of %s", (int)simulation->seed, binding->pod->meta.name,
                     request->resource, binding->node);
    }
}

static void deliver(struct simulation *simulation, uint32_t index)
{
    struct rig *rig = simulation->rig;
    struct action *action = rig->outbox.items[index];
    vec_swap_remove(&rig->outbox, index);
    bool is_sent = !action_is_cancelled(action);
    if (is_sent && action->type == ACTION_BIND) {
        assert_true(scheduler_is_ready(rig->scheduler));
        assert_binding_fits(simulation, action);
        simulation->n_bindings++;
    }
    uint64_t fate = is_sent ? world_below(&simulation->world, 12) : UINT64_MAX;
    if (fate == 0 && action->pod)
        rig_apply(rig, action); /* Only the reply is lost. */
    if (fate == 1 && action->type == ACTION_BIND)
        vec_push(&simulation->stragglers,
                 (struct straggler){ action_create(ACTION_BIND, action->pod, action->node),
                                     rig->now + (int64_t)world_below(&simulation->world, 34 * SECOND) });
    if (fate < 4)
        rig_answer(action, (const int[]){ 0, 0, 503, 403 }[fate]);
    else
        rig_serve(rig, action);
}

static void pass_time(struct simulation *simulation, int64_t duration)
{
    simulation->rig->now += duration;
    for (uint32_t i = simulation->stragglers.count; i-- > 0;) {
        struct straggler straggler = simulation->stragglers.items[i];
        if (straggler.lands_at <= simulation->rig->now) {
            vec_swap_remove(&simulation->stragglers, i);
            rig_apply(simulation->rig, straggler.binding);
            rig_answer(straggler.binding, 0);
        }
    }
}

static void catch_up(struct rig *rig)
{
    rig->watch_stalled = false;
    vec_for_each (pod, &rig->pods)
        if ((*pod)->is_behind)
            rig_show(rig, *pod);
}

/* A list shows no deletions: the pods are merely absent. */
static void relist(struct rig *rig)
{
    rig->watch_stalled = false;
    scheduler_view_listing(rig->scheduler, KIND_POD);
    vec_for_each (pod, &rig->pods) {
        (*pod)->shown_gone = (*pod)->gone;
        (*pod)->is_behind = false;
        if (!(*pod)->gone)
            rig_show(rig, *pod);
    }
    scheduler_view_current(rig->scheduler, KIND_POD);
}

static void step(struct simulation *simulation)
{
    struct rig *rig = simulation->rig;
    uint64_t roll = world_below(&simulation->world, 100);
    if (roll < 22) {
        world_change(&simulation->world);
    } else if (roll < 45) {
        scheduler_decide_next(rig->scheduler);
    } else if (roll < 58) {
        scheduler_continue(rig->scheduler);
    } else if (roll < 86) {
        if (rig->outbox.count > 0)
            deliver(simulation, (uint32_t)world_below(&simulation->world, rig->outbox.count));
    } else if (roll < 92) {
        pass_time(simulation, (int64_t)world_below(&simulation->world, 4 * SECOND));
    } else if (roll < 94) {
        rig->watch_stalled = true;
    } else if (roll < 97) {
        catch_up(rig);
    } else if (roll < 99) {
        relist(rig);
    } else if (world_below(&simulation->world, 3) == 0) {
        rig->watch_stalled = true;
        scheduler_view_unavailable(rig->scheduler, KIND_POD, "the watch is down", false);
    }
}

static void assert_no_pod_is_lost(const struct rig *rig)
{
    size_t n_shown = 0;
    vec_for_each (stored, &rig->pods) {
        const struct pod *pod = shown(*stored);
        const struct pod_entry *entry = cache_find_pod(rig->cache, (*stored)->name);
        n_shown += pod != NULL;
        assert_ptr_equal(entry ? entry->pod : NULL, pod);
        if (!entry || !pod || pod->node_name || pod->meta.deleting || !is_ours(pod))
            continue;
        const struct pending *pending = entry->pending;
        if (pending)
            assert_true((pending->cycle != NULL) != (pending->queued.place != PLACE_NONE));
        else
            assert_non_null((*stored)->node);
        assert_true(!entry->assumed || !pending || pending->cycle);
    }
    assert_int_equal(rig->cache->pods.count, n_shown);
}

static struct cache *rebuild(const struct rig *rig)
{
    struct cache *fresh = cache_create(NULL, NULL);
    bitset_for_each (slot, rig->cache->nodes)
        cache_put_node(fresh, rig->cache->hosts[slot]->node);
    vec_for_each (stored, &rig->pods) {
        if (!shown(*stored))
            continue;
        struct pod_entry *entry = cache_put_pod(fresh, shown(*stored));
        const struct pod_entry *live = cache_find_pod(rig->cache, (*stored)->name);
        if (live->assumed)
            cache_assume(fresh, entry, live->host);
    }
    return fresh;
}

static void assert_same_counts(struct cache *live, struct cache *fresh, const struct pod_matcher *matcher)
{
    const struct host_counts *kept = cache_count_pods(live, &matcher, 1, TERMINATING_DO_NOT_COUNT);
    const struct host_counts *counted = cache_count_pods(fresh, &matcher, 1, TERMINATING_DO_NOT_COUNT);
    bitset_for_each (slot, live->nodes)
        assert_int_equal(host_counts_get(kept, slot),
                         host_counts_get(counted, cache_find_node(fresh, live->hosts[slot]->name)->slot));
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
        const struct host *host = live->hosts[slot], *twin = cache_find_node(fresh, host->name);
        assert_int_equal(host->port_users.count, twin->port_users.count);
        assert_int_equal(host->n_volumes, twin->n_volumes);
        assert_int_equal(cache_holds_lower_priority(live, host, 5), cache_holds_lower_priority(fresh, twin, 5));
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
    pass_time(simulation, MINUTE);
    relist(rig);
    rig_pass(rig, 2 * MINUTE);
    vec_for_each (stored, &rig->pods) {
        const struct pod *pod = shown(*stored);
        if (!pod || pod->node_name || pod->meta.deleting || !is_ours(pod))
            continue;
        const struct cycle *cycle = cache_find_pod(rig->cache, pod->meta.uid)->pending->cycle;
        if (cycle ? cycle->stage != STAGE_PRE_BIND : !string_equals(pod->verdict_reason, "Unschedulable"))
            fail_msg("seed %d: %s is left with: %s", (int)simulation->seed, pod->meta.name, rig_outcome(*stored));
    }
}

static void safety_holds_at_every_step_and_every_pod_gets_an_answer(UNUSED void **state)
{
    unsigned n_bindings = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        cleanup_rig struct rig *rig = rig_create(world_profile(seed));
        struct simulation simulation = { .rig = rig,
                                         .world = world_create(rig, seed, 3 + (unsigned)seed % 5),
                                         .seed = seed };
        struct error err;
        const char *ns = arena_atom(&rig->arena, "default");
        const struct pod_matcher *matcher =
            pod_matcher_create(selector_parse("app in (a,b)", &rig->arena, &err), NULL, &ns, 1, &rig->arena);
        for (int i = 0; i < STEPS; i++) {
            step(&simulation);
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

#include "core/simulation.h"

#include "framework/internal.h"

/* Whether the scheduler must reckon with the pod's being on that node: it was shown there, or Berth sent it there. */
static bool may_be_on(const struct simulation *simulation, const struct stored_pod *stored, const char *node)
{
    const struct pod *pod = rig_shown(stored);
    if (!pod || pod->node_name)
        return pod && pod->node_name == node;
    bool may_land = false;
    vec_for_each (straggler, &simulation->stragglers)
        may_land |= straggler->binding->node == node && string_equals(straggler->binding->pod->meta.uid, stored->name);
    return pod_is_ours(pod) && !stored->gone &&
           (stored->node ? string_equals(stored->node, node) : may_land && !stored->gone_by);
}

static void assert_binding_fits(const struct simulation *simulation, const struct action *binding)
{
    const struct node_info *node = cache_find_node(simulation->rig->cache, binding->node);
    assert_non_null(node);
    const struct requests *wanted = binding->pod->requests;
    for (const struct request *request = wanted->items; request < wanted->items + wanted->count; request++) {
        int64_t sum = request->amount;
        vec_for_each (stored, &simulation->rig->pods) {
            if (string_equals((*stored)->name, binding->pod->meta.name) ||
                !may_be_on(simulation, *stored, binding->node))
                continue;
            const struct request *taken = requests_find(rig_shown(*stored)->requests, request->resource);
            sum += taken ? taken->amount : 0;
            assert_false(constraints_share_a_port(binding->pod->constraints, rig_shown(*stored)->constraints));
        }
        if (request->amount > 0 && sum > allocatable_amount(node->object->allocatable, request->resource))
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

void simulation_step(struct simulation *simulation)
{
    struct rig *rig = simulation->rig;
    uint64_t roll = world_below(&simulation->world, 100);
    if (roll < 22) {
        simulation->change(&simulation->world);
    } else if (roll < 45) {
        rig_decide(rig);
    } else if (roll < 58) {
        sandbox_continue(&rig->sandbox);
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

void simulation_end_faults(struct simulation *simulation)
{
    pass_time(simulation, MINUTE);
    relist(simulation->rig);
}

void assert_no_pod_is_lost(const struct rig *rig)
{
    size_t n_shown = 0;
    vec_for_each (stored, &rig->pods) {
        const struct pod *pod = rig_shown(*stored);
        if (!pod) /* The count would show it, if it were still in the cache. */
            continue;
        const struct pod_info *entry = cache_find_pod(rig->cache, (*stored)->name);
        n_shown++;
        assert_ptr_equal(entry ? entry->pod : NULL, pod);
        if (!entry || pod->node_name || pod->meta.deleting || !pod_is_ours(pod))
            continue;
        const struct pending *pending = entry->pending;
        if (pending)
            assert_true((pending->cycle || pending->member) != (pending->queued.place != PLACE_NONE));
        else
            assert_non_null((*stored)->node);
        assert_true(!entry->assumed || !pending || pending->cycle);
    }
    assert_int_equal(rig->cache->pods.count, n_shown);
}

/* Consolidation: moves pods so that nodes become empty, for an autoscaler to remove or for a large pod to use. */
#include "plugins/consolidation/consolidation.h"

#include "base/metrics.h"

static int read_duration(const struct value *value, int64_t *duration, struct error *err)
{
    if (value_to_duration(value, duration, err) < 0)
        return -1;
    return *duration < SECOND || *duration > MINUTE * 60 * 720 ? value_error(value, err, "must be from 1s to 720h") : 0;
}

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct consolidation_args parsed = { .after = 10 * MINUTE, .move_timeout = 10 * MINUTE };
    if (value_check_keys(args, NAMES("apiVersion", "kind", "after", "moveTimeout", "spare", "dryRun"), err) < 0 ||
        read_duration(value_get(args, "after"), &parsed.after, err) < 0 ||
        read_duration(value_get(args, "moveTimeout"), &parsed.move_timeout, err) < 0 ||
        value_to_integer(value_get(args, "spare"), 0, 100, &parsed.spare, err) < 0 ||
        value_to_bool(value_get(args, "dryRun"), &parsed.is_dry_run, err) < 0)
        return NULL;
    return arena_copy(arena, &parsed, sizeof(parsed));
}

static void *start(struct plugin_run *self)
{
    struct consolidation *state = xcalloc(1, sizeof(*state));
    state->cache = self->cache;
    return state;
}

static void stop(void *shared)
{
    cleanup_free struct consolidation *state = shared;
    if (state->step)
        step_destroy(state->cache, state->step);
    map_free(&state->removable_since);
    map_free(&state->emptied);
    map_free(&state->moved);
    arena_free(&state->round_arena);
}

static void observe(struct plugin_run *self, const struct change *change)
{
    struct consolidation *state = self->shared;
    if (change->what & CHANGE_NODE_REMOVED) {
        map_remove(&state->removable_since, hash_string(change->node->name));
        map_remove(&state->emptied, hash_string(change->node->name));
    } else if (change->what == CHANGE_POD_REMOVED && !change->is_nominee && state->moved.count > 0) {
        map_remove(&state->moved, hash_string(change->pod_before->meta.uid));
    } else if (change->what == CHANGE_POD_REMOVED && change->is_nominee && state->step) {
        step_note_release(self, change->pod_before);
    } else if (change->what & (CHANGE_NODE_ADDED | CHANGE_TOOK_OVER)) {
        scheduler_set_timer(self, state->resumes_at);
    }
}

static void on_timer(struct plugin_run *self)
{
    if (((struct consolidation *)self->shared)->step)
        step_advance(self);
    else
        survey_advance(self);
}

static struct verdict pre_enqueue(struct plugin_run *self, const struct pod *pod)
{
    if (((struct consolidation *)self->shared)->step)
        step_note_pod(self, pod);
    return OK;
}

static void narrow_choice(struct plugin_run *self, struct cycle *cycle, struct bitset nodes)
{
    const struct consolidation *state = self->shared;
    if (state->emptied.count == 0 || pod_goes_with_its_node(cycle->pod))
        return;
    struct bitset others = cycle_node_set(cycle);
    bitset_for_each (slot, nodes)
        if (!map_get(&state->emptied, self->cache->name_hashes[slot]))
            bitset_add(others, slot);
    if (!bitset_is_empty(others))
        bitset_copy(nodes, others);
}

static void write_metrics(const void *shared, struct text *out)
{
    static const char *const results[STEP_RESULTS] = { "emptied", "stopped", "failed", "dry_run" };
    const struct consolidation *state = shared;
    const char *name = "berth_consolidation_steps_total";
    metric_head(out, name, "counter", "Attempts to empty a node, by how they ended.");
    for (enum step_result result = 0; result < STEP_RESULTS; result++)
        metric_sample(out, name, LABELS("result", results[result]), (double)state->n_steps[result]);
    metric_single(out, "berth_consolidation_evictions_total", "counter", "Pods evicted in order to move them.",
                  (double)state->n_evictions);
    metric_single(out, "berth_consolidation_removable_nodes", "gauge",
                  "Nodes in use that could each be emptied, when they were last tried.", state->removable_since.count);
}

const struct plugin consolidation_plugin = {
    .name = "Consolidation",
    .reads = KIND_BIT(KIND_DISRUPTION_BUDGET),
    .configure = configure,
    .start = start,
    .stop = stop,
    .observes = CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_POD_REMOVED | CHANGE_TOOK_OVER,
    .observe = observe,
    .on_timer = on_timer,
    .write_metrics = write_metrics,
    .pre_enqueue = pre_enqueue,
    .minds_pod = minds_no_pod,
    .narrow_choice = narrow_choice,
};

/* DynamicResources: a pod's resource claims must have devices that its node can reach, or be able to get them there. */
#include <sys/param.h>

#include "base/metrics.h"
#include "plugins/devices/devices.h"

#define HELD_FOR_GANG "node(s) had their devices held for a gang"

/* The search is bounded by work, not by time, so that its result does not depend on the machine. */
static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    const struct value *filter_timeout = value_get(args, "filterTimeout"),
                       *binding_timeout = value_get(args, "bindingTimeout");
    struct device_args parsed = { .binding_timeout = 10 * MINUTE };
    int64_t unused = 0;
    if (value_check_keys(args, NAMES("apiVersion", "kind", "filterTimeout", "bindingTimeout"), err) < 0 ||
        value_to_duration(filter_timeout, &unused, err) < 0 ||
        value_to_duration(binding_timeout, &parsed.binding_timeout, err) < 0)
        return NULL;
    if (unused < 0)
        value_error(filter_timeout, err, "must not be negative");
    else if (parsed.binding_timeout < SECOND)
        value_error(binding_timeout, err, "must be at least 1s");
    else
        return arena_copy(arena, &(struct device_args){ MIN(parsed.binding_timeout, NEVER / 2) }, sizeof(parsed));
    return NULL;
}

static void *start(struct plugin_run *self)
{
    struct devices *devices = xcalloc(1, sizeof(*devices));
    devices->run = *self;
    devices->run.shared = devices;
    return devices;
}

static void stop(void *shared)
{
    cleanup_free struct devices *devices = shared;
    undos_free(devices);
    gated_pods_free(devices);
    reserved_devices_unref(devices->last_reserved);
    map_free(&devices->reserving_pods);
    class_counts_free(devices);
    inventory_free(&devices->inventory);
    selections_clear(&devices->selections);
    arena_free(&devices->search_arena);
}

static void on_timer(struct plugin_run *self)
{
    struct devices *devices = self->shared;
    undos_advance(devices);
    reserved_devices_unref(take_ptr(&devices->last_reserved)); /* An undo frees devices with no change in the cache. */
    gated_pods_expire(devices);
    class_counts_update(devices);
    if (devices->have_classes_changed) /* Pods that NodeResourcesFit refused may get devices now, or the reverse. */
        scheduler_wake_all(self->scheduler);
    devices->have_classes_changed = false;
    if (devices->has_freed)
        scheduler_wake_rejected_by(self);
    devices->has_freed = false;
}

static void note_nodes_of(struct devices *devices, const struct resource_slice *slice)
{
    const struct device_pool *pool = slice ? pools_find(&devices->inventory.pools, slice->driver, slice->pool) : NULL;
    if (pool && pool->slices.count > MOST_SLICES_TOLD)
        class_counts_note_all(devices);
    else if (pool)
        vec_for_each (info, &pool->slices)
            slice_visit_nodes(*info, class_counts_note_node, devices);
}

static void follow_slice(struct devices *devices, const struct resource_slice *before,
                         const struct resource_slice *after)
{
    note_nodes_of(devices, before);
    inventory_replace_slice(&devices->inventory, before, after);
    note_nodes_of(devices, after);
}

static void follow_class_or_rule(struct devices *devices, const struct change *change)
{
    taint_rules_follow(devices, change);
    class_counts_note_all(devices);
    if (change->what != CHANGE_OBJECT(KIND_DEVICE_CLASS) || !scheduler_is_ready(devices->run.scheduler))
        return;
    const struct device_class *before = (const struct device_class *)change->before,
                              *after = (const struct device_class *)change->after;
    devices->have_classes_changed |= !before || !after || before->extended_resource != after->extended_resource;
}

static void observe(struct plugin_run *self, const struct change *change)
{
    struct devices *devices = self->shared;
    reserved_devices_follow(devices, change);
    if (change->what & CHANGES_OF_NODES) {
        inventory_forget_node(&devices->inventory, change->node->name);
        if (map_get(&devices->inventory.by_node, map_key(change->node->name)))
            class_counts_note_node(devices, change->node->name);
    } else if (change->what == CHANGE_OBJECT(KIND_RESOURCE_SLICE)) {
        follow_slice(devices, (const struct resource_slice *)change->before,
                     (const struct resource_slice *)change->after);
    } else if (change->what == CHANGE_OBJECT(KIND_RESOURCE_CLAIM)) {
        claims_follow(devices, (const struct resource_claim *)change->before,
                      (const struct resource_claim *)change->after);
    } else if (change->what & CHANGE_KINDS(DEVICE_KINDS)) {
        follow_class_or_rule(devices, change);
    }
}

/* A gang's hold, or a lost member's, may be waiting for devices that are in use. So it holds all those of its node. */
static bool are_devices_held(const struct cycle *cycle, const struct node_info *node)
{
    vec_for_each (held, &node->reservations)
        if (pod_may_use_devices(cycle->cache, (*held)->pod->pod) && !reservation_is_nomination(*held) &&
            reservation_blocks(cycle->cache, *held, cycle_claimant(cycle), CONTESTED_ROOM))
            return true;
    return false;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    struct device_state *state = self->state;
    struct verdict verdict = devices_turn_to_node(self, cycle, node);
    if (verdict.code != VERDICT_OK)
        return verdict;
    if (shares_a_claim_reserved_elsewhere(state, node))
        return UNRESOLVABLE(CLAIM_RESERVED);
    verdict = state->n_requests > 0 ? devices_search(self, cycle, node, NULL) : OK;
    if (verdict.code == VERDICT_OK && state->n_requests > 0 && are_devices_held(cycle, node))
        return UNRESOLVABLE(HELD_FOR_GANG);
    if (verdict_rejects(verdict) && state->failure == SEARCH_REACHED_LIMIT) {
        ((struct devices *)self->shared)->n_timeouts++;
        state->timed_out_on = node->name;
        if (state->cost_left <= 0)
            cycle_retry_after_backoff(cycle);
    }
    if (verdict_rejects(verdict) && devices_may_be_freed(cycle, state))
        verdict.code = VERDICT_UNSCHEDULABLE;
    bool is_within_reach = true;
    for (struct used_claim *use = state->uses; verdict.code == VERDICT_OK && use < state->uses + state->n_uses; use++)
        if (use->has_failed || (use->allocation && !allocation_reaches(use->allocation, node))) {
            use->is_in_the_way = true;
            is_within_reach = false;
        }
    return is_within_reach ? verdict : UNRESOLVABLE(OUT_OF_REACH);
}

static bool release_if_idle(struct devices *devices, const struct resource_claim *claim, const struct pod *pod)
{
    if (!claim->allocation || in_flight_find(devices, claim) || !claim_is_idle(devices->run.cache, claim, pod))
        return false;
    undo_start(devices, in_flight_open(devices, claim), pod, true, NULL);
    return true;
}

static bool delete_leftover(struct devices *devices, const struct pod *pod)
{
    const struct resource_claim *claim =
        in_flight_of_pod(devices, pod) ? NULL : find_leftover_claim(devices->run.cache, pod);
    if (claim)
        undo_start(devices, in_flight_open(devices, claim), pod, true, NULL);
    return claim != NULL;
}

/* The pod may fit elsewhere once its claim is free, so nobody is evicted for it yet. */
static struct verdict post_filter(struct plugin_run *self, struct cycle *cycle,
                                  UNUSED const struct filter_result *filtered)
{
    const struct device_state *state = self->state;
    for (size_t i = 0; state && !self->skips_filter && i < state->n_uses; i++)
        if (state->uses[i].is_in_the_way && release_if_idle(self->shared, state->uses[i].claim, cycle->pod))
            return UNRESOLVABLE("deallocating a ResourceClaim, to try again without its devices");
    if (state && delete_leftover(self->shared, cycle->pod))
        return UNRESOLVABLE("deleting the ResourceClaim that an earlier attempt made for its extended resources");
    if (state && state->timed_out_on && !self->skips_filter && cycle->cache->kubernetes_minor >= 36) {
        cycle_retry_after_backoff(cycle);
        cycle->refusal.code = REFUSAL_ERROR;
        return UNSCHEDULABLE(arena_printf(cycle->scratch, "node %s: " TIMED_OUT, state->timed_out_on));
    }
    return SKIP;
}

static void release_unused(struct plugin_run *self, const struct pod *pod)
{
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++) {
        const struct resource_claim *claim = claim_of(self->cache, pod, &pod->common->claims->items[i], NULL, NULL);
        if (claim && (claim->n_consumers > 0 || claim_has_failed(self, claim)))
            release_if_idle(self->shared, claim, pod);
    }
    if (pod->constraints->extended_requests)
        delete_leftover(self->shared, pod);
}

static bool names(const struct pod *pod, const struct object *claim)
{
    for (size_t i = 0; claim && pod->common->claims && pod->meta.ns == claim->ns && i < pod->common->claims->count; i++)
        if (pod->common->claims->items[i].claim == claim->name && !pod->common->claims->items[i].is_from_template)
            return true;
    return false;
}

/* A claim from a template wakes its own pod, in claims_follow(). */
static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    if (!pod_may_use_devices(self->cache, pod))
        return false;
    if (change->what == CHANGE_POD_REMOVED)
        return change->is_nominee && pod_may_use_devices(self->cache, change->pod_before);
    if (change->what != CHANGE_OBJECT(KIND_RESOURCE_CLAIM))
        return true;
    const struct resource_claim *before = (const struct resource_claim *)change->before,
                                *after = (const struct resource_claim *)change->after;
    return (before && before->allocation && !(after && allocations_equal(before->allocation, after->allocation))) ||
           names(pod, after ? change->after : change->before);
}

static void normalize(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle, struct scores *scores)
{
    scores_scale_to_highest(scores);
}

static void write_metrics(const void *shared, struct text *out)
{
    const struct devices *devices = shared;
    metric_single(out, "berth_device_collisions_total", "counter",
                  "Devices that a bound pod of Berth's has, and that another claim was given too.",
                  (double)devices->n_collisions);
    metric_single(out, "berth_device_search_limits_total", "counter",
                  "Times that the search for a pod's devices on a node ran out of work.", (double)devices->n_timeouts);
}

const struct plugin dynamic_resources_plugin = {
    .name = "DynamicResources",
    .allocates_devices = true,
    .reads = DEVICE_KINDS,
    .configure = configure,
    .start = start,
    .stop = stop,
    .observes =
        (CHANGES_OF_NODES & ~CHANGE_NODE_TAINTS) | CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_KINDS(DEVICE_KINDS),
    .observe = observe,
    .on_timer = on_timer,
    .write_metrics = write_metrics,
    .pre_enqueue = devices_pre_enqueue,
    .pre_filter = devices_pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
    .describe = devices_describe,
    .count_copies = devices_count_copies,
    .post_filter = post_filter,
    .release_unused = release_unused,
    .pre_score = devices_pre_score,
    .score = devices_score,
    .normalize = normalize,
    .reserve = devices_reserve,
    .unreserve = devices_unreserve,
    .pre_bind = devices_pre_bind,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_LABELS | CHANGE_NODE_ALLOCATABLE | CHANGE_POD_REMOVED |
                CHANGE_KINDS(DEVICE_KINDS),
    .queueing_hint = queueing_hint,
};

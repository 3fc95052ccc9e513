#include "simulate/drain.h"

#include "api/selecting.h"
#include "simulate/what_if.h"
#include "snapshot/budget_status.h"
#include "snapshot/resource_quotas.h"

static const struct {
    const char *advice, *consequence;
} overrides[] = {
    [BLOCKER_NO_CONTROLLER] = { "--force deletes it for good", "it is deleted for good" },
    [BLOCKER_EMPTY_DIR] = { "--delete-emptydir-data allows that", "the data is deleted" },
    [BLOCKER_BUDGET] = { "--disable-eviction deletes it all the same", "it is deleted all the same" },
};

/* The others concern only a plan of moves. */
static const blocker_set reported = (BLOCKER_BIT(BLOCKER_CONTROL_PLANE) - 1) | BLOCKER_BIT(BLOCKER_RESOURCE_QUOTA);

const char *drain_effect_title(enum drain_effect effect)
{
    static const char *const titles[] = {
        [DRAIN_FAILS] = "The drain would fail",
        [DRAIN_OVERRIDDEN] = "The flags let the drain go on",
        [DRAIN_STOPS_AUTOSCALER] = "These would stop an autoscaler, but not kubectl drain",
    };
    return titles[effect];
}

/* The Eviction API asks no budget about a pod that has not started, and may not charge one for an unready pod. */
static bool is_spared(const struct pod *pod, const selecting_list *budgets)
{
    const struct disruption_budget *only = budgets->count == 1 ? (const void *)budgets->items[0] : NULL;
    return pod->starting || (pod->unready && only && (only->always_evicts_unready || only->is_met));
}

static bool is_drained(const struct drain *drain, const struct pod *pod)
{
    return pod->node_name && map_get(&drain->nodes, map_key(pod->node_name)) && !pod_goes_with_its_node(pod);
}

/* `pod` is NULL for the node's own blockers. With NULL for `cause`, each has its usual one. */
static void note(struct drain *drain, const struct cache *cache, const char *node, const struct pod *pod,
                 blocker_set blockers, const char *cause)
{
    struct arena *arena = &drain->arena;
    for (enum drain_blocker blocker = 0; blocker < BLOCKER_COUNT; blocker++) {
        if (!(blockers & reported & BLOCKER_BIT(blocker)))
            continue;
        struct drain_finding finding = { .blocker = blocker,
                                         .effect =
                                             blocker == BLOCKER_RESOURCE_QUOTA ? DRAIN_FAILS : DRAIN_STOPS_AUTOSCALER,
                                         .node = arena_atom(arena, node),
                                         .ns = pod ? arena_atom(arena, pod->meta.ns) : NULL,
                                         .name = pod ? arena_strdup(arena, pod->meta.name) : NULL,
                                         .message =
                                             cause ? cause : drain_blocker_describe(cache, blocker, pod, arena) };
        if (blocker < ARRAY_LEN(overrides)) {
            bool is_overridden = drain->overridden & BLOCKER_BIT(blocker);
            finding.effect = is_overridden ? DRAIN_OVERRIDDEN : DRAIN_FAILS;
            finding.message = arena_printf(arena, "%s; %s", finding.message,
                                           is_overridden ? overrides[blocker].consequence : overrides[blocker].advice);
        }
        drain->counts[finding.effect]++;
        vec_push(&drain->findings, finding);
    }
}

/* Nothing replaces a pod without a controller, so its budget never gets that disruption back. kubectl evicts in no
 * set order, so those pods are taken to go first. `spent` counts them by budget. */
static void note_pod(struct drain *drain, const struct cache *cache, const struct pod *pod, struct map *spent)
{
    blocker_set blockers = pod_drain_blockers(cache, pod);
    selecting_list budgets = cache_find_selecting(cache, KIND_DISRUPTION_BUDGET, pod);
    const struct disruption_budget *budget = NULL;
    if (is_spared(pod, &budgets))
        blockers &= ~BLOCKER_BIT(BLOCKER_BUDGET);
    else if (budgets.count == 1 && !(blockers & BLOCKER_BIT(BLOCKER_BUDGET)))
        budget = (const struct disruption_budget *)budgets.items[0];
    vec_free(&budgets);
    note(drain, cache, pod->node_name, pod, blockers, NULL);
    if (budget && (intptr_t)map_get(spent, map_key(budget)) >= budget->allowed)
        note(drain, cache, pod->node_name, pod, BLOCKER_BIT(BLOCKER_BUDGET),
             arena_printf(
                 &drain->arena,
                 "pod %s/%s is under the PodDisruptionBudget %s, whose disruptions go to pods that nothing replaces",
                 pod->meta.ns, pod->meta.name, budget->base.meta.name));
    else if (budget && pod->owner_kind == OWNER_NONE)
        map_count(spent, map_key(budget), +1);
}

static void find_blockers(struct drain *drain, const struct manifests *manifests)
{
    const struct snapshot *snapshot = manifests->snapshot;
    cleanup(quota_usage_free) struct quota_usage usage = quota_usage_start(manifests);
    struct cache *cache = snapshot_index_budgets(snapshot);
    cleanup(map_free) struct map spent = { 0 };
    snapshot_for_each (struct node, node, snapshot, KIND_NODE)
        if (map_get(&drain->nodes, map_key(node->meta.name)))
            note(drain, cache, node->meta.name, NULL, node_drain_blockers(&(struct node_info){ .object = node }), NULL);
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD)
        if (is_drained(drain, pod) && pod->owner_kind == OWNER_NONE)
            note_pod(drain, cache, pod, &spent);
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD) {
        if (!is_drained(drain, pod) || pod->owner_kind == OWNER_NONE)
            continue;
        note_pod(drain, cache, pod, &spent);
        if (!map_get(&manifests->outgoing, map_key(pod)) && quota_usage_refuses_replacement(&usage, pod))
            note(drain, cache, pod->node_name, pod, BLOCKER_BIT(BLOCKER_RESOURCE_QUOTA), NULL);
    }
    cache_destroy(cache);
}

static enum pod_fate fate_of(const struct pod *pod, const void *context)
{
    const struct drain *drain = context;
    if (!map_get(&drain->nodes, map_key(pod->node_name)))
        return POD_STAYS;
    if (pod->owner_kind != OWNER_NONE || pod->meta.deleting)
        return POD_MOVES;
    return drain->overridden & BLOCKER_BIT(BLOCKER_NO_CONTROLLER) ? POD_ENDS : POD_STAYS;
}

void drain_run(struct drain *drain, struct manifests *manifests, struct map *origins)
{
    if (drain->nodes.count == 0)
        return;
    find_blockers(drain, manifests);
    what_if_displace(manifests->snapshot, fate_of, drain, origins, &drain->arena);
}

void drain_free(struct drain *drain)
{
    map_free(&drain->nodes);
    vec_free(&drain->findings);
    arena_free(&drain->arena);
}

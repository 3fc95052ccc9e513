#include "snapshot/budget_status.h"

#include <sys/param.h>

#include "api/selecting.h"

/* Of the pods that one budget selects. */
struct budget_counts {
    int64_t n_healthy;
    int64_t n_replicas; /* The sum of their controllers' scales, since the missing replicas have been made. */
    bool lacks_scale;   /* Some pod's controller has no scale subresource. */
    bool has_changed;
};

struct cache *snapshot_index_budgets(const struct snapshot *snapshot)
{
    struct cache *cache = cache_create(NULL, NULL);
    vec_for_each (budget, &snapshot->objects[KIND_DISRUPTION_BUDGET])
        cache_put_object(cache, *budget);
    return cache;
}

/* A pod without a node counts as healthy: it gets one, or else the simulation fails for its sake. */
static void count_pod(struct budget_counts *counts, const struct pod *pod)
{
    counts->has_changed |= !pod->node_name && pod_is_new(pod);
    counts->n_healthy += !pod->node_name || (!pod->starting && !pod->unready);
    counts->n_replicas += pod->owner_kind != OWNER_NONE;
    counts->lacks_scale |=
        pod->owner_kind == OWNER_DAEMON_SET || pod->owner_kind == OWNER_JOB || pod->owner_kind == OWNER_NODE;
}

/* Percentages are rounded up, for both bounds. The controller allows nothing if it needs a scale and finds none. */
static void write_status(struct disruption_budget *budget, const struct budget_counts *counts)
{
    struct budget_terms terms = budget->terms;
    bool needs_scale = terms.is_percentage || terms.bound == BUDGET_MAX_UNAVAILABLE;
    bool is_known = !needs_scale || (counts->n_replicas > 0 && !counts->lacks_scale);
    int64_t number = terms.is_percentage ? (terms.number * counts->n_replicas + 99) / 100 : terms.number;
    int64_t desired = terms.bound == BUDGET_MIN_AVAILABLE ? number : MAX(counts->n_replicas - number, 0);
    budget->allowed = is_known ? (int32_t)MAX(counts->n_healthy - desired, 0) : 0;
    budget->is_met = is_known && desired > 0 && counts->n_healthy >= desired;
}

static void count_for_budgets(struct map *by_budget, const struct cache *index, const struct pod *pod, bool is_deleted,
                              struct arena *arena)
{
    selecting_list budgets = cache_find_selecting(index, KIND_DISRUPTION_BUDGET, pod);
    vec_for_each (budget, &budgets) {
        struct budget_counts *counts = map_get(by_budget, map_key(*budget));
        if (!counts)
            map_put(by_budget, map_key(*budget), counts = arena_new(arena, struct budget_counts));
        if (is_deleted)
            counts->has_changed = true;
        else
            count_pod(counts, pod);
    }
    vec_free(&budgets);
}

void manifests_update_budgets(struct manifests *manifests)
{
    const struct snapshot *snapshot = manifests->snapshot;
    if (snapshot->objects[KIND_DISRUPTION_BUDGET].count == 0)
        return;
    cleanup_arena struct arena arena = { 0 };
    cleanup(map_free) struct map by_budget = { 0 };
    struct cache *index = snapshot_index_budgets(snapshot);
    snapshot_for_each (struct pod, pod, snapshot, KIND_POD)
        if (!pod->finished && !pod->meta.deleting)
            count_for_budgets(&by_budget, index, pod, map_get(&manifests->outgoing, map_key(pod)) != NULL, &arena);
    vec_for_each (pod, &manifests->deleted)
        count_for_budgets(&by_budget, index, *pod, true, &arena);
    cache_destroy(index);
    snapshot_for_each (struct disruption_budget, budget, snapshot, KIND_DISRUPTION_BUDGET) {
        const struct budget_counts *counts = map_get(&by_budget, map_key(budget));
        if (counts && budget->terms.bound != BUDGET_UNSTATED && (!budget->has_status || counts->has_changed))
            write_status((struct disruption_budget *)budget, counts); /* No sandbox shares it yet. */
    }
}

/* PreFilter, Filter and review: which nodes can take the pod. */
#include "framework/internal.h"

void cycle_narrow(struct cycle *cycle, const struct plugin_run *self, struct bitset nodes)
{
    const char *reason = arena_printf(cycle->scratch, "node(s) didn't satisfy plugin(s) [%s]", self->plugin->name);
    filter_result_keep(cycle->filtered, nodes, UNRESOLVABLE(reason));
}

struct verdict cycle_require(struct cycle *cycle, kind_set kinds)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *problem = kinds & KIND_BIT(kind) ? scheduler_view_problem(cycle->scheduler, kind) : NULL;
        if (problem)
            return UNRESOLVABLE(arena_strdup(cycle->scratch, problem));
    }
    return OK;
}

static void add_or_remove_pod(struct cycle *cycle, const struct pod *pod, const struct node_info *node, int delta)
{
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->add_or_remove_pod && !run->skips_filter)
            run->plugin->add_or_remove_pod(run, cycle, pod, node, delta);
}

void cycle_trial_add(struct cycle *cycle, struct trial *trial, struct pod_info *entry, struct node_info *node)
{
    trial_add(trial, entry, node);
    add_or_remove_pod(cycle, entry->pod, node, +1);
}

void cycle_trial_remove(struct cycle *cycle, struct trial *trial, struct pod_info *entry)
{
    const struct node_info *node = entry->node;
    trial_remove(trial, entry);
    add_or_remove_pod(cycle, entry->pod, node, -1);
}

void cycle_trial_undo(struct cycle *cycle, struct trial *trial)
{
    struct trial_step step = trial_undo(trial);
    add_or_remove_pod(cycle, step.entry->pod, step.node, step.added ? -1 : +1);
}

void cycle_trial_roll_back(struct cycle *cycle, struct trial *trial)
{
    while (trial->steps.count > 0)
        cycle_trial_undo(cycle, trial);
    trial_roll_back(trial);
}

static struct verdict run_filter(struct cycle *cycle, struct plugin_run *run, const struct node_info *node)
{
    struct verdict verdict = run->plugin->filter(run, cycle, node);
    if (verdict_passes(verdict) || verdict_rejects(verdict))
        return verdict;
    return FAILED(arena_printf(cycle->scratch, "running \"%s\" filter plugin: %s", run->plugin->name, verdict.reason));
}

static struct verdict run_filters(struct cycle *cycle, const struct node_info *node)
{
    for_each_run (run, cycle, POINT_FILTER) {
        struct verdict verdict = run->skips_filter || !run->plugin->filter ? OK : run_filter(cycle, run, node);
        if (!verdict_passes(verdict)) {
            cycle->filtered->rejected_by |= run->bit;
            return verdict;
        }
    }
    return OK;
}

static bool is_reclaiming_from(const struct pod_info *entry, const struct pod_info *other, const struct cache *cache)
{
    return entry->nominated && entry->nomination == NOMINATION_RECLAIMED &&
           entry->pod->meta.ns != other->pod->meta.ns && cache_find_quota(cache, other->pod->meta.ns);
}

/* A nomination holds room against pods of lower or equal priority. Between quotas, a reclaim outranks priority. A hold
 * does not take room that has been evicted for, or the victims would have gone in vain. */
static bool holds_room(const struct pod_info *nominee, const struct cycle *cycle)
{
    if (nominee == cycle->entry || nominee->node)
        return false;
    if (nominee->nomination == NOMINATION_PRIVATE && is_nominated_publicly(cycle->entry) &&
        cycle->entry->nominated == nominee->nominated)
        return false;
    return is_reclaiming_from(nominee, cycle->entry, cycle->cache) ||
           (nominee->pod->priority >= cycle->pod->priority &&
            !(cycle->entry->nominated == nominee->nominated &&
              is_reclaiming_from(cycle->entry, nominee, cycle->cache)));
}

void cycle_trial_add_nominees(struct cycle *cycle, struct trial *trial, struct node_info *node)
{
    vec_for_each (nominee, &node->nominees)
        if (holds_room(*nominee, cycle))
            cycle_trial_add(cycle, trial, *nominee, node);
}

/* The pod must fit both with the nominees, who may come, and without them, since it cannot count on their company. */
struct verdict cycle_filter_node(struct cycle *cycle, struct node_info *node)
{
    struct trial trial = { .cache = cycle->cache };
    cycle_trial_add_nominees(cycle, &trial, node);
    struct verdict verdict = trial.steps.count > 0 ? run_filters(cycle, node) : OK;
    cycle_trial_roll_back(cycle, &trial);
    return verdict_passes(verdict) ? run_filters(cycle, node) : verdict;
}

/* Other nodes stay in the cache, since their pods bear on spread and affinity. */
static void keep_to_pool(struct cycle *cycle)
{
    struct bitset pool = bitset_clone(cycle->scratch, cycle->cache->nodes);
    cache_narrow_to_labels(cycle->cache, cycle->scheduler->options.pool, pool, cycle->scratch);
    cycle->filtered->plugin_bit = NO_NODES_BIT;
    filter_result_keep(cycle->filtered, pool, UNRESOLVABLE(OUTSIDE_POOL));
}

static struct verdict run_pre_filters(struct cycle *cycle)
{
    struct filter_result *filtered = cycle->filtered = filter_result_create(cycle->cache->nodes, cycle->scratch);
    for_each_run (run, cycle, POINT_PRE_FILTER)
        run->skips_filter = true; /* The state of a plugin that is not reached is that of an earlier pass. */
    if (cycle->pod->constraints->unsupported) {
        filter_result_reject_all(filtered,
                                 UNRESOLVABLE(arena_printf(cycle->scratch, "pod uses %s, which Berth does not support",
                                                           cycle->pod->constraints->unsupported)));
        return OK;
    }
    if (cycle->scheduler->options.pool)
        keep_to_pool(cycle);
    if (cycle->part_of && cycle->part_of->area.nodes.words) {
        filtered->plugin_bit = cycle->part_of->owner->bit;
        filter_result_keep(filtered, cycle->part_of->area.nodes, UNRESOLVABLE(cycle->part_of->area.outside));
    }
    /* After a rejection that eviction might lift, the other plugins still prepare, for preemption's sake. */
    struct verdict rejection = OK;
    uint64_t rejected_by = 0;
    for_each_run (run, cycle, POINT_PRE_FILTER) {
        filtered->plugin_bit = run->bit;
        struct verdict verdict = run->plugin->pre_filter(run, cycle);
        run->skips_filter = verdict.code == VERDICT_SKIP;
        if (verdict_passes(verdict))
            continue;
        if (!verdict_rejects(verdict))
            return cycle_blame(cycle, POINT_PRE_FILTER, run, verdict);
        rejection = verdict;
        rejected_by |= run->bit;
        if (verdict.code == VERDICT_UNRESOLVABLE)
            break;
    }
    filtered->plugin_bit = rejected_by;
    if (rejected_by)
        filter_result_reject_all(filtered, rejection);
    return OK;
}

/* Nodes with nominees need trials, so they are filtered one by one. Takes them all out of the filter result, and
 * returns those that passed. */
static struct bitset filter_nominated_nodes(struct cycle *cycle)
{
    struct bitset passed = cycle_node_set(cycle);
    cycle->filtered->plugin_bit = 0;
    map_for_each (struct node_info, node, &cycle->cache->nominated_nodes) {
        if (!node->object || !bitset_has(cycle->filtered->nodes, node->slot))
            continue;
        struct verdict verdict = cycle_filter_node(cycle, node);
        filter_result_apply(cycle->filtered, node->slot, verdict);
        if (verdict_passes(verdict))
            bitset_add(passed, node->slot);
    }
    bitset_subtract(cycle->filtered->nodes, passed);
    return passed;
}

static void filter_with(struct cycle *cycle, struct plugin_run *run)
{
    struct filter_result *filtered = cycle->filtered;
    filtered->plugin_bit = run->bit;
    bitset_copy(filtered->furthest, filtered->nodes);
    if (run->plugin->filter_set && !cycle->scheduler->options.node_by_node) {
        run->plugin->filter_set(run, cycle, filtered);
        return;
    }
    bitset_for_each (slot, filtered->nodes) {
        filter_result_apply(filtered, slot, run_filter(cycle, run, cycle->cache->by_slot[slot]));
        if (filtered->error)
            return;
    }
}

static struct verdict run_reviews(struct cycle *cycle)
{
    for_each_run (run, cycle, POINT_FILTER) {
        if (!run->plugin->review || run->skips_filter || bitset_is_empty(cycle->filtered->nodes))
            continue;
        cycle->filtered->plugin_bit = run->bit;
        struct verdict verdict = run->plugin->review(run, cycle, cycle->filtered);
        if (verdict_rejects(verdict))
            filter_result_reject_all(cycle->filtered, verdict);
        else if (!verdict_passes(verdict))
            return verdict;
    }
    return OK;
}

struct verdict cycle_review_victims(struct cycle *cycle, struct candidates *candidates)
{
    for_each_run (run, cycle, POINT_FILTER) {
        bool takes_part = run->plugin->review_victims && !run->skips_filter && candidates->count > 0;
        struct verdict verdict = takes_part ? run->plugin->review_victims(run, cycle, candidates) : OK;
        if (!verdict_passes(verdict))
            return verdict;
    }
    return OK;
}

struct verdict cycle_filter(struct cycle *cycle)
{
    struct verdict verdict = run_pre_filters(cycle);
    struct filter_result *filtered = cycle->filtered;
    statistics_note_point(cycle, POINT_PRE_FILTER, filtered->common_reason ? UNRESOLVABLE(NULL) : verdict);
    if (verdict.code != VERDICT_OK)
        return verdict;
    bitset_copy(filtered->furthest, filtered->nodes);
    struct bitset passed = filter_nominated_nodes(cycle);
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->filter && !run->skips_filter && !filtered->error && !bitset_is_empty(filtered->nodes))
            filter_with(cycle, run);
    bitset_unite(filtered->nodes, passed);
    return statistics_note_point(cycle, POINT_FILTER, filtered->error ? FAILED(filtered->error) : run_reviews(cycle));
}

/* Nominations are left out: whoever was nominated meanwhile has already counted this pod in. */
bool cycle_still_fits(struct cycle *cycle)
{
    if (!cycle->node->object)
        return false;
    struct trial trial = { .cache = cycle->cache };
    trial_remove(&trial, cycle->entry);
    struct cycle *probe = cycle_create(cycle->scheduler, cycle->entry->pending->profile, cycle->entry);
    probe->scratch = &probe->arena;
    bool fits = run_pre_filters(probe).code == VERDICT_OK && bitset_has(probe->filtered->nodes, cycle->node->slot) &&
                run_filters(probe, cycle->node).code == VERDICT_OK;
    cycle_destroy(probe);
    trial_roll_back(&trial);
    return fits;
}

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
    cycle->cache->work += 2;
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

void cycle_trial_add_reserved(struct cycle *cycle, struct trial *trial, struct node_info *node)
{
    vec_for_each (held, &node->reservations)
        if (reservation_blocks(cycle->cache, *held, cycle_claimant(cycle), CONTESTED_ROOM))
            cycle_trial_add(cycle, trial, (*held)->pod, node);
}

/* The pod must fit both with the reserved pods, which may come, and without them, since they may not. */
struct verdict cycle_filter_node(struct cycle *cycle, struct node_info *node)
{
    struct trial trial = { .cache = cycle->cache };
    cycle_trial_add_reserved(cycle, &trial, node);
    struct verdict verdict = trial.steps.count > 0 ? run_filters(cycle, node) : OK;
    cycle_trial_roll_back(cycle, &trial);
    return verdict_passes(verdict) ? run_filters(cycle, node) : verdict;
}

struct bitset scheduler_pool_nodes(const struct scheduler *scheduler, struct arena *arena)
{
    struct bitset pool = bitset_clone(arena, scheduler->cache->nodes);
    if (scheduler->options.pool)
        cache_narrow_to_labels(scheduler->cache, scheduler->options.pool, pool, arena);
    return pool;
}

/* Other nodes stay in the cache, since their pods bear on spread and affinity. */
static void keep_to_pool(struct cycle *cycle)
{
    struct bitset pool = scheduler_pool_nodes(cycle->scheduler, cycle->scratch);
    cycle->filtered->plugin_bit = NO_NODES_BIT;
    filter_result_keep(cycle->filtered, pool, UNRESOLVABLE(OUTSIDE_POOL));
}

static bool plans_groups(struct cycle *cycle)
{
    for_each_run (run, cycle, POINT_PRE_FILTER)
        if (run->plugin->plan_group)
            return true;
    return false;
}

/* NULL if the profile can obey all of the pod's spec. A gang's labels mean something only to the plugin that reads
 * them. */
static const char *describe_unsupported(struct cycle *cycle)
{
    const struct constraints *constraints = cycle->pod->constraints;
    if (constraints->unsupported)
        return arena_printf(cycle->scratch, "pod uses %s, which Berth does not support%s%s", constraints->unsupported,
                            constraints->alternative ? "; " : "", string_or(constraints->alternative, ""));
    const char *field = constraints->membership ? gang_spec_field(constraints->membership->kind) : NULL;
    if (field && !plans_groups(cycle))
        return arena_printf(cycle->scratch, "pod uses %s, which needs a profile with Coscheduling", field);
    return NULL;
}

static struct verdict run_pre_filters(struct cycle *cycle, struct bitset nodes)
{
    cycle->cache->work += WORK_MICROSECOND + cycle->cache->n_slots / 64;
    struct filter_result *filtered = cycle->filtered = filter_result_create(nodes, cycle->scratch);
    cycle->lacks_in_total = false;
    for_each_run (run, cycle, POINT_PRE_FILTER)
        run->skips_filter = true; /* The state of a plugin that is not reached is that of an earlier pass. */
    const char *unsupported = describe_unsupported(cycle);
    if (unsupported) {
        filter_result_reject_all(filtered, UNRESOLVABLE(unsupported));
        return OK;
    }
    if (cycle->scheduler->options.pool)
        keep_to_pool(cycle);
    if (cycle->part_of && cycle->part_of->subset.nodes.words) {
        filtered->plugin_bit = cycle->part_of->owner->bit;
        filter_result_keep(filtered, cycle->part_of->subset.nodes, UNRESOLVABLE(cycle->part_of->subset.outside));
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

bool minds_no_pod(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle, UNUSED const struct pod *reserved)
{
    return false;
}

bool minds_pods_with_volumes(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle, const struct pod *reserved)
{
    return reserved->common->volumes != NULL;
}

/* Tries the nodes on which a reserved pod could sway the plugin, each in a trial. */
static void filter_with_reserved_pods(struct cycle *cycle, struct plugin_run *run)
{
    bool minds_all = !run->plugin->minds_pod || cycle->scheduler->options.node_by_node;
    if (cycle->cache->reservations.count == 0 || (!minds_all && run->plugin->minds_pod == minds_no_pod))
        return;
    const struct blocking_reservations *blocking = cache_find_blocking(cycle->cache, cycle_claimant(cycle));
    struct bitset minded = cycle_node_set(cycle);
    cycle->cache->work += blocking->all.count;
    vec_for_each (held, &blocking->all)
        if (bitset_has(cycle->filtered->nodes, (*held)->node->slot) &&
            (minds_all || run->plugin->minds_pod(run, cycle, (*held)->pod->pod)))
            bitset_add(minded, (*held)->node->slot);
    bitset_for_each (slot, minded) {
        struct trial trial = { .cache = cycle->cache };
        cycle_trial_add_reserved(cycle, &trial, cycle->cache->by_slot[slot]);
        filter_result_apply(cycle->filtered, slot, run_filter(cycle, run, cycle->cache->by_slot[slot]));
        cycle_trial_roll_back(cycle, &trial);
    }
}

static void filter_with(struct cycle *cycle, struct plugin_run *run)
{
    struct filter_result *filtered = cycle->filtered;
    filtered->plugin_bit = run->bit;
    bitset_copy(filtered->furthest, filtered->nodes);
    filter_with_reserved_pods(cycle, run);
    if (run->plugin->filter_set && !cycle->scheduler->options.node_by_node) {
        cycle->cache->work += cycle->cache->n_slots / 16;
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

bool cycle_has_victim_review(struct cycle *cycle)
{
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->review_victims)
            return true;
    return false;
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

static struct verdict run_set_filters(struct cycle *cycle)
{
    struct filter_result *filtered = cycle->filtered;
    bitset_copy(filtered->furthest, filtered->nodes);
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->filter && !run->skips_filter && !filtered->error && !bitset_is_empty(filtered->nodes))
            filter_with(cycle, run);
    return filtered->error ? FAILED(filtered->error) : OK;
}

struct verdict cycle_filter(struct cycle *cycle)
{
    struct verdict verdict = run_pre_filters(cycle, cycle->cache->nodes);
    statistics_note_point(cycle, POINT_PRE_FILTER, cycle->filtered->common_reason ? UNRESOLVABLE(NULL) : verdict);
    if (verdict.code != VERDICT_OK)
        return verdict;
    verdict = run_set_filters(cycle);
    return statistics_note_point(cycle, POINT_FILTER, verdict.code == VERDICT_OK ? run_reviews(cycle) : verdict);
}

struct verdict cycle_filter_among(struct cycle *cycle, struct bitset nodes)
{
    struct verdict verdict = run_pre_filters(cycle, nodes);
    return verdict.code == VERDICT_OK ? run_set_filters(cycle) : verdict;
}

struct verdict cycle_check_node(struct cycle *cycle, struct node_info *node)
{
    struct bitset only = cycle_node_set(cycle);
    bitset_add(only, node->slot);
    struct verdict verdict = run_pre_filters(cycle, only);
    if (verdict.code != VERDICT_OK)
        return verdict;
    return bitset_has(cycle->filtered->nodes, node->slot) ? cycle_filter_node(cycle, node) : UNSCHEDULABLE(NULL);
}

static bool would_fit(struct scheduler *scheduler, struct pod_info *entry, struct node_info *node, bool ignores_holds)
{
    struct cycle *fresh = cycle_create(scheduler, entry->pending->profile, entry);
    fresh->scratch = &fresh->arena;
    fresh->ignores_holds = ignores_holds;
    bool fits = cycle_check_node(fresh, node).code == VERDICT_OK;
    cycle_destroy(fresh);
    return fits;
}

bool cycle_would_fit(const struct cycle *cycle, struct node_info *node)
{
    return would_fit(cycle->scheduler, cycle->entry, node, false);
}

/* Most held nodes are too full for the pod anyway, which is quick to see. */
static bool may_have_room(const struct cache *cache, const struct pod *pod, const struct node_info *node)
{
    const struct request *request = pod_main_request(pod);
    const struct column *column = columns_find(&cache->columns, request->resource);
    return !column_is_offered(column, node->slot) || request->amount <= column_free(column, node->slot);
}

const struct reservation *cycle_find_hold_in_the_way(struct cycle *cycle, struct claimant claimant)
{
    enum {
        MOST_TRIED = 8
    };
    const struct reservation *tried[MOST_TRIED];
    size_t n_tried = 0;
    const struct blocking_reservations *blocking = cache_find_blocking(cycle->cache, claimant);
    cycle->cache->work += blocking->all.count;
    /* One node of each hold is tried, or else one large hold would use up the tries. */
    vec_for_each (held, &blocking->all)
        if (n_tried < MOST_TRIED && reservation_is_hold(*held) &&
            (n_tried == 0 || tried[n_tried - 1]->hold.sequence != (*held)->hold.sequence) &&
            may_have_room(cycle->cache, claimant.pod->pod, (*held)->node))
            tried[n_tried++] = *held;
    for (size_t i = 0; i < n_tried; i++)
        if (would_fit(cycle->scheduler, claimant.pod->pending->entry, tried[i]->node, true))
            return tried[i];
    return NULL;
}

bool cycle_still_fits(struct cycle *cycle)
{
    if (!cycle->node->object)
        return false;
    struct trial trial = { .cache = cycle->cache };
    trial_remove(&trial, cycle->entry);
    bool fits = cycle_would_fit(cycle, cycle->node);
    trial_roll_back(&trial);
    return fits;
}

/* PreFilter, Filter and review: which nodes can take the pod. */
#include "framework/internal.h"

void cycle_narrow(struct cycle *cycle, const struct plugin_run *self, struct bitset nodes)
{
    const char *reason = arena_printf(cycle->scratch, "node(s) didn't satisfy plugin(s) [%s]", self->plugin->name);
    sieve_keep(cycle->sieve, nodes, UNRESOLVABLE(reason));
}

struct verdict cycle_require(struct cycle *cycle, uint32_t kinds)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *problem = kinds & KIND_BIT(kind) ? scheduler_view_problem(cycle->scheduler, kind) : NULL;
        if (problem)
            return UNRESOLVABLE(arena_strdup(cycle->scratch, problem));
    }
    return OK;
}

static void adjust(struct cycle *cycle, const struct pod *pod, const struct host *host, int delta)
{
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->adjust && !run->skips_filter)
            run->plugin->adjust(run, cycle, pod, host, delta);
}

void cycle_trial_add(struct cycle *cycle, struct trial *trial, struct pod_entry *entry, struct host *host)
{
    trial_add(trial, entry, host);
    adjust(cycle, entry->pod, host, +1);
}

void cycle_trial_remove(struct cycle *cycle, struct trial *trial, struct pod_entry *entry)
{
    const struct host *host = entry->host;
    trial_remove(trial, entry);
    adjust(cycle, entry->pod, host, -1);
}

void cycle_trial_undo(struct cycle *cycle, struct trial *trial)
{
    struct trial_step step = trial_undo(trial);
    adjust(cycle, step.entry->pod, step.host, step.added ? -1 : +1);
}

void cycle_trial_roll_back(struct cycle *cycle, struct trial *trial)
{
    while (trial->steps.count > 0)
        cycle_trial_undo(cycle, trial);
    trial_roll_back(trial);
}

static struct verdict run_filter(struct cycle *cycle, struct plugin_run *run, const struct host *host)
{
    struct verdict verdict = run->plugin->filter(run, cycle, host);
    if (verdict_passes(verdict) || verdict_rejects(verdict))
        return verdict;
    return FAILED(arena_printf(cycle->scratch, "running \"%s\" filter plugin: %s", run->plugin->name, verdict.reason));
}

static struct verdict run_filters(struct cycle *cycle, const struct host *host)
{
    for_each_run (run, cycle, POINT_FILTER) {
        struct verdict verdict = run->skips_filter || !run->plugin->filter ? OK : run_filter(cycle, run, host);
        if (!verdict_passes(verdict)) {
            cycle->sieve->rejected_by |= run->bit;
            return verdict;
        }
    }
    return OK;
}

static bool is_reclaiming_from(const struct pod_entry *entry, const struct pod_entry *other, const struct cache *cache)
{
    return entry->nominated && entry->nomination == NOMINATION_RECLAIMED &&
           entry->pod->meta.ns != other->pod->meta.ns && cache_find_ledger(cache, other->pod->meta.ns);
}

/* A nomination holds room against pods of lower or equal priority. Between quotas, a reclaim outranks priority. A hold
 * does not take room that has been evicted for, or the victims would have gone in vain. */
static bool holds_room(const struct pod_entry *nominee, const struct cycle *cycle)
{
    if (nominee == cycle->entry || nominee->host)
        return false;
    if (nominee->nomination == NOMINATION_PRIVATE && is_nominated_publicly(cycle->entry) &&
        cycle->entry->nominated == nominee->nominated)
        return false;
    return is_reclaiming_from(nominee, cycle->entry, cycle->cache) ||
           (nominee->pod->priority >= cycle->pod->priority &&
            !(cycle->entry->nominated == nominee->nominated &&
              is_reclaiming_from(cycle->entry, nominee, cycle->cache)));
}

void cycle_trial_add_nominees(struct cycle *cycle, struct trial *trial, struct host *host)
{
    vec_for_each (nominee, &host->nominees)
        if (holds_room(*nominee, cycle))
            cycle_trial_add(cycle, trial, *nominee, host);
}

/* The pod must fit both with the nominees, who may come, and without them, since it cannot count on their company. */
struct verdict cycle_filter_node(struct cycle *cycle, struct host *host)
{
    struct trial trial = { .cache = cycle->cache };
    cycle_trial_add_nominees(cycle, &trial, host);
    struct verdict verdict = trial.steps.count > 0 ? run_filters(cycle, host) : OK;
    cycle_trial_roll_back(cycle, &trial);
    return verdict_passes(verdict) ? run_filters(cycle, host) : verdict;
}

/* Other nodes stay in the cache, since their pods bear on spread and affinity. */
static void keep_to_pool(struct cycle *cycle)
{
    struct bitset pool = bitset_clone(cycle->scratch, cycle->cache->nodes);
    cache_narrow_to_labels(cycle->cache, cycle->scheduler->options.pool, pool, cycle->scratch);
    cycle->sieve->plugin_bit = NO_NODES_BIT;
    sieve_keep(cycle->sieve, pool, UNRESOLVABLE(OUTSIDE_POOL));
}

static struct verdict run_pre_filters(struct cycle *cycle)
{
    struct sieve *sieve = cycle->sieve = sieve_create(cycle->cache->nodes, cycle->scratch);
    for_each_run (run, cycle, POINT_PRE_FILTER)
        run->skips_filter = true; /* The state of a plugin that is not reached is that of an earlier pass. */
    if (cycle->pod->constraints->unsupported) {
        sieve_reject_all(sieve, UNRESOLVABLE(arena_printf(cycle->scratch, "pod uses %s, which Berth does not support",
                                                          cycle->pod->constraints->unsupported)));
        return OK;
    }
    if (cycle->scheduler->options.pool)
        keep_to_pool(cycle);
    if (cycle->part_of && cycle->part_of->area.nodes.words) {
        sieve->plugin_bit = cycle->part_of->owner->bit;
        sieve_keep(sieve, cycle->part_of->area.nodes, UNRESOLVABLE(cycle->part_of->area.outside));
    }
    /* After a rejection that eviction might lift, the other plugins still prepare, for preemption's sake. */
    struct verdict rejection = OK;
    uint64_t rejected_by = 0;
    for_each_run (run, cycle, POINT_PRE_FILTER) {
        sieve->plugin_bit = run->bit;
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
    sieve->plugin_bit = rejected_by;
    if (rejected_by)
        sieve_reject_all(sieve, rejection);
    return OK;
}

/* Nodes with nominees need trials, so they are filtered one by one. Takes them all out of the sieve, and returns
 * those that passed. */
static struct bitset filter_nominated_nodes(struct cycle *cycle)
{
    struct bitset passed = cycle_node_set(cycle);
    cycle->sieve->plugin_bit = 0;
    map_for_each (struct host, host, &cycle->cache->nominated_hosts) {
        if (!host->node || !bitset_has(cycle->sieve->nodes, host->slot))
            continue;
        struct verdict verdict = cycle_filter_node(cycle, host);
        sieve_apply(cycle->sieve, host->slot, verdict);
        if (verdict_passes(verdict))
            bitset_add(passed, host->slot);
    }
    bitset_subtract(cycle->sieve->nodes, passed);
    return passed;
}

static void filter_with(struct cycle *cycle, struct plugin_run *run)
{
    struct sieve *sieve = cycle->sieve;
    sieve->plugin_bit = run->bit;
    bitset_copy(sieve->furthest, sieve->nodes);
    if (run->plugin->filter_set && !cycle->scheduler->options.node_by_node) {
        run->plugin->filter_set(run, cycle, sieve);
        return;
    }
    bitset_for_each (slot, sieve->nodes) {
        sieve_apply(sieve, slot, run_filter(cycle, run, cycle->cache->hosts[slot]));
        if (sieve->error)
            return;
    }
}

static struct verdict run_reviews(struct cycle *cycle)
{
    for_each_run (run, cycle, POINT_FILTER) {
        if (!run->plugin->review || run->skips_filter || bitset_is_empty(cycle->sieve->nodes))
            continue;
        cycle->sieve->plugin_bit = run->bit;
        struct verdict verdict = run->plugin->review(run, cycle, cycle->sieve);
        if (verdict_rejects(verdict))
            sieve_reject_all(cycle->sieve, verdict);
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
    struct sieve *sieve = cycle->sieve;
    statistics_note_point(cycle, POINT_PRE_FILTER, sieve->common_reason ? UNRESOLVABLE(NULL) : verdict);
    if (verdict.code != VERDICT_OK)
        return verdict;
    bitset_copy(sieve->furthest, sieve->nodes);
    struct bitset passed = filter_nominated_nodes(cycle);
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->filter && !run->skips_filter && !sieve->error && !bitset_is_empty(sieve->nodes))
            filter_with(cycle, run);
    bitset_unite(sieve->nodes, passed);
    return statistics_note_point(cycle, POINT_FILTER, sieve->error ? FAILED(sieve->error) : run_reviews(cycle));
}

/* Nominations are left out: whoever was nominated meanwhile has already counted this pod in. */
bool cycle_still_fits(struct cycle *cycle)
{
    if (!cycle->host->node)
        return false;
    struct trial trial = { .cache = cycle->cache };
    trial_remove(&trial, cycle->entry);
    struct cycle *probe = cycle_create(cycle->scheduler, cycle->entry->pending->profile, cycle->entry);
    probe->scratch = &probe->arena;
    bool fits = run_pre_filters(probe).code == VERDICT_OK && bitset_has(probe->sieve->nodes, cycle->host->slot) &&
                run_filters(probe, cycle->host).code == VERDICT_OK;
    cycle_destroy(probe);
    trial_roll_back(&trial);
    return fits;
}

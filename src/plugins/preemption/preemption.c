/* DefaultPreemption: makes room for a pod by evicting pods of lower priority from one node. */
#include "plugins/preemption/preemption.h"

/* A veto can end with nothing but time, when a debit that no status update settled expires. */
#define VETO_RETRY MINUTE
#define VICTIM_BUCKETS ((struct buckets){ 1, 7 })

struct draw {
    uint64_t number;
    struct host *host;
};

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct preemption_args *parsed = arena_new(arena, struct preemption_args);
    *parsed = (struct preemption_args){ .min_candidates_percentage = 10, .min_candidates_absolute = 100 };
    int64_t margin_seconds = 20;
    if ((args &&
         value_check_keys(args,
                          NAMES("apiVersion", "kind", "minCandidateNodesPercentage", "minCandidateNodesAbsolute",
                                "enforceDisruptionBudgets", "victimExitMarginSeconds"),
                          err) < 0) ||
        value_to_integer(value_get(args, "minCandidateNodesPercentage"), 0, 100, &parsed->min_candidates_percentage,
                         err) < 0 ||
        value_to_integer(value_get(args, "minCandidateNodesAbsolute"), 0, INT32_MAX, &parsed->min_candidates_absolute,
                         err) < 0 ||
        value_to_bool(value_get(args, "enforceDisruptionBudgets"), &parsed->budgets_veto, err) < 0 ||
        value_to_integer(value_get(args, "victimExitMarginSeconds"), 1, INT32_MAX, &margin_seconds, err) < 0)
        return NULL;
    if (parsed->min_candidates_percentage == 0 && parsed->min_candidates_absolute == 0) {
        value_error(args, err, "minCandidateNodesPercentage and minCandidateNodesAbsolute cannot both be 0");
        return NULL;
    }
    parsed->exit_margin = margin_seconds * SECOND;
    return parsed;
}

static bool is_awaited_by(const struct plugin_run *self, const struct pod *pod, const struct pod *nominee)
{
    bool is_leaving = (pod->meta.deleting && pod->preempted) || eviction_is_under_way(self->shared, pod);
    return pod->priority < nominee->priority && is_leaving && time_until_overdue(self, pod) > 0;
}

/* Whether room is still being made on the nominated node. If so, the pod is tried again when a victim falls overdue. */
static bool awaits_victims(struct plugin_run *self, struct cycle *cycle, const struct sieve *sieve)
{
    const struct host *host = cycle->entry->nominated;
    if (!host || !host->node || bitset_has(sieve->unresolvable, host->slot))
        return false;
    bool awaits = false;
    vec_for_each (entry, &host->pods) {
        if (is_awaited_by(self, (*entry)->pod, cycle->pod)) {
            cycle_retry_within(cycle, time_until_overdue(self, (*entry)->pod));
            awaits = true;
        }
    }
    return awaits;
}

static int compare_draws(const void *a, const void *b)
{
    uint64_t first = ((const struct draw *)a)->number, second = ((const struct draw *)b)->number;
    return (first < second) - (first > second);
}

/* Tries the nodes of `tried` in an order that the seed fixes, until enough of them would do. */
static struct candidates search(struct plugin_run *self, struct cycle *cycle, struct sieve *tried, int64_t wanted)
{
    size_t count = 0;
    struct draw *draws = arena_array(cycle->scratch, struct draw, bitset_count(tried->nodes));
    bitset_for_each (slot, tried->nodes)
        draws[count++] = (struct draw){ cycle_tie_break(cycle, cycle->cache->hosts[slot]), cycle->cache->hosts[slot] };
    qsort(draws, count, sizeof(*draws), compare_draws);

    struct candidates found = { .items = arena_alloc_raw(cycle->scratch, count * sizeof(struct candidate)) };
    bool any_harmless = false;
    for (size_t i = 0; i < count && !(any_harmless && (int64_t)found.count >= wanted) && !tried->error; i++) {
        struct verdict verdict = find_victims(self, cycle, draws[i].host, &found.items[found.count]);
        sieve_apply(tried, draws[i].host->slot, verdict);
        if (verdict.code == VERDICT_OK)
            any_harmless |= found.items[found.count++].n_violations == 0;
    }
    return found;
}

/* An extender may name other victims than it was shown, and its own count of violations is not to be trusted. */
static struct verdict veto_after_review(struct plugin_run *self, struct cycle *cycle, struct candidates *candidates)
{
    size_t n_kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate candidate = candidates->items[i];
        bool *violates = arena_array(cycle->scratch, bool, candidate.n_victims);
        if (mark_violations(self, candidate.victims, candidate.n_victims, violates) == 0)
            candidates->items[n_kept++] = candidate;
    }
    candidates->count = n_kept;
    return n_kept > 0 ? OK : VETOED;
}

static struct verdict find_candidates(struct plugin_run *self, struct cycle *cycle, const struct sieve *sieve,
                                      struct candidates *found)
{
    const struct preemption_args *args = self->args;
    struct sieve *tried = sieve_create(cycle->cache->nodes, cycle->scratch);
    sieve_reject(tried, sieve->unresolvable, UNRESOLVABLE("Preemption is not helpful for scheduling"));
    int64_t share = bitset_count(tried->nodes) * args->min_candidates_percentage / 100;
    struct bitset with_victims = cycle_node_set(cycle);
    cache_find_lower_priority(cycle->cache, cycle->pod->priority, with_victims);
    sieve_keep(tried, with_victims, NO_VICTIMS);

    struct verdict readable =
        bitset_is_empty(tried->nodes) ? OK : cycle_require(cycle, KIND_BIT(KIND_DISRUPTION_BUDGET));
    if (readable.code != VERDICT_OK)
        return UNSCHEDULABLE(readable.reason);
    bool may_be_vetoed = args->budgets_veto && !bitset_is_empty(tried->nodes);
    *found = search(self, cycle, tried, share > args->min_candidates_absolute ? share : args->min_candidates_absolute);
    if (may_be_vetoed)
        cycle_retry_within(cycle, evictions_have_debits(self->shared) ? BUDGET_LAG : VETO_RETRY);
    if (tried->error)
        return FAILED(tried->error);
    if (found->count == 0)
        return UNSCHEDULABLE(sieve_message(tried));
    struct verdict review = cycle_review_victims(cycle, found);
    if (review.code != VERDICT_OK)
        return review;
    if (found->count == 0)
        return UNSCHEDULABLE("no candidate node for preemption");
    return args->budgets_veto ? veto_after_review(self, cycle, found) : OK;
}

static void make_room(struct plugin_run *self, struct cycle *cycle, const struct candidate *chosen)
{
    struct host *host = chosen->host;
    cache_nominate(cycle->cache, cycle->entry, host->name);
    for (uint32_t i = host->nominees.count; i-- > 0;)
        if (host->nominees.items[i]->pod->priority < cycle->pod->priority)
            scheduler_withdraw_nomination(cycle->scheduler, host->nominees.items[i]);
    histogram_observe(&((struct evictions *)self->shared)->victims, VICTIM_BUCKETS, (double)chosen->n_victims);
    uint32_t n_residents = host->pods.count;
    for (size_t i = 0; i < chosen->n_victims; i++)
        evict(self, cycle, chosen->victims[i]);
    /* A victim that was not bound yet has left already, too early to wake this pod. */
    if (!awaits_victims(self, cycle, cycle->sieve) || host->pods.count < n_residents)
        cycle_retry_within(cycle, 0);
}

static struct verdict preempt(struct plugin_run *self, struct cycle *cycle, const struct sieve *sieve)
{
    if (cycle->pod->never_preempts)
        return UNSCHEDULABLE("not eligible due to preemptionPolicy=Never.");
    if (awaits_victims(self, cycle, sieve))
        return UNSCHEDULABLE("not eligible due to a terminating pod on the nominated node.");
    struct candidates candidates = { 0 };
    struct verdict verdict = find_candidates(self, cycle, sieve, &candidates);
    if (verdict.code == VERDICT_OK)
        make_room(self, cycle, choose_candidate(cycle, &candidates));
    else if (verdict_rejects(verdict))
        cache_nominate(cycle->cache, cycle->entry, NULL);
    else if (verdict.code == VERDICT_ERROR)
        cycle_retry_within(cycle, 10 * SECOND);
    return verdict;
}

static struct verdict post_filter(struct plugin_run *self, struct cycle *cycle, const struct sieve *sieve)
{
    ((struct evictions *)self->shared)->n_attempts++;
    struct verdict verdict = preempt(self, cycle, sieve);
    if (verdict.reason)
        verdict.reason = arena_printf(cycle->scratch, "preemption: %s", verdict.reason);
    return verdict;
}

static bool is_one_victim_of_several(const struct plugin_run *self, const struct change *change,
                                     const struct pod *nominee)
{
    if (change->what != CHANGE_POD_REMOVED || !is_awaited_by(self, change->pod_before, nominee))
        return false;
    vec_for_each (entry, &change->host->pods)
        if (is_awaited_by(self, (*entry)->pod, nominee))
            return true;
    return false;
}

/* A nominee looks at no other node while it waits, so anything unforeseen on its own is a reason to look again. */
static void observe(struct plugin_run *self, const struct change *change)
{
    evictions_observe(self->shared, change);
    if (change->what != CHANGE_POD_TERMINATING && !change->is_nominee)
        vec_for_each (nominee, &change->host->nominees)
            if (!is_one_victim_of_several(self, change, (*nominee)->pod))
                scheduler_wake_pod(self->scheduler, *nominee);
}

/* The filters' own wake-ups cover the rest: only a veto makes budgets and their pods' labels decisive. */
static bool could_help(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    const struct preemption_args *args = self->args;
    return args->budgets_veto && !pod->never_preempts && (!change->host || change->pod_after->priority < pod->priority);
}

static void write_metrics(const void *shared, struct text *out)
{
    const struct evictions *evictions = shared;
    metric_single(out, "scheduler_preemption_attempts_total", "counter",
                  "Times that preemption was considered for a pod.", (double)evictions->n_attempts);
    metric_head(out, "scheduler_preemption_victims", "histogram", "Pods chosen to make room for one pod.");
    metric_histogram(out, "scheduler_preemption_victims", NULL, VICTIM_BUCKETS, &evictions->victims);
}

const struct plugin default_preemption_plugin = {
    .name = "DefaultPreemption",
    .also_named_at = POINT_BIT(POINT_PRE_ENQUEUE),
    .reads = KIND_BIT(KIND_DISRUPTION_BUDGET),
    .configure = configure,
    .start = evictions_start,
    .stop = evictions_stop,
    .observes = CHANGES_OF_NODES | CHANGE_POD_REMOVED | CHANGE_POD_TERMINATING,
    .observe = observe,
    .write_metrics = write_metrics,
    .post_filter = post_filter,
    .wakes_on = CHANGE_OBJECT(KIND_DISRUPTION_BUDGET) | CHANGE_POD_LABELS | CHANGE_POD_TERMINATING,
    .could_help = could_help,
};

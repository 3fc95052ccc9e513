/* DefaultPreemption: makes room for a pod by evicting pods of lower priority from one node. */
#include "plugins/preemption/clearing.h"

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
    return pod->priority < nominee->priority && is_leaving(self, pod);
}

/* Whether room is still being made on the nominated node. If so, the pod is tried again when a victim falls overdue. */
static bool awaits_victims(struct plugin_run *self, struct cycle *cycle, const struct filter_result *filtered)
{
    const struct node_info *node = cycle->entry->nominated;
    if (!node || !node->object || bitset_has(filtered->unresolvable, node->slot))
        return false;
    bool awaits = false;
    vec_for_each (entry, &node->pods) {
        if (is_awaited_by(self, (*entry)->pod, cycle->pod)) {
            cycle_retry_within(cycle, time_until_overdue(self, (*entry)->pod));
            awaits = true;
        }
    }
    return awaits;
}

/* Tries the nodes of `tried` until enough of them would do. */
static struct candidates search(const struct hunt *hunt, struct cycle *cycle, struct filter_result *tried,
                                int64_t wanted)
{
    struct candidates found = { .items = arena_alloc_raw(cycle->scratch,
                                                         bitset_count(tried->nodes) * sizeof(struct candidate)) };
    bool any_harmless = false;
    for (struct node_info **node = shuffle_nodes(cycle, tried->nodes, cycle->scratch);
         *node && !(any_harmless && (int64_t)found.count >= wanted) && !tried->error; node++) {
        struct candidate *candidate = &found.items[found.count];
        struct verdict verdict = find_victims(hunt, cycle, *node, candidate);
        filter_result_apply(tried, (*node)->slot, verdict);
        found.count += verdict.code == VERDICT_OK;
        any_harmless |= verdict.code == VERDICT_OK && candidate->n_violations + candidate->n_broken == 0;
    }
    return found;
}

/* An extender may name other victims than it was shown, and its own count of violations is not to be trusted. */
static struct verdict veto_after_review(const struct hunt *hunt, struct cycle *cycle, struct candidates *candidates)
{
    size_t n_kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate candidate = candidates->items[i];
        bool *violates = arena_array(cycle->scratch, bool, candidate.n_victims);
        if (mark_violations(hunt, candidate.victims, candidate.n_victims, violates) == 0)
            candidates->items[n_kept++] = candidate;
    }
    candidates->count = n_kept;
    return n_kept > 0 ? OK : VETOED;
}

static struct verdict find_candidates(const struct hunt *hunt, struct cycle *cycle,
                                      const struct filter_result *filtered, struct candidates *found)
{
    struct filter_result *tried = filter_result_create(cycle->cache->nodes, cycle->scratch);
    filter_result_reject(tried, filtered->unresolvable, UNRESOLVABLE("Preemption is not helpful for scheduling"));
    int64_t wanted = enough_candidates(hunt, bitset_count(tried->nodes));
    struct bitset with_victims = cycle_node_set(cycle);
    cache_find_lower_priority(cycle->cache, cycle->pod->priority, with_victims);
    filter_result_keep(tried, with_victims, NO_VICTIMS);

    struct verdict readable =
        bitset_is_empty(tried->nodes) ? OK : cycle_require(cycle, KIND_BIT(KIND_DISRUPTION_BUDGET));
    if (readable.code != VERDICT_OK)
        return UNSCHEDULABLE(readable.reason);
    bool may_be_vetoed = budgets_are_veto(hunt) && !bitset_is_empty(tried->nodes);
    *found = search(hunt, cycle, tried, wanted);
    if (may_be_vetoed)
        cycle_retry_within(cycle, evictions_have_debits(hunt->self->shared) ? BUDGET_LAG : VETO_RETRY);
    if (tried->error)
        return FAILED(tried->error);
    if (found->count == 0)
        return UNSCHEDULABLE(filter_result_message(tried));
    struct verdict review = cycle_review_victims(cycle, found);
    if (review.code != VERDICT_OK)
        return review;
    if (found->count == 0)
        return UNSCHEDULABLE("no candidate node for preemption");
    return budgets_are_veto(hunt) ? veto_after_review(hunt, cycle, found) : OK;
}

void claim_node(struct plugin_run *self, struct pod_info *entry, struct node_info *node, enum nomination kind)
{
    cache_nominate_as(self->cache, entry, node->name, kind);
    for (uint32_t i = node->nominees.count; i-- > 0;) {
        struct pod_info *nominee = node->nominees.items[i];
        if (nominee->pod->priority < entry->pod->priority && nominee->nomination != NOMINATION_RECLAIMED &&
            !pods_share_a_gang(nominee->pod, entry->pod))
            scheduler_withdraw_nomination(self->scheduler, nominee);
    }
}

static void make_room(struct plugin_run *self, struct cycle *cycle, const struct candidate *chosen)
{
    struct node_info *node = chosen->node;
    claim_node(self, cycle->entry, node, NOMINATION_PUBLIC);
    histogram_observe(&((struct evictions *)self->shared)->victims, VICTIM_BUCKETS, (double)chosen->n_victims);
    uint32_t n_residents = node->pods.count;
    for (size_t i = 0; i < chosen->n_victims; i++)
        evict(self, cycle->pod, chosen->victims[i]);
    /* A victim that was not bound yet has left already, too early to wake this pod. */
    if (!awaits_victims(self, cycle, cycle->filtered) || node->pods.count < n_residents)
        cycle_retry_within(cycle, 0);
}

/* A quota may need victims on other nodes than the pod's, so the pod is planned for as a gang of one. */
static struct verdict preempt_under_quota(struct plugin_run *self, struct cycle *cycle)
{
    struct group_cycle *group_cycle = group_cycle_open(cycle, self);
    group_cycle_add(group_cycle, cycle->entry);
    struct demand demand = demand_of(cycle->cache, cycle->entry, cycle->scratch);
    cleanup(clearing_free) struct clearing clearing =
        clearing_create(group_cycle, hunt_for(self, cycle, &demand), &demand, 1);
    struct verdict verdict = clearing_plan(&clearing, (struct area){ 0 });
    if (verdict.code == VERDICT_OK)
        clearing_carry_out(&clearing);
    return verdict;
}

static struct verdict preempt_by_priority(struct plugin_run *self, struct cycle *cycle,
                                          const struct filter_result *filtered)
{
    struct hunt hunt = hunt_for(self, cycle, NULL);
    struct candidates candidates = { 0 };
    struct verdict verdict = find_candidates(&hunt, cycle, filtered, &candidates);
    if (verdict.code == VERDICT_OK)
        make_room(self, cycle, choose_candidate(&hunt, cycle, &candidates));
    return verdict;
}

static struct verdict preempt(struct plugin_run *self, struct cycle *cycle, const struct filter_result *filtered)
{
    const struct plugin_run *quotas =
        cache_find_quota(cycle->cache, cycle->pod->meta.ns) ? quotas_in_force(cycle) : NULL;
    if (cycle->pod->never_preempts)
        return UNSCHEDULABLE("not eligible due to preemptionPolicy=Never.");
    if (quotas) /* Usage elsewhere changes whom it may evict. */
        cycle->filtered->rejected_by |= quotas->bit;
    else if (awaits_victims(self, cycle, filtered))
        return UNSCHEDULABLE("not eligible due to a terminating pod on the nominated node.");
    struct verdict verdict = quotas ? preempt_under_quota(self, cycle) : preempt_by_priority(self, cycle, filtered);
    if (verdict_rejects(verdict))
        cache_nominate(cycle->cache, cycle->entry, NULL);
    else if (verdict.code == VERDICT_ERROR)
        cycle_retry_within(cycle, 10 * SECOND);
    return verdict;
}

static struct verdict post_filter(struct plugin_run *self, struct cycle *cycle, const struct filter_result *filtered)
{
    ((struct evictions *)self->shared)->n_attempts++;
    struct verdict verdict = preempt(self, cycle, filtered);
    if (verdict.reason)
        verdict.reason = arena_printf(cycle->scratch, "preemption: %s", verdict.reason);
    return verdict;
}

static bool is_one_victim_of_several(const struct plugin_run *self, const struct change *change,
                                     const struct pod *nominee)
{
    if (change->what != CHANGE_POD_REMOVED || !is_awaited_by(self, change->pod_before, nominee))
        return false;
    vec_for_each (entry, &change->node->pods)
        if (is_awaited_by(self, (*entry)->pod, nominee))
            return true;
    return false;
}

/* A nominee looks at no other node while it waits, so anything unforeseen on its own is a reason to look again. */
static void observe(struct plugin_run *self, const struct change *change)
{
    evictions_observe(self->shared, change);
    if (change->what != CHANGE_POD_TERMINATING && !change->is_nominee)
        vec_for_each (nominee, &change->node->nominees)
            if (!is_one_victim_of_several(self, change, (*nominee)->pod))
                scheduler_wake_pod(self->scheduler, *nominee);
}

/* The filters' own wake-ups cover the rest: only a veto makes budgets and their pods' labels decisive. */
static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    const struct preemption_args *args = self->args;
    return args->budgets_veto && !pod->never_preempts && (!change->node || change->pod_after->priority < pod->priority);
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
    .queueing_hint = queueing_hint,
};

struct plugin_run *preemption_in_force(struct cycle *cycle)
{
    return cycle_find_run_at(cycle, POINT_POST_FILTER, &default_preemption_plugin);
}

/* DefaultPreemption: makes room for a pod by evicting others, and says whom a gang may evict. */
#include "plugins/preemption/preemption.h"

#include "planner/plan.h"

/* A search that pauses goes on from here. It is in the cycle's arena. */
struct preemption_state {
    struct candidate_list candidates;
    struct plan *plan; /* If a total is short. */
};

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct eviction_rules *parsed = arena_new(arena, struct eviction_rules);
    *parsed = (struct eviction_rules){ .min_candidates_percentage = 10, .min_candidates_absolute = 100 };
    int64_t margin_seconds = DEFAULT_EXIT_MARGIN / SECOND;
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

static int64_t exit_margin(const void *args)
{
    return ((const struct eviction_rules *)args)->exit_margin;
}

static void *start(struct plugin_run *self)
{
    struct preemption_shared *preemption = xmalloc(sizeof(*preemption));
    *preemption = (struct preemption_shared){ .evictions = { self->scheduler, self->cache } };
    return preemption;
}

static void stop(void *shared)
{
    cleanup_free struct preemption_shared *preemption = shared;
    evictions_free(&preemption->evictions);
    forget_hopeless(preemption);
}

static void free_state(const void *state)
{
    candidate_list_free(&((struct preemption_state *)state)->candidates);
}

static struct preemption_state *state_of(struct plugin_run *self, struct cycle *cycle)
{
    if (!self->state) {
        ((struct preemption_shared *)self->shared)->evictions.n_attempts++;
        self->state = arena_new(&cycle->arena, struct preemption_state);
        arena_defer(&cycle->arena, free_state, self->state);
    }
    return self->state;
}

/* A quota or another total may need victims on other nodes than the pod's, so the pod is planned for as a group of one.
 */
static struct verdict preempt_by_plan(struct plugin_run *self, struct cycle *cycle, struct preemption_state *state,
                                      bool has_quota)
{
    state->plan = state->plan ? state->plan : plan_create(cycle);
    if (!cycle->group_cycle || cycle->group_cycle->owner != self) {
        group_cycle_add(group_cycle_open(cycle, self), cycle->entry);
        plan_reset(state->plan);
    }
    struct quota_request quota =
        has_quota ? quota_request_of(cycle->cache, cycle_claimant(cycle), cycle->scratch) : (struct quota_request){ 0 };
    struct verdict verdict = plan_run(
        state->plan,
        &(struct plan_request){ cycle->group_cycle, 1, .means = EVICT_VICTIMS,
                                .victims = victim_policy_for(cycle, cycle->entry, has_quota ? &quota : NULL) });
    return verdict_rejects(verdict) ? UNSCHEDULABLE(plan_describe_lack_of_victims(state->plan)) : verdict;
}

/* Until a member is bound, a failed Binding may yet send the gang to another domain. */
static bool has_unsettled_domain(const struct pod_info *member)
{
    const struct gang *gang = gang_of(member);
    if (!gang || !(gang->confines_parts || topology_is_required(gang_topology(&gang->root.terms))) ||
        gang->root.n_placed == 0)
        return false;
    map_for_each (const struct pod_info, entry, &gang->members)
        if (entry->pod->node_name)
            return false;
    return true;
}

/* A hold is for the plugin that made it to keep or end. */
static void give_up_nomination(struct cycle *cycle)
{
    if (!reservation_is_hold(cycle->entry->reservation))
        cache_release(cycle->cache, cycle->entry);
}

static struct verdict preempt(struct plugin_run *self, struct cycle *cycle)
{
    struct preemption_state *state = state_of(self, cycle);
    bool has_quota = cycle->entry->quota && !cycle->pod->exceeds_limit && cycle_quota_enforcer(cycle);
    const struct gang *gang = gang_of(cycle->entry);
    if (cycle->pod->never_preempts || (gang && gang->root.terms.never_preempts)) {
        give_up_nomination(cycle);
        return UNSCHEDULABLE("not eligible due to preemptionPolicy=Never.");
    }
    if (cycle->pod->priority >= CRITICAL_PRIORITY && cycle_quota_enforcer(cycle)) /* Any borrower may give way. */
        cycle->filtered->rejected_by |= cycle_quota_enforcer(cycle)->bit;
    if (eviction_is_under_way_in_gang(&((struct preemption_shared *)self->shared)->evictions, cycle->pod)) {
        cycle_retry_after_backoff(cycle);
        return UNSCHEDULABLE(LOSING_A_MEMBER);
    }
    if (has_unsettled_domain(cycle->entry)) {
        cycle_retry_after_backoff(cycle);
        return UNSCHEDULABLE("not eligible until a member of its gang is bound.");
    }
    bool needs_plan = has_quota || cycle->lacks_in_total;
    if (!needs_plan && awaits_victims(self, cycle))
        return UNSCHEDULABLE("not eligible due to a terminating pod on the nominated node.");
    struct verdict verdict = needs_plan ? preempt_by_plan(self, cycle, state, has_quota)
                                        : preempt_on_one_node(self, cycle, &state->candidates);
    if (verdict_rejects(verdict))
        give_up_nomination(cycle);
    else if (verdict.code == VERDICT_ERROR)
        cycle_retry_within(cycle, 10 * SECOND);
    return verdict;
}

static struct verdict post_filter(struct plugin_run *self, struct cycle *cycle,
                                  UNUSED const struct filter_result *filtered)
{
    struct verdict verdict = preempt(self, cycle);
    verdict.reason = refusal_note_preemption(&cycle->refusal, verdict.reason, cycle->scratch);
    if (verdict.code == VERDICT_OK)
        cycle->refusal.preemption = NULL; /* That says why evicting does not help. */
    return verdict;
}

static bool is_one_victim_of_several(const struct plugin_run *self, const struct change *change,
                                     const struct pod *nominee)
{
    const struct plugin_run *own = scheduler_run_for(self, nominee);
    if (!own || change->what != CHANGE_POD_REMOVED || !is_awaited_by(own, change->pod_before, nominee))
        return false;
    vec_for_each (entry, &change->node->pods)
        if (is_awaited_by(own, (*entry)->pod, nominee))
            return true;
    return false;
}

/* A nominee looks at no other node while it waits, so anything unforeseen on its own is a reason to look again. */
static void observe(struct plugin_run *self, const struct change *change)
{
    evictions_observe(&((struct preemption_shared *)self->shared)->evictions, change);
    if (change->what != CHANGE_POD_TERMINATING && !change->is_nominee)
        vec_for_each (held, &change->node->reservations)
            if (!is_one_victim_of_several(self, change, (*held)->pod->pod))
                scheduler_wake_pod(self->scheduler, (*held)->pod);
}

/* The filters' own wake-ups cover the rest: only a veto makes budgets and their pods' labels decisive. */
static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    const struct eviction_rules *args = self->args;
    return args->budgets_veto && !pod->never_preempts && (!change->node || change->pod_after->priority < pod->priority);
}

static void write_metrics(const void *shared, struct text *out)
{
    const struct evictions *evictions = &((const struct preemption_shared *)shared)->evictions;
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
    .start = start,
    .stop = stop,
    .observes = CHANGES_OF_NODES | CHANGE_POD_REMOVED | CHANGE_POD_TERMINATING,
    .observe = observe,
    .write_metrics = write_metrics,
    .post_filter = post_filter,
    .allow_evictions = allow_evictions,
    .exit_margin = exit_margin,
    .wakes_on = CHANGE_OBJECT(KIND_DISRUPTION_BUDGET) | CHANGE_POD_LABELS | CHANGE_POD_TERMINATING,
    .queueing_hint = queueing_hint,
};

#include "framework/diagnosis.h"

#include "framework/internal.h"

/* Its scratch is its own, so that it outlasts whatever else the scheduler does meanwhile. */
static struct cycle *open_cycle(struct scheduler *scheduler, struct pod_info *entry)
{
    struct cycle *cycle = cycle_create(scheduler, entry->pending->profile, entry);
    cycle->scratch = &cycle->arena;
    cycle->budget.ends = INT64_MAX; /* No event loop waits for it. */
    return cycle;
}

void diagnosis_note_scores(struct diagnosis *diagnosis, const struct plugin_run *run, const struct scores *scores)
{
    for (struct node_finding *node = diagnosis->nodes; node < diagnosis->nodes + diagnosis->n_nodes; node++)
        if (node->fits)
            node->total += node->scores[diagnosis->n_scorers] =
                run->weight * (scores->uniform ? scores->common : scores->of[node->node->slot]);
    diagnosis->scorers[diagnosis->n_scorers++] = run->plugin->name;
}

static void add_refusal(struct diagnosis *diagnosis, enum refusal_code code, const char *reason)
{
    for (const struct obstacle *each = diagnosis->refusals.first; each; each = each->next)
        if (string_equals(each->detail, reason))
            return;
    struct obstacle *refusal = obstacles_add(&diagnosis->refusals, NULL, "%s", reason);
    refusal->code = code;
    refusal->cause = refusal->reason = refusal->detail;
}

/* Just as an attempt would. */
static void decide(struct diagnosis *diagnosis, struct cycle *cycle)
{
    struct verdict verdict = cycle_filter(cycle);
    struct bitset feasible = cycle->filtered->nodes;
    diagnosis->code = cycle->refusal.code;
    if (verdict.code == VERDICT_OK && cycle->filtered->common_reason)
        add_refusal(diagnosis, cycle->refusal.code, cycle->filtered->common_reason);
    for (struct node_finding *node = diagnosis->nodes; node < diagnosis->nodes + diagnosis->n_nodes; node++) {
        node->fits = verdict.code == VERDICT_OK && bitset_has(feasible, node->node->slot);
        node->scores = node->fits
                           ? arena_array(diagnosis->refusals.arena, int64_t, cycle->profile->order[POINT_SCORE].count)
                           : NULL;
        diagnosis->n_fitting += node->fits;
    }
    struct node_info *best = NULL, *reserved = reserved_node(cycle->entry);
    cycle->diagnosis = diagnosis;
    if (diagnosis->n_fitting > 0)
        verdict = cycle_score(cycle, &best);
    if (verdict.code != VERDICT_OK)
        add_refusal(diagnosis, REFUSAL_ERROR, string_or(verdict.reason, "a plugin would wait for a reply"));
    diagnosis->choice = best && reserved && bitset_has(feasible, reserved->slot) ? reserved : best;
}

/* Unlike an attempt, it goes on past a plugin that refuses the pod outright. */
static void find_all_obstacles(struct diagnosis *diagnosis, struct cycle *cycle)
{
    cycle->filtered = filter_result_create(cycle->cache->nodes, cycle->scratch);
    for_each_run (run, cycle, POINT_PRE_FILTER) {
        cycle->refusal.code = REFUSAL_NO_FIT;
        struct verdict verdict = run->plugin->pre_filter(run, cycle);
        run->skips_filter = verdict.code != VERDICT_OK;
        if (verdict_rejects(verdict))
            add_refusal(diagnosis, cycle->refusal.code, verdict.reason);
    }
    for (struct node_finding *node = diagnosis->nodes; node < diagnosis->nodes + diagnosis->n_nodes; node++)
        if (!node->fits)
            node->obstacles = cycle_find_obstacles(cycle, node->node, diagnosis->refusals.arena);
}

/* For a member past its gang's minimum, with the others placed in a trial. */
static void follow_gang(struct diagnosis *diagnosis, const struct cycle *first_pod)
{
    struct cycle *cycle = open_cycle(first_pod->scheduler, first_pod->entry);
    struct node_info *chosen = NULL;
    if (cycle_filter(cycle).code == VERDICT_OK && !bitset_is_empty(cycle->filtered->nodes))
        cycle_choose(cycle, &chosen);
    diagnosis->choice = chosen;
    diagnosis->code = cycle->refusal.code;
    if (!chosen)
        diagnosis->left_out = arena_strdup(diagnosis->refusals.arena, filter_result_message(cycle->filtered));
    cycle_destroy(cycle);
}

static void note_plan(struct diagnosis *diagnosis, const struct cycle *first_pod)
{
    diagnosis->planned =
        arena_array(diagnosis->refusals.arena, struct planned_place, first_pod->group_cycle->members.count);
    vec_for_each (member, &first_pod->group_cycle->members)
        if ((*member)->entry->node)
            diagnosis->planned[diagnosis->n_planned++] =
                (struct planned_place){ (*member)->entry, (*member)->entry->node };
    diagnosis->choice = first_pod->entry->node;
    if (!diagnosis->choice)
        follow_gang(diagnosis, first_pod);
}

/* A pod that fits by itself may still be held with its gang, or be given another node than its best. */
static void consider_gang(struct diagnosis *diagnosis, struct scheduler *scheduler, struct pod_info *entry)
{
    struct cycle *first_pod = open_cycle(scheduler, entry);
    struct plugin_run *planner = NULL;
    struct verdict verdict = group_cycle_plan(first_pod, &planner);
    if (verdict.code == VERDICT_OK) {
        note_plan(diagnosis, first_pod);
    } else if (verdict.code != VERDICT_SKIP) {
        diagnosis->gang_refusal =
            arena_strdup(diagnosis->refusals.arena, string_or(verdict.reason, "a plugin would wait for a reply"));
        diagnosis->choice = NULL;
        diagnosis->code = first_pod->refusal.code;
    }
    cycle_destroy(first_pod);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct node_finding *)a)->node->name, ((const struct node_finding *)b)->node->name);
}

struct diagnosis *scheduler_diagnose(struct scheduler *scheduler, struct pod_info *entry, struct arena *arena)
{
    const struct cache *cache = scheduler->cache;
    scheduler_run_timers(scheduler); /* They keep reservations and quotas up to date. */
    struct diagnosis *diagnosis = arena_new(arena, struct diagnosis);
    diagnosis->profile = entry->pending->profile->profile->name;
    diagnosis->gate = pending_gate_reason(entry->pending);
    diagnosis->refusals.arena = arena;
    if (cache->n_nodes == 0) {
        add_refusal(diagnosis, REFUSAL_NO_FIT, NO_NODES);
        return diagnosis;
    }
    diagnosis->nodes = arena_array(arena, struct node_finding, cache->n_nodes);
    bitset_for_each (slot, cache->nodes)
        diagnosis->nodes[diagnosis->n_nodes++].node = cache->by_slot[slot];
    qsort(diagnosis->nodes, diagnosis->n_nodes, sizeof(*diagnosis->nodes), compare_names);

    struct cycle *attempt = open_cycle(scheduler, entry), *survey = open_cycle(scheduler, entry);
    decide(diagnosis, attempt);
    if (!entry->pod->exceeds_limit)
        find_all_obstacles(diagnosis, survey);
    cycle_destroy(attempt);
    cycle_destroy(survey);
    consider_gang(diagnosis, scheduler, entry);
    return diagnosis;
}

bool scheduler_would_fit(struct scheduler *scheduler, struct pod_info *entry, const struct node_info *node)
{
    struct cycle *cycle = open_cycle(scheduler, entry);
    bool fits = cycle_filter(cycle).code == VERDICT_OK && bitset_has(cycle->filtered->nodes, node->slot);
    cycle_destroy(cycle);
    cleanup_arena struct arena arena = { 0 };
    struct diagnosis diagnosis = { .refusals.arena = &arena, .choice = node };
    if (fits)
        consider_gang(&diagnosis, scheduler, entry);
    return fits && diagnosis.choice;
}

static enum prospect prospect_of(struct verdict verdict)
{
    return verdict.code == VERDICT_OK ? PROSPECT_PLACED
           : verdict_rejects(verdict) ? PROSPECT_PENDING
                                      : PROSPECT_UNKNOWN;
}

/* If it fits and `trial` is not NULL, the pod is placed in that. */
static enum prospect prospect_alone(struct scheduler *scheduler, struct pod_info *entry, struct trial *trial)
{
    struct cycle *cycle = cycle_create(scheduler, entry->pending->profile, entry);
    cycle->scratch = &cycle->arena;
    struct node_info *chosen = NULL;
    struct verdict verdict = cycle_filter(cycle);
    if (verdict.code == VERDICT_OK && bitset_is_empty(cycle->filtered->nodes))
        verdict = UNSCHEDULABLE(NULL);
    else if (verdict.code == VERDICT_OK && trial)
        verdict = cycle_choose(cycle, &chosen);
    cycle_destroy(cycle);
    if (chosen)
        trial_add(trial, entry, chosen);
    return prospect_of(verdict);
}

/* A plan is for the gang's minimum. Each further member gets an attempt of its own, with the earlier ones in place. */
static enum prospect prospect_after_plan(const struct cycle *first_pod, struct verdict planned, struct pod_info *entry,
                                         struct trial *further)
{
    if (planned.code != VERDICT_OK || entry->node)
        return prospect_of(planned);
    return cycle_slice_is_spent(first_pod) ? PROSPECT_UNKNOWN : prospect_alone(first_pod->scheduler, entry, further);
}

void scheduler_find_prospects(struct scheduler *scheduler, struct pod_info *entry,
                              void (*note)(void *context, const struct pod_info *entry, enum prospect prospect),
                              void *context)
{
    if (!group_cycle_can_take(entry) || scheduler->cache->n_nodes == 0) {
        note(context, entry, PROSPECT_PENDING);
        return;
    }
    struct cycle *cycle = cycle_create(scheduler, entry->pending->profile, entry);
    cycle->scratch = &cycle->arena;
    struct plugin_run *planner = NULL;
    struct verdict verdict = group_cycle_plan(cycle, &planner);
    struct trial further = { .cache = scheduler->cache };
    note(context, entry,
         verdict.code == VERDICT_SKIP ? prospect_alone(scheduler, entry, NULL)
                                      : prospect_after_plan(cycle, verdict, entry, &further));
    if (cycle->group_cycle)
        vec_for_each (member, &cycle->group_cycle->members)
            if ((*member)->entry != entry)
                note(context, (*member)->entry, prospect_after_plan(cycle, verdict, (*member)->entry, &further));
    trial_roll_back(&further);
    cycle_destroy(cycle);
}

bool scheduler_filters_with(const struct pod_info *entry, const char *plugin_name)
{
    for_each_run (run, entry->pending->profile, POINT_PRE_FILTER)
        if (string_equals(run->plugin->name, plugin_name))
            return true;
    return false;
}

struct refusal scheduler_refuse(struct scheduler *scheduler, struct pod_info *entry, struct arena *arena)
{
    if (scheduler->cache->n_nodes == 0)
        return (struct refusal){ .cause = NO_NODES };
    struct cycle *cycle = open_cycle(scheduler, entry);
    struct plugin_run *planner = NULL;
    struct verdict verdict = group_cycle_plan(cycle, &planner);
    if (verdict_rejects(verdict))
        verdict = planner->plugin->post_group(planner, cycle, verdict);
    else if (verdict.code == VERDICT_SKIP && (verdict = cycle_filter(cycle)).code == VERDICT_OK &&
             bitset_is_empty(cycle->filtered->nodes))
        attempt_post_filter(cycle);
    cycle->refusal.cause = string_or(cycle->refusal.cause, verdict.reason);
    struct refusal refusal = refusal_copy(cycle->refusal, arena);
    cycle_destroy(cycle);
    return refusal;
}

void scheduler_plan_holds(struct scheduler *scheduler, const char *scheduler_name)
{
    VEC(struct pod_info *) waiting = { 0 };
    map_for_each (struct pod_info, entry, &scheduler->cache->pods) {
        const char *name = entry->pod->common->scheduler_name;
        if (group_cycle_can_take(entry) && !entry->reservation &&
            (name == scheduler_name || scheduler_has_profile(scheduler, name)) &&
            (entry->group || pod_asks_for_devices(entry->pod)))
            vec_push(&waiting, entry);
    }
    vec_sort(&waiting, pod_info_compare_arrivals);
    cleanup(map_free) struct map seen = { 0 };
    cleanup_arena struct arena arena = { 0 };
    scheduler->only_holds = true;
    vec_for_each (entry, &waiting) {
        const struct gang *gang = gang_of(*entry);
        if (gang && map_get(&seen, map_key(gang)))
            continue;
        if (gang)
            map_put(&seen, map_key(gang), *entry);
        scheduler_run_timers(scheduler);
        scheduler_refuse(scheduler, *entry, &arena);
        arena_reset(&arena);
    }
    scheduler->only_holds = false;
    vec_free(&waiting);
}

void scheduler_attempt_now(struct scheduler *scheduler, struct pod_info *entry)
{
    queue_remove(scheduler->queue, &entry->pending->queued);
    entry->pending->queued.attempts++;
    attempt_start(scheduler, entry->pending);
}

bool scheduler_serves_before(const struct scheduler *scheduler, const struct pod_info *a, const struct pod_info *b)
{
    if (scheduler_pod_is_gated(a) != scheduler_pod_is_gated(b))
        return scheduler_pod_is_gated(b);
    /* As if they had been listed together, whichever has been tried since. */
    struct queued_pod first = a->pending->queued, second = b->pending->queued;
    first.arrival = second.arrival;
    const struct running_profile *profile = scheduler->profiles;
    return run_at(profile->profile, profile->runs, POINT_QUEUE_SORT, 0)->plugin->queue_sort(&first, &second);
}

struct refusal scheduler_pending_refusal(const struct pod_info *entry)
{
    const struct pending *pending = entry->pending;
    return pending && pending->report && pending->queued.place != PLACE_GATED ? pending->report->refusal
                                                                              : (struct refusal){ 0 };
}

const char *scheduler_pending_message(const struct pod_info *entry)
{
    if (!entry->pending)
        return NULL;
    if (entry->pending->queued.place == PLACE_GATED)
        return pending_gate_reason(entry->pending);
    return entry->pending->report ? entry->pending->report->message : NULL;
}

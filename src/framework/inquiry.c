#include "framework/inquiry.h"

#include "framework/internal.h"

/* Its scratch is its own, so that it outlasts whatever else the scheduler does meanwhile. */
static struct cycle *open_cycle(struct scheduler *scheduler, struct pod_entry *entry)
{
    struct cycle *cycle = cycle_create(scheduler, entry->pending->profile, entry);
    cycle->scratch = &cycle->arena;
    return cycle;
}

void inquiry_note_scores(struct inquiry *inquiry, const struct plugin_run *run, const struct scores *scores)
{
    for (struct node_finding *node = inquiry->nodes; node < inquiry->nodes + inquiry->n_nodes; node++)
        if (node->fits)
            node->total += node->scores[inquiry->n_scorers] =
                run->weight * (scores->uniform ? scores->common : scores->of[node->host->slot]);
    inquiry->scorers[inquiry->n_scorers++] = run->plugin->name;
}

static void add_refusal(struct inquiry *inquiry, const char *reason)
{
    for (const struct obstacle *each = inquiry->refusals.first; each; each = each->next)
        if (string_equals(each->detail, reason))
            return;
    struct obstacle *refusal = obstacles_add(&inquiry->refusals, NULL, "%s", reason);
    refusal->cause = refusal->reason = refusal->detail;
}

/* Just as an attempt would. */
static void decide(struct inquiry *inquiry, struct cycle *cycle)
{
    struct verdict verdict = cycle_filter(cycle);
    struct bitset feasible = cycle->sieve->nodes;
    inquiry->reason = cycle->reason;
    if (verdict.code == VERDICT_OK && cycle->sieve->common_reason)
        add_refusal(inquiry, cycle->sieve->common_reason);
    for (struct node_finding *node = inquiry->nodes; node < inquiry->nodes + inquiry->n_nodes; node++) {
        node->fits = verdict.code == VERDICT_OK && bitset_has(feasible, node->host->slot);
        node->scores =
            node->fits ? arena_array(inquiry->refusals.arena, int64_t, cycle->profile->order[POINT_SCORE].count) : NULL;
        inquiry->n_fitting += node->fits;
    }
    struct host *best = NULL, *nominated = cycle->entry->nominated;
    cycle->inquiry = inquiry;
    if (inquiry->n_fitting > 0)
        verdict = cycle_score(cycle, &best);
    if (verdict.code != VERDICT_OK)
        add_refusal(inquiry, string_or(verdict.reason, "a plugin would wait for a reply"));
    inquiry->choice = best && nominated && nominated->node && bitset_has(feasible, nominated->slot) ? nominated : best;
}

/* Unlike an attempt, it goes on past a plugin that refuses the pod outright. */
static void find_all_obstacles(struct inquiry *inquiry, struct cycle *cycle)
{
    cycle->sieve = sieve_create(cycle->cache->nodes, cycle->scratch);
    for_each_run (run, cycle, POINT_PRE_FILTER) {
        struct verdict verdict = run->plugin->pre_filter(run, cycle);
        run->skips_filter = verdict.code != VERDICT_OK;
        if (verdict_rejects(verdict))
            add_refusal(inquiry, verdict.reason);
    }
    for (struct node_finding *node = inquiry->nodes; node < inquiry->nodes + inquiry->n_nodes; node++)
        if (!node->fits)
            node->obstacles = cycle_find_obstacles(cycle, node->host, inquiry->refusals.arena);
}

/* For a member past its gang's minimum, with the others placed in a trial. */
static void follow_joint(struct inquiry *inquiry, const struct cycle *lead)
{
    struct cycle *cycle = open_cycle(lead->scheduler, lead->entry);
    struct host *chosen = NULL;
    if (cycle_filter(cycle).code == VERDICT_OK && !bitset_is_empty(cycle->sieve->nodes))
        cycle_choose(cycle, &chosen);
    inquiry->choice = chosen;
    inquiry->reason = cycle->reason;
    if (!chosen)
        inquiry->left_out = arena_strdup(inquiry->refusals.arena, sieve_message(cycle->sieve));
    cycle_destroy(cycle);
}

static void note_plan(struct inquiry *inquiry, const struct cycle *lead)
{
    inquiry->planned = arena_array(inquiry->refusals.arena, struct planned_place, lead->joint->members.count);
    vec_for_each (member, &lead->joint->members)
        if ((*member)->entry->host)
            inquiry->planned[inquiry->n_planned++] = (struct planned_place){ (*member)->entry, (*member)->entry->host };
    inquiry->choice = lead->entry->host;
    if (!inquiry->choice)
        follow_joint(inquiry, lead);
}

/* A pod that fits by itself may still be held with its gang, or be given another node than its best. */
static void consider_joint(struct inquiry *inquiry, struct scheduler *scheduler, struct pod_entry *entry)
{
    struct cycle *lead = open_cycle(scheduler, entry);
    struct plugin_run *planner = NULL;
    struct verdict verdict = joint_plan(lead, &planner);
    if (verdict.code == VERDICT_OK) {
        note_plan(inquiry, lead);
    } else if (verdict.code != VERDICT_SKIP) {
        inquiry->joint_refusal =
            arena_strdup(inquiry->refusals.arena, string_or(verdict.reason, "a plugin would wait for a reply"));
        inquiry->choice = NULL;
        inquiry->reason = lead->reason;
    }
    cycle_destroy(lead);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct node_finding *)a)->host->name, ((const struct node_finding *)b)->host->name);
}

struct inquiry *scheduler_inquire(struct scheduler *scheduler, struct pod_entry *entry, struct arena *arena)
{
    const struct cache *cache = scheduler->cache;
    struct inquiry *inquiry = arena_new(arena, struct inquiry);
    inquiry->profile = entry->pending->profile->profile->name;
    inquiry->gate = pending_gate_reason(entry->pending);
    inquiry->refusals.arena = arena;
    if (cache->n_nodes == 0) {
        add_refusal(inquiry, NO_NODES);
        return inquiry;
    }
    inquiry->nodes = arena_array(arena, struct node_finding, cache->n_nodes);
    bitset_for_each (slot, cache->nodes)
        inquiry->nodes[inquiry->n_nodes++].host = cache->hosts[slot];
    qsort(inquiry->nodes, inquiry->n_nodes, sizeof(*inquiry->nodes), compare_names);

    struct cycle *attempt = open_cycle(scheduler, entry), *survey = open_cycle(scheduler, entry);
    decide(inquiry, attempt);
    find_all_obstacles(inquiry, survey);
    cycle_destroy(attempt);
    cycle_destroy(survey);
    consider_joint(inquiry, scheduler, entry);
    return inquiry;
}

bool scheduler_would_fit(struct scheduler *scheduler, struct pod_entry *entry, const struct host *host)
{
    struct cycle *cycle = open_cycle(scheduler, entry);
    bool fits = cycle_filter(cycle).code == VERDICT_OK && bitset_has(cycle->sieve->nodes, host->slot);
    cycle_destroy(cycle);
    cleanup_arena struct arena arena = { 0 };
    struct inquiry inquiry = { .refusals.arena = &arena, .choice = host };
    if (fits)
        consider_joint(&inquiry, scheduler, entry);
    return fits && inquiry.choice;
}

bool scheduler_filters_with(const struct pod_entry *entry, const char *plugin_name)
{
    for_each_run (run, entry->pending->profile, POINT_PRE_FILTER)
        if (string_equals(run->plugin->name, plugin_name))
            return true;
    return false;
}

const char *scheduler_refuse(struct scheduler *scheduler, struct pod_entry *entry, struct arena *arena)
{
    if (scheduler->cache->n_nodes == 0)
        return NO_NODES;
    struct cycle *cycle = open_cycle(scheduler, entry);
    struct plugin_run *planner = NULL;
    struct verdict verdict = joint_plan(cycle, &planner);
    bool is_alone = verdict.code == VERDICT_SKIP;
    if (is_alone)
        verdict = cycle_filter(cycle);
    else if (verdict_rejects(verdict))
        verdict = planner->plugin->post_joint(planner, cycle, verdict);
    const char *message = verdict.reason;
    if (is_alone && verdict.code == VERDICT_OK && bitset_is_empty(cycle->sieve->nodes))
        attempt_post_filter(cycle, &message);
    message = arena_strdup(arena, message);
    cycle_destroy(cycle);
    return message;
}

void scheduler_attempt_now(struct scheduler *scheduler, struct pod_entry *entry)
{
    queue_remove(scheduler->queue, &entry->pending->queued);
    attempt_start(scheduler, entry->pending);
}

const char *scheduler_pending_message(const struct pod_entry *entry)
{
    if (!entry->pending)
        return NULL;
    if (entry->pending->queued.place == PLACE_GATED)
        return pending_gate_reason(entry->pending);
    return entry->pending->report ? entry->pending->report->message : NULL;
}

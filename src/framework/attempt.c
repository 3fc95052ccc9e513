/* The scheduling cycle: filter, then choose a node or record why there is none. */
#include "framework/internal.h"

/* The pods that the attempt is for, in `scratch` and NULL-terminated: its own, and the members of its group cycle. */
static struct pending **pods_of(struct cycle *cycle)
{
    uint32_t n_members = cycle->group_cycle ? cycle->group_cycle->members.count : 0, count = 0;
    struct pending **pods = arena_array(cycle->scratch, struct pending *, n_members + 2);
    pods[count++] = cycle->entry->pending;
    for (uint32_t i = 0; i < n_members; i++)
        if (cycle->group_cycle->members.items[i]->entry != cycle->entry)
            pods[count++] = cycle->group_cycle->members.items[i]->entry->pending;
    return pods;
}

static void fail(struct cycle *cycle, const char *message)
{
    struct scheduler *scheduler = cycle->scheduler;
    for (struct pending **pending = pods_of(cycle); *pending; pending++) {
        queue_retry_later(scheduler->queue, &(*pending)->queued, scheduler_now(scheduler));
        report_failure(cycle, *pending, (struct refusal){ .code = REFUSAL_ERROR, .cause = message });
    }
    statistics_note_result(cycle, RESULT_ERROR);
    cycle_destroy(cycle);
}

/* A search that paused may have passed over room that has come free since. */
static bool missed_a_change(const struct cycle *cycle, uint64_t rejected_by)
{
    for (uint32_t i = 0; cycle->budget.missed && i < cycle->profile->plugins.count; i++)
        if ((cycle->runs[i].bit & rejected_by) && (cycle->runs[i].plugin->wakes_on & cycle->budget.missed))
            return true;
    return false;
}

static void park(struct cycle *cycle, struct pending *pending, uint64_t rejected_by)
{
    struct scheduler *scheduler = cycle->scheduler;
    /* A pod with a reservation has room of its own, and whatever the cycle waited for may have looked at this very pod.
     */
    pending->queued.distinction =
        pending->entry->reservation || cycle->waited_for ? map_key(pending) : cycle->distinction + cycle->refusal.code;
    if (cycle->group_cycle &&
        !cycle->filtered) /* A gang has been answered whole, so none of it is left to probe for. */
        pending->queued.probes_for = 0;
    /* What a plugin learned while the cycle waited may predate a change that would have woken the pod. */
    if ((rejected_by & cycle->waited_for) && cycle_has_missed_changes(cycle))
        queue_retry_later(scheduler->queue, &pending->queued, scheduler_now(scheduler));
    else
        queue_reject(scheduler->queue, &pending->queued, rejected_by, scheduler_now(scheduler), cycle->retry_by);
    if (pending->was_woken || missed_a_change(cycle, rejected_by))
        pending_wake(scheduler, pending, "ForceActivate");
    pending->was_woken = false;
}

static void reject(struct cycle *cycle, uint64_t rejected_by)
{
    for (struct pending **pending = pods_of(cycle); *pending; pending++) {
        park(cycle, *pending, rejected_by | (cycle->group_cycle ? cycle->group_cycle->rejected_by : 0));
        report_failure(cycle, *pending, cycle->refusal);
        (*pending)->postponement.setbacks += (*pending)->postponement.since != 0;
        (*pending)->postponement.since = 0;
    }
    statistics_note_result(cycle, RESULT_UNSCHEDULABLE);
    cycle_destroy(cycle);
}

const struct postponement *cycle_postponement(const struct cycle *cycle)
{
    return &cycle->entry->pending->postponement;
}

struct verdict cycle_postpone(struct cycle *cycle, int64_t due)
{
    cycle->retry_by = due;
    return VERDICT(VERDICT_POSTPONE, NULL);
}

struct verdict cycle_defer(struct cycle *cycle, int64_t due)
{
    cycle->is_deferred = true;
    return cycle_postpone(cycle, due);
}

static void postpone(struct cycle *cycle)
{
    for (struct pending **pending = pods_of(cycle); *pending; pending++) {
        struct postponement *postponement = &(*pending)->postponement;
        if (!cycle->is_deferred) {
            postponement->since = postponement->since ? postponement->since : cycle->started;
            postponement->first = postponement->first ? postponement->first : cycle->started;
        }
        queue_postpone(cycle->scheduler->queue, &(*pending)->queued, scheduler_now(cycle->scheduler), cycle->retry_by);
    }
    cycle_destroy(cycle);
}

static struct verdict make_room(struct cycle *cycle)
{
    cleanup_text struct text remarks = { 0 };
    struct verdict verdict = UNSCHEDULABLE(NULL);
    bool has_any_tried = false;
    for_each_run (run, cycle, POINT_POST_FILTER) {
        struct verdict own = run->plugin->post_filter(run, cycle, cycle->filtered);
        if (own.code == VERDICT_WAIT || own.code == VERDICT_PAUSE)
            return own;
        if (own.code == VERDICT_SKIP)
            continue;
        verdict = own;
        has_any_tried = true;
        cycle->filtered->rejected_by |= run->bit;
        if (verdict.code != VERDICT_UNSCHEDULABLE)
            text_clear(&remarks);
        if (verdict.reason)
            text_join(&remarks, ", ", verdict.reason);
        if (verdict.code != VERDICT_UNSCHEDULABLE)
            break;
    }
    if (!has_any_tried && !reservation_is_hold(cycle->entry->reservation))
        cache_release(cycle->cache, cycle->entry); /* Nothing will make room there. */
    cycle->refusal.cause = filter_result_message(cycle->filtered);
    cycle->refusal.remarks = arena_strdup(cycle->scratch, string_or(remarks.bytes, NULL));
    return statistics_note_point(cycle, POINT_POST_FILTER, verdict);
}

/* A hold that has paused goes on without another try at preemption, which would take its group cycle. */
struct verdict attempt_post_filter(struct cycle *cycle)
{
    struct verdict verdict = UNSCHEDULABLE(NULL);
    cycle->is_making_room = true;
    if (cycle->before_holding) {
        cycle->refusal = *cycle->before_holding;
        cycle->filtered->rejected_by |= cycle->rejected_before_holding;
    } else if (cycle->scheduler->only_holds) {
        cycle->refusal.cause = "";
    } else if ((verdict = make_room(cycle)).code == VERDICT_WAIT || verdict.code == VERDICT_PAUSE) {
        return verdict;
    }
    for_each_run (run, cycle, POINT_PRE_FILTER) {
        struct verdict own = run->plugin->hold_room ? run->plugin->hold_room(run, cycle) : OK;
        if (own.code != VERDICT_WAIT && own.code != VERDICT_PAUSE)
            continue;
        if (!cycle->before_holding) {
            struct refusal refusal = refusal_copy(cycle->refusal, &cycle->arena);
            cycle->before_holding = arena_copy(&cycle->arena, &refusal, sizeof(refusal));
            cycle->rejected_before_holding = cycle->filtered->rejected_by;
        }
        return own;
    }
    return verdict;
}

/* The reserved node is taken without scoring, since that is where room was made. */
struct verdict cycle_choose(struct cycle *cycle, struct node_info **chosen)
{
    struct bitset feasible = cycle->filtered->nodes;
    cycle_narrow_choice(cycle, feasible);
    struct node_info *reserved = reserved_node(cycle->entry);
    if (reserved && bitset_has(feasible, reserved->slot))
        *chosen = reserved;
    else if (bitset_count(feasible) == 1)
        *chosen = cycle->cache->by_slot[bitset_first(feasible)];
    else
        return statistics_note_point(cycle, POINT_SCORE, cycle_score(cycle, chosen));
    return OK;
}

/* For a verdict that neither passes nor rejects. */
static void break_off(struct cycle *cycle, struct verdict verdict)
{
    if (cycle->group_cycle)
        group_cycle_end(cycle->group_cycle);
    budget_end_turn(cycle);
    if (verdict.code == VERDICT_WAIT)
        cycle_suspend(cycle);
    else if (verdict.code == VERDICT_PAUSE)
        budget_pause(cycle);
    else if (verdict.code == VERDICT_POSTPONE)
        postpone(cycle);
    else
        fail(cycle, verdict.reason);
}

static void run_post_filters(struct cycle *cycle)
{
    struct verdict verdict = attempt_post_filter(cycle);
    if (verdict.code == VERDICT_WAIT || verdict.code == VERDICT_PAUSE) {
        break_off(cycle, verdict);
        return;
    }
    statistics_note_decision(cycle);
    reject(cycle, cycle->filtered->rejected_by);
}

/* False if the pod is to be placed by itself. */
static bool decide_as_group(struct cycle *cycle)
{
    struct plugin_run *planner = NULL;
    struct verdict verdict = group_cycle_plan(cycle, &planner);
    if (verdict.code == VERDICT_SKIP)
        return false;
    if (verdict.code == VERDICT_OK || verdict_rejects(verdict))
        verdict = planner->plugin->post_group(planner, cycle, verdict);
    if (verdict.code == VERDICT_OK) {
        group_cycle_commit(cycle->group_cycle);
    } else if (verdict_rejects(verdict)) {
        statistics_note_decision(cycle);
        reject(cycle, planner->bit);
    } else {
        break_off(cycle, verdict);
    }
    return true;
}

static void decide(struct cycle *cycle)
{
    if (cycle->scheduler->views[KIND_NODE].problem) {
        fail(cycle, cycle->scheduler->views[KIND_NODE].problem);
        return;
    }
    if (cycle->cache->n_nodes == 0) {
        cycle->refusal.cause = NO_NODES;
        reject(cycle, NO_NODES_BIT);
        return;
    }
    if (decide_as_group(cycle))
        return;
    struct verdict verdict = cycle_filter(cycle);
    struct node_info *chosen = NULL;
    if (verdict.code == VERDICT_OK && !bitset_is_empty(cycle->filtered->nodes))
        verdict = cycle_choose(cycle, &chosen);

    if (verdict.code != VERDICT_OK)
        break_off(cycle, verdict);
    else if (chosen)
        binding_start(cycle, chosen);
    else
        run_post_filters(cycle);
}

void attempt_start(struct scheduler *scheduler, struct pending *pending)
{
    log_detail(3, "Attempting to schedule pod", LOG_POD("pod", pending->entry->pod));
    pending->cycle = cycle_create(scheduler, pending->profile, pending->entry);
    decide(pending->cycle);
}

void attempt_resume(struct cycle *cycle)
{
    struct verdict outcome = cycle->outcome;
    cycle->outcome = OK;
    if (!verdict_passes(outcome)) {
        fail(cycle, outcome.reason);
        return;
    }
    cycle_follow_pod(cycle);
    cycle->filtered = NULL;
    cycle->distinction = 0;
    cycle->is_making_room = false;
    cycle->refusal = (struct refusal){ 0 };
    budget_begin_turn(cycle);
    cycle->point_started = scheduler_now(cycle->scheduler);
    decide(cycle);
}

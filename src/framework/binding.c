/* The binding cycle: from charging the chosen node to knowing whether the pod is bound. */

#include "framework/internal.h"

/* Most waits for devices or for a gang are over sooner than this, and cost no write. */
#define NOMINATION_DELAY (500 * MILLISECOND)

struct verdict binding_reserve(struct cycle *cycle, struct plugin_run **objector)
{
    for_each_run (run, cycle, POINT_RESERVE) {
        struct verdict verdict = run->plugin->reserve ? run->plugin->reserve(run, cycle) : OK;
        *objector = run;
        if (!verdict_passes(verdict))
            return verdict;
    }
    return OK;
}

void binding_unreserve(struct cycle *cycle)
{
    for (uint32_t i = cycle->profile->order[POINT_RESERVE].count; i-- > 0;) {
        struct plugin_run *run = run_at(cycle->profile, cycle->runs, POINT_RESERVE, i);
        if (run->plugin->unreserve)
            run->plugin->unreserve(run, cycle);
    }
}

static void release_node(struct cycle *cycle)
{
    cycle_stop_waiting(cycle);
    binding_unreserve(cycle);
    cycle->node = NULL;
    if (cycle->nomination_ends_with_it)
        cache_release(cycle->cache, cycle->entry);
    cache_forget(cycle->cache, cycle->entry);
}

/* Whatever the cause, the pod is tried again after its back-off: changes during the cycle did not reach it. */
void binding_fail(struct cycle *cycle, enum extension_point point, const struct plugin_run *run, struct verdict verdict)
{
    statistics_note_point(cycle, point, verdict);
    struct scheduler *scheduler = cycle->scheduler;
    const char *message = verdict_rejects(verdict)
                              ? arena_printf(cycle->scratch, "0/1 nodes are available: 1 %s.", verdict.reason)
                              : cycle_blame(cycle, point, run, verdict).reason;
    release_node(cycle);
    queue_retry_later(scheduler->queue, &cycle->entry->pending->queued, scheduler_now(scheduler));
    report_failure(
        cycle, cycle->entry->pending,
        (struct refusal){ .code = verdict_rejects(verdict) ? REFUSAL_NO_FIT : REFUSAL_ERROR, .cause = message });
    statistics_note_result(cycle, verdict_rejects(verdict) ? RESULT_UNSCHEDULABLE : RESULT_ERROR);
    cycle_destroy(cycle);
}

static void succeed(struct cycle *cycle)
{
    log_detail(2, "Successfully bound pod to node", LOG_POD("pod", cycle->pod), LOG_TEXT("node", cycle->node->name));
    report_event(cycle->scheduler, cycle->entry->pending,
                 (struct pod_event){
                     .type = EVENT_NORMAL, .reason = "Scheduled", .action = "Binding", .bound_to = cycle->node->name });
    statistics_note_point(cycle, POINT_BIND, OK);
    statistics_note_result(cycle, RESULT_SCHEDULED);
    for_each_run (run, cycle, POINT_POST_BIND)
        run->plugin->post_bind(run, cycle);
    struct scheduler *scheduler = cycle->scheduler;
    struct pod_info *entry = cycle->entry;
    cycle_destroy(cycle);
    pending_drop(scheduler, entry);
}

void binding_overtaken(struct cycle *cycle, const char *node_name)
{
    if (cycle->stage >= STAGE_BIND && cycle->node->name == node_name) {
        succeed(cycle);
        return;
    }
    if (cycle->node)
        release_node(cycle);
    cycle_destroy(cycle);
}

void binding_retract(struct cycle *cycle, const char *why)
{
    log_detail(2, "Giving up the chosen node", LOG_POD("pod", cycle->pod), LOG_TEXT("reason", why));
    if (cycle->node)
        release_node(cycle);
    queue_add(cycle->scheduler->queue, &cycle->entry->pending->queued, "ForceActivate");
    cycle_destroy(cycle);
}

void cycle_recheck(struct cycle *cycle)
{
    cycle->must_recheck = true;
}

bool binding_holds(struct cycle *cycle)
{
    if (!scheduler_is_ready(cycle->scheduler))
        return false;
    cycle->cache->now = scheduler_wall_time(cycle->scheduler);
    /* A lone pod may be too late by now for the room that it was lent. Part of a gang may be bound already. */
    cycle->must_recheck |= cycle->entry->is_backfilled && !cycle->entry->group;
    cycle->must_recheck = cycle->must_recheck && !cycle_still_fits(cycle);
    return !cycle->must_recheck;
}

struct plugin_run *binding_plugin(struct cycle *cycle)
{
    return run_at(cycle->profile, cycle->runs, POINT_BIND, cycle->position);
}

/* True if the next Bind plugin should run; otherwise the cycle has ended or waits. */
static bool take_bind_verdict(struct cycle *cycle, struct verdict verdict)
{
    if (verdict.code == VERDICT_SKIP && cycle->position + 1 < cycle->profile->order[POINT_BIND].count) {
        cycle->position++;
        return true;
    }
    if (verdict.code == VERDICT_WAIT)
        cycle_suspend(cycle);
    else if (verdict.code == VERDICT_OK)
        succeed(cycle);
    else if (verdict.code == VERDICT_UNKNOWN || verdict.code == VERDICT_CONFLICT || cycle->doubt.reason)
        settling_start(cycle, verdict);
    else if (cycle->withdrawn)
        binding_retract(cycle, "the choice went stale before its Binding was sent");
    else
        binding_fail(cycle, POINT_BIND, binding_plugin(cycle),
                     verdict.code == VERDICT_SKIP ? FAILED("no bind plugin took the pod") : verdict);
    return false;
}

void binding_bind(struct cycle *cycle)
{
    cycle->stage = STAGE_BIND;
    cycle->withdrawn = false;
    while (take_bind_verdict(cycle, binding_plugin(cycle)->plugin->bind(binding_plugin(cycle), cycle)))
        continue;
}

/* The pod's status names the node, for autoscalers and for whoever schedules after a restart. A new volume may tie the
 * pod to it, so then it stays the pod's if the binding fails. */
static void nominate_while_waiting(struct cycle *cycle, bool is_preparing)
{
    bool has_volumes = cycle->pod->common->volumes && cycle->pod->common->volumes->n_claims > 0;
    cycle->nomination_ends_with_it |= !cycle->entry->reservation && !cycle->entry->group && !has_volumes;
    cache_reserve(cycle->cache, cycle->entry, cache_nomination_reason(cycle->entry), cycle->node->name);
    report_nomination(cycle->scheduler, cycle->entry->pending, is_preparing && has_volumes ? 0 : NOMINATION_DELAY);
}

static void run_pre_binds(struct cycle *cycle)
{
    cycle->stage = STAGE_PRE_BIND;
    if (cycle->must_recheck && !binding_holds(cycle)) {
        binding_retract(cycle, "it no longer fits");
        return;
    }
    for (struct plugin_run *run; (run = run_at(cycle->profile, cycle->runs, POINT_PRE_BIND, cycle->position));) {
        cycle->position++;
        struct verdict verdict = run->plugin->pre_bind(run, cycle);
        if (verdict_passes(verdict))
            continue;
        if (verdict.code == VERDICT_WAIT) {
            nominate_while_waiting(cycle, true);
            cycle_suspend(cycle);
        } else {
            binding_fail(cycle, POINT_PRE_BIND, run, verdict);
        }
        return;
    }
    if (!bind_barrier_arrive(cycle)) {
        nominate_while_waiting(cycle, false);
        return;
    }
    statistics_note_point(cycle, POINT_PRE_BIND, OK);
    cycle->position = 0;
    binding_bind(cycle);
}

static void leave_scheduling_cycle(struct cycle *cycle)
{
    statistics_note_decision(cycle);
    cycle->entry->pending->postponement.since = 0;
    queue_pass_probe_on(cycle->scheduler->queue, &cycle->entry->pending->queued, cycle->point_started);
    report_withdraw(cycle->scheduler, cycle->entry->pending);
    cycle->refusal = (struct refusal){ 0 };
    cycle->stage = STAGE_PERMIT;
}

static void run_permits(struct cycle *cycle)
{
    statistics_note_point(cycle, POINT_RESERVE, OK);
    bool waits = false;
    for_each_run (run, cycle, POINT_PERMIT) {
        struct verdict verdict = run->plugin->permit(run, cycle);
        waits |= verdict.code == VERDICT_WAIT;
        if (!verdict_passes(verdict) && verdict.code != VERDICT_WAIT) {
            binding_fail(cycle, POINT_PERMIT, run, verdict);
            return;
        }
    }
    statistics_note_point(cycle, POINT_PERMIT, OK);
    if (waits)
        cycle_suspend(cycle); /* WaitOnPermit: until every plugin allows, or one rejects. */
    else
        run_pre_binds(cycle);
}

void binding_start(struct cycle *cycle, struct node_info *node)
{
    leave_scheduling_cycle(cycle);
    cache_assume(cycle->cache, cycle->entry, node);
    cycle->node = node;
    bind_barrier_join(cycle);
    struct plugin_run *objector = NULL;
    struct verdict verdict = binding_reserve(cycle, &objector);
    if (verdict_passes(verdict))
        run_permits(cycle);
    else
        binding_fail(cycle, POINT_RESERVE, objector, verdict);
}

void binding_start_reserved(struct cycle *cycle)
{
    leave_scheduling_cycle(cycle);
    run_permits(cycle);
}

void binding_resume(struct cycle *cycle)
{
    struct verdict outcome = cycle->outcome;
    cycle->outcome = OK;
    if (cycle->stage > STAGE_BIND) {
        settling_resume(cycle, outcome);
    } else if (cycle->stage == STAGE_BIND) {
        if (take_bind_verdict(cycle, outcome))
            binding_bind(cycle);
    } else if (verdict_passes(outcome)) {
        cycle->must_recheck |= !cycle->is_at_barrier; /* That has checked all its members. */
        run_pre_binds(cycle);
    } else {
        binding_fail(cycle, cycle->stage == STAGE_PERMIT ? POINT_PERMIT : POINT_PRE_BIND, cycle->outcome_from, outcome);
    }
}

/* Our own placements were checked against each other already, and a pod that leaves makes room. */
void binding_note_change(const struct cache *cache, const struct change *change)
{
    if (cache->n_assumed == 0 || !change->node || change->what == CHANGE_POD_REMOVED ||
        (change->what == CHANGE_POD_PLACED && !change->pod_after->node_name))
        return;
    vec_for_each (entry, &change->node->pods)
        if ((*entry)->pending && (*entry)->pending->cycle)
            (*entry)->pending->cycle->must_recheck = true;
}

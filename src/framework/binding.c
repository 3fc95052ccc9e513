/* The binding cycle: from charging the chosen node to knowing whether the pod is bound. */
#include "base/atom.h"
#include "framework/internal.h"

/* A Bind of unknown outcome keeps its room. The watch usually settles it within the grace; otherwise the server is
 * asked. If the pod is still unbound the request might yet land, so the same Binding is sent again, which is harmless.
 */
#define WATCH_GRACE (500 * MILLISECOND)
enum {
    MOST_DOUBTS = 3
};

static void unreserve(struct cycle *cycle)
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
    unreserve(cycle);
    cycle->host = NULL;
    cache_forget(cycle->cache, cycle->entry);
}

/* Whatever the cause, the pod is tried again after its back-off: changes during the cycle did not reach it. */
static void fail(struct cycle *cycle, const char *point, const struct plugin_run *run, struct verdict verdict)
{
    struct scheduler *scheduler = cycle->scheduler;
    const char *message = verdict_rejects(verdict)
                              ? arena_printf(&cycle->arena, "0/1 nodes are available: 1 %s.", verdict.reason)
                              : cycle_blame(cycle, point, run, verdict).reason;
    release_node(cycle);
    queue_retry_later(scheduler->queue, &cycle->entry->pending->queued, scheduler_now(scheduler));
    report_failure(scheduler, cycle->entry->pending, !verdict_rejects(verdict), message);
    cycle_destroy(cycle);
}

static void succeed(struct cycle *cycle)
{
    log_detail(2, "Successfully bound pod to node", LOG_POD("pod", cycle->pod), LOG_TEXT("node", cycle->host->name));
    report_event(cycle->scheduler, cycle->entry->pending,
                 (struct pod_event){
                     .type = EVENT_NORMAL, .reason = "Scheduled", .action = "Binding", .bound_to = cycle->host->name });
    for_each_run (run, cycle, POINT_POST_BIND)
        run->plugin->post_bind(run, cycle);
    struct scheduler *scheduler = cycle->scheduler;
    struct pod_entry *entry = cycle->entry;
    cycle_destroy(cycle);
    pending_drop(scheduler, entry);
}

void binding_overtaken(struct cycle *cycle, const char *node_name)
{
    if (cycle->stage >= STAGE_BIND && cycle->host->name == node_name) {
        succeed(cycle);
        return;
    }
    if (cycle->host)
        release_node(cycle);
    cycle_destroy(cycle);
}

static struct plugin_run *binder(struct cycle *cycle)
{
    return run_at(cycle->profile, cycle->runs, POINT_BIND, cycle->position);
}

static void await_watch(struct cycle *cycle)
{
    cycle->stage = STAGE_AWAIT_WATCH;
    cycle_wait(cycle, binder(cycle), WATCH_GRACE, OK);
    cycle_suspend(cycle);
}

static void doubt(struct cycle *cycle, const char *why)
{
    cycle->doubt = arena_strdup(&cycle->arena, why);
    cycle->n_doubts++;
    if (log_limit_allows(&cycle->scheduler->bind_warnings, scheduler_now(cycle->scheduler)))
        log_warning("Binding may have failed; holding its room until that is known", LOG_POD("pod", cycle->pod),
                    LOG_TEXT("node", cycle->host->name), LOG_TEXT("err", why));
    await_watch(cycle);
}

/* Resumes with OK and the pod's node, if it has one; with an error if the pod is gone; else with UNKNOWN. */
static void read_answer(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    enum {
        NOT_FOUND = 404
    };
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    const struct value *pod =
        reply_succeeded(reply) ? document_read_json(&arena, "pod", reply->body, reply->length, &err) : NULL;
    const struct value *uid = value_get(value_get(pod, "metadata"), "uid");
    const struct value *node = value_get(value_get(pod, "spec"), "nodeName");
    if (reply->status == NOT_FOUND || (uid && !string_equals(uid->text, cycle->pod->meta.uid)))
        cycle_resume(cycle, self, FAILED("the pod no longer exists"));
    else
        cycle_resume(cycle, self, uid ? VERDICT(VERDICT_OK, node ? node->text : NULL) : VERDICT(VERDICT_UNKNOWN, NULL));
}

static void ask_server(struct cycle *cycle)
{
    cycle->stage = STAGE_ASK_SERVER;
    cycle_wait(cycle, binder(cycle), NEVER, OK);
    char *path = object_path(KIND_POD, cycle->pod->meta.ns, cycle->pod->meta.name);
    cycle_send(cycle, binder(cycle), action_create_request("GET", path, NULL, NULL), read_answer);
    cycle_suspend(cycle);
}

/* Somebody else bound it. Until the watch shows that, it is assumed there. */
static void follow_to(struct cycle *cycle, const char *node_name)
{
    struct scheduler *scheduler = cycle->scheduler;
    struct pod_entry *entry = cycle->entry;
    struct host *host = cache_find_node(cycle->cache, atom_find(node_name));
    binding_overtaken(cycle, NULL);
    pending_drop(scheduler, entry);
    if (host)
        cache_assume(scheduler->cache, entry, host);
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
    else if (verdict.code == VERDICT_UNKNOWN || cycle->n_doubts > 0)
        doubt(cycle, verdict.reason);
    else
        fail(cycle, "Bind", binder(cycle),
             verdict.code == VERDICT_SKIP ? FAILED("no bind plugin took the pod") : verdict);
    return false;
}

static void run_binders(struct cycle *cycle)
{
    cycle->stage = STAGE_BIND;
    while (take_bind_verdict(cycle, binder(cycle)->plugin->bind(binder(cycle), cycle)))
        continue;
}

static void take_answer(struct cycle *cycle, struct verdict answer)
{
    if (answer.code == VERDICT_UNKNOWN)
        await_watch(cycle);
    else if (answer.code != VERDICT_OK)
        fail(cycle, "Bind", binder(cycle), answer);
    else if (string_equals(answer.reason, cycle->host->name))
        succeed(cycle);
    else if (!string_is_empty(answer.reason))
        follow_to(cycle, answer.reason);
    else if (cycle->n_doubts < MOST_DOUBTS)
        run_binders(cycle);
    else
        fail(cycle, "Bind", binder(cycle), FAILED(cycle->doubt));
}

void binding_retract(struct cycle *cycle, const char *why)
{
    if (cycle->stage >= STAGE_BIND) {
        cycle_stop_waiting(cycle);
        cycle->outcome = OK;
        cycle->n_doubts = MOST_DOUBTS;
        doubt(cycle, why);
        return;
    }
    log_detail(2, "Giving up the chosen node", LOG_POD("pod", cycle->pod), LOG_TEXT("reason", why));
    if (cycle->host)
        release_node(cycle);
    queue_add(cycle->scheduler->queue, &cycle->entry->pending->queued);
    cycle_destroy(cycle);
}

/* True if the cycle may go on; otherwise it has ended. */
static bool still_fits(struct cycle *cycle)
{
    struct verdict verdict = cycle->must_recheck ? cycle_recheck(cycle) : OK;
    cycle->must_recheck = false;
    if (verdict.code != VERDICT_OK)
        binding_retract(cycle, verdict.reason);
    return verdict.code == VERDICT_OK;
}

static void run_pre_binds(struct cycle *cycle)
{
    cycle->stage = STAGE_PRE_BIND;
    if (!still_fits(cycle))
        return;
    for (struct plugin_run *run; (run = run_at(cycle->profile, cycle->runs, POINT_PRE_BIND, cycle->position));) {
        cycle->position++;
        struct verdict verdict = run->plugin->pre_bind(run, cycle);
        if (verdict_passes(verdict))
            continue;
        if (verdict.code == VERDICT_WAIT)
            cycle_suspend(cycle);
        else
            fail(cycle, "PreBind", run, verdict);
        return;
    }
    cycle->position = 0;
    run_binders(cycle);
}

void binding_start(struct cycle *cycle, struct host *host)
{
    report_withdraw(cycle->scheduler, cycle->entry->pending);
    cache_assume(cycle->cache, cycle->entry, host);
    cycle->host = host;
    cycle->stage = STAGE_PERMIT;
    for_each_run (run, cycle, POINT_RESERVE) {
        struct verdict verdict = run->plugin->reserve ? run->plugin->reserve(run, cycle) : OK;
        if (!verdict_passes(verdict)) {
            fail(cycle, "Reserve", run, verdict);
            return;
        }
    }
    bool waits = false;
    for_each_run (run, cycle, POINT_PERMIT) {
        struct verdict verdict = run->plugin->permit(run, cycle);
        waits |= verdict.code == VERDICT_WAIT;
        if (!verdict_passes(verdict) && verdict.code != VERDICT_WAIT) {
            fail(cycle, "Permit", run, verdict);
            return;
        }
    }
    if (waits)
        cycle_suspend(cycle); /* WaitOnPermit: until every plugin allows, or one rejects. */
    else
        run_pre_binds(cycle);
}

void binding_resume(struct cycle *cycle)
{
    struct verdict outcome = cycle->outcome;
    cycle->outcome = OK;
    if (cycle->stage == STAGE_ASK_SERVER) {
        take_answer(cycle, outcome);
    } else if (cycle->stage == STAGE_AWAIT_WATCH) {
        ask_server(cycle);
    } else if (cycle->stage == STAGE_BIND) {
        if (take_bind_verdict(cycle, outcome))
            run_binders(cycle);
    } else if (verdict_passes(outcome)) {
        cycle->must_recheck = true;
        run_pre_binds(cycle);
    } else {
        fail(cycle, cycle->stage == STAGE_PERMIT ? "Permit" : "PreBind", cycle->outcome_from, outcome);
    }
}

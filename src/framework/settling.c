/* A Bind of unknown outcome keeps its room. The watch usually settles it; otherwise the server is asked. While the
 * pod is unbound and the request could yet land, the same Binding is sent again, which is harmless. */
#include <sys/param.h>

#include "base/atom.h"
#include "framework/internal.h"

/* The API server gives up on a write after 34 s. */
#define LANDS_WITHIN (35 * SECOND)
#define FIRST_PAUSE (500 * MILLISECOND)
#define LONGEST_PAUSE (4 * SECOND)

void settling_abandon(struct cycle *cycle)
{
    cycle->scheduler->left_doubts |= cycle->doubt.may_land_until > scheduler_now(cycle->scheduler);
    cycle_destroy(cycle);
}

static void await_watch(struct cycle *cycle)
{
    if (cycle->scheduler->draining) {
        settling_abandon(cycle);
        return;
    }
    cycle->stage = STAGE_AWAIT_WATCH;
    cycle->doubt.pause = cycle->doubt.pause ? MIN(2 * cycle->doubt.pause, LONGEST_PAUSE) : FIRST_PAUSE;
    cycle_wait(cycle, binding_plugin(cycle), cycle->doubt.pause, OK);
    cycle_suspend(cycle);
}

void cycle_doubt_binding(struct cycle *cycle, const char *reason)
{
    cycle->doubt.may_land_until = scheduler_now(cycle->scheduler) + LANDS_WITHIN;
    free(cycle->doubt.reason);
    cycle->doubt.reason = xstrdup(reason);
}

void settling_start(struct cycle *cycle, struct verdict verdict)
{
    struct scheduler *scheduler = cycle->scheduler;
    int64_t now = scheduler_now(scheduler);
    const char *reason = cycle_blame(cycle, POINT_BIND, binding_plugin(cycle), verdict).reason;
    if (verdict.code == VERDICT_UNKNOWN)
        cycle->doubt.may_land_until = now + LANDS_WITHIN;
    if (cycle->doubt.reason && !cycle->withdrawn)
        report_failure(cycle, cycle->entry->pending, (struct refusal){ .code = REFUSAL_ERROR, .cause = reason });
    else if (log_limit_allows(&scheduler->bind_warnings, now))
        log_warning("Binding may have failed; holding its room until that is known", LOG_POD("pod", cycle->pod),
                    LOG_TEXT("node", cycle->node->name), LOG_TEXT("err", reason));
    free(cycle->doubt.reason);
    cycle->doubt.reason = xstrdup(string_or(verdict.reason, "no reason given"));
    await_watch(cycle);
}

/* Resumes with OK and the pod's node, if it has one; with an error if the pod is gone; else with UNKNOWN. */
static void read_answer(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    const struct value *pod =
        reply_succeeded(reply) ? document_read_json(&arena, "pod", reply->body, reply->length, &err) : NULL;
    const struct value *uid = value_get(value_get(pod, "metadata"), "uid");
    const struct value *node = value_get(value_get(pod, "spec"), "nodeName");
    if (reply->status == REPLY_NOT_FOUND || (uid && !string_equals(uid->text, cycle->pod->meta.uid)))
        cycle_resume(cycle, self, FAILED("the pod no longer exists"));
    else
        cycle_resume(cycle, self, uid ? VERDICT(VERDICT_OK, node ? node->text : NULL) : VERDICT(VERDICT_UNKNOWN, NULL));
}

static void ask_server(struct cycle *cycle)
{
    cycle->stage = STAGE_ASK_SERVER;
    cycle->doubt.asked_at = scheduler_now(cycle->scheduler);
    cycle_wait(cycle, binding_plugin(cycle), NEVER, OK);
    char *path = object_path(KIND_POD, cycle->pod->meta.ns, cycle->pod->meta.name);
    cycle_send(cycle, binding_plugin(cycle), action_create_request("GET", path, NULL, NULL), read_answer);
    cycle_suspend(cycle);
}

/* Until the watch shows the pod there, it is assumed there. */
static void follow_to(struct cycle *cycle, const char *node_name)
{
    struct scheduler *scheduler = cycle->scheduler;
    struct pod_info *entry = cycle->entry;
    struct node_info *node = cache_find_node(cycle->cache, atom_find(node_name));
    binding_overtaken(cycle, atom_find(node_name));
    pending_drop(scheduler, entry);
    if (node && !entry->node)
        cache_assume(scheduler->cache, entry, node);
}

static void take_answer(struct cycle *cycle, struct verdict answer)
{

    if (answer.code == VERDICT_ERROR)
        binding_fail(cycle, POINT_BIND, binding_plugin(cycle), answer);
    else if (!string_is_empty(answer.reason))
        follow_to(cycle, answer.reason);
    else if (answer.code == VERDICT_OK && cycle->doubt.asked_at >= cycle->doubt.may_land_until)
        binding_fail(cycle, POINT_BIND, binding_plugin(cycle), FAILED(cycle->doubt.reason));
    else if (binding_holds(cycle))
        binding_bind(cycle);
    else
        await_watch(cycle);
}

void settling_resume(struct cycle *cycle, struct verdict outcome)
{
    if (cycle->stage == STAGE_AWAIT_WATCH)
        ask_server(cycle);
    else
        take_answer(cycle, outcome);
}

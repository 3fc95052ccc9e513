/* DefaultBinder: posts the Binding. */
#include "framework/cycle.h"

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    /* The server also answers 409 when the pod is on this very node already. */
    enum verdict_code failure = reply->uncertain                  ? VERDICT_UNKNOWN
                                : reply->status == REPLY_CONFLICT ? VERDICT_CONFLICT
                                                                  : VERDICT_ERROR;
    cycle_resume(cycle, self, reply_succeeded(reply) ? OK : VERDICT(failure, reply->message));
}

static struct verdict bind(struct plugin_run *self, struct cycle *cycle)
{
    cycle_send(cycle, self, action_create(ACTION_BIND, cycle->pod, cycle->node->name), take_reply);
    return cycle_wait(cycle, self, NEVER, OK);
}

const struct plugin default_binder_plugin = {
    .name = "DefaultBinder",
    .bind = bind,
};

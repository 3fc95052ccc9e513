/* DefaultBinder: posts the Binding. */
#include "framework/cycle.h"

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    /* The server also answers 409 when the pod is on this very node already. */
    enum {
        CONFLICT = 409
    };
    if (reply_succeeded(reply))
        cycle_resume(cycle, self, OK);
    else
        cycle_resume(
            cycle, self,
            VERDICT(reply->uncertain || reply->status == CONFLICT ? VERDICT_UNKNOWN : VERDICT_ERROR, reply->message));
}

static struct verdict bind(struct plugin_run *self, struct cycle *cycle)
{
    cycle_send(cycle, self, action_create(ACTION_BIND, cycle->pod, cycle->host->name), take_reply);
    return cycle_wait(cycle, self, NEVER, OK);
}

const struct plugin default_binder_plugin = {
    .name = "DefaultBinder",
    .bind = bind,
};

/* The bind verb: the extender posts the Binding itself. */
#include "plugins/extenders/extender_state.h"

static const struct extender *binder_of(const struct plugin_run *self, const struct pod *pod)
{
    const struct extender_list *list = extenders_of(self);
    for (size_t i = 0; i < list->count; i++)
        if (extender_serves(&list->items[i], VERB_BIND, pod))
            return &list->items[i];
    return NULL;
}

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    const struct extender *extender = binder_of(self, cycle->pod);
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    if (answer_parse(extender, VERB_BIND, reply, &arena, &err)) {
        cycle_resume(cycle, self, OK);
    } else if (extender->ignorable && !reply->unasked) {
        extender_warn_of_failure(self, cycle, extender, err.message);
        if (reply->uncertain)
            cycle_doubt_binding(cycle, err.message);
        cycle_resume(cycle, self, SKIP);
    } else {
        /* An extender that reports a failure may have bound the pod before it failed. */
        enum verdict_code failure = reply->uncertain ? VERDICT_UNKNOWN
                                    : reply->status  ? VERDICT_CONFLICT
                                                     : VERDICT_ERROR;
        cycle_resume(cycle, self, VERDICT(failure, err.message));
    }
}

struct verdict extenders_bind(struct plugin_run *self, struct cycle *cycle)
{
    const struct extender *extender = binder_of(self, cycle->pod);
    if (!extender)
        return SKIP;
    struct action *request = extender_request_create(extender, VERB_BIND, cycle->pod);
    json_set_text(request->json, "PodName", cycle->pod->meta.name);
    json_set_text(request->json, "PodNamespace", cycle->pod->meta.ns);
    json_set_text(request->json, "PodUID", cycle->pod->meta.uid);
    json_set_text(request->json, "Node", cycle->node->name);
    return extender_request_send(request, self, cycle, take_reply);
}

/* The bind verb: the extender posts the Binding itself. */
#include "plugins/extenders/consultation.h"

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
        consultation_warn_of_failure(self, cycle, extender, err.message);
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

static void add_member(struct text *body, const char *before, const char *string)
{
    text_add(body, before);
    text_add_quoted(body, string);
}

struct verdict extenders_bind(struct plugin_run *self, struct cycle *cycle)
{
    const struct extender *extender = binder_of(self, cycle->pod);
    if (!extender)
        return SKIP;
    struct question question = question_create(extender, VERB_BIND, cycle->pod);
    add_member(&question.body, "{\"PodName\":", cycle->pod->meta.name);
    add_member(&question.body, ",\"PodNamespace\":", cycle->pod->meta.ns);
    add_member(&question.body, ",\"PodUID\":", cycle->pod->meta.uid);
    add_member(&question.body, ",\"Node\":", cycle->node->name);
    text_add(&question.body, "}");
    return question_ask(&question, self, cycle, take_reply);
}

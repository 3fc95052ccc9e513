#include "api/action.h"

#include <json-c/json.h>

#include "base/atom.h"

struct action *action_create(enum action_type type, const struct pod *pod, const char *node)
{
    struct action *action = xmalloc(sizeof(*action));
    *action = (struct action){ .type = type, .pod = object_ref(pod), .node = atom_ref(node) };
    return action;
}

struct action *action_create_request(const char *method, char *path, const char *content_type, char *body)
{
    struct action *action = action_create(ACTION_REQUEST, NULL, NULL);
    action->method = method;
    action->path = path;
    action->content_type = content_type;
    action->body = body;
    return action;
}

void action_cancel(struct action *action)
{
    action->cancelled = true;
    action->done = NULL;
}

bool action_is_cancelled(struct action *action)
{
    action->cancelled = action->cancelled || (action->is_wanted && !action->is_wanted(action));
    return action->cancelled;
}

void action_finish(struct action *action, const struct reply *reply)
{
    if (action->done)
        action->done(action, reply);
    object_unref(action->pod);
    object_unref(action->preemptor);
    object_unref(action->claim);
    atom_unref(action->node);
    atom_unref(action->reason);
    atom_unref(action->message);
    vec_for_each (insertion, &action->insertions)
        object_unref(insertion->object);
    vec_free(&action->insertions);
    json_object_put(action->json);
    free(action->path);
    free(action->body);
    free(action);
}

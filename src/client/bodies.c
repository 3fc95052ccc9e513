#include "client/bodies.h"

#include "base/clock.h"
#include "base/text.h"
#include "client/http.h"
#include "document/json_build.h"

static json_object *binding(const struct action *action)
{
    json_object *root = json_new_resource("v1", "Binding");
    json_object *metadata = json_set_map(root, "metadata"), *target = json_set_map(root, "target");
    json_set_text(metadata, "namespace", action->pod->meta.ns);
    json_set_text(metadata, "name", action->pod->meta.name);
    json_set_text(metadata, "uid", action->pod->meta.uid);
    json_set_text(target, "kind", "Node");
    json_set_text(target, "name", action->node);
    return root;
}

static json_object *condition(const struct action *action, const char *type, const char *status, bool is_transition,
                              int64_t wall)
{
    json_object *json = json_object_new_object();
    json_set_text(json, "type", type);
    json_set_text(json, "status", status);
    json_set_text(json, "reason", string_or(action->reason, ""));
    json_set_text(json, "message", string_or(action->message, ""));
    if (action->pod->common->generation > 0)
        json_set(json, "observedGeneration", json_object_new_int64(action->pod->common->generation));
    if (is_transition)
        json_set_text(json, "lastTransitionTime", timestamp_format(wall).text);
    return json;
}

static json_object *status_patch(const struct action *action, int64_t wall)
{
    const struct pod *pod = action->pod;
    json_object *root = json_object_new_object();
    json_object *metadata = json_set_map(root, "metadata"), *status = json_set_map(root, "status");
    json_object *conditions = action->reason ? json_set_list(status, "conditions") : NULL;
    json_set_text(metadata, "uid", pod->meta.uid);
    if (action->type == ACTION_MARK_VICTIM) {
        json_object_array_add(conditions, condition(action, "DisruptionTarget", "True", !pod->preempted, wall));
        return root;
    }
    json_set_text(metadata, "resourceVersion", string_or(pod->meta.version, NULL));
    if (conditions)
        json_object_array_add(conditions,
                              condition(action, "PodScheduled", "False", !pod->common->verdict_reason, wall));
    json_set(status, "nominatedNodeName", action->node ? json_object_new_string(action->node) : NULL);
    return root;
}

static json_object *delete_options(const struct action *action)
{
    json_object *root = json_new_resource("v1", "DeleteOptions");
    json_set_text(json_set_map(root, "preconditions"), "uid", action->pod->meta.uid);
    return root;
}

static struct write pod_write(const struct action *action, const char *method, const char *subresource,
                              const char *content_type, json_object *body)
{
    cleanup_free char *path = object_path(KIND_POD, action->pod->meta.ns, action->pod->meta.name);
    /* Only a refusal is read, and protobuf costs the server less. */
    return (struct write){
        method, MEDIA_PROTOBUF_OR_JSON, content_type, xasprintf("%s%s", path, subresource), json_finish(body), 0
    };
}

struct write write_for_action(const struct action *action, int64_t wall)
{
    switch (action->type) {
    case ACTION_BIND:
        return pod_write(action, "POST", "/binding", MEDIA_JSON, binding(action));
    case ACTION_VERDICT:
    case ACTION_MARK_VICTIM:
        return pod_write(action, "PATCH", "/status", MEDIA_STRATEGIC_PATCH, status_patch(action, wall));
    case ACTION_DELETE:
        return pod_write(action, "DELETE", "", MEDIA_JSON, delete_options(action));
    case ACTION_REQUEST:
    case ACTION_EXTENDER:
        break;
    }
    return (struct write){ action->method,        MEDIA_JSON, action->content_type, xstrdup(action->path),
                           xstrdup(action->body), 0 };
}

void write_free(struct write *write)
{
    free(take_ptr(&write->path));
    free(take_ptr(&write->body));
}

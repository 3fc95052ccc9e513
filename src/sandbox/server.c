/* The API server: finding what a request is about, checking its preconditions, and the rules for writes to pods. */
#include "base/atom.h"
#include "base/clock.h"
#include "document/json_build.h"
#include "sandbox/internal.h"

#define GRACE_PERIOD (30 * SECOND)

struct target {
    enum kind kind; /* KIND_COUNT if the path names no object. */
    const char *ns, *name;
};

static const char *next_segment(char **path)
{
    char *segment = strsep(path, "/"), *out = segment;
    for (const char *in = segment; in && *in; in++, out++) {
        bool is_escape = in[0] == '%' && in[1] && in[2];
        *out = (char)(is_escape ? strtol((const char[]){ in[1], in[2], '\0' }, NULL, 16) : *in);
        in += is_escape ? 2 : 0;
    }
    if (out)
        *out = '\0';
    return segment;
}

/* The inverse of object_path(). A subresource counts as its object. */
static struct target target_of(const char *path, struct arena *arena)
{
    char *rest = arena_strdup(arena, path + 1);
    const char *group = string_equals(next_segment(&rest), "apis") ? next_segment(&rest) : "";
    next_segment(&rest); /* The version. */
    struct target target = { 0 };
    const char *resource = next_segment(&rest);
    if (string_equals(resource, "namespaces")) {
        target.ns = next_segment(&rest);
        resource = next_segment(&rest);
    }
    target.name = next_segment(&rest);
    while (target.kind < KIND_COUNT && !(string_equals(kind_info(target.kind)->resource, resource) &&
                                         string_equals(kind_info(target.kind)->group, group)))
        target.kind++;
    return target;
}

void sandbox_store(struct sandbox *sandbox, struct object *object)
{
    object->version = arena_printf(object_arena(object), "w%u", ++sandbox->n_writes);
    scheduler_put(sandbox->scheduler, object);
    object_unref(object);
}

void sandbox_remove(struct sandbox *sandbox, const struct object *object)
{
    scheduler_delete(sandbox->scheduler, object_ref(object));
    object_unref(object);
}

static bool meets_preconditions(const struct object *stored, const struct value *patch)
{
    const struct value *metadata = value_get(patch, "metadata");
    const char *uid = member_text(metadata, "uid"), *version = member_text(metadata, "resourceVersion");
    for (size_t i = 0; patch->type == VALUE_LIST && i < patch->count; i++)
        if (string_equals(member_text(patch->items[i], "path"), "/metadata/resourceVersion"))
            version = member_text(patch->items[i], "value");
    return (!uid || string_equals(uid, stored->uid)) && (!version || string_equals(version, stored->version));
}

static int patch_object(struct sandbox *sandbox, const struct action *action)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    struct target target = target_of(action->path, &scratch);
    if (target.kind != KIND_RESOURCE_CLAIM && target.kind != KIND_VOLUME_CLAIM && target.kind != KIND_VOLUME)
        return REPLY_OK; /* No decision depends on what is written to any other kind. */
    const void *stored =
        cache_find_object(sandbox->cache, target.kind, target.ns ? atom_find(target.ns) : NULL, atom_find(target.name));
    if (!stored)
        return REPLY_NOT_FOUND;
    const struct value *patch = document_read_json(&scratch, "patch", action->body, strlen(action->body), &err);
    if (!patch)
        return REPLY_BAD_REQUEST;
    if (!meets_preconditions(stored, patch))
        return REPLY_CONFLICT;
    if (target.kind == KIND_RESOURCE_CLAIM)
        return patch_resource_claim(sandbox, stored, patch, &scratch);
    return target.kind == KIND_VOLUME ? patch_volume(sandbox, stored, patch)
                                      : patch_volume_claim(sandbox, stored, patch);
}

static int create_or_delete(struct sandbox *sandbox, const struct action *action)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    struct target target = target_of(action->path, &scratch);
    if (target.kind != KIND_RESOURCE_CLAIM)
        return REPLY_OK;
    if (target.name) {
        const void *stored =
            cache_find_object(sandbox->cache, target.kind, atom_find(target.ns), atom_find(target.name));
        if (stored)
            sandbox_remove(sandbox, stored);
        return stored ? REPLY_OK : REPLY_NOT_FOUND;
    }
    const struct value *body = document_read_json(&scratch, "body", action->body, strlen(action->body), &err);
    struct object *created = body ? object_from_value(target.kind, body, &scratch, &err) : NULL;
    if (!created)
        return REPLY_BAD_REQUEST;
    sandbox_store(sandbox, created);
    return REPLY_OK;
}

static int write_pod(struct sandbox *sandbox, const struct action *action)
{
    const struct object *pod = &action->pod->meta;
    struct pod_state state;
    if (!sandbox->pod_store->read(sandbox, pod->ns, pod->name, pod->uid, &state))
        return REPLY_NOT_FOUND;
    if (action->type == ACTION_BIND) {
        if (state.node || state.gone_by)
            return REPLY_CONFLICT;
        state.node = action->node;
        state.reason = state.message = NULL;
        sandbox->n_bindings++;
    } else if (action->type == ACTION_VERDICT) {
        if (state.node || !string_equals(state.version, pod->version))
            return REPLY_CONFLICT;
        state.reason = action->reason ? action->reason : state.reason;
        state.message = action->reason ? action->message : state.message;
        state.nominated = action->node;
    } else if (action->type == ACTION_MARK_VICTIM) {
        state.is_victim = true;
    } else if (!state.gone_by) {
        state.gone_by = sandbox_wall_time(sandbox) + GRACE_PERIOD;
    }
    sandbox->pod_store->write(sandbox, action, &state);
    return REPLY_OK;
}

int sandbox_apply(struct sandbox *sandbox, const struct action *action)
{
    if (action->type == ACTION_EXTENDER)
        return REPLY_NOT_FOUND;
    if (action->type != ACTION_REQUEST)
        return write_pod(sandbox, action);
    if (string_equals(action->method, "POST") || string_equals(action->method, "DELETE"))
        return create_or_delete(sandbox, action);
    return action->body ? patch_object(sandbox, action) : REPLY_OK;
}

/* The scheduler reads only pods, to learn what became of a Binding. */
static int get_pod(struct sandbox *sandbox, const char *path, char **body)
{
    cleanup_arena struct arena scratch = { 0 };
    struct target target = target_of(path, &scratch);
    struct pod_state state;
    if (target.kind != KIND_POD || !sandbox->pod_store->read(sandbox, target.ns, target.name, NULL, &state))
        return REPLY_NOT_FOUND;
    json_object *pod = json_object_new_object();
    json_set_text(json_set_map(pod, "metadata"), "uid", state.uid);
    json_set_text(json_set_map(pod, "spec"), "nodeName", state.node);
    *body = json_finish(pod);
    return REPLY_OK;
}

void sandbox_serve(struct sandbox *sandbox, struct action *action)
{
    cleanup_free char *body = NULL;
    bool is_get = action->type == ACTION_REQUEST && !action->body;
    int status = action_is_cancelled(action) ? 0
                 : is_get                    ? get_pod(sandbox, action->path, &body)
                                             : sandbox_apply(sandbox, action);
    action_finish(action, &(struct reply){ .status = status,
                                           .message = status == 0 ? "cancelled" : "refused",
                                           .body = string_or(body, ""),
                                           .length = body ? strlen(body) : 0 });
}

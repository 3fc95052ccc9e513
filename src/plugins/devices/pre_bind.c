/* PreBind: writing what Reserve has chosen, and waiting for the devices to be ready. Each write is made on the version
 * that the watch shows, and the pod goes on only once the watch shows its result. By then it has also shown every
 * allocation that was written earlier, so a device that another scheduler gave away meanwhile is noticed before the
 * Binding. */
#include <sys/param.h>

#include "api/to_json.h"
#include "plugins/devices/devices.h"

#define WRITE_TIMEOUT (30 * SECOND)
#define REPLY_INVALID 422

json_object *claim_patch_begin(const struct resource_claim *claim, bool is_exact)
{
    json_object *body = json_object_new_object(), *metadata = json_set_map(body, "metadata");
    json_set_text(metadata, "uid", claim->meta.uid);
    json_set_text(metadata, "resourceVersion", is_exact ? claim->meta.version : NULL);
    return body;
}

void claim_patch_name_finalizer(json_object *body, const char *key)
{
    json_append(json_set_list(json_object_object_get(body, "metadata"), key), json_new_text(CLAIM_FINALIZER));
}

struct action *claim_patch(const struct resource_claim *claim, enum claim_edit edit, const struct pod *pod,
                           json_object *body)
{
    cleanup_free char *path = object_path(KIND_RESOURCE_CLAIM, claim->meta.ns, claim->meta.name);
    struct action *action =
        action_create_request("PATCH", xasprintf("%s%s", path, claim_edit_is_of_finalizer(edit) ? "" : "/status"),
                              "application/strategic-merge-patch+json", json_finish(body));
    action->claim_edit = edit;
    action->claim = object_ref(claim);
    action->pod = object_ref(pod);
    return action;
}

static void fail_write(struct plugin_run *self, struct cycle *cycle, const struct reply *reply, const char *advice)
{
    ((struct device_state *)self->state)->was_refused |= !reply->uncertain;
    cycle_resume(cycle, self,
                 FAILED(arena_printf(&cycle->arena, "writing a resource claim: %.500s%s", reply->message, advice)));
}

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    if (!reply_succeeded(reply) && reply->status != REPLY_CONFLICT) /* The next version will come by the watch. */
        fail_write(self, cycle, reply, "");
}

/* The server checks this permission while it validates, so its lack shows as any other invalid write does. */
static void take_status_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    if (reply->status != REPLY_INVALID)
        take_reply(self, cycle, reply);
    else
        fail_write(self, cycle, reply,
                   ". If the scheduler may not bind claims, it needs the RBAC rule {apiGroups: [\"resource.k8s.io\"], "
                   "resources: [resourceclaims/binding], verbs: [patch, update]}");
}

static void take_create_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    if (reply->status != REPLY_FORBIDDEN)
        take_reply(self, cycle, reply);
    else
        fail_write(
            self, cycle, reply,
            ". If the scheduler may not create claims, it needs the RBAC rule {apiGroups: [\"resource.k8s.io\"], "
            "resources: [resourceclaims], verbs: [create, delete]}");
}

static json_object *new_status(const struct object *pod)
{
    json_object *status = json_object_new_object();
    json_append(json_set_list(status, "reservedFor"),
                message_to_json(&(ClaimConsumer){ .base.descriptor = &claim_consumer__descriptor,
                                                  .resource = "pods",
                                                  .name = (char *)pod->name,
                                                  .uid = (char *)pod->uid }));
    return status;
}

static void send(struct claim_user *user, const struct resource_claim *claim, struct action *action)
{
    user->patched_version = arena_strdup(&user->cycle->arena, claim->meta.version);
    cycle_send(user->cycle, user->run, action,
               claim_edit_is_of_finalizer(action->claim_edit) ? take_reply : take_status_reply);
}

static void send_join(struct claim_user *user, const struct resource_claim *claim)
{
    json_object *body = claim_patch_begin(claim, false);
    json_set(body, "status", new_status(&user->cycle->pod->meta));
    send(user, claim, claim_patch(claim, CLAIM_EDIT_JOIN, user->cycle->pod, body));
}

/* A JSON Patch, since a merge would take nulls and "$patch" keys in the opaque parameters for instructions. */
static void send_status(struct claim_user *user, const struct resource_claim *claim)
{
    json_object *status = new_status(&user->cycle->pod->meta);
    json_set(status, "allocation", message_to_json(user->in_flight->message));
    json_object *body = json_new_status_patch(claim->meta.version, status);
    struct action *action = claim_patch(claim, CLAIM_EDIT_NONE, NULL, body);
    action->content_type = "application/json-patch+json";
    send(user, claim, action);
}

/* The finalizer comes first, so that the claim cannot vanish with its devices in use. */
static void send_allocation(struct claim_user *user, const struct resource_claim *claim)
{
    if (string_equals(user->patched_version, claim->meta.version))
        return;
    if (claim->has_finalizer) {
        send_status(user, claim);
        return;
    }
    json_object *body = claim_patch_begin(claim, true);
    claim_patch_name_finalizer(body, "finalizers");
    send(user, claim, claim_patch(claim, CLAIM_EDIT_ADD_FINALIZER, NULL, body));
}

static void send_claim(struct claim_user *user)
{
    if (user->patched_version)
        return;
    user->patched_version = NOT_CREATED;
    json_object *body = message_to_json(user->in_flight->to_create);
    json_set_text(body, "apiVersion", "resource.k8s.io/v1");
    json_set_text(body, "kind", "ResourceClaim");
    char *path = object_path(KIND_RESOURCE_CLAIM, user->in_flight->claim->meta.ns, NULL);
    cycle_send(user->cycle, user->run, action_create_request("POST", path, "application/json", json_finish(body)),
               take_create_reply);
}

/* Any class has an implicit resource, also on a server that has the feature off and drops the field. */
static bool has_dropped_mapping(const struct in_flight_claim *in_flight, const struct reply *reply)
{
    if (!string_starts_with(in_flight->pod_status->request_mappings[0]->resource_name, RESOURCE_OF_CLASS))
        return false;
    json_object *pod = json_tokener_parse(reply->body);
    bool has_dropped = pod && json_pointer_get(pod, "/status/extendedResourceClaimStatus", NULL) != 0;
    json_object_put(pod);
    return has_dropped;
}

static void take_mapping_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    const struct device_state *state = self->state;
    struct claim_user *user = &state->users[state->n_uses - 1];
    const char *problem = !reply_succeeded(reply)                       ? reply->message
                          : has_dropped_mapping(user->in_flight, reply) ? "the feature gate DRAExtendedResource is off"
                                                                        : NULL;
    user->is_mapped = !problem;
    if (problem)
        cycle_resume(cycle, self,
                     FAILED(arena_printf(&cycle->arena, "writing the pod's extendedResourceClaimStatus: %s", problem)));
    else
        in_flight_advance(user->in_flight);
}

struct action *mapping_patch(const struct object *pod, const ExtendedClaimStatus *status)
{
    json_object *body = json_object_new_object();
    json_set_text(json_set_map(body, "metadata"), "uid", pod->uid);
    json_set(json_set_map(body, "status"), "extendedResourceClaimStatus", status ? message_to_json(status) : NULL);
    cleanup_free char *path = object_path(KIND_POD, pod->ns, pod->name);
    return action_create_request("PATCH", xasprintf("%s/status", path), "application/strategic-merge-patch+json",
                                 json_finish(body));
}

/* The kubelet finds the devices of each container by it. */
static void send_mapping(struct claim_user *user)
{
    if (user->has_asked_to_map)
        return;
    user->has_asked_to_map = true;
    cycle_send(user->cycle, user->run, mapping_patch(&user->cycle->pod->meta, user->in_flight->pod_status),
               take_mapping_reply);
}

static struct verdict failure(const struct claim_user *user, const char *problem)
{
    const struct object *claim = &user->in_flight->claim->meta;
    return FAILED(arena_printf(&user->cycle->arena, "resource claim %s/%s %s", claim->ns, claim->name, problem));
}

static struct verdict advance_claim(struct claim_user *user)
{
    const struct devices *devices = user->run->shared;
    const struct resource_claim *claim = in_flight_current_claim(devices, user->in_flight);
    if (!claim && user->in_flight->to_create && string_is_empty(user->patched_version)) {
        send_claim(user);
        return WAITING;
    }
    if (!claim || claim->meta.deleting)
        return failure(user, "got deleted in the meantime");
    if (claim->allocation && !allocation_reaches(claim->allocation, user->cycle->node))
        return failure(user, "got allocated elsewhere in the meantime");
    if (claim->allocation && claim_is_reserved_for(claim, user->cycle->pod->meta.uid)) {
        if (!user->in_flight->pod_status || user->is_mapped)
            return OK;
        send_mapping(user);
        return WAITING;
    }
    if (!claim->allocation && !user->in_flight->pending_allocation)
        return failure(user, "got deallocated in the meantime");
    if (!claim->allocation &&
        pools_find_conflict(&devices->inventory.pools, user->in_flight->pending_allocation, NULL, NULL).device)
        return failure(user, "lost a device to another claim in the meantime");
    if (!claim->allocation)
        send_allocation(user, claim);
    else if (!user->has_asked_to_join)
        send_join(user, claim);
    user->has_asked_to_join |= claim->allocation != NULL;
    return WAITING;
}

/* Once all is written, drivers may still have to attach the devices. The oldest allocation sets the deadline. */
static struct verdict await_devices(struct plugin_run *self, struct cycle *cycle)
{
    struct device_state *state = self->state;
    const struct resource_claim *oldest = NULL;
    for (size_t i = 0; i < state->n_uses; i++) {
        const struct resource_claim *claim = in_flight_current_claim(self->shared, state->users[i].in_flight);
        if (claim->binding_failure)
            return FAILED(arena_printf(&cycle->arena, "device binding failed: claim=%s, %s", claim->meta.name,
                                       claim->binding_failure));
        if (claim->awaits_binding && (!oldest || claim->allocation->time < oldest->allocation->time))
            oldest = claim;
    }
    if (!oldest)
        return OK;
    if (!state->awaits_devices)
        scheduler_record(self->scheduler,
                         &(struct pod_event){
                             .type = EVENT_NORMAL,
                             .reason = "BindingConditionsPending",
                             .action = "Scheduling",
                             .reporter = cycle->profile->name,
                             .pod = cycle->pod,
                             .note = arena_printf(&cycle->arena, "waiting for binding conditions for device on node %s",
                                                  cycle->node->name) });
    else if (!oldest->allocation->time)
        return WAITING;
    state->awaits_devices = true;
    int64_t waited = oldest->allocation->time ? scheduler_wall_time(self->scheduler) - oldest->allocation->time : 0;
    cleanup_free char *message = xasprintf("device binding timeout: claim=%s", oldest->meta.name);
    return cycle_wait(cycle, self, ((const struct device_args *)self->args)->binding_timeout - MAX(waited, 0),
                      FAILED(message));
}

static struct verdict advance(struct plugin_run *self, struct cycle *cycle)
{
    const struct device_state *state = self->state;
    struct verdict overall = OK;
    for (size_t i = 0; i < state->n_uses && overall.code != VERDICT_ERROR; i++) {
        struct verdict verdict = advance_claim(&state->users[i]);
        overall = verdict.code == VERDICT_OK ? overall : verdict;
    }
    return overall.code == VERDICT_OK ? await_devices(self, cycle) : overall;
}

struct verdict devices_pre_bind(struct plugin_run *self, struct cycle *cycle)
{
    const struct device_state *state = self->state;
    struct verdict verdict = state && state->users ? advance(self, cycle) : OK;
    return verdict.code == VERDICT_WAIT && !self->waiting
               ? cycle_wait(cycle, self, WRITE_TIMEOUT, FAILED("writing a resource claim: timed out"))
               : verdict;
}

void in_flight_advance(const struct in_flight_claim *in_flight)
{
    list_for_each (struct claim_user, user, &in_flight->users, link) {
        cycle_recheck(user->cycle);
        struct verdict verdict =
            user->run->waiting && user->cycle->stage == STAGE_PRE_BIND ? advance(user->run, user->cycle) : WAITING;
        if (verdict.code != VERDICT_WAIT)
            cycle_resume(user->cycle, user->run, verdict);
    }
}

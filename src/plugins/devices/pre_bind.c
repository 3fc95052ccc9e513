/* Reserve and PreBind: choosing devices for a claim, and writing that. Each write is made on the version that the watch
 * shows, and the pod goes on only once the watch shows its result. By then it has also shown every allocation that
 * was written earlier, so a device that another scheduler gave away meanwhile is noticed before the Binding. */
#include "api/to_json.h"
#include "plugins/devices/devices.h"

#define WRITE_TIMEOUT (30 * SECOND)

/* A cycle that uses an in-flight claim. */
struct claim_user {
    struct link link;
    struct in_flight_claim *in_flight; /* NULL once it has released the claim. */
    struct plugin_run *run;
    struct cycle *cycle;
    const char *patched_version; /* Of the claim that the last patch was based on. */
    bool has_asked_to_join;
};

static void release_user(const void *thing)
{
    struct claim_user *user = (struct claim_user *)thing;
    struct in_flight_claim *in_flight = take_ptr(&user->in_flight);
    if (!in_flight)
        return;
    list_remove(&in_flight->users, &user->link);
    in_flight_close_if_idle(user->run->shared, in_flight);
}

struct verdict devices_reserve(struct plugin_run *self, struct cycle *cycle)
{
    struct devices *devices = self->shared;
    struct device_state *state = self->state;
    if (!state)
        return OK;
    struct chosen_devices chosen = { 0 };
    devices_renew_budget(state, cycle);
    struct verdict verdict = state->n_requests > 0 ? devices_search(self, cycle, cycle->node, &chosen) : OK;
    if (verdict.code != VERDICT_OK)
        return verdict;
    state->users = arena_array(&cycle->arena, struct claim_user, state->n_uses);
    for (uint32_t i = 0; i < state->n_uses; i++) {
        struct in_flight_claim *in_flight = in_flight_open(devices, state->uses[i].claim);
        if (!state->uses[i].allocation) {
            in_flight->message = result_from_chosen(chosen, i, state->uses[i].claim, cycle->node, &in_flight->arena);
            in_flight->pending_allocation = allocation_from_message(in_flight->message, &in_flight->arena);
            inventory_count(&devices->inventory, in_flight->pending_allocation, NULL, +1);
        }
        state->users[i] = (struct claim_user){ .in_flight = in_flight, .run = self, .cycle = cycle };
        cycle->has_new_devices |= in_flight->pending_allocation != NULL;
        list_append(&in_flight->users, &state->users[i].link);
        arena_defer(&cycle->arena, release_user, &state->users[i]);
    }
    return OK;
}

void devices_unreserve(struct plugin_run *self, struct cycle *cycle)
{
    const struct device_state *state = self->state;
    for (size_t i = 0; state && state->users && i < state->n_uses; i++) {
        if (state->users[i].in_flight && !cycle->part_of) /* A plan has written nothing. */
            undo_start(self->shared, state->users[i].in_flight, cycle->pod, false,
                       state->was_refused && state->n_uses == 1 ? NULL : state->users[i].patched_version);
        release_user(&state->users[i]);
    }
}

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

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    if (reply_succeeded(reply) || reply->status == REPLY_CONFLICT) /* The next version will come by the watch. */
        return;
    ((struct device_state *)self->state)->was_refused |= !reply->uncertain;
    cycle_resume(cycle, self, FAILED(arena_printf(&cycle->arena, "writing a resource claim: %s", reply->message)));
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
    cycle_send(user->cycle, user->run, action, take_reply);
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

static struct verdict failure(const struct claim_user *user, const char *problem)
{
    const struct object *claim = &user->in_flight->claim->meta;
    return FAILED(arena_printf(&user->cycle->arena, "resource claim %s/%s %s", claim->ns, claim->name, problem));
}

static struct verdict advance_claim(struct claim_user *user)
{
    const struct devices *devices = user->run->shared;
    const struct resource_claim *claim = in_flight_current_claim(devices, user->in_flight);
    if (!claim || claim->meta.deleting)
        return failure(user, "got deleted in the meantime");
    if (claim->allocation && !allocation_reaches(claim->allocation, user->cycle->node))
        return failure(user, "got allocated elsewhere in the meantime");
    if (claim->allocation && claim_is_reserved_for(claim, user->cycle->pod->meta.uid))
        return OK;
    if (!claim->allocation && !user->in_flight->pending_allocation)
        return failure(user, "got deallocated in the meantime");
    if (!claim->allocation && inventory_find_taken(&devices->inventory, user->in_flight->pending_allocation, 0))
        return failure(user, "lost a device to another claim in the meantime");
    if (!claim->allocation)
        send_allocation(user, claim);
    else if (!user->has_asked_to_join)
        send_join(user, claim);
    user->has_asked_to_join |= claim->allocation != NULL;
    return WAITING;
}

static struct verdict advance(const struct device_state *state)
{
    struct verdict overall = OK;
    for (size_t i = 0; i < state->n_uses && overall.code != VERDICT_ERROR; i++) {
        struct verdict verdict = advance_claim(&state->users[i]);
        overall = verdict.code == VERDICT_OK ? overall : verdict;
    }
    return overall;
}

struct verdict devices_pre_bind(struct plugin_run *self, struct cycle *cycle)
{
    const struct device_state *state = self->state;
    struct verdict verdict = state && state->users ? advance(state) : OK;
    return verdict.code == VERDICT_WAIT
               ? cycle_wait(cycle, self, WRITE_TIMEOUT, FAILED("writing a resource claim: timed out"))
               : verdict;
}

void in_flight_advance(const struct in_flight_claim *in_flight)
{
    list_for_each (struct claim_user, user, &in_flight->users, link) {
        cycle_recheck(user->cycle);
        struct verdict verdict =
            user->run->waiting && user->cycle->stage == STAGE_PRE_BIND ? advance(user->run->state) : WAITING;
        if (verdict.code != VERDICT_WAIT)
            cycle_resume(user->cycle, user->run, verdict);
    }
}

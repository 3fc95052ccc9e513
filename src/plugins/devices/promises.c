/* Reserve and PreBind: promising devices to a claim, and writing that. Each write is made on the version that the watch
 * shows, and the pod goes on only once the watch shows its result. By then it has also shown every allocation that
 * was written earlier, so a device that another scheduler gave away meanwhile is noticed before the Binding. */
#include "api/to_json.h"
#include "plugins/devices/devices.h"

#define WRITE_TIMEOUT (30 * SECOND)

/* A cycle's part in a dossier. */
struct holder {
    struct link link;
    struct dossier *dossier; /* NULL once it has let go. */
    struct plugin_run *run;
    struct cycle *cycle;
    const char *patched_version; /* Of the claim that the last patch was based on. */
    bool has_asked_to_join;
};

static void let_go(const void *thing)
{
    struct holder *holder = (struct holder *)thing;
    struct dossier *dossier = take_ptr(&holder->dossier);
    if (!dossier)
        return;
    list_remove(&dossier->holders, &holder->link);
    dossier_close_if_idle(holder->run->shared, dossier);
}

struct verdict devices_reserve(struct plugin_run *self, struct cycle *cycle)
{
    struct devices *devices = self->shared;
    struct device_state *state = self->state;
    if (!state)
        return OK;
    struct picks picks = { 0 };
    devices_renew_budget(state, cycle);
    struct verdict verdict = state->n_wants > 0 ? devices_search(self, cycle, cycle->node, &picks) : OK;
    if (verdict.code != VERDICT_OK)
        return verdict;
    state->holders = arena_array(&cycle->arena, struct holder, state->n_uses);
    for (uint32_t i = 0; i < state->n_uses; i++) {
        struct dossier *dossier = dossier_open(devices, state->uses[i].claim);
        if (!state->uses[i].allocation) {
            dossier->message = result_from_picks(picks, i, state->uses[i].claim, cycle->node, &dossier->arena);
            dossier->promise = allocation_from_message(dossier->message, &dossier->arena);
            inventory_count(&devices->inventory, dossier->promise, NULL, +1);
        }
        state->holders[i] = (struct holder){ .dossier = dossier, .run = self, .cycle = cycle };
        list_append(&dossier->holders, &state->holders[i].link);
        arena_defer(&cycle->arena, let_go, &state->holders[i]);
    }
    return OK;
}

void devices_unreserve(struct plugin_run *self, struct cycle *cycle)
{
    const struct device_state *state = self->state;
    for (size_t i = 0; state && state->holders && i < state->n_uses; i++) {
        if (state->holders[i].dossier && !cycle->part_of) /* A plan has written nothing. */
            undo_start(self->shared, state->holders[i].dossier, cycle->pod, false,
                       state->was_refused && state->n_uses == 1 ? NULL : state->holders[i].patched_version);
        let_go(&state->holders[i]);
    }
}

void claim_patch_begin(struct text *body, const struct resource_claim *claim, bool is_exact)
{
    text_add(body, "{\"metadata\":{\"uid\":");
    text_add_quoted(body, claim->meta.uid);
    if (is_exact) {
        text_add(body, ",\"resourceVersion\":");
        text_add_quoted(body, claim->meta.version);
    }
}

struct action *claim_patch(const struct resource_claim *claim, enum claim_edit edit, const struct pod *pod,
                           struct text *body)
{
    cleanup_free char *path = object_path(KIND_RESOURCE_CLAIM, claim->meta.ns, claim->meta.name);
    struct action *action =
        action_create_request("PATCH", xasprintf("%s%s", path, claim_edit_is_of_finalizer(edit) ? "" : "/status"),
                              "application/strategic-merge-patch+json", text_take(body));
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

static void add_consumer(struct text *body, const struct object *pod)
{
    text_add(body, "{\"reservedFor\":[");
    message_add_json(body, &(ClaimConsumer){ .base.descriptor = &claim_consumer__descriptor,
                                             .resource = "pods",
                                             .name = (char *)pod->name,
                                             .uid = (char *)pod->uid });
    text_add(body, "]");
}

static void send(struct holder *holder, const struct resource_claim *claim, struct action *action)
{
    holder->patched_version = arena_strdup(&holder->cycle->arena, claim->meta.version);
    cycle_send(holder->cycle, holder->run, action, take_reply);
}

static void send_join(struct holder *holder, const struct resource_claim *claim)
{
    struct text body = { 0 };
    claim_patch_begin(&body, claim, false);
    text_add(&body, "},\"status\":");
    add_consumer(&body, &holder->cycle->pod->meta);
    text_add(&body, "}}");
    send(holder, claim, claim_patch(claim, CLAIM_EDIT_JOIN, holder->cycle->pod, &body));
}

/* A JSON Patch, since a merge would take nulls and "$patch" keys in the opaque parameters for instructions. */
static void send_status(struct holder *holder, const struct resource_claim *claim)
{
    struct text body = { 0 };
    text_add(&body, "[{\"op\":\"replace\",\"path\":\"/metadata/resourceVersion\",\"value\":");
    text_add_quoted(&body, claim->meta.version);
    text_add(&body, "},{\"op\":\"add\",\"path\":\"/status\",\"value\":");
    add_consumer(&body, &holder->cycle->pod->meta);
    text_add(&body, ",\"allocation\":");
    message_add_json(&body, holder->dossier->message);
    text_add(&body, "}}]");
    struct action *action = claim_patch(claim, CLAIM_EDIT_NONE, NULL, &body);
    action->content_type = "application/json-patch+json";
    send(holder, claim, action);
}

/* The finalizer comes first, so that the claim cannot vanish with its devices in use. */
static void send_allocation(struct holder *holder, const struct resource_claim *claim)
{
    if (string_equals(holder->patched_version, claim->meta.version))
        return;
    if (claim->has_finalizer) {
        send_status(holder, claim);
        return;
    }
    struct text body = { 0 };
    claim_patch_begin(&body, claim, true);
    text_add(&body, ",\"finalizers\":[\"" CLAIM_FINALIZER "\"]}}");
    send(holder, claim, claim_patch(claim, CLAIM_EDIT_ADD_FINALIZER, NULL, &body));
}

static struct verdict failure(const struct holder *holder, const char *problem)
{
    const struct object *claim = &holder->dossier->claim->meta;
    return FAILED(arena_printf(&holder->cycle->arena, "resource claim %s/%s %s", claim->ns, claim->name, problem));
}

/* A simulation has no server to show the result. */
static struct verdict write_to_cache(const struct holder *holder, const struct resource_claim *claim)
{
    struct resource_claim *joined =
        resource_claim_joined(claim, holder->dossier->message, holder->cycle->pod->meta.uid);
    cache_put_object(holder->cycle->cache, &joined->meta);
    object_unref(joined);
    return OK;
}

static struct verdict advance_claim(struct holder *holder)
{
    const struct devices *devices = holder->run->shared;
    const struct resource_claim *claim = dossier_current_claim(devices, holder->dossier);
    if (!claim || claim->meta.deleting)
        return failure(holder, "got deleted in the meantime");
    if (claim->allocation && !allocation_reaches(claim->allocation, holder->cycle->node))
        return failure(holder, "got allocated elsewhere in the meantime");
    if (claim->allocation && claim_is_reserved_for(claim, holder->cycle->pod->meta.uid))
        return OK;
    if (!claim->allocation && !holder->dossier->promise)
        return failure(holder, "got deallocated in the meantime");
    if (!claim->allocation && inventory_find_taken(&devices->inventory, holder->dossier->promise, 0))
        return failure(holder, "lost a device to another claim in the meantime");
    if (scheduler_is_alone(holder->run->scheduler))
        return write_to_cache(holder, claim);
    if (!claim->allocation)
        send_allocation(holder, claim);
    else if (!holder->has_asked_to_join)
        send_join(holder, claim);
    holder->has_asked_to_join |= claim->allocation != NULL;
    return WAITING;
}

static struct verdict advance(const struct device_state *state)
{
    struct verdict overall = OK;
    for (size_t i = 0; i < state->n_uses && overall.code != VERDICT_ERROR; i++) {
        struct verdict verdict = advance_claim(&state->holders[i]);
        overall = verdict.code == VERDICT_OK ? overall : verdict;
    }
    return overall;
}

struct verdict devices_pre_bind(struct plugin_run *self, struct cycle *cycle)
{
    const struct device_state *state = self->state;
    struct verdict verdict = state && state->holders ? advance(state) : OK;
    return verdict.code == VERDICT_WAIT
               ? cycle_wait(cycle, self, WRITE_TIMEOUT, FAILED("writing a resource claim: timed out"))
               : verdict;
}

bool devices_were_promised(struct cycle *cycle)
{
    const struct plugin_run *run = cycle_find_run(cycle, &dynamic_resources_plugin);
    const struct device_state *state = run ? run->state : NULL;
    for (size_t i = 0; state && state->holders && i < state->n_uses; i++)
        if (state->holders[i].dossier->promise)
            return true;
    return false;
}

void dossier_advance(const struct dossier *dossier)
{
    list_for_each (struct holder, holder, &dossier->holders, link) {
        cycle_recheck(holder->cycle);
        struct verdict verdict =
            holder->run->waiting && holder->cycle->stage == STAGE_PRE_BIND ? advance(holder->run->state) : WAITING;
        if (verdict.code != VERDICT_WAIT)
            cycle_resume(holder->cycle, holder->run, verdict);
    }
}

/* Taking back what was written to a claim: the reservation, the allocation and the finalizer, in that order. A claim
 * for extended resources loses its finalizer, and is deleted. Before that it is taken out of the pod's status, or the
 * kubelet would wait for it even on a node where the pod needs no claim.
 *
 * A write whose reply was lost may still land. But it is conditional on a version that has the finalizer, so removing
 * that also makes it fail. Until then the devices count as taken. */
#include "plugins/devices/devices.h"

#define RETRY_DELAY SECOND
/* For a finalizer or a reservation that is on its way. If it lands later still, it goes with its claim or pod. */
#define LANDING_TIME (2 * SECOND)
/* By then the API server has abandoned any request that was under way. */
#define UNDO_TIMEOUT MINUTE

struct undo {
    struct link link;
    struct devices *devices;
    struct in_flight_claim *in_flight;
    const struct pod *pod;
    bool is_stale, has_left, has_unmapped;
    struct action *action;
    char *written_version, *patched_version;
    int64_t not_before, gives_up_at;
};

void undo_start(struct devices *devices, struct in_flight_claim *in_flight, const struct pod *pod, bool is_stale,
                const char *written_version)
{
    struct undo *undo = xmalloc(sizeof(*undo));
    *undo = (struct undo){ .devices = devices,
                           .in_flight = in_flight,
                           .pod = object_ref(pod),
                           .is_stale = is_stale,
                           .written_version = xstrdup(written_version),
                           .gives_up_at = scheduler_now(devices->run.scheduler) + UNDO_TIMEOUT };
    in_flight->n_undos++;
    list_append(&devices->undos, &undo->link);
    scheduler_set_timer(&devices->run, 0);
}

static void finish(struct undo *undo)
{
    struct devices *devices = undo->devices;
    if (undo->action)
        action_cancel(undo->action);
    list_remove(&devices->undos, &undo->link);
    undo->in_flight->n_undos--;
    in_flight_close_if_idle(devices, undo->in_flight);
    object_unref(undo->pod);
    free(undo->written_version);
    free(undo->patched_version);
    free(undo);
}

static void take_reply(struct action *action, const struct reply *reply)
{
    struct undo *undo = action->context;
    struct devices *devices = undo->devices;
    int64_t now = scheduler_now(devices->run.scheduler);
    undo->action = NULL;
    scheduler_set_timer(&devices->run, 0);
    if (reply_succeeded(reply) || reply->status == REPLY_CONFLICT || reply->status == REPLY_NOT_FOUND)
        return;
    if (log_limit_allows(&devices->warnings, now))
        log_warning("Cannot release a resource claim",
                    LOG_NAME("claim", undo->in_flight->claim->meta.ns, undo->in_flight->claim->meta.name),
                    LOG_TEXT("err", reply->message));
    free(take_ptr(&undo->patched_version));
    undo->has_left = false;
    undo->has_unmapped &= !reply->uncertain; /* A refusal must not keep the devices taken. */
    undo->not_before = now + RETRY_DELAY;
}

enum step {
    STEP_NONE,
    STEP_LEAVE,
    STEP_DEALLOCATE,
    STEP_UNMAP,
    STEP_DROP_FINALIZER,
    STEP_DELETE
};

static enum step next_step(const struct undo *undo, const struct resource_claim *claim)
{
    const struct cache *cache = undo->devices->run.cache;
    const struct pod_info *entry = cache_find_pod(cache, undo->pod->meta.uid);
    bool is_held = undo->in_flight->users.count > 0;
    if (!claim || (entry && entry->node))
        return STEP_NONE;
    if (claim->is_for_extended_resources && string_equals(claim->controller_uid, undo->pod->meta.uid)) {
        if (entry && claim->allocation && !undo->has_unmapped)
            return STEP_UNMAP;
        return claim->has_finalizer ? STEP_DROP_FINALIZER : claim->meta.deleting ? STEP_NONE : STEP_DELETE;
    }
    if (!claim->allocation)
        return claim->has_finalizer && !is_held ? STEP_DROP_FINALIZER : STEP_NONE;
    bool is_reserved = claim_is_reserved_for(claim, undo->pod->meta.uid);
    if (!is_held && (undo->is_stale ? claim_is_idle(cache, claim, undo->pod)
                                    : claim->n_consumers == is_reserved &&
                                          allocations_equal(claim->allocation, undo->in_flight->pending_allocation)))
        return STEP_DEALLOCATE;
    return is_reserved ? STEP_LEAVE : STEP_NONE;
}

static json_object *step_body(const struct resource_claim *claim, enum step step, const struct pod *pod)
{
    json_object *body = claim_patch_begin(claim, step != STEP_LEAVE);
    if (step == STEP_LEAVE) {
        json_object *consumer = json_append_map(json_set_list(json_set_map(body, "status"), "reservedFor"));
        json_set_text(consumer, "$patch", "delete");
        json_set_text(consumer, "uid", pod->meta.uid);
    } else if (step == STEP_DEALLOCATE) {
        json_object *status = json_set_map(body, "status");
        json_set(status, "allocation", NULL);
        json_set(status, "reservedFor", NULL);
        json_set(status, "devices", NULL);
    } else {
        claim_patch_name_finalizer(body, "$deleteFromPrimitiveList/finalizers");
    }
    return body;
}

static struct action *deletion_of(const struct resource_claim *claim)
{
    json_object *body = json_new_resource("v1", "DeleteOptions");
    json_set_text(json_set_map(body, "preconditions"), "uid", claim->meta.uid);
    return action_create_request("DELETE", object_path(KIND_RESOURCE_CLAIM, claim->meta.ns, claim->meta.name),
                                 "application/json", json_finish(body));
}

static void send_step(struct undo *undo, const struct resource_claim *claim, enum step step)
{
    if (step == STEP_LEAVE ? undo->has_left : string_equals(undo->patched_version, claim->meta.version))
        return;
    if (step == STEP_LEAVE) {
        undo->has_left = true;
    } else if (step == STEP_UNMAP) {
        undo->has_unmapped = true;
    } else {
        free(undo->patched_version);
        undo->patched_version = xstrdup(claim->meta.version);
    }
    static const enum claim_edit edits[] = {
        [STEP_LEAVE] = CLAIM_EDIT_LEAVE, [STEP_DROP_FINALIZER] = CLAIM_EDIT_DROP_FINALIZER
    };
    undo->action = step == STEP_DELETE  ? deletion_of(claim)
                   : step == STEP_UNMAP ? mapping_patch(&undo->pod->meta, NULL)
                                        : claim_patch(claim, edits[step], undo->pod, step_body(claim, step, undo->pod));
    undo->action->done = take_reply;
    undo->action->context = undo;
    scheduler_send(undo->devices->run.scheduler, undo->action);
}

void undos_advance(struct devices *devices)
{
    int64_t now = scheduler_now(devices->run.scheduler);
    list_for_each (struct undo, undo, &devices->undos, link) {
        const struct resource_claim *claim = in_flight_current_claim(devices, undo->in_flight);
        enum step step = next_step(undo, claim);
        int64_t landed_by = undo->gives_up_at - UNDO_TIMEOUT + LANDING_TIME;
        if (step == STEP_NONE && string_equals(claim ? claim->meta.version : NOT_CREATED, undo->written_version) &&
            now < landed_by) {
            scheduler_set_timer(&devices->run, landed_by);
            continue;
        }
        if (step == STEP_NONE || now >= undo->gives_up_at) {
            finish(undo);
            devices->has_freed = true;
            continue;
        }
        if (!undo->action && now >= undo->not_before)
            send_step(undo, claim, step);
        scheduler_set_timer(&devices->run, undo->not_before > now ? undo->not_before : undo->gives_up_at);
    }
}

void undos_free(struct devices *devices)
{
    list_for_each (struct undo, undo, &devices->undos, link)
        finish(undo);
}

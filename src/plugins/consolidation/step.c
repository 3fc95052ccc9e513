/* Carrying out one node's moves. Each reserves its destination, evicts the pod, and waits for a ready replacement. */
#include <sys/param.h>

#include "base/log.h"
#include "document/json_build.h"
#include "framework/replacement.h"
#include "plugins/consolidation/consolidation.h"

#define POLL (SECOND / 2)
#define FIRST_PAUSE (10 * MINUTE) /* After a failure. It doubles with each further one. */
#define LONGEST_PAUSE (MINUTE * 60 * 24)

static void record(struct plugin_run *self, const struct pod *pod, enum event_type type, const char *reason,
                   const char *note)
{
    scheduler_record(self->scheduler, &(struct pod_event){ type, reason, "Consolidating", pod->common->scheduler_name,
                                                           pod, .note = note });
}

void step_destroy(struct cache *cache, struct step *step)
{
    cache_release(cache, &step->stand_in);
    if (step->eviction)
        action_cancel(step->eviction);
    object_unref(step->stand_in.pod);
    arena_free(&step->arena);
    free(step);
}

static struct pod_info *find_replacement(struct cache *cache, const struct step *step)
{
    return step->replacement_uid ? cache_find_pod(cache, step->replacement_uid) : NULL;
}

static void release_destination(struct plugin_run *self, struct step *step)
{
    struct pod_info *replacement = find_replacement(self->cache, step);
    if (replacement && replacement->reservation && replacement->reservation->why == RESERVED_REPLACEMENT)
        scheduler_withdraw_reservation(self->scheduler, replacement);
    cache_release(self->cache, &step->stand_in);
    object_unref(step->stand_in.pod);
    step->stand_in = (struct pod_info){ 0 };
}

/* `why` is for any result but success. */
static void end(struct plugin_run *self, enum step_result result, const char *why)
{
    struct consolidation *state = self->shared;
    struct step *step = take_ptr(&state->step);
    int64_t now = scheduler_now(self->scheduler);
    state->n_steps[result]++;
    release_destination(self, step);
    map_remove(&state->removable_since, hash_string(step->node));
    if (result == STEP_EMPTIED) {
        log_info("Emptied a node", LOG_TEXT("node", step->node), LOG_NUMBER("moves", (int64_t)step->n_moves));
        state->n_failures = 0;
        state->served = step->waiting_uid ? hash_string(step->waiting_uid) : 0;
        state->served_at = now;
    } else {
        log_warning("Stopped emptying a node", LOG_TEXT("node", step->node), LOG_TEXT("reason", why));
        record(self, step->moves[step->next].pod, EVENT_WARNING, "ConsolidationStopped",
               arena_printf(&step->arena, "Stopped emptying node %s: %s", step->node, why));
        map_remove(&state->emptied, hash_string(step->node));
    }
    /* A step that has evicted in vain must not be repeated soon, whatever ended it. */
    bool was_in_vain = result == STEP_FAILED || (result == STEP_STOPPED && (step->next > 0 || step->is_evicting));
    state->resumes_at = now + (was_in_vain         ? MIN(FIRST_PAUSE << MIN(state->n_failures, 10), LONGEST_PAUSE)
                               : step->waiting_uid ? step->args->after /* For that pod to be placed. */
                                                   : POLL);
    state->n_failures += result == STEP_FAILED;
    scheduler_set_timer(self, state->resumes_at);
    step_destroy(self->cache, step);
}

static void report_dry_run(struct plugin_run *self, const struct move_plan *plan)
{
    struct consolidation *state = self->shared;
    const char *node = plan->freed.items[0].node->name;
    log_info("Would empty a node", LOG_TEXT("node", node), LOG_NUMBER("moves", plan->moves.count));
    vec_for_each (move, &plan->moves) {
        cleanup_free char *note = xasprintf("Would move to node %s, so that %s is empty", move->to->name, node);
        record(self, move->pod, EVENT_NORMAL, "ConsolidationDryRun", note);
    }
    state->n_steps[STEP_DRY_RUN]++;
    state->n_left = 0;
    state->resumes_at =
        scheduler_now(self->scheduler) + MAX(((const struct consolidation_args *)self->args)->after, FIRST_PAUSE);
}

void step_begin(struct plugin_run *self, const struct move_plan *plan, const struct pod *waiting)
{
    struct consolidation *state = self->shared;
    const struct consolidation_args *args = self->args;
    if (args->is_dry_run) {
        report_dry_run(self, plan);
        return;
    }
    struct step *step = state->step = xmalloc(sizeof(*step));
    int64_t now = scheduler_now(self->scheduler);
    *step = (struct step){ .args = args, .deadline = now + args->move_timeout };
    step->node = arena_atom(&step->arena, plan->freed.items[0].node->name);
    step->waiting_uid = waiting ? arena_strdup(&step->arena, waiting->meta.uid) : NULL;
    step->moves = arena_array(&step->arena, struct planned_move, plan->moves.count);
    vec_for_each (move, &plan->moves) {
        arena_defer(&step->arena, object_unref, object_ref(move->pod));
        step->moves[step->n_moves++] = (struct planned_move){ move->pod, arena_atom(&step->arena, move->from->name),
                                                              arena_atom(&step->arena, move->to->name) };
    }
    set_time_in(&state->emptied, step->node, now);
}

static void on_reply(struct action *action, const struct reply *reply)
{
    struct consolidation *state = action->context;
    state->step->eviction = NULL;
    if (reply_succeeded(reply))
        state->n_evictions++;
    else if (!reply->uncertain) /* Otherwise the pod's fate tells. */
        state->step->refusal = arena_printf(&state->step->arena, "the eviction was refused: %s", reply->message);
}

static void evict(struct plugin_run *self, struct step *step, const struct pod *pod, const char *to)
{
    step->stand_in.pod = pod_clone(pod, NULL);
    cache_reserve(self->cache, &step->stand_in, RESERVED_REPLACEMENT, to);
    json_object *eviction = json_new_resource("policy/v1", "Eviction"), *meta = json_set_map(eviction, "metadata");
    json_set_text(meta, "namespace", pod->meta.ns);
    json_set_text(meta, "name", pod->meta.name);
    json_set_text(json_set_map(json_set_map(eviction, "deleteOptions"), "preconditions"), "uid", pod->meta.uid);
    cleanup_free char *path = object_path(KIND_POD, pod->meta.ns, pod->meta.name);
    step->eviction =
        action_create_request("POST", xasprintf("%s/eviction", path), "application/json", json_finish(eviction));
    step->eviction->done = on_reply;
    step->eviction->context = self->shared;
    step->is_evicting = true;
    scheduler_send(self->scheduler, step->eviction);
    record(self, pod, EVENT_NORMAL, "Consolidating",
           arena_printf(&step->arena, "Moving to node %s, so that %s is empty", to, step->node));
}

static bool still_fits(struct plugin_run *self, struct pod_info *entry, const struct node_info *node)
{
    struct trial trial = { .cache = self->cache };
    trial_remove(&trial, entry);
    bool fits = replacement_fits(self->scheduler, entry, node);
    trial_roll_back(&trial);
    return fits;
}

/* But for its budget. */
static bool may_still_move(struct plugin_run *self, const struct pod *pod, blocker_set blockers)
{
    const struct plugin_run *own = scheduler_run_for(self, pod);
    return !pod->meta.deleting && own && pod_may_be_moved(own, pod) && !(blockers & ~BLOCKER_BIT(BLOCKER_BUDGET));
}

static bool has_unplanned_pod(const struct step *step, const struct node_info *node)
{
    vec_for_each (entry, &node->pods) {
        bool leaves = pod_goes_with_its_node((*entry)->pod);
        for (size_t i = step->next; i < step->n_moves && !leaves; i++)
            leaves = string_equals(step->moves[i].pod->meta.uid, (*entry)->pod->meta.uid);
        if (!leaves)
            return true;
    }
    return false;
}

/* A budget recovers, and an earlier move frees its room, only some time after the replacement is ready. */
static void begin_move(struct plugin_run *self, struct step *step)
{
    const struct planned_move *move = &step->moves[step->next];
    struct pod_info *entry = cache_find_pod(self->cache, move->pod->meta.uid);
    const struct node_info *to = cache_find_node(self->cache, move->to),
                           *node = cache_find_node(self->cache, step->node);
    struct pod_info *waiting = step->waiting_uid ? cache_find_pod(self->cache, step->waiting_uid) : NULL;
    blocker_set blockers = entry ? pod_move_blockers(self->cache, entry->pod) : 0;
    if (!entry || !may_still_move(self, entry->pod, blockers) || !to || !node || has_unplanned_pod(step, node) ||
        (node_drain_blockers(node) & ~BLOCKER_BIT(BLOCKER_RESERVATION)))
        end(self, STEP_STOPPED, "a pod or node of the plan has changed");
    else if (step->waiting_uid ? !waiting || waiting->node : find_unschedulable_pod(self->cache) != NULL)
        end(self, STEP_STOPPED, step->waiting_uid ? "the pod that needed it no longer waits" : "pods are pending");
    else if (!blockers && scheduler_view_is_current(self->scheduler, KIND_POD) && still_fits(self, entry, to))
        evict(self, step, entry->pod, move->to);
}

static void await_replacement(struct plugin_run *self, struct step *step)
{
    const struct planned_move *move = &step->moves[step->next];
    struct pod_info *replacement = find_replacement(self->cache, step);
    const struct pod_info *evicted = cache_find_pod(self->cache, move->pod->meta.uid);
    if (!replacement)
        return;
    if (replacement->pending && !replacement->node && !replacement->reservation)
        cache_reserve(self->cache, replacement, RESERVED_REPLACEMENT, move->to);
    cache_release(self->cache, &step->stand_in);
    int64_t now = scheduler_now(self->scheduler);
    set_time_in(&((struct consolidation *)self->shared)->moved, step->replacement_uid, now);
    if (!replacement->pod->ready || step->eviction || (evicted && !evicted->pod->meta.deleting))
        return;
    if (replacement->pod->node_name == move->from) {
        end(self, STEP_FAILED, "the replacement went back to the same node");
    } else if (step->next + 1 == step->n_moves) {
        end(self, STEP_EMPTIED, NULL);
    } else {
        release_destination(self, step);
        step->next++;
        step->is_evicting = false;
        step->replacement_uid = NULL;
        step->deadline = now + step->args->move_timeout;
    }
}

void step_advance(struct plugin_run *self)
{
    struct step *step = ((struct consolidation *)self->shared)->step;
    int64_t now = scheduler_now(self->scheduler);
    scheduler_set_timer(self, now + POLL);
    if (scheduler_is_standby(self->scheduler))
        end(self, STEP_STOPPED, "another replica leads");
    else if (step->refusal)
        end(self, STEP_FAILED, step->refusal);
    else if (now >= step->deadline)
        end(self, STEP_FAILED,
            step->is_evicting ? "no replacement became ready in time"
                              : "a budget or a lack of room kept a pod from moving");
    else if (step->is_evicting)
        await_replacement(self, step);
    else
        begin_move(self, step);
}

/* A failed attempt ends a reservation. Timers run before the next attempt, so no other pod gets the room. */
void step_note_release(struct plugin_run *self, const struct pod *pod)
{
    if (string_equals(((struct consolidation *)self->shared)->step->replacement_uid, pod->meta.uid))
        scheduler_set_timer(self, 0);
}

/* Any new pod of the same controller will do, but a StatefulSet's pods differ. */
void step_note_pod(struct plugin_run *self, const struct pod *pod)
{
    struct step *step = ((struct consolidation *)self->shared)->step;
    const struct pod *evicted = step->moves[step->next].pod;
    if (!step->is_evicting || step->replacement_uid || pod->meta.ns != evicted->meta.ns ||
        pod->common->owner_name != evicted->common->owner_name || pod->owner_kind != evicted->owner_kind ||
        (pod->owner_kind == OWNER_STATEFUL_SET && !string_equals(pod->meta.name, evicted->meta.name)))
        return;
    step->replacement_uid = arena_strdup(&step->arena, pod->meta.uid);
    scheduler_set_timer(self, 0);
}

/* PreBind: tells the volume controller, or a provisioner, what was chosen, and waits until every claim is bound.
 * Each patch is conditional on the version that we saw; one that loses is made again on the next, if it still applies.
 */
#include "document/json_build.h"
#include "plugins/volumes/binding.h"

static struct verdict failure(struct cycle *cycle, const char *cause, const char *name)
{
    return FAILED(arena_printf(&cycle->arena, "binding volumes: %s \"%s\"", cause, name));
}

static void take_reply(struct plugin_run *self, struct cycle *cycle, const struct reply *reply)
{
    if (!reply_succeeded(reply) && reply->status != REPLY_CONFLICT)
        cycle_resume(cycle, self, FAILED(arena_printf(&cycle->arena, "binding volumes: %s", reply->message)));
}

static void set_claim_ref(json_object *spec, const struct object *claim)
{
    json_object *reference = json_set(spec, "claimRef", json_new_resource("v1", "PersistentVolumeClaim"));
    json_set_text(reference, "namespace", claim->ns);
    json_set_text(reference, "name", claim->name);
    json_set_text(reference, "uid", claim->uid);
    json_set_text(reference, "resourceVersion", claim->version);
}

/* Patches the volume; or the claim, if `volume` is NULL. */
static struct verdict write_choice(struct plugin_run *self, struct cycle *cycle, struct assumed_binding *assumed,
                                   const struct volume_claim *claim, const struct volume *volume)
{
    const struct object *target = volume ? &volume->meta : &claim->meta;
    if (string_equals(assumed->patched_version, target->version))
        return WAITING;
    assumed->patched_version = arena_strdup(&cycle->arena, target->version);
    json_object *body = json_object_new_object(), *metadata = json_set_map(body, "metadata");
    json_set_text(metadata, "resourceVersion", target->version);
    if (!volume)
        json_set_text(json_set_map(metadata, "annotations"), ANNOTATION_SELECTED_NODE, assumed->node_name);
    else if (!volume->claim_name)
        json_set_text(json_set_map(metadata, "annotations"), "pv.kubernetes.io/bound-by-controller", "yes");
    if (volume)
        set_claim_ref(json_set_map(body, "spec"), &claim->meta);
    char *path = object_path(target->kind, target->ns, target->name);
    cycle_send(cycle, self, action_create_request("PATCH", path, "application/merge-patch+json", json_finish(body)),
               take_reply);
    return WAITING;
}

static struct verdict claim_a_volume(struct plugin_run *self, struct cycle *cycle, struct assumed_binding *assumed,
                                     const struct volume_claim *claim)
{
    const struct volume *volume = cache_find_object(cycle->cache, KIND_VOLUME, NULL, assumed->volume_name);
    if (!volume)
        return failure(cycle, "there is no longer a persistentvolume", assumed->volume_name);
    if (volume->claim_uid && volume_names_claim(volume, claim)) {
        assumed->seen_written = true;
        return OK;
    }
    if (assumed->seen_written)
        return failure(cycle, "ClaimRef got reset for pv", assumed->volume_name);
    if (!volume_could_serve(volume, claim) || (claim->volume_name && claim->volume_name != volume->meta.name))
        return failure(cycle, "the claim can no longer have persistentvolume", assumed->volume_name);
    return write_choice(self, cycle, assumed, claim, volume);
}

/* A provisioner asks for another node by removing the annotation. */
static struct verdict select_the_node(struct plugin_run *self, struct cycle *cycle, struct assumed_binding *assumed,
                                      const struct volume_claim *claim)
{
    assumed->seen_written |= claim->selected_node == assumed->node_name;
    if (claim->selected_node == assumed->node_name || claim->is_bound)
        return OK;
    if (claim->selected_node)
        return failure(cycle, "another node was selected for PVC", claim->meta.name);
    if (assumed->seen_written)
        return failure(cycle, "provisioning failed for PVC", claim->meta.name);
    return write_choice(self, cycle, assumed, claim, NULL);
}

static struct verdict advance_claim(struct plugin_run *self, struct cycle *cycle, struct assumed_binding *assumed)
{
    const struct object *first_seen = &assumed->claim->meta;
    const struct volume_claim *claim =
        cache_find_object(cycle->cache, KIND_VOLUME_CLAIM, first_seen->ns, first_seen->name);
    if (!claim || claim->meta.deleting || !string_equals(claim->meta.uid, first_seen->uid))
        return failure(cycle, "there is no longer a persistentvolumeclaim", first_seen->name);
    assumed_binding_set_bound_volume(assumed, claim->volume_name != assumed->volume_name ? claim->volume_name : NULL);
    struct verdict verdict = (assumed->volume_name ? claim_a_volume : select_the_node)(self, cycle, assumed, claim);
    if (verdict.code != VERDICT_OK)
        return verdict;
    const struct volume *volume = claim_volume(cycle->cache, claim);
    if (!claim->is_bound || !volume)
        return WAITING;
    if (volume->affinity &&
        !node_selector_matches(volume->affinity, cycle->node->name, cycle->node->object->meta.labels))
        return failure(cycle, "the node does not match the node affinity of pv", volume->meta.name);
    return OK;
}

/* OK once all of the pod's claims are bound. */
static struct verdict advance(struct assumed_binding *assumed)
{
    struct binding_state *state = assumed->run->state;
    struct verdict verdict = advance_claim(assumed->run, assumed->cycle, assumed);
    state->n_complete -= assumed->is_complete;
    assumed->is_complete = verdict.code == VERDICT_OK;
    state->n_complete += assumed->is_complete;
    return assumed->is_complete && state->n_complete < state->n_delayed ? WAITING : verdict;
}

struct verdict volumes_pre_bind(struct plugin_run *self, struct cycle *cycle)
{
    const struct binding_state *state = self->state;
    struct verdict verdict = OK;
    for (size_t i = 0; state && state->assumed && i < state->n_delayed && verdict.code != VERDICT_ERROR; i++) {
        state->assumed[i].started = ++((struct volumes *)self->shared)->assume_cache.n_started;
        verdict = advance(&state->assumed[i]);
    }
    if (verdict.code != VERDICT_WAIT)
        return verdict;
    const char *note =
        arena_printf(&cycle->arena, "Chose node %s; waiting for the pod's claims to be bound", cycle->node->name);
    scheduler_record(cycle->scheduler, &(struct pod_event){ .type = EVENT_NORMAL,
                                                            .reason = "WaitingForVolumes",
                                                            .action = "Binding",
                                                            .reporter = cycle->profile->name,
                                                            .pod = cycle->pod,
                                                            .note = note });
    return cycle_wait(cycle, self, ((const struct binding_args *)self->args)->timeout,
                      FAILED("binding volumes: context deadline exceeded"));
}

void volumes_advance_waiting(const struct assume_cache *assume_cache, const struct object *object)
{
    assumed_bindings affected = assume_cache_find_affected(assume_cache, object);
    vec_for_each (assumed, &affected) {
        struct verdict verdict = (*assumed)->run->waiting ? advance(*assumed) : WAITING;
        if (verdict.code != VERDICT_WAIT)
            cycle_resume((*assumed)->cycle, (*assumed)->run, verdict);
    }
    vec_free(&affected);
}

/* PreBind: tells the volume controller, or a provisioner, what was chosen, and waits until every claim is bound.
 * Each patch is conditional on the version that we saw; one that loses is made again on the next, if it still applies.
 */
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

static void add_member(struct text *body, const char *lead, const char *value)
{
    text_add(body, lead);
    text_add_quoted(body, value);
}

static void finish_volume_patch(struct text *body, const struct volume *volume, const struct volume_claim *claim)
{
    if (!volume->claim_name)
        text_add(body, ",\"annotations\":{\"pv.kubernetes.io/bound-by-controller\":\"yes\"}");
    text_add(body, "},\"spec\":{\"claimRef\":{\"apiVersion\":\"v1\",\"kind\":\"PersistentVolumeClaim\"");
    add_member(body, ",\"namespace\":", claim->meta.ns);
    add_member(body, ",\"name\":", claim->meta.name);
    add_member(body, ",\"uid\":", claim->meta.uid);
    add_member(body, ",\"resourceVersion\":", claim->meta.version);
    text_add(body, "}}}");
}

/* Patches the volume; or the claim, if `volume` is NULL. */
static struct verdict write_choice(struct plugin_run *self, struct cycle *cycle, struct assumed_binding *assumed,
                                   const struct volume_claim *claim, const struct volume *volume)
{
    const struct object *target = volume ? &volume->meta : &claim->meta;
    if (string_equals(assumed->patched_version, target->version))
        return WAITING;
    assumed->patched_version = arena_strdup(&cycle->arena, target->version);
    struct text body = { 0 };
    add_member(&body, "{\"metadata\":{\"resourceVersion\":", target->version);
    if (volume) {
        finish_volume_patch(&body, volume, claim);
    } else {
        add_member(&body, ",\"annotations\":{\"" ANNOTATION_SELECTED_NODE "\":", assumed->node_name);
        text_add(&body, "}}}");
    }
    char *path = object_path(target->kind, target->ns, target->name);
    cycle_send(cycle, self, action_create_request("PATCH", path, "application/merge-patch+json", text_take(&body)),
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
    struct verdict verdict = (assumed->volume_name ? claim_a_volume : select_the_node)(self, cycle, assumed, claim);
    if (verdict.code != VERDICT_OK)
        return verdict;
    const struct volume *volume = claim_volume(cycle->cache, claim);
    if (!claim->is_bound || !volume)
        return WAITING;
    if (volume->affinity && !node_selector_matches(volume->affinity, NULL, cycle->node->object->meta.labels))
        return failure(cycle, "the node does not match the node affinity of pv", volume->meta.name);
    return OK;
}

static struct verdict advance(struct plugin_run *self, struct cycle *cycle)
{
    const struct binding_state *state = self->state;
    struct verdict overall = OK;
    for (size_t i = 0; state && state->assumed && i < state->n_delayed && overall.code != VERDICT_ERROR; i++) {
        struct verdict verdict = advance_claim(self, cycle, &state->assumed[i]);
        overall = verdict.code == VERDICT_OK ? overall : verdict;
    }
    return overall;
}

struct verdict volumes_pre_bind(struct plugin_run *self, struct cycle *cycle)
{
    struct verdict verdict = advance(self, cycle);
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

void volumes_on_change(struct plugin_run *self, struct cycle *cycle, UNUSED const struct change *change)
{
    struct verdict verdict = advance(self, cycle);
    if (verdict.code != VERDICT_WAIT)
        cycle_resume(cycle, self, verdict);
}

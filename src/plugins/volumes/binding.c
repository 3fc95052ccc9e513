/* VolumeBinding: a pod's claims must be bound to volumes that its node can reach, or be able to get one there. */
#include "plugins/volumes/binding.h"

#include "framework/score_shape.h"

#define READS (READS_CLAIMS | KIND_BIT(KIND_CSI_DRIVER) | KIND_BIT(KIND_STORAGE_CAPACITY))

struct rejection {
    struct bitset nodes;
    const char *reason;
};

struct rejections {
    struct rejection items[4];
};

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    int64_t seconds = 600;
    if ((args && value_check_keys(args, NAMES("apiVersion", "kind", "bindTimeoutSeconds", "shape"), err) < 0) ||
        value_to_integer(value_get(args, "bindTimeoutSeconds"), 0, INT32_MAX, &seconds, err) < 0)
        return NULL;
    struct binding_args *parsed = arena_new(arena, struct binding_args);
    parsed->timeout =
        (seconds > 0 ? seconds : 1) * SECOND; /* A time-out cancels the patches, so they need time to leave. */
    const struct value *shape = value_get(args, "shape");
    parsed->has_shape = shape && (shape->type != VALUE_LIST || shape->count > 0);
    for (int32_t used = 0; used <= MAX_SCORE; used++)
        parsed->shape[used] = MAX_SCORE - used;
    return parsed->has_shape && score_shape_parse(args, parsed->shape, err) < 0 ? NULL : parsed;
}

static void *start(UNUSED struct plugin_run *self)
{
    return xcalloc(1, sizeof(struct volumes));
}

static void stop(void *shared)
{
    cleanup_free struct volumes *volumes = shared;
    storage_index_free(&volumes->index);
    declines_free(&volumes->declines);
    arena_free(&volumes->check_arena);
    arena_free(&volumes->claim_arena);
}

static void observe(struct plugin_run *self, const struct change *change)
{
    struct volumes *volumes = self->shared;
    if (change->what & CHANGES_OF_NODES) {
        storage_index_forget_nodes(&volumes->index);
        return;
    }
    if (change->what & (CHANGE_POD_REMOVED | CHANGE_TOOK_OVER)) {
        if (volumes->declines.unreleased.count > 0)
            scheduler_set_timer(self, 0);
        return;
    }
    if (change->before && change->before->kind == KIND_VOLUME_CLAIM)
        declines_follow_claim(self, (const struct volume_claim *)change->before,
                              (const struct volume_claim *)change->after);
    const struct object *object = change->after ? change->after : change->before;
    if (object && object->kind != KIND_VOLUME_CLAIM)
        storage_index_replace(&volumes->index, self->cache, change->before, change->after);
    if (object && object->kind != KIND_STORAGE_CAPACITY)
        volumes_advance_waiting(&volumes->assume_cache, object);
}

static struct verdict check_claim(struct cycle *cycle, const struct claim_use *use, const struct volume_claim *claim)
{
    const struct object *pod = &cycle->pod->meta;
    struct arena *arena = cycle->scratch;
    if (!claim && use->is_ephemeral)
        return UNRESOLVABLE(arena_printf(
            arena, "waiting for ephemeral volume controller to create the persistentvolumeclaim \"%s\"", use->name));
    if (!claim)
        return not_found(cycle, "persistentvolumeclaim", use->name);
    if (claim->is_lost)
        return UNRESOLVABLE(arena_printf(arena,
                                         "persistentvolumeclaim \"%s\" bound to non-existent persistentvolume \"%s\"",
                                         use->name, string_or(claim->volume_name, "")));
    if (claim->meta.deleting)
        return UNRESOLVABLE(arena_printf(arena, "persistentvolumeclaim \"%s\" is being deleted", use->name));
    if (use->is_ephemeral && !string_equals(claim->controller_uid, pod->uid))
        return UNRESOLVABLE(arena_printf(arena, "PVC %s/%s was not created for pod %s/%s (pod is not owner)", pod->ns,
                                         use->name, pod->ns, pod->name));
    return OK;
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    size_t n_claims = pod_claim_count(cycle->pod);
    if (n_claims == 0)
        return SKIP;
    struct verdict verdict = claims_require_views(cycle);
    for (size_t i = 0; i < n_claims && verdict.code == VERDICT_OK; i++)
        verdict = check_claim(cycle, &cycle->pod->common->volumes->claims[i], pod_claim(cycle->cache, cycle->pod, i));
    if (verdict.code != VERDICT_OK)
        return verdict;

    struct binding_state *state = self->state = arena_new(&cycle->arena, struct binding_state);
    cleanup(map_free) struct map seen = { 0 }; /* Two of the pod's volumes may name one claim. */
    if (!find_delayed_claims(cycle, cycle->pod, state, &seen))
        return UNRESOLVABLE("pod has unbound immediate PersistentVolumeClaims");
    matching_prepare(self, cycle);
    keep_reserved_volumes(self, cycle);
    return node_checks_prepare(self, cycle);
}

static struct rejections rejections_of(const struct binding_state *state)
{
    return (struct rejections){ {
        { state->volume_elsewhere, VOLUME_ELSEWHERE },
        { state->unbindable, UNBINDABLE },
        { state->out_of_space, OUT_OF_SPACE },
        { state->volume_missing, VOLUME_MISSING },
    } };
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    check_node(self, cycle, node);
    struct rejections rejections = rejections_of(self->state);
    struct verdict verdict = OK;
    for (size_t i = 0; i < ARRAY_LEN(rejections.items); i++)
        if (bitset_has(rejections.items[i].nodes, node->slot))
            verdict = (struct verdict){ VERDICT_UNRESOLVABLE, rejections.items[i].reason,
                                        verdict.reason ? arena_copy(cycle->scratch, &verdict, sizeof(verdict)) : NULL };
    return verdict;
}

static void filter_set(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    check_nodes(self, cycle, filtered->nodes);
    struct rejections rejections = rejections_of(self->state);
    for (size_t i = 0; i < ARRAY_LEN(rejections.items); i++)
        filter_result_note(filtered, rejections.items[i].nodes, UNRESOLVABLE(rejections.items[i].reason));
    filter_result_settle(filtered);
}

static bool helps_to_bind(const struct volume_claim *claim, const struct change *change)
{
    const struct volume *before = (const struct volume *)change->before, *after = (const struct volume *)change->after;
    if (change->what == CHANGE_OBJECT(KIND_VOLUME)) /* One that was set aside for the claim may have been in the way. */
        return (after && volume_could_serve(after, claim)) || (before && volume_names_claim(before, claim));
    if (change->what == CHANGE_OBJECT(KIND_STORAGE_CAPACITY))
        return change->after && ((const struct storage_capacity *)change->after)->class_name == claim->terms.class_name;
    /* A pod's assumed bindings come and go with its place. */
    if (change->what == CHANGE_POD_REMOVED)
        return !change->pod_before->node_name && pod_claim_count(change->pod_before) > 0;
    return change->what == CHANGE_POD_PLACED || change->what == CHANGE_OBJECT(KIND_CSI_DRIVER);
}

/* A reserved pod may now take another volume than the one that was kept for it, or none. */
static bool may_shift_reserved_volumes(const struct volume_claim *claim, const struct change *change)
{
    if (change->what == CHANGE_OBJECT(KIND_VOLUME)) {
        const struct volume *after = (const struct volume *)change->after;
        return after && after->is_available && after->terms.class_name == claim->terms.class_name;
    }
    const struct volume_claim *before = (const struct volume_claim *)change->before;
    return change->what == CHANGE_OBJECT(KIND_VOLUME_CLAIM) && before && !before->volume_name &&
           !before->selected_node && before->terms.class_name == claim->terms.class_name;
}

static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    if ((change->what & CHANGES_OF_NODES) ||
        ((change->what & CHANGE_KINDS(READS_CLAIMS)) && change_touches_claims(self->cache, pod, change)))
        return true;
    if (change->what == CHANGE_POD_PLACED &&
        !pod_volumes_share_a_claim(pod->common->volumes, change->pod_after->common->volumes))
        return false;
    for (size_t i = 0; i < pod_claim_count(pod); i++) {
        const struct volume_claim *claim = pod_claim(self->cache, pod, i);
        if (claim && !claim->volume_name &&
            (helps_to_bind(claim, change) ||
             (self->cache->reservations.count > 0 && may_shift_reserved_volumes(claim, change))))
            return true;
    }
    return false;
}

const struct plugin volume_binding_plugin = {
    .name = "VolumeBinding",
    .reads = READS,
    .configure = configure,
    .start = start,
    .stop = stop,
    .observes = CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_NODE_LABELS | CHANGE_POD_REMOVED | CHANGE_TOOK_OVER |
                CHANGE_OBJECT(KIND_VOLUME_CLAIM) | CHANGE_OBJECT(KIND_VOLUME) | CHANGE_OBJECT(KIND_STORAGE_CAPACITY),
    .observe = observe,
    .on_timer = declines_release_nodes,
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
    .describe = volumes_describe,
    .filter_set = filter_set,
    .narrow_choice = declines_narrow_choice,
    .pre_score = volumes_pre_score,
    .score = volumes_score,
    .reserve = volumes_reserve,
    .unreserve = volumes_unreserve,
    .pre_bind = volumes_pre_bind,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_LABELS | CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_KINDS(READS),
    .queueing_hint = queueing_hint,
};

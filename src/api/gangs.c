#include "api/gangs.h"

#include <sys/param.h>

#include "api/pod.h"
#include "base/text.h"

static char *annotation(const ObjectMeta *meta, const char *key)
{
    return (char *)string_or(entries_get(meta->annotations, meta->n_annotations, key), NULL);
}

static const char *pod_group_name(const ObjectMeta *meta)
{
    return string_or(entries_get(meta->labels, meta->n_labels, LABEL_POD_GROUP), NULL);
}

static const char *gang_name(const ObjectMeta *meta)
{
    return string_or(pod_group_name(meta), string_or(entries_get(meta->labels, meta->n_labels, LABEL_GANG_NAME), NULL));
}

MembershipShape *membership_shape(const ObjectMeta *meta, struct arena *scratch)
{
    const char *pod_group = pod_group_name(meta), *gang = gang_name(meta);
    if (!gang)
        return NULL;
    MembershipShape *shape = message_create(&membership_shape__descriptor, scratch);
    shape->gang = (char *)gang;
    shape->has_names_pod_group = shape->names_pod_group = pod_group != NULL;
    shape->minimum = pod_group ? NULL : (char *)entries_get(meta->labels, meta->n_labels, LABEL_GANG_MINIMUM);
    shape->required_topology = annotation(meta, ANNOTATION_REQUIRED_TOPOLOGY);
    shape->preferred_topology = annotation(meta, ANNOTATION_PREFERRED_TOPOLOGY);
    return shape;
}

const char *find_gang_term(const ObjectMeta *meta)
{
    if (entries_get(meta->labels, meta->n_labels, LABEL_GANG_MINIMUM))
        return "the label " LABEL_GANG_MINIMUM;
    return annotation(meta, ANNOTATION_REQUIRED_TOPOLOGY) ? "the annotation " ANNOTATION_REQUIRED_TOPOLOGY : NULL;
}

const struct membership *membership_from_shape(const MembershipShape *shape, struct arena *arena)
{
    if (!shape)
        return NULL;
    struct membership *membership = arena_new(arena, struct membership);
    *membership = (struct membership){
        .gang = arena_atom(arena, shape->gang),
        .kind = shape->names_pod_group ? KIND_POD_GROUP : KIND_POD,
        .terms = { .required_topology = arena_atom(arena, shape->required_topology),
                   .preferred_topology = arena_atom(arena, shape->preferred_topology) },
    };
    int64_t minimum = 0;
    if (shape->minimum && string_to_int64(shape->minimum, &minimum) && minimum >= 1 && minimum <= INT32_MAX)
        membership->terms.minimum = (uint32_t)minimum;
    else if (shape->minimum)
        membership->problem = arena_printf(arena, "the label %s is \"%.63s\", not a whole number from 1 to %d",
                                           LABEL_GANG_MINIMUM, shape->minimum, INT32_MAX);
    return membership;
}

uint64_t gang_key(const char *ns, const char *name, enum kind kind)
{
    return hash_combine(name_key(ns, name), kind);
}

const struct gang_terms *gang_terms_in(const struct object *object)
{
    return object ? &((const struct pod_group *)object)->terms : NULL;
}

const char *gang_describe_no_minimum(enum kind kind)
{
    return kind == KIND_POD ? "none of its pods has the label " LABEL_GANG_MINIMUM : "PodGroup not found";
}

bool gang_terms_equal(const struct gang_terms *a, const struct gang_terms *b)
{
    return a->minimum == b->minimum && a->required_topology == b->required_topology &&
           a->preferred_topology == b->preferred_topology && amounts_equal(a->room, b->room);
}

void pod_group_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    const PodGroup *wire = message;
    const PodGroupSpec *spec = OR_EMPTY(wire->spec);
    ((struct pod_group *)object)->terms = (struct gang_terms){
        .minimum = spec->min_member > 1 ? (uint32_t)spec->min_member : 1,
        .required_topology = arena_atom(arena, annotation(wire->metadata, ANNOTATION_REQUIRED_TOPOLOGY)),
        .preferred_topology = arena_atom(arena, annotation(wire->metadata, ANNOTATION_PREFERRED_TOPOLOGY)),
        .room = amounts_from_entries(spec->min_resources, spec->n_min_resources, arena),
    };
    const PodGroupStatus *status = OR_EMPTY(wire->status);
    ((struct pod_group *)object)->status = (struct group_status){
        .phase = arena_atom(arena, string_or(status->phase, NULL)),
        .occupied_by = arena_atom(arena, string_or(status->occupied_by, NULL)),
        .running = status->running,
        .succeeded = status->succeeded,
        .failed = status->failed,
        .schedule_start = time_from_message(status->schedule_start_time),
    };
}

static enum kind kind_once_finished(const ObjectMeta *meta)
{
    return pod_group_name(meta) ? KIND_FINISHED_MEMBER : KIND_FINISHED_BY_LABEL;
}

enum kind finished_member_kind(const Pod *pod)
{
    const char *phase = OR_EMPTY(pod->status)->phase;
    bool is_finished = string_equals(phase, "Succeeded") || string_equals(phase, "Failed");
    return is_finished && gang_name(pod->metadata) ? kind_once_finished(pod->metadata) : KIND_POD;
}

enum kind finished_kind_needed_by(const struct object *object)
{
    if (object->kind != KIND_POD)
        return object->kind == KIND_POD_GROUP ? KIND_FINISHED_MEMBER : KIND_POD;
    const struct membership *membership = ((const struct pod *)object)->constraints->membership;
    return membership && membership->kind == KIND_POD ? KIND_FINISHED_BY_LABEL : KIND_POD;
}

void finished_member_convert(struct object *object, const void *message, struct arena *arena,
                             UNUSED struct arena *scratch)
{
    const Pod *pod = message;
    const PodStatus *status = OR_EMPTY(pod->status);
    struct finished_member *member = (struct finished_member *)object;
    if (object->kind == kind_once_finished(pod->metadata)) /* A pod with both labels comes as both kinds. */
        member->gang = arena_atom(arena, gang_name(pod->metadata));
    member->owner_name = arena_atom(arena, string_or(OR_EMPTY(controller_of(pod->metadata))->name, NULL));
    member->scheduler_name = arena_atom(arena, string_or(OR_EMPTY(pod->spec)->scheduler_name, "default-scheduler"));
    member->owner = owner_id_from_meta(pod->metadata);
    member->succeeded = string_equals(status->phase, "Succeeded");
    member->finished = time_from_message(pod->metadata->creation_timestamp);
    for (size_t i = 0; i < status->n_container_statuses; i++) {
        const ContainerState *state = OR_EMPTY(status->container_statuses[i]->state);
        member->finished = MAX(member->finished, time_from_message(OR_EMPTY(state->terminated)->finished_at));
    }
}

uint64_t finished_member_group(const struct object *object)
{
    return gang_key(object->ns, ((const struct finished_member *)object)->gang,
                    object->kind == KIND_FINISHED_MEMBER ? KIND_POD_GROUP : KIND_POD);
}

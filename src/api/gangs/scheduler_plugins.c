/* scheduler-plugins' PodGroup, which a pod names in a label. */
#include "api/gangs/adapter.h"

static bool read_member(const ObjectMeta *meta, UNUSED const PodSpec *spec, MembershipShape *shape,
                        UNUSED struct arena *scratch)
{
    char *name = label_of(meta, LABEL_POD_GROUP);
    if (!name)
        return false;
    shape->gang = name;
    shape->finished_kind = KIND_FINISHED_MEMBER;
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    extend_label(pod->metadata, LABEL_POD_GROUP, suffix, arena);
}

void pod_group_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    const PodGroup *wire = message;
    const PodGroupSpec *spec = OR_EMPTY(wire->spec);
    ((struct pod_group *)object)->terms = (struct gang_terms){
        .minimum = spec->min_member > 1 ? (uint32_t)spec->min_member : 1,
        .required_topology = arena_atom(arena, annotation_of(wire->metadata, ANNOTATION_REQUIRED_TOPOLOGY)),
        .preferred_topology = arena_atom(arena, annotation_of(wire->metadata, ANNOTATION_PREFERRED_TOPOLOGY)),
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

const struct gang_adapter scheduler_plugins_adapter = {
    .kind = KIND_POD_GROUP,
    .missing = "PodGroup not found",
    .read = read_member,
    .move = move_member,
};

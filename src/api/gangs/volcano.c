#include "api/gangs/volcano.h"

#include "api/gangs/adapter.h"
#include "api/queue.h"

#define KEY_OF_ROLE "volcano.sh/task-spec"

static bool read_member(const ObjectMeta *meta, UNUSED const PodSpec *spec, MembershipShape *shape,
                        UNUSED struct arena *scratch)
{
    char *name = annotation_of(meta, ANNOTATION_VOLCANO_GROUP);
    if (!name)
        return false;
    shape->gang = name;
    shape->role = (char *)string_or(annotation_of(meta, KEY_OF_ROLE), label_of(meta, KEY_OF_ROLE));
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    message_set(pod->metadata, annotations, ANNOTATION_VOLCANO_GROUP,
                arena_printf(arena, "%s%s", annotation_of(pod->metadata, ANNOTATION_VOLCANO_GROUP), suffix), arena);
}

void volcano_pod_group_convert(struct object *object, const void *message, struct arena *arena,
                               UNUSED struct arena *scratch)
{
    struct volcano_pod_group *group = (struct volcano_pod_group *)object;
    const VolcanoPodGroup *wire = message;
    const VolcanoPodGroupSpec *spec = OR_EMPTY(wire->spec);
    group->base.terms = (struct gang_terms){
        .minimum = spec->min_member > 1 ? (uint32_t)spec->min_member : 1,
        .required_topology = arena_atom(arena, annotation_of(wire->metadata, ANNOTATION_REQUIRED_TOPOLOGY)),
        .preferred_topology = arena_atom(arena, annotation_of(wire->metadata, ANNOTATION_PREFERRED_TOPOLOGY)),
        .room = amounts_from_entries(spec->min_resources, spec->n_min_resources, arena),
        .queue = arena_atom(arena, string_or(spec->queue, DEFAULT_QUEUE)),
    };
    group->status =
        wire->status ? message_copy(wire->status, arena) : message_create(&volcano_pod_group_status__descriptor, arena);
}

const struct gang_adapter volcano_adapter = {
    .kind = KIND_VOLCANO_POD_GROUP,
    .missing = "PodGroup not found in scheduling.volcano.sh",
    .read = read_member,
    .move = move_member,
};

/* Finished pods of the gangs that a label names. No selector can pick out those of other gangs. */
#include <sys/param.h>

#include "api/gangs/adapter.h"
#include "api/pod.h"

static const char *gang_name(const ObjectMeta *meta)
{
    return string_or(label_of(meta, LABEL_POD_GROUP), label_of(meta, LABEL_GANG_NAME));
}

static enum kind kind_once_finished(const ObjectMeta *meta)
{
    return label_of(meta, LABEL_POD_GROUP) ? KIND_FINISHED_MEMBER : KIND_FINISHED_BY_LABEL;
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
    member->role =
        arena_atom(arena, string_or(volcano_role_of(pod->metadata), annotation_of(pod->metadata, ANNOTATION_ROLE)));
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

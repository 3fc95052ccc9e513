/* Finished members. While every gang is named by a label that a selector can pick out, only such pods are read. */
#include <sys/param.h>

#include "api/gangs.h"
#include "api/pod.h"

enum kind finished_member_kind(const Pod *pod)
{
    const char *phase = OR_EMPTY(pod->status)->phase;
    if (!string_equals(phase, "Succeeded") && !string_equals(phase, "Failed"))
        return KIND_POD;
    cleanup_arena struct arena scratch = { 0 };
    const MembershipShape *shape = membership_shape(pod->metadata, OR_EMPTY(pod->spec), &scratch);
    return shape ? (enum kind)shape->finished_kind : KIND_POD;
}

/* A LeaderWorkerSet's pods are restarted, and never succeed. */
enum kind finished_kind_needed_by(const struct object *object)
{
    if (object->kind == KIND_POD) {
        const struct membership *membership = ((const struct pod *)object)->constraints->membership;
        return membership && membership->kind == KIND_POD ? membership->finished_kind : KIND_POD;
    }
    if (object->kind == KIND_POD_GROUP)
        return KIND_FINISHED_MEMBER;
    return KIND_BIT(object->kind) & GANG_KINDS & ~KIND_BIT(KIND_LEADER_WORKER_SET) ? KIND_FINISHED_OTHER : KIND_POD;
}

kind_set kinds_shown_by(enum kind kind)
{
    return kind == KIND_FINISHED_OTHER ? FINISHED_KINDS : KIND_BIT(kind);
}

bool is_finished_non_member(const struct object *object)
{
    return (KIND_BIT(object->kind) & FINISHED_KINDS) && !((const struct finished_member *)object)->gang;
}

void finished_member_convert(struct object *object, const void *message, struct arena *arena, struct arena *scratch)
{
    const Pod *pod = message;
    const PodStatus *status = OR_EMPTY(pod->status);
    const MembershipShape *shape = membership_shape(pod->metadata, OR_EMPTY(pod->spec), scratch);
    if (!shape || !(kinds_shown_by(object->kind) & KIND_BIT(shape->finished_kind)))
        return;
    struct finished_member *member = (struct finished_member *)object;
    object->kind = (uint8_t)shape->finished_kind;
    member->gang = arena_atom(arena, shape->gang);
    member->gang_kind = (enum kind)shape->kind;
    member->role = arena_atom(arena, shape->role);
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
    const struct finished_member *member = (const struct finished_member *)object;
    return gang_key(object->ns, member->gang, member->gang_kind);
}

/* The pods of one controller, to which Volcano's annotation gives a minimum without a PodGroup. */
#include "api/gangs/adapter.h"

#define KEY_OF_MINIMUM "scheduling.volcano.sh/group-min-member"

static bool read_member(const ObjectMeta *meta, UNUSED const PodSpec *spec, MembershipShape *shape,
                        struct arena *scratch)
{
    const char *given = annotation_of(meta, KEY_OF_MINIMUM);
    if (!given || string_equals(given, "0") || string_equals(given, "1"))
        return false;
    const OwnerReference *owner = controller_of(meta);
    shape->gang = arena_printf(scratch, "%s/%s", owner ? string_or(owner->kind, "") : "Pod",
                               string_or(owner ? owner->name : meta->name, ""));
    read_minimum("annotation " KEY_OF_MINIMUM, given, shape, scratch);
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    OwnerReference *owner = (OwnerReference *)controller_of(pod->metadata);
    if (!owner) {
        owner = message_create(&owner_reference__descriptor, arena);
        owner->controller = true;
        owner->kind = "Pod";
        message_append(pod->metadata, owner_references, owner, arena);
    }
    owner->name = arena_printf(arena, "%s%s", string_or(owner->name, ""), suffix);
}

const struct gang_adapter owner_adapter = {
    .kind = KIND_POD,
    .read = read_member,
    .move = move_member,
};

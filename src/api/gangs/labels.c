/* Gangs that two labels on their pods define. */
#include "api/gangs/adapter.h"

static bool read_member(const ObjectMeta *meta, UNUSED const PodSpec *spec, MembershipShape *shape,
                        struct arena *scratch)
{
    char *name = label_of(meta, LABEL_GANG_NAME);
    if (!name)
        return false;
    shape->gang = name;
    const char *given = entries_get(meta->labels, meta->n_labels, LABEL_GANG_MINIMUM);
    int64_t minimum = 0;
    if (given && string_to_int64(given, &minimum) && minimum >= 1 && minimum <= INT32_MAX)
        shape->minimum = (int32_t)minimum;
    else if (given)
        shape->problem = arena_printf(scratch, "the label %s is \"%.63s\", not a whole number from 1 to %d",
                                      LABEL_GANG_MINIMUM, given, INT32_MAX);
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    extend_label(pod->metadata, LABEL_GANG_NAME, suffix, arena);
}

const struct gang_adapter labels_adapter = {
    .kind = KIND_POD,
    .missing = "none of its pods has the label " LABEL_GANG_MINIMUM,
    .read = read_member,
    .move = move_member,
};

/* Gangs that two labels on their pods define, in either of the domains that scheduler-plugins has used. */
#include "api/gangs/adapter.h"

static const char *key_of_name(const ObjectMeta *meta)
{
    return label_of(meta, LABEL_GANG_NAME) ? LABEL_GANG_NAME : LABEL_X_GANG_NAME;
}

static bool read_member(const ObjectMeta *meta, UNUSED const PodSpec *spec, MembershipShape *shape,
                        struct arena *scratch)
{
    char *name = label_of(meta, key_of_name(meta));
    if (!name)
        return false;
    shape->gang = name;
    if (label_of(meta, LABEL_GANG_NAME))
        shape->finished_kind = KIND_FINISHED_BY_LABEL;
    const char *given = entries_get(meta->labels, meta->n_labels, LABEL_GANG_MINIMUM);
    if (given)
        read_minimum("label " LABEL_GANG_MINIMUM, given, shape, scratch);
    else if ((given = entries_get(meta->labels, meta->n_labels, LABEL_X_GANG_MINIMUM)))
        read_minimum("label " LABEL_X_GANG_MINIMUM, given, shape, scratch);
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    extend_label(pod->metadata, key_of_name(pod->metadata), suffix, arena);
}

const struct gang_adapter labels_adapter = {
    .kind = KIND_POD,
    .missing = "none of its pods has the label " LABEL_GANG_MINIMUM " or " LABEL_X_GANG_MINIMUM,
    .read = read_member,
    .move = move_member,
};

/* adapter.h: one way in which an API spells a gang. Each has a file here, and a row in the table of gangs.c. */
#pragma once
#include "api/gangs.h"
#include "base/text.h"

struct gang_adapter {
    enum kind kind;      /* As in struct membership. If several share one, their gangs' names cannot clash. */
    const char *missing; /* Why a gang has no minimum, although the kind can be read. Only a kind's first has it. */
    const char *field;   /* See gang_spec_field(). */
    /* False, with the shape untouched, unless the pod names a gang in this way. `object` defaults to `gang`. */
    bool (*read)(const ObjectMeta *meta, const PodSpec *spec, MembershipShape *shape, struct arena *scratch);
    /* See membership_move(). */
    void (*move)(Pod *pod, const char *suffix, struct arena *arena);
    /* NULL if the kind's struct begins as a struct gang_object. */
    const struct gang_terms *(*terms_in)(const struct object *object, const char *part);
};

extern const struct gang_adapter native_pod_group_adapter, native_workload_adapter, volcano_adapter,
    scheduler_plugins_adapter, labels_adapter, yunikorn_adapter, owner_adapter, leader_worker_set_adapter;

/* Sets the shape's minimum, or else its problem. `source` is the label or annotation that gave the text. */
void read_minimum(const char *source, const char *given, MembershipShape *shape, struct arena *scratch);

/* Both give NULL for an empty value. */
static inline char *label_of(const ObjectMeta *meta, const char *key)
{
    return (char *)string_or(entries_get(meta->labels, meta->n_labels, key), NULL);
}

static inline char *annotation_of(const ObjectMeta *meta, const char *key)
{
    return (char *)string_or(entries_get(meta->annotations, meta->n_annotations, key), NULL);
}

static inline char *volcano_role_of(const ObjectMeta *meta)
{
    return (char *)string_or(annotation_of(meta, KEY_OF_VOLCANO_ROLE), label_of(meta, KEY_OF_VOLCANO_ROLE));
}

static inline void extend_label(ObjectMeta *meta, const char *key, const char *suffix, struct arena *arena)
{
    message_set(meta, labels, key, arena_printf(arena, "%s%s", label_of(meta, key), suffix), arena);
}

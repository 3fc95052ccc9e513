/* teams.h: gangs and quotas on the rig, with GPUs as the one resource. */
#pragma once
#include "core/rig.h"

static inline void gpu_node(struct rig *rig, const char *name, int gpus, const char *labels)
{
    rig_node(rig, name, arena_printf(&rig->arena, "example.com/gpu: %d", gpus), labels, "");
}

/* `node` may be NULL. */
static inline struct stored_pod *gpu_pod(struct rig *rig, const char *name, const char *node, int gpus,
                                         const char *metadata, const char *spec)
{
    return rig_resident(rig, name, node, arena_printf(&rig->arena, "example.com/gpu: %d", gpus), metadata, spec);
}

static inline const char *in_gang(struct rig *rig, const char *gang, int minimum, const char *more)
{
    return arena_printf(&rig->arena, "labels: {" LABEL_GANG_NAME ": %s, " LABEL_GANG_MINIMUM ": '%d'}, %s", gang,
                        minimum, more);
}

/* Its members are named GANG0 and up. */
static inline void add_gang(struct rig *rig, const char *gang, int size, int gpus, const char *metadata,
                            const char *spec)
{
    for (int i = 0; i < size; i++)
        gpu_pod(rig, arena_printf(&rig->arena, "%s%d", gang, i), NULL, gpus, in_gang(rig, gang, size, metadata), spec);
}

static inline struct stored_pod *named(const struct rig *rig, const char *name)
{
    vec_for_each (pod, &rig->pods)
        if (!(*pod)->gone && string_equals((*pod)->name, name))
            return *pod;
    fail_msg("no pod is named %s", name);
    abort();
}

/* Of the pods whose names start so: "n1 n1 -", in the order in which they were made. */
static inline const char *places(struct rig *rig, const char *prefix)
{
    cleanup_text struct text nodes = { 0 };
    vec_for_each (pod, &rig->pods)
        if (!(*pod)->gone && string_starts_with((*pod)->name, prefix))
            text_join(&nodes, " ", string_or((*pod)->node, "-"));
    return arena_strdup(&rig->arena, text_string(&nodes));
}

/* Lets the pods that were evicted exit, and names them. */
static inline const char *reap(struct rig *rig)
{
    cleanup_text struct text names = { 0 };
    vec_for_each (pod, &rig->pods) {
        if ((*pod)->gone_by && !(*pod)->gone) {
            text_join(&names, " ", (*pod)->name);
            rig_delete_pod(rig, *pod);
        }
    }
    rig_settle(rig);
    return arena_strdup(&rig->arena, text_string(&names));
}

#define assert_places(rig, prefix, nodes) assert_string_equal(places((rig), (prefix)), (nodes))
#define assert_started(rig, prefix) assert_null(strchr(places((rig), (prefix)), '-'))

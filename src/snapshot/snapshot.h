/* snapshot.h: a cluster at one moment, from files or from an API server, for the commands that only read. */
#pragma once
#include "base/map.h"
#include "cache/cache.h"
#include "sandbox/sandbox.h"

/* A zeroed struct is empty. */
struct snapshot {
    object_list objects[KIND_COUNT]; /* In the order in which they came. */
    struct map places[KIND_COUNT];   /* Index + 1, by the hash of namespace and name. */
    size_t n_objects;
    char *problems[KIND_COUNT]; /* Why a kind could not be read. */
    int server_minor;           /* The 36 of 1.36; 0 unless an API server has named its version. */
};

/* For those who need more of a pod than a snapshot keeps. The message has a name and a namespace, and is borrowed. */
struct pod_visitor {
    void (*visit)(void *context, const Pod *pod);
    void *context;
};

void snapshot_free(struct snapshot *snapshot);
/* Frees the index of names. Nothing may be put or found afterwards. */
void snapshot_seal(struct snapshot *snapshot);

/* Takes over the reference. True if it replaces an object of the same name. */
bool snapshot_put(struct snapshot *snapshot, const struct object *object);
/* `ns` is NULL for kinds without namespaces. The strings need not be atoms. */
const void *snapshot_find(const struct snapshot *snapshot, enum kind kind, const char *ns, const char *name);

#define snapshot_for_each(type, item, snapshot, kind)                                               \
    for (uint32_t item##_index = 0; item##_index < (snapshot)->objects[kind].count; item##_index++) \
        for (const type *item = (const type *)(snapshot)->objects[kind].items[item##_index]; item; item = NULL)

/* A sandbox that holds the snapshot. The caller owns it. */
struct sandbox *snapshot_open_sandbox(const struct snapshot *snapshot, const struct config *config);
/* Gives a sandbox that has seen nothing yet its first list of each kind. */
void snapshot_list(const struct snapshot *snapshot, struct sandbox *sandbox);
/* Adds or replaces the sandbox's objects. */
void snapshot_load(const struct snapshot *snapshot, struct sandbox *sandbox);

/* Gives each DaemonSet a pending pod on each node that should have one and does not. */
void snapshot_add_daemon_pods(struct snapshot *snapshot);
/* Adds one such pod beside any that the node has, and lends it. NULL if there is no such node, or it should have none.
 */
const struct pod *snapshot_add_daemon_pod(struct snapshot *snapshot, const struct pod *sample, const char *node_name);

/* what_if.h: changes to a snapshot, ahead of a simulation. */
#pragma once
#include "snapshot/snapshot.h"

/* Fills an empty snapshot with references to the same objects, in the same places. */
void what_if_copy_snapshot(struct snapshot *to, const struct snapshot *from);

struct added_node {
    const char *model, *name; /* Atoms, which the snapshot's nodes hold. */
};

typedef VEC(struct added_node) added_nodes;

/* "NODE=N": N more nodes like that one when it had just joined. They are appended to `added`. */
int what_if_add_nodes(struct snapshot *snapshot, const char *request, added_nodes *added, struct error *err);
/* Gives those nodes their models' static pods, and the pods of DaemonSets that the snapshot lacks. */
int what_if_copy_node_pods(struct snapshot *snapshot, const added_nodes *added, struct error *err);
/* Cordons the node of that name, or else those that the selector matches. */
int what_if_cordon(struct snapshot *snapshot, const char *target, struct map *drained, struct error *err);

enum pod_fate {
    POD_STAYS,
    POD_MOVES,
    POD_MOVES_TO_FREE_ROOM, /* It preempts nobody. */
    POD_ENDS
};

/* Makes the pods that move pending again. DaemonSet pods and static pods stay, and `fate_of` is asked about the others
 * that have a node. `origins` gets the node of each, as an atom that `arena` holds, by its place in the snapshot. */
void what_if_displace(struct snapshot *snapshot, enum pod_fate (*fate_of)(const struct pod *pod, const void *context),
                      const void *context, struct map *origins, struct arena *arena);

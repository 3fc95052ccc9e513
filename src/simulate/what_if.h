/* what_if.h: changes to a snapshot, ahead of a simulation. */
#pragma once
#include "snapshot/snapshot.h"

/* "NODE=N": N more nodes like that one, empty and not cordoned. */
int what_if_add_nodes(struct snapshot *snapshot, const char *request, struct error *err);
/* Cordons the node of that name, or else those that the selector matches. */
int what_if_cordon(struct snapshot *snapshot, const char *target, struct map *drained, struct error *err);

/* Makes the movable pods of the `drained` nodes pending again; with NULL, those of all nodes. DaemonSet pods and static
 * pods stay. `origins` gets the node of each, as an atom that `arena` holds, by the pod's place in the snapshot. */
void what_if_displace(struct snapshot *snapshot, const struct map *drained, struct map *origins, struct arena *arena);

/* node_pods.h: the pods that a new node would get, going by those of another node. */
#pragma once
#include "snapshot/limits.h"

/* The static pods, and one pod of each DaemonSet that the snapshot lacks, on the node whose name is that atom. They are
 * borrowed, and the caller frees the list. */
object_list snapshot_node_pods(const struct snapshot *snapshot, const char *node_name);
/* Adds a pod like one of those for `node`, if it would run there. `total` counts it first. */
int snapshot_copy_node_pod(struct snapshot *snapshot, const struct pod *model, const struct node *node,
                           struct snapshot_size *total, struct error *err);

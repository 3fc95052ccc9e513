/* limits.h: how large a snapshot may get. Whatever expands is counted before any of it is made. */
#pragma once
#include "snapshot/snapshot.h"

enum {
    SNAPSHOT_MOST_PODS = 2000000,
    SNAPSHOT_MOST_NODES = 100000,
    SNAPSHOT_MOST_OBJECTS = 4000000,
    SNAPSHOT_MOST_COPIED_MIB = 4096
};

struct snapshot_size {
    int64_t pods, nodes;
    int64_t objects;      /* Of all kinds. */
    int64_t copied_bytes; /* Of templates and labels, of which each new pod or node may need a copy. */
};

/* Without `copied_bytes`. */
struct snapshot_size snapshot_size_of(const struct snapshot *snapshot);
/* How many more of `each` the limits allow. */
int64_t snapshot_size_room(struct snapshot_size total, struct snapshot_size each);
/* Adds `count` times `each`, or else fails with "SUBJECT takes the pods past the limit of N" or the like. */
int snapshot_size_add(struct snapshot_size *total, struct snapshot_size each, int64_t count, const char *subject,
                      struct error *err);

/* Adds what snapshot_add_daemon_pods() would, with the pods' claims. */
int snapshot_count_daemon_pods(const struct snapshot *snapshot, struct snapshot_size *total, struct error *err);

/* trial.h: what-ifs on the live cache. A trial moves pods, with every sum and count, and tells no listener.
 * Roll it back or commit it before anything else changes the cache. Trials may nest. */
#pragma once
#include "cache/cache.h"

struct trial_step {
    struct pod_info *entry;
    struct node_info *node;
    bool added;
};

/* Start one as { .cache = cache }. */
struct trial {
    struct cache *cache;
    VEC(struct trial_step) steps;
};

/* The pod must have no node, and the node must exist. */
void trial_add(struct trial *trial, struct pod_info *entry, struct node_info *node);
void trial_remove(struct trial *trial, struct pod_info *entry);

/* Takes back the last step, and returns it. */
struct trial_step trial_undo(struct trial *trial);
/* Both end the trial. Committing assumes the pods that it added; pods that it removed return, since only the API
 * server can take a pod away. */
void trial_roll_back(struct trial *trial);
void trial_commit(struct trial *trial);

/* diagnosis.h: a scheduling cycle that places nothing, and tells all that it found. The pod must be waiting in the
 * scheduler's queue. */
#pragma once
#include "framework/scheduler.h"

struct node_finding {
    struct node_info *node;
    bool fits;
    struct obstacles obstacles;
    int64_t *scores; /* If it fits: weighted, and parallel to the diagnosis's `scorers`. */
    int64_t total;
};

struct planned_place {
    const struct pod_info *entry;
    const struct node_info *node;
};

/* It lives in the arena given to scheduler_diagnose(), and points into the cache. */
struct diagnosis {
    const char *profile;
    const char *gate;          /* Why the pod may not be tried yet, or NULL. */
    struct obstacles refusals; /* What rules out every node at once, such as a missing claim. */
    enum refusal_code code;
    struct node_finding *nodes; /* By name. */
    size_t n_nodes, n_fitting;
    const char *scorers[QUEUE_MAX_PLUGINS];
    size_t n_scorers;
    const struct node_info *choice; /* NULL if no node fits, or its gang keeps it from one. */

    const char *gang_refusal;      /* Why its gang cannot start, or NULL. */
    struct planned_place *planned; /* The members with which it would start. */
    size_t n_planned;
    const char *left_out; /* If the pod is not among them: why it cannot follow, or NULL. */
};

struct diagnosis *scheduler_diagnose(struct scheduler *scheduler, struct pod_info *entry, struct arena *arena);
/* Whether it fits that node, and its gang, if it has to wait for one, starts with room for it. */
bool scheduler_would_fit(struct scheduler *scheduler, struct pod_info *entry, const struct node_info *node);

enum prospect {
    PROSPECT_PLACED,
    PROSPECT_PENDING,
    PROSPECT_UNKNOWN /* One slice of work did not tell, or a plugin failed. */
};

/* What an attempt at the pod would come to, without evictions: `note` is called for it, and for each member that would
 * be tried with it. The event loop may wait for it. */
void scheduler_find_prospects(struct scheduler *scheduler, struct pod_info *entry,
                              void (*note)(void *context, const struct pod_info *entry, enum prospect prospect),
                              void *context);
/* Whether its profile has the plugin of that name at PreFilter. */
bool scheduler_filters_with(const struct pod_info *entry, const char *plugin_name);
/* For a pod or gang that fits nowhere: what its condition would say. PostFilter really runs, so the driver
 * gets the actions against any victims, and the pod is nominated. */
struct refusal scheduler_refuse(struct scheduler *scheduler, struct pod_info *entry, struct arena *arena);
/* Gives the waiting pods the holds that a running scheduler would have given them, and places and evicts nobody. It is
 * for the pods that name a profile, or `scheduler_name`, an atom that may be NULL. */
void scheduler_plan_holds(struct scheduler *scheduler, const char *scheduler_name);
/* Makes a real attempt at a pod that is not gated, ahead of its turn. */
void scheduler_attempt_now(struct scheduler *scheduler, struct pod_info *entry);
/* Of two waiting pods of one quota, whether the first would be tried first. One that is gated comes last. */
bool scheduler_serves_before(const struct scheduler *scheduler, const struct pod_info *a, const struct pod_info *b);
/* Why the pod is still waiting, as far as the scheduler knows; NULL if it has not been tried. */
const char *scheduler_pending_message(const struct pod_info *entry);
/* The same in its parts. Its `cause` is NULL if the pod is gated too. */
struct refusal scheduler_pending_refusal(const struct pod_info *entry);

/* consolidation.h: emptying one node at a time, by moves whose destinations are reserved. Times are steady. */
#pragma once
#include "framework/cycle.h"
#include "moves/plan.h"

struct consolidation_args {
    int64_t after, move_timeout;
    int64_t spare; /* A percentage. */
    bool is_dry_run;
};

enum step_result {
    STEP_EMPTIED,
    STEP_STOPPED, /* For pending pods, or because the plan no longer holds. */
    STEP_FAILED,
    STEP_DRY_RUN,
    STEP_RESULTS
};

struct planned_move {
    const struct pod *pod; /* A reference. */
    const char *from, *to; /* Atoms. */
};

/* The moves that empty one node. */
struct step {
    struct arena arena;
    const char *node;
    const char *waiting_uid; /* Of the pod that it makes room for, or NULL. */
    const struct consolidation_args *args;
    struct planned_move *moves;
    size_t n_moves, next;

    /* Of the next move. */
    int64_t deadline;
    bool is_evicting;
    struct action *eviction;     /* In flight. */
    const char *refusal;         /* The server's. */
    struct pod_info stand_in;    /* Has the reservation until the replacement comes. */
    const char *replacement_uid; /* NULL until then. */
};

struct consolidation {
    struct cache *cache;
    struct step *step; /* NULL between steps. */
    /* The keys of these are hashes of nodes' names, and of pods' uids. The values are times. */
    struct map removable_since, emptied, moved;
    struct arena round_arena;
    const char **round; /* The names of the nodes that this round has yet to try, the cheapest last. */
    size_t n_left;
    const char *waiting_uid; /* The pod that this round is for, or NULL. */
    uint64_t served;         /* The hash of the uid of the last pod for which a node was emptied, */
    int64_t served_at;       /* and when. */
    int64_t resumes_at;
    unsigned n_failures; /* In a row. */
    uint64_t n_steps[STEP_RESULTS], n_evictions;
};

/* ---- survey.c */

/* Tries nodes for one slice, and may begin a step. */
void survey_advance(struct plugin_run *self);
/* `run` is the plugin's, in the profile of the pods whose node is being emptied. */
bool pod_may_be_moved(const struct plugin_run *self, const struct pod *pod);
/* The first that a scheduler has found no node for, by priority and age; NULL if there is none. */
struct pod_info *find_unschedulable_pod(struct cache *cache);

/* ---- step.c */

/* `waiting` may be NULL. */
void step_begin(struct plugin_run *self, const struct move_plan *plan, const struct pod *waiting);
void step_advance(struct plugin_run *self);
/* A pod has come to the queue. */
void step_note_pod(struct plugin_run *self, const struct pod *pod);
/* A pod has lost its reservation. */
void step_note_release(struct plugin_run *self, const struct pod *pod);
void step_destroy(struct cache *cache, struct step *step);

static inline int64_t time_in(const struct map *times, const char *name)
{
    return (intptr_t)map_get(times, hash_string(name));
}

static inline void set_time_in(struct map *times, const char *name, int64_t time)
{
    map_put(times, hash_string(name), (void *)(intptr_t)(time > 0 ? time : 1));
}

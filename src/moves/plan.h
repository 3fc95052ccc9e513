/* plan.h: which nodes can be emptied, and by which moves. It works in a trial, and leaves the cache as it was. */
#pragma once
#include "cache/drain_blockers.h"
#include "framework/scheduler.h"

struct move_rules {
    struct bitset candidates;   /* The nodes that may go. */
    struct bitset destinations; /* Of these, only healthy nodes take pods. */
    const double *prices;       /* By slot. With NULL, a node is worth its size. */
    double spare;               /* The fraction of each resource that must stay free on the nodes that remain. */
    size_t most_moves;
    int64_t swap_work; /* The budget for swaps. */
    blocker_set lifted;
    blocker_set (*further_blockers)(const void *context, const struct pod *pod); /* Those that the cache cannot see. */
    const void *context;
    bool is_for_report; /* So it also lists the nodes that are no candidates, and makes estimates. */
};

struct move {
    const struct pod *pod;
    const struct node_info *from, *to;
};

struct freed_node {
    const struct node_info *node;
    size_t n_moves; /* It is empty after the first so many moves of the plan. */
};

struct kept_node {
    const struct node_info *node;
    const char *cause; /* A blocker's name, or one of these. */
    const char *reason;
};

#define KEPT_NO_ROOM "NoRoom"
#define KEPT_NO_ORDER "NoOrder"
#define KEPT_SPARE "Spare"
#define KEPT_MAX_MOVES "MaxMoves"
#define KEPT_NOT_A_CANDIDATE "NotACandidate"

typedef VEC(const struct node_info *) node_list;

/* It points into the cache. A zeroed struct is empty. */
struct move_plan {
    VEC(struct move) moves; /* Each has room when its turn comes. */
    VEC(struct freed_node) freed;
    VEC(struct kept_node) kept;             /* By name. */
    node_list freed_without[BLOCKER_COUNT]; /* An estimate of the further nodes that could go if one were lifted. */
    struct arena arena;
};

/* The scheduler must serve the pods that may move. Those that are only assumed keep room somewhere, and need no move.
 */
void move_plan_make(struct move_plan *plan, struct scheduler *scheduler, const struct move_rules *rules);
void move_plan_free(struct move_plan *plan);

/* layout.h: the placement that a search for moves works on, and the search's parts. */
#pragma once
#include "framework/replacement.h"
#include "moves/plan.h"

enum {
    MOST_MEASURED = 8 /* Resources that count towards size. The filters check all of them. */
};

/* A placed pod that does not go with its node. */
struct movable {
    struct pod_info *entry;
    struct node_info *origin;
    struct node_info *destination; /* Where the search has left it. */
    int64_t amounts[MOST_MEASURED];
    double size;
    blocker_set blockers;
    bool is_being_ordered;
    struct arena devices; /* Keeps those of its replacement taken. */
};

typedef VEC(struct movable *) movable_list;

struct layout {
    struct scheduler *scheduler;
    struct cache *cache;
    struct move_rules rules;
    struct trial trial;
    struct map movables; /* By entry. */
    size_t n_moves;
    struct bitset open; /* The nodes that may take pods. */

    /* Size is a weighted sum of resources, mostly of the scarcest. */
    const struct column *columns[MOST_MEASURED];
    double weights[MOST_MEASURED];
    size_t n_columns;
    double *room; /* By slot. */

    int64_t swap_work_left;
    uint32_t swap_cursor;
    struct arena arena, scratch;
};

/* ---- layout.c */

void layout_init(struct layout *layout, struct scheduler *scheduler, const struct move_rules *rules);
/* Rolls the trial back. */
void layout_free(struct layout *layout);
/* NULL for a pod that goes with its node. */
struct movable *layout_movable(struct layout *layout, struct pod_info *entry);
/* The caller frees the list. */
movable_list layout_movables_on(struct layout *layout, const struct node_info *node);
/* The one to move first comes last. */
void movables_sort(movable_list *pods);
double layout_node_size(const struct layout *layout, const struct node_info *node);

void layout_lift(struct layout *layout, struct movable *pod);
/* For a node that layout_filter() has passed. False if no devices could be chosen after all. */
bool layout_put(struct layout *layout, struct movable *pod, struct node_info *node);
bool layout_put_if_it_fits(struct layout *layout, struct movable *pod, struct node_info *node);
void layout_undo_to(struct layout *layout, size_t n_steps);

/* For a lifted pod. The result lasts until the next call. */
const struct filter_result *layout_filter(struct layout *layout, const struct movable *pod, struct bitset nodes);
/* NULL if there is none. */
struct node_info *layout_fullest(const struct layout *layout, struct bitset nodes);

/* A pod that is still waiting can be planned for anywhere. */
static inline bool movable_is_running(const struct movable *pod)
{
    return pod->entry->pod->node_name != NULL;
}

/* Whether taking it off its node adds a move. */
static inline bool movable_costs_a_move(const struct movable *pod)
{
    return pod->entry->node == pod->origin && movable_is_running(pod);
}

/* ---- drain.c */

/* Finds other nodes for the pods of one that is no longer open. If it fails, it says why in `scratch`, and the caller
 * undoes the trial. */
const char *layout_drain(struct layout *layout, const struct node_info *node, bool may_swap);

/* ---- swaps.c */

/* Puts a lifted pod on one of `nodes` in place of one or two that together are smaller, and adds those to `lifted`. */
bool layout_swap_in(struct layout *layout, struct movable *pod, struct bitset nodes, movable_list *lifted);

/* ---- order.c */

/* Goes back to the start, and makes the moves one at a time, node by node. That fills in the plan's moves and its freed
 * nodes; a node whose moves cannot be made is kept. */
void layout_order_moves(struct layout *layout, node_list drained, struct move_plan *plan);

/* replacement.h: where the pod that would replace a placed one could go. A trial must have taken that one off its node.
 * The replacement shares the pod's named claims, and gets new ones where the pod has claims of its own. */
#pragma once
#include "framework/cycle.h"

/* The filters' result for those nodes, in `arena`. Its `error` is set if they gave no answer. */
const struct filter_result *replacement_filter(struct scheduler *scheduler, struct pod_info *entry, struct bitset nodes,
                                               struct arena *arena);
bool replacement_fits(struct scheduler *scheduler, struct pod_info *entry, const struct node_info *node);

/* What the profile makes of one node. */
struct node_rank {
    const char *problem;     /* In `arena`: why the filters reject it, or why they or the scores failed. Else NULL. */
    const char *rejected_by; /* The plugin's name, if they reject it. */
    uint32_t n_feasible;
    uint32_t n_better; /* Feasible nodes with a higher score. */
};

struct node_rank replacement_rank(struct scheduler *scheduler, struct pod_info *entry, const struct node_info *node,
                                  struct arena *arena);

/* Chooses its devices on that node. They count as taken until `arena` is reset. False if the node does not take it. */
bool replacement_reserve_devices(struct scheduler *scheduler, struct pod_info *entry, struct node_info *node,
                                 struct arena *arena);

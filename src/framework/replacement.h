/* replacement.h: where the pod that would replace a placed one could go. A trial must have taken that one off its node.
 */
#pragma once
#include "framework/cycle.h"

/* The filters' result for those nodes, in `arena`. Its `error` is set if they gave no answer. */
const struct filter_result *replacement_filter(struct scheduler *scheduler, struct pod_info *entry, struct bitset nodes,
                                               struct arena *arena);

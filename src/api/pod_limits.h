/* pod_limits.h: the lists of a pod that cost a pass over the nodes or the pods for each item, and so have a limit.
 * A pod past one is never placed. If it is running, it is charged and its rules are honoured like any other's. */
#pragma once
#include "api/node_rules.h"
#include "api/resources.h"

/* "more than 256 resource names" or the like, in `scratch`; NULL if the pod is within every limit. */
const char *pod_exceeded_limit(const PodSpec *spec, const struct requests *requests, const struct node_rules *rules,
                               struct arena *scratch);

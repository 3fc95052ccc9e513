#include "api/node.h"
#include "api/pod.h"
#include "api/priority_class.h"

const struct kind_info *kind_info(enum kind kind)
{
    /* A pod that finishes leaves the selection, and so arrives as a deletion. */
    static const char unfinished[] = "status.phase!=Succeeded,status.phase!=Failed";
    static const struct kind_info kinds[KIND_COUNT] = {
        [KIND_POD] = { "Pod", "", "v1", "pods", true, unfinished, &pod__descriptor, sizeof(struct pod), NULL },
        [KIND_NODE] = { "Node", "", "v1", "nodes", false, NULL, &node__descriptor, sizeof(struct node), node_convert },
        [KIND_PRIORITY_CLASS] = { "PriorityClass", "scheduling.k8s.io", "v1", "priorityclasses", false, NULL,
                                  &priority_class__descriptor, sizeof(struct priority_class), priority_class_convert },
    };
    return &kinds[kind];
}

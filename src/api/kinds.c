#include "api/node.h"
#include "api/pod.h"
#include "api/priority_class.h"
#include "api/selecting.h"

const struct kind_info *kind_info(enum kind kind)
{
    /* A pod that finishes leaves the selection, and so arrives as a deletion. */
    static const char unfinished[] = "status.phase!=Succeeded,status.phase!=Failed";
    static const struct kind_info kinds[KIND_COUNT] = {
        [KIND_POD] = { "Pod", "", "v1", "pods", true, unfinished, &pod__descriptor, sizeof(struct pod), NULL },
        [KIND_NODE] = { "Node", "", "v1", "nodes", false, NULL, &node__descriptor, sizeof(struct node), node_convert },
        [KIND_PRIORITY_CLASS] = { "PriorityClass", "scheduling.k8s.io", "v1", "priorityclasses", false, NULL,
                                  &priority_class__descriptor, sizeof(struct priority_class), priority_class_convert },
        [KIND_NAMESPACE] = { "Namespace", "", "v1", "namespaces", false, NULL, &any_object__descriptor,
                             sizeof(struct object), NULL },
        [KIND_SERVICE] = { "Service", "", "v1", "services", true, NULL, &plain_selecting__descriptor,
                           sizeof(struct selecting_object), selecting_convert_plain },
        [KIND_REPLICATION_CONTROLLER] = { "ReplicationController", "", "v1", "replicationcontrollers", true, NULL,
                                          &plain_selecting__descriptor, sizeof(struct selecting_object),
                                          selecting_convert_plain },
        [KIND_REPLICA_SET] = { "ReplicaSet", "apps", "v1", "replicasets", true, NULL, &selecting__descriptor,
                               sizeof(struct selecting_object), selecting_convert },
        [KIND_STATEFUL_SET] = { "StatefulSet", "apps", "v1", "statefulsets", true, NULL, &selecting__descriptor,
                                sizeof(struct selecting_object), selecting_convert },
        [KIND_DISRUPTION_BUDGET] = { "PodDisruptionBudget", "policy", "v1", "poddisruptionbudgets", true, NULL,
                                     &pod_disruption_budget__descriptor, sizeof(struct disruption_budget),
                                     disruption_budget_convert },
    };
    return &kinds[kind];
}

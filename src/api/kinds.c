#include "api/daemon_set.h"
#include "api/gangs/native.h"
#include "api/gangs/volcano.h"
#include "api/job.h"
#include "api/node.h"
#include "api/pod.h"
#include "api/priority_class.h"
#include "api/queue.h"
#include "api/quota.h"
#include "api/selecting.h"
#include "api/storage.h"

#define NAMED(kind, api_group, plural, wire, type)                                              \
    .name = (kind), .group = (api_group), .resource = (plural), .message = &wire##__descriptor, \
    .size = sizeof(struct type)
#define CLUSTER_WIDE(...) NAMED(__VA_ARGS__), .versions = { "v1" }
#define NAMESPACED(...) CLUSTER_WIDE(__VA_ARGS__), .namespaced = true
#define CUSTOM(...) \
    NAMED(__VA_ARGS__), .versions = { "v1alpha1" }, .namespaced = true, .is_json = true, .is_custom = true

#define NATIVE(kind, plural, wire, type) \
    NAMED(kind, "scheduling.k8s.io", plural, wire, type), .namespaced = true, .is_json = true, .is_optional = true

#define VOLCANO(kind, plural, type)                                                                       \
    NAMED(kind, "scheduling.volcano.sh", plural, type, type), .versions = { "v1beta1" }, .is_json = true, \
                                                              .is_custom = true

#define STORAGE "storage.k8s.io"
#define RESOURCE "resource.k8s.io"
#define FINISHED_PHASES "status.phase!=Pending,status.phase!=Running,status.phase!=Unknown"
#define SCHEDULER_PLUGINS "scheduling.x-k8s.io"

static const struct kind_info kinds[KIND_COUNT] = {
    /* A pod that finishes leaves the selection, and so arrives as a deletion. */
    [KIND_POD] = { NAMESPACED("Pod", "", "pods", pod, pod),
                   .field_selector = "status.phase!=Succeeded,status.phase!=Failed" },
    [KIND_NODE] = { CLUSTER_WIDE("Node", "", "nodes", node, node), .convert = node_convert },
    [KIND_PRIORITY_CLASS] = { CLUSTER_WIDE("PriorityClass", "scheduling.k8s.io", "priorityclasses", priority_class,
                                           priority_class),
                              .convert = priority_class_convert },
    [KIND_NAMESPACE] = { CLUSTER_WIDE("Namespace", "", "namespaces", any_object, object) },
    [KIND_SERVICE] = { NAMESPACED("Service", "", "services", plain_selecting, selecting_object),
                       .convert = selecting_convert_plain },
    [KIND_REPLICATION_CONTROLLER] = { NAMESPACED("ReplicationController", "", "replicationcontrollers", plain_selecting,
                                                 selecting_object),
                                      .convert = selecting_convert_plain },
    [KIND_REPLICA_SET] = { NAMESPACED("ReplicaSet", "apps", "replicasets", selecting, selecting_object),
                           .convert = selecting_convert },
    [KIND_STATEFUL_SET] = { NAMESPACED("StatefulSet", "apps", "statefulsets", selecting, selecting_object),
                            .convert = selecting_convert },
    [KIND_DAEMON_SET] = { NAMESPACED("DaemonSet", "apps", "daemonsets", daemon_set, daemon_set),
                          .convert = daemon_set_convert },
    [KIND_JOB] = { NAMESPACED("Job", "batch", "jobs", job, job), .is_dispensable = true, .convert = job_convert },
    [KIND_DISRUPTION_BUDGET] = { NAMESPACED("PodDisruptionBudget", "policy", "poddisruptionbudgets",
                                            pod_disruption_budget, disruption_budget),
                                 .convert = disruption_budget_convert },
    [KIND_LIMIT_RANGE] = { NAMESPACED("LimitRange", "", "limitranges", limit_range, verbatim_object),
                           .convert = verbatim_convert },
    [KIND_RUNTIME_CLASS] = { CLUSTER_WIDE("RuntimeClass", "node.k8s.io", "runtimeclasses", runtime_class,
                                          verbatim_object),
                             .convert = verbatim_convert },
    [KIND_VOLUME_CLAIM] = { NAMESPACED("PersistentVolumeClaim", "", "persistentvolumeclaims", persistent_volume_claim,
                                       volume_claim),
                            .convert = volume_claim_convert },
    [KIND_VOLUME] = { CLUSTER_WIDE("PersistentVolume", "", "persistentvolumes", persistent_volume, volume),
                      .convert = volume_convert, .group_of = volume_group },
    [KIND_STORAGE_CLASS] = { CLUSTER_WIDE("StorageClass", STORAGE, "storageclasses", storage_class, storage_class),
                             .convert = storage_class_convert },
    [KIND_CSI_NODE] = { CLUSTER_WIDE("CSINode", STORAGE, "csinodes", csi_node, csi_node), .convert = csi_node_convert },
    [KIND_CSI_DRIVER] = { CLUSTER_WIDE("CSIDriver", STORAGE, "csidrivers", csi_driver, csi_driver),
                          .convert = csi_driver_convert },
    [KIND_STORAGE_CAPACITY] = { NAMESPACED("CSIStorageCapacity", STORAGE, "csistoragecapacities", csi_storage_capacity,
                                           storage_capacity),
                                .convert = storage_capacity_convert, .group_of = storage_capacity_group },
    [KIND_VOLUME_ATTACHMENT] = { CLUSTER_WIDE("VolumeAttachment", STORAGE, "volumeattachments", volume_attachment,
                                              volume_attachment),
                                 .convert = volume_attachment_convert, .group_of = volume_attachment_group },
    [KIND_DEVICE_CLASS] = { CLUSTER_WIDE("DeviceClass", RESOURCE, "deviceclasses", device_class, device_class),
                            .is_optional = true, .convert = device_class_convert, .group_of = device_class_group },
    [KIND_RESOURCE_SLICE] = { CLUSTER_WIDE("ResourceSlice", RESOURCE, "resourceslices", resource_slice, resource_slice),
                              .is_optional = true, .convert = resource_slice_convert },
    [KIND_RESOURCE_CLAIM] = { NAMESPACED("ResourceClaim", RESOURCE, "resourceclaims", resource_claim, resource_claim),
                              .is_optional = true, .convert = resource_claim_convert,
                              .group_of = resource_claim_group },
    [KIND_CLAIM_TEMPLATE] = { NAMESPACED("ResourceClaimTemplate", RESOURCE, "resourceclaimtemplates",
                                         resource_claim_template, verbatim_object),
                              .is_optional = true, .convert = verbatim_convert },
    [KIND_DEVICE_TAINT_RULE] = { NAMED("DeviceTaintRule", RESOURCE, "devicetaintrules", device_taint_rule,
                                       device_taint_rule),
                                 .versions = { "v1", "v1beta2", "v1alpha3" }, .is_optional = true,
                                 .is_empty_if_absent = true, .convert = device_taint_rule_convert },
    [KIND_NATIVE_POD_GROUP] = { NATIVE("PodGroup", "podgroups", native_pod_group, native_pod_group),
                                .versions = { "v1beta1", "v1alpha3", "v1alpha2" },
                                .alias = "podgroups.scheduling.k8s.io", .convert = native_pod_group_convert },
    /* From v1alpha2 on it is only a template for controllers. */
    [KIND_NATIVE_WORKLOAD] = { NATIVE("Workload", "workloads", native_workload, native_workload),
                               .versions = { "v1alpha1" }, .alias = "workloads.scheduling.k8s.io",
                               .convert = native_workload_convert },
    [KIND_LEADER_WORKER_SET] = { NAMESPACED("LeaderWorkerSet", "leaderworkerset.x-k8s.io", "leaderworkersets",
                                            leader_worker_set, gang_object),
                                 .is_json = true, .is_custom = true, .is_optional = true,
                                 .convert = leader_worker_set_convert },
    [KIND_POD_GROUP] = { CUSTOM("PodGroup", SCHEDULER_PLUGINS, "podgroups", pod_group, pod_group),
                         .convert = pod_group_convert },
    [KIND_ELASTIC_QUOTA] = { CUSTOM("ElasticQuota", SCHEDULER_PLUGINS, "elasticquotas", elastic_quota, elastic_quota),
                             .convert = elastic_quota_convert, .group_of = elastic_quota_group },
    [KIND_VOLCANO_POD_GROUP] = { VOLCANO("PodGroup", "podgroups", volcano_pod_group), .namespaced = true,
                                 .alias = "podgroups.scheduling.volcano.sh", .convert = volcano_pod_group_convert,
                                 .group_of = volcano_pod_group_queue },
    [KIND_QUEUE] = { VOLCANO("Queue", "queues", volcano_queue), .convert = volcano_queue_convert },
    [KIND_HYPER_NODE] = { NAMED("HyperNode", "topology.volcano.sh", "hypernodes", hyper_node, hyper_node),
                          .versions = { "v1alpha1" }, .is_json = true, .is_custom = true,
                          .convert = hyper_node_convert },
    /* A search by name finds KIND_POD first. */
    [KIND_FINISHED_MEMBER] = { NAMESPACED("Pod", "", "pods", pod, finished_member), .alias = "finished-pods",
                               .field_selector = FINISHED_PHASES, .label_selector = LABEL_POD_GROUP,
                               .convert = finished_member_convert, .group_of = finished_member_group },
    [KIND_FINISHED_BY_LABEL] = { NAMESPACED("Pod", "", "pods", pod, finished_member), .alias = "finished-labelled-pods",
                                 .field_selector = FINISHED_PHASES, .label_selector = LABEL_GANG_NAME,
                                 .convert = finished_member_convert, .group_of = finished_member_group },
    [KIND_FINISHED_OTHER] = { NAMESPACED("Pod", "", "pods", pod, finished_member), .alias = "all-finished-pods",
                              .field_selector = FINISHED_PHASES, .convert = finished_member_convert,
                              .group_of = finished_member_group },
};

const struct kind_info *kind_info(enum kind kind)
{
    return &kinds[kind];
}

const char *kind_title(enum kind kind)
{
    return kinds[kind].alias ? kinds[kind].alias : kinds[kind].resource;
}

char *kind_describe_absence(enum kind kind)
{
    const struct kind_info *info = &kinds[kind];
    if (info->versions[1])
        return xasprintf("the API server does not serve %s in %s", info->resource, info->group);
    return xasprintf("the API server does not serve %s in %s%s%s", info->resource, info->group, *info->group ? "/" : "",
                     info->versions[0]);
}

/* volume_rig.h: claims and volumes on the rig, all of the class k. */
#pragma once
#include "api/storage.h"
#include "core/teams.h"

#define MOUNT(claim) "{persistentVolumeClaim: {claimName: " claim "}}"
#define USES(claim) "volumes: [" MOUNT(claim) "]"
#define USES_BOTH "volumes: [" MOUNT("data") ", " MOUNT("more") "]"
#define BY_FIELD(operator, node)                                                                   \
    "nodeAffinity: {required: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: " \
    operator", values: [" node "]}]}]}}"
#define BOUND "pv.kubernetes.io/bind-completed: 'yes'"
#define ON(node)                                                                                                     \
    "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, " \
    "values: [" node "]}]}]}}"
#define IN_EAST "nodeSelector: {" LABEL_ZONE ": east}"
#define NO_VOLUMES "didn't find available persistent volumes to bind"

static inline void put_claim(struct rig *rig, const char *name, const char *annotations, const char *spec)
{
    rig_put(rig, KIND_VOLUME_CLAIM,
            "{metadata: {name: %s, uid: %s-uid, resourceVersion: '%u', annotations: {%s}}, spec: {storageClassName: k, "
            "resources: {requests: {storage: 2}}, %s}}",
            name, name, ++rig->version, annotations, spec);
}

static inline void put_volume(struct rig *rig, const char *name, int size, const char *spec)
{
    rig_put(rig, KIND_VOLUME,
            "{metadata: {name: %s, resourceVersion: '%u'}, spec: {storageClassName: k, capacity: {storage: %d}, %s}, "
            "status: {phase: Available}}",
            name, ++rig->version, size, spec);
}

static inline struct rig *two_nodes(const char *class)
{
    struct rig *rig = rig_create("pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: 60}}]");
    rig_node(rig, "a", "cpu: 4", LABEL_ZONE ": east", "");
    rig_node(rig, "b", "cpu: 4", LABEL_ZONE ": west", "");
    rig_put(rig, KIND_STORAGE_CLASS, "{metadata: {name: k}, volumeBindingMode: WaitForFirstConsumer, %s}", class);
    put_claim(rig, "data", "", "");
    return rig;
}

static inline struct stored_pod *settled_pod(struct rig *rig, const char *name, const char *spec)
{
    struct stored_pod *pod = rig_pod(rig, name, "cpu: 1", "", spec);
    rig_settle(rig);
    return pod;
}

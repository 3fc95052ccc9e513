/* node_features.h: what a kubelet declares that it can do, as far as a pod can need it. Sets are of 1 << feature. */
#pragma once
#include "api/schema.h"

enum node_feature {
    FEATURE_RESTART_ALL_CONTAINERS,
    FEATURE_HOST_NETWORK_IN_USER_NAMESPACE,
    FEATURE_BIND_MOUNT_OPTIONS,
    FEATURE_COUNT
};

const char *node_feature_name(enum node_feature feature);
unsigned node_features_declared(const NodeStatus *status);
unsigned node_features_needed(const PodSpec *spec);

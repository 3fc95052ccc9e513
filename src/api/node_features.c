#include "api/node_features.h"

#include "base/text.h"

const char *node_feature_name(enum node_feature feature)
{
    static const char *const names[FEATURE_COUNT] = {
        [FEATURE_RESTART_ALL_CONTAINERS] = "RestartAllContainersOnContainerExits",
        [FEATURE_HOST_NETWORK_IN_USER_NAMESPACE] = "UserNamespacesHostNetworkSupport",
        [FEATURE_BIND_MOUNT_OPTIONS] = "VolumeBindMountOptions",
    };
    return names[feature];
}

unsigned node_features_declared(const NodeStatus *status)
{
    unsigned features = 0;
    for (size_t i = 0; i < status->n_declared_features; i++)
        for (enum node_feature feature = 0; feature < FEATURE_COUNT; feature++)
            if (string_equals(status->declared_features[i], node_feature_name(feature)))
                features |= 1U << feature;
    return features;
}

static unsigned needed_by(Container *const *containers, size_t count)
{
    unsigned features = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < containers[i]->n_restart_policy_rules; j++)
            if (string_equals(containers[i]->restart_policy_rules[j]->action, "RestartAllContainers"))
                features |= 1U << FEATURE_RESTART_ALL_CONTAINERS;
        for (size_t j = 0; j < containers[i]->n_volume_mounts; j++)
            if (containers[i]->volume_mounts[j]->n_bind_mount_options > 0)
                features |= 1U << FEATURE_BIND_MOUNT_OPTIONS;
    }
    return features;
}

unsigned node_features_needed(const PodSpec *spec)
{
    bool has_user_namespace = spec->has_host_users && !spec->host_users;
    return needed_by(spec->init_containers, spec->n_init_containers) | needed_by(spec->containers, spec->n_containers) |
           (spec->host_network && has_user_namespace ? 1U << FEATURE_HOST_NETWORK_IN_USER_NAMESPACE : 0);
}

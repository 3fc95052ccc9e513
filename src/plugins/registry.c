#include "plugins/registry.h"

/* Each plugin is the variable ID_plugin in a file of its own.
 *   X(ID, in the default profile, default weight) */
#define PLUGINS(X)                     \
    X(scheduling_gates, true, 0)       \
    X(priority_sort, true, 0)          \
    X(node_unschedulable, true, 0)     \
    X(node_name, true, 0)              \
    X(taint_toleration, true, 3)       \
    X(node_affinity, true, 2)          \
    X(node_ports, true, 0)             \
    X(node_resources_fit, true, 1)     \
    X(volume_restrictions, true, 0)    \
    X(node_volume_limits, true, 0)     \
    X(volume_binding, true, 0)         \
    X(volume_zone, true, 0)            \
    X(pod_topology_spread, true, 2)    \
    X(inter_pod_affinity, true, 2)     \
    X(dynamic_resources, true, 2)      \
    X(node_declared_features, true, 0) \
    X(network_overhead, false, 0)      \
    X(yield, true, 0)                  \
    X(coscheduling, true, 0)           \
    X(capacity_scheduling, true, 0)    \
    X(pod_group_admission, true, 0)    \
    X(default_preemption, true, 0)     \
    X(balanced_allocation, true, 1)    \
    X(image_locality, true, 1)         \
    X(default_binder, true, 0)         \
    X(pod_group_status, true, 0)       \
    X(elastic_quota_status, true, 0)   \
    X(queue_status, true, 0)           \
    X(consolidation, false, 0)         \
    X(resource_packing, false, 1)      \
    X(spread_limit, false, 1)          \
    X(first_fit, false, 1)             \
    X(most_free, false, 1)

#define DECLARE(id, by_default, weight) extern const struct plugin id##_plugin;
#define REGISTER(id, by_default, weight) { &id##_plugin, by_default, weight },

PLUGINS(DECLARE)

const struct registration plugin_registry[] = { PLUGINS(REGISTER){ 0 } };

const struct plugin *plugin_find(const char *name)
{
    for (const struct registration *each = plugin_registry; each->plugin; each++)
        if (string_equals(each->plugin->name, name))
            return each->plugin;
    return NULL;
}

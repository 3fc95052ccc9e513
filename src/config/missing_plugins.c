#include "config/missing_plugins.h"

#include "base/text.h"

#define NO_SCORE "nodes are ranked without it"
#define BY_PRIORITY "PrioritySort orders the queue"

const struct missing_plugin missing_plugins[] = {
    { "NodeResourceTopologyMatch",
      "NUMA zones are not checked, and a kubelet whose topology manager is strict may reject a pod with "
      "TopologyAffinityError",
      NULL },
    { "NetworkOverhead", "nodes are ranked without it, and the pods of an AppGroup stay pending where it is a filter",
      "NetworkOverhead" },
    { "PreemptionToleration",
      "no PriorityClass is exempt from preemption, and only the profile's other plugins preempt", NULL },
    { "CrossNodePreemption", "only the profile's other plugins preempt", NULL },
    { "QOSSort", BY_PRIORITY, "PrioritySort" },
    { "TopologicalSort", BY_PRIORITY, "PrioritySort" },
    { "NodeResourcesAllocatable", NO_SCORE, NULL },
    { "TargetLoadPacking", NO_SCORE, NULL },
    { "LoadVariationRiskBalancing", NO_SCORE, NULL },
    { "LowRiskOverCommitment", NO_SCORE, NULL },
    { "Peaks", NO_SCORE, NULL },
    { "SySched", NO_SCORE, NULL },
    { "PodState", NO_SCORE, NULL },
    { "NodeMetadata", NO_SCORE, NULL },
    { 0 },
};

const struct missing_plugin *missing_plugin_find(const char *name)
{
    for (const struct missing_plugin *each = missing_plugins; each->name; each++)
        if (string_equals(each->name, name))
            return each;
    return NULL;
}

/* NodeDeclaredFeatures: keeps a pod off nodes whose kubelets lack a feature that it uses. */
#include "api/node_features.h"
#include "framework/cycle.h"

static unsigned features_lacking(const struct pod *pod, const struct node *node)
{
    return pod->constraints->node_features & ~node->features;
}

static struct verdict pre_filter(UNUSED struct plugin_run *self, struct cycle *cycle)
{
    return cycle->pod->constraints->node_features ? OK : SKIP;
}

static struct verdict filter(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    return features_lacking(cycle->pod, node->object) ? UNRESOLVABLE("node(s) didn't match Pod's required features")
                                                      : OK;
}

static void describe(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    for (enum node_feature feature = 0; feature < FEATURE_COUNT; feature++) {
        const char *name = node_feature_name(feature);
        if (features_lacking(cycle->pod, node->object) & 1U << feature)
            obstacles_add(obstacles, arena_printf(obstacles->arena, "no feature %s", name),
                          "does not declare the feature %s", name);
    }
}

static bool could_use(UNUSED struct plugin_run *self, const struct pod_info *entry, const struct node_info *node)
{
    return !features_lacking(entry->pod, node->object);
}

static bool queueing_hint(UNUSED struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    return !features_lacking(pod, change->node_after) &&
           (!change->node_before || features_lacking(pod, change->node_before));
}

const struct plugin node_declared_features_plugin = {
    .name = "NodeDeclaredFeatures",
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
    .describe = describe,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_FEATURES,
    .queueing_hint = queueing_hint,
    .could_use = could_use,
};

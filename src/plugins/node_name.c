/* NodeName: a pod that names its node fits no other. */
#include "framework/cycle.h"

static struct verdict pre_filter(UNUSED struct plugin_run *self, struct cycle *cycle)
{
    return cycle->pod->node_name ? OK : SKIP;
}

static struct verdict filter(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    return cycle->pod->node_name == node->name ? OK : UNRESOLVABLE("node(s) didn't match the requested node name");
}

const struct plugin node_name_plugin = {
    .name = "NodeName",
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
    .wakes_on = CHANGE_NODE_ADDED,
};

/* NodeUnschedulable: keeps pods off cordoned nodes, unless they tolerate the cordon's taint. */
#include "base/atom.h"
#include "framework/cycle.h"

#define CORDONED UNRESOLVABLE("node(s) were unschedulable")

static bool tolerates_cordon(const struct pod *pod)
{
    struct taint cordon = { .key = atom_find(TAINT_CORDON), .effect = TAINT_NO_SCHEDULE };
    return tolerates(pod->constraints->tolerations, &cordon);
}

static struct verdict filter(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    return node->object->unschedulable && !tolerates_cordon(cycle->pod) ? CORDONED : OK;
}

static void filter_set(UNUSED struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    if (cycle->cache->index.cordoned.count == 0 || tolerates_cordon(cycle->pod))
        return;
    struct bitset cordoned = cycle_node_set(cycle);
    slot_set_add_to(&cycle->cache->index.cordoned, cordoned);
    filter_result_reject(filtered, cordoned, CORDONED);
}

static void describe(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle, UNUSED const struct node_info *node,
                     struct obstacles *obstacles)
{
    obstacles_add(obstacles, "cordoned", "is cordoned")->remedy.type = REMEDY_UNCORDON;
}

static bool could_use(UNUSED struct plugin_run *self, const struct pod_info *entry, const struct node_info *node)
{
    return !node->object->unschedulable || tolerates_cordon(entry->pod);
}

static bool queueing_hint(UNUSED struct plugin_run *self, UNUSED const struct pod *pod, const struct change *change)
{
    return !change->node_after->unschedulable && (!change->node_before || change->node_before->unschedulable);
}

const struct plugin node_unschedulable_plugin = {
    .name = "NodeUnschedulable",
    .filter = filter,
    .minds_pod = minds_no_pod,
    .describe = describe,
    .filter_set = filter_set,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_TAINTS,
    .queueing_hint = queueing_hint,
    .could_use = could_use,
};

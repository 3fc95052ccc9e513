/* TaintToleration: keeps pods off nodes whose taints they do not tolerate, and steers them from PreferNoSchedule. */
#include "framework/cycle.h"

#define UNTOLERATED UNRESOLVABLE("node(s) had untolerated taint(s)")

static bool repels(const struct node *node, const struct pod *pod)
{
    return taints_first_repelling(node->taints, pod->constraints->tolerations) != NULL;
}

static struct verdict filter(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    cycle->cache->work += (int64_t)node->object->taints->count;
    return repels(node->object, cycle->pod) ? UNTOLERATED : OK;
}

static void filter_set(UNUSED struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    struct bitset tainted = cycle_node_set(cycle);
    cycle->cache->work += cycle->cache->index.taints.count;
    node_index_add_untolerated(&cycle->cache->index, cycle->pod->constraints->tolerations, TAINT_REPELS, tainted);
    filter_result_reject(filtered, tainted, UNTOLERATED);
}

static void describe(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    const struct taints *taints = node->object->taints;
    for (const struct taint *taint = taints->items;
         taint < taints->items + taints->count && !obstacles_are_full(obstacles); taint++) {
        if (!(taint->effect & TAINT_REPELS) || tolerates(cycle->pod->constraints->tolerations, taint))
            continue;
        const char *cause = arena_printf(obstacles->arena, "taint %s", taint_describe(taint, obstacles->arena));
        bool is_cordon = node->object->unschedulable && string_equals(taint->key, TAINT_CORDON);
        obstacles_add(obstacles, is_cordon ? "cordoned" : cause, "has the %s", cause)->remedy =
            (struct remedy){ is_cordon ? REMEDY_UNCORDON : REMEDY_TOLERATE, .taint = is_cordon ? NULL : taint };
    }
}

static bool discourages(const struct taint *taint, const struct pod *pod)
{
    return taint->effect == TAINT_PREFER_NO_SCHEDULE && !tolerates(pod->constraints->tolerations, taint);
}

static int64_t score(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    int64_t count = 0;
    for (size_t i = 0; i < node->object->taints->count; i++)
        count += discourages(&node->object->taints->items[i], cycle->pod);
    return count;
}

static void score_set(UNUSED struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    bool any = false;
    map_for_each (const struct tainted_nodes, tainted, &cycle->cache->index.taints) {
        if (discourages(&tainted->taint, cycle->pod)) {
            slot_set_credit(&tainted->nodes, scores->of, 1);
            any = true;
        }
    }
    if (!any)
        scores_set_uniform(scores, MAX_SCORE);
}

static void split_nodes(UNUSED struct plugin_run *self, struct cycle *cycle, struct node_classes *classes)
{
    map_for_each (const struct tainted_nodes, tainted, &cycle->cache->index.taints) {
        if (!classes->are_too_many && discourages(&tainted->taint, cycle->pod)) {
            slot_set_add_to(&tainted->nodes, node_classes_mark(classes, 1));
            node_classes_split_marked(classes);
        }
    }
}

static void normalize(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle, struct scores *scores)
{
    scores_scale_to_highest(scores);
    scores_reverse(scores);
}

static bool could_use(UNUSED struct plugin_run *self, const struct pod_info *entry, const struct node_info *node)
{
    return !repels(node->object, entry->pod);
}

static bool queueing_hint(UNUSED struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    return !repels(change->node_after, pod) && (!change->node_before || repels(change->node_before, pod));
}

const struct plugin taint_toleration_plugin = {
    .name = "TaintToleration",
    .also_named_at = POINT_BIT(POINT_PRE_SCORE),
    .filter = filter,
    .minds_pod = minds_no_pod,
    .describe = describe,
    .filter_set = filter_set,
    .score = score,
    .score_set = score_set,
    .split_nodes = split_nodes,
    .normalize = normalize,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_TAINTS,
    .queueing_hint = queueing_hint,
    .could_use = could_use,
};

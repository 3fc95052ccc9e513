/* Changes that would pass the filters and still do harm. */
#include "explain/explanation.h"

/* A cordon alone is somebody's choice, which they may take back. */
static bool is_out_of_service(const struct node *node)
{
    const struct taints *taints = node->taints;
    for (const struct taint *taint = taints->items; taint < taints->items + taints->count; taint++)
        if ((taint->effect & TAINT_REPELS) && taint_is_transient(taint) && !string_equals(taint->key, TAINT_CORDON))
            return true;
    return node->meta.deleting;
}

static bool belongs_to_its_node(const struct pod *pod)
{
    return pod->owner_kind == OWNER_DAEMON_SET || pod->owner_kind == OWNER_NODE;
}

const char *explanation_only_node(const struct explanation *explanation)
{
    const struct pod *pod = explanation->entry->pod;
    if (!belongs_to_its_node(pod))
        return NULL;
    if (explanation->bound_to)
        return explanation->bound_to;
    /* The controller writes one term that names the node. A template has none yet. */
    const struct node_selector *required = pod->node_rules->required;
    const struct node_term *term = required && required->count == 1 ? required->terms : NULL;
    bool is_pinned = term && !term->malformed && term->n_on_name > 0 && term->on_name[0].op == MATCH_IN;
    return is_pinned ? term->on_name[0].values[0] : NULL;
}

static bool remedy_harms(const struct remedy *remedy, bool has_one_node)
{
    switch (remedy->type) {
    case REMEDY_TOLERATE:
        return taint_is_transient(remedy->taint);
    case REMEDY_MOVE_POD:
        return belongs_to_its_node(remedy->other->pod);
    case REMEDY_DROP_SELECTOR:
    case REMEDY_DROP_NODE_AFFINITY:
        return has_one_node;
    default:
        return false;
    }
}

bool explanation_remedies_harm(const struct explanation *explanation, const struct node_finding *node)
{
    const char *only_node = explanation_only_node(explanation);
    if (only_node ? !string_equals(only_node, node->node->name) : is_out_of_service(node->node->object))
        return true;
    for (const struct obstacle *each = node->obstacles.first; each; each = each->next)
        if (remedy_harms(&each->remedy, only_node != NULL) ||
            (each->remedy.type == REMEDY_UNCORDON && is_out_of_service(node->node->object)))
            return true;
    return false;
}

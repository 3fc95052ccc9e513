/* Changes that would pass the filters and still do harm. */
#include "base/suggest.h"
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
    const struct node_selector *required = pod->common->node_rules->required;
    const struct node_term *term = required && required->count == 1 ? required->terms : NULL;
    bool is_pinned = term && !term->malformed && term->n_on_name > 0 && term->on_name[0].op == MATCH_IN;
    return is_pinned ? term->on_name[0].values[0] : NULL;
}

/* An image runs only on the systems and processors that it was built for. */
static bool is_platform_label(const char *key)
{
    return name_index(string_or(key, ""), NAMES("kubernetes.io/os", "kubernetes.io/arch", "beta.kubernetes.io/os",
                                                "beta.kubernetes.io/arch")) >= 0;
}

static bool admits_platform(const struct node_selector *required, const struct node *node)
{
    for (const struct node_term *term = required->terms; term < required->terms + required->count; term++) {
        bool admits = true;
        for (size_t i = 0; i < term->n_on_labels; i++) {
            const struct requirement *each = &term->on_labels[i];
            admits &=
                !is_platform_label(each->key) || requirement_admits(each, labels_get(node->meta.labels, each->key));
        }
        if (admits)
            return true;
    }
    return required->count == 0;
}

static bool remedy_harms(const struct remedy *remedy, const struct pod *pod, const struct node *node, bool has_one_node)
{
    switch (remedy->type) {
    case REMEDY_TOLERATE:
        return taint_is_transient(remedy->taint) ||
               (!has_one_node && string_equals(remedy->taint->key, ROLE_CONTROL_PLANE));
    case REMEDY_MOVE_POD:
        return belongs_to_its_node(remedy->other->pod);
    case REMEDY_DROP_SELECTOR:
        return has_one_node || is_platform_label(remedy->subject);
    case REMEDY_DROP_NODE_AFFINITY:
        return has_one_node || !admits_platform(pod->common->node_rules->required, node);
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
        if (remedy_harms(&each->remedy, explanation->entry->pod, node->node->object, only_node != NULL) ||
            (each->remedy.type == REMEDY_UNCORDON && is_out_of_service(node->node->object)))
            return true;
    return false;
}

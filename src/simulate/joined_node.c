#include "simulate/joined_node.h"

#include "base/text.h"

/* These tell of one machine's health, start or removal, and not of its pool. */
static bool is_transient(const char *key)
{
    static const char *const keys[] = {
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
        "node.kubernetes.io/memory-pressure",
        "node.kubernetes.io/disk-pressure",
        "node.kubernetes.io/pid-pressure",
        "node.kubernetes.io/network-unavailable",
        "node.kubernetes.io/out-of-service",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node.cloudprovider.kubernetes.io/shutdown",
        "node.cluster.x-k8s.io/uninitialized",
        "ToBeDeletedByClusterAutoscaler",
        "DeletionCandidateOfClusterAutoscaler",
        "karpenter.sh/disrupted",
        "karpenter.sh/disruption",
        "karpenter.sh/unregistered",
        "cloud.google.com/impending-node-termination",
    };
    static const char *const prefixes[] = {
        "startup-taint.cluster-autoscaler.kubernetes.io/",
        "status-taint.cluster-autoscaler.kubernetes.io/",
        "ignore-taint.cluster-autoscaler.kubernetes.io/",
        "aws-node-termination-handler/",
    };
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (string_equals(key, keys[i]))
            return true;
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (string_starts_with(key, prefixes[i]))
            return true;
    return string_ends_with(key, "/agent-not-ready"); /* Cilium's, and some CSI drivers'. */
}

/* Drivers of local volumes tie them to such a label, and the model's volumes are not on the copy. */
static bool names_its_node(struct label label, const struct node *node)
{
    return string_equals(label.value, node->meta.name) &&
           (string_ends_with(label.key, "/node") || string_ends_with(label.key, "/nodename") ||
            string_ends_with(label.key, "/hostname"));
}

static const struct labels *relabelled(const struct node *copy, const struct node *model, struct arena *scratch)
{
    const struct labels *labels = copy->meta.labels;
    StringEntry **entries = arena_array(scratch, StringEntry *, labels->count);
    for (size_t i = 0; i < labels->count; i++) {
        entries[i] = message_create(&string_entry__descriptor, scratch);
        entries[i]->key = (char *)labels->items[i].key;
        entries[i]->value =
            (char *)(names_its_node(labels->items[i], model) ? copy->meta.name : labels->items[i].value);
    }
    return labels_from_entries(entries, labels->count, scratch);
}

struct node *joined_node_like(const struct node *model, const char *name)
{
    cleanup_arena struct arena scratch = { 0 };
    struct node *copy = node_clone(model, name, false);
    const struct labels *labels = copy->meta.labels;
    copy->meta.labels = relabelled(copy, model, &scratch);
    pool_unref(labels);
    for (size_t i = 0; i < model->taints->count; i++) {
        const char *key = model->taints->items[i].key;
        if (key && is_transient(key)) {
            copy->taints = taints_without(copy->taints, key, &scratch);
            arena_defer(object_arena(&copy->meta), pool_unref, copy->taints);
        }
    }
    return copy;
}

#include "simulate/joined_node.h"

#include "base/text.h"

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
        if (taint_is_transient(&model->taints->items[i])) {
            const struct taints *taints = copy->taints;
            copy->taints = taints_without(taints, key, &scratch);
            pool_unref(taints);
        }
    }
    return copy;
}

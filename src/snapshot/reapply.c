/* A manifest of an object that the cluster already has. As under kubectl apply, what controllers wrote stays. */
#include "api/node.h"
#include "api/selecting.h"
#include "api/storage.h"
#include "base/name_index.h"
#include "snapshot/intake.h"

static void keep_binding(struct volume *volume, const struct volume *stored)
{
    if (!stored->claim_name)
        return;
    volume->claim_ns = stored->claim_ns;
    volume->claim_name = stored->claim_name;
    volume->claim_uid = stored->claim_uid;
    volume->is_available = stored->is_available;
}

/* The controller would work out another status for other terms or pods. */
static void keep_allowance(struct disruption_budget *budget, const struct disruption_budget *stored)
{
    if (budget->has_status || budget->terms.bound != stored->terms.bound ||
        budget->terms.number != stored->terms.number || budget->terms.is_percentage != stored->terms.is_percentage ||
        !budget->base.selector || !stored->base.selector ||
        !string_equals(budget->base.selector->text, stored->base.selector->text))
        return;
    budget->has_status = stored->has_status;
    budget->is_met = stored->is_met;
    budget->allowed = stored->allowed;
    budget->disrupted = stored->disrupted;
    budget->n_disrupted = stored->n_disrupted;
}

static void keep_node(struct node *node, const struct node *stored, const struct value *spec, bool has_status)
{
    if (!value_get(spec, "taints")) {
        pool_unref(node->taints);
        node->taints = pool_ref(stored->taints);
    }
    if (!value_get(spec, "unschedulable"))
        node->unschedulable = stored->unschedulable;
    if (!has_status) {
        pool_unref(node->allocatable);
        pool_unref(node->images);
        node->allocatable = pool_ref(stored->allocatable);
        node->images = pool_ref(stored->images);
    }
}

void reapply_labels(ObjectMeta *given, const struct object *stored, struct arena *arena)
{
    cleanup(map_free) struct map keys = { 0 };
    StringEntry **merged = arena_array(arena, StringEntry *, given->n_labels + stored->labels->count);
    for (size_t i = 0; i < given->n_labels; i++) {
        merged[i] = given->labels[i];
        name_index_add(&keys, &merged[i]->key);
    }
    given->labels = merged;
    for (const struct label *label = stored->labels->items; label < stored->labels->items + stored->labels->count;
         label++) {
        if (name_index_find(&keys, label->key))
            continue;
        StringEntry *kept = merged[given->n_labels++] = message_create(&string_entry__descriptor, arena);
        kept->key = (char *)label->key;
        kept->value = (char *)label->value;
    }
}

void reapply(struct snapshot *snapshot, struct object *given, const struct object *stored, const struct value *manifest)
{
    const struct value *status = value_get(manifest, "status");
    bool has_status = status && status->count > 0;
    if (given->kind == KIND_RESOURCE_CLAIM) { /* Its spec cannot change. */
        object_unref(given);
        return;
    }
    arena_defer(object_arena(given), object_unref, object_ref(stored));
    given->uid = stored->uid;
    given->created = stored->created;
    if (given->kind == KIND_VOLUME)
        keep_binding((struct volume *)given, (const struct volume *)stored);
    if (given->kind == KIND_DISRUPTION_BUDGET)
        keep_allowance((struct disruption_budget *)given, (const struct disruption_budget *)stored);
    if (given->kind == KIND_NODE)
        keep_node((struct node *)given, (const struct node *)stored, value_get(manifest, "spec"), has_status);
    snapshot_put(snapshot, given);
}

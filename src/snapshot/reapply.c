/* A manifest of an object that the cluster already has. As under kubectl apply, what controllers wrote stays. */
#include "api/node.h"
#include "api/selecting.h"
#include "api/storage.h"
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

static void keep_allowance(struct disruption_budget *budget, const struct disruption_budget *stored)
{
    budget->allowed = stored->allowed;
    budget->disrupted = stored->disrupted;
    budget->n_disrupted = stored->n_disrupted;
}

static void keep_capacity(struct node *node, const struct node *stored)
{
    node->allocatable = stored->allocatable;
    node->images = stored->images;
}

void reapply(struct snapshot *snapshot, struct object *given, const struct object *stored, bool has_status)
{
    if (given->kind == KIND_RESOURCE_CLAIM) { /* Its spec cannot change. */
        object_unref(given);
        return;
    }
    arena_defer(object_arena(given), object_unref, object_ref(stored));
    given->uid = stored->uid;
    given->created = stored->created;
    if (given->kind == KIND_VOLUME)
        keep_binding((struct volume *)given, (const struct volume *)stored);
    if (given->kind == KIND_DISRUPTION_BUDGET && !has_status)
        keep_allowance((struct disruption_budget *)given, (const struct disruption_budget *)stored);
    if (given->kind == KIND_NODE && !has_status)
        keep_capacity((struct node *)given, (const struct node *)stored);
    snapshot_put(snapshot, given);
}

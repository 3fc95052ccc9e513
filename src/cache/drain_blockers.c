#include "cache/drain_blockers.h"

#include "api/eviction_guards.h"
#include "cache/device_claims.h"

static const struct {
    const char *name, *title, *clause;
} words[BLOCKER_COUNT] = {
    [BLOCKER_NO_CONTROLLER] = { "NoController", "pods without a controller", "has no controller to replace it" },
    [BLOCKER_EMPTY_DIR] = { "EmptyDir", "emptyDir volumes", "would lose the data in an emptyDir volume" },
    [BLOCKER_BUDGET] = { "DisruptionBudget", "PodDisruptionBudgets that allow no eviction", NULL },
    [BLOCKER_DO_NOT_DISRUPT] = { "DoNotDisrupt", "do-not-disrupt annotations",
                                 "has the annotation " ANNOTATION_DO_NOT_DISRUPT },
    [BLOCKER_NOT_SAFE_TO_EVICT] = { "NotSafeToEvict", "safe-to-evict annotations",
                                    "has the annotation " ANNOTATION_SAFE_TO_EVICT "=false" },
    [BLOCKER_SCALE_DOWN_DISABLED] = { "ScaleDownDisabled", "scale-down-disabled annotations",
                                      "has the annotation " ANNOTATION_SCALE_DOWN_DISABLED },
    [BLOCKER_CONTROL_PLANE] = { "ControlPlane", "control-plane nodes", "is part of the control plane" },
    [BLOCKER_GANG] = { "Gang", "members of gangs", "is a member of a gang" },
    [BLOCKER_DEVICES] = { "Devices", "pending pods that need devices", "is pending, and would get its devices there" },
    [BLOCKER_RESOURCE_QUOTA] = { "ResourceQuota", "ResourceQuotas that are exceeded",
                                 "would not be replaced, since a ResourceQuota is exceeded" },
    [BLOCKER_RESERVATION] = { "Reservation", "reservations", "has room that is reserved for a waiting pod" },
    [BLOCKER_EXCLUDED] = { "Excluded", "excluded pods", "is excluded from the plan" },
};

const char *drain_blocker_name(enum drain_blocker blocker)
{
    return words[blocker].name;
}

const char *drain_blocker_title(enum drain_blocker blocker)
{
    return words[blocker].title;
}

bool pod_goes_with_its_node(const struct pod *pod)
{
    return pod->owner_kind == OWNER_DAEMON_SET || pod->owner_kind == OWNER_NODE || pod->meta.deleting || pod->finished;
}

/* The Eviction API also refuses a pod that two budgets select. */
static const struct object *find_blocking_budget(const struct cache *cache, const struct pod *pod, bool *is_one_of_two)
{
    if (cache->objects[KIND_DISRUPTION_BUDGET].count == 0)
        return NULL;
    selecting_list budgets = cache_find_selecting(cache, KIND_DISRUPTION_BUDGET, pod);
    const struct disruption_budget *first = budgets.count ? (const struct disruption_budget *)budgets.items[0] : NULL;
    *is_one_of_two = budgets.count > 1;
    vec_free(&budgets);
    return first && (*is_one_of_two || first->allowed <= 0) ? &first->base.meta : NULL;
}

static blocker_set bit_if(bool applies, enum drain_blocker blocker)
{
    return applies ? BLOCKER_BIT(blocker) : 0;
}

blocker_set pod_drain_blockers(const struct cache *cache, const struct pod *pod)
{
    bool is_one_of_two = false;
    return bit_if(pod->owner_kind == OWNER_NONE, BLOCKER_NO_CONTROLLER) |
           bit_if(pod->guards & GUARD_EMPTY_DIR, BLOCKER_EMPTY_DIR) |
           bit_if(find_blocking_budget(cache, pod, &is_one_of_two) != NULL, BLOCKER_BUDGET) |
           bit_if(pod->guards & GUARD_DO_NOT_DISRUPT, BLOCKER_DO_NOT_DISRUPT) |
           bit_if(pod->guards & GUARD_NOT_SAFE_TO_EVICT, BLOCKER_NOT_SAFE_TO_EVICT) |
           bit_if(pod->constraints->membership != NULL, BLOCKER_GANG) |
           bit_if(!pod->node_name && pod_may_use_devices(cache, pod), BLOCKER_DEVICES);
}

blocker_set pod_move_blockers(const struct cache *cache, const struct pod *pod)
{
    blocker_set blockers = pod_drain_blockers(cache, pod);
    if (!pod->node_name) /* Nothing has to evict it. */
        return blockers & (BLOCKER_BIT(BLOCKER_GANG) | BLOCKER_BIT(BLOCKER_DEVICES));
    return pod->guards & GUARD_SAFE_TO_EVICT ? blockers & ~BLOCKER_BIT(BLOCKER_EMPTY_DIR) : blockers;
}

static bool is_of_control_plane(const struct node *node)
{
    for (size_t i = 0; i < node->meta.labels->count; i++)
        if (string_equals(node->meta.labels->items[i].key, ROLE_CONTROL_PLANE) ||
            string_equals(node->meta.labels->items[i].key, "node-role.kubernetes.io/master"))
            return true;
    return false;
}

blocker_set node_drain_blockers(const struct node_info *node)
{
    return bit_if(node->object->guards & GUARD_DO_NOT_DISRUPT, BLOCKER_DO_NOT_DISRUPT) |
           bit_if(node->object->guards & GUARD_SCALE_DOWN_DISABLED, BLOCKER_SCALE_DOWN_DISABLED) |
           bit_if(is_of_control_plane(node->object), BLOCKER_CONTROL_PLANE) |
           bit_if(node->reservations.count > 0, BLOCKER_RESERVATION);
}

const char *drain_blocker_describe(const struct cache *cache, enum drain_blocker blocker, const struct pod *pod,
                                   struct arena *arena)
{
    if (!pod)
        return arena_printf(arena, "the node %s", words[blocker].clause);
    bool is_one_of_two = false;
    const struct object *budget = blocker == BLOCKER_BUDGET ? find_blocking_budget(cache, pod, &is_one_of_two) : NULL;
    if (!budget)
        return arena_printf(arena, "pod %s/%s %s", pod->meta.ns, pod->meta.name, words[blocker].clause);
    return arena_printf(arena, "pod %s/%s is under the PodDisruptionBudget %s%s", pod->meta.ns, pod->meta.name,
                        budget->name,
                        is_one_of_two ? " and another, so it cannot be evicted" : ", which allows no disruption");
}

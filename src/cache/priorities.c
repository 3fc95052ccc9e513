/* Pods' priorities: those that come from a PriorityClass or a gang, and the lowest on each node. */
#include "api/priority_class.h"
#include "cache/internal.h"

/* Of several global defaults, admission takes the lowest. */
static const struct priority_class *default_class(const struct cache *cache)
{
    const struct priority_class *lowest = NULL, *each;
    for (uint32_t cursor = 0; (each = cache_next_object(cache, KIND_PRIORITY_CLASS, &cursor));)
        if (each->global_default && (!lowest || each->value < lowest->value))
            lowest = each;
    return lowest;
}

bool cache_resolve_priority(struct cache *cache, const struct pod *pod)
{
    const struct membership *membership = pod->constraints->membership;
    bool follows_gang = membership && (KIND_BIT(membership->kind) & PRIORITY_GANG_KINDS);
    if (pod->has_priority && !follows_gang)
        return false;
    int32_t priority = follows_gang ? membership->own_priority : 0;
    bool never_preempts = pod->never_preempts;
    if (!pod->has_priority) {
        const struct priority_class *found =
            pod->common->priority_class
                ? cache_find_object(cache, KIND_PRIORITY_CLASS, NULL, pod->common->priority_class)
                : default_class(cache);
        priority = found ? found->value : 0;
        never_preempts = pod->has_preemption_policy ? never_preempts : found && found->never_preempts;
    }
    int32_t own = priority;
    if (follows_gang) {
        struct gang_terms terms = cache_terms_named_by(cache, pod);
        priority = terms.has_priority ? terms.priority : priority;
    }
    int32_t rank = follows_gang && membership->kind == KIND_VOLCANO_POD_GROUP ? own : priority;
    bool changed = priority != pod->priority || rank != pod->rank || never_preempts != pod->never_preempts;
    ((struct pod *)pod)->priority = priority;
    ((struct pod *)pod)->rank = rank;
    ((struct pod *)pod)->never_preempts = never_preempts;
    if (changed && cache->n_slots > 0)
        bitset_copy(cache->stale_priorities, cache->nodes);
    return changed;
}

void priorities_update(struct cache *cache, const struct pod_info *entry, int delta)
{
    int32_t *lowest = &cache->lowest_priorities[entry->node->slot];
    if (entry->pod->priority > *lowest)
        return;
    if (delta > 0)
        *lowest = entry->pod->priority;
    else
        bitset_add(cache->stale_priorities, entry->node->slot);
}

bool cache_holds_lower_priority(struct cache *cache, const struct node_info *node, int32_t priority)
{
    int32_t *lowest = &cache->lowest_priorities[node->slot];
    if (bitset_has(cache->stale_priorities, node->slot)) {
        bitset_remove(cache->stale_priorities, node->slot);
        *lowest = INT32_MAX;
        vec_for_each (entry, &node->pods)
            *lowest = (*entry)->pod->priority < *lowest ? (*entry)->pod->priority : *lowest;
    }
    return *lowest < priority;
}

void cache_find_lower_priority(struct cache *cache, int32_t priority, struct bitset nodes)
{
    bitset_for_each (slot, cache->nodes)
        if (cache_holds_lower_priority(cache, cache->by_slot[slot], priority))
            bitset_add(nodes, slot);
}

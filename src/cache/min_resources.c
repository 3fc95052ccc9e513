#include "cache/min_resources.h"

#include <sys/param.h>

#include "base/text.h"

int64_t cache_charge_of(const struct cache *cache, const struct pod *pod, const char *resource)
{
    return resource == cache->columns.pods->resource ? 1 : requests_amount(pod->requests, resource);
}

struct amounts gang_unused_min_resources(struct cache *cache, const struct gang *gang, bool counts_reserved_members,
                                         struct arena *arena)
{
    struct amounts all = gang_min_resources(gang), unused = { arena_array(arena, struct amount, all.count), 0 };
    for (const struct amount *each = all.items; each < all.items + all.count; each++) {
        amount_sum left = each->amount;
        map_for_each (const struct pod_info, member, &gang->members)
            if (member->node || (counts_reserved_members && member->reservation))
                left -= cache_charge_of(cache, member->pod, each->resource);
        cache->work += gang->members.count;
        if (left > 0)
            unused.items[unused.count++] = (struct amount){ each->resource, (int64_t)left };
    }
    return unused;
}

const struct pod *min_resources_kept_for(const struct pod_info *entry)
{
    const struct gang *gang = gang_of(entry);
    if (!gang || !gang->unused)
        return NULL;
    const struct requests *requests = entry->pod->requests;
    for (const struct request *each = requests->items; each < requests->items + requests->count; each++)
        if (amounts_find(gang->root.terms.room, each->resource) &&
            each->amount > requests_amount(gang->unused->requests, each->resource))
            return NULL;
    return gang->unused;
}

/* No eviction would free what is only kept, so a gang does not keep from a guarantee what it would have to borrow. */
static bool yields_to_guarantee(const struct pod_info *keeper, const struct pod_info *asker, const char *resource)
{
    return keeper->quota && asker->quota && keeper->quota != asker->quota &&
           requests_amount(keeper->pod->requests, resource) > quota_idle(keeper->quota, resource) &&
           requests_amount(asker->pod->requests, resource) <= quota_idle(asker->quota, resource);
}

struct bitset cache_worker_nodes(const struct cache *cache, struct arena *arena)
{
    struct bitset nodes = cache_usable_nodes(cache, NULL, arena), tainted = bitset_in(arena, nodes.n_words);
    map_for_each (const struct tainted_nodes, each, &cache->index.taints)
        if ((each->taint.effect & TAINT_REPELS) && (string_starts_with(each->taint.key, "node.kubernetes.io/") ||
                                                    string_equals(each->taint.key, ROLE_CONTROL_PLANE)))
            slot_set_add_to(&each->nodes, tainted);
    bitset_subtract(nodes, tainted);
    return nodes;
}

amount_sum cache_kept_anywhere(struct cache *cache, struct claimant claimant, const char *resource)
{
    const struct blocking_reservations *blocking = cache_find_blocking(cache, claimant);
    amount_sum kept = 0;
    vec_for_each (held, &blocking->anywhere)
        if (!yields_to_guarantee((*held)->pod, claimant.pod, resource))
            kept += requests_amount((*held)->pod->pod->requests, resource);
    cache->work += 2 * (int64_t)blocking->anywhere.count;
    return kept;
}

amount_sum cache_spare(struct cache *cache, struct claimant claimant, const char *resource)
{
    const struct column *column = columns_find(&cache->columns, resource);
    amount_sum spare = -cache_kept_anywhere(cache, claimant, resource);
    if (!column)
        return spare;
    const int64_t *reserved = cache_reserved_amounts(cache, claimant, column);
    cleanup_arena struct arena arena = { 0 };
    struct bitset nodes = cache_worker_nodes(cache, &arena);
    bitset_for_each (slot, nodes)
        spare += MAX(MAX(column_free(column, slot), 0) - (reserved ? reserved[slot] : 0), 0);
    cache->work += cache->n_nodes / 4;
    return spare;
}

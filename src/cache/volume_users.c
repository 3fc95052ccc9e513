/* Which placed pods have volumes, and which claims they use. */
#include "cache/internal.h"

void volume_users_update(struct cache *cache, struct pod_info *entry, int delta)
{
    const struct pod_volumes *volumes = entry->pod->common->volumes;
    struct node_info *node = entry->node;
    if (delta > 0)
        vec_push(&node->volume_users, entry);
    else
        vec_remove_value(&node->volume_users, entry);
    node->n_volumes += delta * (volumes->n_claims + volumes->n_disks);
    for (size_t i = 0; i < volumes->n_claims; i++)
        if (!volumes->claims[i].is_ephemeral)
            map_count(&cache->claim_users, name_key(entry->pod->meta.ns, volumes->claims[i].name), delta);
}

bool cache_claim_is_used(const struct cache *cache, const char *ns, const char *name)
{
    return map_get(&cache->claim_users, name_key(ns, name)) != NULL;
}

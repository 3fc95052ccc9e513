/* Levels of topology, and keys that combine several. */

#include "cache/internal.h"

enum {
    MOST_COMBINED = 64
};

void topology_follow_node(struct cache *cache, uint32_t slot)
{
    node_index_clear_labels(&cache->derived.combined);
    hyper_nodes_follow_node(cache, slot);
}

/* The next key of a list, as an atom; NULL at its end. */
static const char *next_key(const char **list, struct arena *arena)
{
    *list += strspn(*list, ", ");
    size_t length = strcspn(*list, ","), kept = length;
    while (kept > 0 && (*list)[kept - 1] == ' ')
        kept--;
    *list += length;
    return length > 0 ? arena_atom(arena, arena_strndup(arena, *list - length, kept)) : NULL;
}

static const struct label_key *plain_topology(struct cache *cache, const char *key)
{
    const struct label_key *tier = hyper_nodes_topology(cache, key);
    return tier ? tier : node_index_topology(&cache->index, key);
}

static const struct domain *domain_at(const struct label_key *topology, uint32_t slot)
{
    return topology ? topology->by_id.items[topology->domain_of[slot]] : NULL;
}

static void combine(struct cache *cache, const char *key)
{
    cleanup_arena struct arena arena = { 0 };
    const struct label_key *parts[2 * MOST_LEVELS];
    size_t count = 0;
    for (const char *rest = key, *each; (each = next_key(&rest, &arena)); count++)
        if (count == ARRAY_LEN(parts) || !(parts[count] = plain_topology(cache, each)))
            return;
    node_index_grow(&cache->derived.combined, cache->n_slots);
    cache->work += 10 * (int64_t)(count * cache->n_nodes);
    cleanup_text struct text value = { 0 };
    bitset_for_each (slot, cache->nodes) {
        size_t n_found = 0;
        text_clear(&value);
        for (const struct domain *domain; n_found < count && (domain = domain_at(parts[n_found], slot)); n_found++)
            text_printf(&value, "%s%s", n_found > 0 ? "," : "", domain->value);
        if (count > 0 && n_found == count)
            node_index_add_label(&cache->derived.combined, slot,
                                 (struct label){ key, arena_atom(&arena, text_string(&value)) });
    }
}

const struct label_key *cache_topology(struct cache *cache, const char *key)
{
    if (!key || !strchr(key, ','))
        return key ? plain_topology(cache, key) : NULL;
    if (!map_get(&cache->derived.combined.label_keys, map_key(key)))
        combine(cache, key);
    return node_index_topology(&cache->derived.combined, key);
}

const char *cache_domain_value(struct cache *cache, const char *key, uint32_t slot)
{
    const struct domain *domain = domain_at(cache_topology(cache, key), slot);
    return domain ? domain->value : NULL;
}

const struct domain *cache_domain_of_pods(struct cache *cache, const struct map *pods, const char *key)
{
    const struct label_key *topology = cache_topology(cache, key);
    const struct pod_info *first = NULL;
    if (!topology)
        return NULL;
    cache->work += pods->count;
    map_for_each (const struct pod_info, entry, pods)
        if (entry->node && entry->node->object && topology->domain_of[entry->node->slot] &&
            (!first || strcmp(entry->pod->meta.name, first->pod->meta.name) < 0))
            first = entry;
    return first ? domain_at(topology, first->node->slot) : NULL;
}

static uint32_t count_domains(struct cache *cache, const char *key)
{
    const struct label_key *topology = plain_topology(cache, key);
    return topology ? topology->domains.count : 0;
}

/* The level with more domains is the narrower. */
static void add_preferred(struct cache *cache, struct levels *levels, const char *key)
{
    size_t at = levels->n_preferred++;
    for (; at > 0 && count_domains(cache, levels->preferred[at - 1]) < count_domains(cache, key); at--)
        levels->preferred[at] = levels->preferred[at - 1];
    levels->preferred[at] = key;
}

struct levels cache_levels(struct cache *cache, struct topology topology, struct arena *arena)
{
    struct levels levels = hyper_nodes_levels(cache, topology.network, arena);
    cache->work += topology.network.tier_name ? cache->objects[KIND_HYPER_NODE].count : 0;
    if (levels.required && topology.required)
        levels.required = arena_atom(arena, arena_printf(arena, "%s,%s", topology.required, levels.required));
    else if (topology.required)
        levels.required = topology.required;
    for (const char *rest = topology.preferred, *key;
         rest && levels.n_preferred < MOST_LEVELS && (key = next_key(&rest, arena));)
        add_preferred(cache, &levels, key);
    return levels;
}

void cache_trim_topology(struct cache *cache)
{
    if (cache->derived.combined.label_keys.count > MOST_COMBINED)
        node_index_clear_labels(&cache->derived.combined);
}

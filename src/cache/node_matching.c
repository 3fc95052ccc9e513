/* Node selectors, evaluated on sets of nodes through the label index. */
#include "cache/cache.h"

static void narrow_to_name(const struct cache *cache, const struct requirement *requirement, struct bitset nodes)
{
    const struct node_info *node = cache_find_node(cache, requirement->values[0]);
    bool is_member = node && bitset_has(nodes, node->slot);
    if (requirement->op == MATCH_IN)
        bitset_clear(nodes);
    if (is_member)
        (requirement->op == MATCH_IN ? bitset_add : bitset_remove)(nodes, node->slot);
}

/* `spare` is overwritten. */
static void narrow_to_term(const struct cache *cache, const struct node_term *term, struct bitset nodes,
                           struct bitset spare)
{
    if (!node_term_can_match(term)) {
        bitset_clear(nodes);
        return;
    }
    for (size_t i = 0; i < term->n_on_labels; i++)
        node_index_narrow(&cache->index, &term->on_labels[i], nodes, spare);
    for (size_t i = 0; i < term->n_on_name; i++)
        narrow_to_name(cache, &term->on_name[i], nodes);
}

void cache_narrow_to_term(const struct cache *cache, const struct node_term *term, struct bitset nodes,
                          struct arena *scratch)
{
    narrow_to_term(cache, term, nodes, bitset_in(scratch, nodes.n_words));
}

void cache_narrow_to_selector(const struct cache *cache, const struct node_selector *selector, struct bitset nodes,
                              struct arena *scratch)
{
    if (!selector)
        return;
    struct bitset matching = bitset_in(scratch, nodes.n_words), by_term = bitset_in(scratch, nodes.n_words),
                  spare = bitset_in(scratch, nodes.n_words);
    for (size_t i = 0; i < selector->count; i++) {
        bitset_copy(by_term, nodes);
        narrow_to_term(cache, &selector->terms[i], by_term, spare);
        bitset_unite(matching, by_term);
    }
    bitset_copy(nodes, matching);
}

void cache_narrow_to_labels(const struct cache *cache, const struct selector *selector, struct bitset nodes,
                            struct arena *scratch)
{
    struct bitset spare = bitset_in(scratch, nodes.n_words);
    if (!selector)
        bitset_clear(nodes);
    for (size_t i = 0; selector && i < selector->n_merged; i++)
        node_index_narrow(&cache->index, &selector->merged[i], nodes, spare);
}

void cache_narrow_to_rules(const struct cache *cache, const struct node_rules *rules, struct bitset nodes,
                           struct arena *scratch)
{
    if (rules->labels)
        cache_narrow_to_labels(cache, rules->labels, nodes, scratch);
    cache_narrow_to_selector(cache, rules->required, nodes, scratch);
}

struct bitset cache_usable_nodes(const struct cache *cache, const struct selector *pool, struct arena *arena)
{
    struct bitset usable = bitset_clone(arena, cache->nodes), cordoned = bitset_in(arena, cache->nodes.n_words);
    slot_set_add_to(&cache->index.cordoned, cordoned);
    bitset_subtract(usable, cordoned);
    if (pool)
        cache_narrow_to_labels(cache, pool, usable, arena);
    return usable;
}

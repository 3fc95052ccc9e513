/* Node selectors, evaluated on sets of nodes through the label index. */
#include "cache/cache.h"

static void narrow_to_name(const struct cache *cache, const struct requirement *requirement, struct bitset nodes)
{
    const struct host *host = cache_find_node(cache, requirement->values[0]);
    bool is_member = host && bitset_has(nodes, host->slot);
    if (requirement->op == MATCH_IN)
        bitset_clear(nodes);
    if (is_member)
        (requirement->op == MATCH_IN ? bitset_add : bitset_remove)(nodes, host->slot);
}

void cache_narrow_to_term(const struct cache *cache, const struct node_term *term, struct bitset nodes,
                          struct arena *scratch)
{
    if (!node_term_can_match(term)) {
        bitset_clear(nodes);
        return;
    }
    struct bitset spare = bitset_in(scratch, nodes.n_words);
    for (size_t i = 0; i < term->n_on_labels; i++)
        node_index_narrow(&cache->index, &term->on_labels[i], nodes, spare);
    for (size_t i = 0; i < term->n_on_name; i++)
        narrow_to_name(cache, &term->on_name[i], nodes);
}

void cache_narrow_to_rules(const struct cache *cache, const struct node_rules *rules, struct bitset nodes,
                           struct arena *scratch)
{
    struct bitset spare = bitset_in(scratch, nodes.n_words);
    for (size_t i = 0; rules->labels && i < rules->labels->count; i++)
        node_index_narrow(&cache->index, &rules->labels->requirements[i], nodes, spare);
    if (!rules->required)
        return;
    struct bitset matching = bitset_in(scratch, nodes.n_words);
    for (size_t i = 0; i < rules->required->count; i++) {
        bitset_copy(spare, nodes);
        cache_narrow_to_term(cache, &rules->required->terms[i], spare, scratch);
        bitset_unite(matching, spare);
    }
    bitset_copy(nodes, matching);
}

#include "plugins/topology/domain_sums.h"

struct domain_sums domain_sums_create(struct cycle *cycle, const char *key)
{
    const struct label_key *topology = node_index_topology(&cycle->cache->index, key);
    uint32_t id_limit = topology ? topology->by_id.count : 1;
    cycle->cache->work += id_limit / 32;
    return (struct domain_sums){
        .key = key,
        .topology = topology,
        .of = arena_alloc_raw(cycle->scratch, id_limit * sizeof(int64_t)),
        .touched = arena_alloc_raw(cycle->scratch, id_limit * sizeof(uint32_t)),
        .is_touched = bitset_in(cycle->scratch, id_limit / 64 + 1),
    };
}

void domain_sums_add(struct cycle *cycle, struct domain_sums *sums, const struct node_counts *counts, int64_t weight,
                     const struct bitset *only)
{
    cycle->cache->work += 1 + counts->by_slot.count;
    struct node_count each;
    for (uint32_t cursor = 0; node_counts_next(counts, &cursor, &each);) {
        uint32_t id = domain_of(sums, each.slot);
        if (id == 0 || (only && !bitset_has(*only, each.slot)))
            continue;
        if (!bitset_has(sums->is_touched, id))
            sums->touched[sums->n_touched++] = id;
        sums->of[id] = domain_sum(sums, id) + weight * each.count;
        bitset_add(sums->is_touched, id);
    }
}

struct bitset nodes_with_key(struct cycle *cycle, const struct domain_sums *sums)
{
    struct bitset nodes = cycle_node_set(cycle);
    if (sums->topology)
        slot_set_add_to(&sums->topology->nodes, nodes);
    return nodes;
}

struct bitset nodes_with_sum_above(struct cycle *cycle, const struct domain_sums *sums, int64_t limit)
{
    struct bitset nodes = cycle_node_set(cycle);
    cycle->cache->work += sums->n_touched;
    for (uint32_t i = 0; i < sums->n_touched; i++)
        if (sums->of[sums->touched[i]] > limit)
            slot_set_add_to(&sums->topology->by_id.items[sums->touched[i]]->nodes, nodes);
    return nodes;
}

void split_by_sums(struct node_classes *classes, const struct domain_sums *sums)
{
    for (uint32_t i = 0; i < sums->n_touched && !classes->are_too_many; i++)
        slot_set_add_to(&sums->topology->by_id.items[sums->touched[i]]->nodes,
                        node_classes_mark(classes, sums->of[sums->touched[i]]));
    node_classes_split_marked(classes);
}

uint32_t count_domains(struct cycle *cycle, const struct domain_sums *sums, struct bitset nodes)
{
    const struct label_key *topology = sums->topology;
    if (!topology)
        return 0;
    if (has_a_domain_for_each_node(topology)) {
        struct bitset labelled = nodes_with_key(cycle, sums);
        bitset_intersect(labelled, nodes);
        return bitset_count(labelled);
    }
    cycle->cache->work += topology->domains.count;
    uint32_t count = 0;
    map_for_each (const struct domain, domain, &topology->domains)
        count += slot_set_meets(&domain->nodes, nodes);
    return count;
}

static void free_later(const void *first)
{
    map_free(&((struct sums_by_key *)first)->later);
}

struct domain_sums *sums_for_key(struct cycle *cycle, struct sums_by_key **list, const char *key)
{
    struct sums_by_key *first = *list;
    if (!first) {
        first = *list = arena_new(cycle->scratch, struct sums_by_key);
        first->sums = domain_sums_create(cycle, key);
        arena_defer(cycle->scratch, free_later, first);
    }
    if (first->sums.key == key)
        return &first->sums;
    cycle->cache->work += 2;
    const struct label_key *topology = node_index_topology(&cycle->cache->index, key);
    struct sums_by_key *entry = topology == first->sums.topology ? first : map_get(&first->later, map_key(topology));
    if (!entry) {
        entry = arena_new(cycle->scratch, struct sums_by_key);
        *entry = (struct sums_by_key){ .sums = domain_sums_create(cycle, key), .next = first->next };
        first->next = entry;
        map_put(&first->later, map_key(topology), entry);
    }
    return &entry->sums;
}

#include "plugins/topology/reserved_domains.h"

struct reserved_domains {
    struct cycle *cycle;
    struct bitset nodes;
    const struct domain *last; /* The members of a gang are often in one. */
};

static void add_domain(struct reserved_domains *reserved, const struct node_info *node, const char *key)
{
    const struct label_key *topology = node_index_topology(&reserved->cycle->cache->index, key);
    uint32_t id = topology ? topology->domain_of[node->slot] : 0;
    if (id == 0 || topology->by_id.items[id] == reserved->last)
        return;
    if (!reserved->nodes.words)
        reserved->nodes = cycle_node_set(reserved->cycle);
    reserved->last = topology->by_id.items[id];
    slot_set_add_to(&reserved->last->nodes, reserved->nodes);
}

/* Adds the domains of the node in which a term of `pod` avoids `other`. */
static void add_avoided(struct reserved_domains *reserved, const struct node_info *node, const struct pod *pod,
                        const struct pod *other)
{
    struct cache *cache = reserved->cycle->cache;
    struct pod_terms terms = pod->constraints->terms[TERM_REPELS];
    cache->work += 2 * (int64_t)terms.count;
    for (const struct pod_term *term = terms.items; term < terms.items + terms.count; term++)
        if (cache_pod_matches(cache, term->matcher, other))
            add_domain(reserved, node, term->topology_key);
}

struct bitset nodes_reserved_by_affinity(struct cycle *cycle)
{
    struct reserved_domains reserved = { .cycle = cycle };
    const struct blocking_reservations *blocking = cache_find_blocking(cycle->cache, cycle_claimant(cycle));
    vec_for_each (held, &blocking->with_rules)
        add_avoided(&reserved, (*held)->node, (*held)->pod->pod, cycle->pod);
    if (cycle->pod->constraints->terms[TERM_REPELS].count > 0)
        vec_for_each (held, &blocking->all)
            add_avoided(&reserved, (*held)->node, cycle->pod, (*held)->pod->pod);
    return reserved.nodes;
}

static bool counts_for(const struct spread_constraint *constraint, const struct pod *pod)
{
    return constraint->is_hard && selector_matches(constraint->selector, pod->meta.labels);
}

bool counts_for_spread_of(const struct pod *pod, const struct pod *other)
{
    struct spread_constraints spread = other->constraints->spread;
    for (size_t i = 0; pod->meta.ns == other->meta.ns && i < spread.count; i++)
        if (counts_for(&spread.items[i], pod))
            return true;
    return false;
}

/* Its equals are left alone: they are its replicas, as a rule, and their own constraint counts it in. */
struct bitset nodes_reserved_by_spread(struct cycle *cycle)
{
    struct reserved_domains reserved = { .cycle = cycle };
    vec_for_each (held, &cache_find_blocking(cycle->cache, cycle_claimant(cycle))->with_rules) {
        const struct pod *other = (*held)->pod->pod;
        struct spread_constraints spread = other->constraints->spread;
        bool is_lesser = other->meta.ns == cycle->pod->meta.ns && other->priority > cycle->pod->priority;
        for (size_t i = 0; is_lesser && i < spread.count; i++)
            if (counts_for(&spread.items[i], cycle->pod))
                add_domain(&reserved, (*held)->node, spread.items[i].topology_key);
        cycle->cache->work += 1 + (int64_t)spread.count;
    }
    return reserved.nodes;
}

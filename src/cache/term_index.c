/* The affinity terms of placed pods, which bear on every pod that they select. */
#include "base/hash.h"
#include "cache/internal.h"

enum {
    WORK_TERM_UPDATE = 20
};

struct visiting {
    struct cache *cache;
    const struct labels *labels;
    void (*visit)(void *context, const struct term_holders *holders);
    void *context;
};

static uint64_t hash_of(const struct term_holders *term)
{
    return hash_combine(hash_combine(map_key(term->matcher), map_key(term->topology_key)),
                        (uint64_t)term->weight * TERM_ROLES + term->role);
}

static bool is_term(const void *value, const void *wanted)
{
    const struct term_holders *a = value, *b = wanted;
    return a->matcher == b->matcher && a->topology_key == b->topology_key && a->weight == b->weight &&
           a->role == b->role;
}

/* The pods that are counted keep the matcher and the key alive. */
static void count_term(struct term_index *index, const struct term_holders *term, uint32_t slot, int delta)
{
    struct term_holders *holders = map_find(&index->holders, hash_of(term), is_term, term);
    if (!holders) {
        holders = xmalloc(sizeof(*holders));
        *holders = *term;
        holders->filing = selector_index_add(&index->by_role[term->role], pod_matcher_namespace(term->matcher),
                                             term->matcher->selector, holders);
        map_add(&index->holders, hash_of(term), holders);
    }
    node_counts_add(&holders->counts, slot, delta);
    if (holders->counts.by_slot.count == 0) {
        selector_index_remove(&index->by_role[term->role], holders->filing, holders);
        map_drop(&index->holders, hash_of(term), holders);
        free(holders);
    }
}

void term_index_update(struct cache *cache, const struct pod_info *entry, int delta)
{
    for (enum term_role role = 0; role < TERM_ROLES; role++) {
        const struct pod_terms *terms = &entry->pod->constraints->terms[role];
        cache->work += (int64_t)terms->count * WORK_TERM_UPDATE;
        for (size_t i = 0; i < terms->count; i++) {
            const struct pod_term *term = &terms->items[i];
            if (term->matcher->selector)
                count_term(&cache->terms,
                           &(struct term_holders){ .matcher = term->matcher,
                                                   .topology_key = term->topology_key,
                                                   .weight = term->weight,
                                                   .role = role },
                           entry->node->slot, delta);
        }
    }
}

static void visit_if_selecting(void *context, void *item)
{
    const struct visiting *visiting = context;
    const struct term_holders *holders = item;
    visiting->cache->work += WORK_SELECTOR_MATCH;
    if (selector_matches(holders->matcher->selector, visiting->labels))
        visiting->visit(visiting->context, holders);
}

void cache_visit_terms(struct cache *cache, enum term_role role, const struct pod *pod,
                       void (*visit)(void *context, const struct term_holders *holders), void *context)
{
    cache->work += (int64_t)pod->meta.labels->count;
    selector_index_visit(&cache->terms.by_role[role], pod->meta.ns, pod->meta.labels, visit_if_selecting,
                         &(struct visiting){ cache, pod->meta.labels, visit, context });
}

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
           a->role == b->role && a->part_sign == b->part_sign;
}

static struct selector_index *index_for(struct term_index *index, const struct term_holders *holders)
{
    return holders->part_sign     ? &index->parts
           : holders->split.whole ? &index->split_terms
                                  : &index->by_role[holders->role];
}

/* The pods that are counted keep a term's matcher and key alive, and the term those of its parts. */
static struct term_holders *holders_of(struct term_index *index, const struct term_holders *term)
{
    struct term_holders *holders = map_find(&index->holders, hash_of(term), is_term, term);
    if (holders)
        return holders;
    holders = xmalloc(sizeof(*holders));
    *holders = *term;
    if (term->role == TERM_REPELS && !term->part_sign)
        holders->split = pod_matcher_split(term->matcher, &holders->arena);
    holders->filing = selector_index_add(index_for(index, holders), pod_matcher_namespace(term->matcher),
                                         term->matcher->selector, holders);
    map_add(&index->holders, hash_of(term), holders);
    return holders;
}

static void add_count(struct term_index *index, struct term_holders *holders, uint32_t slot, int delta)
{
    node_counts_add(&holders->counts, slot, delta);
    if (holders->counts.by_slot.count > 0)
        return;
    selector_index_remove(index_for(index, holders), holders->filing, holders);
    map_drop(&index->holders, hash_of(holders), holders);
    arena_free(&holders->arena);
    free(holders);
}

static void count_term(struct term_index *index, const struct term_holders *term, uint32_t slot, int delta)
{
    struct term_holders *holders = holders_of(index, term);
    for (int sign = -1; holders->split.whole && sign <= 1; sign += 2) {
        struct term_holders part = *term;
        part.matcher = sign > 0 ? holders->split.whole : holders->split.excluded;
        part.part_sign = sign;
        add_count(index, holders_of(index, &part), slot, sign * delta);
    }
    add_count(index, holders, slot, delta);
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

static void visit_index(const struct selector_index *index, const struct pod *pod, struct visiting *visiting)
{
    visiting->cache->work += (int64_t)pod->meta.labels->count;
    selector_index_visit(index, pod->meta.ns, pod->meta.labels, visit_if_selecting, visiting);
}

void cache_visit_terms(struct cache *cache, enum term_role role, const struct pod *pod,
                       void (*visit)(void *context, const struct term_holders *holders), void *context)
{
    struct visiting visiting = { cache, pod->meta.labels, visit, context };
    visit_index(&cache->terms.by_role[role], pod, &visiting);
    if (role == TERM_REPELS)
        visit_index(&cache->terms.split_terms, pod, &visiting);
}

void cache_visit_objections(struct cache *cache, const struct pod *pod,
                            void (*visit)(void *context, const struct term_holders *holders), void *context)
{
    struct visiting visiting = { cache, pod->meta.labels, visit, context };
    visit_index(&cache->terms.by_role[TERM_REPELS], pod, &visiting);
    visit_index(&cache->terms.parts, pod, &visiting);
}

/* Naming the terms and the pods that keep a pod off a node. */
#include "plugins/topology/affinity.h"

struct search {
    struct cycle *cycle;
    const struct node_info *node;
    struct obstacles *obstacles;
    VEC(const struct term_holders *) objecting;
};

static const char *selector_text(const struct search *search, const struct pod_matcher *matcher)
{
    return !matcher->selector ? "no selector"
                              : string_or(selector_summary(matcher->selector, search->obstacles->arena), "any labels");
}

static bool has_term(const struct pod *pod, const struct term_holders *holders)
{
    const struct pod_terms *terms = &pod->constraints->terms[TERM_REPELS];
    for (size_t i = 0; i < terms->count; i++)
        if (terms->items[i].matcher == holders->matcher && terms->items[i].topology_key == holders->topology_key)
            return true;
    return false;
}

/* A node in the same domain as `node` on which the count is not zero, or NULL. */
static const struct node_info *counted_near(const struct search *search, const struct node_counts *counts,
                                            const char *key)
{
    const struct label_key *topology = node_index_topology(&search->cycle->cache->index, key);
    uint32_t domain = topology ? topology->domain_of[search->node->slot] : 0;
    if (domain == 0 || node_counts_get(counts, search->node->slot) > 0)
        return domain == 0 ? NULL : search->node;
    uint32_t lowest = BITSET_END; /* The order of the counts depends on how they came about. */
    struct node_count each;
    for (uint32_t cursor = 0;
         topology->by_id.items[domain]->nodes.count > 1 && node_counts_next(counts, &cursor, &each);)
        if (each.slot < lowest && topology->domain_of[each.slot] == domain)
            lowest = each.slot;
    return lowest == BITSET_END ? NULL : search->cycle->cache->by_slot[lowest];
}

static void describe_unwanted(const struct search *search, const struct pod_term *term)
{
    struct cache *cache = search->cycle->cache;
    const struct node_info *near =
        counted_near(search, cache_count_pods(cache, &term->matcher, 1, TERMINATING_COUNT), term->topology_key);
    for (uint32_t i = 0; near && i < near->pods.count; i++) {
        const struct pod *other = near->pods.items[i]->pod;
        if (!cache_pod_matches(cache, term->matcher, other))
            continue;
        const char *cause =
            arena_printf(search->obstacles->arena, "anti-affinity to %s", selector_text(search, term->matcher));
        struct obstacle *obstacle = obstacles_add(
            search->obstacles, cause, "the pod's %s rules out " POD_NAME_FORMAT " in %s=%s", cause, POD_NAME(other),
            term->topology_key, labels_get(near->object->meta.labels, term->topology_key));
        obstacle->reason = AVOIDS_A_POD.reason;
        obstacle->remedy.type = REMEDY_DROP_ANTI_AFFINITY;
        return;
    }
}

static void collect_objection(void *context, const struct term_holders *holders)
{
    struct search *search = context;
    if (cache_matcher_covers(search->cycle->cache, holders->matcher, search->cycle->pod->meta.ns) &&
        counted_near(search, &holders->counts, holders->topology_key))
        vec_push(&search->objecting, holders);
}

static int compare_terms(const void *first, const void *second)
{
    const struct term_holders *a = *(const struct term_holders *const *)first,
                              *b = *(const struct term_holders *const *)second;
    const struct selector *of_a = a->matcher->selector, *of_b = b->matcher->selector;
    return of_a != of_b ? strcmp(of_a->text, of_b->text) : strcmp(a->topology_key, b->topology_key);
}

static void describe_objection(const struct search *search, const struct term_holders *holders)
{
    const struct node_info *near = counted_near(search, &holders->counts, holders->topology_key);
    for (uint32_t i = 0; near && i < near->pods.count; i++) {
        struct pod_info *other = near->pods.items[i];
        if (!has_term(other->pod, holders))
            continue;
        struct obstacle *obstacle = obstacles_add(
            search->obstacles, "another pod's anti-affinity", POD_NAME_FORMAT " in %s=%s has anti-affinity to %s",
            POD_NAME(other->pod), holders->topology_key, labels_get(near->object->meta.labels, holders->topology_key),
            selector_text(search, holders->matcher));
        obstacle->reason = AVOIDED_BY_A_POD.reason;
        obstacle->remedy = (struct remedy){ REMEDY_MOVE_POD, .other = other };
        return;
    }
}

static void describe_lack(const struct search *search, const struct pod_term *term)
{
    const char *value = labels_get(search->node->object->meta.labels, term->topology_key);
    const char *cause = arena_printf(search->obstacles->arena, "affinity to %s", selector_text(search, term->matcher));
    struct obstacle *obstacle =
        value ? obstacles_add(search->obstacles, cause, "the pod's %s finds no such pod in %s=%s", cause,
                              term->topology_key, value)
              : obstacles_add(search->obstacles, cause, "has no label %s for the pod's %s", term->topology_key, cause);
    obstacle->reason = LACKS_MATCHING_PODS.reason;
    obstacle->remedy.type = REMEDY_DROP_AFFINITY;
}

void affinity_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                       struct obstacles *obstacles)
{
    const struct affinity_state *state = self->state;
    struct search search = { .cycle = cycle, .node = node, .obstacles = obstacles };
    for (size_t i = 0; !has_matching_pods(state, node) && i < state->attracting->count; i++)
        if (domain_sum_at(&state->wanted[i], node->slot) == 0 && !obstacles_are_full(obstacles))
            describe_lack(&search, &state->attracting->items[i]);
    for (size_t i = 0; total_at(state->unwanted, node) + state->unwanted_in_trial > 0 && i < state->repelling->count;
         i++)
        if (!obstacles_are_full(obstacles))
            describe_unwanted(&search, &state->repelling->items[i]);
    if (total_at(state->objecting, node) + state->objections_in_trial == 0)
        return;
    /* The index visits terms in no fixed order. */
    struct obstacles objections = { .arena = obstacles->arena };
    search.obstacles = &objections;
    cache_visit_terms(cycle->cache, TERM_REPELS, cycle->pod, collect_objection, &search);
    vec_sort(&search.objecting, compare_terms);
    for (uint32_t i = 0; i < search.objecting.count && !obstacles_are_full(&objections); i++)
        describe_objection(&search, search.objecting.items[i]);
    vec_free(&search.objecting);
    obstacles_append_sorted(obstacles, &objections);
}

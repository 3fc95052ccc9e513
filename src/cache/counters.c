/* Counts of matching pods. A counter is made when it is first asked for, and seeded from the pod index. */
#include "base/hash.h"
#include "cache/internal.h"

/* Seeding again is cheap, while every counter costs memory and a little time for each matching pod. */
enum {
    MOST_COUNTERS = 2048
};

struct query {
    const struct pod_matcher *const *matchers;
    size_t n_matchers;
    enum terminating_pods terminating;
};

struct counter {
    struct query query;
    struct node_counts counts;
    struct filing filing;
    struct link use;
    const struct pod_matcher *matchers[];
};

struct counting {
    const struct cache *cache;
    struct counter *counter;
    const struct pod_info *entry;
    int delta;
};

bool cache_pod_matches(const struct cache *cache, const struct pod_matcher *matcher, const struct pod *pod)
{
    if (!selector_matches(matcher->selector, pod->meta.labels))
        return false;
    if (!pod_matcher_reads_namespaces(matcher))
        return matcher->namespace_selector || pod_matcher_lists(matcher, pod->meta.ns);
    const struct object *space = cache_find_object(cache, KIND_NAMESPACE, NULL, pod->meta.ns);
    return pod_matcher_lists(matcher, pod->meta.ns) ||
           selector_matches(matcher->namespace_selector, space ? space->labels : &no_labels);
}

static bool all_match(const struct cache *cache, const struct query *query, const struct pod *pod)
{
    for (size_t i = 0; i < query->n_matchers; i++)
        if (!cache_pod_matches(cache, query->matchers[i], pod))
            return false;
    return true;
}

static void count(struct counter *counter, const struct pod_info *entry, int delta)
{
    if (counter->query.terminating == TERMINATING_COUNT || !entry->pod->meta.deleting)
        node_counts_add(&counter->counts, entry->node->slot, delta);
}

static void seed_from_group(void *context, const struct label_group *group)
{
    const struct counting *counting = context;
    if (!all_match(counting->cache, &counting->counter->query,
                   list_first(&group->entries, struct pod_info, group_link)->pod))
        return;
    list_for_each (struct pod_info, entry, &group->entries, group_link)
        if (entry->node && entry->node->object)
            count(counting->counter, entry, +1);
}

static uint64_t hash_of(const struct query *query)
{
    return hash_combine(hash_bytes(query->matchers, query->n_matchers * sizeof(*query->matchers)), query->terminating);
}

static bool answers(const void *value, const void *wanted)
{
    const struct query *a = &((const struct counter *)value)->query, *b = wanted;
    return a->terminating == b->terminating && a->n_matchers == b->n_matchers &&
           memcmp(a->matchers, b->matchers, a->n_matchers * sizeof(*a->matchers)) == 0;
}

static struct counter *create(struct cache *cache, const struct query *query)
{
    struct counter *counter = xcalloc(1, sizeof(*counter) + query->n_matchers * sizeof(*query->matchers));
    counter->query = (struct query){ counter->matchers, query->n_matchers, query->terminating };
    for (size_t i = 0; i < query->n_matchers; i++)
        counter->matchers[i] = pool_ref(query->matchers[i]);
    const struct pod_matcher *first = query->matchers[0];
    counter->filing =
        selector_index_add(&cache->counters.index, pod_matcher_namespace(first), first->selector, counter);
    map_add(&cache->counters.by_query, hash_of(query), counter);
    pod_index_visit(&cache->pod_index, first, seed_from_group,
                    &(struct counting){ .cache = cache, .counter = counter });
    return counter;
}

static void destroy(struct counters *counters, struct counter *counter)
{
    list_remove(&counters->by_use, &counter->use);
    map_drop(&counters->by_query, hash_of(&counter->query), counter);
    selector_index_remove(&counters->index, counter->filing, counter);
    for (size_t i = 0; i < counter->query.n_matchers; i++)
        pool_unref(counter->matchers[i]);
    map_free(&counter->counts.by_slot);
    free(counter);
}

const struct node_counts *cache_count_pods(struct cache *cache, const struct pod_matcher *const *matchers,
                                           size_t n_matchers, enum terminating_pods terminating)
{
    static const struct node_counts none;
    if (!matchers[0]->selector)
        return &none;
    struct counters *counters = &cache->counters;
    struct query query = { matchers, n_matchers, terminating };
    struct counter *counter = map_find(&counters->by_query, hash_of(&query), answers, &query);
    if (counter)
        list_remove(&counters->by_use, &counter->use);
    else
        counter = create(cache, &query);
    list_append(&counters->by_use, &counter->use);
    if (counters->by_use.count > MOST_COUNTERS)
        destroy(counters, list_first(&counters->by_use, struct counter, use));
    return &counter->counts;
}

bool cache_affinity_matches(const struct cache *cache, const struct pod *pod, const struct pod *other)
{
    const struct pod_terms *terms = &pod->constraints->terms[TERM_ATTRACTS];
    for (size_t i = 0; i < terms->count; i++)
        if (!cache_pod_matches(cache, terms->items[i].incoming_matcher, other))
            return false;
    return terms->count > 0;
}

const struct node_counts *cache_count_affinity_matches(struct cache *cache, const struct pod *pod,
                                                       struct arena *scratch)
{
    const struct pod_terms *terms = &pod->constraints->terms[TERM_ATTRACTS];
    const struct pod_matcher **matchers = arena_array(scratch, const struct pod_matcher *, terms->count);
    for (size_t i = 0; i < terms->count; i++)
        matchers[i] = terms->items[i].incoming_matcher;
    return cache_count_pods(cache, matchers, terms->count, TERMINATING_COUNT);
}

bool cache_was_last_match(struct cache *cache, const struct pod *pod, const struct pod *removed, struct arena *scratch)
{
    return cache_affinity_matches(cache, pod, removed) &&
           cache_count_affinity_matches(cache, pod, scratch)->by_slot.count == 0;
}

static void count_if_matched(void *context, void *item)
{
    const struct counting *counting = context;
    struct counter *counter = item;
    if (all_match(counting->cache, &counter->query, counting->entry->pod))
        count(counter, counting->entry, counting->delta);
}

void counters_update(struct cache *cache, const struct pod_info *entry, int delta)
{
    const struct object *pod = &entry->pod->meta;
    selector_index_visit(&cache->counters.index, pod->ns, pod->labels, count_if_matched,
                         &(struct counting){ .cache = cache, .entry = entry, .delta = delta });
}

void counters_forget(struct cache *cache, bool only_by_namespace_labels)
{
    list_for_each (struct counter, counter, &cache->counters.by_use, use) {
        bool is_affected = !only_by_namespace_labels;
        for (size_t i = 0; i < counter->query.n_matchers; i++)
            is_affected |= pod_matcher_reads_namespaces(counter->matchers[i]);
        if (is_affected)
            destroy(&cache->counters, counter);
    }
}

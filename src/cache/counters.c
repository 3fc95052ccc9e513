/* Counts of matching pods. A counter is made when it is first asked for, and seeded from the pod index. */
#include "base/hash.h"
#include "cache/internal.h"

/* Seeding again is cheap, while every counter costs memory and a little time for each matching pod. */
enum {
    MOST_COUNTERS = 2048,
    MOST_COUNTS = 1 << 20,
    WORK_COUNT = 3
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
    struct cache *cache;
    struct counter *counter;
    const struct pod_info *entry;
    int delta;
};

bool cache_matcher_covers(const struct cache *cache, const struct pod_matcher *matcher, const char *ns)
{
    if (!pod_matcher_reads_namespaces(matcher))
        return matcher->namespace_selector || pod_matcher_lists(matcher, ns);
    const struct object *space = cache_find_object(cache, KIND_NAMESPACE, NULL, ns);
    return pod_matcher_lists(matcher, ns) ||
           selector_matches(matcher->namespace_selector, space ? space->labels : &no_labels);
}

bool cache_pod_matches(const struct cache *cache, const struct pod_matcher *matcher, const struct pod *pod)
{
    return selector_matches(matcher->selector, pod->meta.labels) && cache_matcher_covers(cache, matcher, pod->meta.ns);
}

static bool all_match(struct cache *cache, const struct query *query, const char *ns, const struct labels *labels)
{
    for (size_t i = 0; i < query->n_matchers; i++) {
        cache->work += WORK_SELECTOR_MATCH;
        if (!selector_matches(query->matchers[i]->selector, labels) ||
            !cache_matcher_covers(cache, query->matchers[i], ns))
            return false;
    }
    return true;
}

static void count(struct cache *cache, struct counter *counter, const struct pod_info *entry, int delta)
{
    cache->work += WORK_COUNT;
    cache->counters.n_counts -= counter->counts.by_slot.count;
    if (counter->query.terminating == TERMINATING_COUNT || !entry->pod->meta.deleting)
        node_counts_add(&counter->counts, entry->node->slot, delta);
    cache->counters.n_counts += counter->counts.by_slot.count;
}

static void seed_from_group(void *context, const struct label_group *group)
{
    const struct counting *counting = context;
    if (!all_match(counting->cache, &counting->counter->query, group->ns, group->labels))
        return;
    counting->cache->work += (int64_t)group->entries.count;
    list_for_each (struct pod_info, entry, &group->entries, group_link)
        if (entry->node && entry->node->object)
            count(counting->cache, counting->counter, entry, +1);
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
    counters->n_counts -= counter->counts.by_slot.count;
    map_free(&counter->counts.by_slot);
    free(counter);
}

static const struct node_counts *counts_for(struct cache *cache, const struct query *query)
{
    struct counters *counters = &cache->counters;
    struct counter *counter = map_find(&counters->by_query, hash_of(query), answers, query);
    if (counter)
        list_remove(&counters->by_use, &counter->use);
    else
        counter = create(cache, query);
    list_append(&counters->by_use, &counter->use);
    while (counters->by_use.count > MOST_COUNTERS || (counters->n_counts > MOST_COUNTS && counters->by_use.count > 1))
        destroy(counters, list_first(&counters->by_use, struct counter, use));
    return &counter->counts;
}

static const struct node_counts *count_by_subtracting(struct cache *cache, struct matcher_split split,
                                                      enum terminating_pods terminating)
{
    struct node_counts *difference = &cache->counters.difference;
    map_copy(&difference->by_slot, &counts_for(cache, &(struct query){ &split.whole, 1, terminating })->by_slot);
    const struct node_counts *excluded = counts_for(cache, &(struct query){ &split.excluded, 1, terminating });
    cache->work += WORK_MICROSECOND + difference->by_slot.count / 4 + (int64_t)excluded->by_slot.count * WORK_COUNT;
    struct node_count each;
    for (uint32_t cursor = 0; node_counts_next(excluded, &cursor, &each);)
        node_counts_add(difference, each.slot, (int)-each.count);
    return difference;
}

const struct node_counts *cache_count_pods(struct cache *cache, const struct pod_matcher *const *matchers,
                                           size_t n_matchers, enum terminating_pods terminating)
{
    static const struct node_counts none;
    if (!matchers[0]->selector)
        return &none;
    cleanup_arena struct arena scratch = { 0 };
    struct matcher_split split =
        n_matchers == 1 ? pod_matcher_split(matchers[0], &scratch) : (struct matcher_split){ 0 };
    return split.whole ? count_by_subtracting(cache, split, terminating)
                       : counts_for(cache, &(struct query){ matchers, n_matchers, terminating });
}

bool cache_affinity_matches(const struct cache *cache, const struct pod *pod, const struct pod *other)
{
    const struct pod_terms *terms = &pod->constraints->terms[TERM_ATTRACTS];
    for (size_t i = 0; i < terms->count; i++)
        if (!cache_pod_matches(cache, terms->items[i].matcher, other))
            return false;
    return terms->count > 0;
}

const struct node_counts *cache_count_affinity_matches(struct cache *cache, const struct pod *pod,
                                                       struct arena *scratch)
{
    const struct pod_terms *terms = &pod->constraints->terms[TERM_ATTRACTS];
    const struct pod_matcher **matchers = arena_array(scratch, const struct pod_matcher *, terms->count);
    for (size_t i = 0; i < terms->count; i++)
        matchers[i] = terms->items[i].matcher;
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
    const struct object *pod = &counting->entry->pod->meta;
    if (all_match(counting->cache, &counter->query, pod->ns, pod->labels))
        count(counting->cache, counter, counting->entry, counting->delta);
}

void counters_update(struct cache *cache, const struct pod_info *entry, int delta)
{
    const struct object *pod = &entry->pod->meta;
    cache->work += (int64_t)pod->labels->count;
    selector_index_visit(&cache->counters.index, pod->ns, pod->labels, count_if_matched,
                         &(struct counting){ .cache = cache, .entry = entry, .delta = delta });
}

void counters_forget(struct cache *cache, bool only_by_namespace_labels)
{
    map_free(&cache->counters.difference.by_slot);
    list_for_each (struct counter, counter, &cache->counters.by_use, use) {
        bool is_affected = !only_by_namespace_labels;
        for (size_t i = 0; i < counter->query.n_matchers; i++)
            is_affected |= pod_matcher_reads_namespaces(counter->matchers[i]);
        if (is_affected)
            destroy(&cache->counters, counter);
    }
}

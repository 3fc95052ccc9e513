#include "cache/selector_index.h"

#include "base/hash.h"

/* A selector is filed once for each value of its anchor. With more values, trying it on every pod is cheaper. */
enum {
    MOST_ANCHOR_VALUES = 8
};

/* A bucket is a set of items. Its key is a hash of atoms that its selectors keep alive. */
static uint64_t bucket_key(const char *ns, const char *key, const char *value)
{
    return hash_combine(hash_combine(map_key(ns), map_key(key)), map_key(value));
}

static size_t n_buckets(struct filing filing)
{
    return filing.anchor ? filing.anchor->listed.count : 1;
}

static uint64_t nth_bucket(struct filing filing, size_t n)
{
    return filing.anchor ? bucket_key(filing.ns, filing.anchor->key, filing.anchor->listed.items[n])
                         : bucket_key(filing.ns, NULL, NULL);
}

static size_t count_items(const struct selector_index *index, struct filing filing)
{
    size_t items = 0;
    for (size_t i = 0; i < n_buckets(filing); i++) {
        const struct map *bucket = map_get(&index->buckets, nth_bucket(filing, i));
        items += bucket ? bucket->count : 0;
    }
    return items;
}

struct filing selector_index_add(struct selector_index *index, const char *ns, const struct selector *selector,
                                 void *item)
{
    struct filing best = { .ns = ns };
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < selector->n_merged; i++) {
        struct filing filing = { ns, &selector->merged[i] };
        bool can_anchor = filing.anchor->op == MATCH_IN && n_buckets(filing) <= MOST_ANCHOR_VALUES;
        size_t n_items = can_anchor ? count_items(index, filing) : SIZE_MAX;
        if (n_items < fewest) {
            fewest = n_items;
            best = filing;
        }
    }
    for (size_t i = 0; i < n_buckets(best); i++) {
        struct map *bucket = map_get(&index->buckets, nth_bucket(best, i));
        if (!bucket)
            map_put(&index->buckets, nth_bucket(best, i), bucket = xcalloc(1, sizeof(*bucket)));
        map_put(bucket, map_key(item), item);
    }
    return best;
}

void selector_index_remove(struct selector_index *index, struct filing filing, void *item)
{
    for (size_t i = 0; i < n_buckets(filing); i++) {
        struct map *bucket = map_get(&index->buckets, nth_bucket(filing, i));
        if (bucket && map_remove(bucket, map_key(item)) && bucket->count == 0)
            free(map_remove(&index->buckets, nth_bucket(filing, i)));
    }
}

void selector_index_visit(const struct selector_index *index, const char *ns, const struct labels *labels,
                          void (*visit)(void *context, void *item), void *context)
{
    const char *const scopes[] = { ns, NULL };
    for (size_t scope = 0; index->buckets.count > 0 && scope < ARRAY_LEN(scopes); scope++) {
        for (size_t i = 0; i <= labels->count; i++) {
            struct label label = i < labels->count ? labels->items[i] : (struct label){ 0 };
            const struct map *bucket = map_get(&index->buckets, bucket_key(scopes[scope], label.key, label.value));
            if (bucket)
                map_for_each (void, item, bucket)
                    visit(context, item);
        }
    }
}

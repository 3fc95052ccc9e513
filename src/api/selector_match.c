/* Matching labels against a selector, in time that grows only with the shorter of the two. */
#include "api/selector.h"
#include "base/vec.h"

static int compare_requirements(const void *first, const void *second)
{
    const struct requirement *a = first, *b = second;
    return a->key != b->key ? strcmp(a->key, b->key) : (int)a->op - (int)b->op;
}

/* One requirement that holds where all of them do. They have one key and one operator. */
static struct requirement merge(const struct requirement *alike, size_t count, struct arena *arena)
{
    struct requirement merged = { .key = alike->key, .op = alike->op, .listed = alike->listed, .bound = alike->bound };
    if (count == 1)
        return merged;
    cleanup(map_free) struct map n_listing = { 0 };
    VEC(const char *) values = { 0 };
    intptr_t n_needed = merged.op == MATCH_IN ? (intptr_t)count : 1;
    for (const struct requirement *each = alike; each < alike + count; each++) {
        if (merged.op == MATCH_GREATER ? each->bound > merged.bound : each->bound < merged.bound)
            merged.bound = each->bound;
        for (size_t i = 0; i < each->listed.count; i++) {
            map_count(&n_listing, map_key(each->listed.items[i]), +1);
            if ((intptr_t)map_get(&n_listing, map_key(each->listed.items[i])) == n_needed)
                vec_push(&values, each->listed.items[i]);
        }
    }
    merged.listed = atom_set_create(values.items, values.count, arena);
    vec_free(&values);
    return merged;
}

void selector_merge_requirements(struct selector *selector)
{
    size_t count = selector->count;
    struct requirement *sorted = selector->merged =
        count > 1 ? arena_copy(&selector->arena, selector->requirements, count * sizeof(*sorted))
                  : selector->requirements;
    qsort(sorted, count, sizeof(*sorted), compare_requirements);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_requirements(&sorted[first], &sorted[end]) == 0)
            end++;
        if (count > 1)
            sorted[selector->n_merged] = merge(&sorted[first], end - first, &selector->arena);
        selector->n_needing_label += !requirement_admits(&sorted[selector->n_merged++], NULL);
    }
}

/* Where the merged requirements on that key start, if there are any. */
static const struct requirement *first_on(const struct selector *selector, const char *key)
{
    size_t low = 0, high = selector->n_merged;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(selector->merged[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < selector->n_merged && selector->merged[low].key == key ? &selector->merged[low] : NULL;
}

bool selector_mentions(const struct selector *selector, const char *key)
{
    return selector && first_on(selector, key);
}

static bool matches_label_by_label(const struct selector *selector, const struct labels *labels)
{
    size_t n_found = 0;
    for (const struct label *label = labels->items; label < labels->items + labels->count; label++) {
        for (const struct requirement *each = first_on(selector, label->key);
             each && each < selector->merged + selector->n_merged && each->key == label->key; each++) {
            if (!requirement_admits(each, label->value))
                return false;
            n_found += !requirement_admits(each, NULL);
        }
    }
    return n_found == selector->n_needing_label;
}

bool selector_matches(const struct selector *selector, const struct labels *labels)
{
    if (!selector)
        return false;
    if (selector->n_merged > labels->count + LONGEST_SCAN)
        return matches_label_by_label(selector, labels);
    for (const struct requirement *each = selector->merged; each < selector->merged + selector->n_merged; each++)
        if (!requirement_admits(each, labels_get(labels, each->key)))
            return false;
    return true;
}

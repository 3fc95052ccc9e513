#include "cache/pod_index.h"

#include "base/hash.h"

/* A posting is a list of groups. A namespace is filed as a label without a key. */
static uint64_t posting_key(const char *key, const char *value)
{
    return hash_combine(map_key(key), map_key(value));
}

static uint64_t nth_posting(const struct label_group *group, size_t n)
{
    const struct labels *labels = group->labels;
    return n < labels->count ? posting_key(labels->items[n].key, labels->items[n].value) : posting_key(NULL, group->ns);
}

static uint64_t group_hash(const struct object *pod)
{
    return hash_combine(map_key(pod->ns), map_key(pod->labels));
}

static bool is_group_of(const void *value, const void *wanted)
{
    const struct label_group *group = value;
    const struct object *pod = wanted;
    return group->ns == pod->ns && group->labels == pod->labels;
}

void pod_index_add(struct pod_index *index, struct pod_info *entry)
{
    const struct object *pod = &entry->pod->meta;
    struct label_group *group = map_find(&index->groups, group_hash(pod), is_group_of, pod);
    if (!group) {
        group = xmalloc(sizeof(*group) + (pod->labels->count + 1) * sizeof(group->links[0]));
        *group = (struct label_group){ .ns = pod->ns, .labels = pod->labels }; /* Its pods keep both alive. */
        map_add(&index->groups, group_hash(pod), group);
        for (size_t i = 0; i <= group->labels->count; i++) {
            struct list *posting = map_get(&index->postings, nth_posting(group, i));
            if (!posting)
                map_put(&index->postings, nth_posting(group, i), posting = xcalloc(1, sizeof(*posting)));
            group->links[i].group = group;
            list_append(posting, &group->links[i].link);
        }
    }
    list_append(&group->entries, &entry->group_link);
}

void pod_index_remove(struct pod_index *index, struct pod_info *entry)
{
    const struct object *pod = &entry->pod->meta;
    struct label_group *group = map_find(&index->groups, group_hash(pod), is_group_of, pod);
    list_remove(&group->entries, &entry->group_link);
    if (group->entries.count > 0)
        return;
    for (size_t i = 0; i <= group->labels->count; i++) {
        struct list *posting = map_get(&index->postings, nth_posting(group, i));
        list_remove(posting, &group->links[i].link);
        if (posting->count == 0)
            free(map_remove(&index->postings, nth_posting(group, i)));
    }
    map_drop(&index->groups, group_hash(pod), group);
    free(group);
}

static size_t count_groups(const struct pod_index *index, const struct requirement *requirement)
{
    size_t count = 0;
    for (size_t i = 0; i < requirement->listed.count; i++) {
        const struct list *posting =
            map_get(&index->postings, posting_key(requirement->key, requirement->listed.items[i]));
        count += posting ? posting->count : 0;
    }
    return count;
}

void pod_index_visit(const struct pod_index *index, const struct pod_matcher *matcher,
                     void (*visit)(void *context, const struct label_group *group), void *context)
{
    if (!matcher->selector)
        return;
    const struct requirement namespaces = { .listed = pod_matcher_listed(matcher) };
    const struct requirement *narrowest = matcher->namespace_selector ? NULL : &namespaces;
    size_t fewest = narrowest ? count_groups(index, narrowest) : SIZE_MAX;
    for (size_t i = 0; i < matcher->selector->n_merged; i++) {
        const struct requirement *each = &matcher->selector->merged[i];
        size_t count = each->op == MATCH_IN ? count_groups(index, each) : SIZE_MAX;
        if (count < fewest) {
            fewest = count;
            narrowest = each;
        }
    }
    if (!narrowest) {
        map_for_each (const struct label_group, group, &index->groups)
            visit(context, group);
        return;
    }
    for (size_t i = 0; i < narrowest->listed.count; i++) {
        const struct list *posting = map_get(&index->postings, posting_key(narrowest->key, narrowest->listed.items[i]));
        if (posting)
            list_for_each (struct posting_link, member, posting, link)
                visit(context, member->group);
    }
}

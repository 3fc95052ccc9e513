/* The mirrored kinds other than pods and nodes, by namespace and name. */
#include "cache/internal.h"

struct search {
    const struct labels *labels;
    selecting_list found;
};

static bool has_name(const void *value, const void *wanted)
{
    const struct object *object = ((const struct stored_object *)value)->object, *named = wanted;
    return object->ns == named->ns && object->name == named->name;
}

static struct stored_object *find(const struct cache *cache, enum kind kind, const char *ns, const char *name)
{
    return map_find(&cache->objects[kind], name_key(ns, name), has_name, &(struct object){ .ns = ns, .name = name });
}

static const struct selector *indexed_selector(const struct object *object)
{
    bool is_indexed = object && (object->kind == KIND_SERVICE || object->kind == KIND_DISRUPTION_BUDGET);
    return is_indexed ? ((const struct selecting_object *)object)->selector : NULL;
}

static void regroup(struct map *groups, object_grouper *group_of, const struct object *before,
                    const struct object *after)
{
    if (before && group_of(before)) {
        struct map *group = map_get(groups, group_of(before));
        map_remove(group, map_key(before));
        if (group->count == 0)
            free(map_remove(groups, group_of(before)));
    }
    if (after && group_of(after)) {
        struct map *group = map_get(groups, group_of(after));
        if (!group)
            map_put(groups, group_of(after), group = xcalloc(1, sizeof(*group)));
        map_put(group, map_key(after), (void *)after);
    }
}

/* `after` may be NULL. */
static void replace(struct cache *cache, enum kind kind, struct stored_object *stored, const struct object *after)
{
    const struct object *before = stored->object;
    stored->object = object_ref(after);
    if (indexed_selector(before))
        selector_index_remove(&cache->selectors[kind], stored->filing, (void *)before);
    if (indexed_selector(after))
        stored->filing = selector_index_add(&cache->selectors[kind], after->ns, indexed_selector(after), (void *)after);
    if (kind_info(kind)->group_of)
        regroup(&cache->groups[kind], kind_info(kind)->group_of, before, after);
    if (kind == KIND_NAMESPACE && (!before || !after || before->labels != after->labels))
        counters_forget(cache, true);
    if (KIND_BIT(kind) & GANG_KINDS)
        gangs_follow_object(cache, after ? after : before);
    if (KIND_BIT(kind) & FINISHED_KINDS)
        gang_runs_follow_finished(cache, before, after);
    if (kind == KIND_HYPER_NODE)
        hyper_nodes_follow_object(cache, before, after);
    if (kind == KIND_QUEUE)
        queues_follow_object(cache, before, after);
    if (kind == KIND_ELASTIC_QUOTA)
        quotas_follow_objects(cache, (after ? after : before)->ns);
    cache_notify(cache, (struct change){ .what = CHANGE_OBJECT(kind), .before = before, .after = after });
    object_unref(before);
}

void cache_put_object(struct cache *cache, const struct object *object)
{
    struct stored_object *stored = find(cache, object->kind, object->ns, object->name);
    if (!stored) {
        stored = xcalloc(1, sizeof(*stored));
        map_add(&cache->objects[object->kind], name_key(object->ns, object->name), stored);
    }
    const struct object *before = stored->object;
    stored->listed = true;
    if (!before || !*before->version || !string_equals(before->version, object->version) ||
        before->api_version != object->api_version)
        replace(cache, object->kind, stored, object);
}

void cache_remove_object(struct cache *cache, enum kind kind, const char *ns, const char *name)
{
    struct stored_object *stored = find(cache, kind, ns, name);
    if (!stored)
        return;
    map_drop(&cache->objects[kind], name_key(ns, name), stored);
    replace(cache, kind, stored, NULL);
    free(stored);
}

const void *cache_find_object(const struct cache *cache, enum kind kind, const char *ns, const char *name)
{
    const struct stored_object *stored = find(cache, kind, ns, name);
    return stored ? stored->object : NULL;
}

const void *cache_next_object(const struct cache *cache, enum kind kind, uint32_t *cursor)
{
    const struct stored_object *stored = map_next(&cache->objects[kind], cursor);
    return stored ? stored->object : NULL;
}

const struct map *cache_find_group(const struct cache *cache, enum kind kind, uint64_t key)
{
    static const struct map empty;
    const struct map *group = map_get(&cache->groups[kind], key);
    return group ? group : &empty;
}

static void add_if_selecting(void *context, void *item)
{
    struct search *search = context;
    const struct selecting_object *object = item;
    if (selector_matches(object->selector, search->labels))
        vec_push(&search->found, object);
}

selecting_list cache_find_selecting(const struct cache *cache, enum kind kind, const struct pod *pod)
{
    struct search search = { .labels = pod->meta.labels };
    selector_index_visit(&cache->selectors[kind], pod->meta.ns, pod->meta.labels, add_if_selecting, &search);
    return search.found;
}

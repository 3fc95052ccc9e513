/* The mirrored kinds other than pods and nodes, by namespace and name. */

#include "base/hash.h"
#include "cache/internal.h"

struct search {
    const struct labels *labels;
    selecting_list found;
};

static uint64_t hash_of(const char *ns, const char *name)
{
    return hash_combine(map_key(ns), map_key(name));
}

static bool has_name(const void *value, const void *wanted)
{
    const struct object *object = ((const struct stored_object *)value)->object, *named = wanted;
    return object->ns == named->ns && object->name == named->name;
}

static struct stored_object *find(const struct cache *cache, enum kind kind, const char *ns, const char *name)
{
    return map_find(&cache->objects[kind], hash_of(ns, name), has_name, &(struct object){ .ns = ns, .name = name });
}

static const struct selector *indexed_selector(const struct object *object)
{
    bool is_indexed = object && (object->kind == KIND_SERVICE || object->kind == KIND_DISRUPTION_BUDGET);
    return is_indexed ? ((const struct selecting_object *)object)->selector : NULL;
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
    if (kind == KIND_NAMESPACE && (!before || !after || before->labels != after->labels))
        counters_forget(cache, true);
    cache_notify(cache, (struct change){ .what = CHANGE_OBJECT(kind), .before = before, .after = after });
    object_unref(before);
}

void cache_put_object(struct cache *cache, const struct object *object)
{
    struct stored_object *stored = find(cache, object->kind, object->ns, object->name);
    if (!stored) {
        stored = xcalloc(1, sizeof(*stored));
        map_add(&cache->objects[object->kind], hash_of(object->ns, object->name), stored);
    }
    const struct object *before = stored->object;
    stored->listed = true;
    if (!before || !*before->version || !string_equals(before->version, object->version))
        replace(cache, object->kind, stored, object);
}

void cache_remove_object(struct cache *cache, enum kind kind, const char *ns, const char *name)
{
    struct stored_object *stored = find(cache, kind, ns, name);
    if (!stored)
        return;
    map_drop(&cache->objects[kind], hash_of(ns, name), stored);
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

/* The mirrored kinds other than pods and nodes, by namespace and name. */
#include "api/priority_class.h"
#include "base/hash.h"
#include "cache/internal.h"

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

void cache_put_object(struct cache *cache, const struct object *object)
{
    struct stored_object *stored = find(cache, object->kind, object->ns, object->name);
    if (!stored) {
        stored = xcalloc(1, sizeof(*stored));
        map_add(&cache->objects[object->kind], hash_of(object->ns, object->name), stored);
    }
    const struct object *before = stored->object;
    stored->listed = true;
    if (before && *before->version && string_equals(before->version, object->version))
        return;
    stored->object = object_ref(object);
    cache_notify(cache, (struct change){ .what = CHANGE_OBJECT(object->kind), .before = before, .after = object });
    object_unref(before);
}

void cache_remove_object(struct cache *cache, enum kind kind, const char *ns, const char *name)
{
    struct stored_object *stored = find(cache, kind, ns, name);
    if (!stored)
        return;
    map_drop(&cache->objects[kind], hash_of(ns, name), stored);
    cache_notify(cache, (struct change){ .what = CHANGE_OBJECT(kind), .before = stored->object });
    object_unref(stored->object);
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

/* Of several global defaults, admission takes the lowest. */
static const struct priority_class *default_class(const struct cache *cache)
{
    const struct priority_class *lowest = NULL, *each;
    for (uint32_t cursor = 0; (each = cache_next_object(cache, KIND_PRIORITY_CLASS, &cursor));)
        if (each->global_default && (!lowest || each->value < lowest->value))
            lowest = each;
    return lowest;
}

bool cache_resolve_priority(const struct cache *cache, const struct pod *pod)
{
    if (pod->has_priority)
        return false;
    const struct priority_class *found = pod->priority_class
                                             ? cache_find_object(cache, KIND_PRIORITY_CLASS, NULL, pod->priority_class)
                                             : default_class(cache);
    int32_t priority = found ? found->value : 0;
    bool never_preempts = pod->has_preemption_policy ? pod->never_preempts : found && found->never_preempts;
    bool changed = priority != pod->priority || never_preempts != pod->never_preempts;
    ((struct pod *)pod)->priority = priority;
    ((struct pod *)pod)->never_preempts = never_preempts;
    return changed;
}

#include "cache/internal.h"

/* Slots, and what reservation_blocks() reads of objects. */
#define BEARS_ON_RESERVATIONS                                                                \
    (CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_NODE_ALLOCATABLE | CHANGE_MEMBERSHIP | \
     CHANGE_KINDS(QUOTA_KINDS) | CHANGE_OBJECT(KIND_PRIORITY_CLASS))

struct cache *cache_create(void (*listener)(void *context, const struct change *change), void *context)
{
    struct cache *cache = xcalloc(1, sizeof(*cache));
    columns_init(&cache->columns);
    cache->kubernetes_minor = DEFAULT_KUBERNETES_MINOR;
    cache->listener = listener;
    cache->listener_context = context;
    return cache;
}

void cache_destroy(struct cache *cache)
{
    if (!cache)
        return;
    cache->listener = NULL;
    counters_forget(cache, false);
    hyper_nodes_free(cache);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        cache_begin_list(cache, kind);
        object_list objects = cache_unlisted(cache, kind);
        vec_for_each (object, &objects) {
            if (kind == KIND_POD)
                cache_remove_pod(cache, cache_find_pod(cache, (*object)->uid));
            else if (kind == KIND_NODE)
                cache_remove_node(cache, (*object)->name);
            else
                cache_remove_object(cache, kind, (*object)->ns, (*object)->name);
            object_unref(*object);
        }
        vec_free(&objects);
    }
    rankings_free(&cache->rankings);
    columns_free(&cache->columns);
    blocking_reservations_free(&cache->blocking);
    queues_drop_unused(cache);
    vec_free(&cache->root_quota.children);
    free(cache->nodes.words);
    free(cache->stale_priorities.words);
    free(cache->nodes_in_use.words);
    free(cache->lowest_priorities);
    free(cache->by_slot);
    free(cache->name_hashes);
    free(cache);
}

void cache_notify(struct cache *cache, struct change change)
{
    cache->version += change.what != 0;
    cache->reservations_version += (change.what & BEARS_ON_RESERVATIONS) != 0;
    if (cache->listener && change.what)
        cache->listener(cache->listener_context, &change);
}

void cache_begin_list(struct cache *cache, enum kind kind)
{
    if (kind == KIND_POD)
        map_for_each (struct pod_info, entry, &cache->pods)
            entry->listed = false;
    if (kind == KIND_NODE)
        map_for_each (struct node_info, node, &cache->nodes_by_name)
            node->listed = false;
    map_for_each (struct stored_object, stored, &cache->objects[kind])
        stored->listed = false;
}

object_list cache_unlisted(const struct cache *cache, enum kind kind)
{
    object_list objects = { 0 };
    if (kind == KIND_POD)
        map_for_each (const struct pod_info, entry, &cache->pods)
            if (!entry->listed)
                vec_push(&objects, object_ref(entry->pod));
    if (kind == KIND_NODE)
        map_for_each (const struct node_info, node, &cache->nodes_by_name)
            if (node->object && !node->listed)
                vec_push(&objects, object_ref(node->object));
    map_for_each (const struct stored_object, stored, &cache->objects[kind])
        if (!stored->listed)
            vec_push(&objects, object_ref(stored->object));
    return objects;
}

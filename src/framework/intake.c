/* The cluster going in: objects, lists, and how far each kind's view can be trusted. */
#include "framework/internal.h"

/* Either may be NULL. */
static void note_foreign_pod(struct scheduler *scheduler, const struct pod *before, const struct pod *after)
{
    if (((before && !before->node_name) || (after && !after->node_name)) &&
        !pending_profile_for(scheduler, after ? after : before))
        scheduler_notify(scheduler,
                         &(struct change){ .what = CHANGE_FOREIGN_POD, .pod_before = before, .pod_after = after });
}

static void delete_pod(struct scheduler *scheduler, const char *uid)
{
    struct pod_info *entry = cache_find_pod(scheduler->cache, uid);
    if (!entry)
        return;
    pending_drop(scheduler, entry);
    note_foreign_pod(scheduler, entry->pod, NULL);
    cache_remove_pod(scheduler->cache, entry);
}

static void put_pod(struct scheduler *scheduler, const struct pod *pod)
{
    scheduler->cache->now = scheduler_wall_time(scheduler);
    if (pod->finished) {
        delete_pod(scheduler, pod->meta.uid);
        return;
    }
    struct pod_info *entry = cache_find_pod(scheduler->cache, pod->meta.uid);
    if (entry && entry->pending && pod->node_name) {
        if (entry->pending->cycle)
            binding_overtaken(entry->pending->cycle, pod->node_name);
        pending_drop(scheduler, entry);
    }
    const struct pod *before = entry ? object_ref(entry->pod) : NULL;
    entry = cache_put_pod(scheduler->cache, pod);
    if (!pod->node_name)
        pending_update(scheduler, entry, before);
    else if (!before || !before->node_name)
        collisions_check(scheduler, entry);
    note_foreign_pod(scheduler, before, pod);
    if (scheduler->driver.on_bound && pod->node_name && before && !before->node_name)
        scheduler->driver.on_bound(scheduler->driver.context, entry);
    object_unref(before);
}

static void delete_node(struct scheduler *scheduler, const char *name)
{
    const struct node_info *node = cache_find_node(scheduler->cache, name);
    if (!node)
        return;
    list_for_each (struct cycle, cycle, &scheduler->open_cycles, open_link)
        if (cycle->node == node && cycle->stage < STAGE_BIND)
            binding_retract(cycle, "the node was deleted");
    cache_remove_node(scheduler->cache, name);
}

static void put_node(struct scheduler *scheduler, const struct node *object)
{
    const struct node_info *node = cache_find_node(scheduler->cache, object->meta.name);
    if (node && !string_equals(node->object->meta.uid, object->meta.uid))
        delete_node(scheduler, object->meta.name);
    cache_put_node(scheduler->cache, object);
}

static bool update_priority(struct scheduler *scheduler, struct pod_info *entry)
{
    if (!cache_resolve_priority(scheduler->cache, entry->pod))
        return false;
    scheduler->cache->reservations_version += entry->reservation != NULL;
    if (entry->quota) {
        entry->quota->knows_lowest_priority = false;
        entry->quota->lowest_priority = INT32_MIN;
    }
    if (entry->pending)
        queue_update(scheduler->queue, &entry->pending->queued, entry->pod);
    return true;
}

/* A new priority can change who may evict whom, so every waiting pod gets another try. */
static void reprioritise(struct scheduler *scheduler, const struct object *source)
{
    struct cache *cache = scheduler->cache;
    bool changed = false, is_class = source->kind == KIND_PRIORITY_CLASS;
    if (is_class && (cache->n_by_class > 0 || cache->objects[KIND_VOLCANO_POD_GROUP].count > 0))
        map_for_each (struct pod_info, entry, &cache->pods)
            changed |= update_priority(scheduler, entry);
    if (KIND_BIT(source->kind) & PRIORITY_GANG_KINDS)
        map_for_each (const struct gang, gang, cache_gangs_of_object(cache, source))
            map_for_each (struct pod_info, entry, &gang->members)
                changed |= update_priority(scheduler, entry);
    if (!changed)
        return;
    map_for_each (struct pod_info, entry, &cache->pods)
        if (entry->pending)
            pending_wake(scheduler, entry->pending, is_class ? "PriorityClassUpdate" : "PodGroupUpdate");
}

void scheduler_put(struct scheduler *scheduler, const struct object *object)
{
    if (object->kind == KIND_POD)
        put_pod(scheduler, (const struct pod *)object);
    else if (object->kind == KIND_NODE)
        put_node(scheduler, (const struct node *)object);
    else
        cache_put_object(scheduler->cache, object);
    reprioritise(scheduler, object);
}

void scheduler_delete(struct scheduler *scheduler, const struct object *object)
{
    if (object->kind == KIND_POD)
        delete_pod(scheduler, object->uid);
    else if (object->kind == KIND_NODE)
        delete_node(scheduler, object->name);
    else
        cache_remove_object(scheduler->cache, object->kind, object->ns, object->name);
    reprioritise(scheduler, object);
}

void scheduler_follow_version(struct scheduler *scheduler, int minor)
{
    if (scheduler->options.emulated_minor || minor == scheduler->cache->kubernetes_minor)
        return;
    cache_set_kubernetes_minor(scheduler->cache, minor);
    scheduler_wake_all(scheduler);
}

kind_set scheduler_kinds(const struct scheduler *scheduler)
{
    return scheduler->kinds;
}

void scheduler_view_listing(struct scheduler *scheduler, enum kind kind)
{
    scheduler->views[kind].current = false;
    cache_begin_list(scheduler->cache, kind);
    if (kind == KIND_POD)
        queue_set_listing(scheduler->queue, true);
}

void scheduler_view_current(struct scheduler *scheduler, enum kind kind)
{
    object_list gone = cache_unlisted(scheduler->cache, kind);
    vec_for_each (object, &gone) {
        scheduler_delete(scheduler, *object);
        object_unref(*object);
    }
    vec_free(&gone);
    if (kind == KIND_POD)
        queue_set_listing(scheduler->queue, false);
    cleanup_free char *problem = take_ptr(&scheduler->views[kind].problem);
    scheduler->views[kind] = (struct view){ .current = true, .was_current = true };
    if (problem && !(KIND_BIT(kind) & ESSENTIAL_KINDS))
        scheduler_notify(scheduler, &(struct change){ .what = CHANGE_OBJECT(kind) });
}

void scheduler_view_unavailable(struct scheduler *scheduler, enum kind kind, const char *why, bool refused)
{
    free(scheduler->views[kind].problem);
    scheduler->views[kind] =
        (struct view){ .problem = xstrdup(why), .refused = refused, .was_current = scheduler->views[kind].was_current };
}

const char *scheduler_view_problem(const struct scheduler *scheduler, enum kind kind)
{
    return scheduler->views[kind].problem;
}

bool scheduler_view_is_awaited(const struct scheduler *scheduler, enum kind kind)
{
    return !scheduler->views[kind].was_current && !scheduler->views[kind].refused;
}

bool scheduler_view_is_current(const struct scheduler *scheduler, enum kind kind)
{
    return scheduler->views[kind].current;
}

bool scheduler_is_ready(const struct scheduler *scheduler)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct view *view = &scheduler->views[kind];
        if ((scheduler->kinds & KIND_BIT(kind)) && !view->current && !(KIND_BIT(kind) & ON_DEMAND_KINDS) &&
            (!view->problem || (KIND_BIT(kind) & ESSENTIAL_KINDS)))
            return false;
    }
    return true;
}

/* QueueStatus: writes each Queue's state, what its pods request, and how many of its groups are in each phase. */
#include "api/gangs/volcano.h"
#include "plugins/status/quantities.h"
#include "plugins/status/reporter.h"

/* Whether any differs from what the Queue shows. A group without a phase is pending. */
static bool set_counts(json_object *status, const struct cache *cache, const struct volcano_queue *queue)
{
    struct {
        const char *phase, *key;
        int32_t shown, count;
    } phases[] = { { "Pending", "pending", .shown = queue->status->pending },
                   { "Inqueue", "inqueue", .shown = queue->status->inqueue },
                   { "Running", "running", .shown = queue->status->running },
                   { "Unknown", "unknown", .shown = queue->status->unknown },
                   { "Completed", "completed", .shown = queue->status->completed } };
    const struct map *groups = cache_find_group(cache, KIND_VOLCANO_POD_GROUP, name_key(NULL, queue->meta.name));
    bool differs = false;
    for (size_t i = 0; i < ARRAY_LEN(phases); i++) {
        map_for_each (const struct volcano_pod_group, group, groups)
            phases[i].count += string_equals(string_or(group->status->phase, "Pending"), phases[i].phase);
        json_set_integer(status, phases[i].key, phases[i].count);
        differs |= phases[i].count != phases[i].shown;
    }
    return differs;
}

/* The same. The patch is merged, so it takes a null to remove a resource. */
static bool set_allocated(json_object *status, const struct quota *queue, struct arena *arena)
{
    const VolcanoQueueStatus *before = queue->queue->status;
    struct amounts shown = amounts_from_entries(before->allocated, before->n_allocated, arena);
    json_object *allocated = json_set_map(status, "allocated");
    bool differs = false;
    for (const struct amount *each = shown.items; each < shown.items + shown.count; each++) {
        if (quota_used(queue, each->resource) == 0) {
            json_object_object_add(allocated, each->resource, NULL);
            differs |= each->amount != 0;
        }
    }
    map_for_each (const struct usage, usage, &queue->usage) {
        struct amount used = { usage->resource, clamp_to_int64(usage->used) };
        const struct amount *old = amounts_find(shown, used.resource);
        if (used.amount > 0) {
            json_set_text(allocated, used.resource, quantity_for_status(used, arena));
            differs |= !old || old->amount != used.amount;
        }
    }
    return differs;
}

static json_object *describe(const struct plugin_run *self, const struct object *object)
{
    if (!self->cache->replaces_volcano)
        return NULL;
    const struct volcano_queue *queue = (const struct volcano_queue *)object;
    cleanup_arena struct arena arena = { 0 };
    json_object *status = json_object_new_object();
    bool differs = !string_or(queue->status->state, NULL);
    json_set_text(status, "state", differs ? "Open" : NULL); /* Any other state is an administrator's. */
    differs |= set_counts(status, self->cache, queue);
    differs |= set_allocated(status, cache_find_queue(self->cache, object->name), &arena);
    if (differs)
        return status;
    json_object_put(status);
    return NULL;
}

static void mark_queue_of(struct reporter *reporter, const struct object *group)
{
    if (group)
        reporter_mark(reporter, NULL, ((const struct gang_object *)group)->terms.queue);
}

static bool keeps_its_place(const struct change *change)
{
    const struct volcano_pod_group *before = (const struct volcano_pod_group *)change->before,
                                   *after = (const struct volcano_pod_group *)change->after;
    return before && after && before->base.terms.queue == after->base.terms.queue &&
           string_equals(before->status->phase, after->status->phase);
}

static void mark_upwards(struct plugin_run *self, const struct quota *queue)
{
    for_each_upwards (each, queue && queue->is_queue ? queue : NULL)
        reporter_mark(self->shared, NULL, each->name);
}

static void observe(struct plugin_run *self, const struct change *change)
{
    const struct cache *cache = self->cache;
    if (!cache->replaces_volcano || change->is_nominee)
        return;
    if (change->what == CHANGE_OBJECT(KIND_QUEUE)) {
        const struct volcano_queue *before = (const struct volcano_queue *)change->before,
                                   *after = (const struct volcano_queue *)change->after;
        reporter_follow(self->shared, change);
        if (queue_terms_equal(before, after))
            return;
        mark_upwards(self, before ? cache_find_queue(cache, before->parent) : NULL);
        mark_upwards(self, after ? cache_find_queue(cache, after->parent) : NULL);
    } else if (change->what == CHANGE_OBJECT(KIND_VOLCANO_POD_GROUP)) {
        if (keeps_its_place(change))
            return;
        mark_queue_of(self->shared, change->before);
        mark_queue_of(self->shared, change->after);
    } else {
        const struct pod *pod = change->pod_after ? change->pod_after : change->pod_before;
        mark_upwards(self, pod ? cache_quota_of(cache, pod) : NULL);
        /* A pod that has outlived its group no longer tells which Queue counted it. */
        const struct membership *membership = pod ? pod->constraints->membership : NULL;
        if (membership && membership->kind == KIND_VOLCANO_POD_GROUP && !cache_terms_named_by(cache, pod).queue)
            map_for_each (const struct quota, queue, &cache->queues)
                reporter_mark(self->shared, NULL, queue->name);
    }
}

static void on_timer(struct plugin_run *self)
{
    reporter_run(self->shared);
}

static void *start(struct plugin_run *self)
{
    static const struct status_source source = { KIND_QUEUE, KIND_BIT(KIND_VOLCANO_POD_GROUP), .patch = PATCH_MERGE,
                                                 .describe = describe };
    return reporter_create(self, &source);
}

const struct plugin queue_status_plugin = {
    .name = "QueueStatus",
    .is_background = true,
    .reads = KIND_BIT(KIND_QUEUE) | KIND_BIT(KIND_VOLCANO_POD_GROUP),
    .start = start,
    .stop = reporter_destroy,
    .observes = CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS | CHANGE_QUOTA_RELEASED |
                CHANGE_OBJECT(KIND_QUEUE) | CHANGE_OBJECT(KIND_VOLCANO_POD_GROUP),
    .observe = observe,
    .on_timer = on_timer,
};

/* ElasticQuotaStatus: writes what a namespace's placed pods request into the quota that is in force there. */
#include "plugins/status/quantities.h"
#include "plugins/status/reporter.h"

static void add_resource(struct amounts *used, const struct quota *quota, const char *resource)
{
    used->items[used->count++] = (struct amount){ resource, clamp_to_int64(quota_used(quota, resource)) };
}

/* All that is in use, and a zero for whatever else the quota names. */
static struct amounts usage_of(const struct quota *quota, struct arena *arena)
{
    struct amounts min = quota->object->min, max = quota->object->max;
    struct amounts used = { arena_array(arena, struct amount, min.count + max.count + quota->usage.count + 1), 0 };
    for (size_t i = 0; i < min.count; i++)
        add_resource(&used, quota, min.items[i].resource);
    for (size_t i = 0; i < max.count; i++)
        add_resource(&used, quota, max.items[i].resource);
    map_for_each (const struct usage, usage, &quota->usage)
        if (usage->used > 0)
            add_resource(&used, quota, usage->resource);
    qsort(used.items, used.count, sizeof(*used.items), string_compare_indirect);
    struct amounts distinct = { used.items, 0 };
    for (size_t i = 0; i < used.count; i++)
        if (i == 0 || used.items[i].resource != used.items[i - 1].resource)
            distinct.items[distinct.count++] = used.items[i];
    return distinct;
}

static json_object *describe(const struct plugin_run *self, const struct object *object)
{
    const struct quota *quota = cache_find_quota(self->cache, object->ns);
    if (&quota->object->meta != object)
        return NULL;
    cleanup_arena struct arena arena = { 0 };
    struct amounts used = usage_of(quota, &arena);
    if (amounts_equal(used, quota->object->used))
        return NULL;
    json_object *status = json_object_new_object(), *amounts = json_set_map(status, "used");
    for (size_t i = 0; i < used.count; i++)
        json_set_text(amounts, used.items[i].resource, quantity_for_status(used.items[i], &arena));
    return status;
}

static void observe(struct plugin_run *self, const struct change *change)
{
    if (change->what & CHANGE_OBJECT(KIND_ELASTIC_QUOTA))
        reporter_follow(self->shared, change);
    if (self->cache->quotas.count == 0 || change->is_nominee)
        return;
    /* A pod or a quota. Where one quota has gone, the next is in force. */
    const struct object *subject = change->after ? change->after : change->before;
    const struct quota *quota = subject ? cache_find_quota(self->cache, subject->ns) : NULL;
    if (quota)
        reporter_mark(self->shared, subject->ns, quota->object->meta.name);
}

static void on_timer(struct plugin_run *self)
{
    reporter_run(self->shared);
}

static void *start(struct plugin_run *self)
{
    static const struct status_source source = { .kind = KIND_ELASTIC_QUOTA, .describe = describe };
    return reporter_create(self, &source);
}

const struct plugin elastic_quota_status_plugin = {
    .name = "ElasticQuotaStatus",
    .is_background = true,
    .reads = KIND_BIT(KIND_ELASTIC_QUOTA),
    .start = start,
    .stop = reporter_destroy,
    .observes = CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS | CHANGE_QUOTA_RELEASED |
                CHANGE_OBJECT(KIND_ELASTIC_QUOTA),
    .observe = observe,
    .on_timer = on_timer,
};

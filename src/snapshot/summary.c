#include "snapshot/summary.h"

struct gang_summary gang_summary_of(const struct cache *cache, const struct pod *member, struct arena *arena)
{
    const struct gang *gang = cache_gang_of(cache, member);
    struct gang_summary summary = { .ns = arena_atom(arena, gang->ns),
                                    .name = arena_atom(arena, gang->name),
                                    .minimum = gang_minimum(gang),
                                    .n_members = gang->members.count,
                                    .n_placed = gang->root.n_placed,
                                    .n_succeeded = gang_succeeded(gang) };
    summary.has_started = summary.minimum > 0 && summary.n_placed > 0 && gang_shortfall(gang) == 0;
    return summary;
}

static void set_optional(json_object *map, const char *key, double number, bool is_given)
{
    if (is_given)
        json_set_number(map, key, number);
    else
        json_set(map, key, NULL);
}

json_object *gang_summary_to_json(const struct gang_summary *gang)
{
    json_object *json = json_object_new_object();
    json_set(json, "namespace", json_new_text(gang->ns));
    json_set(json, "name", json_new_text(gang->name));
    set_optional(json, "minimum", gang->minimum, gang->minimum > 0);
    json_set_integer(json, "members", gang->n_members);
    json_set_integer(json, "placed", gang->n_placed);
    json_set_integer(json, "succeeded", gang->n_succeeded);
    json_set_bool(json, "started", gang->has_started);
    return json;
}

/* `resources` is a set of atoms. */
static void add_named(struct map *resources, struct amounts amounts)
{
    for (size_t i = 0; i < amounts.count; i++)
        map_put(resources, map_key(amounts.items[i].resource), (void *)amounts.items[i].resource);
}

static int64_t asked_by(const struct pod *const *askers, size_t n_askers, const char *resource)
{
    __int128 asked = 0;
    for (size_t i = 0; i < n_askers; i++)
        asked += requests_amount(askers[i]->requests, resource);
    return clamp_to_int64(asked);
}

static void find_resources(struct map *resources, const struct quota *quota, const struct pod *const *askers,
                           size_t n_askers)
{
    if (quota->object) {
        add_named(resources, quota->object->min);
        add_named(resources, quota->object->max);
    } else if (quota->queue) {
        add_named(resources, quota->queue->deserved);
        add_named(resources, quota->queue->capability);
        add_named(resources, quota->queue->guarantee);
    }
    map_for_each (const struct usage, usage, &quota->usage)
        if (quota->is_queue && n_askers == 0 && (usage->used > 0 || usage->demand > 0))
            map_put(resources, map_key(usage->resource), (void *)usage->resource);
    for (size_t i = 0; i < n_askers; i++) {
        const struct requests *requests = askers[i]->requests;
        for (const struct request *each = requests->items; each < requests->items + requests->count; each++)
            if (each->amount > 0)
                map_put(resources, map_key(each->resource), (void *)each->resource);
    }
}

static struct quota_summary identify(const struct quota *quota, struct arena *arena)
{
    if (!quota->is_queue)
        return (struct quota_summary){ .ns = arena_atom(arena, quota->name),
                                       .name = arena_atom(arena, quota->object->meta.name),
                                       .has_object = true };
    struct quota_summary summary = {
        .name = arena_atom(arena, quota->name),
        .is_queue = true,
        .has_object = quota->queue != NULL,
        .parent = quota->parent ? arena_atom(arena, quota->parent->name) : NULL,
        .weight = quota->queue ? quota->queue->weight : 1,
        .priority = quota->queue ? quota->queue->priority : 0,
        .problem = quota->children.count == 0 ? queue_problem(quota, false, arena) : NULL,
    };
    for_each_upwards (above, quota->parent)
        summary.depth++;
    return summary;
}

struct quota_summary quota_summary_of(const struct cache *cache, const struct quota *quota,
                                      const struct pod *const *askers, size_t n_askers, struct arena *arena)
{
    cleanup(map_free) struct map named = { 0 };
    find_resources(&named, quota, askers, n_askers);
    cleanup_free void **resources = map_values(&named);
    qsort(resources, named.count, sizeof(*resources), string_compare_indirect);
    struct quota_summary summary = identify(quota, arena);
    summary.lines = arena_array(arena, struct quota_line, named.count);
    for (void **each = resources; *each; each++) {
        const char *resource = *each;
        amount_sum staying = quota_min(quota, resource) - quota_soon_idle(quota, resource);
        int64_t asked = asked_by(askers, n_askers, resource);
        summary.lines[summary.n_lines++] =
            (struct quota_line){ .resource = arena_atom(arena, resource),
                                 .used = clamp_to_int64(quota_used(quota, resource)),
                                 .asked = asked,
                                 .min = clamp_to_int64(quota_min(quota, resource)),
                                 .max = clamp_to_int64(quota_limit(quota, resource)),
                                 .idle = n_askers > 0 ? clamp_to_int64(quota_idle(&cache->root_quota, resource)) : 0,
                                 .waiting =
                                     quota->is_queue ? clamp_to_int64(quota_demand(quota, resource) - staying) : asked,
                                 .guarantee = clamp_to_int64(quota_guarantee(quota, resource)) };
    }
    return summary;
}

/* Returns the end of what it has written. */
static struct quota_summary *summarise_tree(const struct cache *cache, const struct quota *queue,
                                            struct quota_summary *next, struct arena *arena)
{
    *next++ = quota_summary_of(cache, queue, NULL, 0, arena);
    size_t count = queue->children.count;
    if (count == 0)
        return next;
    const struct quota **children = arena_copy(arena, queue->children.items, count * sizeof(*children));
    qsort(children, count, sizeof(*children), quota_compare_names);
    for (size_t i = 0; i < count; i++)
        next = summarise_tree(cache, children[i], next, arena);
    return next;
}

struct quota_summary *queue_summaries(const struct cache *cache, struct arena *arena)
{
    struct quota_summary *summaries = arena_array(arena, struct quota_summary, cache->queues.count);
    if (cache->queues.count > 0)
        summarise_tree(cache, cache_root_queue(cache), summaries, arena);
    return summaries;
}

void json_set_amount(json_object *map, const char *key, const char *resource, int64_t amount)
{
    json_set_number(map, key, (double)amount / (string_equals(resource, RESOURCE_CPU) ? 1000 : 1));
}

static void set_limit(json_object *map, const char *key, const struct quota_line *line)
{
    if (line->max == INT64_MAX)
        json_set(map, key, NULL);
    else
        json_set_amount(map, key, line->resource, line->max);
}

json_object *quota_summary_to_json(const struct quota_summary *quota, bool has_askers)
{
    json_object *json = json_object_new_object();
    json_set(json, "namespace", json_new_text(quota->ns));
    json_set(json, "name", json_new_text(quota->name));
    json_object *resources = json_set_map(json, "resources");
    for (const struct quota_line *line = quota->lines; line < quota->lines + quota->n_lines; line++) {
        json_object *amounts = json_set_map(resources, line->resource);
        json_set_amount(amounts, "used", line->resource, line->used);
        json_set_amount(amounts, "min", line->resource, line->min);
        set_limit(amounts, "max", line);
        if (has_askers) {
            json_set_amount(amounts, "asked", line->resource, line->asked);
            json_set_amount(amounts, "idle", line->resource, line->idle);
        }
    }
    return json;
}

json_object *queue_summary_to_json(const struct quota_summary *queue, bool has_askers)
{
    json_object *json = json_object_new_object();
    json_set_text(json, "kind", queue->is_queue ? "Queue" : "ElasticQuota");
    json_set(json, "namespace", json_new_text(queue->ns));
    json_set(json, "name", json_new_text(queue->name));
    json_set(json, "parent", json_new_text(queue->parent));
    json_set_bool(json, "exists", queue->has_object);
    set_optional(json, "weight", queue->weight, queue->is_queue);
    set_optional(json, "priority", queue->priority, queue->is_queue);
    json_set(json, "problem", json_new_text(queue->problem));
    json_object *resources = json_set_map(json, "resources");
    for (size_t i = 0; i < queue->n_lines; i++) {
        const struct quota_line *line = &queue->lines[i];
        json_object *amounts = json_set_map(resources, line->resource);
        json_set_amount(amounts, "share", line->resource, line->min);
        json_set_amount(amounts, "used", line->resource, line->used);
        json_set_amount(amounts, "borrowed", line->resource, quota_line_borrowed(line));
        json_set_amount(amounts, "waiting", line->resource, line->waiting);
        json_set_amount(amounts, "guarantee", line->resource, line->guarantee);
        set_limit(amounts, "capability", line);
        if (has_askers)
            json_set_amount(amounts, "asked", line->resource, line->asked);
    }
    return json;
}

const char *quota_line_limits(const struct quota_summary *quota, const struct quota_line *line, struct arena *arena)
{
    cleanup_text struct text limits = { 0 };
    text_printf(&limits, "%s %s", quota->is_queue ? "share" : "min",
                amount_describe(line->resource, line->min, false, arena));
    if (line->guarantee > 0)
        text_printf(&limits, ", guarantee %s", amount_describe(line->resource, line->guarantee, false, arena));
    if (line->max != INT64_MAX)
        text_printf(&limits, ", %s %s", quota->is_queue ? "capability" : "max",
                    amount_describe(line->resource, line->max, false, arena));
    else if (!quota->is_queue)
        text_add(&limits, ", no max");
    return arena_strdup(arena, limits.bytes);
}

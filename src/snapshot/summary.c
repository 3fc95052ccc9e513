#include "snapshot/summary.h"

#include <sys/param.h>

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

static int64_t clamp(__int128 amount)
{
    return (int64_t)MAX(MIN(amount, INT64_MAX), 0);
}

static int compare_resources(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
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
    return clamp(asked);
}

struct quota_summary quota_summary_of(const struct cache *cache, const struct quota *quota,
                                      const struct pod *const *askers, size_t n_askers, struct arena *arena)
{
    const struct elastic_quota *object = quota->object;
    cleanup(map_free) struct map named = { 0 };
    add_named(&named, object->min);
    add_named(&named, object->max);
    for (size_t i = 0; i < n_askers; i++) {
        const struct requests *requests = askers[i]->requests;
        for (const struct request *each = requests->items; each < requests->items + requests->count; each++)
            if (each->amount > 0)
                map_put(&named, map_key(each->resource), (void *)each->resource);
    }
    cleanup_free void **resources = map_values(&named);
    qsort(resources, named.count, sizeof(*resources), compare_resources);
    struct quota_line *lines = arena_array(arena, struct quota_line, named.count);
    for (size_t i = 0; i < named.count; i++)
        lines[i] =
            (struct quota_line){ .resource = arena_atom(arena, resources[i]),
                                 .used = clamp(quota_used(quota, resources[i])),
                                 .asked = asked_by(askers, n_askers, resources[i]),
                                 .min = elastic_quota_min(object, resources[i]),
                                 .max = elastic_quota_max(object, resources[i]),
                                 .idle = n_askers > 0 ? clamp(quota_idle(&cache->root_quota, resources[i])) : 0 };
    return (struct quota_summary){ arena_atom(arena, object->meta.ns), arena_atom(arena, object->meta.name), lines,
                                   named.count };
}

json_object *quota_summary_to_json(const struct quota_summary *quota, bool has_askers)
{
    json_object *json = json_object_new_object();
    json_set(json, "namespace", json_new_text(quota->ns));
    json_set(json, "name", json_new_text(quota->name));
    json_object *resources = json_set_map(json, "resources");
    for (const struct quota_line *line = quota->lines; line < quota->lines + quota->n_lines; line++) {
        double unit = string_equals(line->resource, RESOURCE_CPU) ? 1000 : 1;
        json_object *amounts = json_set_map(resources, line->resource);
        json_set_number(amounts, "used", (double)line->used / unit);
        json_set_number(amounts, "min", (double)line->min / unit);
        set_optional(amounts, "max", (double)line->max / unit, line->max != INT64_MAX);
        if (has_askers) {
            json_set_number(amounts, "asked", (double)line->asked / unit);
            json_set_number(amounts, "idle", (double)line->idle / unit);
        }
    }
    return json;
}

const char *quota_line_limits(const struct quota_line *line, struct arena *arena)
{
    const char *min = amount_describe(line->resource, line->min, false, arena);
    if (line->max == INT64_MAX)
        return arena_printf(arena, "min %s, no max", min);
    return arena_printf(arena, "min %s, max %s", min, amount_describe(line->resource, line->max, false, arena));
}

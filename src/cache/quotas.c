#include <sys/param.h>

#include "base/atom.h"
#include "cache/internal.h"

const struct quota *cache_find_quota(const struct cache *cache, const char *ns)
{
    return cache->quotas.count > 0 ? map_get(&cache->quotas, map_key(ns)) : NULL;
}

static struct usage_line *find_line(const struct quota *quota, const char *resource)
{
    vec_for_each (line, &quota->lines)
        if (line->resource == resource)
            return line;
    return NULL;
}

__int128 quota_used(const struct quota *quota, const char *resource)
{
    const struct usage_line *line = find_line(quota, resource);
    return line ? line->used : 0;
}

__int128 cache_idle_guarantees(const struct cache *cache, const char *resource)
{
    __int128 idle = 0;
    map_for_each (const struct quota, quota, &cache->quotas)
        idle += elastic_quota_min(quota->object, resource) - quota_used(quota, resource);
    return idle;
}

bool quota_holds_lower_priority(const struct cache *cache, const struct quota *quota, int32_t priority)
{
    struct quota *kept = (struct quota *)quota;
    if (!quota->knows_lowest_priority || cache->n_by_class > 0) { /* A PriorityClass may have changed. */
        kept->lowest_priority = INT32_MAX;
        map_for_each (const struct pod_info, entry, &quota->pods)
            kept->lowest_priority = MIN(quota->lowest_priority, entry->pod->priority);
        kept->knows_lowest_priority = true;
    }
    return quota->lowest_priority < priority;
}

void quotas_charge(struct cache *cache, struct pod_info *entry, int delta)
{
    struct quota *quota = (struct quota *)cache_find_quota(cache, entry->pod->meta.ns);
    if (!quota)
        return;
    const struct requests *requests = entry->pod->requests;
    for (const struct request *request = requests->items; request < requests->items + requests->count; request++) {
        if (!find_line(quota, request->resource))
            vec_push(&quota->lines, (struct usage_line){ .resource = atom_ref(request->resource) });
        find_line(quota, request->resource)->used += (__int128)delta * request->amount;
    }
    quota->knows_lowest_priority &=
        delta > 0 ? entry->pod->priority >= quota->lowest_priority : entry->pod->priority > quota->lowest_priority;
    if (delta > 0)
        map_put(&quota->pods, map_key(entry), entry);
    else
        map_remove(&quota->pods, map_key(entry));
}

static const struct elastic_quota *quota_in_force(const struct cache *cache, const char *ns)
{
    const struct elastic_quota *oldest = NULL;
    map_for_each (const struct elastic_quota, object, cache_find_group(cache, KIND_ELASTIC_QUOTA, name_key(ns, NULL)))
        if (!oldest || object->meta.created < oldest->meta.created ||
            (object->meta.created == oldest->meta.created && strcmp(object->meta.name, oldest->meta.name) < 0))
            oldest = object;
    return oldest;
}

static void close_quota(struct quota *quota)
{
    vec_for_each (line, &quota->lines)
        atom_unref(line->resource);
    vec_free(&quota->lines);
    map_free(&quota->pods);
    free(quota);
}

void quotas_follow_objects(struct cache *cache, const char *ns)
{
    const struct elastic_quota *object = quota_in_force(cache, ns);
    struct quota *quota = map_get(&cache->quotas, map_key(ns));
    if (!object) {
        close_quota(map_remove(&cache->quotas, map_key(ns)));
    } else if (quota) {
        quota->object = object;
    } else {
        quota = xmalloc(sizeof(*quota));
        *quota = (struct quota){ .object = object };
        map_put(&cache->quotas, map_key(ns), quota);
        map_for_each (struct pod_info, entry, &cache->pods)
            if (entry->node && entry->pod->meta.ns == ns)
                quotas_charge(cache, entry, +1);
    }
}

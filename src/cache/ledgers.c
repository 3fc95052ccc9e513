#include <sys/param.h>

#include "base/atom.h"
#include "cache/internal.h"

const struct ledger *cache_find_ledger(const struct cache *cache, const char *ns)
{
    return cache->ledgers.count > 0 ? map_get(&cache->ledgers, map_key(ns)) : NULL;
}

static struct ledger_line *find_line(const struct ledger *ledger, const char *resource)
{
    vec_for_each (line, &ledger->lines)
        if (line->resource == resource)
            return line;
    return NULL;
}

__int128 ledger_used(const struct ledger *ledger, const char *resource)
{
    const struct ledger_line *line = find_line(ledger, resource);
    return line ? line->used : 0;
}

__int128 cache_idle_guarantees(const struct cache *cache, const char *resource)
{
    __int128 idle = 0;
    map_for_each (const struct ledger, ledger, &cache->ledgers)
        idle += quota_guarantee(ledger->quota, resource) - ledger_used(ledger, resource);
    return idle;
}

bool ledger_holds_lower_priority(const struct cache *cache, const struct ledger *ledger, int32_t priority)
{
    struct ledger *kept = (struct ledger *)ledger;
    if (!ledger->knows_lowest_priority || cache->n_by_class > 0) { /* A PriorityClass may have changed. */
        kept->lowest_priority = INT32_MAX;
        map_for_each (const struct pod_entry, entry, &ledger->pods)
            kept->lowest_priority = MIN(ledger->lowest_priority, entry->pod->priority);
        kept->knows_lowest_priority = true;
    }
    return ledger->lowest_priority < priority;
}

void ledgers_charge(struct cache *cache, struct pod_entry *entry, int delta)
{
    struct ledger *ledger = (struct ledger *)cache_find_ledger(cache, entry->pod->meta.ns);
    if (!ledger)
        return;
    const struct requests *requests = entry->pod->requests;
    for (const struct request *request = requests->items; request < requests->items + requests->count; request++) {
        if (!find_line(ledger, request->resource))
            vec_push(&ledger->lines, (struct ledger_line){ .resource = atom_ref(request->resource) });
        find_line(ledger, request->resource)->used += (__int128)delta * request->amount;
    }
    ledger->knows_lowest_priority &=
        delta > 0 ? entry->pod->priority >= ledger->lowest_priority : entry->pod->priority > ledger->lowest_priority;
    if (delta > 0)
        map_put(&ledger->pods, map_key(entry), entry);
    else
        map_remove(&ledger->pods, map_key(entry));
}

static const struct elastic_quota *quota_in_force(const struct cache *cache, const char *ns)
{
    const struct elastic_quota *oldest = NULL;
    map_for_each (const struct elastic_quota, quota, cache_find_group(cache, KIND_ELASTIC_QUOTA, name_key(ns, NULL)))
        if (!oldest || quota->meta.created < oldest->meta.created ||
            (quota->meta.created == oldest->meta.created && strcmp(quota->meta.name, oldest->meta.name) < 0))
            oldest = quota;
    return oldest;
}

static void close_ledger(struct ledger *ledger)
{
    vec_for_each (line, &ledger->lines)
        atom_unref(line->resource);
    vec_free(&ledger->lines);
    map_free(&ledger->pods);
    free(ledger);
}

void ledgers_follow_quotas(struct cache *cache, const char *ns)
{
    const struct elastic_quota *quota = quota_in_force(cache, ns);
    struct ledger *ledger = map_get(&cache->ledgers, map_key(ns));
    if (!quota) {
        close_ledger(map_remove(&cache->ledgers, map_key(ns)));
    } else if (ledger) {
        ledger->quota = quota;
    } else {
        ledger = xmalloc(sizeof(*ledger));
        *ledger = (struct ledger){ .quota = quota };
        map_put(&cache->ledgers, map_key(ns), ledger);
        map_for_each (struct pod_entry, entry, &cache->pods)
            if (entry->host && entry->pod->meta.ns == ns)
                ledgers_charge(cache, entry, +1);
    }
}

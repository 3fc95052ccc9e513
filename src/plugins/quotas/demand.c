/* The arithmetic of guarantees, ceilings and borrowing. */
#include "plugins/quotas/quotas.h"

#define for_each_line(line, demand) \
    for (const struct usage_line *line = (demand)->lines; line < (demand)->lines + (demand)->n_lines; line++)

struct demand demand_of(struct cache *cache, const struct pod_info *entry, struct arena *arena)
{
    struct demand demand = { .cache = cache, .quota = cache_find_quota(cache, entry->pod->meta.ns), .asker = entry };
    demand_add(&demand, entry->pod, arena);
    return demand;
}

void demand_add(struct demand *demand, const struct pod *pod, struct arena *arena)
{
    for (const struct request *each = pod->requests->items; each < pod->requests->items + pod->requests->count;
         each++) {
        if (each->amount == 0)
            continue;
        size_t i = 0;
        while (i < demand->n_lines && demand->lines[i].resource != each->resource)
            i++;
        if (i == demand->n_lines) {
            struct usage_line *lines = arena_array(arena, struct usage_line, ++demand->n_lines);
            if (i > 0)
                memcpy(lines, demand->lines, i * sizeof(*lines));
            lines[i].resource = each->resource;
            demand->lines = lines;
        }
        demand->lines[i].used += each->amount;
    }
}

struct promised {
    __int128 own, to_others;
};

/* The quota that another namespace frees by eviction is not lent out, unless the asker has evicted for its own. Nor
 * is the guarantee that a gang holds. */
static bool is_kept_from_borrowers(const struct demand *demand, const struct pod_info *nominee, const char *resource)
{
    const struct quota *quota = cache_find_quota(demand->cache, nominee->pod->meta.ns);
    if (!quota || nominee->nomination == NOMINATION_RECLAIMED)
        return quota != NULL;
    if (nominee->nomination == NOMINATION_PRIVATE)
        return quota_used(quota, resource) + requests_amount(nominee->pod->requests, resource) <=
               elastic_quota_min(quota->object, resource);
    return !is_nominated_publicly(demand->asker);
}

static struct promised promised_to_nominees(const struct demand *demand, const char *resource)
{
    struct promised promised = { 0 };
    const struct pod *asker = demand->asker->pod;
    map_for_each (const struct node_info, node, &demand->cache->nominated_nodes) {
        vec_for_each (each, &node->nominees) {
            const struct pod *pod = (*each)->pod;
            if (*each == demand->asker || (*each)->node || (demand->is_of_gang && pods_share_a_gang(pod, asker)))
                continue;
            if ((*each)->nomination == NOMINATION_PRIVATE && is_nominated_publicly(demand->asker))
                continue; /* As with room, a hold does not take what has been evicted for. */
            if (pod->meta.ns == asker->meta.ns)
                promised.own += pod->priority >= asker->priority ? requests_amount(pod->requests, resource) : 0;
            else if (is_kept_from_borrowers(demand, *each, resource))
                promised.to_others += requests_amount(pod->requests, resource);
        }
    }
    return promised;
}

__int128 demand_promised_at_home(const struct demand *demand, const char *resource)
{
    return promised_to_nominees(demand, resource).own;
}

static __int128 asked(const struct demand *demand, const struct usage_line *line, struct promised promised)
{
    return (demand->is_charged ? 0 : line->used) + promised.own;
}

struct shortage demand_shortage(const struct demand *demand)
{
    struct shortage shortage = { 0 };
    const struct elastic_quota *object = demand->quota->object;
    for_each_line(line, demand)
    {
        struct promised promised = promised_to_nominees(demand, line->resource);
        __int128 more = asked(demand, line, promised), total = quota_used(demand->quota, line->resource) + more;
        int64_t ceiling = elastic_quota_max(object, line->resource);
        if (ceiling != INT64_MAX && total > ceiling)
            return (struct shortage){ line->resource, true };
        if (total > elastic_quota_min(object, line->resource))
            more += promised.to_others;
        if (!shortage.resource && more > cache_idle_guarantees(demand->cache, line->resource))
            shortage.resource = line->resource;
    }
    return shortage;
}

/* It gives no usage, or every pod that came or went would outdate the conditions of all that wait. */
const char *shortage_describe(const struct demand *demand, struct shortage shortage, const char *who,
                              struct arena *arena)
{
    const struct elastic_quota *object = demand->quota->object;
    const struct amount *limit = amounts_find(shortage.is_over_ceiling ? object->max : object->min, shortage.resource);
    const char *amount =
        limit ? amount_describe(shortage.resource, limit->amount, true, arena) : "0, as it is left out";
    if (shortage.is_over_ceiling)
        return arena_printf(arena,
                            "%s is rejected in PreFilter because ElasticQuota %s is more than Max (%s: max is %s)", who,
                            object->meta.ns, shortage.resource, amount);
    return arena_printf(arena,
                        "%s is rejected in PreFilter because total ElasticQuota used is more than min (%s: too little "
                        "is idle, and this namespace's min is %s)",
                        who, shortage.resource, amount);
}

bool demand_is_guaranteed(const struct demand *demand)
{
    for_each_line(line, demand) if (quota_used(demand->quota, line->resource) +
                                        asked(demand, line, promised_to_nominees(demand, line->resource)) >
                                    elastic_quota_min(demand->quota->object, line->resource)) return false;
    return true;
}

bool quota_is_borrowing(const struct quota *quota, const struct pod *pod)
{
    vec_for_each (line, &quota->lines)
        if (line->used > elastic_quota_min(quota->object, line->resource) &&
            (!pod || requests_amount(pod->requests, line->resource) > 0))
            return true;
    return false;
}

bool demand_has_victims(const struct demand *demand)
{
    if (!demand_is_guaranteed(demand))
        return quota_holds_lower_priority(demand->cache, demand->quota, demand->asker->pod->priority);
    map_for_each (const struct quota, quota, &demand->cache->quotas)
        if (quota != demand->quota && quota_is_borrowing(quota, NULL))
            return true;
    return false;
}

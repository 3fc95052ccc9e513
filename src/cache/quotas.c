#include <sys/param.h>

#include "base/atom.h"
#include "cache/internal.h"

const struct quota *cache_find_quota(const struct cache *cache, const char *ns)
{
    return cache->quotas.count > 0 ? map_get(&cache->quotas, map_key(ns)) : NULL;
}

amount_sum quota_used(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->used : 0;
}

amount_sum quota_idle(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->min - usage->used : 0;
}

amount_sum quota_soon_idle(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->min - usage->used + usage->leaving : 0;
}

amount_sum quota_min(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->min : 0;
}

amount_sum quota_demand(const struct quota *quota, const char *resource)
{
    const struct usage *usage = map_get(&quota->usage, map_key(resource));
    return usage ? usage->demand : 0;
}

const struct quota *quota_root(const struct quota *quota)
{
    while (quota->parent)
        quota = quota->parent;
    return quota;
}

static bool is_under(const struct quota *quota, const struct quota *ancestor)
{
    while (quota && quota != ancestor)
        quota = quota->parent;
    return quota != NULL;
}

const struct quota *quota_common_ancestor(const struct quota *a, const struct quota *b)
{
    while (a && !is_under(b, a))
        a = a->parent;
    return a;
}

const struct quota *cache_second_quota(const struct cache *cache, const struct pod_info *entry)
{
    return entry->quota && entry->quota->is_queue ? cache_find_quota(cache, entry->pod->meta.ns) : NULL;
}

bool quota_counts(const struct cache *cache, const struct quota *quota, const struct pod_info *entry)
{
    return is_under(entry->quota, quota) || is_under(cache_second_quota(cache, entry), quota);
}

amount_sum quota_limit(const struct quota *quota, const char *resource)
{
    if (!quota->is_queue)
        return quota->object ? elastic_quota_max(quota->object, resource) : quota_min(quota, resource);
    const struct amount *given = quota->queue ? amounts_find(quota->queue->capability, resource) : NULL;
    return given ? given->amount : INT64_MAX;
}

amount_sum quota_guarantee(const struct quota *quota, const char *resource)
{
    const struct amount *given = quota->queue ? amounts_find(quota->queue->guarantee, resource) : NULL;
    return given ? given->amount : 0;
}

amount_sum quota_kept_below(const struct quota *quota, const struct quota *except, const char *resource)
{
    amount_sum kept = 0;
    for (uint32_t i = 0; quota->has_guarantees && i < quota->children.count; i++) {
        const struct quota *child = quota->children.items[i];
        if (child == except || !child->has_guarantees)
            continue;
        amount_sum own = quota_guarantee(child, resource) - quota_used(child, resource),
                   below = quota_kept_below(child, NULL, resource);
        kept += MAX(own, below);
    }
    return kept;
}

bool quota_has_borrowing_sibling(const struct quota *quota)
{
    uint32_t n_own = 0;
    for (; quota->parent; quota = quota->parent)
        n_own += quota->n_borrowed > 0;
    return quota->n_borrowers > n_own;
}

bool quota_borrows_from(const struct quota *quota, const struct quota *lender, const char *resource)
{
    const struct quota *common = quota_common_ancestor(quota, lender);
    for (; quota != common; quota = quota->parent)
        if (quota_idle(quota, resource) >= 0)
            return false;
    return true;
}

bool quota_borrows_for(const struct quota *quota, const struct pod *pod)
{
    for (size_t i = 0; quota->n_borrowed > 0 && i < pod->requests->count; i++)
        if (pod->requests->items[i].amount > 0 && quota_idle(quota, pod->requests->items[i].resource) < 0)
            return true;
    return false;
}

void quota_add_alone(struct quota *quota, const struct usage *delta, int sign)
{
    if (delta->min == 0 && delta->used == 0 && delta->demand == 0)
        return;
    struct usage *usage = map_get(&quota->usage, map_key(delta->resource));
    if (!usage) {
        usage = xmalloc(sizeof(*usage));
        *usage = (struct usage){ .resource = atom_ref(delta->resource) };
        map_put(&quota->usage, map_key(delta->resource), usage);
    }
    bool was_borrower = quota->n_borrowed > 0;
    quota->n_borrowed -= usage->used > usage->min;
    usage->min += sign * delta->min;
    usage->used += sign * delta->used;
    usage->leaving += sign * delta->leaving;
    usage->demand += sign * delta->demand;
    quota->n_borrowed += usage->used > usage->min;
    quota->knows_share_used = false;
    if (was_borrower != (quota->n_borrowed > 0))
        for_each_upwards (above, quota->parent)
            above->n_borrowers += was_borrower ? -1 : +1;
    if (usage->min == 0 && usage->used == 0 && usage->demand == 0) {
        map_remove(&quota->usage, map_key(usage->resource));
        atom_unref(usage->resource);
        free(usage);
    }
}

void quota_add(struct quota *quota, const struct usage *delta, int sign)
{
    for_each_upwards (each, quota)
        quota_add_alone(each, delta, sign);
}

void quotas_charge(const struct cache *cache, const struct pod_info *entry, int delta)
{
    const struct requests *requests = entry->pod->requests;
    struct quota *second = (struct quota *)cache_second_quota(cache, entry);
    for (const struct request *each = requests->items; each < requests->items + requests->count && !entry->is_overdue;
         each++) {
        struct usage charge = { each->resource, .used = each->amount,
                                .leaving = entry->pod->meta.deleting ? each->amount : 0 };
        quota_add(entry->quota, &charge, delta);
        quota_add(second, &charge, delta);
    }
    if (delta > 0 && entry->pod->priority < entry->quota->lowest_priority) {
        entry->quota->lowest_priority = entry->pod->priority;
        entry->quota->knows_lowest_priority = false; /* A trial may take it away again. */
    }
}

void cache_set_overdue(struct cache *cache, struct pod_info *entry)
{
    if (entry->quota)
        quotas_charge(cache, entry, -1);
    entry->is_overdue = true;
    if (entry->quota)
        cache_notify(cache, (struct change){ .what = CHANGE_QUOTA_RELEASED, .pod_before = entry->pod });
}

static void note_priority(struct pod_info *entry, void *context)
{
    struct quota *quota = context;
    if (entry->node)
        quota->lowest_priority = MIN(quota->lowest_priority, entry->pod->priority);
}

bool quota_holds_lower_priority(struct cache *cache, const struct quota *quota, int32_t priority)
{
    struct quota *kept = (struct quota *)quota;
    /* A pod that left can only have raised the lowest. */
    if (!quota->knows_lowest_priority && quota->lowest_priority < priority) {
        kept->lowest_priority = INT32_MAX;
        quota_visit_pods(cache, quota, note_priority, kept);
        kept->knows_lowest_priority = true;
    }
    return quota->lowest_priority < priority;
}

struct summing {
    struct cache *cache;
    int32_t below;
    const struct map *sums;
};

static void add_if_lower(struct pod_info *entry, void *context)
{
    const struct summing *summing = context;
    const struct pod *pod = entry->pod;
    summing->cache->work += 2;
    if (!entry->node || pod->priority >= summing->below || pod->meta.deleting)
        return;
    for (size_t i = 0; i < pod->requests->count; i++) {
        amount_sum *sum = map_get(summing->sums, map_key(pod->requests->items[i].resource));
        if (sum)
            *sum += pod->requests->items[i].amount;
    }
}

void quota_sum_lower_priority(struct cache *cache, const struct quota *quota, int32_t priority, const struct map *sums)
{
    quota_visit_pods(cache, quota, add_if_lower, &(struct summing){ cache, priority, sums });
}

int quota_compare_names(const void *first, const void *second)
{
    return strcmp((*(const struct quota *const *)first)->name, (*(const struct quota *const *)second)->name);
}

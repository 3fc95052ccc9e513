#include "cache/quota_request.h"

#include "base/text.h"

#define for_each_requested(item, request) \
    for (const struct requested *item = (request)->items; item < (request)->items + (request)->count; item++)

/* A hold keeps from other quotas only what its own is guaranteed. */
static bool is_kept_from_borrowers(const struct reservation *held, const struct request *request)
{
    return reservation_is_nomination(held) || request->amount <= quota_idle(held->pod->quota, request->resource);
}

static void add_reserved(struct cache *cache, struct quota_request *request)
{
    cleanup(map_free) struct map by_resource = { 0 };
    for (size_t i = 0; i < request->count; i++)
        map_put(&by_resource, map_key(request->items[i].resource), &request->items[i]);
    vec_for_each (reserved, &cache_find_blocking(cache, request->claimant)->quota) {
        const struct reservation *held = reserved->first;
        const struct requests *requests = held->pod->pod->requests;
        for (const struct request *each = requests->items; each < requests->items + requests->count; each++) {
            struct requested *item = map_get(&by_resource, map_key(each->resource));
            if (item && held->pod->quota == request->quota)
                item->reserved_at_home += (amount_sum)each->amount * reserved->count;
            else if (item && is_kept_from_borrowers(held, each))
                item->reserved_elsewhere += (amount_sum)each->amount * reserved->count;
        }
        cache->work += (int64_t)requests->count;
    }
}

static int rank_of(const char *resource)
{
    return string_equals(resource, RESOURCE_CPU) ? 0 : string_equals(resource, RESOURCE_MEMORY) ? 1 : 2;
}

/* By resource, in the order of a pod's requests; then the smallest first. */
static int compare_amounts(const void *first, const void *second)
{
    const struct amount *a = first, *b = second;
    if (a->resource == b->resource)
        return (a->amount > b->amount) - (a->amount < b->amount);
    int by_rank = rank_of(a->resource) - rank_of(b->resource);
    return by_rank != 0 ? by_rank : strcmp(a->resource, b->resource);
}

struct quota_request quota_request_for(struct cache *cache, struct claimant claimant, const struct pod *const *pods,
                                       size_t n_pods, size_t need, struct arena *arena)
{
    VEC(struct amount) amounts = { 0 };
    for (const struct pod *const *pod = pods; pod < pods + n_pods; pod++)
        for (size_t i = 0; i < (*pod)->requests->count; i++)
            if ((*pod)->requests->items[i].amount > 0)
                vec_push(&amounts,
                         (struct amount){ (*pod)->requests->items[i].resource, (*pod)->requests->items[i].amount });
    if (n_pods > 1)
        vec_sort(&amounts, compare_amounts);
    cache->work += 10 * (int64_t)amounts.count;

    struct quota_request request = { .quota = claimant.pod->quota,
                                     .claimant = claimant,
                                     .items = arena_array(arena, struct requested, amounts.count) };
    for (size_t first = 0, end = 0; first < amounts.count; first = end) {
        struct requested item = { .resource = amounts.items[first].resource };
        while (end < amounts.count && amounts.items[end].resource == item.resource)
            end++;
        for (size_t i = first; i + (n_pods - need) < end; i++) /* The pods that are not needed are the largest. */
            item.amount += amounts.items[i].amount;
        if (item.amount > 0)
            request.items[request.count++] = item;
    }
    vec_free(&amounts);
    if (cache->reservations.count > 0)
        add_reserved(cache, &request);
    return request;
}

struct quota_request quota_request_of(struct cache *cache, struct claimant claimant, struct arena *arena)
{
    return quota_request_for(cache, claimant, &claimant.pod->pod, 1, 1, arena);
}

static amount_sum still_to_come(const struct quota_request *request, const struct requested *item)
{
    return (request->is_charged ? 0 : item->amount) + item->reserved_at_home;
}

struct shortage quota_request_shortage(const struct quota_request *request)
{
    struct shortage shortage = { 0 };
    const struct quota *quota = request->quota;
    for_each_requested (item, request) {
        amount_sum more = still_to_come(request, item);
        int64_t ceiling = elastic_quota_max(quota->object, item->resource);
        if (ceiling != INT64_MAX && quota_used(quota, item->resource) + more > ceiling)
            return (struct shortage){ item->resource, true };
        if (more > quota_idle(quota, item->resource))
            more += item->reserved_elsewhere;
        if (!shortage.resource && more > quota_idle(quota->parent, item->resource))
            shortage.resource = item->resource;
    }
    return shortage;
}

bool quota_request_is_guaranteed(const struct quota_request *request)
{
    for_each_requested (item, request)
        if (still_to_come(request, item) > quota_idle(request->quota, item->resource))
            return false;
    return true;
}

bool quota_request_has_victims(struct cache *cache, const struct quota_request *request)
{
    const struct quota *quota = request->quota;
    if (quota_request_is_guaranteed(request))
        return quota->parent->n_borrowers > (quota->n_borrowed > 0);
    return quota_holds_lower_priority(cache, quota, request->claimant.pod->pod->priority);
}

/* It gives no usage, or every pod that came or went would outdate the conditions of all that wait. */
const char *shortage_describe(const struct quota *quota, struct shortage shortage, const char *who, struct arena *arena)
{
    const struct elastic_quota *object = quota->object;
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

#include "cache/quota_request.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/text.h"

#define for_each_requested(item, request) \
    for (const struct requested *item = (request)->items; item < (request)->items + (request)->count; item++)

static bool is_hold(const struct reservation *held)
{
    return !reservation_is_nomination(held) && !reservation_is_of_started_gang(held);
}

/* A hold keeps from other quotas only what is left of its own guarantee. `so_far` is by quota and resource. */
static amount_sum kept_from_borrowers(const struct reservation *held, const char *resource, amount_sum amount,
                                      struct map *so_far)
{
    uint64_t key = hash_combine(map_key(held->pod->quota), map_key(resource));
    intptr_t before = (intptr_t)map_get(so_far, key);
    amount_sum kept = is_hold(held) ? MAX(MIN(amount, quota_idle(held->pod->quota, resource) - before), 0) : amount;
    if (kept > 0)
        map_put(so_far, key, (void *)(intptr_t)clamp_to_int64(before + kept));
    /* What a Queue's `guarantee` covers is kept for it anyway. */
    amount_sum covered = quota_guarantee(held->pod->quota, resource) - quota_used(held->pod->quota, resource) - before;
    return kept - MAX(MIN(kept, covered), 0);
}

/* A guarantee does not pass another's reclaim, or two pods would count on the same victims. */
static amount_sum kept_from_owners(const struct reservation *held, const char *resource, amount_sum amount,
                                   const struct map *so_far)
{
    intptr_t before = (intptr_t)map_get(so_far, hash_combine(map_key(held->pod->quota), map_key(resource)));
    return held->why == RESERVED_RECLAIMED ? MAX(MIN(amount, quota_soon_idle(held->pod->quota, resource) - before), 0)
                                           : 0;
}

static struct map index_by_resource(const struct quota_request *request)
{
    struct map by_resource = { 0 };
    for (size_t i = 0; i < request->count; i++)
        map_put(&by_resource, map_key(request->items[i].resource), &request->items[i]);
    return by_resource;
}

/* `items` has room for them. No quota counts pods. */
static void raise_to(struct quota_request *request, struct amounts at_least)
{
    cleanup(map_free) struct map by_resource = index_by_resource(request);
    for (const struct amount *each = at_least.items; each < at_least.items + at_least.count; each++) {
        struct requested *item = map_get(&by_resource, map_key(each->resource));
        if (item)
            item->amount = MAX(item->amount, each->amount);
        else if (each->amount > 0 && !string_equals(each->resource, RESOURCE_PODS))
            request->items[request->count++] =
                (struct requested){ each->resource, resource_rank(each->resource), .amount = each->amount };
    }
}

static void add_like_reservations(const struct reserved_quota *reserved, const struct quota *own,
                                  const struct map *by_resource, struct map *so_far)
{
    const struct reservation *held = reserved->first;
    const struct quota *common = quota_common_ancestor(own, held->pod->quota);
    size_t n_steps = 0;
    for (const struct quota *each = own; common && each != common; each = each->parent)
        n_steps++;
    const struct requests *requests = held->pod->pod->requests;
    for (const struct request *each = requests->items; each < requests->items + requests->count; each++) {
        struct requested *item = map_get(by_resource, map_key(each->resource));
        amount_sum amount = (amount_sum)each->amount * reserved->count;
        if (item && held->pod->quota == own) {
            item->reserved_at_home += amount;
        } else if (item && common) {
            amount_sum reclaimed = kept_from_owners(held, each->resource, amount, so_far);
            amount_sum kept = kept_from_borrowers(held, each->resource, amount, so_far);
            item->reserved_elsewhere[n_steps] += kept;
            item->reclaimed_elsewhere[n_steps] += MIN(reclaimed, kept);
        }
    }
}

static void add_reserved(struct cache *cache, struct quota_request *request, struct arena *arena)
{
    if (cache_find_blocking(cache, request->claimant)->quota.count == 0)
        return;
    size_t n_levels = 0;
    for_each_upwards (each, request->quota)
        n_levels++;
    for (size_t i = 0; i < request->count; i++) {
        request->items[i].reserved_elsewhere = arena_array(arena, amount_sum, n_levels);
        request->items[i].reclaimed_elsewhere = arena_array(arena, amount_sum, n_levels);
    }
    cleanup(map_free) struct map by_resource = index_by_resource(request);
    cleanup(map_free) struct map so_far = { 0 };
    for (int of_holds = 0; of_holds < 2; of_holds++) {
        vec_for_each (reserved, &cache_find_blocking(cache, request->claimant)->quota) {
            if (is_hold(reserved->first) == of_holds)
                add_like_reservations(reserved, request->quota, &by_resource, &so_far);
            cache->work += (int64_t)reserved->first->pod->pod->requests->count;
        }
    }
}

enum resource_rank resource_rank(const char *resource)
{
    return string_equals(resource, RESOURCE_CPU)      ? RANK_CPU
           : string_equals(resource, RESOURCE_MEMORY) ? RANK_MEMORY
           : resource_may_be_devices(resource)        ? RANK_EXTENDED
                                                      : RANK_OTHER;
}

/* By resource, in the order of a pod's requests; then the smallest first. */
static int compare_amounts(const void *first, const void *second)
{
    const struct amount *a = first, *b = second;
    if (a->resource == b->resource)
        return (a->amount > b->amount) - (a->amount < b->amount);
    return resource_compare(a->resource, b->resource);
}

struct quota_request quota_request_for(struct cache *cache, struct claimant claimant, const struct pod *const *pods,
                                       size_t n_pods, size_t need, struct amounts at_least, struct arena *arena)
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
                                     .second_quota = cache_second_quota(cache, claimant.pod),
                                     .claimant = claimant,
                                     .items = arena_array(arena, struct requested, amounts.count + at_least.count) };
    for (size_t first = 0, end = 0; first < amounts.count; first = end) {
        struct requested item = { amounts.items[first].resource, .rank = resource_rank(amounts.items[first].resource) };
        while (end < amounts.count && amounts.items[end].resource == item.resource)
            end++;
        for (size_t i = first; i + (n_pods - need) < end; i++) /* The pods that are not needed are the largest. */
            item.of_pods += amounts.items[i].amount;
        item.amount = item.of_pods;
        if (item.amount > 0)
            request.items[request.count++] = item;
    }
    vec_free(&amounts);
    if (at_least.count > 0)
        raise_to(&request, at_least);
    add_reserved(cache, &request, arena);
    return request;
}

struct quota_request quota_request_alone(const struct pod_info *entry, struct arena *arena)
{
    const struct requests *requests = entry->pod->requests;
    struct quota_request request = { entry->quota,
                                     NULL,
                                     { .pod = entry },
                                     arena_array(arena, struct requested, requests->count),
                                     .is_charged = entry->node != NULL };
    for (const struct request *each = requests->items; each < requests->items + requests->count; each++)
        if (each->amount > 0)
            request.items[request.count++] = (struct requested){ each->resource, resource_rank(each->resource),
                                                                 each->amount, .of_pods = each->amount };
    return request;
}

struct quota_request quota_request_of(struct cache *cache, struct claimant claimant, struct arena *arena)
{
    struct quota_request request = quota_request_alone(claimant.pod, arena);
    request.claimant = claimant;
    request.second_quota = cache_second_quota(cache, claimant.pod);
    request.is_charged = false;
    cache->work += 10 * (int64_t)request.count;
    add_reserved(cache, &request, arena);
    return request;
}

static amount_sum still_to_come(const struct quota_request *request, const struct requested *item)
{
    return item->amount - (request->is_charged ? item->of_pods : 0) + item->reserved_at_home;
}

/* Where the cluster itself is too small, it is the nodes that refuse the pod, so that autoscalers may add some. */
static bool takes_what_is_kept(const struct quota *quota, const char *resource, amount_sum more, amount_sum reserved,
                               amount_sum kept)
{
    amount_sum limit = quota_limit(quota, resource);
    limit = quota->parent ? limit : MIN(limit, quota_min(quota, resource));
    amount_sum total = quota_used(quota, resource) + more;
    return kept > 0 && total <= limit && total + reserved + kept > limit;
}

/* The first limit that it would pass, from the leaf up. `elsewhere` may be NULL. With `credits_leaving`, the pods that
 * are leaving make up for it. */
static struct shortage check_limits(const struct quota *leaf, const char *resource, amount_sum more, amount_sum at_home,
                                    const amount_sum *elsewhere, bool credits_leaving)
{
    const struct quota *child = NULL;
    amount_sum kept = 0, of_others = 0;
    bool is_guaranteed = false;
    for (const struct quota *quota = leaf; quota; child = quota, quota = quota->parent) {
        of_others += elsewhere ? *elsewhere++ : 0;
        amount_sum leaving =
            credits_leaving && of_others > 0 ? quota_soon_idle(quota, resource) - quota_idle(quota, resource) : 0;
        amount_sum reserved = at_home + MAX(of_others - leaving, 0);
        amount_sum total = quota_used(quota, resource) + more + reserved, limit = quota_limit(quota, resource);
        if (limit != INT64_MAX && total > limit)
            return (struct shortage){ resource, quota->name ? OVER_MAX : OVER_SUM_OF_MINS, quota };
        kept += quota_kept_below(quota, child, resource);
        if (!is_guaranteed && takes_what_is_kept(quota, resource, more, reserved, kept))
            return (struct shortage){ resource, OVER_GUARANTEES, quota };
        is_guaranteed |= total + kept <= quota_guarantee(quota, resource);
        kept = MAX(kept, quota_guarantee(quota, resource) - total);
    }
    return (struct shortage){ 0 };
}

amount_sum quota_headroom_above(const struct quota *quota, const char *resource)
{
    amount_sum least = INT64_MAX;
    for_each_upwards (above, quota->parent) {
        amount_sum limit = quota_limit(above, resource);
        if (!above->parent && above->has_guarantees)
            limit = MIN(limit, quota_min(above, resource));
        amount_sum left = limit - quota_used(above, resource) - quota_kept_below(above, quota, resource);
        least = MIN(least, left);
        quota = above;
    }
    return least;
}

struct shortage quota_request_shortage(const struct quota_request *request)
{
    struct shortage shortage = { 0 };
    const struct quota *quota = request->quota;
    enum resource_rank guaranteed_from = RANK_OTHER;
    for_each_requested (item, request)
        if (item->rank >= guaranteed_from && still_to_come(request, item) > quota_idle(quota, item->resource))
            guaranteed_from = item->rank + 1;
    for_each_requested (item, request) {
        amount_sum more = still_to_come(request, item) - item->reserved_at_home;
        bool is_guaranteed = item->rank >= guaranteed_from;
        struct shortage found =
            check_limits(quota, item->resource, more, item->reserved_at_home,
                         is_guaranteed ? item->reclaimed_elsewhere : item->reserved_elsewhere, is_guaranteed);
        if (!found.resource)
            found = check_limits(request->second_quota, item->resource, more, 0, NULL, false);
        if (found.resource && found.limit == OVER_MAX)
            return found;
        shortage = shortage.resource ? shortage : found;
    }
    return shortage;
}

static amount_sum excess_of(const struct quota_request *request, const struct requested *item)
{
    return still_to_come(request, item) - quota_soon_idle(request->quota, item->resource);
}

struct shortage quota_request_excess(const struct quota_request *request, enum resource_rank from)
{
    for_each_requested (item, request)
        if (item->rank >= from && excess_of(request, item) > 0)
            return (struct shortage){ item->resource, OVER_MIN, request->quota };
    return (struct shortage){ 0 };
}

static enum resource_rank highest_rank(const struct quota_request *request)
{
    enum resource_rank highest = RANK_OTHER;
    for_each_requested (item, request)
        highest = MAX(highest, item->rank);
    return highest;
}

enum resource_rank quota_request_guaranteed_from(const struct quota_request *request)
{
    enum resource_rank from = RANK_OTHER;
    for_each_requested (item, request)
        if (item->rank >= from && excess_of(request, item) > 0)
            from = item->rank + 1;
    return from > highest_rank(request) ? RANK_NONE : from;
}

struct guarantee quota_request_guarantee(struct cache *cache, const struct quota_request *request)
{
    struct guarantee guarantee = { .from = quota_request_guaranteed_from(request) };
    int32_t priority = request->claimant.pod->pod->priority;
    if (guarantee.from != RANK_NONE || !quota_holds_lower_priority(cache, request->quota, priority))
        return guarantee;
    cleanup_free amount_sum *lesser = xcalloc(request->count, sizeof(*lesser));
    cleanup(map_free) struct map sums = { 0 };
    for_each_requested (item, request)
        map_put(&sums, map_key(item->resource), &lesser[item - request->items]);
    quota_sum_lower_priority(cache, request->quota, priority, &sums);
    enum resource_rank highest = highest_rank(request);
    for_each_requested (item, request)
        if (item->rank == highest && excess_of(request, item) > lesser[item - request->items])
            return guarantee;
    return (struct guarantee){ highest, true };
}

bool quota_request_may_have_victims(struct cache *cache, const struct quota_request *request)
{
    int32_t priority = request->claimant.pod->pod->priority;
    return priority >= CRITICAL_PRIORITY || quota_request_guaranteed_from(request) != RANK_NONE ||
           quota_holds_lower_priority(cache, request->quota, priority);
}

/* It gives no usage, or every pod that came or went would outdate the conditions of all that wait. */
static const char *describe_for_queue(struct shortage shortage, const char *who, struct arena *arena)
{
    const struct quota *queue = shortage.quota;
    if (shortage.limit == OVER_GUARANTEES)
        return arena_printf(arena, "%s would take %s that is guaranteed to other queues under %s", who,
                            shortage.resource, queue->name);
    int64_t limit = clamp_to_int64(quota_limit(queue, shortage.resource));
    return arena_printf(arena, "%s would take queue %s past its capability (%s: capability is %s)", who, queue->name,
                        shortage.resource, amount_describe(shortage.resource, limit, true, arena));
}

const char *shortage_describe(const struct quota_request *request, struct shortage shortage, const char *who,
                              struct arena *arena)
{
    if (shortage.quota->is_queue)
        return describe_for_queue(shortage, who, arena);
    const struct elastic_quota *object = (request->quota->is_queue ? request->second_quota : request->quota)->object;
    const struct amount *limit =
        amounts_find(shortage.limit == OVER_MAX ? object->max : object->min, shortage.resource);
    const char *amount =
        limit ? amount_describe(shortage.resource, limit->amount, true, arena) : "0, as it is left out";
    if (shortage.limit == OVER_MAX)
        return arena_printf(arena,
                            "%s is rejected in PreFilter because ElasticQuota %s is more than Max (%s: max is %s)", who,
                            object->meta.ns, shortage.resource, amount);
    return arena_printf(arena,
                        "%s is rejected in PreFilter because total ElasticQuota used is more than min (%s: too little "
                        "is idle, and this namespace's min is %s)",
                        who, shortage.resource, amount);
}

/* Keeping a gang's minResources for the pods that it makes later, as a Spark driver makes its executors. It is worked
 * out from the members alone, so a restart does not lose it. */
#include "plugins/gangs/gangs.h"

static void release(struct gang_trackers *trackers, struct pod_info *unused)
{
    if (!unused)
        return;
    cache_release(trackers->cache, unused);
    object_unref(unused->pod);
    free(unused);
}

static void set_unused(struct gang_trackers *trackers, struct gang_tracker *tracker, struct pod_info *unused)
{
    struct gang *gang = (struct gang *)cache_find_gang(trackers->cache, tracker->key);
    struct pod_info *before = tracker->unused;
    tracker->unused = unused;
    if (!before && !unused)
        return;
    if (gang)
        gang->unused = unused ? unused->pod : NULL;
    if (unused)
        map_put(&trackers->with_unused, tracker->key, tracker);
    else
        map_remove(&trackers->with_unused, tracker->key);
    if (before != unused)
        release(trackers, before);
}

static enum reservation_reason reason_once_started(const struct pod_info *unused)
{
    return cache_nomination_reason(unused) == RESERVED_RECLAIMED ? RESERVED_STARTED_WITHIN_MIN : RESERVED_STARTED;
}

bool min_resources_are_outdated(const struct gang_tracker *tracker)
{
    const struct reservation *held = tracker->unused->reservation;
    return held && reservation_is_of_started_gang(held) && held->why != reason_once_started(tracker->unused);
}

void min_resources_drop(struct gang_trackers *trackers, struct gang_tracker *tracker)
{
    set_unused(trackers, tracker, NULL);
}

/* Placed before reserved, then the highest priority, then the oldest. */
static bool comes_before(const struct pod_info *a, const struct pod_info *b)
{
    if (!a->node != !b->node)
        return a->node != NULL;
    return pod_compare_arrivals(a->pod, b->pod) < 0;
}

/* The member whose rights the reservation has. NULL if none is placed or has reserved anything, or none is ours. */
static const struct pod_info *find_representative(const struct plugin_run *self, const struct gang *gang)
{
    const struct pod_info *representative = NULL;
    bool is_ours = false;
    map_for_each (const struct pod_info, member, &gang->members) {
        is_ours = is_ours || scheduler_run_for(self, member->pod);
        if ((member->node || member->reservation) && (!representative || comes_before(member, representative)))
            representative = member;
    }
    return is_ours ? representative : NULL;
}

static bool is_same(const struct reservation *held, const struct pod *pod, enum reservation_reason why,
                    bool is_anywhere)
{
    return held->why == why && held->is_anywhere == is_anywhere && held->pod->pod->requests == pod->requests &&
           held->pod->pod->priority == pod->priority && string_equals(held->pod->pod->meta.uid, pod->meta.uid);
}

void min_resources_reserve(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang)
{
    struct gang_trackers *trackers = self->shared;
    cleanup_arena struct arena arena = { 0 };
    struct amounts amounts = gang_unused_min_resources(self->cache, gang, true, &arena);
    const struct pod_info *representative = amounts.count > 0 ? find_representative(self, gang) : NULL;
    if (!representative) {
        min_resources_drop(trackers, tracker);
        return;
    }
    struct pod *pod = pod_clone(representative->pod, NULL);
    pool_unref(pod->requests);
    pod->requests = requests_from_amounts(amounts, &arena);
    bool is_anywhere = representative->node || representative->reservation->node;
    struct pod_info draft = { .pod = pod, .quota = representative->quota };
    enum reservation_reason why = representative->node ? reason_once_started(&draft) : representative->reservation->why;
    struct hold_terms terms = representative->node ? (struct hold_terms){ 0 } : representative->reservation->hold;
    if (tracker->unused && is_same(tracker->unused->reservation, pod, why, is_anywhere)) {
        object_unref(pod);
        cache_set_hold_terms(self->cache, tracker->unused, terms);
        set_unused(trackers, tracker, tracker->unused);
        return;
    }
    struct pod_info *unused = xmalloc(sizeof(*unused));
    *unused = draft;
    if (is_anywhere)
        cache_reserve_anywhere(self->cache, unused, why);
    else
        cache_reserve(self->cache, unused, why, NULL);
    cache_set_hold_terms(self->cache, unused, terms);
    set_unused(trackers, tracker, unused);
}

static bool cuts_into(struct cache *cache, struct claimant claimant, const char *resource, amount_sum amount)
{
    if (amount == 0 || cache_kept_anywhere(cache, claimant, resource) == 0)
        return false;
    /* The nominated members will follow it, and nothing is kept from them. */
    const struct gang *gang = claimant.is_for_gang && !nominated_node_name(claimant.pod) ? gang_of(claimant.pod) : NULL;
    if (gang) {
        cache->work += gang->members.count / 2;
        map_for_each (const struct pod_info, member, &gang->members)
            if (!member->node && nominated_node_name(member))
                amount += cache_charge_of(cache, member->pod, resource);
    }
    return cache_spare(cache, claimant, resource) < amount;
}

bool min_resources_keep_out(struct cache *cache, struct claimant claimant)
{
    const struct requests *requests = claimant.pod->pod->requests;
    for (const struct request *each = requests->items; each < requests->items + requests->count; each++)
        if (cuts_into(cache, claimant, each->resource, each->amount))
            return true;
    return cuts_into(cache, claimant, cache->columns.pods->resource, 1);
}

#include "cache/internal.h"
#include "cache/min_resources.h"
#include "cache/quota_request.h"

/* Between quotas a reclaim outranks priority, or the victims' replacements would return to the room. */
static bool reclaims_from(const struct reservation *reservation, const struct pod_info *other)
{
    return reservation && (reservation->why == RESERVED_RECLAIMED || reservation->why == RESERVED_STARTED_WITHIN_MIN) &&
           other->quota && other->quota != reservation->pod->quota &&
           (!reservation->pod->quota || other->quota->is_queue == reservation->pod->quota->is_queue) &&
           other->pod->priority < CRITICAL_PRIORITY;
}

/* A waiting member of another scheduler is in no plan of ours. */
static bool is_own(const struct reservation *held, struct claimant claimant)
{
    bool is_planned_with = claimant.is_for_gang && (held->pod->pending || !reservation_is_nomination(held));
    return held->pod == claimant.pod ||
           ((is_planned_with || held->is_anywhere) && pods_share_a_gang(held->pod->pod, claimant.pod->pod));
}

/* If there has ceased to be enough for two equal gangs' minResources, the older goes on, or neither would. */
static bool is_kept_earlier_for(const struct pod_info *asker, const struct reservation *held)
{
    const struct pod *own = reservation_is_of_started_gang(held) ? min_resources_kept_for(asker) : NULL;
    const struct object *other = &held->pod->pod->meta;
    return own && own->priority == held->pod->pod->priority &&
           (own->meta.created != other->created ? own->meta.created < other->created
                                                : strcmp(own->meta.uid, other->uid) < 0);
}

const struct request *pod_main_request(const struct pod *pod)
{
    const struct requests *requests = pod->requests;
    for (size_t i = N_FIXED_REQUESTS; i < requests->count; i++)
        if (requests->items[i].amount > 0 && resource_may_be_devices(requests->items[i].resource))
            return &requests->items[i];
    return &requests->items[REQUEST_CPU];
}

bool pod_is_within_share(const struct pod_info *entry)
{
    bool is_counted = reservation_is_hold(entry->reservation) && !entry->reservation->hold.is_over_share;
    return entry->quota && (is_counted || quota_share_left(entry->quota, pod_main_request(entry->pod)->resource) > 0);
}

static int64_t end_if_placed_now(const struct cache *cache, struct claimant claimant)
{
    return claimant.starts_later ? NEVER : cache_latest_end(cache, claimant.pod);
}

/* What holds ask of a claimant. It is costly, so it is worked out once for all of them. */
struct standing {
    int64_t end;
    bool is_within_share;
};

static struct standing standing_of(const struct cache *cache, struct claimant claimant)
{
    return (struct standing){ end_if_placed_now(cache, claimant), pod_is_within_share(claimant.pod) };
}

static bool hold_gives_way(const struct reservation *held, struct claimant claimant, struct standing standing,
                           enum contested what)
{
    const struct pod_info *asker = claimant.pod;
    const struct reservation *own = asker->reservation;
    /* Backfill: the claimant will have gone by the time that the holder can use the room. */
    bool may_borrow = held->hold.lends || asker->assumed;
    if (claimant.ignores_holds || (may_borrow && standing.end <= held->hold.latest_start))
        return true;
    if (held->why != RESERVED_WAITING)
        return false;
    if (held->hold.is_over_share && asker->quota != held->pod->quota && standing.is_within_share)
        return true;
    /* The later of two holds on one node has counted the earlier in, which must not wait for the room of both. */
    return reservation_is_hold(own) && own->hold.sequence < held->hold.sequence &&
           (own->node == held->node || what == CONTESTED_QUOTA) && own->hold.priority == held->hold.priority;
}

static bool blocks(const struct reservation *held, struct claimant claimant, struct standing standing,
                   enum contested what)
{
    const struct pod_info *asker = claimant.pod;
    const struct reservation *own = asker->reservation;
    /* A started gang's hold stands in for its minResources, which must not lose their priority by that. */
    bool holds_as_one = reservation_is_hold(held) && held->why == RESERVED_WAITING;
    int32_t priority = holds_as_one ? held->hold.priority : held->pod->pod->priority;
    bool outranks = priority >= asker->pod->priority, shares_node = own && own->node == held->node;
    if (what == CONTESTED_RESERVATION)
        return outranks || held->is_decided || held->why == RESERVED_RECLAIMED ||
               pods_share_a_gang(held->pod->pod, asker->pod);
    /* Its scheduler has given it the room, so whoever else took that would overfill the node. */
    if (held->is_decided)
        return !held->pod->node && !is_own(held, claimant);
    /* Whoever reserved after the claimant was assumed has counted it in, but a backfilled one may have run late. */
    bool is_counted_in = asker->assumed && !(asker->is_backfilled && held->hold.latest_start);
    if (held->pod->node || is_counted_in || is_own(held, claimant) || is_kept_earlier_for(asker, held))
        return false;
    if (reservation_is_hold(held) && hold_gives_way(held, claimant, standing, what))
        return false;
    /* A hold does not take what has been evicted for, or the victims would have gone in vain. */
    if (!reservation_is_nomination(held) && reservation_is_nomination(own) &&
        (shares_node || held->is_anywhere || what == CONTESTED_QUOTA))
        return false;
    /* A gang that waits must let a half-started one finish, since it may be waiting for that one's room. */
    if (held->why == RESERVED_WAITING && priority <= asker->pod->priority && claimant.has_started)
        return false;
    if (what == CONTESTED_ROOM)
        return reclaims_from(held, asker) || (outranks && !(shares_node && reclaims_from(own, held->pod)));
    /* An equal that was nominated beyond the guarantee must not cost a reclaim its standing. */
    if (held->pod->quota == asker->quota)
        return outranks && !(priority == asker->pod->priority && held->why == RESERVED_NOMINATED && own &&
                             own->why == RESERVED_RECLAIMED);
    /* The quota that one namespace frees by eviction is not lent out, unless the borrower has evicted too. */
    return held->pod->quota && (held->why != RESERVED_NOMINATED || !reservation_is_nomination(own));
}

bool reservation_blocks(const struct cache *cache, const struct reservation *held, struct claimant claimant,
                        enum contested what)
{
    return blocks(held, claimant, reservation_is_hold(held) ? standing_of(cache, claimant) : (struct standing){ 0 },
                  what);
}

/* The members of a gang that has reserved are many, and mostly meet no other reservation on their nodes. */
static uint64_t hash_own_reservation(struct claimant claimant)
{
    const struct reservation *own = claimant.pod->reservation;
    if (!own || !claimant.is_for_gang)
        return own ? map_key(claimant.pod) : 0;
    for (uint32_t i = 0; own->node && i < own->node->reservations.count; i++)
        if (!is_own(own->node->reservations.items[i], claimant))
            return map_key(own->node) + own->why;
    return own->why + 1;
}

/* All that the rule reads of a claimant. */
static uint64_t key_of(const struct cache *cache, struct claimant claimant, struct standing standing)
{
    const struct pod_info *asker = claimant.pod;
    const struct gang *gang = gang_of(asker);
    const uint64_t parts[] = { cache->reservations_version,
                               (uint64_t)asker->pod->priority,
                               map_key(asker->quota),
                               asker->assumed + 2 * asker->is_backfilled + 4 * claimant.ignores_holds,
                               (uint64_t)standing.end,
                               standing.is_within_share,
                               asker->reservation ? asker->reservation->hold.sequence : 0,
                               hash_own_reservation(claimant),
                               claimant.is_for_gang || (gang && gang->unused) ? map_key(gang) : 0,
                               claimant.is_for_gang + 2 * claimant.has_started,
                               map_key(min_resources_kept_for(asker)) };
    return hash_bytes(parts, sizeof(parts));
}

void blocking_reservations_free(struct blocking_reservations *blocking)
{
    map_for_each (int64_t, amounts, &blocking->amounts)
        free(amounts);
    map_free(&blocking->amounts);
    vec_free(&blocking->all);
    vec_free(&blocking->quota);
    vec_free(&blocking->anywhere);
    vec_free(&blocking->with_rules);
}

static void add_quota(struct blocking_reservations *blocking, const struct reservation *held)
{
    if (blocking->quota.count > 0) {
        struct reserved_quota *last = &blocking->quota.items[blocking->quota.count - 1];
        if (last->first->why == held->why && last->first->pod->quota == held->pod->quota &&
            last->first->pod->pod->requests == held->pod->pod->requests &&
            last->first->hold.sequence == held->hold.sequence) {
            last->count++;
            return;
        }
    }
    vec_push(&blocking->quota, (struct reserved_quota){ held, 1 });
}

const struct blocking_reservations *cache_find_blocking(struct cache *cache, struct claimant claimant)
{
    static const struct blocking_reservations none;
    if (cache->reservations.count == 0)
        return &none;
    struct blocking_reservations *blocking = &cache->blocking;
    struct standing standing = standing_of(cache, claimant);
    uint64_t key = key_of(cache, claimant, standing);
    if (key == blocking->key)
        return blocking;
    blocking_reservations_free(blocking);
    blocking->key = key;
    cache->work += (int64_t)cache->reservations.count;
    list_for_each (struct reservation, held, &cache->reservations, link) {
        if (claimant.pod->quota && held->pod->quota && blocks(held, claimant, standing, CONTESTED_QUOTA))
            add_quota(blocking, held);
        if (held->is_anywhere && blocks(held, claimant, standing, CONTESTED_ROOM))
            vec_push(&blocking->anywhere, held);
        if (!held->node || !held->node->object || !blocks(held, claimant, standing, CONTESTED_ROOM))
            continue;
        const struct constraints *constraints = held->pod->pod->constraints;
        vec_push(&blocking->all, held);
        if (constraints->terms[TERM_REPELS].count + constraints->spread.count > 0)
            vec_push(&blocking->with_rules, held);
    }
    return blocking;
}

const int64_t *cache_reserved_amounts(struct cache *cache, struct claimant claimant, const struct column *column)
{
    if (cache_find_blocking(cache, claimant)->all.count == 0)
        return NULL;
    struct blocking_reservations *blocking = &cache->blocking;
    int64_t *amounts = map_get(&blocking->amounts, map_key(column->resource));
    if (amounts)
        return amounts;
    amounts = xcalloc(cache->n_slots, sizeof(*amounts));
    map_put(&blocking->amounts, map_key(column->resource), amounts);
    cache->work += blocking->all.count;
    vec_for_each (held, &blocking->all) {
        int64_t *sum = &amounts[(*held)->node->slot];
        *sum = clamp_to_int64((__int128)*sum + column_charge(&cache->columns, column, (*held)->pod->pod));
    }
    return amounts;
}

void reservation_set_in_effect(struct cache *cache, struct reservation *reservation, bool is_in_effect)
{
    cache->version++;
    cache->reservations_version++;
    (is_in_effect ? list_append : list_remove)(&cache->reservations, &reservation->link);
    if (reservation->node && is_in_effect)
        vec_push(&reservation->node->reservations, reservation);
    else if (reservation->node)
        vec_remove_value(&reservation->node->reservations, reservation);
}

static void announce_release(struct cache *cache, const struct reservation *reservation)
{
    cache_notify(cache, (struct change){ .what = reservation->node ? CHANGE_POD_REMOVED : CHANGE_QUOTA_RELEASED,
                                         .is_nominee = true,
                                         .node = reservation->node,
                                         .pod_before = reservation->pod->pod });
}

/* The pod has its next reservation already, if any, so that what it keeps never seems free. */
static void end(struct cache *cache, struct reservation *reservation)
{
    if (!reservation->pod->assumed) {
        reservation_set_in_effect(cache, reservation, false);
        if (!reservation->node || reservation->node != reservation->pod->node)
            announce_release(cache, reservation);
    }
    node_info_release(cache, reservation->node);
    free(reservation);
}

/* Once it is no reclaim, it lets pods of higher priority past. */
static void change_reason(struct cache *cache, struct reservation *reservation, enum reservation_reason why)
{
    enum reservation_reason before = reservation->why;
    reservation->why = why;
    if (reservation_is_nomination(reservation))
        reservation->hold = (struct hold_terms){ 0 };
    cache->version += before != why;
    cache->reservations_version += before != why;
    if (before == RESERVED_RECLAIMED && why != before && !reservation->pod->node)
        announce_release(cache, reservation);
}

void cache_reserve(struct cache *cache, struct pod_info *entry, enum reservation_reason why, const char *node_name)
{
    struct reservation *before = entry->reservation;
    if (entry->pod->node_name)
        return;
    if (before && (before->node ? before->node->name : NULL) == node_name) {
        change_reason(cache, before, why);
        return;
    }
    quotas_choose_for_copy(cache, entry);
    entry->reservation = xmalloc(sizeof(*entry->reservation));
    *entry->reservation =
        (struct reservation){ .why = why, .pod = entry, .node = node_name ? node_info_hold(cache, node_name) : NULL };
    if (!entry->assumed)
        reservation_set_in_effect(cache, entry->reservation, true);
    if (before)
        end(cache, before);
    else if (entry->quota && !entry->assumed)
        cache_notify(cache, (struct change){ .what = CHANGE_QUOTA_RESERVED, .pod_after = entry->pod });
}

void cache_reserve_anywhere(struct cache *cache, struct pod_info *entry, enum reservation_reason why)
{
    cache_reserve(cache, entry, why, NULL);
    entry->reservation->is_anywhere = true;
}

void cache_set_decided(struct cache *cache, struct pod_info *entry, bool is_decided)
{
    if (entry->reservation->is_decided == is_decided)
        return;
    entry->reservation->is_decided = is_decided;
    cache->version++;
    cache->reservations_version++;
    if (!is_decided && !entry->node) /* Pods of higher priority may pass now. */
        announce_release(cache, entry->reservation);
}

void cache_set_hold_terms(struct cache *cache, struct pod_info *entry, struct hold_terms terms)
{
    struct hold_terms before = entry->reservation->hold;
    if (before.sequence == terms.sequence && before.latest_start == terms.latest_start && before.lends == terms.lends &&
        before.is_over_share == terms.is_over_share && before.priority == terms.priority)
        return;
    entry->reservation->hold = terms;
    cache->version++;
    cache->reservations_version++;
    bool lends_more = terms.lends && (!before.lends || terms.latest_start > before.latest_start);
    bool gives_way =
        (terms.is_over_share && !before.is_over_share) || (before.sequence && terms.priority < before.priority);
    if (!entry->node && (lends_more || gives_way))
        announce_release(cache, entry->reservation);
}

const char *hold_describe(const struct reservation *held, struct arena *arena)
{
    const struct pod *pod = held->pod->pod;
    const struct membership *membership = pod_membership(pod);
    int64_t start = held->hold.latest_start;
    return arena_printf(arena, "%s %s/%s%s%s", membership ? "gang" : "pod", pod->meta.ns,
                        membership ? membership->gang : pod->meta.name, start ? ", which starts by " : "",
                        start ? timestamp_format(start).text : "");
}

enum reservation_reason cache_nomination_reason(const struct pod_info *entry)
{
    if (!entry->quota || (entry->reservation && entry->reservation->why == RESERVED_RECLAIMED))
        return entry->quota ? RESERVED_RECLAIMED : RESERVED_NOMINATED;
    cleanup_arena struct arena arena = { 0 };
    struct quota_request request = quota_request_alone(entry, &arena);
    return request.count > 0 && quota_request_guaranteed_from(&request) != RANK_NONE ? RESERVED_RECLAIMED
                                                                                     : RESERVED_NOMINATED;
}

void cache_release(struct cache *cache, struct pod_info *entry)
{
    if (entry->reservation)
        end(cache, take_ptr(&entry->reservation));
}

/* Pods by uid: bound, assumed or merely pending. */
#include <assert.h>

#include "base/hash.h"
#include "base/pool.h"
#include "base/slab.h"
#include "cache/internal.h"

static bool has_uid(const void *entry, const void *uid)
{
    return strcmp(((const struct pod_info *)entry)->pod->meta.uid, uid) == 0;
}

struct pod_info *cache_find_pod(const struct cache *cache, const char *uid)
{
    return map_find(&cache->pods, hash_string(uid), has_uid, uid);
}

static void set_assumed(struct cache *cache, struct pod_info *entry, bool assumed)
{
    if (entry->reservation && assumed != entry->assumed)
        reservation_set_in_effect(cache, entry->reservation, !assumed);
    cache->n_assumed += assumed - entry->assumed;
    entry->assumed = assumed;
}

static void note_terminating(struct cache *cache, struct pod_info *entry)
{
    if (entry->node && entry->pod->meta.deleting)
        map_put(&cache->terminating, map_key(entry), entry);
    else if (cache->terminating.count > 0)
        map_remove(&cache->terminating, map_key(entry));
}

static void place(struct cache *cache, struct pod_info *entry, const char *node_name)
{
    node_info_add_pod(cache, node_info_hold(cache, node_name), entry);
    note_terminating(cache, entry);
    cache->are_shares_stale |= !entry->quota || !entry->quota->is_queue;
    /* Only now, or the reserved room would seem free for a moment. */
    if (reservation_is_nomination(entry->reservation) && !entry->pod->node_name)
        cache_reserve(cache, entry, entry->reservation->why, node_name);
    else
        cache_release(cache, entry);
    set_assumed(cache, entry, !entry->pod->node_name);
    cache_notify(cache, (struct change){ .what = CHANGE_POD_PLACED, .node = entry->node, .pod_after = entry->pod });
}

static void unplace(struct cache *cache, struct pod_info *entry)
{
    struct node_info *node = entry->node;
    if (!node)
        return;
    set_assumed(cache, entry, false);
    node_info_remove_pod(cache, entry);
    note_terminating(cache, entry);
    cache->are_shares_stale = true;
    if (entry->quota && entry->pod->priority == entry->quota->lowest_priority)
        entry->quota->knows_lowest_priority = false;
    cache_notify(cache, (struct change){ .what = CHANGE_POD_REMOVED, .node = node, .pod_before = entry->pod });
    node_info_release(cache, node);
}

/* A PodGroup that has conditions rests on more of its members' state than one that has only a phase. */
static bool has_new_phase(const struct pod *before, const struct pod *after)
{
    return before->running != after->running ||
           ((KIND_BIT(pod_membership(after)->kind) &
             (KIND_BIT(KIND_NATIVE_POD_GROUP) | KIND_BIT(KIND_VOLCANO_POD_GROUP))) &&
            (before->node_name != after->node_name ||
             before->common->verdict_message != after->common->verdict_message ||
             before->preempted != after->preempted));
}

/* Either may be NULL. */
static void announce_membership(struct cache *cache, const struct pod *before, const struct pod *after)
{
    if ((before ? pod_membership(before) : NULL) != (after ? pod_membership(after) : NULL))
        cache_notify(cache, (struct change){ .what = CHANGE_MEMBERSHIP, .pod_before = before, .pod_after = after });
    else if (before && after && pod_membership(after) && has_new_phase(before, after))
        cache_notify(cache, (struct change){ .what = CHANGE_MEMBER_PHASE, .pod_before = before, .pod_after = after });
}

static void replace(struct cache *cache, struct pod_info *entry, const struct pod *after)
{
    const struct pod *before = entry->pod;
    struct node_info *node = entry->node || !entry->reservation ? entry->node : entry->reservation->node;
    uint64_t what =
        (before->meta.labels != after->meta.labels || before->meta.ns != after->meta.ns ? CHANGE_POD_LABELS : 0) |
        (before->requests != after->requests ? CHANGE_POD_REQUESTS : 0) |
        (before->meta.deleting != after->meta.deleting ? CHANGE_POD_TERMINATING : 0);
    bool recharge =
        entry->node && (what || before->constraints != after->constraints ||
                        before->common->volumes != after->common->volumes || before->owner_kind != after->owner_kind);
    if (recharge)
        node_info_remove_pod(cache, entry);
    if (what & CHANGE_POD_LABELS)
        pod_index_remove(&cache->pod_index, entry);
    bool regroup = pod_membership(before) != pod_membership(after) || before->meta.ns != after->meta.ns ||
                   ((what & CHANGE_POD_LABELS) && entry->group && gang_of(entry)->root.terms.subgroups.count > 0);
    if (regroup)
        gangs_leave(cache, entry);
    const struct quota *quota = entry->quota;
    bool may_move = what || before->constraints != after->constraints;
    if (may_move)
        quotas_leave(cache, entry);
    entry->pod = object_ref(after);
    if (may_move)
        quotas_join(cache, entry);
    if (regroup)
        gangs_join(cache, entry);
    gang_runs_follow_member(cache, before, after);
    if (what & CHANGE_POD_LABELS)
        pod_index_add(&cache->pod_index, entry);
    if (recharge)
        node_info_add_pod(cache, node, entry);
    note_terminating(cache, entry);
    cache->reservations_version += entry->reservation != NULL;
    if (node)
        cache_notify(
            cache,
            (struct change){
                .what = what, .is_nominee = !entry->node, .node = node, .pod_before = before, .pod_after = after });
    if (entry->node && (before->common->deadline_seconds != after->common->deadline_seconds ||
                        (before->started != after->started && cache_time_limit(cache, after) > 0)))
        cache_notify(cache, (struct change){
                                .what = CHANGE_POD_DEADLINE, .node = node, .pod_before = before, .pod_after = after });
    if (entry->pending && entry->quota != quota)
        cache_notify(cache, (struct change){ .what = CHANGE_QUOTA_MOVED, .pod_after = after });
    announce_membership(cache, before, after);
    cache->n_by_class += before->has_priority - after->has_priority;
    object_unref(before);
}

static bool has_outdated_requests(const struct cache *cache, const struct pod *pod)
{
    return pod->requests->by_totals && cache->kubernetes_minor >= 37;
}

/* A pod is decoded before the version is known, so the choice is made here, as that of its priority is. */
static void adopt_requests_by_totals(const struct pod *pod)
{
    const struct requests *before = pod->requests;
    ((struct pod *)pod)->requests = pool_ref(before->by_totals);
    pool_unref(before);
}

void cache_set_kubernetes_minor(struct cache *cache, int minor)
{
    cache->kubernetes_minor = minor;
    cache->version++;
    cache->reservations_version++;
    map_for_each (struct pod_info, entry, &cache->pods) {
        struct node_info *node = entry->node;
        if (!node || !has_outdated_requests(cache, entry->pod))
            continue;
        node_info_remove_pod(cache, entry);
        quotas_leave(cache, entry);
        adopt_requests_by_totals(entry->pod);
        quotas_join(cache, entry);
        node_info_add_pod(cache, node, entry);
    }
}

struct pod_info *cache_put_pod(struct cache *cache, const struct pod *pod)
{
    if (has_outdated_requests(cache, pod))
        adopt_requests_by_totals(pod);
    cache_resolve_priority(cache, pod);
    struct pod_info *entry = cache_find_pod(cache, pod->meta.uid);
    if (entry) {
        bool stays = pod->node_name ? entry->node && entry->node->name == pod->node_name : entry->assumed;
        if (!stays)
            unplace(cache, entry);
        replace(cache, entry, pod);
    } else {
        entry = slab_alloc(sizeof(*entry));
        entry->pod = object_ref(pod);
        quotas_join(cache, entry);
        gang_runs_count_as_finished(cache, pod, -1);
        map_add(&cache->pods, hash_string(pod->meta.uid), entry);
        pod_index_add(&cache->pod_index, entry);
        cache->n_by_class += !pod->has_priority;
        gangs_join(cache, entry);
        gang_runs_follow_member(cache, NULL, pod);
        announce_membership(cache, NULL, pod);
    }
    entry->listed = true;
    if (pod->node_name && !entry->bound_at)
        entry->bound_at = (uint32_t)((cache->now + SECOND - 1) / SECOND);
    if (pod->node_name && entry->node) {
        cache_release(cache, entry);
        set_assumed(cache, entry, false);
    } else if (pod->node_name) {
        place(cache, entry, pod->node_name);
    }
    return entry;
}

void cache_remove_pod(struct cache *cache, struct pod_info *entry)
{
    map_drop(&cache->pods, hash_string(entry->pod->meta.uid), entry);
    pod_index_remove(&cache->pod_index, entry);
    cache_release(cache, entry);
    unplace(cache, entry);
    quotas_leave(cache, entry);
    gangs_leave(cache, entry);
    gang_runs_count_as_finished(cache, entry->pod, 1);
    gang_runs_follow_member(cache, entry->pod, NULL);
    announce_membership(cache, entry->pod, NULL);
    cache->n_by_class -= !entry->pod->has_priority;
    object_unref(entry->pod);
    slab_free(entry, sizeof(*entry));
}

void cache_assume(struct cache *cache, struct pod_info *entry, struct node_info *node)
{
    assert(!entry->node);
    entry->is_backfilled = false;
    vec_for_each (held, &node->reservations)
        entry->is_backfilled |= (*held)->hold.lends && cache_latest_end(cache, entry) <= (*held)->hold.latest_start;
    place(cache, entry, node->name);
}

void cache_forget(struct cache *cache, struct pod_info *entry)
{
    if (entry->assumed)
        unplace(cache, entry);
}

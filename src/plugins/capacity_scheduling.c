/* CapacityScheduling: holds pods to their namespace's ElasticQuota, and to their Queue. DefaultPreemption does the
 * reclaiming. */
#include <sys/param.h>

#include "cache/min_resources.h"
#include "cache/quota_request.h"
#include "framework/diagnosis.h"
#include "framework/group_cycle.h"
#include "planner/victims.h"

/* NULL if the pod's Queue takes pods. */
static const char *describe_queue_problem(struct cycle *cycle)
{
    const struct quota *queue = cycle->entry->quota;
    bool must_exist = pod_needs_its_queue(cycle->pod);
    const char *unread = queue->queue ? NULL : scheduler_view_problem(cycle->scheduler, KIND_QUEUE);
    if (unread && (must_exist || scheduler_view_is_awaited(cycle->scheduler, KIND_QUEUE)))
        return arena_strdup(cycle->scratch, unread);
    return queue_problem(queue, must_exist, cycle->scratch);
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    if (scheduler_view_is_awaited(cycle->scheduler, KIND_ELASTIC_QUOTA))
        return FAILED(scheduler_view_problem(cycle->scheduler, KIND_ELASTIC_QUOTA));
    const char *problem = cycle->entry->quota && cycle->entry->quota->is_queue ? describe_queue_problem(cycle) : NULL;
    if (problem) {
        cycle->refusal.code = REFUSAL_OVER_QUOTA;
        return UNRESOLVABLE(problem);
    }
    if (!cycle->entry->quota || (cycle->part_of && cycle->part_of->is_dry_run))
        return SKIP;
    /* Whatever else refuses the pod, usage decides whom it may evict, and whether a new node would help it. */
    cycle->filtered->rejected_by |= self->bit;
    struct quota_request request = quota_request_of(cycle->cache, cycle_claimant(cycle), cycle->scratch);
    cycle->cache->work += quota_root(request.quota)->has_guarantees ? cycle->cache->queues.count : 0;
    struct shortage shortage = quota_request_shortage(&request);
    if (!shortage.resource)
        return OK;
    cycle->refusal.code = REFUSAL_OVER_QUOTA;
    cycle->refusal.topic =
        name_key(string_or(shortage.quota->name, cycle->pod->meta.ns), shortage.resource) + shortage.limit;
    const char *who = arena_printf(cycle->scratch, "Pod " POD_NAME_FORMAT, POD_NAME(cycle->pod));
    return UNSCHEDULABLE(shortage_describe(&request, shortage, who, cycle->scratch));
}

struct capacity_state {
    bool have_rights_changed;
    const struct pod *last_reserved; /* A reference, until the timer has run. */
};

static void *start(struct plugin_run *self)
{
    struct capacity_state *state = xmalloc(sizeof(*state));
    *state = (struct capacity_state){ .have_rights_changed = true };
    scheduler_set_timer(self, 0);
    return state;
}

static void stop(void *shared)
{
    cleanup_free struct capacity_state *state = shared;
    object_unref(state->last_reserved);
}

static void wake_when_overdue(struct plugin_run *self, const struct pod *pod)
{
    int64_t left = pod->common->gone_by + scheduler_exit_margin(self->scheduler) - scheduler_wall_time(self->scheduler);
    scheduler_set_timer(self, left > 0 ? scheduler_now(self->scheduler) + left : 0);
}

static bool has_new_terms(const struct change *change)
{
    if (change->what == CHANGE_OBJECT(KIND_QUEUE)) /* Without either, the kind has become readable. */
        return change->before == change->after || !queue_terms_equal((const struct volcano_queue *)change->before,
                                                                     (const struct volcano_queue *)change->after);
    return !quota_limits_equal((const struct elastic_quota *)change->before,
                               (const struct elastic_quota *)change->after);
}

/* A quota also changes who may evict whom, for pods that have none too. */
static void observe(struct plugin_run *self, const struct change *change)
{
    struct capacity_state *state = self->shared;
    if (change->what == CHANGE_QUOTA_RESERVED) { /* A gang makes many at once. */
        object_unref(state->last_reserved);
        state->last_reserved = object_ref(change->pod_after);
        scheduler_set_timer(self, 0);
    } else if (change->node) {
        if (change->pod_after->meta.deleting && cache_has_quotas(self->cache))
            wake_when_overdue(self, change->pod_after);
    } else if (change->what == CHANGE_TOOK_OVER || has_new_terms(change)) {
        state->have_rights_changed = true;
        scheduler_set_timer(self, 0);
    }
}

/* As ResourceQuota does, or the replacement of a pod on a dead node could never start. */
static void release_overdue_pods(struct plugin_run *self)
{
    int64_t overdue_by = scheduler_wall_time(self->scheduler) - scheduler_exit_margin(self->scheduler);
    const struct pod *next = NULL;
    map_for_each (struct pod_info, entry, &self->cache->terminating) {
        if (entry->pod->common->gone_by <= overdue_by && !entry->is_overdue)
            cache_set_overdue(self->cache, entry);
        else if (!entry->is_overdue && (!next || entry->pod->common->gone_by < next->common->gone_by))
            next = entry->pod;
    }
    if (next)
        wake_when_overdue(self, next);
}

static bool are_nominees_guaranteed(struct cache *cache, const struct pod_info *member)
{
    cleanup_arena struct arena arena = { 0 };
    const struct gang *gang = gang_of(member);
    const struct pod **pods = arena_array(&arena, const struct pod *, gang->members.count);
    size_t count = 0;
    map_for_each (const struct pod_info, entry, &gang->members)
        if (!entry->node && nominated_node_name(entry))
            pods[count++] = entry->pod;
    struct quota_request request = quota_request_for(cache, claimant_of_parked(member), pods, count, count,
                                                     gang_starting_min_resources(gang, 0), &arena);
    for (size_t i = 0; i < request.count; i++) /* Other nominations may have come later. */
        request.items[i].reserved_at_home = 0;
    return quota_request_guaranteed_from(&request) != RANK_NONE;
}

/* For nominations that were read from the pods' status. A gang's are reclaims only if it is guaranteed whole. */
static void recognise_reclaims(struct cache *cache)
{
    cleanup(map_free) struct map by_gang = { 0 };
    list_for_each (struct reservation, held, &cache->reservations, link) {
        if (!held->pod->pending || held->why != RESERVED_NOMINATED ||
            cache_nomination_reason(held->pod) != RESERVED_RECLAIMED)
            continue;
        const struct gang *gang = gang_of(held->pod);
        if (gang && !map_get(&by_gang, map_key(gang)))
            map_count(&by_gang, map_key(gang), are_nominees_guaranteed(cache, held->pod) ? +1 : -1);
        if (!gang || (intptr_t)map_get(&by_gang, map_key(gang)) > 0)
            cache_reserve(cache, held->pod, RESERVED_RECLAIMED, held->node->name);
    }
}

static void on_timer(struct plugin_run *self)
{
    struct capacity_state *state = self->shared;
    if (cache_has_quotas(self->cache))
        release_overdue_pods(self);
    if (state->last_reserved)
        scheduler_offer_change(self,
                               &(struct change){ .what = CHANGE_QUOTA_RESERVED, .pod_after = state->last_reserved });
    object_unref(take_ptr(&state->last_reserved));
    if (!state->have_rights_changed)
        return;
    state->have_rights_changed = false;
    recognise_reclaims(self->cache);
    scheduler_wake_all(self->scheduler);
}

static bool has_no_limit(const struct cache *cache, const struct pod_info *entry)
{
    for_each_upwards (each, entry->quota)
        if (!each->is_queue || each->has_guarantees || (each->queue && each->queue->capability.count > 0))
            return false;
    return !cache_second_quota(cache, entry);
}

/* For a gang, as if all that it lacks were like this member: the largest of them then errs on the side of waking. */
static bool is_admitted(struct cache *cache, const struct pod_info *entry, struct arena *arena)
{
    if (has_no_limit(cache, entry)) /* A request costs a pass over all reservations. */
        return true;
    const struct gang *gang = gang_of(entry);
    struct amounts at_least = gang_starting_min_resources(gang, 0);
    struct quota_request request =
        quota_request_for(cache, claimant_of_parked(entry), &entry->pod, 1, 1, at_least, arena);
    for (size_t i = 0; gang && i < request.count; i++)
        request.items[i].amount = MAX(request.items[i].amount, request.items[i].of_pods * gang_shortfall(gang));
    return !quota_request_shortage(&request).resource;
}

/* It takes a gang as is_admitted() does. */
static const struct quota_request *for_whole_gang(struct quota_request *request)
{
    const struct gang *gang = gang_of(request->claimant.pod);
    for (size_t i = 0; gang && i < request->count; i++)
        request->items[i].amount *= MAX(gang_shortfall(gang), 1);
    return request;
}

static bool may_have_victim_on(const struct node_info *node, const struct pod_info *entry)
{
    vec_for_each (other, &node->pods) {
        const struct quota *quota = (*other)->quota;
        if ((*other)->pod->priority < entry->pod->priority || (*other)->pod->meta.deleting ||
            (quota && quota != entry->quota && quota->n_borrowed > 0 && !would_break_gang(*other)))
            return true;
    }
    return false;
}

/* Whether the pod that left has given the Queue some of its share back, so that holds beyond theirs now give way. */
static bool is_newly_within_share(const struct pod_info *entry, const struct pod *gone)
{
    const char *resource = pod_main_request(entry->pod)->resource;
    amount_sum idle = quota_share_left(entry->quota, resource);
    return idle > 0 && idle <= requests_amount(gone->requests, resource);
}

/* Whether a hold that is beyond its share has room that the pod could use. */
static bool may_pass_a_hold(struct cache *cache, const struct pod_info *entry)
{
    const struct request *request = pod_main_request(entry->pod);
    const struct column *column = columns_find(&cache->columns, request->resource);
    cache->work += (int64_t)cache->reservations.count;
    list_for_each (struct reservation, held, &cache->reservations, link) {
        const struct node_info *node = held->node;
        if (held->hold.is_over_share && held->pod->quota != entry->quota &&
            (!node || !node->object || entry->reservation || !column_is_offered(column, node->slot) ||
             column_free(column, node->slot) >= request->amount ||
             cache_holds_lower_priority(cache, node, entry->pod->priority)))
            return true;
    }
    return false;
}

static bool may_have_victim_anywhere(struct cache *cache, const struct pod_info *entry, struct arena *arena)
{
    if (quota_has_borrowing_sibling(entry->quota) || cache->terminating.count > 0)
        return true;
    struct bitset nodes = bitset_in(arena, cache->n_slots / 64);
    cache_find_lower_priority(cache, entry->pod->priority, nodes);
    return !bitset_is_empty(nodes);
}

/* A hold also announces that it lends more, or gives way to other Queues. */
static bool still_blocks_reclaim(const struct cache *cache, const struct change *change, const struct pod_info *entry)
{
    const struct pod_info *holder = change->is_nominee ? cache_find_pod(cache, change->pod_before->meta.uid) : NULL;
    return holder && !holder->node && reservation_is_hold(holder->reservation) &&
           reserved_node(holder) == change->node &&
           (holder->quota == entry->quota || !holder->reservation->hold.is_over_share);
}

/* Whether it was guaranteed less before a pod of its own Queue left. It changes the request. */
static bool may_have_new_guarantee(struct cache *cache, struct quota_request *request, const struct pod *gone)
{
    if (gone->meta.deleting || quota_holds_lower_priority(cache, request->quota, request->claimant.pod->pod->priority))
        return true;
    enum resource_rank now = quota_request_guaranteed_from(request);
    for (size_t i = 0; i < request->count; i++)
        request->items[i].amount += requests_amount(gone->requests, request->items[i].resource);
    return quota_request_guaranteed_from(request) != now;
}

/* No limit can refuse the pod, and free room is offered node by node. So only its rights against others are news. */
static bool has_gained_without_limit(struct cache *cache, const struct pod_info *entry, const struct change *change,
                                     const struct quota *changed)
{
    bool has_left = change->what != CHANGE_POD_PLACED;
    if (has_left && entry->reservation && !reservation_is_hold(entry->reservation))
        return true;
    if (has_left && !change->is_nominee && (!changed || changed == entry->quota) &&
        is_newly_within_share(entry, change->pod_before) && may_pass_a_hold(cache, entry))
        return true;
    /* What a hold lends is of no use to a pod that must wait for its victims. */
    if (entry->pod->never_preempts || still_blocks_reclaim(cache, change, entry))
        return false;
    cleanup_arena struct arena arena = { 0 };
    struct quota_request request = quota_request_alone(entry, &arena);
    if (!quota_request_may_have_victims(cache, for_whole_gang(&request)) ||
        !may_have_victim_anywhere(cache, entry, &arena))
        return false;
    /* Room on one node helps a reclaim only beside a victim there. */
    bool is_room_useless = change->what == CHANGE_POD_REMOVED && changed && !may_have_victim_on(change->node, entry);
    if (is_room_useless && changed != entry->quota)
        return false;
    request = quota_request_of(cache, claimant_of_parked(entry), &arena);
    if (!quota_request_may_have_victims(cache, for_whole_gang(&request)))
        return false;
    return !is_room_useless || may_have_new_guarantee(cache, &request, change->pod_before);
}

static bool has_gained_by_shares(struct cache *cache, const struct pod_info *entry)
{
    if (!entry->quota || !entry->quota->is_queue)
        return false;
    cleanup_arena struct arena arena = { 0 };
    if (scheduler_pending_refusal(entry).code == REFUSAL_OVER_QUOTA && is_admitted(cache, entry, &arena))
        return true;
    struct quota_request request = quota_request_alone(entry, &arena);
    if (entry->pod->never_preempts || !quota_has_borrowing_sibling(entry->quota) ||
        quota_request_guaranteed_from(for_whole_gang(&request)) == RANK_NONE)
        return false;
    request = quota_request_of(cache, claimant_of_parked(entry), &arena);
    return quota_request_guaranteed_from(for_whole_gang(&request)) != RANK_NONE;
}

static bool is_in_guaranteed_department(const struct quota *quota)
{
    for_each_upwards (above, quota ? quota->parent : NULL)
        if (above->queue && above->queue->guarantee.count > 0)
            return true;
    return false;
}

static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    const struct pod_info *entry = cache_find_pod(self->cache, pod->meta.uid);
    if (change->what == CHANGE_QUOTA_SHARES)
        return has_gained_by_shares(self->cache, entry);
    const struct pod *other = change->pod_after ? change->pod_after : change->pod_before;
    const struct quota *changed = cache_quota_of(self->cache, other);
    /* A pod counts against its group's Queue even once the group has gone. */
    if ((!changed && !pod_needs_its_queue(other)) || pod->exceeds_limit)
        return false;
    bool is_new_borrower =
        change->what == CHANGE_POD_PLACED && changed && changed != entry->quota && quota_borrows_for(changed, other);
    if (is_new_borrower && pod->priority >= CRITICAL_PRIORITY && !pod->never_preempts)
        return true;
    if (!entry->quota)
        return false;
    cleanup_arena struct arena arena = { 0 };
    bool was_held = scheduler_pending_refusal(entry).code == REFUSAL_OVER_QUOTA;
    bool may_use_more = change->what & (CHANGE_POD_PLACED | CHANGE_POD_REQUESTS | CHANGE_QUOTA_RESERVED);
    if (!was_held && may_use_more && !is_admitted(self->cache, entry, &arena))
        return true; /* Or autoscalers would go on adding nodes for it. */
    if (change->what == CHANGE_QUOTA_RESERVED)
        return false;
    /* Until it was placed, a department's guarantee may have been kept for it beside its reservation. */
    if (change->what == CHANGE_POD_PLACED && was_held && is_in_guaranteed_department(changed) &&
        is_admitted(self->cache, entry, &arena))
        return true;
    if (change->what == CHANGE_POD_PLACED && (!is_new_borrower || pod->never_preempts))
        return false;
    if (!was_held && has_no_limit(self->cache, entry))
        return has_gained_without_limit(self->cache, entry, change, changed);
    struct quota_request request = quota_request_of(self->cache, claimant_of_parked(entry), &arena);
    if (change->what == CHANGE_POD_PLACED)
        return quota_request_may_have_victims(self->cache, &request);
    if (!quota_request_shortage(&request).resource)
        return was_held || !pod->never_preempts || entry->reservation;
    return entry->reservation || (!pod->never_preempts && quota_request_may_have_victims(self->cache, &request));
}

const struct plugin capacity_scheduling_plugin = {
    .name = "CapacityScheduling",
    .also_named_at = POINT_BIT(POINT_POST_FILTER) | POINT_BIT(POINT_RESERVE),
    .enforces_quotas = true,
    .reads = QUOTA_KINDS,
    .start = start,
    .stop = stop,
    .observes = CHANGE_KINDS(QUOTA_KINDS) | CHANGE_TOOK_OVER | CHANGE_QUOTA_RESERVED | CHANGE_POD_PLACED |
                CHANGE_POD_TERMINATING,
    .observe = observe,
    .on_timer = on_timer,
    .pre_filter = pre_filter,
    .wakes_on =
        CHANGE_POD_PLACED | CHANGE_POD_REMOVED | CHANGE_POD_REQUESTS | CHANGE_QUOTA_RELEASED | CHANGE_QUOTA_SHARES,
    .queueing_hint = queueing_hint,
    .counts_pods_without_a_node = true,
};

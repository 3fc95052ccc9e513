/* Telling a pod that is kept off held room whom it waits for. */
#include <sys/param.h>

#include "framework/diagnosis.h"
#include "plugins/gangs/gangs.h"

#define SHORTEST_INTERVAL SECOND

static uint64_t notice_key(struct hold_terms terms)
{
    return hash_combine(terms.sequence, (uint64_t)terms.latest_start) | 1;
}

void refusal_add_remark(struct refusal *refusal, const char *remark, struct arena *arena)
{
    refusal->remarks = refusal->remarks ? arena_printf(arena, "%s %s", refusal->remarks, remark) : remark;
}

static const struct reservation *find_hold_on_quota(struct cycle *cycle, const struct quota_request *request)
{
    const struct reservation *found = NULL;
    vec_for_each (reserved, &cache_find_blocking(cycle->cache, request->claimant)->quota)
        if (reservation_is_hold(reserved->first) && (!found || reserved->first->pod->quota == request->quota))
            found = reserved->first;
    if (!found)
        return NULL;
    struct quota_request alone = *request;
    alone.items = arena_copy(cycle->scratch, request->items, request->count * sizeof(*request->items));
    for (struct requested *item = alone.items; item < alone.items + alone.count; item++) {
        item->reserved_at_home = 0;
        item->reserved_elsewhere = NULL;
    }
    return quota_request_shortage(request).resource && !quota_request_shortage(&alone).resource ? found : NULL;
}

void holds_remark_on_obstacle(struct cycle *cycle, struct claimant claimant, const struct quota_request *quota,
                              struct refusal *refusal)
{
    bool is_over_quota = refusal->code == REFUSAL_OVER_QUOTA;
    const struct reservation *held = !is_over_quota ? cycle_find_hold_in_the_way(cycle, claimant)
                                     : quota        ? find_hold_on_quota(cycle, quota)
                                                    : NULL;
    if (!held)
        return;
    refusal->kept_by = notice_key(held->hold);
    refusal->hold = arena_printf(&cycle->arena, "%s that it could use is held for %s.",
                                 is_over_quota ? "Quota" : "Room", hold_describe(held, cycle->scratch));
    refusal_add_remark(refusal, refusal->hold, &cycle->arena);
}

/* Room that frees up under a hold wakes nobody, since nobody else can have it. */
static bool may_be_kept_out(const struct holds *holds, const struct pod *pod)
{
    list_for_each (struct holder, holder, &holds->active, link) {
        int64_t amount = requests_amount(pod->requests, pod_main_request(holder->pod)->resource);
        bool wants_the_same =
            (amount > 0 && amount <= holder->largest_idle) || (pod->common->claims && holder->pod->common->claims);
        if (holder->state == HOLDER_HOLDING && wants_the_same && pod->priority <= holder->pod->priority)
            return true;
    }
    return false;
}

/* Each new message is a patch and an event, so the more pods are woken, the longer until the next time. */
void holds_renew_notices(struct plugin_run *self)
{
    struct holds *holds = holds_of(self);
    int64_t now = scheduler_now(self->scheduler), between = scheduler_waits(self->scheduler)->between_messages;
    holds->are_notices_stale &= between > 0; /* Otherwise no server shows them. */
    if (!holds->are_notices_stale && holds->changed_jobs.count == 0)
        return;
    if (now < holds->next_notices) {
        scheduler_set_timer(self, holds->next_notices);
        return;
    }
    cleanup(map_free) struct map current = { 0 };
    list_for_each (struct holder, holder, &holds->active, link)
        map_put(&current, notice_key(holder->terms), holder);
    VEC(struct pod_info *) woken = { 0 };
    self->cache->work += 2 * (int64_t)self->cache->pods.count;
    map_for_each (struct pod_info, entry, &self->cache->pods) {
        struct refusal told = scheduler_pending_refusal(entry);
        const struct pod *pod = entry->pod;
        if (!told.cause || entry->node)
            continue;
        bool is_stale = holds->are_notices_stale && !entry->reservation &&
                        (told.kept_by ? !map_get(&current, told.kept_by) : may_be_kept_out(holds, pod));
        if (is_stale || map_get(&holds->changed_jobs, name_key(pod->meta.ns, pod->common->owner_name)))
            vec_push(&woken, entry);
    }
    vec_sort(&woken, pod_info_compare_arrivals);
    vec_for_each (entry, &woken)
        scheduler_wake_pod(self->scheduler, *entry);
    holds->next_notices = between > 0 ? now + MAX(SHORTEST_INTERVAL, woken.count * between) : 0;
    holds->are_notices_stale = false;
    map_free(&holds->changed_jobs);
    vec_free(&woken);
}

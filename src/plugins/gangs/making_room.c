/* Getting room for a gang that does not fit: by preemption, or by holding what running pods leave as they finish. */
#include <sys/param.h>

#include "plugins/gangs/gangs.h"

static const struct gang_args *args_of(const struct gang_attempt *attempt)
{
    return attempt->self->args;
}

static struct verdict run_plan(struct gang_attempt *attempt, struct victim_policy policy)
{
    struct plan_request request = { attempt->members, attempt->need, attempt->gang, EVICT_VICTIMS, .victims = policy };
    return plan_run(attempt->plan, &request);
}

static void remark_on_preemption(struct gang_attempt *attempt, const char *clause)
{
    attempt->refusal.remarks = refusal_note_preemption(&attempt->refusal, clause, &attempt->cycle->arena);
}

/* A victim's replacement that outranked any member would take that member's room, and be evicted again. */
static struct victim_policy usual_policy(const struct gang_attempt *attempt)
{
    return victim_policy_for(attempt->cycle, gang_weakest_member(attempt), gang_quota_request(attempt));
}

static bool may_preempt(const struct gang_attempt *attempt)
{
    if (attempt->gang->root.terms.never_preempts)
        return false;
    vec_for_each (member, &attempt->members->members)
        if (!(*member)->entry->pod->never_preempts)
            return true;
    return false;
}

static bool has_unlike_members(const struct gang_attempt *attempt)
{
    vec_for_each (member, &attempt->members->members)
        if ((*member)->entry->pod->requests != attempt->cycle->pod->requests)
            return true;
    return false;
}

static bool is_nobody(UNUSED const struct victim_policy *policy, UNUSED const struct pod_info *victim)
{
    return false;
}

/* A plan that may evict does so as soon as a member is left out, though another packing of unlike members might fit
 * them all in the room of pods that are leaving anyway. */
static struct verdict await_exits(struct gang_attempt *attempt)
{
    if (!cycle_evictor(attempt->cycle) || !may_preempt(attempt) || !has_unlike_members(attempt))
        return UNSCHEDULABLE(NULL);
    struct victim_policy policy = usual_policy(attempt);
    bool any_leaves = policy.cache->terminating.count > 0 || policy.evictions->under_way.count > 0;
    if (!any_leaves || eviction_is_under_way_in_gang(policy.evictions, attempt->cycle->pod))
        return UNSCHEDULABLE(NULL);
    policy.allows = is_nobody;
    attempt->members->rejected_by |= policy.plugin_bit;
    return run_plan(attempt, policy);
}

static struct verdict preempt(struct gang_attempt *attempt)
{
    if (!cycle_evictor(attempt->cycle))
        return UNSCHEDULABLE(NULL);
    if (!may_preempt(attempt)) {
        remark_on_preemption(attempt, "not eligible due to preemptionPolicy=Never.");
        return UNSCHEDULABLE(NULL);
    }
    struct victim_policy policy = usual_policy(attempt);
    attempt->members->rejected_by |= policy.plugin_bit;
    if (eviction_is_under_way_in_gang(policy.evictions, attempt->cycle->pod)) {
        cycle_retry_after_backoff(attempt->cycle);
        remark_on_preemption(attempt, LOSING_A_MEMBER);
        return UNSCHEDULABLE(NULL);
    }
    struct verdict verdict = run_plan(attempt, policy);
    policy.evictions->n_attempts += verdict.code == VERDICT_OK || verdict_rejects(verdict);
    if (verdict_rejects(verdict))
        remark_on_preemption(attempt, plan_describe_lack_of_victims(attempt->plan));
    return verdict;
}

static int64_t first_created(const struct gang *gang)
{
    int64_t first = INT64_MAX;
    map_for_each (const struct pod_info, entry, &gang->members)
        first = MIN(first, entry->pod->meta.created);
    return first;
}

/* A half-started gang that cannot go on never finishes, so of two that need each other's room the younger gives way. */
static struct map find_younger_stuck_gangs(const struct gang_attempt *attempt)
{
    const struct gang *own = attempt->gang;
    struct map stuck = { 0 };
    int64_t created = first_created(own);
    map_for_each (const struct gang_tracker, tracker, &((struct gang_trackers *)attempt->self->shared)->by_key) {
        bool is_stuck = tracker->refused_since && !holder_is_active(holds_of(attempt->self), tracker->key);
        const struct gang *gang = is_stuck ? cache_find_gang(attempt->cycle->cache, tracker->key) : NULL;
        if (!gang || gang == own || !gang_is_half_started(gang))
            continue;
        int64_t other = first_created(gang);
        int order = gang->name != own->name ? strcmp(gang->name, own->name) : strcmp(gang->ns, own->ns);
        if (other > created || (other == created && order > 0))
            map_put(&stuck, map_key(gang), (void *)gang);
    }
    return stuck;
}

static bool is_stuck(const struct victim_policy *policy, const struct pod_info *victim)
{
    return victim->pod->priority <= policy->preemptor->pod->priority &&
           map_get(policy->context, map_key(gang_of(victim)));
}

static struct verdict break_deadlock(struct gang_attempt *attempt)
{
    if (!cycle_evictor(attempt->cycle) || !gang_is_half_started(attempt->gang) || !attempt->is_overdue)
        return UNSCHEDULABLE(NULL);
    cleanup(map_free) struct map stuck = find_younger_stuck_gangs(attempt);
    if (stuck.count == 0)
        return UNSCHEDULABLE(NULL);
    struct victim_policy policy = usual_policy(attempt);
    if (eviction_is_under_way_in_gang(policy.evictions, attempt->cycle->pod))
        return UNSCHEDULABLE(NULL);
    policy.allows = is_stuck;
    policy.context = &stuck;
    policy.below = INT32_MAX;
    policy.reclaims = false;
    return run_plan(attempt, policy);
}

static bool may_hold(const struct gang_attempt *attempt)
{
    return !attempt->members->is_past_minimum && (attempt->is_overdue || attempt->gang->root.n_placed > 0);
}

static struct verdict hold(struct gang_attempt *attempt)
{
    if (!may_hold(attempt)) {
        holds_drop(attempt->self, attempt->tracker->key);
        return UNSCHEDULABLE(NULL);
    }
    struct hold_request request = { attempt->self,
                                    attempt->cycle,
                                    attempt->plan,
                                    attempt->members,
                                    attempt->need,
                                    attempt->gang,
                                    gang_weakest_member(attempt),
                                    gang_quota_request(attempt),
                                    &attempt->refusal };
    return hold_room(&request, attempt->tracker->key);
}

static void release_reservations(struct gang_attempt *attempt)
{
    vec_for_each (member, &attempt->members->members)
        cache_release(attempt->cycle->cache, (*member)->entry);
}

void gang_release_room(struct gang_attempt *attempt)
{
    release_reservations(attempt);
    holds_drop(attempt->self, attempt->tracker->key);
}

/* A launcher may fit anywhere, so a member that asks for devices stands for the gang; of those, the last to end. */
static bool is_harder_to_lend_to(const struct cache *cache, const struct pod_info *entry, const struct pod_info *than)
{
    if (pod_asks_for_devices(entry->pod) != pod_asks_for_devices(than->pod))
        return pod_asks_for_devices(entry->pod);
    return cache_latest_end(cache, entry) > cache_latest_end(cache, than);
}

static void remark_on_holds(struct gang_attempt *attempt)
{
    const struct pod_info *member = gang_weakest_member(attempt);
    vec_for_each (other, &attempt->members->members)
        member = is_harder_to_lend_to(attempt->cycle->cache, (*other)->entry, member) ? (*other)->entry : member;
    holds_remark_on_obstacle(attempt->cycle, group_cycle_claimant(attempt->members, member),
                             gang_quota_request(attempt), &attempt->refusal);
}

/* The wait counts from when the gang could last have been tried whole. Creation times carry that over a restart. */
static void note_time_waited(struct gang_attempt *attempt)
{
    const struct gang_tracker *tracker = attempt->tracker;
    int64_t now = scheduler_now(attempt->cycle->scheduler), wait = args_of(attempt)->hold_after;
    int64_t waited = MAX(now - tracker->refused_since, gang_age(attempt->cycle->scheduler, attempt->gang));
    attempt->is_overdue = waited >= wait;
    if (waited < wait && wait != NEVER)
        cycle_retry_within(attempt->cycle, wait - waited);
}

static struct verdict run_phase(struct gang_attempt *attempt)
{
    switch (attempt->phase) {
    case GANG_PLACING:
        note_time_waited(attempt);
        return UNSCHEDULABLE(NULL);
    case GANG_AWAITING_EXITS:
        return await_exits(attempt);
    case GANG_PREEMPTING:
        return preempt(attempt);
    case GANG_BREAKING_DEADLOCK:
        return break_deadlock(attempt);
    default:
        return hold(attempt);
    }
}

struct verdict gang_make_room(struct gang_attempt *attempt)
{
    struct verdict verdict;
    while (verdict_rejects(verdict = run_phase(attempt)) && attempt->phase < GANG_HOLDING) {
        attempt->phase++;
        plan_reset(attempt->plan);
    }
    if (verdict.code != VERDICT_OK && !verdict_rejects(verdict))
        return verdict;
    const struct holds *holds = holds_of(attempt->self);
    const struct holder *holder = map_get(&holds->by_key, attempt->tracker->key);
    attempt->tracker->wants_to_hold =
        verdict_rejects(verdict) && may_hold(attempt) && !(holder && holder->state == HOLDER_IN_LINE);
    if (verdict_rejects(verdict)) {
        release_reservations(attempt);
        if (holds->active.count > 0)
            remark_on_holds(attempt);
    } else if (attempt->phase != GANG_HOLDING) {
        holds_drop(attempt->self, attempt->tracker->key);
        remark_on_preemption(attempt, "room is being made for all of them.");
    }
    return OK;
}

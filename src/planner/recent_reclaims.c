/* Two rights rest on a loan that nobody wants back: reclaiming a GPU while borrowing cpu, and reclaiming on the
 * strength of victims at home. Once that loan has been taken back, using them again could start evictions that go round
 * for ever. So the namespace does without them for a while. */
#include <sys/param.h>

#include "base/hash.h"
#include "planner/victims.h"

#define SUSPENSION (30 * MINUTE)

/* Steady times until which they are suspended. */
struct recent_reclaims {
    int64_t borrowing[RANK_NONE], victims_at_home;
};

static uint64_t key_of(const struct quota *quota)
{
    return hash_string(quota->name) + quota->is_queue;
}

void recent_reclaims_note(const struct victim_policy *policy, const struct pod_info *victim)
{
    if (!policy->reclaims || !victim->quota || victim->quota == policy->preemptor->quota)
        return;
    if (!victim->pod->meta.deleting && !eviction_is_under_way(policy->evictions, victim->pod))
        for_each_upwards (each, victim->quota)
            each->n_reclaimed++;
    struct map *by_quota = &policy->evictions->recent_reclaims;
    struct recent_reclaims *recent = map_get(by_quota, key_of(victim->quota));
    if (!recent)
        map_put(by_quota, key_of(victim->quota), recent = xcalloc(1, sizeof(*recent)));
    int64_t until = scheduler_now(policy->evictions->scheduler) + SUSPENSION;
    enum resource_rank highest = RANK_OTHER;
    const struct requests *requests = victim->pod->requests;
    for (const struct request *each = requests->items; each < requests->items + requests->count; each++)
        if (each->amount > 0 && quota_idle(victim->quota, each->resource) < 0)
            highest = MAX(highest, resource_rank(each->resource));
    recent->borrowing[highest] = until;
    if (is_larger_than_loan(victim))
        recent->victims_at_home = until;
}

int64_t recent_reclaims_suspension(const struct victim_policy *policy, struct guarantee guarantee)
{
    struct evictions *evictions = policy->evictions;
    const struct recent_reclaims *recent = map_get(&evictions->recent_reclaims, key_of(policy->preemptor->quota));
    if (!recent || guarantee.from == RANK_NONE)
        return 0;
    int64_t until = guarantee.needs_home_victims ? recent->victims_at_home : 0;
    for (enum resource_rank rank = RANK_OTHER; rank < guarantee.from; rank++)
        until = MAX(until, recent->borrowing[rank]);
    int64_t left = MAX(until - scheduler_now(evictions->scheduler), 0);
    evictions->n_suspended += left > 0;
    return left;
}

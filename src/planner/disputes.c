/* A pod may take back its GPU while it borrows cpu, and that cpu may be taken back from it. If a third pod then borrows
 * the GPU, the three would evict each other for ever. So once a namespace has been round that circle, its guarantee of
 * the scarcer resource wins for a while. */
#include "base/hash.h"
#include "planner/victims.h"

#define ONE_CIRCLE (10 * MINUTE)
#define RESPITE (60 * MINUTE)

/* Steady times. */
struct dispute {
    int64_t lost_at, spared_until;
};

static bool is_partly_guaranteed(const struct pod_info *entry)
{
    cleanup_arena struct arena arena = { 0 };
    struct quota_request request = quota_request_alone(entry, &arena);
    return quota_request_guaranteed_from(&request) != RANK_NONE;
}

static struct dispute *dispute_of(const struct evictions *evictions, const struct pod_info *entry)
{
    return evictions->disputes.count > 0 ? map_get(&evictions->disputes, hash_string(entry->pod->meta.ns)) : NULL;
}

void disputes_note(const struct victim_policy *policy, const struct pod_info *victim)
{
    if (!policy->reclaims || victim->quota == policy->preemptor->quota)
        return;
    int64_t now = scheduler_now(policy->evictions->scheduler);
    struct dispute *own = dispute_of(policy->evictions, policy->preemptor),
                   *other = dispute_of(policy->evictions, victim);
    if (own && policy->guarantee.from > RANK_OTHER && now - own->lost_at < ONE_CIRCLE)
        own->spared_until = now + RESPITE;
    if (!victim->quota || !victim->node || !is_partly_guaranteed(victim))
        return;
    if (!other) {
        other = xcalloc(1, sizeof(*other));
        map_put(&policy->evictions->disputes, hash_string(victim->pod->meta.ns), other);
    }
    other->lost_at = now;
}

bool disputes_spare(const struct victim_policy *policy, const struct pod_info *victim)
{
    const struct dispute *dispute = dispute_of(policy->evictions, victim);
    return dispute && dispute->spared_until > scheduler_now(policy->evictions->scheduler) &&
           is_partly_guaranteed(victim);
}

/* Which victims are the cheapest to evict, or to wait for. */
#include <sys/param.h>

#include "planner/victims.h"

static struct victim_cost cost_of_evicting(const struct candidate *candidate, int64_t draw)
{
    int64_t top_priority = INT64_MIN, sum = 0, earliest_start = INT64_MAX;
    for (size_t i = 0; i < candidate->n_victims; i++) {
        const struct pod *victim = candidate->victims[i]->pod;
        sum += victim->priority + (INT64_C(1) << 31); /* So that a further victim never lowers the sum. */
        if (victim->priority > top_priority ||
            (victim->priority == top_priority && pod_start_time(victim) < earliest_start)) {
            top_priority = victim->priority;
            earliest_start = pod_start_time(victim);
        }
    }
    return (struct victim_cost){ { (int64_t)candidate->n_violations, (int64_t)candidate->n_broken, top_priority, sum,
                                   (int64_t)candidate->n_victims, -earliest_start, draw } };
}

/* The room that is sure to be free soonest comes first. Without limits, a pod that has run for long is likely to go on.
 */
static struct victim_cost cost_of_waiting(const struct victim_policy *policy, const struct candidate *candidate,
                                          int64_t draw)
{
    bool prefers_young = policy->prefers_young;
    int64_t oldest = INT64_MAX, n_running = 0, free_by = 0;
    for (size_t i = 0; i < candidate->n_victims; i++) {
        const struct object *pod = &candidate->victims[i]->pod->meta;
        n_running += !pod->deleting;
        free_by = MAX(free_by, cache_latest_end(policy->cache, candidate->victims[i]));
        if (!pod->deleting && pod->created < oldest)
            oldest = pod->created;
    }
    return (struct victim_cost){ { free_by, prefers_young ? -oldest : n_running, prefers_young ? n_running : -oldest,
                                   draw } };
}

struct victim_cost victim_cost_of(const struct victim_policy *policy, const struct candidate *candidate, uint64_t draw)
{
    return policy->evictions ? cost_of_evicting(candidate, -(int64_t)(draw >> 1))
                             : cost_of_waiting(policy, candidate, -(int64_t)(draw >> 1));
}

bool victim_cost_is_less(const struct victim_cost *a, const struct victim_cost *b)
{
    for (int rule = 0; rule < COST_RULES; rule++)
        if (a->by_rule[rule] != b->by_rule[rule])
            return a->by_rule[rule] < b->by_rule[rule];
    return false;
}

const struct candidate *cheapest_candidate(const struct victim_policy *policy, const struct cycle *cycle,
                                           const struct candidates *candidates)
{
    const struct candidate *best = NULL;
    struct victim_cost least = { 0 };
    for (const struct candidate *each = candidates->items; each < candidates->items + candidates->count; each++) {
        struct victim_cost cost = victim_cost_of(policy, each, cycle_tie_break(cycle, each->node));
        if (!best || victim_cost_is_less(&cost, &least)) {
            best = each;
            least = cost;
        }
    }
    return best;
}

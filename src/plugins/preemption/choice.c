/* Which node's victims to evict. */
#include "plugins/preemption/preemption.h"

/* Each rule only breaks the ties of the one before, and less is better. */
enum {
    VIOLATIONS,
    TOP_PRIORITY,
    PRIORITY_SUM,
    VICTIMS,
    TOP_VICTIMS_AGE,
    DRAW,
    N_RULES
};

struct harm {
    int64_t by_rule[N_RULES];
};

static struct harm harm_of(const struct cycle *cycle, const struct candidate *candidate)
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
    return (struct harm){ {
        [VIOLATIONS] = (int64_t)candidate->n_violations,
        [TOP_PRIORITY] = top_priority,
        [PRIORITY_SUM] = sum,
        [VICTIMS] = (int64_t)candidate->n_victims,
        [TOP_VICTIMS_AGE] = -earliest_start,
        [DRAW] = -(int64_t)(cycle_tie_break(cycle, candidate->host) >> 1),
    } };
}

static bool is_less(const struct harm *a, const struct harm *b)
{
    for (int rule = 0; rule < N_RULES; rule++)
        if (a->by_rule[rule] != b->by_rule[rule])
            return a->by_rule[rule] < b->by_rule[rule];
    return false;
}

const struct candidate *choose_candidate(const struct cycle *cycle, const struct candidates *candidates)
{
    const struct candidate *best = &candidates->items[0];
    struct harm least = harm_of(cycle, best);
    for (size_t i = 1; i < candidates->count; i++) {
        struct harm harm = harm_of(cycle, &candidates->items[i]);
        if (is_less(&harm, &least)) {
            best = &candidates->items[i];
            least = harm;
        }
    }
    return best;
}

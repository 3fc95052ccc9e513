/* Sharing the loop between long searches and all else. A search works a slice at a time, and keeps its place ahead of
 * the queue, so that later pods cannot take the room that it has found. */
#include <sys/param.h>

#include "framework/internal.h"

/* After this share of its limit, about a second, it takes turns with the pods behind it. */
enum {
    SHARE_AHEAD_OF_QUEUE = 30
};

void budget_begin_turn(struct cycle *cycle)
{
    cycle->budget.began = cycle->cache->work;
    cycle->budget.ends = cycle->cache->work + cycle->scheduler->options.slice;
}

void budget_end_turn(struct cycle *cycle)
{
    cycle->budget.due = cycle->cache->work + (cycle->cache->work - cycle->budget.began);
    cycle->budget.spent = cycle_work(cycle);
    cycle->budget.may_extend = true;
}

bool cycle_slice_is_spent(const struct cycle *cycle)
{
    return cycle->cache->work >= cycle->budget.ends;
}

void cycle_extend_slice(struct cycle *cycle)
{
    if (cycle->budget.may_extend)
        cycle->budget.ends = MAX(cycle->budget.ends, 2 * cycle->cache->work - cycle->budget.began);
    cycle->budget.may_extend = false;
}

int64_t cycle_work(const struct cycle *cycle)
{
    return cycle->budget.spent + (cycle->cache->work - cycle->budget.began);
}

bool cycle_is_out_of_work(const struct cycle *cycle, int64_t since)
{
    return cycle_work(cycle) - since >= cycle->scheduler->options.work_limit;
}

bool cycle_has_missed_changes(const struct cycle *cycle)
{
    return cycle->changes_seen != cycle->scheduler->n_changes;
}

void budget_pause(struct cycle *cycle)
{
    cycle->budget.is_paused = true;
    list_append(&cycle->scheduler->paused_cycles, &cycle->paused_link);
}

void budget_unpause(struct cycle *cycle)
{
    if (cycle->budget.is_paused)
        list_remove(&cycle->scheduler->paused_cycles, &cycle->paused_link);
    cycle->budget.is_paused = false;
}

static bool takes_turns(const struct cycle *cycle)
{
    return cycle->budget.spent >= cycle->scheduler->options.work_limit / SHARE_AHEAD_OF_QUEUE;
}

struct cycle *budget_next_paused(const struct scheduler *scheduler)
{
    struct cycle *ahead = NULL, *waiting = NULL;
    list_for_each (struct cycle, cycle, &scheduler->paused_cycles, paused_link) {
        bool is_due = !takes_turns(cycle) || cycle->budget.due <= scheduler->cache->work;
        if (is_due && (!ahead || cycle->pod->priority > ahead->pod->priority))
            ahead = cycle;
        waiting = waiting ? waiting : cycle;
    }
    const struct queued_pod *next = waiting ? queue_peek(scheduler->queue) : NULL;
    if (!next)
        return ahead ? ahead : waiting;
    /* As in the queue, a first attempt goes before a pod that would leave its back-off early. */
    bool is_first_try = ahead && next->place == PLACE_BACKOFF && ahead->entry->pending->queued.attempts == 1;
    return ahead && (is_first_try || ahead->pod->priority >= next->pod->priority) ? ahead : NULL;
}

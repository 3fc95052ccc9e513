/* Which nodes to try, and which one's victims to evict. */
#include "plugins/preemption/preemption.h"

struct draw {
    uint64_t number;
    struct node_info *node;
};

static struct harm harm_of_evicting(const struct candidate *candidate, int64_t draw)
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
    return (struct harm){ { (int64_t)candidate->n_violations, (int64_t)candidate->n_broken, top_priority, sum,
                            (int64_t)candidate->n_victims, -earliest_start, draw } };
}

/* A pod that has run for long is likely to go on. */
static struct harm harm_of_waiting(const struct candidate *candidate, bool prefers_young, int64_t draw)
{
    int64_t oldest = INT64_MAX, n_running = 0;
    for (size_t i = 0; i < candidate->n_victims; i++) {
        const struct object *pod = &candidate->victims[i]->pod->meta;
        n_running += !pod->deleting;
        if (!pod->deleting && pod->created < oldest)
            oldest = pod->created;
    }
    return (struct harm){ { prefers_young ? -oldest : n_running, prefers_young ? n_running : -oldest, draw } };
}

struct harm harm_of(const struct hunt *hunt, const struct candidate *candidate, uint64_t draw)
{
    return hunt->self ? harm_of_evicting(candidate, -(int64_t)(draw >> 1))
                      : harm_of_waiting(candidate, hunt->prefers_young, -(int64_t)(draw >> 1));
}

bool harm_is_less(const struct harm *a, const struct harm *b)
{
    for (int rule = 0; rule < HARM_RULES; rule++)
        if (a->by_rule[rule] != b->by_rule[rule])
            return a->by_rule[rule] < b->by_rule[rule];
    return false;
}

const struct candidate *choose_candidate(const struct hunt *hunt, const struct cycle *cycle,
                                         const struct candidates *candidates)
{
    const struct candidate *best = NULL;
    struct harm least = { 0 };
    for (const struct candidate *each = candidates->items; each < candidates->items + candidates->count; each++) {
        struct harm harm = harm_of(hunt, each, cycle_tie_break(cycle, each->node));
        if (!best || harm_is_less(&harm, &least)) {
            best = each;
            least = harm;
        }
    }
    return best;
}

int64_t enough_candidates(const struct hunt *hunt, uint32_t n_nodes)
{
    if (!hunt->self)
        return n_nodes;
    const struct preemption_args *args = hunt->self->args;
    int64_t share = n_nodes * args->min_candidates_percentage / 100;
    return share > args->min_candidates_absolute ? share : args->min_candidates_absolute;
}

static size_t bucket_of(struct draw draw, size_t n_buckets)
{
    return (size_t)(((unsigned __int128)~draw.number * n_buckets) >> 64);
}

/* Highest first. Draws are uniform, so dealing them into as many buckets leaves little for an insertion sort to do. */
static struct draw *sort_draws(const struct draw *draws, size_t count, struct arena *arena)
{
    uint32_t *starts = arena_array(arena, uint32_t, count + 1);
    for (size_t i = 0; i < count; i++)
        starts[bucket_of(draws[i], count) + 1]++;
    for (size_t i = 1; i < count; i++)
        starts[i] += starts[i - 1];
    struct draw *sorted = arena_alloc_raw(arena, count * sizeof(*sorted));
    for (size_t i = 0; i < count; i++)
        sorted[starts[bucket_of(draws[i], count)]++] = draws[i];
    for (size_t i = 1; i < count; i++) {
        struct draw moving = sorted[i];
        size_t place = i;
        for (; place > 0 && sorted[place - 1].number < moving.number; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = moving;
    }
    return sorted;
}

struct node_info **shuffle_nodes(const struct cycle *cycle, struct bitset nodes, struct arena *arena)
{
    size_t count = 0;
    struct draw *draws = arena_array(arena, struct draw, bitset_count(nodes));
    bitset_for_each (slot, nodes)
        draws[count++] =
            (struct draw){ cycle_tie_break(cycle, cycle->cache->by_slot[slot]), cycle->cache->by_slot[slot] };
    draws = sort_draws(draws, count, arena);
    struct node_info **shuffled = arena_array(arena, struct node_info *, count + 1);
    for (size_t i = 0; i < count; i++)
        shuffled[i] = draws[i].node;
    return shuffled;
}

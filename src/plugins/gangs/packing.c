/* Placing a gang's members in an area. Each first goes where the scores send it. Scores spread pods, though, and can
 * leave no gap for the next shape; then a bounded search tries the tightest fits. */
#include <sys/param.h>

#include "plugins/gangs/gangs.h"

enum {
    SEARCH_NODE_VISITS = 2000000, /* About 10 ms. */
    FEWEST_SEARCH_STEPS = 200,
    MOST_SEARCH_STEPS = 4000,
    DEEPEST_SEARCH = 2048 /* It recurses for each member. */
};

struct search {
    struct lineup *lineup;
    size_t need;
    int64_t steps_left;
};

/* The member has just been filtered. */
static void note_miss(struct lineup *lineup, const struct member *member)
{
    if (lineup->group_cycle->is_dry_run || (lineup->miss && lineup->group_cycle->n_placed <= lineup->most_placed))
        return;
    struct arena *arena = lineup->first_pod->scratch;
    lineup->most_placed = lineup->group_cycle->n_placed;
    lineup->miss = arena_printf(arena, "For the next, %s", filter_result_message(member->cycle->filtered));
    lineup->first_pod->reason = member->cycle->reason;
}

static struct verdict place_shape(struct lineup *lineup, const struct shape *shape, size_t need)
{
    struct group_cycle *group_cycle = lineup->group_cycle;
    for (uint32_t i = shape->first; i < shape->first + shape->count && group_cycle->n_placed < need; i++) {
        struct member *member = group_cycle->members.items[i];
        struct verdict verdict = member->entry->node ? OK : group_cycle_filter(group_cycle, member);
        if (verdict_rejects(verdict))
            note_miss(lineup, member);
        else if (verdict.code == VERDICT_OK && !member->entry->node)
            verdict = group_cycle_place(group_cycle, member, NULL);
        if (verdict.code != VERDICT_OK)
            return verdict_rejects(verdict) ? OK : verdict;
    }
    return OK;
}

/* A member may need the company of one that comes after it, so those that missed are tried again. */
static struct verdict place_by_score(struct lineup *lineup, size_t need)
{
    struct group_cycle *group_cycle = lineup->group_cycle;
    for (size_t before = SIZE_MAX; group_cycle->n_placed < need && group_cycle->n_placed != before;) {
        before = group_cycle->n_placed;
        for (size_t i = 0; i < lineup->n_shapes; i++) {
            struct verdict verdict = place_shape(lineup, &lineup->shapes[i], need);
            if (verdict.code != VERDICT_OK)
                return verdict;
        }
    }
    return group_cycle->n_placed < need ? UNSCHEDULABLE(NULL) : OK;
}

/* How many more such pods' worth the node would have left, summed over what the pod requests. */
static double spare_on(const struct cache *cache, const struct requests *requests, uint32_t slot)
{
    double spare = 0;
    for (const struct request *each = requests->items; each < requests->items + requests->count; each++)
        if (each->amount > 0)
            spare += (double)column_free(columns_find(&cache->columns, each->resource), slot) / (double)each->amount;
    return spare;
}

static struct node_info *tightest(const struct cycle *cycle, struct bitset tried)
{
    const struct cache *cache = cycle->cache;
    uint32_t best = BITSET_END;
    double least = 0;
    bitset_for_each (slot, cycle->filtered->nodes) {
        double spare = spare_on(cache, cycle->pod->requests, slot);
        if (!bitset_has(tried, slot) && (best == BITSET_END || spare < least ||
                                         (spare == least && cache->name_hashes[slot] < cache->name_hashes[best]))) {
            best = slot;
            least = spare;
        }
    }
    return best == BITSET_END ? NULL : cache->by_slot[best];
}

/* Places the members from `index` on. `ruled_out` are the nodes where a like member before it led nowhere. */
static struct verdict search_from(struct search *search, const struct shape *shape, uint32_t index,
                                  struct bitset ruled_out)
{
    struct lineup *lineup = search->lineup;
    struct group_cycle *group_cycle = lineup->group_cycle;
    if (group_cycle->n_placed == search->need)
        return OK;
    if (group_cycle->n_placed + (group_cycle->members.count - index) < search->need)
        return UNSCHEDULABLE(NULL);
    if (index == shape->first + shape->count)
        return search_from(search, shape + 1, index, cycle_node_set(lineup->first_pod));

    struct member *member = group_cycle->members.items[index];
    struct bitset tried = bitset_clone(lineup->first_pod->scratch, ruled_out);
    size_t n_steps = group_cycle->trial.steps.count;
    while (search->steps_left-- > 0) {
        struct verdict verdict = group_cycle_filter(group_cycle, member);
        struct node_info *node = verdict.code == VERDICT_OK ? tightest(member->cycle, tried) : NULL;
        if (verdict_rejects(verdict))
            note_miss(lineup, member);
        else if (verdict.code != VERDICT_OK)
            return verdict;
        if (!node)
            return search_from(search, shape, shape->first + shape->count, tried);
        verdict = group_cycle_place(group_cycle, member, node);
        if (verdict.code == VERDICT_OK)
            verdict = search_from(search, shape, index + 1, tried);
        if (!verdict_rejects(verdict))
            return verdict;
        group_cycle_undo_to(group_cycle, n_steps);
        bitset_add(tried, node->slot);
    }
    return UNSCHEDULABLE(NULL);
}

/* For like members that do not look at each other, the number that fit is the same in any order. */
bool order_matters(const struct lineup *lineup)
{
    const struct pod *pod = lineup->group_cycle->members.items[0]->entry->pod;
    const struct constraints *constraints = pod->constraints;
    bool looks_at_pods =
        constraints->spread.count > 0 || pod->volumes; /* The first may tie a shared claim to its node. */
    for (size_t i = 0; pod->claims && i < pod->claims->count; i++)
        looks_at_pods |= !pod->claims->items[i].is_from_template;
    for (int role = 0; role < TERM_ROLES; role++)
        looks_at_pods |= constraints->terms[role].count > 0;
    return lineup->n_shapes > 1 || looks_at_pods;
}

/* All the searches of one attempt share their steps, past one for each member. */
static struct verdict search_for(struct lineup *lineup, size_t need)
{
    if (need > DEEPEST_SEARCH)
        return UNSCHEDULABLE(NULL);
    int64_t steps =
        MIN(MAX(SEARCH_NODE_VISITS / lineup->first_pod->cache->n_slots, FEWEST_SEARCH_STEPS), MOST_SEARCH_STEPS);
    int64_t *taken = &lineup->steps_taken[lineup->group_cycle->is_dry_run],
            allowed = (int64_t)need + MAX(steps - *taken, 0);
    struct search search = { lineup, need, allowed };
    struct verdict verdict = search_from(&search, lineup->shapes, 0, cycle_node_set(lineup->first_pod));
    *taken += allowed - search.steps_left;
    return verdict;
}

struct verdict pack_tightly(void *context)
{
    struct lineup *lineup = context;
    return search_for(lineup, lineup->need);
}

static void begin(struct lineup *lineup, struct area area)
{
    lineup_begin(lineup);
    lineup->group_cycle->area = area;
}

struct verdict pack(struct lineup *lineup, struct area area, size_t need)
{
    struct group_cycle *group_cycle = lineup->group_cycle;
    begin(lineup, area);
    struct verdict verdict = place_by_score(lineup, need);
    bool may_fit_otherwise = group_cycle->n_placed > 0 && order_matters(lineup);
    if (verdict_rejects(verdict) && (lineup->record->turns.count > 0 || lineup_has_evicted(lineup))) {
        begin(lineup, area);
        verdict = place_as_planned(lineup, need);
    }
    if (verdict_rejects(verdict) && may_fit_otherwise) {
        begin(lineup, area);
        verdict = search_for(lineup, need);
    }
    if (verdict.code == VERDICT_OK) {
        verdict = lineup_check_room(lineup);
        if (verdict.code != VERDICT_OK) {
            lineup->most_placed = need;
            lineup->miss = verdict.reason;
        }
    }
    if (verdict.code != VERDICT_OK)
        group_cycle_end(group_cycle);
    return verdict;
}

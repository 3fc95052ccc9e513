/* Finding devices on one node for all of a pod's unallocated claims: what each ask could have, within the work limits.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "plugins/devices/search.h"

enum {
    /* A step is one device tried. A node gets the fewest even once the attempt has had its share. */
    MOST_STEPS_A_NODE = 100000,
    FEWEST_STEPS_A_NODE = 300,
    MOST_STEPS = 1000000,
    SPOTS_A_STEP = 4, /* In listing what an ask could have. */
    MOST_COST =
        3 * CEL_MOST_COST, /* Of selectors. What was evaluated is remembered, so the next attempt gets further. */
    PATIENCE_ALONE = 30,   /* A simulation makes no next attempt, and holds up nobody. */
};

void devices_renew_budget(struct device_state *state, const struct cycle *cycle)
{
    state->steps_left = MOST_STEPS;
    state->cost_left = (int64_t)MOST_COST * (scheduler_is_alone(cycle->scheduler) ? PATIENCE_ALONE : 1);
}

/* Its claim goes with its pods, and they have all gone, or the trial has taken them away. */
static bool will_be_freed(const struct cache *cache, const struct device_use *use)
{
    bool is_freed = use->claim && use->n_claims == 1 && use->n_promises == 0 && use->claim->n_consumers > 0;
    for (size_t i = 0; is_freed && i < use->claim->n_consumers; i++) {
        const struct pod_info *consumer = cache_find_pod(cache, use->claim->consumers[i]);
        is_freed = !consumer || (consumer->pod->node_name && !consumer->node);
    }
    return is_freed;
}

device_mask devices_free_in(const struct cycle *cycle, struct stock *stock)
{
    device_mask busy = stock_busy(stock);
    for (size_t i = 0; cycle->part_of && cycle->part_of->only_waits && i < stock->slice->n_devices; i++)
        if ((busy & DEVICE_BIT(i)) &&
            will_be_freed(cycle->cache, map_get(&stock->pool->uses, map_key(stock->slice->devices[i].name))))
            busy &= ~DEVICE_BIT(i);
    return stock->usable & ~busy;
}

/* What the want could have of the stock: the devices that match, and those on which a selector fails. */
static bool examine(struct search *search, const struct want *want, struct stock *stock, device_mask *matches,
                    device_mask *errors)
{
    device_mask open =
        want->ask->is_admin || want->ask->takes_all ? stock->usable : devices_free_in(search->cycle, stock);
    *matches = *errors = 0;
    if (open == 0)
        return true;
    int64_t before = search->state->cost_left;
    const struct memo *memo = selection_apply(want->selection, stock, open, &search->state->cost_left);
    if (search->cycle->part_of)
        search->cycle->part_of->selector_cost += before - search->state->cost_left;
    *matches = memo->matches & open;
    *errors = memo->errors & open;
    return (open & ~memo->known) == 0 || search_break_off(search, UNRESOLVABLE(TIMED_OUT));
}

static void lay_out_spots(struct search *search)
{
    const struct shelf *shelf = search->shelf;
    for (uint32_t i = 0; i < shelf->n_valid; i++)
        search->n_spots += (uint32_t)shelf->stocks.items[i]->slice->n_devices;
    struct spot *spot = search->spots = arena_alloc_raw(search->arena, search->n_spots * sizeof(*spot));
    for (uint32_t i = 0; i < shelf->n_valid; i++)
        for (size_t j = 0; j < shelf->stocks.items[i]->slice->n_devices; j++)
            *spot++ =
                (struct spot){ .stock = shelf->stocks.items[i], .device = &shelf->stocks.items[i]->slice->devices[j] };
}

/* An ask for all has to know what all is before the search starts. */
static bool check_all(struct search *search, const struct want *want, const struct options *options)
{
    const struct shelf *shelf = search->shelf;
    const struct device_pool *invalid =
        shelf->n_valid < shelf->stocks.count ? shelf->stocks.items[shelf->n_valid]->pool : NULL;
    const struct device_pool *unfit = shelf->incomplete ? shelf->incomplete : invalid;
    if (unfit)
        return search_fail_on_want(
            search, want,
            arena_printf(search->cycle->scratch, "asks for all devices, but resource pool %s/%s is currently %s",
                         unfit->driver, unfit->name, shelf->incomplete ? "being updated" : "invalid"));
    for (uint32_t i = 0; i < options->count; i++)
        if (options->verdicts[options->spots[i]] == CEL_ERROR)
            return search_fail_on_selector(search, want, search->spots[options->spots[i]].device);
    return true;
}

static bool find_options(struct search *search, const struct want *want, struct options *options, bool is_reversed)
{
    options->spots = arena_alloc_raw(search->arena, search->n_spots * sizeof(*options->spots));
    options->verdicts = arena_array(search->arena, uint8_t, search->n_spots);
    options->has_errors = search->shelf->n_valid < search->shelf->stocks.count;
    for (uint32_t i = 0, first = 0; i < search->shelf->n_valid;
         first += (uint32_t)search->shelf->stocks.items[i++]->slice->n_devices) {
        device_mask matches, errors;
        if (!examine(search, want, search->shelf->stocks.items[i], &matches, &errors))
            return false;
        options->has_errors |= errors != 0;
        for (uint32_t spot = first; (matches | errors) != 0; spot++, matches >>= 1, errors >>= 1) {
            if (!((matches | errors) & 1))
                continue;
            options->verdicts[spot] = errors & 1 ? CEL_ERROR : CEL_TRUE;
            options->spots[options->count++] = spot;
        }
    }
    for (uint32_t i = 0; is_reversed && i < options->count / 2; i++) {
        uint32_t spot = options->spots[i];
        options->spots[i] = options->spots[options->count - 1 - i];
        options->spots[options->count - 1 - i] = spot;
    }
    return !want->ask->takes_all || check_all(search, want, options);
}

/* With the smallest alternative of each request. */
static bool check_sizes(struct search *search)
{
    const struct want *wants = search->state->wants;
    int64_t total = 0;
    for (uint32_t first = 0; first < search->state->n_wants; first = wants[first].next) {
        int64_t least = INT64_MAX;
        for (uint32_t want = first; want < wants[first].next; want++)
            least = MIN(least, search_amount(search, want));
        total += least;
        if (wants[first].next < search->state->n_wants && wants[wants[first].next].use == wants[first].use)
            continue;
        if (total > CLAIM_MOST_DEVICES)
            return search_break_off(
                search, FAILED(arena_printf(
                            search->cycle->scratch,
                            "claim %s/%s: number of requested devices %" PRId64 " exceeds the claim limit of %d",
                            wants[first].claim->meta.ns, wants[first].claim->meta.name, total, CLAIM_MOST_DEVICES)));
        total = 0;
    }
    return true;
}

static bool run_search(struct search *search, bool is_reversed)
{
    const struct device_state *state = search->state;
    lay_out_spots(search);
    int64_t preparation = (int64_t)state->n_wants * (1 + search->n_spots / SPOTS_A_STEP);
    if (preparation > search->steps_left)
        return search_break_off(search, UNRESOLVABLE(TIMED_OUT));
    search->steps_left -= preparation;
    search->options = arena_array(search->arena, struct options, state->n_wants);
    for (size_t i = 0; i < state->n_wants; i++)
        if (!find_options(search, &state->wants[i], &search->options[i], is_reversed))
            return false;
    search->n_picked = arena_array(search->arena, uint32_t, state->n_uses);
    search->values = arena_array(search->arena, struct shared_value *, state->n_uses);
    for (size_t i = 0; i < state->n_uses; i++)
        search->values[i] = arena_array(search->arena, struct shared_value, state->uses[i].claim->terms->n_constraints);
    search->picks.items = arena_alloc_raw(search->arena, state->n_uses * CLAIM_MOST_DEVICES * sizeof(struct pick));
    return check_sizes(search) && search_meet_request(search, 0);
}

/* One plain request needs no search, only a count. SKIP if it is not that simple. */
static struct verdict count_instead(struct search *search)
{
    const struct want *want = search->state->wants;
    if (search->state->n_wants != 1 || want->ask->takes_all || want->constraints ||
        want->ask->count > CLAIM_MOST_DEVICES || search->shelf->n_valid < search->shelf->stocks.count)
        return SKIP;
    int64_t count = 0;
    vec_for_each (stock, &search->shelf->stocks) {
        device_mask matches, errors;
        if (!examine(search, want, *stock, &matches, &errors) || errors != 0)
            return SKIP;
        count += mask_count(matches);
    }
    return count >= want->ask->count ? OK : UNRESOLVABLE(CANNOT_ALLOCATE);
}

static struct verdict search_once(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                                  struct picks *picks, bool is_reversed)
{
    struct devices *devices = self->shared;
    struct device_state *state = self->state;
    int64_t allowed = MIN(MAX(state->steps_left, FEWEST_STEPS_A_NODE), MOST_STEPS_A_NODE);
    struct search search = { .cycle = cycle,
                             .state = state,
                             .arena = &devices->search_arena,
                             .shelf = inventory_shelf(&devices->inventory, node),
                             .steps_left = allowed };
    struct verdict verdict = picks ? SKIP : count_instead(&search);
    if (verdict.code != VERDICT_SKIP)
        return verdict;
    arena_reset(search.arena);
    bool is_met = run_search(&search, is_reversed);
    state->steps_left -= allowed - search.steps_left;
    if (picks)
        *picks = search.picks;
    return is_met ? OK : search.failure.code != VERDICT_OK ? search.failure : UNRESOLVABLE(CANNOT_ALLOCATE);
}

/* kube-scheduler takes the first devices that are free. So while it may be choosing too, the last are the safer. */
struct verdict devices_search(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                              struct picks *picks)
{
    if (picks && cycle->is_contested && search_once(self, cycle, node, picks, true).code == VERDICT_OK)
        return OK;
    return search_once(self, cycle, node, picks, false);
}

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
    CANDIDATES_A_STEP = 4, /* In listing what an ask could have. */
    WORK_A_STEP = 2,
    WORK_A_COST = 1,
};

void devices_renew_budget(struct device_state *state, const struct cycle *cycle)
{
    state->steps_left = MOST_STEPS;
    state->cost_left = scheduler_selector_budget(cycle->scheduler);
}

static void charge_cost(struct cycle *cycle, struct device_state *state, int64_t cost)
{
    state->cost_left -= cost;
    cycle->cache->work += WORK_A_COST * cost;
    if (cycle->part_of)
        cycle->part_of->selector_cost += cost;
}

const struct match_cache *devices_evaluate(struct cycle *cycle, struct device_state *state,
                                           const struct request_info *request, struct slice_info *info,
                                           device_mask wanted)
{
    int64_t left = state->cost_left;
    const struct match_cache *cached = selection_apply(request->selection, info, wanted, &left);
    charge_cost(cycle, state, state->cost_left - left);
    cycle->cache->work += 2;
    return cached;
}

const struct node_slices *devices_node_slices(struct plugin_run *self, struct cycle *cycle,
                                              const struct node_info *node)
{
    struct device_state *state = self->state;
    int64_t left = state->cost_left;
    struct devices *devices = self->shared;
    const struct node_slices *node_slices = inventory_node_slices(&devices->inventory, node, &left);
    for (uint32_t i = 0; devices->rules_epoch > 0 && node_slices && i < node_slices->slices.count; i++)
        node_slices = taint_rules_apply(devices, node_slices->slices.items[i].info, &left) ? node_slices : NULL;
    charge_cost(cycle, state, state->cost_left - left);
    cycle->cache->work += 2;
    return node_slices;
}

/* What a request makes of a slice's devices. */
struct examined {
    device_mask open, closed, errors; /* As in enum option. */
};

/* As in kube-scheduler, selectors come before taints, counters and capacities. So one can fail on a device that the
 * request could not have had. */
static bool examine(struct search *search, const struct request_info *request, struct reached_slice reached,
                    struct examined *examined)
{
    const struct device_ask *ask = request->ask;
    struct slice_info *info = reached.info;
    device_mask open = reached.devices & devices_open_to(search->cycle, search->state, info, ask);
    device_mask considered = open, members = open;
    if (ask->takes_all) {
        considered = reached.devices;
        members = considered & devices_with_capacity(search->cycle, search->state, info, ask);
    } else if (info->taints.count > 0 || info->amounts || ask->capacity.count > 0) {
        device_mask busy = ask->is_admin ? 0 : devices_usage_in(search->cycle, search->state, info).busy;
        considered = reached.devices & ~info->unsupported & ~busy;
    }
    *examined = (struct examined){ 0 };
    if (considered == 0)
        return true;
    const struct match_cache *cached = devices_evaluate(search->cycle, search->state, request, info, considered);
    device_mask matches = cached->matches & members, errors = cached->errors & considered;
    *examined = (struct examined){ matches & open, (matches & ~open) | (errors & info->unsupported),
                                   errors & ~info->unsupported };
    return (considered & ~cached->known) == 0 || search_reach_limit(search);
}

static void list_candidates(struct search *search)
{
    struct candidate_device *candidate = search->candidates =
        arena_alloc_raw(search->arena, search->n_candidates * sizeof(*candidate));
    vec_for_each (reached, &search->node_slices->slices) {
        struct slice_info *info = reached->info;
        device_mask held = info->shareable ? devices_usage_in(search->cycle, search->state, info).held : 0;
        for (size_t i = 0; i < info->slice->n_devices; i++)
            *candidate++ = (struct candidate_device){ info, &info->slice->devices[i], .is_held = held & DEVICE_BIT(i) };
    }
}

/* An ask for all has to know what all is before the search starts. */
static bool check_all(struct search *search, const struct request_info *request, const struct options *options)
{
    const struct node_slices *node_slices = search->node_slices;
    const struct device_pool *unfit = node_slices->incomplete ? node_slices->incomplete : node_slices->invalid;
    if (unfit)
        return search_fail_on_request(
            search, request,
            arena_printf(search->cycle->scratch, "asks for all devices, but resource pool %s/%s is currently %s",
                         unfit->driver, unfit->name, node_slices->incomplete ? "being updated" : "invalid"));
    for (uint32_t i = 0; i < options->count; i++)
        if (options->verdicts[options->candidates[i]] == OPTION_ERROR)
            return search_fail_on_selector(search, request, search->candidates[options->candidates[i]].device);
    return true;
}

static bool find_options(struct search *search, const struct request_info *request, struct options *options,
                         bool is_reversed)
{
    options->candidates = arena_alloc_raw(search->arena, search->n_candidates * sizeof(*options->candidates));
    options->verdicts = arena_array(search->arena, uint8_t, search->n_candidates);
    options->has_errors = search->node_slices->invalid && invalid_pools_are_errors(search->cycle->cache);
    uint32_t first = 0;
    vec_for_each (reached, &search->node_slices->slices) {
        struct examined examined;
        if (!examine(search, request, *reached, &examined))
            return false;
        options->has_errors |= examined.errors != 0;
        mask_for_each (i, examined.open | examined.closed | examined.errors) {
            options->verdicts[first + i] = examined.open & DEVICE_BIT(i)     ? OPTION_OPEN
                                           : examined.closed & DEVICE_BIT(i) ? OPTION_CLOSED
                                                                             : OPTION_ERROR;
            options->candidates[options->count++] = first + i;
        }
        first += (uint32_t)reached->info->slice->n_devices;
    }
    for (uint32_t i = 0; is_reversed && i < options->count / 2; i++) {
        uint32_t candidate = options->candidates[i];
        options->candidates[i] = options->candidates[options->count - 1 - i];
        options->candidates[options->count - 1 - i] = candidate;
    }
    return !request->ask->takes_all || check_all(search, request, options);
}

/* With the smallest alternative of each request. */
static bool check_sizes(struct search *search)
{
    const struct request_info *requests = search->state->requests;
    int64_t total = 0;
    for (uint32_t first = 0; first < search->state->n_requests; first = requests[first].next) {
        int64_t least = INT64_MAX;
        for (uint32_t request = first; request < requests[first].next; request++)
            least = MIN(least, search_amount(search, request));
        total += least;
        if (requests[first].next < search->state->n_requests &&
            requests[requests[first].next].use == requests[first].use)
            continue;
        if (total > CLAIM_MOST_DEVICES)
            return search_abort(search,
                                FAILED(arena_printf(search->cycle->scratch,
                                                    "claim %s/%s: number of requested devices %" PRId64
                                                    " exceeds the claim limit of %d",
                                                    requests[first].claim->meta.ns, requests[first].claim->meta.name,
                                                    total, CLAIM_MOST_DEVICES)));
        total = 0;
    }
    return true;
}

static bool run_search(struct search *search, bool is_reversed)
{
    const struct device_state *state = search->state;
    search->n_candidates = search->node_slices->n_devices;
    int64_t preparation = (int64_t)state->n_requests *
                          (1 + MAX(search->n_candidates / CANDIDATES_A_STEP, search->node_slices->slices.count));
    if (preparation > search->steps_left)
        return search_reach_limit(search);
    search->steps_left -= preparation;
    list_candidates(search);
    search->options = arena_array(search->arena, struct options, state->n_requests);
    for (size_t i = 0; i < state->n_requests; i++)
        if (!find_options(search, &state->requests[i], &search->options[i], is_reversed))
            return false;
    search->n_chosen = arena_array(search->arena, uint32_t, state->n_uses);
    search->values = arena_array(search->arena, struct shared_value *, state->n_uses);
    for (size_t i = 0; i < state->n_uses; i++)
        search->values[i] = arena_array(search->arena, struct shared_value, state->uses[i].claim->terms->n_constraints);
    search->chosen.items =
        arena_alloc_raw(search->arena, state->n_uses * CLAIM_MOST_DEVICES * sizeof(struct chosen_device));
    bool is_met = check_sizes(search) && search_meet_request(search, 0);
    search_give_back(search);
    return is_met;
}

/* The field that keeps Berth from a device which some request may have wanted, or NULL. */
static const char *find_unsupported(struct search *search)
{
    vec_for_each (reached, &search->node_slices->slices) {
        device_mask unsupported = reached->devices & reached->info->unsupported;
        for (size_t i = 0; unsupported != 0 && i < search->state->n_requests; i++) {
            const struct match_cache *cached =
                devices_evaluate(search->cycle, search->state, &search->state->requests[i], reached->info, unsupported);
            device_mask wanted = unsupported & (cached->matches | cached->errors);
            if (wanted != 0)
                return reached->info->slice->devices[mask_first(wanted)].unsupported;
        }
    }
    return NULL;
}

static struct verdict cannot_allocate(struct search *search)
{
    const char *unsupported = find_unsupported(search);
    if (unsupported)
        return UNRESOLVABLE(arena_printf(search->cycle->scratch,
                                         "node(s) had devices with %s, which Berth does not support", unsupported));
    return UNRESOLVABLE(search->node_slices->invalid ? "invalid resource pools were encountered" : CANNOT_ALLOCATE);
}

/* One plain request needs no search, only a count. SKIP if it is not that simple. */
static struct verdict count_instead(struct search *search)
{
    const struct request_info *request = search->state->requests;
    if (search->state->n_requests != 1 || request->ask->takes_all || request->constraints ||
        request->ask->count > CLAIM_MOST_DEVICES || search->node_slices->invalid)
        return SKIP;
    int64_t count = 0, steps = search->node_slices->slices.count;
    if (steps > search->steps_left)
        return SKIP;
    search->steps_left -= steps;
    bool may_overlap = false;
    vec_for_each (reached, &search->node_slices->slices) {
        struct examined examined;
        if (!examine(search, request, *reached, &examined) || examined.errors != 0)
            return SKIP;
        count += mask_count(examined.open);
        may_overlap |= reached->info->pool->has_counters;
    }
    return count < request->ask->count ? cannot_allocate(search) : may_overlap && request->ask->count > 1 ? SKIP : OK;
}

/* Where all slices serve many nodes, one node after another has the same ones. */
static struct verdict count_or_recall(struct search *search, const struct inventory *inventory)
{
    struct device_state *state = search->state;
    uint64_t key = hash_combine(search->node_slices->hash + map_key(state->requests), inventory->pools.version) | 1;
    bool depends_on_trial = devices_may_be_freed(search->cycle, state);
    if (key != state->last_count.key || state->last_count.verdict.code == VERDICT_SKIP || depends_on_trial) {
        state->last_count.key = key;
        state->last_count.verdict = count_instead(search);
    }
    return state->last_count.verdict;
}

static struct verdict search_once(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                                  struct chosen_devices *chosen, bool is_reversed)
{
    struct devices *devices = self->shared;
    struct device_state *state = self->state;
    int64_t allowed = MIN(MAX(state->steps_left, FEWEST_STEPS_A_NODE), MOST_STEPS_A_NODE);
    struct search search = { .cycle = cycle,
                             .state = state,
                             .arena = &devices->search_arena,
                             .node_slices = devices_node_slices(self, cycle, node),
                             .steps_left = allowed };
    state->failure = search.node_slices ? SEARCH_NO_FAILURE : SEARCH_REACHED_LIMIT;
    if (!search.node_slices)
        return UNRESOLVABLE(TIMED_OUT);
    struct verdict verdict = chosen ? SKIP : count_or_recall(&search, &devices->inventory);
    if (verdict.code == VERDICT_SKIP) {
        arena_reset(search.arena);
        verdict = run_search(&search, is_reversed)    ? OK
                  : search.failure.code != VERDICT_OK ? search.failure
                                                      : cannot_allocate(&search);
    }
    state->steps_left -= allowed - search.steps_left;
    cycle->cache->work += WORK_A_STEP * (allowed - search.steps_left);
    if (chosen)
        *chosen = search.chosen;
    return verdict;
}

/* kube-scheduler takes the first devices that are free. So while it may be choosing too, the last are the safer. */
struct verdict devices_search(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                              struct chosen_devices *chosen)
{
    if (chosen && cycle->is_contested && search_once(self, cycle, node, chosen, true).code == VERDICT_OK)
        return OK;
    return search_once(self, cycle, node, chosen, false);
}

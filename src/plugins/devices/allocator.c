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
    const struct node_slices *node_slices =
        inventory_node_slices(&((struct devices *)self->shared)->inventory, node, &left);
    charge_cost(cycle, state, state->cost_left - left);
    cycle->cache->work += 2;
    return node_slices;
}

/* Its claim goes with its pods, and they have all gone, or the trial has taken them away. */
static bool will_be_freed(const struct cache *cache, const struct device_use *use)
{
    bool is_freed = use->claim && use->n_claims == 1 && use->n_pending == 0 && use->claim->n_consumers > 0;
    for (size_t i = 0; is_freed && i < use->claim->n_consumers; i++) {
        const struct pod_info *consumer = cache_find_pod(cache, use->claim->consumers[i]);
        is_freed = !consumer || (consumer->pod->node_name && !consumer->node);
    }
    return is_freed;
}

device_mask devices_free_in(const struct cycle *cycle, const struct device_state *state, struct slice_info *info)
{
    device_mask busy = slice_busy_devices(info);
    cycle->cache->work += cycle->part_of && cycle->part_of->only_waits ? 5 * mask_count(busy) : 0;
    for (size_t i = 0; cycle->part_of && cycle->part_of->only_waits && i < info->slice->n_devices; i++)
        if ((busy & DEVICE_BIT(i)) &&
            will_be_freed(cycle->cache, map_get(&info->pool->uses, map_key(info->slice->devices[i].name))))
            busy &= ~DEVICE_BIT(i);
    return info->usable & ~busy & ~reserved_devices_in(state, info);
}

/* What the request could have of the slice: the devices that match, and those on which a selector fails. */
static bool examine(struct search *search, const struct request_info *request, struct slice_info *info,
                    device_mask *matches, device_mask *errors)
{
    device_mask open = request->ask->is_admin || request->ask->takes_all
                           ? info->usable
                           : devices_free_in(search->cycle, search->state, info);
    *matches = *errors = 0;
    if (open == 0)
        return true;
    const struct match_cache *cached = devices_evaluate(search->cycle, search->state, request, info, open);
    *matches = cached->matches & open;
    *errors = cached->errors & open;
    return (open & ~cached->known) == 0 || search_reach_limit(search);
}

static void list_candidates(struct search *search)
{
    const struct node_slices *node_slices = search->node_slices;
    struct candidate_device *candidate = search->candidates =
        arena_alloc_raw(search->arena, search->n_candidates * sizeof(*candidate));
    for (uint32_t i = 0; i < node_slices->n_valid; i++)
        for (size_t j = 0; j < node_slices->slices.items[i]->slice->n_devices; j++)
            *candidate++ = (struct candidate_device){ .info = node_slices->slices.items[i],
                                                      .device = &node_slices->slices.items[i]->slice->devices[j] };
}

/* An ask for all has to know what all is before the search starts. */
static bool check_all(struct search *search, const struct request_info *request, const struct options *options)
{
    const struct node_slices *node_slices = search->node_slices;
    const struct device_pool *invalid =
        node_slices->n_valid < node_slices->slices.count ? node_slices->slices.items[node_slices->n_valid]->pool : NULL;
    const struct device_pool *unfit = node_slices->incomplete ? node_slices->incomplete : invalid;
    if (unfit)
        return search_fail_on_request(
            search, request,
            arena_printf(search->cycle->scratch, "asks for all devices, but resource pool %s/%s is currently %s",
                         unfit->driver, unfit->name, node_slices->incomplete ? "being updated" : "invalid"));
    for (uint32_t i = 0; i < options->count; i++)
        if (options->verdicts[options->candidates[i]] == CEL_ERROR)
            return search_fail_on_selector(search, request, search->candidates[options->candidates[i]].device);
    return true;
}

static bool find_options(struct search *search, const struct request_info *request, struct options *options,
                         bool is_reversed)
{
    options->candidates = arena_alloc_raw(search->arena, search->n_candidates * sizeof(*options->candidates));
    options->verdicts = arena_array(search->arena, uint8_t, search->n_candidates);
    options->has_errors = search->node_slices->n_valid < search->node_slices->slices.count;
    for (uint32_t i = 0, first = 0; i < search->node_slices->n_valid;
         first += (uint32_t)search->node_slices->slices.items[i++]->slice->n_devices) {
        device_mask matches, errors;
        if (!examine(search, request, search->node_slices->slices.items[i], &matches, &errors))
            return false;
        options->has_errors |= errors != 0;
        for (uint32_t candidate = first; (matches | errors) != 0; candidate++, matches >>= 1, errors >>= 1) {
            if (!((matches | errors) & 1))
                continue;
            options->verdicts[candidate] = errors & 1 ? CEL_ERROR : CEL_TRUE;
            options->candidates[options->count++] = candidate;
        }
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
    int64_t preparation =
        (int64_t)state->n_requests * (1 + MAX(search->n_candidates / CANDIDATES_A_STEP, search->node_slices->n_valid));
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
    return check_sizes(search) && search_meet_request(search, 0);
}

/* One plain request needs no search, only a count. SKIP if it is not that simple. */
static struct verdict count_instead(struct search *search)
{
    const struct request_info *request = search->state->requests;
    if (search->state->n_requests != 1 || request->ask->takes_all || request->constraints ||
        request->ask->count > CLAIM_MOST_DEVICES || search->node_slices->n_valid < search->node_slices->slices.count)
        return SKIP;
    int64_t count = 0, steps = search->node_slices->slices.count;
    if (steps > search->steps_left)
        return SKIP;
    search->steps_left -= steps;
    vec_for_each (info, &search->node_slices->slices) {
        device_mask matches, errors;
        if (!examine(search, request, *info, &matches, &errors) || errors != 0)
            return SKIP;
        count += mask_count(matches);
    }
    return count >= request->ask->count ? OK : UNRESOLVABLE(CANNOT_ALLOCATE);
}

/* Where all slices serve many nodes, one node after another has the same ones. */
static struct verdict count_or_recall(struct search *search, const struct inventory *inventory)
{
    struct device_state *state = search->state;
    uint64_t key = hash_combine(search->node_slices->hash, inventory->n_use_changes) | 1;
    bool depends_on_trial = search->cycle->part_of && search->cycle->part_of->only_waits;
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
                                                      : UNRESOLVABLE(CANNOT_ALLOCATE);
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

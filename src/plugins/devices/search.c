/* Like kube-scheduler's, the search is depth-first and takes the first solution: claims, requests and alternatives in
 * order, and devices in the order of their slices. It does not try a device if an interchangeable one has failed. */
#include "plugins/devices/search.h"

#include <sys/param.h>

enum {
    MOST_FAILED_CLASSES = 8
};

bool search_abort(struct search *search, struct verdict verdict)
{
    search->failure = verdict;
    search->state->failure = SEARCH_OTHER_ERROR;
    return false;
}

bool search_reach_limit(struct search *search)
{
    search->failure = UNRESOLVABLE(TIMED_OUT);
    search->state->failure = SEARCH_REACHED_LIMIT;
    return false;
}

static bool fail_on_pool(struct search *search)
{
    const struct device_pool *pool = search->node_slices->invalid;
    return search_abort(
        search, FAILED(arena_printf(search->cycle->scratch, "pool %s is invalid: %s", pool->name, pool->problem)));
}

bool search_fail_on_selector(struct search *search, const struct request_info *request, const struct device *device)
{
    struct selector_result result;
    int64_t cost = 0;
    selection_evaluate(request->selection, device, &cost, &result);
    search->cycle->cache->work += cost;
    struct arena *arena = search->cycle->scratch;
    search_abort(search, FAILED(arena_printf(arena, "%s: CEL runtime error: %s",
                                             request_name_selector(request, result.index, arena), result.err.message)));
    search->state->failure = SEARCH_SELECTOR_ERROR;
    return false;
}

bool search_fail_on_request(struct search *search, const struct request_info *request, const char *problem)
{
    const char *slash = strchr(request->ask->name, '/'); /* kube-scheduler names an alternative without its request. */
    return search_abort(
        search, FAILED(arena_printf(search->cycle->scratch, "claim %s/%s, request %s: %s", request->claim->meta.ns,
                                    request->claim->meta.name, slash ? slash + 1 : request->ask->name, problem)));
}

int64_t search_amount(const struct search *search, uint32_t request)
{
    const struct device_ask *ask = search->state->requests[request].ask;
    return ask->takes_all ? search->options[request].count : MIN(ask->count, INT32_MAX);
}

static bool attributes_equal(const struct attribute *a, const struct attribute *b)
{
    bool is_text = a->type == ATTRIBUTE_STRING || a->type == ATTRIBUTE_VERSION;
    return a->type == b->type && (is_text ? a->text == b->text : a->number == b->number);
}

static const struct attribute *constrained(const struct request_info *request, uint32_t index,
                                           const struct device *device)
{
    const struct device_constraint *constraint = &request->claim->terms->constraints[index];
    const struct attribute *attribute = device_attribute(device, constraint->domain, constraint->attribute);
    return attribute && attribute->type != ATTRIBUTE_UNKNOWN ? attribute : NULL;
}

#define for_each_constraint(index, request)                     \
    for (uint32_t index##_left = (request)->constraints, index; \
         index##_left && (index = (uint32_t)__builtin_ctz(index##_left), true); index##_left &= index##_left - 1)

static bool is_value_taken(const struct search *search, const struct request_info *request, uint32_t index,
                           const struct attribute *attribute)
{
    const struct chosen_device *end = search->chosen.items + search->chosen.count;
    for (const struct chosen_device *each = end - search->n_chosen[request->use]; each < end; each++)
        if ((each->request->constraints >> index & 1) &&
            attributes_equal(attribute, constrained(request, index, each->device)))
            return true;
    return false;
}

static bool meets_constraints(const struct search *search, const struct request_info *request,
                              const struct device *device)
{
    for_each_constraint(i, request)
    {
        const struct attribute *attribute = constrained(request, i, device);
        const struct shared_value *value = &search->values[request->use][i];
        if (!attribute)
            return false;
        if (request->claim->terms->constraints[i].must_differ
                ? is_value_taken(search, request, i, attribute)
                : value->n_devices > 0 && !attributes_equal(attribute, value->attribute))
            return false;
    }
    return true;
}

/* NULL if its pool has none. */
static const struct device_amounts *amounts_of(const struct slice_info *info, const struct device *device)
{
    return info->amounts ? &info->amounts[device - info->slice->devices] : NULL;
}

static void draw(const struct chosen_device *choice, int sign)
{
    if (choice->info->amounts)
        device_draw(amounts_of(choice->info, choice->device), choice->request->ask->capacity, choice->was_held, sign,
                    choice->info->pool->left);
}

void search_give_back(const struct search *search)
{
    for (size_t i = 0; i < search->chosen.count; i++)
        draw(&search->chosen.items[i], -1);
}

/* Partitions are interchangeable only if they draw the same; shared devices never are. */
static uint64_t hash_amounts(const struct candidate_device *candidate)
{
    const struct device_amounts *amounts = amounts_of(candidate->info, candidate->device);
    if (candidate->device->is_shareable)
        return map_key(candidate->device);
    return amounts && amounts->counters_hash ? hash_combine(amounts->counters_hash, map_key(candidate->info->pool)) : 0;
}

static uint64_t equivalence_class_of(const struct search *search, uint32_t index)
{
    struct candidate_device *candidate = &search->candidates[index];
    for (uint32_t w = candidate->equivalence_class ? (uint32_t)search->state->n_requests : 0;
         w < search->state->n_requests; w++) {
        const struct request_info *request = &search->state->requests[w];
        candidate->equivalence_class =
            hash_combine(candidate->equivalence_class, search->options[w].verdicts[index]) | 1;
        for_each_constraint(i, request)
        {
            const struct attribute *attribute = constrained(request, i, candidate->device);
            bool is_text = attribute && attribute->type >= ATTRIBUTE_STRING;
            uint64_t value = !attribute ? 0
                                        : hash_combine(attribute->type, is_text ? map_key(attribute->text)
                                                                                : (uint64_t)attribute->number);
            candidate->equivalence_class = hash_combine(candidate->equivalence_class, value) | 1;
        }
    }
    return hash_combine(candidate->equivalence_class + hash_amounts(candidate), candidate->last_claim);
}

static bool choose_from(struct search *search, uint32_t index, uint32_t position, int64_t n_left);

/* Takes the option, and goes on; or gives it back. */
static bool take(struct search *search, uint32_t index, uint32_t position, int64_t n_left)
{
    const struct request_info *request = &search->state->requests[index];
    struct candidate_device *candidate = &search->candidates[search->options[index].candidates[position]];
    uint8_t earlier_claim = candidate->last_claim;
    candidate->last_claim = (uint8_t)(request->use + 1);
    for_each_constraint(i, request)
    {
        search->values[request->use][i].attribute = constrained(request, i, candidate->device);
        search->values[request->use][i].n_devices++;
    }
    search->n_chosen[request->use]++;
    struct chosen_device *choice = &search->chosen.items[search->chosen.count++];
    *choice = (struct chosen_device){ request, candidate->info, candidate->device, candidate->is_held };
    candidate->is_held = true;
    draw(choice, +1);
    if (choose_from(search, index, position + 1, n_left - 1))
        return true;
    draw(choice, -1);
    candidate->is_held = choice->was_held;
    search->chosen.count--;
    search->n_chosen[request->use]--;
    for_each_constraint(i, request) search->values[request->use][i].n_devices--;
    candidate->last_claim = earlier_claim;
    return false;
}

/* Admin access may share a device with any other claim. */
static bool is_taken(const struct request_info *request, const struct candidate_device *candidate)
{
    return !candidate->device->is_shareable &&
           (request->ask->is_admin ? candidate->last_claim == request->use + 1 : candidate->last_claim != 0);
}

static bool is_available(const struct search *search, const struct request_info *request,
                         const struct candidate_device *candidate)
{
    if (is_taken(request, candidate))
        return false;
    const struct device_amounts *amounts = amounts_of(candidate->info, candidate->device);
    search->cycle->cache->work += amounts ? (int64_t)candidate->device->counters.count : 0;
    return !amounts ||
           device_has_room(amounts, request->ask->capacity, candidate->is_held, candidate->info->pool->left);
}

static bool choose_next_of_all(struct search *search, uint32_t index, uint32_t position, int64_t n_left)
{
    const struct request_info *request = &search->state->requests[index];
    const struct options *options = &search->options[index];
    const struct candidate_device *candidate = &search->candidates[options->candidates[position]];
    if (options->verdicts[options->candidates[position]] != OPTION_OPEN || !is_available(search, request, candidate))
        return false;
    if (meets_constraints(search, request, candidate->device))
        return take(search, index, position, n_left);
    return search_fail_on_request(
        search, request,
        arena_printf(search->cycle->scratch,
                     "cannot add device %s/%s/%s because a claim constraint would not be satisfied",
                     candidate->device->driver, candidate->info->pool->name, candidate->device->name));
}

static bool is_among(uint64_t equivalence_class, const uint64_t *classes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (classes[i] == equivalence_class)
            return true;
    return false;
}

static bool choose_from(struct search *search, uint32_t index, uint32_t position, int64_t n_left)
{
    const struct request_info *request = &search->state->requests[index];
    const struct options *options = &search->options[index];
    if (n_left == 0)
        return search_meet_request(search, request->next);
    if (request->ask->takes_all)
        return choose_next_of_all(search, index, position, n_left);
    uint64_t failed_classes[MOST_FAILED_CLASSES];
    size_t n_failed = 0;
    for (; position + (options->has_errors ? 1 : n_left) <= options->count; position++) {
        uint32_t candidate = options->candidates[position];
        if (search->steps_left-- <= 0)
            return search_reach_limit(search);
        if (options->verdicts[candidate] == OPTION_ERROR && !is_taken(request, &search->candidates[candidate]))
            return search_fail_on_selector(search, request, search->candidates[candidate].device);
        if (!is_available(search, request, &search->candidates[candidate]) ||
            !meets_constraints(search, request, search->candidates[candidate].device) ||
            (n_failed > 0 && is_among(equivalence_class_of(search, candidate), failed_classes, n_failed)))
            continue;
        if (take(search, index, position, n_left))
            return true;
        if (search->failure.code != VERDICT_OK)
            return false;
        if (n_failed < MOST_FAILED_CLASSES)
            failed_classes[n_failed++] = equivalence_class_of(search, candidate);
    }
    return search->node_slices->invalid && invalid_pools_are_errors(search->cycle->cache) && fail_on_pool(search);
}

bool search_meet_request(struct search *search, uint32_t first)
{
    if (first == search->state->n_requests)
        return true;
    const struct request_info *requests = search->state->requests;
    for (uint32_t request = first; request < requests[first].next && search->failure.code == VERDICT_OK; request++) {
        int64_t amount = search_amount(search, request);
        if (search->steps_left-- <= 0)
            return search_reach_limit(search);
        if (amount > 0 && search->n_chosen[requests[request].use] + amount <= CLAIM_MOST_DEVICES &&
            choose_from(search, request, 0, amount))
            return true;
    }
    return false;
}

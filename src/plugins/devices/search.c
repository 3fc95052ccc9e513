/* Like kube-scheduler's, the search is depth-first and takes the first solution: claims, requests and alternatives in
 * order, and devices in the order of their slices. It does not try a device if an interchangeable one has failed. */
#include "plugins/devices/search.h"

#include <sys/param.h>

enum {
    MOST_TWINS_KEPT = 8
};

bool search_break_off(struct search *search, struct verdict verdict)
{
    search->failure = verdict;
    return false;
}

/* The name that makes the shelf's first invalid pool so. */
static const char *repeated_name(const struct shelf *shelf)
{
    const struct device_pool *pool = shelf->stocks.items[shelf->n_valid]->pool;
    const char *repeated = NULL;
    struct map seen = { 0 };
    vec_for_each (stock, &shelf->stocks) {
        const struct resource_slice *slice = (*stock)->slice;
        for (size_t i = 0; (*stock)->pool == pool && !repeated && i < slice->n_devices; i++) {
            repeated = map_get(&seen, map_key(slice->devices[i].name));
            map_put(&seen, map_key(slice->devices[i].name), (void *)slice->devices[i].name);
        }
    }
    map_free(&seen);
    return repeated;
}

static bool fail_on_pool(struct search *search)
{
    const struct shelf *shelf = search->shelf;
    return search_break_off(
        search, FAILED(arena_printf(search->cycle->scratch, "pool %s is invalid: duplicate device name %s",
                                    shelf->stocks.items[shelf->n_valid]->pool->name, repeated_name(shelf))));
}

bool search_fail_on_selector(struct search *search, const struct want *want, const struct device *device)
{
    struct objection objection;
    int64_t cost = 0;
    selection_judge(want->selection, device, &cost, &objection);
    struct arena *arena = search->cycle->scratch;
    return search_break_off(
        search, FAILED(arena_printf(arena, "%s: CEL runtime error: %s",
                                    want_name_selector(want, objection.index, arena), objection.err.message)));
}

bool search_fail_on_want(struct search *search, const struct want *want, const char *problem)
{
    const char *slash = strchr(want->ask->name, '/'); /* kube-scheduler names an alternative without its request. */
    return search_break_off(
        search, FAILED(arena_printf(search->cycle->scratch, "claim %s/%s, request %s: %s", want->claim->meta.ns,
                                    want->claim->meta.name, slash ? slash + 1 : want->ask->name, problem)));
}

int64_t search_amount(const struct search *search, uint32_t want)
{
    const struct device_ask *ask = search->state->wants[want].ask;
    return ask->takes_all ? search->options[want].count : MIN(ask->count, INT32_MAX);
}

static bool attributes_equal(const struct attribute *a, const struct attribute *b)
{
    bool is_text = a->type == ATTRIBUTE_STRING || a->type == ATTRIBUTE_VERSION;
    return a->type == b->type && (is_text ? a->text == b->text : a->number == b->number);
}

static const struct attribute *constrained(const struct want *want, uint32_t index, const struct device *device)
{
    const struct device_constraint *constraint = &want->claim->terms->constraints[index];
    const struct attribute *attribute = device_attribute(device, constraint->domain, constraint->attribute);
    return attribute && attribute->type != ATTRIBUTE_UNKNOWN ? attribute : NULL;
}

#define for_each_constraint(index, want)                     \
    for (uint32_t index##_left = (want)->constraints, index; \
         index##_left && (index = (uint32_t)__builtin_ctz(index##_left), true); index##_left &= index##_left - 1)

static bool meets_constraints(const struct search *search, const struct want *want, const struct device *device)
{
    for_each_constraint(i, want)
    {
        const struct attribute *attribute = constrained(want, i, device);
        const struct shared_value *value = &search->values[want->use][i];
        if (!attribute || (value->n_devices > 0 && !attributes_equal(attribute, value->attribute)))
            return false;
    }
    return true;
}

static uint64_t role_of(const struct search *search, uint32_t index)
{
    struct spot *spot = &search->spots[index];
    for (uint32_t w = spot->role ? (uint32_t)search->state->n_wants : 0; w < search->state->n_wants; w++) {
        const struct want *want = &search->state->wants[w];
        spot->role = hash_combine(spot->role, search->options[w].verdicts[index]) | 1;
        for_each_constraint(i, want)
        {
            const struct attribute *attribute = constrained(want, i, spot->device);
            bool is_text = attribute && attribute->type >= ATTRIBUTE_STRING;
            uint64_t value = !attribute ? 0
                                        : hash_combine(attribute->type, is_text ? map_key(attribute->text)
                                                                                : (uint64_t)attribute->number);
            spot->role = hash_combine(spot->role, value) | 1;
        }
    }
    return hash_combine(spot->role, spot->last_taker);
}

static bool pick_from(struct search *search, uint32_t index, uint32_t position, int64_t n_left);

/* Takes the option, and goes on; or gives it back. */
static bool take(struct search *search, uint32_t index, uint32_t position, int64_t n_left)
{
    const struct want *want = &search->state->wants[index];
    struct spot *spot = &search->spots[search->options[index].spots[position]];
    uint8_t earlier_taker = spot->last_taker;
    spot->last_taker = (uint8_t)(want->use + 1);
    for_each_constraint(i, want)
    {
        search->values[want->use][i].attribute = constrained(want, i, spot->device);
        search->values[want->use][i].n_devices++;
    }
    search->n_picked[want->use]++;
    search->picks.items[search->picks.count++] = (struct pick){ want, spot->stock, spot->device };
    if (pick_from(search, index, position + 1, n_left - 1))
        return true;
    search->picks.count--;
    search->n_picked[want->use]--;
    for_each_constraint(i, want) search->values[want->use][i].n_devices--;
    spot->last_taker = earlier_taker;
    return false;
}

/* Admin access may share a device with any other claim. */
static bool is_available(const struct search *search, const struct want *want, const struct spot *spot)
{
    if (want->ask->is_admin)
        return spot->last_taker != want->use + 1;
    return spot->last_taker == 0 &&
           (!want->ask->takes_all || (devices_free_in(search->cycle, (struct stock *)spot->stock) &
                                      DEVICE_BIT(spot->device - spot->stock->slice->devices)));
}

static bool pick_next_of_all(struct search *search, uint32_t index, uint32_t position, int64_t n_left)
{
    const struct want *want = &search->state->wants[index];
    const struct spot *spot = &search->spots[search->options[index].spots[position]];
    if (!is_available(search, want, spot))
        return false;
    if (meets_constraints(search, want, spot->device))
        return take(search, index, position, n_left);
    return search_fail_on_want(
        search, want,
        arena_printf(search->cycle->scratch,
                     "cannot add device %s/%s/%s because a claim constraint would not be satisfied",
                     spot->device->driver, spot->stock->pool->name, spot->device->name));
}

static bool is_among(uint64_t role, const uint64_t *roles, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (roles[i] == role)
            return true;
    return false;
}

static bool pick_from(struct search *search, uint32_t index, uint32_t position, int64_t n_left)
{
    const struct want *want = &search->state->wants[index];
    const struct options *options = &search->options[index];
    if (n_left == 0)
        return search_meet_request(search, want->next);
    if (want->ask->takes_all)
        return pick_next_of_all(search, index, position, n_left);
    uint64_t failed_roles[MOST_TWINS_KEPT];
    size_t n_failed = 0;
    for (; position + (options->has_errors ? 1 : n_left) <= options->count; position++) {
        uint32_t spot = options->spots[position];
        if (search->steps_left-- <= 0)
            return search_break_off(search, UNRESOLVABLE(TIMED_OUT));
        if (!is_available(search, want, &search->spots[spot]))
            continue;
        if (options->verdicts[spot] == CEL_ERROR)
            return search_fail_on_selector(search, want, search->spots[spot].device);
        if (!meets_constraints(search, want, search->spots[spot].device) ||
            (n_failed > 0 && is_among(role_of(search, spot), failed_roles, n_failed)))
            continue;
        if (take(search, index, position, n_left))
            return true;
        if (search->failure.code != VERDICT_OK)
            return false;
        if (n_failed < MOST_TWINS_KEPT)
            failed_roles[n_failed++] = role_of(search, spot);
    }
    return search->shelf->n_valid < search->shelf->stocks.count && fail_on_pool(search);
}

bool search_meet_request(struct search *search, uint32_t first)
{
    if (first == search->state->n_wants)
        return true;
    const struct want *wants = search->state->wants;
    for (uint32_t want = first; want < wants[first].next && search->failure.code == VERDICT_OK; want++) {
        int64_t amount = search_amount(search, want);
        if (search->steps_left-- <= 0)
            return search_break_off(search, UNRESOLVABLE(TIMED_OUT));
        if (amount > 0 && search->n_picked[wants[want].use] + amount <= CLAIM_MOST_DEVICES &&
            pick_from(search, want, 0, amount))
            return true;
    }
    return false;
}

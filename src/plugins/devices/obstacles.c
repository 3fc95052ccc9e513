/* Saying which selector, claim, taint, counter, capacity or pool keeps a pod from each device of a node. */
#include <inttypes.h>
#include <sys/param.h>

#include "plugins/devices/devices.h"

enum {
    MOST_NAMES = 3,
    MOST_CAUSES = 3,
    LONGEST_EXPRESSION = 100
};

/* The devices that one thing rules out. */
struct excluded_devices {
    const char *first[MOST_NAMES];
    size_t count;
    const char *note; /* What was said of the first. */
};

/* The devices that things of one kind rule out, by their note. The last are those with any other. */
struct exclusions {
    struct excluded_devices by_note[MOST_CAUSES + 1];
    size_t count;
};

struct device_counts {
    struct excluded_devices *by_selector, *failing, busy, reserved;
    struct exclusions unsupported, tainted, too_small, used_up;
    int64_t n_devices, n_free;
};

static void exclude(struct excluded_devices *excluded, const struct device *device, const char *note,
                    struct arena *arena)
{
    if (excluded->count == 0)
        excluded->note = arena_strdup(arena, note);
    if (excluded->count < MOST_NAMES)
        excluded->first[excluded->count] = device->name;
    excluded->count++;
}

static void exclude_for(struct exclusions *exclusions, const struct device *device, const char *note,
                        struct arena *arena)
{
    struct excluded_devices *group = exclusions->by_note;
    while (group < exclusions->by_note + MOST_CAUSES && group->count > 0 && !string_equals(group->note, note))
        group++;
    exclude(group, device, note, arena);
    exclusions->count++;
}

static const char *note_on_size(const struct device *device, struct named_quantities asked, struct arena *arena)
{
    for (size_t i = 0; i < device->n_capacities; i++) {
        const struct device_capacity *capacity = &device->capacities[i];
        quantity_t consumed = capacity_consumed(capacity, asked).value;
        if (consumed > QUANTITY_MAX)
            return arena_printf(arena, "whose policy allows no such share of %s", capacity->written_name);
        if (consumed > capacity->value)
            return arena_printf(arena, "with only %s of %s", capacity->quantity, capacity->written_name);
    }
    for (size_t i = 0; i < asked.count; i++) {
        size_t j = 0;
        while (j < device->n_capacities && device->capacities[j].written_name != asked.items[i].name)
            j++;
        if (j == device->n_capacities)
            return arena_printf(arena, "without the capacity %s", asked.items[i].name);
    }
    return "too small";
}

static const char *describe_left(quantity_t left, struct arena *arena)
{
    return written_quantity_text((struct written_quantity){ MAX(left, 0), NULL }, arena);
}

/* The pool's `left` is up to date. */
static const char *note_on_room(const struct slice_info *info, uint32_t index, struct named_quantities asked,
                                bool is_held, struct arena *arena)
{
    const struct device *device = &info->slice->devices[index];
    for (size_t i = 0; info->amounts && !(device->is_shareable && is_held) && i < device->counters.count; i++) {
        const struct device_counter *counter = &device->counters.items[i];
        quantity_t left = info->pool->left[info->amounts[index].counters[i]];
        if (counter->amount > left)
            return arena_printf(arena, "counter %s of %s has only %s left", counter->name, counter->set,
                                describe_left(left, arena));
    }
    for (size_t i = 0; info->amounts && device->is_shareable && i < device->n_capacities; i++) {
        struct written_quantity consumed = capacity_consumed(&device->capacities[i], asked);
        quantity_t left = info->pool->left[info->amounts[index].first_capacity + i];
        if (consumed.value > left)
            return arena_printf(arena, "a share takes %s of %s, and %s is left", written_quantity_text(consumed, arena),
                                device->capacities[i].written_name, describe_left(left, arena));
    }
    return "used up";
}

static const struct taint *barring_taint(const struct slice_info *info, uint32_t index, const struct device_ask *ask)
{
    vec_for_each (each, &info->taints)
        if ((each->devices & DEVICE_BIT(index)) && !tolerates(ask->tolerations, &each->taint))
            return &each->taint;
    return NULL;
}

static struct device_counts count_devices(struct cycle *cycle, const struct device_state *state,
                                          const struct node_slices *node_slices, const struct request_info *request,
                                          int64_t *budget)
{
    struct arena *arena = cycle->scratch;
    struct device_counts counts = { .by_selector =
                                        arena_array(arena, struct excluded_devices, request->selection->count),
                                    .failing = arena_array(arena, struct excluded_devices, request->selection->count) };
    vec_for_each (reached, &node_slices->slices) {
        struct slice_info *info = reached->info;
        struct slice_usage usage = devices_usage_in(cycle, state, info);
        device_mask open = devices_open_to(cycle, state, info, request->ask);
        mask_for_each (j, reached->devices) {
            if (*budget <= 0)
                return counts;
            counts.n_devices++;
            const struct device *device = &info->slice->devices[j];
            struct selector_result result;
            int64_t cost = 0;
            selection_evaluate(request->selection, device, &cost, &result);
            *budget -= cost;
            cycle->cache->work += 1 + cost;
            if (result.outcome == CEL_FALSE)
                exclude(&counts.by_selector[result.index], device, NULL, arena);
            else if (device->unsupported)
                exclude_for(&counts.unsupported, device,
                            arena_printf(arena, "with %s, which Berth does not support", device->unsupported), arena);
            else if (result.outcome == CEL_ERROR)
                exclude(&counts.failing[result.index], device, result.err.message, arena);
            else if (barring_taint(info, j, request->ask))
                exclude_for(
                    &counts.tainted, device,
                    arena_printf(arena, "tainted %s", taint_describe(barring_taint(info, j, request->ask), arena)),
                    arena);
            else if (!device_has_capacity(device, request->ask->capacity))
                exclude_for(&counts.too_small, device, note_on_size(device, request->ask->capacity, arena), arena);
            else if (!request->ask->is_admin && (reserved_devices_in(state, info) & DEVICE_BIT(j)))
                exclude(&counts.reserved, device, NULL, arena);
            else if (!request->ask->is_admin && (usage.busy & DEVICE_BIT(j)))
                exclude(&counts.busy, device, NULL, arena);
            else if (!(open & DEVICE_BIT(j)))
                exclude_for(&counts.used_up, device,
                            note_on_room(info, j, request->ask->capacity, usage.held & DEVICE_BIT(j), arena), arena);
            else
                counts.n_free++;
        }
    }
    return counts;
}

static void add_names(struct text *text, const struct excluded_devices *excluded)
{
    for (size_t i = 0; i < excluded->count && i < MOST_NAMES; i++)
        text_printf(text, "%s%s", i > 0 ? ", " : "", excluded->first[i]);
    if (excluded->count > MOST_NAMES)
        text_printf(text, " and %zu more", excluded->count - MOST_NAMES);
}

/* On one line, and cut between characters. */
static void add_expression(struct text *text, const char *expression)
{
    size_t length = 0;
    for (const char *next = expression; *next && (length < LONGEST_EXPRESSION || (*next & 0xc0) == 0x80); next++) {
        if ((unsigned char)*next > ' ' || (length > 0 && (unsigned char)next[-1] > ' ' && next[1])) {
            text_add_bytes(text, (unsigned char)*next > ' ' ? next : " ", 1);
            length++;
        }
    }
    text_add(text, length >= LONGEST_EXPRESSION ? "..." : "");
}

static const char *selector_clause(const struct request_info *request, size_t index,
                                   const struct excluded_devices *excluded, struct arena *arena)
{
    cleanup_text struct text text = { 0 };
    text_printf(&text, "%s selector `", index < request->selection->n_of_class ? "the class's" : "its");
    add_expression(&text, request->selection->selectors[index]->expression);
    text_add(&text, excluded->note ? "` fails on " : "` rules out ");
    add_names(&text, excluded);
    if (excluded->note)
        text_printf(&text, " (%s)", excluded->note);
    return arena_strdup(arena, text.bytes);
}

static const char *unavailable_clause(const char *why, const struct excluded_devices *excluded, struct arena *arena)
{
    cleanup_text struct text text = { 0 };
    text_printf(&text, "%s: ", why);
    add_names(&text, excluded);
    return arena_strdup(arena, text.bytes);
}

typedef VEC(const char *) clause_list;

static void add_exclusions(clause_list *clauses, const struct exclusions *exclusions, const char *otherwise,
                           struct arena *arena)
{
    for (size_t i = 0; i <= MOST_CAUSES && exclusions->by_note[i].count > 0; i++) {
        const struct excluded_devices *group = &exclusions->by_note[i];
        vec_push(clauses, unavailable_clause(i < MOST_CAUSES ? group->note : otherwise, group, arena));
    }
}

static bool suffices(const struct request_info *request, const struct device_counts *counts)
{
    for (size_t i = 0; i < request->selection->count; i++)
        if (counts->failing[i].count > 0)
            return false;
    return request->ask->takes_all ? counts->n_free > 0 && counts->busy.count + counts->reserved.count +
                                                                   counts->tainted.count + counts->unsupported.count ==
                                                               0
                                   : counts->n_free >= request->ask->count;
}

static void add_shortage(struct obstacles *obstacles, const struct request_info *request,
                         const struct device_counts *counts, const char *resource,
                         const struct node_slices *node_slices)
{
    struct arena *arena = obstacles->arena;
    const char *amount = request->ask->takes_all ? "all devices"
                                                 : arena_printf(arena, "%" PRId64 " device%s", request->ask->count,
                                                                request->ask->count == 1 ? "" : "s");
    clause_list clauses = { 0 };
    const char *asker =
        resource ? resource
                 : arena_printf(arena, "request %s of claim %s", request->ask->name, request->claim->meta.name);
    vec_push(&clauses, arena_printf(arena, "%s needs %s of class %s, %" PRId64 " free", asker, amount,
                                    request->class->meta.name, counts->n_free));
    if (node_slices->incomplete)
        vec_push(&clauses, arena_printf(arena, "pool %s is incomplete", node_slices->incomplete->name));
    if (node_slices->invalid)
        vec_push(&clauses, arena_printf(arena, "pool %s is invalid: %s", node_slices->invalid->name,
                                        node_slices->invalid->problem));
    for (size_t i = 0; i < request->selection->count; i++) {
        if (counts->by_selector[i].count > 0)
            vec_push(&clauses, selector_clause(request, i, &counts->by_selector[i], arena));
        if (counts->failing[i].count > 0)
            vec_push(&clauses, selector_clause(request, i, &counts->failing[i], arena));
    }
    if (counts->busy.count > 0)
        vec_push(&clauses, unavailable_clause("in use", &counts->busy, arena));
    add_exclusions(&clauses, &counts->used_up, "with too little left of a capacity or counter", arena);
    add_exclusions(&clauses, &counts->too_small, "without the capacity that it asks for", arena);
    add_exclusions(&clauses, &counts->tainted, "with other taints", arena);
    if (counts->reserved.count > 0)
        vec_push(&clauses, unavailable_clause("reserved for another pod", &counts->reserved, arena));
    add_exclusions(&clauses, &counts->unsupported, "with other fields that Berth does not support", arena);
    const char *cause =
        counts->n_devices == 0
            ? (node_slices->incomplete || node_slices->invalid ? "an unusable pool of devices" : "no devices")
        : counts->busy.count + counts->reserved.count + counts->used_up.count > 0 ? "devices in use"
        : counts->tainted.count > 0                                               ? "tainted devices"
                                                                                  : "too few matching devices";
    obstacles_add_clauses(obstacles, cause, (struct clauses){ clauses.items, clauses.count })->shortfall =
        request->ask->takes_all || counts->n_free == 0 ? 0 : shortfall_of(request->ask->count, counts->n_free);
    vec_free(&clauses);
}

/* False if each request could be met by itself. */
static bool describe_requests(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                              struct obstacles *obstacles)
{
    const struct device_state *state = self->state;
    const struct node_slices *node_slices = devices_node_slices(self, cycle, node);
    struct device_counts *counts = arena_array(cycle->scratch, struct device_counts, state->n_requests);
    int64_t budget = CEL_MOST_COST;
    size_t before = obstacles->count;
    for (uint32_t first = 0; first < state->n_requests; first = state->requests[first].next) {
        bool is_met = false;
        for (uint32_t i = first; i < state->requests[first].next && !is_met; i++) {
            counts[i] = count_devices(cycle, state, node_slices, &state->requests[i], &budget);
            is_met = suffices(&state->requests[i], &counts[i]);
        }
        for (uint32_t i = first; i < state->requests[first].next && !is_met && budget > 0; i++)
            add_shortage(obstacles, &state->requests[i], &counts[i], request_resource(state, &state->requests[i]),
                         node_slices);
    }
    return obstacles->count > before;
}

static void describe_combination(const struct device_state *state, struct obstacles *obstacles)
{
    for (const struct request_info *request = state->requests; request < state->requests + state->n_requests;
         request++) {
        if (!request->constraints)
            continue;
        const struct device_constraint *constraint =
            &request->claim->terms->constraints[__builtin_ctz(request->constraints)];
        obstacles_add(obstacles, "devices that do not go together",
                      "has free devices for each request, but no set of them meets all, with %s %s/%s in claim %s",
                      constraint->must_differ ? "different" : "the same", string_or(constraint->domain, ""),
                      constraint->attribute, request->claim->meta.name);
        return;
    }
    obstacles_add(obstacles, "too few matching devices",
                  "has free devices for each request, but too few for all of them");
}

void devices_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                      struct obstacles *obstacles)
{
    const struct device_state *state = self->state;
    struct verdict verdict = devices_turn_to_node(self, cycle, node);
    if (verdict.code != VERDICT_OK) {
        obstacles_add(obstacles, "no claim for its extended resources", "%s", verdict.reason);
        return;
    }
    verdict = state->n_requests > 0 ? devices_search(self, cycle, node, NULL) : OK;
    if (verdict.code != VERDICT_OK && (state->failure == SEARCH_REACHED_LIMIT || state->failure == SEARCH_OTHER_ERROR))
        obstacles_add(obstacles, verdict.code == VERDICT_ERROR ? "a device error" : "too hard a search for devices",
                      "%s", verdict.reason);
    else if (verdict.code != VERDICT_OK && !describe_requests(self, cycle, node, obstacles))
        describe_combination(state, obstacles);
    if (shares_a_claim_reserved_elsewhere(state, node))
        obstacles_add(obstacles, "claim reserved elsewhere", "a pod that shares a claim has reserved another node")
            ->reason = CLAIM_RESERVED;
    for (const struct used_claim *use = state->uses; use < state->uses + state->n_uses; use++)
        if (use->has_failed)
            obstacles_add(obstacles, "devices that did not get ready", "the devices of claim %s did not get ready",
                          use->claim->meta.name)
                ->reason = OUT_OF_REACH;
        else if (use->allocation && !allocation_reaches(use->allocation, node))
            obstacles_add(obstacles, "claim allocated elsewhere", "cannot reach the devices that claim %s has",
                          use->claim->meta.name)
                ->reason = OUT_OF_REACH;
}

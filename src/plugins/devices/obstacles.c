/* Saying which selector, or which claim, keeps a pod from each device of a node. */
#include <inttypes.h>

#include "plugins/devices/devices.h"

enum {
    MOST_NAMES = 3,
    LONGEST_EXPRESSION = 100
};

/* The devices that one thing rules out. */
struct excluded_devices {
    const char *first[MOST_NAMES];
    size_t count;
    const char *note; /* What was said of the first. */
};

struct device_counts {
    struct excluded_devices *by_selector, *failing, busy, reserved, unsupported, tainted, too_small, used_up;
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
        device_mask busy = devices_usage_in(cycle, state, info).busy,
                    open = devices_open_to(cycle, state, info, request->ask);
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
                exclude(&counts.unsupported, device, device->unsupported, arena);
            else if (result.outcome == CEL_ERROR)
                exclude(&counts.failing[result.index], device, result.err.message, arena);
            else if (barring_taint(info, j, request->ask))
                exclude(&counts.tainted, device, taint_describe(barring_taint(info, j, request->ask), arena), arena);
            else if (!device_has_capacity(device, request->ask->capacity))
                exclude(&counts.too_small, device, NULL, arena);
            else if (!request->ask->is_admin && (reserved_devices_in(state, info) & DEVICE_BIT(j)))
                exclude(&counts.reserved, device, NULL, arena);
            else if (!request->ask->is_admin && (busy & DEVICE_BIT(j)))
                exclude(&counts.busy, device, NULL, arena);
            else if (!(open & DEVICE_BIT(j)))
                exclude(&counts.used_up, device, NULL, arena);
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
    VEC(const char *) clauses = { 0 };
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
    if (counts->used_up.count > 0)
        vec_push(&clauses, unavailable_clause("too little is left of a capacity or counter", &counts->used_up, arena));
    if (counts->too_small.count > 0)
        vec_push(&clauses, unavailable_clause("without the capacity that it asks for", &counts->too_small, arena));
    if (counts->tainted.count > 0)
        vec_push(&clauses,
                 unavailable_clause(arena_printf(arena, "tainted %s", counts->tainted.note), &counts->tainted, arena));
    if (counts->reserved.count > 0)
        vec_push(&clauses, unavailable_clause("reserved for another pod", &counts->reserved, arena));
    if (counts->unsupported.count > 0)
        vec_push(&clauses, unavailable_clause(
                               arena_printf(arena, "with %s, which Berth does not support", counts->unsupported.note),
                               &counts->unsupported, arena));
    const char *cause = counts->n_devices == 0 ? "no devices"
                        : counts->busy.count + counts->reserved.count + counts->used_up.count > 0
                            ? "devices in use"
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

/* Saying which selector, or which claim, keeps a pod from each device of a node. */
#include <inttypes.h>

#include "plugins/devices/devices.h"

enum {
    MOST_NAMES = 3,
    LONGEST_EXPRESSION = 100
};

/* The devices that one thing rules out. */
struct culls {
    const char *first[MOST_NAMES];
    size_t count;
    const char *note; /* What was said of the first. */
};

struct census {
    struct culls *by_selector, *failing, busy, unsupported;
    int64_t n_devices, n_free;
};

static void cull(struct culls *culls, const struct device *device, const char *note, struct arena *arena)
{
    if (culls->count == 0)
        culls->note = arena_strdup(arena, note);
    if (culls->count < MOST_NAMES)
        culls->first[culls->count] = device->name;
    culls->count++;
}

static struct census take_census(struct cycle *cycle, const struct shelf *shelf, const struct want *want,
                                 int64_t *budget)
{
    struct arena *arena = cycle->scratch;
    struct census census = { .by_selector = arena_array(arena, struct culls, want->selection->count),
                             .failing = arena_array(arena, struct culls, want->selection->count) };
    for (uint32_t i = 0; i < shelf->n_valid; i++) {
        struct stock *stock = shelf->stocks.items[i];
        device_mask free_devices = devices_free_in(cycle, stock);
        for (size_t j = 0; j<stock->slice->n_devices && * budget> 0; j++, census.n_devices++) {
            const struct device *device = &stock->slice->devices[j];
            struct objection objection;
            int64_t cost = 0;
            selection_judge(want->selection, device, &cost, &objection);
            *budget -= cost;
            if (objection.outcome == CEL_FALSE)
                cull(&census.by_selector[objection.index], device, NULL, arena);
            else if (objection.outcome == CEL_ERROR)
                cull(&census.failing[objection.index], device, objection.err.message, arena);
            else if (device->unsupported)
                cull(&census.unsupported, device, device->unsupported, arena);
            else if (!want->ask->is_admin && !(free_devices & DEVICE_BIT(j)))
                cull(&census.busy, device, NULL, arena);
            else
                census.n_free++;
        }
    }
    return census;
}

static void add_names(struct text *text, const struct culls *culls)
{
    for (size_t i = 0; i < culls->count && i < MOST_NAMES; i++)
        text_printf(text, "%s%s", i > 0 ? ", " : "", culls->first[i]);
    if (culls->count > MOST_NAMES)
        text_printf(text, " and %zu more", culls->count - MOST_NAMES);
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

static void add_selectors(struct text *text, const struct want *want, const struct census *census)
{
    for (size_t i = 0; i < want->selection->count; i++) {
        for (const struct culls *culls = &census->by_selector[i]; culls;
             culls = culls == &census->failing[i] ? NULL : &census->failing[i]) {
            if (culls->count == 0)
                continue;
            text_printf(text, "; %s selector `", i < want->selection->n_of_class ? "the class's" : "its");
            add_expression(text, want->selection->selectors[i]->expression);
            text_add(text, culls->note ? "` fails on " : "` rules out ");
            add_names(text, culls);
            if (culls->note)
                text_printf(text, " (%s)", culls->note);
        }
    }
}

static bool suffices(const struct want *want, const struct census *census)
{
    for (size_t i = 0; i < want->selection->count; i++)
        if (census->failing[i].count > 0)
            return false;
    return want->ask->takes_all ? census->n_free > 0 && census->busy.count == 0 : census->n_free >= want->ask->count;
}

static void add_shortage(struct obstacles *obstacles, const struct want *want, const struct census *census)
{
    cleanup_text struct text text = { 0 };
    const char *amount = want->ask->takes_all ? "all devices"
                                              : arena_printf(obstacles->arena, "%" PRId64 " device%s", want->ask->count,
                                                             want->ask->count == 1 ? "" : "s");
    text_printf(&text, "request %s of claim %s needs %s of class %s, %" PRId64 " free", want->ask->name,
                want->claim->meta.name, amount, want->class->meta.name, census->n_free);
    add_selectors(&text, want, census);
    if (census->busy.count > 0) {
        text_add(&text, "; in use: ");
        add_names(&text, &census->busy);
    }
    if (census->unsupported.count > 0) {
        text_printf(&text, "; with %s, which Berth does not support: ", census->unsupported.note);
        add_names(&text, &census->unsupported);
    }
    const char *cause = census->n_devices == 0   ? "no devices"
                        : census->busy.count > 0 ? "devices in use"
                                                 : "too few matching devices";
    obstacles_add(obstacles, cause, "%s", text.bytes)->shortfall =
        want->ask->takes_all || census->n_free == 0 ? 0 : shortfall_of(want->ask->count, census->n_free);
}

/* False if each request could be met by itself. */
static bool describe_requests(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                              struct obstacles *obstacles)
{
    const struct device_state *state = self->state;
    const struct shelf *shelf = inventory_shelf(&((struct devices *)self->shared)->inventory, node);
    struct census *censuses = arena_array(cycle->scratch, struct census, state->n_wants);
    int64_t budget = CEL_MOST_COST;
    size_t before = obstacles->count;
    for (uint32_t first = 0; first < state->n_wants; first = state->wants[first].next) {
        bool is_met = false;
        for (uint32_t i = first; i < state->wants[first].next && !is_met; i++) {
            censuses[i] = take_census(cycle, shelf, &state->wants[i], &budget);
            is_met = suffices(&state->wants[i], &censuses[i]);
        }
        for (uint32_t i = first; i < state->wants[first].next && !is_met && budget > 0; i++)
            add_shortage(obstacles, &state->wants[i], &censuses[i]);
    }
    return obstacles->count > before;
}

static void describe_combination(const struct device_state *state, struct obstacles *obstacles)
{
    for (const struct want *want = state->wants; want < state->wants + state->n_wants; want++) {
        if (!want->constraints)
            continue;
        const struct device_constraint *constraint = &want->claim->terms->constraints[__builtin_ctz(want->constraints)];
        obstacles_add(
            obstacles, "devices that do not go together",
            "has free devices for each request, but no set of them meets all, with the same %s/%s in claim %s",
            string_or(constraint->domain, ""), constraint->attribute, want->claim->meta.name);
        return;
    }
    obstacles_add(obstacles, "too few matching devices",
                  "has free devices for each request, but too few for all of them");
}

void devices_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                      struct obstacles *obstacles)
{
    const struct device_state *state = self->state;
    struct verdict verdict = state->n_wants > 0 ? devices_search(self, cycle, node, NULL) : OK;
    if (string_equals(verdict.reason, TIMED_OUT) || (verdict.code == VERDICT_ERROR && !strstr(verdict.reason, "CEL")))
        obstacles_add(obstacles, verdict.code == VERDICT_ERROR ? "a device error" : "too hard a search for devices",
                      "%s", verdict.reason);
    else if (verdict.code != VERDICT_OK && !describe_requests(self, cycle, node, obstacles))
        describe_combination(state, obstacles);
    for (const struct used_claim *use = state->uses; use < state->uses + state->n_uses; use++)
        if (use->allocation && !allocation_reaches(use->allocation, node))
            obstacles_add(obstacles, "claim allocated elsewhere", "cannot reach the devices that claim %s has",
                          use->claim->meta.name)
                ->reason = OUT_OF_REACH;
}

/* Asking every filter about one node, where a cycle stops at the first that objects. */
#include "framework/internal.h"

static void append(struct obstacles *obstacles, struct obstacle *obstacle)
{
    obstacle->next = NULL;
    *(obstacles->last ? &obstacles->last->next : &obstacles->first) = obstacle;
    obstacles->last = obstacle;
    obstacles->count++;
}

struct obstacle *obstacles_add(struct obstacles *obstacles, const char *cause, const char *format, ...)
{
    struct obstacle *obstacle = arena_new(obstacles->arena, struct obstacle);
    va_list arguments;
    va_start(arguments, format);
    *obstacle = (struct obstacle){ .cause = cause, .detail = arena_vprintf(obstacles->arena, format, arguments) };
    va_end(arguments);
    append(obstacles, obstacle);
    return obstacle;
}

static int by_detail(const void *a, const void *b)
{
    return strcmp((*(struct obstacle *const *)a)->detail, (*(struct obstacle *const *)b)->detail);
}

void obstacles_append_sorted(struct obstacles *obstacles, const struct obstacles *more)
{
    if (more->count == 0)
        return;
    struct obstacle **sorted = arena_array(obstacles->arena, struct obstacle *, more->count);
    size_t count = 0;
    for (struct obstacle *each = more->first; each; each = each->next)
        sorted[count++] = each;
    qsort(sorted, count, sizeof *sorted, by_detail);
    for (size_t i = 0; i < count; i++)
        append(obstacles, sorted[i]);
}

const char *obstacles_describe(const struct obstacles *obstacles, struct arena *arena)
{
    enum {
        LONG_ENOUGH = 1500
    };
    cleanup_text struct text text = { 0 };
    const struct obstacle *each = obstacles->first;
    for (int i = 0; each && i < MOST_OBSTACLES_LISTED && text.length < LONG_ENOUGH; i++, each = each->next)
        text_join(&text, "; ", each->detail);
    text_add(&text, each ? "; and more" : "");
    return arena_strdup(arena, text_string(&text));
}

static void ask_filter(struct cycle *cycle, struct plugin_run *run, const struct node_info *node,
                       struct obstacles *obstacles)
{
    struct verdict verdict = run->plugin->filter(run, cycle, node);
    if (verdict_passes(verdict))
        return;
    struct obstacle **own = obstacles->last ? &obstacles->last->next : &obstacles->first;
    if (run->plugin->describe)
        run->plugin->describe(run, cycle, node, obstacles);
    for (const struct verdict *each = *own ? NULL : &verdict; each; each = each->also) {
        const char *reason = arena_strdup(obstacles->arena, each->reason);
        obstacles_add(obstacles, reason, "%s", reason)->reason = reason;
    }
    for (struct obstacle *each = *own; each; each = each->next)
        each->reason = each->reason ? each->reason : arena_strdup(obstacles->arena, verdict.reason);
}

static void ask_filters(struct cycle *cycle, const struct node_info *node, struct obstacles *obstacles)
{
    for_each_run (run, cycle, POINT_FILTER)
        if (run->plugin->filter && !run->skips_filter)
            ask_filter(cycle, run, node, obstacles);
}

static struct obstacle *last_not_among(const struct obstacles *obstacles, const struct obstacles *others)
{
    struct obstacle *last = NULL;
    for (struct obstacle *each = obstacles->first; each; each = each->next) {
        const struct obstacle *same = others->first;
        while (same && !string_equals(same->detail, each->detail))
            same = same->next;
        last = same ? last : each;
    }
    return last;
}

struct obstacles cycle_find_obstacles(struct cycle *cycle, struct node_info *node, struct arena *arena)
{
    struct obstacles obstacles = { .arena = arena };
    const struct selector *pool = cycle->scheduler->options.pool;
    if (pool && !selector_matches(pool, node->object->meta.labels))
        obstacles_add(&obstacles, "outside the pool", "is outside the pool %s", pool->text)->reason = OUTSIDE_POOL;
    struct obstacles plain = { .arena = arena }, held = { .arena = arena };
    struct trial trial = { .cache = cycle->cache };
    cycle_trial_add_reserved(cycle, &trial, node);
    const struct pod *nominee = trial.steps.count > 0 ? trial.steps.items[0].entry->pod : NULL;
    if (nominee)
        ask_filters(cycle, node, &held);
    cycle_trial_roll_back(cycle, &trial);
    ask_filters(cycle, node, &plain);
    struct obstacle *blamed = last_not_among(&held, &plain);
    if (blamed)
        blamed->detail = arena_printf(arena, "%s, with room held for the nominated pod " POD_NAME_FORMAT,
                                      blamed->detail, POD_NAME(nominee));
    for (struct obstacle *each = blamed ? held.first : plain.first, *next; each; each = next) {
        next = each->next;
        append(&obstacles, each);
    }
    return obstacles;
}

/* Its nominated node; or of those that got furthest through the filters, the one that lacks the least room. */
static struct node_info *nearest_node(struct cycle *cycle)
{
    if (reserved_node(cycle->entry))
        return reserved_node(cycle->entry);
    const struct requests *requests = cycle->pod->requests;
    struct bitset furthest = cycle->filtered->furthest;
    double *shortfalls = arena_array(cycle->scratch, double, cycle->cache->n_slots);
    for (const struct request *request = requests->items; request < requests->items + requests->count; request++) {
        const struct column *column = columns_find(&cycle->cache->columns, request->resource);
        if (column && request->amount > 0)
            bitset_for_each (slot, furthest)
                shortfalls[slot] += shortfall_of(request->amount, column_free(column, slot));
    }
    uint32_t best = bitset_first(furthest);
    const uint64_t *draws = cycle->cache->name_hashes;
    bitset_for_each (slot, furthest)
        if (shortfalls[slot] < shortfalls[best] || (shortfalls[slot] == shortfalls[best] && draws[slot] < draws[best]))
            best = slot;
    return best == BITSET_END ? NULL : cycle->cache->by_slot[best];
}

const char *cycle_nearest_miss(struct cycle *cycle)
{
    struct node_info *node = cycle->filtered && !cycle->filtered->common_reason ? nearest_node(cycle) : NULL;
    struct obstacles obstacles = node ? cycle_find_obstacles(cycle, node, cycle->scratch) : (struct obstacles){ 0 };
    if (!node || obstacles.count == 0)
        return NULL;
    return arena_printf(cycle->scratch, "Nearest miss: %s (%s).", node->name,
                        obstacles_describe(&obstacles, cycle->scratch));
}

/* Asking every filter about one node, where a cycle stops at the first that objects. */
#include "framework/internal.h"

#define SEPARATOR "; "

static void append(struct obstacles *obstacles, struct obstacle *obstacle)
{
    obstacle->next = NULL;
    *(obstacles->last ? &obstacles->last->next : &obstacles->first) = obstacle;
    obstacles->last = obstacle;
    obstacles->count++;
}

static const char *join(struct clauses clauses, struct arena *arena)
{
    if (clauses.count == 1)
        return clauses.items[0];
    cleanup_text struct text text = { 0 };
    for (size_t i = 0; i < clauses.count; i++)
        text_join(&text, SEPARATOR, clauses.items[i]);
    return arena_strdup(arena, text_string(&text));
}

struct obstacle *obstacles_add_clauses(struct obstacles *obstacles, const char *cause, struct clauses clauses)
{
    struct obstacle *obstacle = arena_new(obstacles->arena, struct obstacle);
    clauses.items = arena_copy(obstacles->arena, clauses.items, clauses.count * sizeof(*clauses.items));
    *obstacle = (struct obstacle){ .cause = cause, .detail = join(clauses, obstacles->arena), .clauses = clauses };
    append(obstacles, obstacle);
    return obstacle;
}

struct obstacle *obstacles_add(struct obstacles *obstacles, const char *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *detail = arena_vprintf(obstacles->arena, format, arguments);
    va_end(arguments);
    return obstacles_add_clauses(obstacles, cause, (struct clauses){ &detail, 1 });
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

struct clauses obstacles_clauses(const struct obstacles *obstacles, struct arena *arena)
{
    enum {
        LONG_ENOUGH = 1500
    };
    VEC(const char *) all = { 0 };
    const struct obstacle *each = obstacles->first;
    for (size_t i = 0, length = 0; each && i < MOST_OBSTACLES_LISTED && length < LONG_ENOUGH; i++, each = each->next) {
        length += (i > 0 ? strlen(SEPARATOR) : 0) + strlen(each->detail);
        for (size_t j = 0; j < each->clauses.count; j++)
            vec_push(&all, each->clauses.items[j]);
    }
    if (each)
        vec_push(&all, "and more");
    struct clauses clauses = { arena_copy(arena, all.items, all.count * sizeof(*all.items)), all.count };
    vec_free(&all);
    return clauses;
}

const char *obstacles_describe(const struct obstacles *obstacles, struct arena *arena)
{
    return join(obstacles_clauses(obstacles, arena), arena);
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
    const struct pod_info *nominee = trial.steps.count > 0 ? trial.steps.items[0].entry : NULL;
    if (nominee)
        ask_filters(cycle, node, &held);
    cycle_trial_roll_back(cycle, &trial);
    ask_filters(cycle, node, &plain);
    struct obstacle *blamed = last_not_among(&held, &plain);
    if (blamed) {
        const char **last = &blamed->clauses.items[blamed->clauses.count - 1];
        *last =
            reservation_is_hold(nominee->reservation)
                ? arena_printf(arena, "%s, with room held for %s", *last, hold_describe(nominee->reservation, arena))
                : arena_printf(arena, "%s, with room held for the nominated pod " POD_NAME_FORMAT, *last,
                               POD_NAME(nominee->pod));
        blamed->detail = join(blamed->clauses, arena);
    }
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

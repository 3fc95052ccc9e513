/* The figures that every report for people has. */
#include "simulate/outcome.h"

enum row {
    ROW_STRATEGY,
    ROW_PLACED,
    ROW_PENDING,
    ROW_MOVED,
    ROW_PREEMPTED,
    ROW_NODES,
    ROW_FILL,
    ROW_FIRST_CAPACITY
};

static const char *cell(const struct outcome *outcome, size_t row, struct arena *arena)
{
    const size_t counts[] = { [ROW_PLACED] = outcome->n_scheduled - outcome->n_pending,
                              [ROW_PENDING] = outcome->n_pending,
                              [ROW_MOVED] = outcome->n_moved,
                              [ROW_PREEMPTED] = outcome->n_preempted,
                              [ROW_FILL] = outcome->n_filled };
    if (row == ROW_STRATEGY)
        return outcome->strategy;
    if (row == ROW_NODES)
        return arena_printf(arena, "%zu of %zu", outcome->n_in_use, outcome->n_nodes);
    if (row < ROW_FIRST_CAPACITY)
        return arena_printf(arena, "%zu", counts[row]);
    const struct capacity *capacity = &outcome->capacities[row - ROW_FIRST_CAPACITY];
    return arena_printf(arena, "%s of %s", capacity_describe(capacity->resource, capacity->free, arena),
                        capacity_describe(capacity->resource, capacity->allocatable, arena));
}

/* NULL for a row that has nothing to say. */
static const char *label(const struct report *report, size_t row, struct arena *arena)
{
    static const char *const labels[] = { "Strategy",   "Pods placed",    "Pods pending",
                                          "Pods moved", "Pods preempted", "Nodes in use" };
    const struct outcome *first = report->outcomes;
    size_t n_moved = 0, n_preempted = 0;
    for (size_t i = 0; i < report->count; i++) {
        n_moved += report->outcomes[i].n_moved;
        n_preempted += report->outcomes[i].n_preempted;
    }
    if (row >= ROW_FIRST_CAPACITY) {
        const struct capacity *capacity = &first->capacities[row - ROW_FIRST_CAPACITY];
        return capacity->allocatable > 0 ? arena_printf(arena, "Free %s", capacity->resource) : NULL;
    }
    if (row == ROW_FILL)
        return first->filler ? arena_printf(arena, "More %s fit", first->filler) : NULL;
    bool is_idle = (row == ROW_STRATEGY && report->count == 1) || (row == ROW_MOVED && n_moved == 0) ||
                   (row == ROW_PREEMPTED && n_preempted == 0);
    return is_idle ? NULL : labels[row];
}

struct summary_row *report_summary(const struct report *report, struct arena *arena)
{
    size_t n_rows = ROW_FIRST_CAPACITY + report->outcomes->n_capacities;
    struct summary_row *rows = arena_array(arena, struct summary_row, n_rows + 1), *next = rows;
    for (size_t row = 0; row < n_rows; row++) {
        if (!(next->label = label(report, row, arena)))
            continue;
        next->cells = arena_array(arena, const char *, report->count);
        for (size_t i = 0; i < report->count; i++)
            next->cells[i] = cell(&report->outcomes[i], row, arena);
        next++;
    }
    return rows;
}

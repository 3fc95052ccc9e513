/* The figures that every report for people has. */
#include "simulate/outcome.h"
#include "snapshot/terminal.h"

enum row {
    ROW_STRATEGY,
    ROW_PLACED,
    ROW_PENDING,
    ROW_MOVED,
    ROW_KEPT,
    ROW_PREEMPTED,
    ROW_GANGS,
    ROW_NODES,
    ROW_FILL,
    ROW_FIRST_CAPACITY
};

enum {
    MOST_QUOTA_ROWS = 12
};

static const char *gangs_started(const struct outcome *outcome, struct arena *arena)
{
    size_t n_started = 0;
    for (size_t i = 0; i < outcome->n_gangs; i++)
        n_started += outcome->gangs[i].has_started;
    return arena_printf(arena, "%zu of %zu", n_started, outcome->n_gangs);
}

const struct outcome *report_column(const struct report *report, size_t index)
{
    return !report->today ? &report->outcomes[index] : index == 0 ? report->today : &report->outcomes[index - 1];
}

static const char **new_cells(const struct report *report, struct arena *arena)
{
    return arena_array(arena, const char *, report_n_columns(report));
}

static const char *cell(const struct outcome *outcome, bool is_today, size_t row, struct arena *arena)
{
    const size_t counts[] = { [ROW_PLACED] = outcome->n_scheduled - outcome->n_pending,
                              [ROW_PENDING] = outcome->n_pending,
                              [ROW_MOVED] = outcome->n_moved,
                              [ROW_KEPT] = outcome->n_kept,
                              [ROW_PREEMPTED] = outcome->n_preempted,
                              [ROW_FILL] = outcome->n_filled };
    if (row == ROW_STRATEGY)
        return outcome->strategy;
    if (row == ROW_NODES)
        return arena_printf(arena, "%zu of %zu", outcome->n_in_use, outcome->n_nodes);
    if (row == ROW_GANGS)
        return gangs_started(outcome, arena);
    if (is_today && row != ROW_PENDING)
        return "-";
    if (row == ROW_FILL && outcome->fill_gang_size > 0)
        return arena_printf(arena, "%zu, in " COUNT_FORMAT, outcome->n_filled,
                            COUNT(outcome->n_filled / outcome->fill_gang_size, "gang"));
    return arena_printf(arena, "%zu", counts[row]);
}

/* Strategies can differ in the resources that no node offers, and so in the places of the others. */
static const char *capacity_cell(const struct outcome *outcome, const char *resource, struct arena *arena)
{
    struct capacity found = { 0 };
    for (size_t i = 0; i < outcome->n_capacities; i++)
        found = outcome->capacities[i].resource == resource ? outcome->capacities[i] : found;
    return arena_printf(arena, "%s of %s", capacity_describe(resource, found.free, arena),
                        capacity_describe(resource, found.allocatable, arena));
}

/* NULL for a row that has nothing to say. */
static const char *label(const struct report *report, size_t row, struct arena *arena)
{
    static const char *const labels[] = { "Strategy",           "Pods placed",    "Pods pending",  "Pods moved",
                                          "Pods left in place", "Pods preempted", "Gangs started", "Nodes in use" };
    const struct outcome *first = report->outcomes;
    size_t n_moved = 0, n_kept = 0, n_preempted = 0;
    for (size_t i = 0; i < report->count; i++) {
        n_moved += report->outcomes[i].n_moved;
        n_kept += report->outcomes[i].n_kept;
        n_preempted += report->outcomes[i].n_preempted;
    }
    if (row >= ROW_FIRST_CAPACITY) {
        const struct capacity *capacity = &first->capacities[row - ROW_FIRST_CAPACITY];
        return capacity->allocatable > 0 ? arena_printf(arena, "Free %s", capacity->resource) : NULL;
    }
    if (row == ROW_FILL)
        return first->filler ? arena_printf(arena, "More %s fit", first->filler) : NULL;
    bool is_idle = (row == ROW_STRATEGY && report_n_columns(report) == 1) || (row == ROW_KEPT && n_kept == 0) ||
                   (row == ROW_MOVED && n_moved == 0) || (row == ROW_PREEMPTED && n_preempted == 0) ||
                   (row == ROW_GANGS && first->n_gangs == 0);
    return is_idle ? NULL : labels[row];
}

static const char *driver_cell(const struct outcome *outcome, const char *name, struct arena *arena)
{
    struct driver_summary own = { 0 };
    for (size_t i = 0; i < outcome->n_drivers; i++)
        own = string_equals(outcome->drivers[i].name, name) ? outcome->drivers[i] : own;
    const char *shared = own.with_room > 0 ? arena_printf(arena, " (%zu with room)", own.with_room) : "";
    return arena_printf(arena, "%zu in use%s, %zu free", own.in_use, shared, own.free);
}

static struct summary_row driver_row(const struct report *report, size_t driver, struct arena *arena)
{
    struct summary_row row = { arena_printf(arena, "Devices of %s", report->outcomes->drivers[driver].name),
                               new_cells(report, arena) };
    for (size_t i = 0; i < report_n_columns(report); i++)
        row.cells[i] = driver_cell(report_column(report, i), report->outcomes->drivers[driver].name, arena);
    return row;
}

static const struct quota_summary *quotas_of(const struct outcome *outcome, bool are_queues, size_t *count)
{
    *count = are_queues ? outcome->n_queues : outcome->n_quotas;
    return are_queues ? outcome->queues : outcome->quotas;
}

/* Strategies can differ in their Queues and resources, since those go with the pods that are preempted. */
static const char *quota_cell(const struct outcome *outcome, const struct quota_summary *like, const char *resource,
                              struct arena *arena)
{
    size_t count;
    const struct quota_summary *quotas = quotas_of(outcome, like->is_queue, &count);
    for (const struct quota_summary *own = quotas; own < quotas + count; own++)
        for (size_t i = 0; own->ns == like->ns && own->name == like->name && i < own->n_lines; i++)
            if (own->lines[i].resource == resource)
                return arena_printf(arena, "%s used (%s)", amount_describe(resource, own->lines[i].used, false, arena),
                                    quota_line_limits(own, &own->lines[i], arena));
    return "0 used";
}

static struct summary_row quota_row(const struct report *report, const struct quota_summary *quota,
                                    const char *resource, struct arena *arena)
{
    struct summary_row row = { arena_printf(arena, "%s %s, %s", quota->is_queue ? "Queue" : "Quota",
                                            quota_summary_key(quota), resource),
                               new_cells(report, arena) };
    for (size_t i = 0; i < report_n_columns(report); i++)
        row.cells[i] = quota_cell(report_column(report, i), quota, resource, arena);
    return row;
}

/* Returns the end of the rows. The root of the Queues would repeat the cluster's figures. */
static struct summary_row *add_quota_rows(const struct report *report, bool are_queues, struct summary_row *rows,
                                          struct arena *arena)
{
    size_t n_quotas, count = 0, quota = are_queues;
    const struct quota_summary *quotas = quotas_of(report->outcomes, are_queues, &n_quotas);
    for (; quota < n_quotas && (report->lists_every_pod || count < MOST_QUOTA_ROWS); quota++)
        for (size_t line = 0; line < quotas[quota].n_lines; line++)
            rows[count++] = quota_row(report, &quotas[quota], quotas[quota].lines[line].resource, arena);
    if (quota >= n_quotas)
        return rows + count;
    rows[count] = (struct summary_row){ are_queues ? "Other queues" : "Other quotas", new_cells(report, arena) };
    for (size_t i = 0; i < report_n_columns(report); i++)
        rows[count].cells[i] = arena_printf(arena, "%zu; see -o wide", n_quotas - quota);
    return rows + count + 1;
}

struct summary_row *report_summary(const struct report *report, struct arena *arena)
{
    size_t n_rows = ROW_FIRST_CAPACITY + report->outcomes->n_capacities;
    size_t n_quota_rows = 2;
    for (size_t i = 0; i < report->outcomes->n_queues; i++)
        n_quota_rows += report->outcomes->queues[i].n_lines;
    for (size_t i = 0; i < report->outcomes->n_quotas; i++)
        n_quota_rows += report->outcomes->quotas[i].n_lines;
    struct summary_row *rows = arena_array(arena, struct summary_row,
                                           n_rows + report->outcomes->n_drivers + n_quota_rows + 1),
                       *next = rows;
    for (size_t row = 0; row < n_rows; row++) {
        if (!(next->label = label(report, row, arena)))
            continue;
        next->cells = new_cells(report, arena);
        for (size_t i = 0; i < report_n_columns(report); i++)
            next->cells[i] =
                row < ROW_FIRST_CAPACITY
                    ? cell(report_column(report, i), report->today && i == 0, row, arena)
                    : capacity_cell(report_column(report, i),
                                    report->outcomes->capacities[row - ROW_FIRST_CAPACITY].resource, arena);
        next++;
    }
    for (size_t driver = 0; driver < report->outcomes->n_drivers; driver++)
        *next++ = driver_row(report, driver, arena);
    add_quota_rows(report, false, add_quota_rows(report, true, next, arena), arena);
    return rows;
}

const char **report_repack_notes(const struct report *report, struct arena *arena)
{
    const char **notes = arena_array(arena, const char *, 3), **next = notes;
    size_t n_kept = 0;
    for (size_t i = 0; i < report->count; i++)
        n_kept += report->outcomes[i].n_kept;
    if (n_kept > 0)
        *next++ =
            "Some pods are left in place, because placing them all afresh would leave a running pod without room.";
    if (report->outcomes->n_preferring_apart > 0)
        *next = arena_printf(arena,
                             "Preferred anti-affinity or topology spread, on " COUNT_FORMAT
                             ", can keep more nodes in use than the requests need.",
                             COUNT(report->outcomes->n_preferring_apart, "pod"));
    return notes;
}

/* The figures of a replay, for people. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "simulate/replay/replay.h"

const char *span_describe(int64_t duration, struct arena *arena)
{
    static const struct {
        int64_t seconds;
        char letter;
    } units[] = { { 86400, 'd' }, { 3600, 'h' }, { 60, 'm' }, { 1, 's' } };
    int64_t seconds = duration / SECOND;
    size_t unit = 0;
    while (unit + 1 < ARRAY_LEN(units) && seconds < units[unit].seconds)
        unit++;
    const char *whole = arena_printf(arena, "%" PRId64 "%c", seconds / units[unit].seconds, units[unit].letter);
    int64_t rest = unit + 1 < ARRAY_LEN(units) ? seconds % units[unit].seconds / units[unit + 1].seconds : 0;
    return rest > 0 ? arena_printf(arena, "%s%" PRId64 "%c", whole, rest, units[unit + 1].letter) : whole;
}

static const char *percent(double part, double whole, struct arena *arena)
{
    return whole > 0 ? arena_printf(arena, "%.1f%%", 100 * part / whole) : "-";
}

static struct summary_row row_of(const char *label, const char *const *cells, size_t count, struct arena *arena)
{
    return (struct summary_row){ label, arena_copy(arena, cells, count * sizeof(*cells)) };
}

enum {
    MOST_SUMMARY_ROWS = 32
};

/* Every strategy has the same resources, and so the same rows. */
static void add_column(struct summary_row *rows, const struct replay_report *report, size_t column, struct arena *arena)
{
    const struct replay *replay = &report->replays[column];
    const char *pairs[2 * MOST_SUMMARY_ROWS], **next = pairs;
#define ROW(label, cell) (*next++ = (label), *next++ = (cell))
    ROW("Strategy", replay->strategy);
    ROW("Time replayed", span_describe(replay->duration, arena));
    for (const struct resource_history *each = replay->resources; each < replay->resources + replay->n_resources;
         each++) {
        ROW(arena_printf(arena, "Use of %.10g %s", each->capacity, each->resource),
            percent(each->used, each->capacity * in_seconds(replay->duration), arena));
        ROW("  while pods waited",
            percent(each->used_while_backlogged, each->capacity * replay->cluster.total.backlogged, arena));
    }
    ROW("Jobs started", arena_printf(arena, "%zu of %zu", replay->n_jobs - replay->n_never_started, replay->n_jobs));
    ROW("Pods evicted", arena_printf(arena, "%zu", replay->n_evictions));
    ROW("  use lost with them",
        percent(replay->lost, replay->resources->capacity * in_seconds(replay->duration), arena));
    ROW("Pods out of time", arena_printf(arena, "%zu", replay->n_timed_out_pods));
    ROW("Pods that never end", arena_printf(arena, "%zu", replay->n_endless_pods));
#undef ROW
    for (const char **pair = pairs; pair < next; pair += 2, rows++) {
        if (column == 0)
            *rows = (struct summary_row){ pair[0], arena_array(arena, const char *, report->count) };
        rows->cells[column] = pair[1];
    }
}

struct summary_row *replay_summary(const struct replay_report *report, struct arena *arena)
{
    struct summary_row *rows = arena_array(arena, struct summary_row, MOST_SUMMARY_ROWS + 1);
    for (size_t i = 0; i < report->count; i++)
        add_column(rows, report, i, arena);
    return rows;
}

static const char *size_describe(double most, const char *resource, struct arena *arena)
{
    if (most > 0 && string_equals(resource, RESOURCE_CPU))
        return arena_printf(arena, "up to %.0f", most);
    return most <= 2 ? arena_printf(arena, "%.0f", most) : arena_printf(arena, "%.0f to %.0f", most / 2 + 1, most);
}

struct summary_row *replay_waits(const struct replay *replay, struct arena *arena)
{
    const char *resource = replay->resources->resource;
    struct summary_row *rows = arena_array(arena, struct summary_row, replay->n_sizes + 2), *next = rows;
    *next++ = row_of(arena_printf(arena, "Job's %s", resource), NAMES("Started", "Median wait", "p95", "Longest"),
                     N_WAIT_CELLS, arena);
    for (const struct size_class *size = replay->sizes; size < replay->sizes + replay->n_sizes; size++) {
        const char *cells[N_WAIT_CELLS] = { arena_printf(arena, "%zu of %zu", size->n_started, size->n_jobs) };
        const int64_t waits[] = { size->median, size->p95, size->longest };
        for (size_t i = 0; i < ARRAY_LEN(waits); i++)
            cells[i + 1] = size->n_started > 0 ? span_describe(waits[i], arena) : "-";
        *next++ = row_of(size_describe(size->most, resource, arena), cells, N_WAIT_CELLS, arena);
    }
    return rows;
}

struct summary_row *replay_quotas(const struct replay *replay, size_t most, struct arena *arena)
{
    struct summary_row *rows = arena_array(arena, struct summary_row, replay->n_quotas + 2), *next = rows;
    double seconds = in_seconds(replay->duration);
    *next++ = row_of(replay->resources->resource, NAMES("Mean share", "Mean use", "Backlogged", "Share got then"),
                     N_QUOTA_CELLS, arena);
    for (const struct usage_history *each = replay->quotas; each < replay->quotas + MIN(most, replay->n_quotas); each++)
        *next++ = row_of(arena_printf(arena, "%s %s", each->kind, each->name),
                         NAMES(arena_printf(arena, "%.1f", ratio(each->total.share, seconds)),
                               arena_printf(arena, "%.1f", ratio(each->total.used, seconds)),
                               percent(each->total.backlogged, seconds, arena),
                               percent(each->while_backlogged.used, each->while_backlogged.share, arena)),
                         N_QUOTA_CELLS, arena);
    return rows;
}

const char **replay_unplaced(const struct replay *replay, size_t most, struct arena *arena)
{
    const char **lines = arena_array(arena, const char *, MIN(most, replay->n_jobs) + 2);
    size_t count = 0;
    for (const struct replayed_job *job = replay->jobs; job < replay->jobs + replay->n_jobs; job++) {
        if (job->n_unplaced == 0 || count++ >= most)
            continue;
        const char *fate = job->started == NEVER
                               ? "never started"
                               : arena_printf(arena, "started, but %zu of its pods did not", job->n_unplaced);
        lines[count - 1] = arena_printf(arena, "%s/%s %s: %s", job->ns, job->name, fate, job->message);
    }
    if (count > most)
        lines[most] = arena_printf(arena, "and %zu more; -o wide lists them all", count - most);
    return lines;
}

/* A replay's report for a terminal. */
#include <sys/param.h>

#include "simulate/replay/replay.h"
#include "snapshot/terminal.h"

enum {
    MOST_LINES = 15,
    CHART_WIDTH = 60
};

/* A bar for each part of the time, as high as the use is of the share. */
static void print_chart(const struct replay *replay, const struct usage_history *history, const char *label, FILE *out)
{
    static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    size_t width = MIN(replay->n_intervals, CHART_WIDTH), steps = ARRAY_LEN(bars) - 1;
    for (size_t column = 0; column < width; column++) {
        double used = 0, top = 0;
        for (size_t i = column * replay->n_intervals / width; i < (column + 1) * replay->n_intervals / width; i++) {
            used += history->intervals[i].used;
            top += history->intervals[i].share;
        }
        fputs(bars[(size_t)(MIN(1, top > 0 ? used / top : used > 0) * (double)steps + 0.5)], out);
    }
    say_line(out, TONE_PLAIN, "  %s", label);
}

static void print_details(const struct replay *replay, const struct replay_report *report, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    size_t most = report->is_wide ? SIZE_MAX : MOST_LINES;
    if (report->count > 1) {
        fputc('\n', out);
        say_line(out, TONE_HEADING, "Under %s", replay->strategy);
    }
    if (replay->n_sizes > 0) {
        fputc('\n', out);
        summary_print(replay_waits(replay, &arena), N_WAIT_CELLS, true, out);
    }
    if (replay->n_quotas > 0) {
        fputc('\n', out);
        summary_print(replay_quotas(replay, most, &arena), N_QUOTA_CELLS, true, out);
    }
    if (replay->n_quotas > most)
        say_line(out, TONE_FAINT, "and %zu more; -o wide lists them all", replay->n_quotas - most);
    if (replay->n_intervals > 0) {
        fputc('\n', out);
        say_line(out, TONE_HEADING, "Use over time; a full bar is the whole share");
        print_chart(replay, &replay->cluster, "Cluster", out);
        for (const struct usage_history *each = replay->quotas; each < replay->quotas + MIN(most, replay->n_quotas);
             each++)
            print_chart(replay, each, arena_printf(&arena, "%s %s", each->kind, each->name), out);
    }
    if (replay->n_unplaced_pods > 0) {
        fputc('\n', out);
        say_line(out, TONE_BAD, COUNT_FORMAT " not placed", COUNT(replay->n_unplaced_pods, "pod"));
    }
    for (const char **line = replay_unplaced(replay, most, &arena); *line; line++)
        say_line(out, TONE_PLAIN, "  %s", *line);
}

void replay_print(const struct replay_report *report, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    summary_print(replay_summary(report, &arena) + (report->count == 1), report->count, report->count > 1, out);
    for (size_t i = 0; i < report->count; i++)
        print_details(&report->replays[i], report, out);
    cleanup_text struct text skipped = { 0 };
    manifests_describe_skipped(report->manifests, &skipped);
    if (skipped.length > 0)
        say_line(out, TONE_FAINT, "Passed over: %s", skipped.bytes);
}

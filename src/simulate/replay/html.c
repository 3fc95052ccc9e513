/* A replay's report as one page that needs nothing else, with a chart for the cluster and for each quota. */
#include <sys/param.h>

#include "simulate/page.h"
#include "simulate/replay/replay.h"

enum {
    MOST_LISTED = 50,
    WIDTH = 1000,
    HEIGHT = 100
};

static const char style[] =
    "td{padding:0 20px 0 0}section>div{min-width:0}section table{margin-bottom:12px}\n"
    "svg{display:block;width:100%;height:110px;background:var(--empty)}\n"
    ".used{fill:var(--cpu)}.share{fill:none;stroke:var(--memory);stroke-width:2;vector-effect:non-scaling-stroke}\n"
    ".axis{display:flex;justify-content:space-between}\n"
    ".axis span{display:flex;width:0;justify-content:center}.axis :first-child{justify-content:flex-start}"
    ".axis :last-child{justify-content:flex-end}\n";

static const char legend[] =
    "</header>\n<div class=note>Each chart shows the replay from start to end."
    "<span class=key style='background:var(--cpu)'></span>in use"
    "<span class=key style='background:var(--memory)'></span>capacity, or share</div>\n<main>\n";

/* Of the cells from `first` on. */
static void put_table(FILE *out, const struct summary_row *rows, size_t first, size_t count, bool has_heading)
{
    fputs("<table>\n", out);
    for (const struct summary_row *row = rows; row->label; row++) {
        bool is_heading = has_heading && row == rows;
        put_between(out, "<tr><th>", row->label, "</th>");
        for (size_t i = first; i < first + count; i++)
            put_between(out, is_heading ? "<th>" : "<td>", row->cells[i], is_heading ? "</th>" : "</td>");
        fputs("</tr>\n", out);
    }
    fputs("</table>\n", out);
}

static double level_at(const struct replay *replay, const struct usage_history *history, size_t index, bool of_share)
{
    const struct usage_sums *sums = &history->intervals[index];
    return (of_share ? sums->share : sums->used) / replay_interval_length(replay, index);
}

static void put_steps(FILE *out, const struct replay *replay, const struct usage_history *history, bool of_share,
                      double top)
{
    for (size_t i = 0; i < replay->n_intervals; i++) {
        double y = HEIGHT * (1 - ratio(level_at(replay, history, i, of_share), top));
        int64_t end = MIN((int64_t)(i + 1) * replay->interval, replay->duration);
        fprintf(out, "%s%.1fH%.1f", of_share && i == 0 ? "M0 " : "V", y,
                WIDTH * ratio((double)end, (double)replay->duration));
    }
}

static void put_chart(FILE *out, const struct replay *replay, const struct usage_history *history, const char *title,
                      struct arena *arena)
{
    double peak = 0;
    for (size_t i = 0; i < replay->n_intervals; i++)
        peak = MAX(peak, MAX(level_at(replay, history, i, false), level_at(replay, history, i, true)));
    put_between(out, "<h3>", title, "");
    put_between(out, " <small>", arena_printf(arena, "0 to %.1f %s", peak, replay->resources->resource),
                "</small></h3>\n");
    fprintf(out, "<svg viewBox='0 0 %d %d' preserveAspectRatio='none' role='img'>", WIDTH, HEIGHT);
    put_between(out, "<title>", title, "</title>");
    fprintf(out, "<path class='used' d='M0 %d", HEIGHT);
    put_steps(out, replay, history, false, 1.05 * peak);
    fprintf(out, "V%dZ'/><path class='share' d='", HEIGHT);
    put_steps(out, replay, history, true, 1.05 * peak);
    fputs("'/></svg>\n<div class='axis note'>", out);
    for (int64_t quarter = 0; quarter <= 4; quarter++)
        put_between(out, "<span>", span_describe(replay->duration / 4 * quarter, arena), "</span>");
    fputs("</div>\n", out);
}

static void put_details(FILE *out, const struct replay *replay, struct arena *arena)
{
    fputs("<div>\n", out);
    if (replay->n_sizes > 0)
        put_table(out, replay_waits(replay, arena), 0, N_WAIT_CELLS, true);
    if (replay->n_quotas > 0)
        put_table(out, replay_quotas(replay, SIZE_MAX, arena), 0, N_QUOTA_CELLS, true);
    if (replay->n_unplaced_pods > 0) {
        fputs("<h3 class=bad>Not placed</h3>\n<ul>\n", out);
        for (const char **line = replay_unplaced(replay, MOST_LISTED, arena); *line; line++)
            put_between(out, "<li>", *line, "</li>\n");
        fputs("</ul>\n", out);
    }
    fputs("</div>\n<div>\n", out);
    if (replay->n_intervals > 0) {
        put_chart(out, replay, &replay->cluster, "Cluster", arena);
        for (const struct usage_history *each = replay->quotas;
             each < replay->quotas + MIN(replay->n_quotas, MOST_LISTED); each++)
            put_chart(out, replay, each, arena_printf(arena, "%s %s", each->kind, each->name), arena);
    }
    if (replay->n_quotas > MOST_LISTED)
        fprintf(out, "<p class=note>-o json has the other %zu.</p>\n", replay->n_quotas - MOST_LISTED);
    fputs("</div>\n", out);
}

void replay_print_html(const struct replay_report *report, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    const struct summary_row *rows = replay_summary(report, &arena) + 1;
    put_page_start(out, "Berth replay", style);
    put_preface(out, report->preface);
    fputs(legend, out);
    for (size_t i = 0; i < report->count; i++) {
        put_between(out, "<section>\n<h2>", report->replays[i].strategy, "</h2>\n");
        put_table(out, rows, i, 1, false);
        put_details(out, &report->replays[i], &arena);
        fputs("</section>\n", out);
    }
    fputs("</main>\n</html>\n", out);
}

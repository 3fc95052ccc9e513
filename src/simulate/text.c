/* A simulation's report for people: placements, pending pods, and a summary with a column for each strategy. */
#include <sys/param.h>

#include "framework/obstacle.h"
#include "simulate/outcome.h"
#include "snapshot/terminal.h"

enum {
    MOST_PLACEMENTS = 40,
    MOST_GROUPS = 15
};

static bool is_placement(const struct pod_outcome *pod)
{
    return pod->is_scheduled && pod->node;
}

static void print_placements(const struct outcome *outcome, bool all, FILE *out)
{
    size_t count = outcome->n_scheduled - outcome->n_pending, limit = all ? count : MIN(count, MOST_PLACEMENTS),
           shown = 0;
    const struct pod_outcome *end = outcome->pods;
    int width = (int)strlen("POD");
    for (; shown < limit; shown += is_placement(end), end++)
        if (is_placement(end))
            width = MAX(width, (int)(strlen(end->pod->meta.ns) + 1 + strlen(end->pod->meta.name)));
    if (count == 0)
        return;
    say_line(out, TONE_HEADING, "%-*s  NODE", width, "POD");
    for (const struct pod_outcome *each = outcome->pods; each < end; each++) {
        if (!is_placement(each))
            continue;
        say(out, TONE_PLAIN, "%s/%-*s  %s", each->pod->meta.ns, width - (int)strlen(each->pod->meta.ns) - 1,
            each->pod->meta.name, each->node);
        if (each->message)
            say(out, TONE_FAINT, "  %s", each->message);
        else if (each->previous)
            say(out, TONE_FAINT, "  (was on %s)", each->previous);
        fputc('\n', out);
    }
    if (shown < count)
        say_line(out, TONE_FAINT, "and %zu more; -o wide lists them all", count - shown);
    fputc('\n', out);
}

static void print_pending(const struct outcome *outcome, bool is_compared, bool all, FILE *out)
{
    if (outcome->n_pending == 0)
        return;
    cleanup_arena struct arena arena = { 0 };
    say_line(out, TONE_BAD, COUNT_FORMAT " pending%s%s", COUNT(outcome->n_pending, "pod"), is_compared ? " under " : "",
             is_compared ? outcome->strategy : "");
    size_t n_left = outcome->n_pending;
    const struct pending_group *groups = outcome_pending_groups(outcome, &arena);
    for (const struct pending_group *group = groups; group->count > 0 && (all || group < groups + MOST_GROUPS);
         group++) {
        say(out, TONE_PLAIN, "  " POD_NAME_FORMAT, POD_NAME(group->first->pod));
        if (group->count > 1)
            say(out, TONE_PLAIN, " and %zu more", group->count - 1);
        say_line(out, TONE_PLAIN, ": %s", string_or(group->first->message, ""));
        n_left -= group->count;
    }
    if (n_left > 0)
        say_line(out, TONE_FAINT, "  and %zu for other reasons; -o wide gives them all", n_left);
    fputc('\n', out);
}

static void print_findings(const struct drain *drain, enum drain_effect effect, bool all, FILE *out)
{
    if (drain->counts[effect] == 0)
        return;
    say_line(out, effect == DRAIN_FAILS ? TONE_BAD : TONE_HEADING, "%s", drain_effect_title(effect));
    size_t limit = all ? drain->counts[effect] : MIN(drain->counts[effect], MOST_PLACEMENTS), seen = 0;
    vec_for_each (finding, &drain->findings)
        if (finding->effect == effect && seen++ < limit)
            say_line(out, TONE_PLAIN, "  %s: %s", finding->node, finding->message);
    if (limit < seen)
        say_line(out, TONE_FAINT, "  and %zu more; -o wide lists them all", seen - limit);
    fputc('\n', out);
}

void summary_print(const struct summary_row *rows, size_t n_cells, bool has_heading, FILE *out)
{
    int label_width = 0, cell_width = 0;
    for (const struct summary_row *row = rows; row->label; row++) {
        label_width = MAX(label_width, (int)strlen(row->label));
        for (size_t i = 0; i < n_cells; i++)
            cell_width = MAX(cell_width, (int)strlen(row->cells[i]));
    }
    for (const struct summary_row *row = rows; row->label; row++) {
        enum tone tone = row == rows && has_heading ? TONE_HEADING : TONE_PLAIN;
        say(out, tone, "%-*s", label_width, row->label);
        for (size_t i = 0; i < n_cells; i++)
            say(out, tone, "   %-*s", i + 1 < n_cells ? cell_width : 0, row->cells[i]);
        fputc('\n', out);
    }
}

void report_print(const struct report *report, FILE *out)
{
    if (report->count == 1)
        print_placements(report->outcomes, report->lists_every_pod, out);
    for (size_t i = 0; i < report->count; i++)
        print_pending(&report->outcomes[i], report->count > 1, report->lists_every_pod, out);
    cleanup_arena struct arena arena = { 0 };
    for (enum drain_effect effect = 0; effect < DRAIN_EFFECTS; effect++)
        print_findings(report->drain, effect, report->lists_every_pod, out);
    summary_print(report_summary(report, &arena), report_n_columns(report), report_n_columns(report) > 1, out);
    for (const char **note = report_repack_notes(report, &arena); *note; note++)
        say_line(out, TONE_FAINT, "%s", *note);
    if (report->outcomes->filler && report->count == 1)
        say_line(out, TONE_FAINT, "No more fit: %s", report->outcomes->fill_message);
    cleanup_text struct text skipped = { 0 };
    manifests_describe_skipped(report->manifests, &skipped);
    if (skipped.length > 0)
        say_line(out, TONE_FAINT, "Passed over: %s", skipped.bytes);
}

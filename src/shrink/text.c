#include "framework/obstacle.h"
#include "shrink/report.h"
#include "snapshot/terminal.h"

enum {
    MOST_LISTED = 20 /* Nodes in each list, unless the report is wide. */
};

static void print_rest(size_t count, size_t most, FILE *out)
{
    if (count > most)
        say_line(out, TONE_FAINT, "  and %zu more, which -o wide lists", count - most);
}

static void print_steps(const struct move_plan *plan, size_t most, FILE *out)
{
    fputc('\n', out);
    say_line(out, TONE_HEADING, "Empty them in this order. You can stop after any node.");
    size_t next = 0;
    for (size_t i = 0; i < plan->freed.count && i < most; i++) {
        const struct freed_node *freed = &plan->freed.items[i];
        say_line(out, TONE_GOOD, "  %s%s", freed->node->name, freed->n_moves == next ? " needs no move" : "");
        for (; next < freed->n_moves; next++) {
            const struct move *move = &plan->moves.items[next];
            say(out, TONE_PLAIN, "    " POD_NAME_FORMAT " to %s", POD_NAME(move->pod), move->to->name);
            if (move->from != freed->node)
                say(out, TONE_FAINT, ", to make room on %s", move->from->name);
            fputc('\n', out);
        }
    }
    print_rest(plan->freed.count, most, out);
}

/* Blockers come first, since they are what a user can change. */
static void print_kept(const struct move_plan *plan, size_t most, FILE *out)
{
    fputc('\n', out);
    say_line(out, TONE_HEADING, "These stay:");
    size_t n_listed = 0;
    for (int are_blocked = 1; are_blocked >= 0; are_blocked--) {
        vec_for_each (kept, &plan->kept) {
            bool is_blocked =
                !string_equals(kept->cause, KEPT_NO_ROOM) && !string_equals(kept->cause, KEPT_NOT_A_CANDIDATE);
            if (is_blocked == are_blocked && n_listed++ < most)
                say_line(out, TONE_PLAIN, "  %s: %s", kept->node->name, kept->reason);
        }
    }
    print_rest(plan->kept.count, most, out);
}

void shrink_report_print(const struct shrink_report *report, bool is_wide, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    const struct move_plan *plan = report->plan;
    size_t most = is_wide ? SIZE_MAX : MOST_LISTED;
    say_line(out, TONE_HEADING, "%zu of " COUNT_FORMAT " can go, by " COUNT_FORMAT ".", report->saving.n_nodes,
             COUNT(report->cluster.n_nodes, "node"), COUNT(plan->moves.count, "move"));
    say_line(out, TONE_PLAIN, "Today: %s", node_totals_describe(report, report->cluster, &arena));
    say_line(out, TONE_PLAIN, "Saved: %s", node_totals_describe(report, report->saving, &arena));
    if (report->n_unplaced > 0)
        say_line(out, TONE_BAD, "The plan leaves out " COUNT_FORMAT " that cannot be placed today.",
                 COUNT(report->n_unplaced, "pending pod"));
    if (plan->freed.count > 0)
        print_steps(plan, most, out);
    if (plan->kept.count > 0)
        print_kept(plan, most, out);
    if (report->n_lifted > 0) {
        fputc('\n', out);
        say_line(out, TONE_HEADING, "About this much more could go, but for:");
    }
    for (const struct lifted_blocker *each = report->lifted; each < report->lifted + report->n_lifted; each++)
        say_line(out, TONE_PLAIN, "  %s: %s", drain_blocker_title(each->blocker),
                 node_totals_describe(report, each->saving, &arena));
}

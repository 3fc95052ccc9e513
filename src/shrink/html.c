/* The plan as one page that needs nothing else: each node before and after, and then the moves. */
#include <math.h>

#include "shrink/report.h"
#include "simulate/page.h"

static const char style[] =
    "td{padding:2px 20px 2px 0;font-weight:400;vertical-align:top;overflow-wrap:anywhere}h2{margin-top:24px}\n"
    "th{vertical-align:top;padding-top:2px}.go{font-weight:700}@media(min-width:1000px){.name{white-space:nowrap}}\n"
    "i{display:block;width:140px;height:12px;margin-top:4px;background:"
    "linear-gradient(var(--cpu) 0 0) left top/var(--c) 50% no-repeat,"
    "linear-gradient(var(--memory) 0 0) left bottom/var(--m) 50% no-repeat,var(--empty)}\n";

struct load {
    double cpu, memory;
};

static double percentage(const struct column *column, uint32_t slot, double more)
{
    double requested = (double)column->requested[slot] + more;
    return fmin(100, 100 * requested / fmax((double)column->allocatable[slot], 1));
}

static void put_bars(FILE *out, const struct columns *columns, uint32_t slot, struct load more)
{
    double cpu = percentage(columns->cpu, slot, more.cpu), memory = percentage(columns->memory, slot, more.memory);
    fprintf(out, "<td><i style='--c:%.0f%%;--m:%.0f%%' title='CPU %.0f%%, memory %.0f%%'></i>", cpu, memory, cpu,
            memory);
}

static void put_node(FILE *out, const struct cache *cache, const struct node_info *node, const struct load *changes,
                     const char *reason)
{
    put_between(out, reason ? "<tr><td class=name>" : "<tr><td class='name go'>", node->name, "");
    put_bars(out, &cache->columns, node->slot, (struct load){ 0 });
    put_bars(out, &cache->columns, node->slot, changes[node->slot]);
    put_between(out, reason ? "<td>Stays: " : "<td class=go>", reason ? reason : "Can go", "\n");
}

static void put_nodes(const struct shrink_report *report, struct arena *arena, FILE *out)
{
    struct load *changes = arena_array(arena, struct load, report->cache->n_slots);
    vec_for_each (move, &report->plan->moves) {
        const struct request *requests = move->pod->requests->items;
        changes[move->from->slot].cpu -= (double)requests[REQUEST_CPU].amount;
        changes[move->from->slot].memory -= (double)requests[REQUEST_MEMORY].amount;
        changes[move->to->slot].cpu += (double)requests[REQUEST_CPU].amount;
        changes[move->to->slot].memory += (double)requests[REQUEST_MEMORY].amount;
    }
    fputs("<h2>Nodes</h2><div class=note>Requested:<span class=key style='background:var(--cpu)'></span>CPU"
          "<span class=key style='background:var(--memory)'></span>memory</div>\n"
          "<table><tr><th>Node<th>Before<th>After<th>\n",
          out);
    vec_for_each (freed, &report->plan->freed)
        put_node(out, report->cache, freed->node, changes, NULL);
    vec_for_each (kept, &report->plan->kept)
        put_node(out, report->cache, kept->node, changes, kept->reason);
    fputs("</table>\n", out);
}

void shrink_report_print_html(const struct shrink_report *report, const struct page_preface *preface, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    put_page_start(out, "Which nodes can go?", style);
    put_preface(out, preface);
    put_between(out, "</header>\n<table><tr><th>Today<td>", node_totals_describe(report, report->cluster, &arena),
                "\n");
    put_between(out, "<tr><th>Can go<td>", node_totals_describe(report, report->saving, &arena), "\n");
    for (const struct lifted_blocker *each = report->lifted; each < report->lifted + report->n_lifted; each++) {
        put_between(out, "<tr><th>Kept by ", drain_blocker_title(each->blocker), "");
        put_between(out, "<td>about ", node_totals_describe(report, each->saving, &arena), "\n");
    }
    if (report->n_unplaced > 0)
        fprintf(out, "<tr><th>Pending pods that cannot be placed today<td class=bad>%zu\n", report->n_unplaced);
    fputs("</table>\n", out);
    put_nodes(report, &arena, out);
    if (report->plan->moves.count == 0)
        return;
    fputs("<h2>Moves, in order</h2>\n<table><tr><th>Pod<th>From<th>To\n", out);
    vec_for_each (move, &report->plan->moves) {
        put_between(out, "<tr><td>", move->pod->meta.ns, "/");
        put_text(out, move->pod->meta.name);
        put_between(out, "<td>", move->from->name, "");
        put_between(out, "<td>", move->to->name, "\n");
    }
    fputs("</table>\n", out);
}

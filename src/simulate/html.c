/* A simulation's report as one page that needs nothing else. Each node is a tile of two bars, for CPU and memory. */
#include <sys/param.h>

#include "base/atom.h"
#include "simulate/outcome.h"
#include "simulate/page.h"

enum {
    MOST_GROUPS = 50,
    MOST_NAMED = 60, /* Past this many nodes, tiles lose their names; and past the next, most of their size. */
    MOST_MEDIUM = 900
};

static const char head[] =
    ".zone{display:flex;flex-wrap:wrap;gap:var(--gap)}.large{--gap:8px;--w:92px;--h:44px}.medium{--gap:3px;--w:14px;--"
    "h:26px}.small{--gap:1px;--w:6px;--h:10px}\n"
    ".zone i{display:block;width:var(--w);height:var(--h);background:linear-gradient(var(--cpu) 0 0) left bottom/50% "
    "var(--c) no-repeat,"
    "linear-gradient(var(--memory) 0 0) right bottom/50% var(--m) no-repeat,var(--empty)}\n"
    ".zone "
    "small{display:block;width:var(--w);overflow:hidden;text-overflow:ellipsis;white-space:nowrap;font-size:11px}\n"
    ".off{outline:1px dashed var(--bad);opacity:.55}\n"
    "</style>\n<h1>Berth simulation</h1>\n"
    "<div class=note>Each tile is a node, fullest first. Point at one for its figures."
    "<span class=key style='background:var(--cpu)'></span>CPU requested<span class=key "
    "style='background:var(--memory)'></span>"
    "memory requested<span class='key off'></span>cordoned or outside the pool</div>\n<main>\n";

struct tile {
    const struct node_outcome *node;
    const char *zone;
    int cpu, memory; /* Percentages. */
};

/* A node with anything on it shows a sliver at least. */
static int percentage(const struct node_outcome *node, const char *resource)
{
    for (const struct resource_use *use = node->uses; use < node->uses + node->n_uses; use++)
        if (string_equals(use->resource, resource))
            return (int)MAX(1, MIN(100, (__int128)use->requested * 100 / use->allocatable));
    return 0;
}

static int compare_tiles(const void *first, const void *second)
{
    const struct tile *a = first, *b = second;
    int by_zone = strcmp(a->zone, b->zone), by_load = b->cpu + b->memory - a->cpu - a->memory;
    return by_zone ? by_zone : by_load ? by_load : a->node < b->node ? -1 : 1;
}

static void put_tile(FILE *out, const struct tile *tile, bool is_named)
{
    cleanup_arena struct arena arena = { 0 };
    const struct node_outcome *node = tile->node;
    fprintf(out, "%s<i%s style=--c:%d%%;--m:%d%% title=\"", is_named ? "<div>" : "",
            node->is_usable ? "" : " class=off", tile->cpu, tile->memory);
    put_text(out, node->node->meta.name);
    for (const struct resource_use *use = node->uses; use < node->uses + node->n_uses; use++)
        put_between(out, "\n",
                    arena_printf(&arena, "%s: %s of %s", use->resource,
                                 amount_describe(use->resource, use->requested, false, &arena),
                                 amount_describe(use->resource, use->allocatable, false, &arena)),
                    "");
    fputs("\"></i>", out);
    if (is_named)
        put_between(out, "<small>", node->node->meta.name, "</small></div>");
}

static void put_nodes(FILE *out, const struct outcome *outcome)
{
    cleanup_free struct tile *tiles = xcalloc(outcome->n_nodes, sizeof(*tiles));
    for (size_t i = 0; i < outcome->n_nodes; i++) {
        const struct node_outcome *node = &outcome->nodes[i];
        tiles[i] = (struct tile){ node, string_or(labels_get(node->node->meta.labels, atom_find(LABEL_ZONE)), ""),
                                  percentage(node, RESOURCE_CPU), percentage(node, RESOURCE_MEMORY) };
    }
    qsort(tiles, outcome->n_nodes, sizeof(*tiles), compare_tiles);
    const char *size = outcome->n_nodes <= MOST_NAMED ? "large" : outcome->n_nodes <= MOST_MEDIUM ? "medium" : "small";
    for (size_t first = 0, end = 0; first < outcome->n_nodes; first = end) {
        size_t n_in_use = 0;
        for (; end < outcome->n_nodes && string_equals(tiles[end].zone, tiles[first].zone); end++)
            n_in_use += tiles[end].node->is_in_use;
        put_between(out, "<h3>", string_or(tiles[first].zone, "No zone"), "");
        fprintf(out, " <small>%zu of %zu in use</small></h3>\n<div class='zone %s'>", n_in_use, end - first, size);
        for (size_t i = first; i < end; i++)
            put_tile(out, &tiles[i], outcome->n_nodes <= MOST_NAMED);
        fputs("</div>\n", out);
    }
}

static void put_pending(FILE *out, const struct outcome *outcome, struct arena *arena)
{
    if (outcome->n_pending == 0)
        return;
    fprintf(out, "<h3 class=bad>%zu pending</h3>\n<ul>\n", outcome->n_pending);
    size_t n_left = outcome->n_pending;
    const struct pending_group *groups = outcome_pending_groups(outcome, arena);
    for (const struct pending_group *group = groups; group->count > 0 && group < groups + MOST_GROUPS; group++) {
        const struct object *pod = &group->first->pod->meta;
        put_between(out, "<li><b>", arena_printf(arena, "%s/%s", pod->ns, pod->name), "</b>");
        if (group->count > 1)
            fprintf(out, " and %zu more", group->count - 1);
        put_between(out, ": ", string_or(group->first->message, ""), "</li>\n");
        n_left -= group->count;
    }
    if (n_left > 0)
        fprintf(out, "<li>%zu for other reasons</li>\n", n_left);
    fputs("</ul>\n", out);
}

void report_print_html(const struct report *report, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    const struct summary_row *rows = report_summary(report, &arena) + (report->count > 1);
    fputs(page_head, out);
    fputs(head, out);
    for (size_t i = 0; i < report->count; i++) {
        put_between(out, "<section>\n<h2>", report->outcomes[i].strategy, "</h2>\n<table>\n");
        for (const struct summary_row *row = rows; row->label; row++) {
            put_between(out, "<tr><th>", row->label, "</th>");
            put_between(out, "<td>", row->cells[i], "</td></tr>\n");
        }
        fputs("</table>\n", out);
        fputs("<div>\n", out); /* Ahead of the tiles, which may run to several screens. */
        put_pending(out, &report->outcomes[i], &arena);
        fputs("</div>\n<div>\n", out);
        put_nodes(out, &report->outcomes[i]);
        fputs("</div>\n</section>\n", out);
    }
    fputs("</main>\n</html>\n", out);
}

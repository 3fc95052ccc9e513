/* A simulation's report as one page that needs nothing else. Each node is a tile of two bars, for CPU and memory. */
#include <sys/param.h>

#include "base/atom.h"
#include "simulate/outcome.h"
#include "simulate/page.h"

enum {
    MOST_GROUPS = 50,
    MOST_UNFOLDED = 20, /* A longer list of moves starts folded. */
    MOST_LISTED = 1000,
    MOST_NAMED = 60, /* Past this many nodes, tiles lose their names; and past the next, most of their size. */
    MOST_MEDIUM = 900
};

static const char style[] =
    ".zone{display:flex;flex-wrap:wrap;gap:var(--gap)}.large{--gap:8px;--w:88px;--h:44px}.medium{--gap:3px;--w:14px;--"
    "h:26px}.small{--gap:1px;--w:6px;--h:10px}\n"
    ".zone i{display:block;width:var(--w);height:var(--h);background:linear-gradient(var(--cpu) 0 0) left bottom/50% "
    "var(--c) no-repeat,"
    "linear-gradient(var(--memory) 0 0) right bottom/50% var(--m) no-repeat,var(--empty)}\n"
    ".zone "
    "small{display:block;width:var(--w);overflow-wrap:anywhere;margin-top:3px;line-height:1.2;font-size:11px}\n"
    ".off{outline:1px dashed var(--bad);opacity:.55}\n";

static const char legend[] =
    "</header>\n<div class=note>Each tile is a node, fullest first. Point at one for its figures."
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

/* The length of the domain that all the nodes' names end in, which captions leave out; or 0. */
static size_t shared_domain_length(const struct outcome *outcome)
{
    const char *domain = outcome->n_nodes > 1 ? strchr(outcome->nodes->node->meta.name, '.') : NULL;
    for (size_t i = 1; domain && i < outcome->n_nodes; i++)
        if (!string_equals(domain, strchr(outcome->nodes[i].node->meta.name, '.')))
            return 0;
    return domain ? strlen(domain) : 0;
}

static void put_tile(FILE *out, const struct tile *tile, bool is_named, size_t domain_length)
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
    const char *name = node->node->meta.name;
    if (is_named)
        put_between(out, "<small>", arena_printf(&arena, "%.*s", (int)(strlen(name) - domain_length), name),
                    "</small></div>");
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
    size_t domain_length = shared_domain_length(outcome);
    for (size_t first = 0, end = 0; first < outcome->n_nodes; first = end) {
        size_t n_in_use = 0;
        for (; end < outcome->n_nodes && string_equals(tiles[end].zone, tiles[first].zone); end++)
            n_in_use += tiles[end].node->is_in_use;
        put_between(out, "<h3>", string_or(tiles[first].zone, "No zone"), "");
        fprintf(out, " <small>%zu of %zu in use</small></h3>\n<div class='zone %s'>", n_in_use, end - first, size);
        for (size_t i = first; i < end; i++)
            put_tile(out, &tiles[i], outcome->n_nodes <= MOST_NAMED, domain_length);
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

static void end_list(FILE *out, size_t count)
{
    if (count > MOST_LISTED)
        fprintf(out, "<li>and %zu more</li>\n", count - MOST_LISTED);
    fputs("</ul>\n", out);
}

static void put_moves(FILE *out, const struct outcome *outcome, struct arena *arena)
{
    if (outcome->n_moved == 0)
        return;
    fprintf(out, "<details%s><summary>%zu moved</summary>\n<ul>\n", outcome->n_moved <= MOST_UNFOLDED ? " open" : "",
            outcome->n_moved);
    size_t count = 0;
    for (const struct pod_outcome *each = outcome->pods; each < outcome->pods + outcome->n_pods; each++) {
        if (!each->node || !each->previous || each->node == each->previous || count++ >= MOST_LISTED)
            continue;
        put_between(out, "<li><b>", arena_printf(arena, "%s/%s", each->pod->meta.ns, each->pod->meta.name), "</b>");
        put_between(out, " from ",
                    arena_printf(arena, "%s to %s. %s", each->previous, each->node, string_or(each->message, "")),
                    "</li>\n");
    }
    end_list(out, count);
    fputs("</details>\n", out);
}

static void put_findings(FILE *out, const struct drain *drain, enum drain_effect effect)
{
    if (drain->counts[effect] == 0)
        return;
    put_between(out, effect == DRAIN_FAILS ? "<h3 class=bad>" : "<h3>", drain_effect_title(effect), "</h3>\n<ul>\n");
    size_t count = 0;
    vec_for_each (finding, &drain->findings) {
        if (finding->effect == effect && count++ < MOST_LISTED) {
            put_between(out, "<li><b>", finding->node, "</b>");
            put_between(out, ": ", finding->message, "</li>\n");
        }
    }
    end_list(out, count);
}

static void put_header(FILE *out, const struct report *report, struct arena *arena)
{
    put_preface(out, report->preface);
    for (enum drain_effect effect = 0; effect < DRAIN_EFFECTS; effect++)
        put_findings(out, report->drain, effect);
    for (const char **note = report_repack_notes(report, arena); *note; note++)
        put_between(out, "<p class=note>", *note, "</p>\n");
    cleanup_text struct text skipped = { 0 };
    manifests_describe_skipped(report->manifests, &skipped);
    if (skipped.length > 0)
        put_between(out, "<p class=note>Passed over: ", skipped.bytes, "</p>\n");
}

void report_print_html(const struct report *report, FILE *out)
{
    cleanup_arena struct arena arena = { 0 };
    const struct summary_row *rows = report_summary(report, &arena) + (report_n_columns(report) > 1);
    put_page_start(out, "Berth simulation", style);
    put_header(out, report, &arena);
    fputs(legend, out);
    for (size_t i = 0; i < report_n_columns(report); i++) {
        const struct outcome *outcome = report_column(report, i);
        put_between(out, "<section>\n<h2>", outcome->strategy, "</h2>\n<table>\n");
        for (const struct summary_row *row = rows; row->label; row++) {
            put_between(out, "<tr><th>", row->label, "</th>");
            put_between(out, "<td>", row->cells[i], "</td></tr>\n");
        }
        fputs("</table>\n", out);
        fputs("<div>\n", out); /* Ahead of the tiles, which may run to several screens. */
        if (outcome != report->today)
            put_pending(out, outcome, &arena);
        put_moves(out, outcome, &arena);
        fputs("</div>\n<div>\n", out);
        put_nodes(out, outcome);
        fputs("</div>\n</section>\n", out);
    }
    fputs("</main>\n</html>\n", out);
}

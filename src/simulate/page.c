#include "simulate/page.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"

enum {
    MOST_LINES = 100
};

static const char page_head[] =
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport "
    "content='width=device-width,initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light "
    "dark;--page:#fff;--ink:#1c2330;--faint:#5b6575;--empty:#e6e9ef;--cpu:#1f6fd0;--memory:#e08a1e;--bad:#c0262d}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#14171d;--ink:#e6e9ef;--faint:#9aa4b4;--empty:#2a303b;--cpu:#"
    "58a0f5;--bad:#ff7b7b}}\n"
    "body{margin:24px;font:14px/1.45 system-ui,sans-serif;background:var(--page);color:var(--ink)}\n"
    "h1{font-size:22px;margin:0 0 4px}h2{font-size:18px;margin:0 0 8px}h3{font-size:14px;margin:14px 0 6px}\n"
    "small,.note,th{color:var(--faint);font-weight:400}.bad{color:var(--bad)}\n"
    "main{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(380px,100%),1fr));gap:0 32px}\n"
    "section{display:grid;grid-row:span "
    "4;grid-template-rows:subgrid;margin-top:18px}table{justify-self:start;border-spacing:0}\n"
    "th{text-align:left;white-space:pre-wrap;padding:0 20px 0 0}td{font-variant-numeric:tabular-nums;font-weight:600}\n"
    "header{margin-bottom:16px}summary{cursor:pointer;font-weight:700;margin:14px 0 6px}\n"
    "li{margin-bottom:4px;overflow-wrap:anywhere}ul{padding-left:18px;margin:0}\n"
    ".key{display:inline-block;width:10px;height:10px;margin:0 4px 0 12px}\n";

void put_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

void put_between(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_text(out, text);
    fputs(after, out);
}

void put_page_start(FILE *out, const char *title, const char *style)
{
    fprintf(out, "%s%s</style>\n", page_head, style);
    put_between(out, "<title>", title, "</title>\n");
    put_between(out, "<header>\n<h1>", title, "</h1>\n");
}

/* A line that is repeated, as a warning may be under each strategy, is shown once. */
static void put_lines(FILE *out, const char *heading, const char *lines)
{
    if (!*lines)
        return;
    cleanup(map_free) struct map seen = { 0 };
    cleanup_free char *copy = xstrdup(lines);
    fprintf(out, "%s\n<ul>\n", heading);
    for (char *rest = copy; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (!map_put(&seen, hash_string(line), &seen) && seen.count <= MOST_LINES)
            put_between(out, "<li>", line, "</li>\n");
    }
    if (seen.count > MOST_LINES)
        fprintf(out, "<li>and %zu more</li>\n", (size_t)seen.count - MOST_LINES);
    fputs("</ul>\n", out);
}

void put_preface(FILE *out, const struct page_preface *preface)
{
    put_lines(out, "<h3>The question</h3>", preface->question);
    put_lines(out, "<h3 class=bad>Warnings</h3>", preface->warnings);
}

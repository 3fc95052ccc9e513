/* page.h: what the HTML reports share. */
#pragma once
#include <stdio.h>

/* `style` adds to the shared style sheet. It leaves the header element open. */
void put_page_start(FILE *out, const char *title, const char *style);

void put_text(FILE *out, const char *text);
/* `before` and `after` are markup. */
void put_between(FILE *out, const char *before, const char *text, const char *after);

/* What a reader who never saw the command or its terminal needs to know. Each text is lines that end with "\n". */
struct page_preface {
    const char *question, *warnings;
};

void put_preface(FILE *out, const struct page_preface *preface);

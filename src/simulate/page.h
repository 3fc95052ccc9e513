/* page.h: what the HTML reports share. */
#pragma once
#include <stdio.h>

/* It leaves the style element open. */
extern const char page_head[];

void put_text(FILE *out, const char *text);
/* `before` and `after` are markup. */
void put_between(FILE *out, const char *before, const char *text, const char *after);

/* What a reader who never saw the command or its terminal needs to know. Each text is lines that end with "\n". */
struct page_preface {
    const char *question, *warnings;
};

void put_preface(FILE *out, const struct page_preface *preface);

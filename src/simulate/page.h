/* page.h: what the HTML reports share. */
#pragma once
#include <stdio.h>

/* It leaves the style element open. */
extern const char page_head[];

void put_text(FILE *out, const char *text);
/* `before` and `after` are markup. */
void put_between(FILE *out, const char *before, const char *text, const char *after);

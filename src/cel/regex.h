/* regex.h: patterns in RE2's syntax outside an expression, with the same bounds on their work. */
#pragma once
#include "base/arena.h"

struct cel_regex;

/* Both add what they cost to *cost. This one gives NULL and sets *problem, in the arena, if it cannot be used. */
const struct cel_regex *regex_compile(const char *pattern, struct arena *arena, const char **problem, int64_t *cost);
/* 1 if some part of the text matches, 0 if none does, and -1 if finding out costs too much. */
int regex_match(const struct cel_regex *regex, const char *text, int64_t *cost);

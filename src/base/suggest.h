/* suggest.h: the valid name nearest to a misspelt one. Lists of names end with NULL. */
#pragma once
#include "base/alloc.h"

/* -1 if the word is none of the names. */
int name_index(const char *word, const char *const *names);

/* The nearest name if `word` looks like a slip for it, else NULL. */
const char *suggest_near_miss(const char *word, const char *const *names);

struct suggestion {
    char text[256];
};

/* A phrase to end an error with: `did you mean "x"?` or, if nothing is close, what would be valid. */
struct suggestion suggest(const char *word, const char *const *names);

/* re2.h: rewrites a pattern in RE2's syntax, which CEL uses, as one that means the same to PCRE2.
 * Nothing is copied through unread, so none of PCRE2's own syntax can be reached. */
#pragma once
#include "base/text.h"

enum {
    RE2_DEEPEST = 100,
    RE2_MOST_REPEATS = 1000 /* As in RE2, where nested counts multiply. */
};

struct re2_translation {
    struct text pattern; /* The caller frees it. */
    const char *problem; /* Static, or NULL. */
    bool is_valid;       /* The problem is Berth's: RE2 may accept the pattern. */
    bool loops_on_empty; /* As in (|a)*. The two agree on whether that matches, but not on how much. */
    int most_repeats;    /* The largest count in it. */
    size_t n_folded;     /* Code points under (?i), each of which PCRE2 visits as it compiles. */
};

/* With `single_pass`, for PCRE2's DFA matcher: it tries every start at once, and has no repeated single character,
 * for which that matcher would keep a state per count. */
struct re2_translation re2_translate(const char *pattern, size_t length, bool single_pass);

/* The rest is shared by the translator's files. */

enum re2_flag {
    RE2_CASELESS = 1,
    RE2_MULTILINE = 2,
    RE2_DOT_ALL = 4,
    RE2_UNGREEDY = 8
};

struct re2_reader {
    const char *at, *end; /* A problem moves `at` to the end. */
    int flags, depth;
    bool single_pass;
    bool quoting; /* Between \Q and \E. */
    struct re2_translation result;
};

static inline bool re2_sees(const struct re2_reader *reader, const char *text)
{
    return (size_t)(reader->end - reader->at) >= strlen(text) && memcmp(reader->at, text, strlen(text)) == 0;
}

static inline bool re2_take(struct re2_reader *reader, const char *text)
{
    bool seen = re2_sees(reader, text);
    reader->at += seen ? strlen(text) : 0;
    return seen;
}

/* Only the first problem is kept. */
void re2_invalid(struct re2_reader *reader, const char *problem);
void re2_unsupported(struct re2_reader *reader, const char *what);
/* Translates what matches one code point: a literal, an escape or a class. */
void re2_character(struct re2_reader *reader);

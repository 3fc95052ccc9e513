#include "base/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"

enum {
    LONGEST_COMPARED = 64,
    MOST_LISTED = 6
};

int name_index(const char *word, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (string_equals(names[i], word))
            return i;
    return -1;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many insertions, deletions, replacements and swaps of adjacent letters turn one into the other, case aside. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t n_a = strnlen(a, LONGEST_COMPARED), n_b = strnlen(b, LONGEST_COMPARED);
    uint8_t edits[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = { 0 };
    for (size_t i = 0; i <= n_a; i++) {
        for (size_t j = 0; j <= n_b; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = MIN(best, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[n_a][n_b];
}

/* NULL only if there are no names. */
static const char *suggest_nearest(const char *word, const char *const *names)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (; *names; names++) {
        size_t distance = edit_distance(word, *names);
        if (distance < least) {
            least = distance;
            nearest = *names;
        }
    }
    return nearest;
}

const char *suggest_near_miss(const char *word, const char *const *names)
{
    const char *nearest = suggest_nearest(word, names);
    if (!nearest)
        return NULL;
    size_t length = strlen(nearest), allowed = length <= 4 ? 1 : length < 16 ? 2 : 3;
    return edit_distance(word, nearest) <= allowed ? nearest : NULL;
}

struct suggestion suggest(const char *word, const char *const *names)
{
    cleanup_text struct text all = { 0 };
    size_t count = 0;
    for (; names[count]; count++)
        text_join(&all, ", ", names[count]);

    struct suggestion phrase = { "none is expected here" };
    const char *near_miss = suggest_near_miss(word, names);
    if (near_miss)
        snprintf(phrase.text, sizeof(phrase.text), "did you mean \"%s\"?", near_miss);
    else if (count > MOST_LISTED)
        snprintf(phrase.text, sizeof(phrase.text), "the nearest valid name is \"%s\"", suggest_nearest(word, names));
    else if (count > 0)
        snprintf(phrase.text, sizeof(phrase.text), "expected %s%s", count > 1 ? "one of " : "", text_string(&all));
    return phrase;
}

/* text.h: a growing string or byte buffer, and small helpers for C strings. A zeroed struct is empty. */
#pragma once
#include <string.h>

#include "base/alloc.h"

struct text {
    char *bytes; /* NUL-terminated once anything has been added. */
    size_t length;
    size_t capacity;
};

#define cleanup_text cleanup(text_free)

void text_add_bytes(struct text *text, const void *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds `separator` first unless the text is empty. */
void text_join(struct text *text, const char *separator, const char *string);
/* Adds JSON, with a \u escape for each byte that is not UTF-8 and each character that a terminal or YAML would obey. */
void text_add_printable(struct text *text, const char *json);
/* For a message, a log line or YAML: in double quotes, and escaped so that it is one line whatever its bytes. */
void text_add_quoted(struct text *text, const char *string);
/* Percent-encoded, for one segment of a URL's path or one query value. */
void text_add_url_part(struct text *text, const char *string);

void text_clear(struct text *text);
/* The caller frees the result; the text is left empty. */
char *text_take(struct text *text);
void text_free(struct text *text);

static inline const char *text_string(const struct text *text)
{
    return text->bytes ? text->bytes : "";
}

/* NULL equals only NULL. */
static inline bool string_equals(const char *a, const char *b)
{
    return a == b || (a && b && *a == *b && strcmp(a, b) == 0);
}

static inline bool string_is_empty(const char *string)
{
    return !string || !*string;
}

static inline const char *string_or(const char *string, const char *fallback)
{
    return string_is_empty(string) ? fallback : string;
}

static inline bool string_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool string_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), n_suffix = strlen(suffix);
    return length >= n_suffix && strcmp(string + length - n_suffix, suffix) == 0;
}

/* The string's length, or that of its longest start within `most` bytes that does not split a UTF-8 character. */
size_t string_cut_length(const char *string, size_t most);
/* For qsort() over an array of strings. */
int string_compare_indirect(const void *a, const void *b);
/* True if the whole string is a decimal int64, with an optional sign. */
bool string_to_int64(const char *string, int64_t *value);

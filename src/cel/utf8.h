/* utf8.h: strings by code point. */
#pragma once
#include "base/alloc.h"

enum {
    UTF8_LONGEST = 4
};

static inline bool utf8_encodes(int64_t code)
{
    return code >= 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

/* Reads one code point and moves past it. A malformed byte gives -1. */
int32_t utf8_next(const char **text, const char *end);
/* Returns the number of bytes written. */
size_t utf8_put(char *out, int32_t code);
/* The length of the longest well-formed prefix. */
size_t utf8_valid_length(const char *text, size_t length);
size_t utf8_count(const char *text, size_t length);
/* Where the code point at `index` starts; `length` if there is none. */
size_t utf8_offset(const char *text, size_t length, size_t index);
/* Reads exactly `count` digits of an escape and moves past them, or gives -1. */
int64_t utf8_escaped_code(const char **text, const char *end, size_t count, int base);

/* source.h: a stream's text, a piece at a time, as UTF-8 with no byte order marks and no ASCII control characters.
 * Both parsers read from it, since yajl takes only UTF-8, and libyaml cannot say on which line a bad byte is. */
#pragma once
#include <stdio.h>

#include "base/text.h"
#include "document/document.h"
#include "document/pod_logs.h"

enum encoding {
    ENCODING_UNKNOWN,
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG
};

/* Set `stream` and zero the rest. The caller closes the stream. */
struct source {
    FILE *stream;
    size_t n_bytes; /* Read so far, logs aside. Zero it to let another DOCUMENT_MOST_BYTES through. */
    struct text text;
    size_t n_taken; /* Of `text`. */

    struct error fault; /* Why reading stopped; empty if all is well. */
    int fault_line;

    enum encoding encoding;
    int n_lines; /* Complete ones, up to the end of `text`. */
    bool is_in_line;
    uint8_t partial[4]; /* A character whose other bytes have not been read. */
    size_t n_partial;
    struct pod_logs logs;
};

/* Drops what was taken, and adds text. False at the end of the stream, or if there is a fault. */
bool source_fill(struct source *source);
/* The line of a position in `text`, from 1. */
int source_line_at(const struct source *source, const char *position);
/* Sets the fault, at the end of `text` if `position` is NULL. Returns false. */
bool source_fail(struct source *source, const char *position, const char *cause);

#define SOURCE_CONTROL_CHARACTER "contains a control character; is this a text file?"

static inline char *source_rest(const struct source *source)
{
    return source->text.bytes + source->n_taken;
}

static inline size_t source_rest_length(const struct source *source)
{
    return source->text.length - source->n_taken;
}

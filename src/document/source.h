/* source.h: feeds libyaml from a stream, a piece at a time, as checked UTF-8. It decodes UTF-16, drops byte order
 * marks, and respells the corners of JSON that libyaml would refuse or misread. Lines keep their numbers. */
#pragma once
#include <stdio.h>

#include "base/text.h"
#include "document/document.h"

enum encoding {
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG
};

/* Set `stream` and `most_bytes` and zero the rest. The caller closes the stream. */
struct source {
    FILE *stream;
    size_t most_bytes;

    size_t n_bytes;
    int n_lines;        /* Complete ones. */
    struct error fault; /* Why reading stopped; empty if all is well. */
    char hint[80];      /* The first thing seen that often explains a syntax error, to add to one. */
    enum encoding encoding;
    int32_t previous; /* The last character read. */
    struct text ready;
    size_t n_delivered; /* Of `ready`. */

    struct {
        bool ruled_out; /* The input has shown that it is YAML, and now passes unchanged. */
        bool after_document;
        bool key_is_next;
        int dashes;
        int depth;
        bool is_object[DOCUMENT_DEEPEST + 1];
    } json;
};

/* A yaml_read_handler_t. */
int source_read(void *context, unsigned char *buffer, size_t size, size_t *n_read);
void source_free(struct source *source);

/* Lets another `most_bytes` through. */
static inline void source_start_piece(struct source *source)
{
    source->n_bytes = 1; /* Past where a byte order mark can be. */
}

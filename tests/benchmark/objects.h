/* objects.h: what the benchmarks in C share. */
#pragma once
#include <stdio.h>

#include "base/clock.h"
#include "snapshot/snapshot.h"

/* Of processor time. */
static inline double microseconds(void)
{
    return (double)clock_processor();
}

static inline struct object *PRINTF_LIKE(2, 3) make(enum kind kind, const char *format, ...)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(&arena, format, arguments);
    va_end(arguments);
    const struct value *documents = document_read_text(&arena, "benchmark", text, strlen(text), &err);
    struct object *object = documents ? object_from_value(kind, documents->items[0], &arena, &err) : NULL;
    if (!object) {
        fprintf(stderr, "%s\n", err.message);
        exit(EXIT_FAILURE);
    }
    return object;
}

/* alloc.h: allocation that aborts when memory runs out, and scope-bound cleanup. */
#pragma once
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define UNUSED __attribute__((unused))

#define cleanup(function) __attribute__((cleanup(function)))
#define cleanup_free cleanup(free_indirect)

/* Hands a pointer over and leaves NULL behind, so that its cleanup frees nothing. */
#define take_ptr(address)                          \
    ({                                             \
        __typeof__(*(address)) taken = *(address); \
        *(address) = NULL;                         \
        taken;                                     \
    })

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Grows an array from old_count to count elements; the new ones are zero. */
void *xgrow(void *items, size_t old_count, size_t count, size_t size) __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *xstrdup(const char *string);
char *xstrndup(const char *string, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0) __attribute__((returns_nonnull));

static inline void free_indirect(void *address)
{
    free(*(void **)address);
}

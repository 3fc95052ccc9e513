#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("berth: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xmalloc(size_t size)
{
    return or_abort(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return or_abort(calloc(count ? count : 1, size));
}

void *xreallocarray(void *items, size_t count, size_t size)
{
    return or_abort(reallocarray(items, count ? count : 1, size));
}

void *xgrow(void *items, size_t old_count, size_t count, size_t size)
{
    char *grown = xreallocarray(items, count, size);
    memset(grown + old_count * size, 0, (count - old_count) * size);
    return grown;
}

char *xstrdup(const char *string)
{
    return string ? or_abort(strdup(string)) : NULL;
}

char *xstrndup(const char *string, size_t length)
{
    return or_abort(strndup(string, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *string = NULL;
    return or_abort(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = xvasprintf(format, arguments);
    va_end(arguments);
    return string;
}

#include "base/error.h"

#include <stdio.h>

void error_format(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof(err->message), format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cleanup_free char *context = xvasprintf(format, arguments);
    va_end(arguments);
    struct error cause = *err;
    error_format(err, "%s: %s", context, cause.message);
}

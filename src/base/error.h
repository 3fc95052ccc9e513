/* error.h: a message that names the object and the cause, and gains context on its way up. */
#pragma once
#include "base/alloc.h"

struct error {
    char message[1024];
};

void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Both yield -1, in a way that the compiler can see. error_wrap() puts "context: " before the message. */
#define error_set(err, ...) (error_format((err), __VA_ARGS__), error_status())
#define error_wrap(err, ...) (error_prefix((err), __VA_ARGS__), error_status())

static inline int error_status(void)
{
    return -1;
}

/* terminal.h: reports for people. Whatever came from the input is printed without its control characters. */
#pragma once
#include <stdio.h>

#include "base/text.h"

enum tone {
    TONE_PLAIN,
    TONE_HEADING,
    TONE_GOOD,
    TONE_BAD,
    TONE_FAINT
};

/* In colour only on a terminal, and not if $NO_COLOR is set.  */
void say(FILE *out, enum tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
void say_line(FILE *out, enum tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
/* "1 node", "2 nodes" */
#define COUNT_FORMAT "%zu %s%s"
#define COUNT(number, noun) (size_t)(number), (noun), (number) == 1 ? "" : "s"

/* A counter on standard error, if that is a terminal and the work takes a while. */
void progress_reading(size_t n_objects);
void progress_scheduling(size_t n_attempts);
void progress_clear(void);

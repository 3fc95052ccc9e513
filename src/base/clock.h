/* clock.h: reading, printing and parsing time. The core never reads a clock; its driver hands it one. */
#pragma once
#include "base/alloc.h"

#define NEVER INT64_MAX
#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)

/* Instants and durations are microseconds in an int64_t. The steady clock never jumps, and counts suspension too. */
int64_t clock_steady(void);
int64_t clock_wall(void);
/* The processor time that this thread has used. */
int64_t clock_processor(void);

static inline double in_seconds(int64_t duration)
{
    return (double)duration / SECOND;
}

struct timestamp {
    char text[40];
};

/* RFC 3339 in UTC: whole seconds, or with six fractional digits as Kubernetes' MicroTime wants. */
struct timestamp timestamp_format(int64_t wall);
struct timestamp timestamp_format_micro(int64_t wall);
/* Reads RFC 3339, with any fraction and offset. */
bool timestamp_parse(const char *text, int64_t *wall);

/* Reads Go's spelling of a duration, such as "1m30s", "500ms" or "0". */
bool duration_parse(const char *text, int64_t *duration);
/* Spells a duration so that duration_parse() reads it back. */
struct timestamp duration_format(int64_t duration);

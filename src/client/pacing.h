/* pacing.h: how long to wait before trying again, and before exceeding a rate. It is handed its clock. */
#pragma once
#include "base/clock.h"

struct backoff {
    uint64_t random;
    unsigned failures; /* Set it to 0 after a success. */
};

#define BACKOFF_FIRST (200 * MILLISECOND)
/* Short enough to be working again within 10 s of a server's return. */
#define BACKOFF_CAP (4 * SECOND)
/* For what only a person can mend, such as a missing permission. It also bounds Retry-After. */
#define BACKOFF_SLOW_CAP (30 * SECOND)

/* Seeded from the clock and the process, so that replicas do not retry in step. */
struct backoff backoff_create(void);
/* Counts a failure. The wait is random in the upper half of a span that doubles from BACKOFF_FIRST to `cap`. */
int64_t backoff_next(struct backoff *backoff, int64_t cap);
/* What the server asked for, within bounds, and a little more at random. */
int64_t backoff_as_asked(struct backoff *backoff, int64_t retry_after);

/* A token bucket. A zeroed struct lets everything through. */
struct bucket {
    int64_t interval;  /* Between tokens. */
    int64_t allowance; /* How far ahead of that pace a burst may run. */
    int64_t due;       /* When the next request would go at that pace. */
};

/* A `qps` of 0 or less is no limit. */
struct bucket bucket_create(double qps, int burst);
/* How long until there is a token; 0 if there is one now. */
int64_t bucket_wait(const struct bucket *bucket, int64_t now);
void bucket_take(struct bucket *bucket, int64_t now);

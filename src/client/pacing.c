#include "client/pacing.h"

#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/hash.h"

struct backoff backoff_create(void)
{
    static uint64_t serial;
    return (struct backoff){ .random = hash_combine(hash_combine(clock_wall(), getpid()), serial++) };
}

int64_t backoff_next(struct backoff *backoff, int64_t cap)
{
    int64_t span = MIN(BACKOFF_FIRST << MIN(backoff->failures, 20), cap);
    backoff->failures++;
    return span / 2 + (int64_t)random_below(&backoff->random, span / 2);
}

int64_t backoff_as_asked(struct backoff *backoff, int64_t retry_after)
{
    return MIN(retry_after + (int64_t)random_below(&backoff->random, BACKOFF_FIRST), BACKOFF_SLOW_CAP);
}

struct bucket bucket_create(double qps, int burst)
{
    if (!(qps > 0))
        return (struct bucket){ 0 };
    int64_t interval = (int64_t)ceil(fmin(SECOND / qps, 60 * MINUTE));
    return (struct bucket){ .interval = interval, .allowance = interval * (MAX(burst, 1) - 1) };
}

int64_t bucket_wait(const struct bucket *bucket, int64_t now)
{
    return MAX(bucket->due - bucket->allowance - now, 0);
}

void bucket_take(struct bucket *bucket, int64_t now)
{
    bucket->due = MAX(bucket->due, now) + bucket->interval;
}

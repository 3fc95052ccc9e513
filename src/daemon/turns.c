#include "daemon/turns.h"

#include <sys/param.h>

#include "base/clock.h"

void turns_note(struct turns *turns, int64_t now, int64_t used)
{
    int64_t took = turns->used ? used - turns->used : 0, period = now / MINUTE;
    if (period != turns->period)
        *turns = (struct turns){ .period = period, .longest_before = period == turns->period + 1 ? turns->longest : 0 };
    turns->used = used;
    turns->longest = MAX(turns->longest, took);
}

int64_t turns_longest(const struct turns *turns)
{
    return MAX(turns->longest, turns->longest_before);
}

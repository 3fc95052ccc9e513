/* turns.h: how long the event loop has recently kept watches, the Lease and health checks waiting. */
#pragma once
#include <stdint.h>

/* A zeroed struct has seen no turn. */
struct turns {
    int64_t used;
    int64_t period;                  /* The minute of the steady clock that `longest` is for. */
    int64_t longest, longest_before; /* In that minute, and in the one before. */
};

/* Between two turns. `used` is the processor time so far. */
void turns_note(struct turns *turns, int64_t now, int64_t used);
/* Over the last one to two minutes, so that a scrape every minute misses none. */
int64_t turns_longest(const struct turns *turns);

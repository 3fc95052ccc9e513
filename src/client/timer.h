/* timer.h: libevent timers in microseconds. */
#pragma once
#include <event2/event.h>

#include "base/clock.h"

/* Replaces any earlier setting, that of timer_fire_soon() included. */
static inline void timer_set(struct event *timer, int64_t delay)
{
    event_add(timer, &(struct timeval){ .tv_sec = delay / SECOND, .tv_usec = delay % SECOND });
}

/* Fires in this turn of the loop, once the current callback has returned. */
static inline void timer_fire_soon(struct event *timer)
{
    event_active(timer, EV_TIMEOUT, 0);
}

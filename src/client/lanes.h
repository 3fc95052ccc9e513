/* lanes.h: which kind of write goes next. No I/O. */
#pragma once
#include "base/alloc.h"

enum lane {
    LANE_URGENT, /* Bindings, victims and other requests. */
    LANE_VERDICTS,
    LANE_STATUSES, /* Minor requests. One costs the server as much as several Bindings. */
    LANE_EVENTS,
    LANE_COUNT
};

enum {
    MAX_IN_FLIGHT = 32,      /* About what saturates an API server. */
    MAX_MINOR_IN_FLIGHT = 12 /* For each lesser lane, so that a Binding always finds a place. */
};

/* A zeroed struct is ready. */
struct lanes {
    bool ready[LANE_COUNT]; /* It has a write that its rate allows. */
    bool events_overdue;
    unsigned in_flight[LANE_COUNT];
    unsigned passed_over[LANE_COUNT]; /* Turns that went elsewhere while it was ready. */
};

/* Counts the write as in flight. LANE_COUNT if none should start now. */
enum lane lanes_choose(struct lanes *lanes);
/* How long replies may wait to be read, given the time that a write takes. */
int64_t lanes_slack(const struct lanes *lanes, int64_t round_trip);

#include "client/lanes.h"

#include <sys/param.h>

#include "base/clock.h"

#define SHORTEST_SLACK (MILLISECOND / 2)
#define LONGEST_SLACK (5 * MILLISECOND)

enum {
    BURST_IN_FLIGHT = 8, /* So many urgent writes at once are a burst, which statuses and events sit out. */
    VERDICT_PATIENCE = 7,
    STATUS_PATIENCE = 127
};

static unsigned total_in_flight(const struct lanes *lanes)
{
    unsigned total = 0;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        total += lanes->in_flight[lane];
    return total;
}

static bool can_start(const struct lanes *lanes, enum lane lane)
{
    return lanes->ready[lane] && (lane == LANE_URGENT || lanes->in_flight[lane] < MAX_MINOR_IN_FLIGHT);
}

static enum lane best_lane(const struct lanes *lanes)
{
    bool verdicts = can_start(lanes, LANE_VERDICTS), events = can_start(lanes, LANE_EVENTS);
    if (events && lanes->events_overdue && lanes->passed_over[LANE_EVENTS] > 0)
        return LANE_EVENTS;
    if (verdicts && lanes->passed_over[LANE_VERDICTS] >= VERDICT_PATIENCE)
        return LANE_VERDICTS;
    bool statuses = can_start(lanes, LANE_STATUSES);
    if (statuses && lanes->passed_over[LANE_STATUSES] >= STATUS_PATIENCE)
        return LANE_STATUSES;
    if (can_start(lanes, LANE_URGENT))
        return LANE_URGENT;
    if (verdicts)
        return LANE_VERDICTS;
    bool burst = lanes->in_flight[LANE_URGENT] >= BURST_IN_FLIGHT;
    if (statuses && !burst)
        return LANE_STATUSES;
    return events && (lanes->events_overdue || !burst) ? LANE_EVENTS : LANE_COUNT;
}

enum lane lanes_choose(struct lanes *lanes)
{
    enum lane chosen = total_in_flight(lanes) < MAX_IN_FLIGHT ? best_lane(lanes) : LANE_COUNT;
    if (chosen == LANE_COUNT)
        return chosen;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        lanes->passed_over[lane] = lane == chosen ? 0 : lanes->passed_over[lane] + lanes->ready[lane];
    lanes->in_flight[chosen]++;
    return chosen;
}

/* In an eighth of a round trip an eighth of the writes finish, and the rest keep the server busy. */
int64_t lanes_slack(const struct lanes *lanes, int64_t round_trip)
{
    int64_t slack = MIN(round_trip / 8, LONGEST_SLACK);
    return total_in_flight(lanes) >= MAX_MINOR_IN_FLIGHT && slack >= SHORTEST_SLACK ? slack : 0;
}

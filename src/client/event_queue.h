/* event_queue.h: the events that wait to be written, oldest first, with repeats folded into series. No I/O.
 * A zeroed struct is empty. */
#pragma once
#include "base/clock.h"
#include "base/map.h"
#include "client/event_record.h"

enum {
    EVENTS_OVERDUE_COUNT = 50000,
    EVENTS_MAX_WAITING = 100000,
    EVENTS_MAX_SERIES = 4096
};

/* From then on events alternate with Bindings, which gets the last of them out within a minute of its time. */
#define EVENTS_OVERDUE_AGE (25 * SECOND)
#define SERIES_IDLE_TIME (6 * MINUTE)
#define SERIES_REFRESH_TIME (30 * MINUTE)

struct event_queue {
    struct list waiting;
    struct list recent; /* Series, least recently seen first. */
    struct map series;
    int64_t last_stamp;
    uint64_t dropped;
};

void event_queue_add(struct event_queue *queue, const struct pod_event *event, int64_t now, int64_t wall);
/* Forgets idle series, and queues their final counts. */
void event_queue_sweep(struct event_queue *queue, int64_t now);
/* Whether events should stop waiting behind Bindings. */
bool event_queue_is_overdue(const struct event_queue *queue, int64_t now);

/* The oldest, or NULL. It is lent until event_queue_settle(). */
struct event_record *event_queue_take(struct event_queue *queue, int64_t now);
/* `status` is the server's last answer, or 0. Returns false if the event is lost. */
bool event_queue_settle(struct event_queue *queue, struct event_record *record, int status, int64_t now);

/* Nothing may be in flight. */
void event_queue_free(struct event_queue *queue);

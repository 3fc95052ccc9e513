#include "client/event_queue.h"

#include <sys/param.h>

static void enqueue(struct event_queue *queue, struct event_record *record, int64_t now)
{
    record->queued = now;
    list_append(&queue->waiting, &record->link);
    if (record->series)
        record->series->busy = true;
}

/* As upstream does, reports the first repeat at once, and later ones only now and then and at the end. */
static void review(struct event_queue *queue, struct series *series, int64_t now)
{
    if (series->busy)
        return;
    bool due = series->reported < 2 || !series->remembered || now - series->last_sent >= SERIES_REFRESH_TIME;
    if (due && series->count > series->reported && queue->waiting.count < EVENTS_MAX_WAITING)
        enqueue(queue, series->record, now);
    else if (!series->remembered)
        event_record_destroy(series->record);
}

static struct series *least_recent(const struct event_queue *queue)
{
    return list_first(&queue->recent, struct series, link);
}

static void forget(struct event_queue *queue, struct series *series, int64_t now)
{
    list_remove(&queue->recent, &series->link);
    map_drop(&queue->series, series->hash, series);
    series->remembered = false;
    review(queue, series, now);
}

static void count_occurrence(struct event_queue *queue, struct series *series, int64_t now, int64_t wall)
{
    series->count += series->count < INT32_MAX;
    series->last_seen = now;
    series->last_seen_wall = wall;
    list_append(&queue->recent, &series->link);
    review(queue, series, now);
}

static struct series *remember(struct event_queue *queue, struct event_record *record, int64_t now)
{
    if (queue->recent.count == EVENTS_MAX_SERIES)
        forget(queue, least_recent(queue), now);
    struct series *series = record->series = xmalloc(sizeof(*series));
    *series = (struct series){ .record = record, .hash = event_record_hash(record), .busy = true, .remembered = true };
    map_add(&queue->series, series->hash, series);
    return series;
}

static bool is_series_of(const void *series, const void *record)
{
    return event_record_repeats(((const struct series *)series)->record, record);
}

void event_queue_add(struct event_queue *queue, const struct pod_event *event, int64_t now, int64_t wall)
{
    queue->last_stamp = MAX(wall * 1000, queue->last_stamp + 1);
    struct event_record *record = event_record_create(event, queue->last_stamp);
    bool may_repeat = !record->bound; /* A pod is bound only once. */
    struct series *series =
        may_repeat ? map_find(&queue->series, event_record_hash(record), is_series_of, record) : NULL;
    if (series) {
        event_record_destroy(record);
        list_remove(&queue->recent, &series->link);
        count_occurrence(queue, series, now, wall);
    } else if (queue->waiting.count >= EVENTS_MAX_WAITING) {
        event_record_destroy(record);
        queue->dropped++;
    } else {
        enqueue(queue, record, now);
        if (may_repeat)
            count_occurrence(queue, remember(queue, record, now), now, wall);
    }
}

void event_queue_sweep(struct event_queue *queue, int64_t now)
{
    for (struct series *series; (series = least_recent(queue)) && now - series->last_seen >= SERIES_IDLE_TIME;)
        forget(queue, series, now);
}

static struct event_record *oldest(const struct event_queue *queue)
{
    return list_first(&queue->waiting, struct event_record, link);
}

bool event_queue_is_overdue(const struct event_queue *queue, int64_t now)
{
    const struct event_record *record = oldest(queue);
    return record && (now - record->queued >= EVENTS_OVERDUE_AGE || queue->waiting.count > EVENTS_OVERDUE_COUNT);
}

struct event_record *event_queue_take(struct event_queue *queue, int64_t now)
{
    struct event_record *record = oldest(queue);
    if (!record)
        return NULL;
    list_remove(&queue->waiting, &record->link);
    if (record->series) {
        record->series->reported = record->series->count;
        record->series->last_sent = now;
    }
    return record;
}

bool event_queue_settle(struct event_queue *queue, struct event_record *record, int status, int64_t now)
{
    struct series *series = record->series;
    if (series && series->exists && status == 404) { /* It has expired, and is created again. */
        series->exists = false;
        enqueue(queue, record, now);
        return true;
    }
    bool written = (status >= 200 && status < 300) || status == 409; /* An earlier try got through. */
    queue->dropped += !written;
    if (series) {
        series->exists |= written;
        series->busy = false;
        review(queue, series, now);
    } else {
        event_record_destroy(record);
    }
    return written;
}

void event_queue_free(struct event_queue *queue)
{
    list_for_each (struct event_record, record, &queue->waiting, link)
        if (!record->series || !record->series->remembered)
            event_record_destroy(record);
    list_for_each (struct series, series, &queue->recent, link)
        event_record_destroy(series->record);
    map_free(&queue->series);
    *queue = (struct event_queue){ 0 };
}

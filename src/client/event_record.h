/* event_record.h: an Event as it waits to be written, and the request that writes it. No I/O. */
#pragma once
#include "base/list.h"
#include "client/bodies.h"

/* What is remembered of an event that may repeat. */
struct series {
    struct link link;
    struct event_record *record;
    uint64_t hash;
    int32_t count;
    int32_t reported; /* The count that was last sent. */
    int64_t last_seen, last_seen_wall, last_sent;
    bool exists;     /* On the server. */
    bool busy;       /* Its record is waiting or in flight. */
    bool remembered; /* Repeats still find it. */
};

/* Tens of thousands wait in a burst, so it holds the pod's three strings and not the pod. */
struct event_record {
    struct link link;
    int64_t queued;
    int64_t stamp; /* Wall time in nanoseconds, which also makes the name unique. */
    struct series *series;
    const struct pod *related;
    const char *reason, *action;
    const char *reporter, *ns, *text; /* Atoms. `text` is the note, or the node if `bound`. */
    bool warning, bound;
    char strings[]; /* The pod's name, uid and version. */
};

struct event_record *event_record_create(const struct pod_event *event, int64_t stamp);
/* Frees its series too. */
void event_record_destroy(struct event_record *record);

/* Equal for records that repeat one another. */
uint64_t event_record_hash(const struct event_record *record);
bool event_record_repeats(const struct event_record *a, const struct event_record *b);

/* Creates the Event, or updates its series if it exists. */
struct write write_for_event(const struct event_record *record, const char *host);

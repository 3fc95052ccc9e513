/* state.h: the daemon's parts, for its own files. */
#pragma once
#include "base/version.h"
#include "client/arrivals.h"
#include "client/extender_calls.h"
#include "client/lease.h"
#include "daemon/mirror.h"
#include "daemon/server_version.h"
#include "daemon/serving/server.h"
#include "daemon/shadow.h"
#include "daemon/turns.h"

struct daemon {
    const struct config *config;
    struct event_base *loop;
    struct event *alarm, *signals[2];
    struct client *client;
    struct server_version *version_check;
    struct writer *writer;
    struct arrivals *arrivals;
    struct extender_calls *extenders;
    struct scheduler *scheduler;
    struct mirror *mirror; /* NULL until the first try for the lease has ended. */
    struct lease *lease;   /* NULL without an election. */
    struct server *server; /* NULL if it is turned off. */
    struct shadow *shadow; /* NULL without --shadow. */
    int64_t started;       /* Wall time. */
    int64_t last_decided, last_nap;
    struct turns turns;
    uint64_t objects_when_busy, objects_at_nap;
    bool has_synced;
    bool leads;             /* It has held the lease, or needs none. */
    bool finishes_events;   /* The lease is being handed back, and nothing but events is left to write. */
    int64_t stopping_since; /* 0 until a signal comes. */
    int64_t drained_since;  /* 0 until the last bind after it has ended. */
};

/* ---- leadership.c */

/* Starts the mirror, and the election if there is one. */
int leadership_start(struct daemon *daemon, struct error *err);
bool leadership_is_held(struct daemon *daemon);
bool leadership_is_lost(struct daemon *daemon);

/* ---- monitoring.c */

/* Starts the HTTPS server, if there is one. */
int monitoring_start(struct daemon *daemon, struct error *err);

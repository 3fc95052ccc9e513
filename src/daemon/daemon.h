/* daemon.h: joins the client and the core on one event loop. */
#pragma once
#include "config/config.h"

enum daemon_end {
    DAEMON_FAILED = -1, /* It could not start, and `err` says why. */
    DAEMON_STOPPED,     /* By SIGTERM or SIGINT, with the binds in flight finished. */
    DAEMON_LOST_LEASE
};

enum daemon_end daemon_run(const struct config *config, struct error *err);

/* daemon.h: joins the client and the core on one event loop. */
#pragma once
#include "config/config.h"

/* Schedules until SIGTERM or SIGINT, finishes the binds in flight and returns 0. -1 if it cannot start. */
int daemon_run(const struct config *config, struct error *err);

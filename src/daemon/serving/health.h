/* health.h: /healthz, /livez and /readyz, with kube-scheduler's checks and wording. No I/O. */
#pragma once
#include "daemon/serving/server.h"

/* Adds the body and returns the HTTP status; 0 if `path` is no health path. `query` may be NULL. */
int health_answer(const struct server_hooks *hooks, const char *path, const char *query, struct text *out);

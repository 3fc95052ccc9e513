/* arrivals.h: watches that show only the pending pods of some scheduler names, and are never decoded. They let the
 * daemon sleep through other traffic, and still wake at once for a pod of its own. */
#pragma once
#include <stdint.h>

#include "client/client.h"

struct arrivals;

/* It watches nothing yet. The caller destroys the result before the client. NULL on error. */
struct arrivals *arrivals_create(struct client *client, struct error *err);
void arrivals_destroy(struct arrivals *arrivals);
void arrivals_add_name(struct arrivals *arrivals, const char *scheduler_name);

/* Opens the watches that are not open, from the version of pods that the caller has seen. Returns whether
 * arrivals_await() can be relied on: all are open, and none has lately shown a pod, which may still be on its way. */
bool arrivals_prepare(struct arrivals *arrivals, const char *version);
/* Blocks the loop for that long, or until a pod arrives. */
void arrivals_await(const struct arrivals *arrivals, int64_t timeout);

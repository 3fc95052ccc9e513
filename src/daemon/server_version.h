/* server_version.h: keeps the scheduler told of the API server's version, and warns of an untested one. */
#pragma once
#include "client/client.h"
#include "framework/scheduler.h"

struct server_version;

/* Borrows both. */
struct server_version *server_version_follow(struct client *client, struct scheduler *scheduler);
/* Takes NULL. */
void server_version_destroy(struct server_version *check);

/* Call it in every turn. A server that comes back may have been upgraded, so it is asked again. */
void server_version_note_readiness(struct server_version *check);
/* The steady time until which decisions should wait for a first answer; 0 if they need not. */
int64_t server_version_awaited_until(const struct server_version *check);

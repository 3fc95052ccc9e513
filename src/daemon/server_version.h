/* server_version.h: asks the API server for its version in the background, and warns once if it is an untested one. */
#pragma once
#include "client/client.h"

struct server_version;

/* Borrows `client`. Nothing waits for the answer. */
struct server_version *server_version_check(struct client *client);
/* Takes NULL. */
void server_version_destroy(struct server_version *check);

/* credentials.h: keeps a user's token and certificate current, from files or from an exec plugin. */
#pragma once
#include "client/access.h"

struct credentials;

/* What to present to the server. Its strings may be NULL. */
struct identity {
    uint64_t generation; /* Changes whenever the rest may have. */
    char *headers;       /* Lines, each ending in a newline. */
    char *certificate, *key;
};

enum credentials_state {
    CREDENTIALS_READY,
    CREDENTIALS_PENDING, /* A plugin is at work: ask again shortly. */
    CREDENTIALS_FAILED
};

/* Borrows `user`. NULL on error. */
struct credentials *credentials_create(struct event_base *loop, const struct user *user, struct error *err);
void credentials_destroy(struct credentials *credentials);

/* Never blocks. *identity is borrowed until the next call here or the next turn of the loop. */
enum credentials_state credentials_get(struct credentials *credentials, int64_t now, const struct identity **identity,
                                       struct error *err);
bool credentials_plugin_is_running(const struct credentials *credentials);
/* The server answered 401 to that generation. */
void credentials_rejected(struct credentials *credentials, uint64_t generation);

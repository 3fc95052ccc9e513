/* client_parts.h: what a client lends to the modules that talk through it. */
#pragma once
#include "client/http.h"

struct client {
    struct event_base *loop;
    struct arena arena;
    struct access access;
    struct credentials *credentials;
    struct http *http; /* Shared by watchers and the writer. */
    double qps;
    int burst;
    struct request_counts requests;
};

/* Connections of their own, with the same credentials, for requests that must never wait behind others. The caller
 * destroys the result before the client. NULL on error. */
struct http *client_create_http(struct client *client, struct error *err);

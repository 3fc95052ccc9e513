/* connections.h: accepts TLS connections for evhttp, and bounds their number, their age and what they may send.
 * Each carries one request, so no client holds a place by idling. */
#pragma once
#include "daemon/serving/tls.h"

struct connections;
struct event_base;
struct evhttp_request;

/* Takes over the listening socket and borrows `tls`. `on_request` must see to it that the request gets a reply. */
struct connections *connections_create(struct event_base *loop, int listening, struct tls *tls,
                                       void (*on_request)(struct evhttp_request *request, void *context),
                                       void *context);
/* Every request must have had its reply. Takes NULL. */
void connections_destroy(struct connections *connections);

/* NULL if the client has gone. */
SSL *connection_session(struct evhttp_request *request);

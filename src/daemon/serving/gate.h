/* gate.h: delegated authentication and authorisation. Whatever cannot be checked is refused. */
#pragma once
#include "client/client.h"
#include "config/config.h"

struct evhttp_request;
struct gate;

/* Borrows `config` and `client`. `admit` gets the requests that pass. NULL on error. */
struct gate *gate_create(struct event_base *loop, const struct serving_config *config, struct client *client,
                         void (*admit)(struct evhttp_request *request, void *context), void *context,
                         struct error *err);
/* Refuses the requests that still wait. Takes NULL. */
void gate_destroy(struct gate *gate);

/* Admits the request or replies to it, now or later. */
void gate_check(struct gate *gate, struct evhttp_request *request);

/* Whether a comma-separated list has the path. An entry that ends in * is a prefix. */
bool path_is_listed(const char *list, const char *path);
/* As sent, not decoded: the gate and the routes must see the same. Never NULL. */
const char *request_path(const struct evhttp_request *request);

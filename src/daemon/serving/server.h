/* server.h: the HTTPS server for health, metrics and the effective configuration. It runs on the daemon's loop. */
#pragma once
#include "base/error.h"
#include "base/text.h"
#include "client/client.h"
#include "config/config.h"

struct event_base;
struct server;

/* What the server asks of the daemon. None may block. */
struct server_hooks {
    void (*write_metrics)(void *context, struct text *out);
    void (*write_config)(void *context, struct text *out);
    bool (*is_synced)(void *context);
    bool (*is_stopping)(void *context);
    bool (*lease_is_healthy)(void *context); /* Asked only if `elects`. */
    bool elects;
    void *context;
};

/* NULL on error. The hooks are copied; `config` and `client` must outlive the server. */
struct server *server_create(struct event_base *loop, const struct serving_config *config, struct client *client,
                             const struct server_hooks *hooks, struct error *err);
/* Takes NULL. */
void server_destroy(struct server *server);

/* Adds the body of /configz: the effective configuration as JSON, without key material. */
void server_describe_config(const struct config *config, struct text *out);

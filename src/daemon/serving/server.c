#include "daemon/serving/server.h"

#include <errno.h>
#include <event2/http.h>

#include "base/log.h"
#include "client/http.h"
#include "daemon/serving/connections.h"
#include "daemon/serving/gate.h"
#include "daemon/serving/health.h"
#include "daemon/serving/listen.h"
#include "daemon/serving/reply.h"

#define MEDIA_METRICS "text/plain; version=0.0.4; charset=utf-8"

struct server {
    struct server_hooks hooks;
    struct tls *tls;
    struct gate *gate;
    struct connections *connections; /* NULL if Berth goes on without a port. */
};

static void route(struct evhttp_request *request, void *context)
{
    const struct server_hooks *hooks = &((struct server *)context)->hooks;
    const char *path = request_path(request);
    cleanup_text struct text body = { 0 };
    int status = health_answer(hooks, path, evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)), &body);
    if (status) {
        reply_send(request, status, MEDIA_TEXT, text_string(&body));
    } else if (string_equals(path, "/metrics")) {
        hooks->write_metrics(hooks->context, &body);
        reply_send(request, HTTP_OK, MEDIA_METRICS, text_string(&body));
    } else if (string_equals(path, "/configz")) {
        hooks->write_config(hooks->context, &body);
        reply_send(request, HTTP_OK, MEDIA_JSON, text_string(&body));
    } else {
        reply_send(request, HTTP_NOTFOUND, MEDIA_TEXT, "404 page not found\n");
    }
}

static void on_request(struct evhttp_request *request, void *context)
{
    gate_check(((struct server *)context)->gate, request);
}

static int start(struct server *server, struct event_base *loop, const struct serving_config *config,
                 struct client *client, struct error *err)
{
    server->tls = tls_create(config, err);
    server->gate = server->tls ? gate_create(loop, config, client, route, server, err) : NULL;
    if (!server->gate)
        return -1;
    int listening = listen_on(config->address, config->port);
    if (listening >= 0) {
        server->connections = connections_create(loop, listening, server->tls, on_request, server);
        log_info("Serving HTTPS", LOG_TEXT("address", config->address), LOG_NUMBER("port", config->port));
        return 0;
    }
    if (errno != EADDRINUSE || config->port_given || client_is_in_cluster(client))
        return error_set(err, "cannot listen on %s port %d: %s; see --secure-port and --bind-address", config->address,
                         config->port, strerror(errno));
    log_warning("The port is taken, so health and metrics are not served; see --secure-port",
                LOG_NUMBER("port", config->port));
    gate_destroy(take_ptr(&server->gate));
    return 0;
}

struct server *server_create(struct event_base *loop, const struct serving_config *config, struct client *client,
                             const struct server_hooks *hooks, struct error *err)
{
    struct server *server = xmalloc(sizeof(*server));
    *server = (struct server){ .hooks = *hooks };
    if (start(server, loop, config, client, err) == 0)
        return server;
    server_destroy(server);
    return NULL;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    gate_destroy(server->gate);
    connections_destroy(server->connections);
    tls_destroy(server->tls);
    free(server);
}

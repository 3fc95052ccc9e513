#include "client/client.h"

#include "base/log.h"
#include "base/text.h"
#include "client/client_parts.h"

struct client *client_create(struct event_base *loop, const struct client_options *options, struct error *err)
{
    struct client *client = xmalloc(sizeof(*client));
    *client = (struct client){ .loop = loop, .qps = options->qps, .burst = options->burst };
    if (access_load(&client->access, options, &client->arena, err) == 0)
        client->credentials = credentials_create(loop, &client->access.user, err);
    if (client->credentials)
        client->http = client_create_http(client, err);
    if (!client->http) {
        client_destroy(client);
        return NULL;
    }
    if (options->is_command)
        http_act_as_command(client->http);
    if (client->access.endpoint.insecure)
        log_warning("The server's certificate is not verified", LOG_TEXT("server", client_server(client)));
    return client;
}

void client_destroy(struct client *client)
{
    if (!client)
        return;
    http_destroy(client->http);
    credentials_destroy(client->credentials);
    vec_free(&client->requests.items);
    arena_free(&client->arena);
    free(client);
}

struct http *client_create_http(struct client *client, struct error *err)
{
    struct http *http = http_create(client->loop, &client->access.endpoint, client->credentials, err);
    if (http)
        http_count_into(http, &client->requests);
    return http;
}

const char *client_server(const struct client *client)
{
    return client->access.endpoint.url;
}

const char *client_namespace(const struct client *client)
{
    return string_or(client->access.ns, "default");
}

bool client_is_in_cluster(const struct client *client)
{
    return client->access.in_cluster;
}

bool client_is_logging_in(const struct client *client)
{
    return credentials_plugin_is_running(client->credentials);
}

void client_write_metrics(const struct client *client, struct text *out)
{
    request_counts_write(&client->requests, client_server(client), out);
}

/* version.h: asking the API server which Kubernetes it is. */
#pragma once
#include "client/client.h"
#include "client/http.h"

struct kubernetes_version {
    int major, minor;
};

struct http_call *version_ask(struct client *client, int64_t timeout,
                              void (*on_done)(void *context, const struct http_response *response), void *context);
/* False unless the response names a version. */
bool version_from_response(const struct http_response *response, struct kubernetes_version *version);

/* Any later major version is newer than every 1.x. */
static inline int version_as_minor(struct kubernetes_version version)
{
    return version.major > 1 ? INT16_MAX : version.minor;
}

/* endpoint.h: checks a server's address, and tells libcurl how to reach that server. */
#pragma once
#include <curl/curl.h>

#include "client/access.h"

/* The URL with a scheme and no final slash. NULL on error, whose message does not quote it. */
const char *endpoint_parse_url(const char *url, struct arena *arena, struct error *err);
bool endpoint_is_secure(const struct endpoint *endpoint);

/* An endpoint in libcurl's terms. It lives in an arena, and borrows the endpoint. */
struct route {
    const char *base_url;    /* Paths are appended to this. Its host is the name that TLS verifies. */
    const char *host_header; /* NULL unless that name is not the server's own. */
    struct curl_slist *connect_to;
    const char *proxy; /* Empty for none. It may hold a password. */
};

int route_init(struct route *route, const struct endpoint *endpoint, struct arena *arena, struct error *err);
/* The route must outlive the handle. */
void route_apply(const struct route *route, CURL *easy);

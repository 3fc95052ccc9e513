#include "client/endpoint.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/text.h"
#include "client/proxy.h"

enum {
    CONNECT_TIMEOUT_SECONDS = 8,
    /* A peer that has vanished is noticed after 5 + 3 * 3 seconds. */
    PROBE_AFTER_SECONDS = 5,
    PROBE_EVERY_SECONDS = 3,
    PROBE_COUNT = 3,
    IDLE_CONNECTION_SECONDS = 60, /* The API server hangs up after 90. */
};

static void release_url(const void *url)
{
    curl_url_cleanup((CURLU *)url);
}

static CURLU *split_url(const char *text, struct arena *arena, struct error *err)
{
    CURLU *url = curl_url();
    arena_defer(arena, release_url, url);
    CURLUcode code = curl_url_set(url, CURLUPART_URL, text, CURLU_DEFAULT_SCHEME | CURLU_NON_SUPPORT_SCHEME);
    if (code == CURLUE_OK)
        return url;
    error_format(err, "is not a URL: %s", curl_url_strerror(code));
    return NULL;
}

static char *url_part(CURLU *url, CURLUPart which, unsigned flags, struct arena *arena)
{
    char *part = NULL;
    curl_url_get(url, which, &part, flags);
    char *copy = arena_strdup(arena, part);
    curl_free(part);
    return copy;
}

static const char *without_final_slash(CURLU *url, struct arena *arena)
{
    char *whole = url_part(url, CURLUPART_URL, 0, arena);
    for (size_t length = whole ? strlen(whole) : 0; length > 0 && whole[length - 1] == '/'; length--)
        whole[length - 1] = '\0';
    return whole;
}

static bool has_web_scheme(CURLU *url, struct arena *arena)
{
    const char *scheme = url_part(url, CURLUPART_SCHEME, 0, arena);
    return string_equals(scheme, "https") || string_equals(scheme, "http");
}

const char *endpoint_parse_url(const char *url, struct arena *arena, struct error *err)
{
    CURLU *parts = split_url(url, arena, err);
    if (!parts)
        return NULL;
    if (!has_web_scheme(parts, arena))
        error_format(err, "must start with https:// or http://");
    else if (url_part(parts, CURLUPART_USER, 0, arena) || strpbrk(url, "?#"))
        error_format(err, "must not hold a user name, password, query or fragment");
    else
        return without_final_slash(parts, arena);
    return NULL;
}

bool endpoint_is_secure(const struct endpoint *endpoint)
{
    return string_starts_with(endpoint->url, "https://");
}

int route_init(struct route *route, const struct endpoint *endpoint, struct arena *arena, struct error *err)
{
    CURLU *url = split_url(endpoint->url, arena, err);
    const char *host = url ? url_part(url, CURLUPART_HOST, 0, arena) : NULL;
    if (!host)
        return error_set(err, "the server's address is not a URL");
    const char *port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT, arena);
    *route = (struct route){ .base_url = endpoint->url, .proxy = endpoint->proxy_url };
    if (!route->proxy)
        route->proxy = proxy_from_environment(endpoint_is_secure(endpoint), host, port, arena, err);
    if (!route->proxy)
        return -1;
    const char *name = endpoint->tls_server_name;
    if (!name || !endpoint_is_secure(endpoint))
        return 0;

    /* libcurl verifies the URL's host, so the name goes there and the connection is diverted. */
    const char *url_host = strchr(name, ':') ? arena_printf(arena, "[%s]", name) : name;
    if (curl_url_set(url, CURLUPART_HOST, url_host, 0) != CURLUE_OK)
        return error_set(err, "tls-server-name \"%s\" is not a host name", name);
    route->base_url = without_final_slash(url, arena);
    route->host_header = arena_printf(arena, "Host: %s:%s", host, port);
    route->connect_to = arena_new(arena, struct curl_slist);
    route->connect_to->data = arena_printf(arena, "::%s:%s", host, port);
    return 0;
}

static int tune_socket(UNUSED void *context, curl_socket_t fd, UNUSED curlsocktype purpose)
{
    const int probes = PROBE_COUNT;
    const int unacknowledged_ms = (PROBE_AFTER_SECONDS + PROBE_COUNT * PROBE_EVERY_SECONDS) * 1000;
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof(probes));
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &unacknowledged_ms, sizeof(unacknowledged_ms));
    return CURL_SOCKOPT_OK;
}

void route_apply(const struct route *route, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_PROXY, route->proxy);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, ""); /* With both set, libcurl reads no variable. */
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, route->connect_to);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)IDLE_CONNECTION_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)PROBE_AFTER_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)PROBE_EVERY_SECONDS);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, tune_socket);
}

/* proxy.h: which proxy leads to a server. The rules are Go's, and so kubectl's, which differ from libcurl's. A proxy's
 * URL may hold a password, so no message quotes it. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

/* The URL as libcurl should get it. NULL on error. */
const char *proxy_parse(const char *url, struct arena *arena, struct error *err);

/* Whether a list such as $NO_PROXY exempts the server. Loopback is always exempt. `host` is as in a URL. */
bool proxy_is_bypassed(const char *no_proxy, const char *host, const char *port);

/* What proxy_parse() makes of the variable that applies to the server, or "" to connect directly. NULL on error. */
const char *proxy_from_environment(bool secure, const char *host, const char *port, struct arena *arena,
                                   struct error *err);

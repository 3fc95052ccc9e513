#include "client/version.h"

#include <ctype.h>
#include <sys/param.h>

#include "client/client_parts.h"
#include "document/json_build.h"

struct http_call *version_ask(struct client *client, int64_t timeout,
                              void (*on_done)(void *context, const struct http_response *response), void *context)
{
    return http_start(client->http, &(struct http_request){ .method = "GET",
                                                            .path = "/version",
                                                            .accept = MEDIA_JSON,
                                                            .timeout = timeout,
                                                            .on_done = on_done,
                                                            .context = context });
}

/* Managed clusters add a suffix, as in "34+". -1 if the field starts with no number. */
static int leading_number(const json_object *version, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(version, key));
    return text && isdigit((unsigned char)*text) ? (int)MIN(strtol(text, NULL, 10), INT16_MAX) : -1;
}

bool version_from_response(const struct http_response *response, struct kubernetes_version *version)
{
    json_object *body = response->status == 200 ? json_tokener_parse(response->body) : NULL;
    *version = (struct kubernetes_version){ leading_number(body, "major"), leading_number(body, "minor") };
    json_object_put(body);
    return version->major >= 0 && version->minor >= 0;
}

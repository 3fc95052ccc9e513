#include "daemon/server_version.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/log.h"
#include "client/client_parts.h"
#include "client/timer.h"
#include "document/json_build.h"

#define OLDEST_TESTED_MINOR 29
#define NEWEST_TESTED_MINOR 34
#define REQUEST_TIMEOUT (30 * SECOND)
#define FIRST_PAUSE (250 * MILLISECOND)
#define LONGEST_PAUSE (5 * MINUTE)

struct server_version {
    struct http *http;
    struct http_call *call;
    struct event *next_try;
    int64_t pause;
};

/* Managed clusters add a suffix, as in "34+". -1 if the field starts with no number. */
static long leading_number(const json_object *version, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(version, key));
    return text && isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : -1;
}

/* False if the body names no version. */
static bool judge(const char *body)
{
    json_object *version = json_tokener_parse(body);
    long major = leading_number(version, "major"), minor = leading_number(version, "minor");
    json_object_put(version);
    if (major < 0 || minor < 0)
        return false;
    if (major != 1 || minor < OLDEST_TESTED_MINOR || minor > NEWEST_TESTED_MINOR) {
        cleanup_free char *found = xasprintf("%ld.%ld", major, minor);
        cleanup_free char *tested = xasprintf("1.%d to 1.%d", OLDEST_TESTED_MINOR, NEWEST_TESTED_MINOR);
        log_warning("Berth is untested on this Kubernetes version", LOG_TEXT("serverVersion", found),
                    LOG_TEXT("tested", tested));
    }
    return true;
}

/* A failure is only a detail here: if the server is out of reach, the watchers say so. */
static void on_answer(void *context, const struct http_response *response)
{
    struct server_version *check = context;
    check->call = NULL;
    if (response->status == 200 && judge(response->body))
        return;
    log_detail(2, "Cannot read the server's version", LOG_NUMBER("status", response->status),
               LOG_TEXT("err", string_or(response->failure, "the reply names no version")));
    timer_set(check->next_try, MAX(check->pause, MIN(response->retry_after, LONGEST_PAUSE)));
    check->pause = MIN(2 * check->pause, LONGEST_PAUSE);
}

static void ask(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct server_version *check = context;
    check->call = http_start(check->http, &(struct http_request){ .method = "GET",
                                                                  .path = "/version",
                                                                  .accept = MEDIA_JSON,
                                                                  .timeout = REQUEST_TIMEOUT,
                                                                  .on_done = on_answer,
                                                                  .context = check });
}

struct server_version *server_version_check(struct client *client)
{
    struct server_version *check = xmalloc(sizeof(*check));
    *check = (struct server_version){ .http = client->http,
                                      .next_try = evtimer_new(client->loop, ask, check),
                                      .pause = FIRST_PAUSE };
    timer_fire_soon(check->next_try);
    return check;
}

void server_version_destroy(struct server_version *check)
{
    if (!check)
        return;
    http_abort(check->call);
    event_free(check->next_try);
    free(check);
}

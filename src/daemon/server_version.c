#include "daemon/server_version.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "client/client_parts.h"
#include "client/timer.h"
#include "client/version.h"

#define OLDEST_KNOWN_MINOR 29
#define NEWEST_KNOWN_MINOR 37
#define REQUEST_TIMEOUT (30 * SECOND)
#define FIRST_PAUSE (250 * MILLISECOND)
#define LONGEST_PAUSE (5 * MINUTE)
#define POLL_INTERVAL (30 * SECOND)
/* How long pods wait for the version, once all else is known. */
#define LONGEST_WAIT (2 * SECOND)

struct server_version {
    struct client *client;
    struct scheduler *scheduler;
    struct http_call *call;
    struct event *next_try;
    int64_t pause;
    int64_t first_ready; /* 0 until the scheduler has been ready. */
    bool is_ready, is_known;
    struct kubernetes_version version;
};

static void adopt(struct server_version *check, struct kubernetes_version version)
{
    if (check->is_known && version.major == check->version.major && version.minor == check->version.minor)
        return;
    check->is_known = true;
    check->version = version;
    scheduler_follow_version(check->scheduler, version_as_minor(version));
    cleanup_free char *found = xasprintf("%d.%d", version.major, version.minor);
    if (version.major == 1 && version.minor >= OLDEST_KNOWN_MINOR && version.minor <= NEWEST_KNOWN_MINOR) {
        log_info("Read the server's version", LOG_TEXT("serverVersion", found));
        return;
    }
    cleanup_free char *known = xasprintf("1.%d to 1.%d", OLDEST_KNOWN_MINOR, NEWEST_KNOWN_MINOR);
    log_warning("Berth is untested on this Kubernetes version", LOG_TEXT("serverVersion", found),
                LOG_TEXT("tested", known));
}

/* A failure is only a detail here: if the server is out of reach, the watchers say so. */
static void on_answer(void *context, const struct http_response *response)
{
    struct server_version *check = context;
    struct kubernetes_version version;
    check->call = NULL;
    if (version_from_response(response, &version)) {
        adopt(check, version);
        check->pause = FIRST_PAUSE;
        timer_set(check->next_try, POLL_INTERVAL);
        return;
    }
    log_detail(2, "Cannot read the server's version", LOG_NUMBER("status", response->status),
               LOG_TEXT("err", string_or(response->failure, "the reply names no version")));
    timer_set(check->next_try, MAX(check->pause, MIN(response->retry_after, LONGEST_PAUSE)));
    check->pause = MIN(2 * check->pause, LONGEST_PAUSE);
}

static void ask(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct server_version *check = context;
    check->call = version_ask(check->client, REQUEST_TIMEOUT, on_answer, check);
}

struct server_version *server_version_follow(struct client *client, struct scheduler *scheduler)
{
    struct server_version *check = xmalloc(sizeof(*check));
    *check = (struct server_version){ .client = client,
                                      .scheduler = scheduler,
                                      .next_try = evtimer_new(client->loop, ask, check),
                                      .pause = FIRST_PAUSE };
    timer_fire_soon(check->next_try);
    return check;
}

void server_version_note_readiness(struct server_version *check)
{
    bool was_ready = check->is_ready;
    check->is_ready = scheduler_is_ready(check->scheduler);
    if (was_ready || !check->is_ready)
        return;
    if (!check->call && (check->first_ready || !check->is_known))
        timer_set(check->next_try, 0);
    check->first_ready = check->first_ready ? check->first_ready : clock_steady();
}

int64_t server_version_awaited_until(const struct server_version *check)
{
    if (check->is_known || !check->first_ready)
        return 0;
    return clock_steady() < check->first_ready + LONGEST_WAIT ? check->first_ready + LONGEST_WAIT : 0;
}

void server_version_destroy(struct server_version *check)
{
    if (!check)
        return;
    http_abort(check->call);
    event_free(check->next_try);
    free(check);
}

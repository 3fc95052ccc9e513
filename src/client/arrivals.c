#include "client/arrivals.h"

#include "base/clock.h"
#include "base/list.h"
#include "client/client_parts.h"

#define WATCH_SECONDS 300
#define WATCH_GRACE (10 * SECOND)
#define REOPEN_PAUSE (5 * SECOND)
/* How far the watch of all pods may lag behind these. */
#define LONGEST_LAG SECOND

enum {
    MAX_BYTES = 256 << 10 /* Then a watch is dropped, so that the server does not send a whole burst twice. */
};

struct narrow_watch {
    struct link link;
    struct arrivals *arrivals;
    const char *selector;
    struct http_call *call;
    bool is_open;
    size_t n_bytes;
    int64_t not_before;
};

struct arrivals {
    struct arena arena;
    struct http *http;
    struct list watches;
    int64_t awake_until;
};

static void on_open(void *context, UNUSED const char *content_type)
{
    ((struct narrow_watch *)context)->is_open = true;
}

static void on_done(void *context, UNUSED const struct http_response *response)
{
    struct narrow_watch *watch = context;
    watch->call = NULL;
    watch->is_open = false;
}

static void on_data(void *context, UNUSED const char *bytes, size_t length)
{
    struct narrow_watch *watch = context;
    watch->arrivals->awake_until = clock_steady() + LONGEST_LAG;
    watch->n_bytes += length;
    if (watch->n_bytes > MAX_BYTES) {
        http_abort(watch->call);
        on_done(watch, NULL);
    }
}

static void open_watch(struct narrow_watch *watch, const char *version)
{
    cleanup_text struct text path = { 0 };
    text_printf(&path, "/api/v1/pods?watch=true&timeoutSeconds=%d&resourceVersion=", WATCH_SECONDS);
    text_add_url_part(&path, version);
    text_add(&path, "&fieldSelector=");
    text_add_url_part(&path, watch->selector);
    const struct http_request request = { .method = "GET",
                                          .path = path.bytes,
                                          .accept = MEDIA_PROTOBUF_OR_JSON,
                                          .timeout = WATCH_SECONDS * SECOND + WATCH_GRACE,
                                          .on_open = on_open,
                                          .on_data = on_data,
                                          .on_done = on_done,
                                          .context = watch };
    watch->n_bytes = 0;
    watch->not_before = clock_steady() + REOPEN_PAUSE;
    watch->call = http_start(watch->arrivals->http, &request);
}

struct arrivals *arrivals_create(struct client *client, struct error *err)
{
    struct http *http = client_create_http(client, err);
    if (!http)
        return NULL;
    struct arrivals *arrivals = xcalloc(1, sizeof(*arrivals));
    arrivals->http = http;
    return arrivals;
}

void arrivals_destroy(struct arrivals *arrivals)
{
    if (!arrivals)
        return;
    http_destroy(arrivals->http);
    arena_free(&arrivals->arena);
    free(arrivals);
}

/* A field selector has no "or", so each name takes a watch. */
void arrivals_add_name(struct arrivals *arrivals, const char *scheduler_name)
{
    struct narrow_watch *watch = arena_new(&arrivals->arena, struct narrow_watch);
    watch->arrivals = arrivals;
    watch->selector = arena_printf(&arrivals->arena, "spec.nodeName=,spec.schedulerName=%s", scheduler_name);
    list_append(&arrivals->watches, &watch->link);
}

bool arrivals_prepare(struct arrivals *arrivals, const char *version)
{
    int64_t now = clock_steady();
    bool is_reliable = now >= arrivals->awake_until;
    list_for_each (struct narrow_watch, watch, &arrivals->watches, link) {
        if (!watch->call && now >= watch->not_before && !string_is_empty(version))
            open_watch(watch, version);
        is_reliable &= watch->is_open;
    }
    return is_reliable;
}

void arrivals_await(const struct arrivals *arrivals, int64_t timeout)
{
    http_await_input(arrivals->http, timeout);
}

#include "client/watcher.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/log.h"
#include "client/client_parts.h"
#include "client/decoder.h"
#include "client/discovery.h"
#include "client/pacing.h"
#include "client/timer.h"

#define PAGE_SIZE_QUERY "limit=500"
#define LIST_TIMEOUT (75 * SECOND) /* The server gives up after 60 s. */
#define DISCOVERY_TIMEOUT (2 * SECOND)
/* HTTP/1.1 has no ping, so watches are short: one that outlives its time shows that something on the way is stuck. */
#define WATCH_SECONDS 25
#define WATCH_JITTER_SECONDS 10
#define WATCH_GRACE (10 * SECOND)
#define RESUME_PATIENCE (2 * SECOND)
/* A watch that is behind and brings nothing for this long may never show its position, so a list takes its place. */
#define CATCH_UP_PATIENCE SECOND
/* TCP keep-alive finds a dead connection after no less silence than this. */
#define SUSPECT_SILENCE (5 * SECOND)
#define HEALTHY_AFTER SECOND
#define FRUITLESS_WATCHES_BEFORE_RELIST 3
/* A custom resource that is not served is asked for again after half of this at least, and all of it at most. */
#define ABSENCE_POLL (8 * SECOND)
/* A server that is starting may deny one for a moment, and its quotas must not lapse for that. */
#define DENIALS_BEFORE_ABSENCE 5

struct watcher {
    struct client *client;
    struct watch_handlers handlers;
    struct decoder decoder;
    struct http_call *call;
    struct event *next_request, *checkup;
    struct backoff backoff;
    struct log_limit warnings;
    struct error refusal; /* The last one, in the server's words. */

    unsigned api_version;  /* Of the kind's versions, the one in use. */
    unsigned n_unserved;   /* Versions that have just been found missing, one after another. */
    unsigned n_newer_seen; /* Newer versions that were asked about since the last watch began. */

    enum stream_type stream; /* Of the current request, or of the next. */
    struct text version, page, next_page;
    bool unpaged; /* The last list's pages expired before it was finished. */
    bool stale;
    bool probing;    /* The current request is a list of one object, taken only for the server's version. */
    uint64_t target; /* That version, which a stale watch must reach to be current; 0 if there is none yet. */
    bool lists_only;
    bool refused;       /* The last failure was one that only a person can mend. */
    bool skipped;       /* The current list has left out a malformed object. */
    bool second_chance; /* It replaces one that did. */
    int64_t opened;     /* When the current watch was accepted, or 0. */
    int64_t last_heard;
    int64_t listed; /* When the last list ended; 0 once that has excused a back-off. */
    bool advanced;
    int fruitless_watches;
    int denials_left; /* The 404s that a custom resource which has been served can still outlast. */
};

static void assign(struct text *text, const char *string)
{
    text_clear(text);
    text_add(text, string_or(string, ""));
}

static void stop(struct watcher *watcher)
{
    http_abort(take_ptr(&watcher->call));
    event_del(watcher->checkup);
    watcher->opened = 0;
}

static void need_list(struct watcher *watcher)
{
    watcher->stream = STREAM_LIST;
    watcher->fruitless_watches = 0;
    text_clear(&watcher->page);
}

static bool has_been_healthy(const struct watcher *watcher)
{
    return watcher->opened && (watcher->advanced || clock_steady() - watcher->opened >= HEALTHY_AFTER);
}

static void report_stale(struct watcher *watcher, int status, const char *message)
{
    watcher->stale = true;
    watcher->target = 0;
    watcher->handlers.on_stale(watcher->handlers.context, watcher->decoder.kind, status, message);
}

/* After an outage, a version that is too old shows that the server is back, so the list need not wait long. */
static bool has_outlived_its_list(struct watcher *watcher, int status)
{
    if (status != 410 || !watcher->listed || clock_steady() - watcher->listed < HEALTHY_AFTER)
        return false;
    watcher->listed = 0;
    return true;
}

static void fail(struct watcher *watcher, int status, int64_t retry_after, const char *message)
{
    bool lasting = status == 403 || status == 404;
    /* A server answers so for a moment as it starts, and the length of its outage must not count towards the slow cap.
     */
    if (has_been_healthy(watcher) || (lasting && !watcher->refused) || has_outlived_its_list(watcher, status))
        watcher->backoff.failures = 0;
    watcher->refused = lasting;
    watcher->n_unserved = 0;
    stop(watcher);
    int64_t delay = backoff_next(&watcher->backoff, lasting ? BACKOFF_SLOW_CAP : BACKOFF_CAP);
    if (retry_after > 0)
        delay = backoff_as_asked(&watcher->backoff, MAX(retry_after, delay));
    timer_set(watcher->next_request, delay);
    report_stale(watcher, status, message);
}

static void fail_and_relist(struct watcher *watcher, int status, int64_t retry_after, const char *message)
{
    need_list(watcher);
    fail(watcher, status, retry_after, message);
}

static void report_current(struct watcher *watcher)
{
    watcher->stale = false;
    watcher->handlers.on_current(watcher->handlers.context, watcher->decoder.kind);
}

/* The versions of one resource are numbers that only grow. 0 if this one is not. */
static uint64_t version_number(const char *version)
{
    char *end;
    uint64_t number = strtoull(version, &end, 10);
    return *end || number == UINT64_MAX ? 0 : number;
}

static void check_target(struct watcher *watcher)
{
    if (!watcher->stale || !watcher->opened)
        return;
    if (!watcher->target) { /* It went stale waiting. To ask any sooner would have added to the server's load. */
        stop(watcher);
        timer_fire_soon(watcher->next_request);
    } else if (version_number(watcher->version.bytes) >= watcher->target) {
        report_current(watcher);
    } else {
        timer_set(watcher->checkup, CATCH_UP_PATIENCE);
    }
}

static void on_checkup(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct watcher *watcher = context;
    if (watcher->opened && watcher->stale)
        watcher_relist(watcher);
    else if (!watcher->opened && !watcher->stale)
        report_stale(watcher, 0, "the server is slow to accept the watch");
}

static void on_malformed(struct watcher *watcher, const char *message)
{
    if (watcher->stream == STREAM_WATCH) { /* Only a list can show what the event said. */
        fail_and_relist(watcher, 0, 0, message);
        return;
    }
    watcher->skipped = true;
    if (log_limit_allows(&watcher->warnings, clock_steady()))
        log_warning("Skipping a malformed object", LOG_TEXT("resource", kind_title(watcher->decoder.kind)),
                    LOG_TEXT("error", message));
}

static void on_notice(void *context, const struct notice *notice)
{
    struct watcher *watcher = context;
    if (!watcher->call) /* The rest of a chunk, after the request was dropped. */
        return;
    if (watcher->probing) {
        if (notice->type == NOTICE_POSITION && notice->next_page)
            watcher->target = version_number(string_or(notice->version, ""));
        return;
    }
    if (notice->version && !string_equals(notice->version, watcher->version.bytes)) {
        assign(&watcher->version, notice->version);
        watcher->advanced = true;
    }
    switch (notice->type) {
    case NOTICE_PUT:
        ((struct object *)notice->object)->api_version = (uint8_t)watcher->api_version; /* It is not shared yet. */
        watcher->handlers.on_put(watcher->handlers.context, notice->object);
        break;
    case NOTICE_DELETE:
        watcher->handlers.on_delete(watcher->handlers.context, notice->object);
        break;
    case NOTICE_POSITION:
        assign(&watcher->next_page, notice->next_page);
        break;
    case NOTICE_FAILURE:
        if (notice->status != 429)
            need_list(watcher);
        fail(watcher, notice->status, notice->retry_after, notice->message);
        break;
    case NOTICE_MALFORMED:
        on_malformed(watcher, notice->message);
        break;
    }
}

static void on_open(void *context, const char *content_type)
{
    struct watcher *watcher = context;
    struct error err;
    enum stream_type stream = watcher->probing ? STREAM_LIST : watcher->stream;
    if (decoder_begin(&watcher->decoder, stream, content_type, &err) < 0) {
        fail_and_relist(watcher, 0, 0, err.message);
    } else if (stream == STREAM_WATCH) {
        watcher->opened = watcher->last_heard = clock_steady();
        watcher->advanced = false;
        check_target(watcher);
    } else if (!watcher->probing) {
        text_clear(&watcher->version);
        text_clear(&watcher->next_page);
        if (watcher->page.length > 0)
            return;
        watcher->skipped = false;
        watcher->handlers.on_list(watcher->handlers.context, watcher->decoder.kind);
    }
}

static void on_data(void *context, const char *bytes, size_t length)
{
    struct watcher *watcher = context;
    struct error err;
    watcher->last_heard = clock_steady();
    if (framer_feed(&watcher->decoder.framer, (struct span){ bytes, length }, &err) < 0 && watcher->call)
        fail_and_relist(watcher, 0, 0, err.message);
    check_target(watcher);
}

/* There is no target if the list had no more pages, and then a whole one is as cheap. A target behind the watch
 * means that the server was restored from a backup. */
static void on_probe_end(struct watcher *watcher)
{
    uint64_t reached = version_number(watcher->version.bytes);
    if (reached == 0 || watcher->target < reached)
        need_list(watcher);
    timer_fire_soon(watcher->next_request);
}

static void on_list_end(struct watcher *watcher)
{
    /* A skipped pod's room looks free, so the damage gets one chance to prove passing. */
    watcher->second_chance = watcher->skipped && watcher->decoder.kind == KIND_POD && !watcher->second_chance;
    if (watcher->second_chance) {
        fail_and_relist(watcher, 0, 0, "the list holds a malformed pod");
        return;
    }
    watcher->stream = STREAM_WATCH;
    watcher->listed = clock_steady();
    watcher->unpaged = watcher->refused = false;
    watcher->n_newer_seen = watcher->api_version; /* Servers of two releases may disagree, so not again at once. */
    watcher->n_unserved = 0;
    watcher->denials_left = DENIALS_BEFORE_ABSENCE - 1;
    timer_fire_soon(watcher->next_request);
    report_current(watcher);
}

static void on_page_end(struct watcher *watcher)
{
    struct error err;
    if (framer_finish(&watcher->decoder.framer, &err) < 0) {
        fail_and_relist(watcher, 0, 0, err.message);
    } else if (watcher->version.length == 0) {
        fail_and_relist(watcher, 0, 0, "the list has no resourceVersion");
    } else if (watcher->next_page.length == 0) {
        on_list_end(watcher);
    } else if (string_equals(watcher->next_page.bytes, watcher->page.bytes)) {
        fail_and_relist(watcher, 0, 0, "the list's pages repeat");
    } else {
        assign(&watcher->page, watcher->next_page.bytes);
        timer_fire_soon(watcher->next_request);
    }
}

static void on_watch_end(struct watcher *watcher, const struct http_response *response)
{
    if (response->timed_out) {
        fail(watcher, 0, 0, "the watch went silent");
    } else if (response->failure && clock_steady() - watcher->last_heard >= SUSPECT_SILENCE) {
        fail(watcher, 0, 0, response->failure);
    } else if (has_been_healthy(watcher)) {
        stop(watcher);
        watcher->backoff.failures = 0;
        watcher->fruitless_watches = 0;
        timer_fire_soon(watcher->next_request);
    } else {
        if (++watcher->fruitless_watches == FRUITLESS_WATCHES_BEFORE_RELIST)
            need_list(watcher);
        fail(watcher, 0, 0, string_or(response->failure, "the watch ended as soon as it began"));
    }
}

/* Whether the refusal says nothing about the version or the page that was asked for. */
static bool is_passing(int status)
{
    return status == 401 || status == 429 || status == 502 || status == 503;
}

/* A custom resource that is not served counts as an empty list. */
static void on_absence(struct watcher *watcher)
{
    stop(watcher);
    need_list(watcher);
    watcher->backoff.failures = 0;
    if (watcher->denials_left > 0) {
        timer_set(watcher->next_request, BACKOFF_FIRST << (DENIALS_BEFORE_ABSENCE - 1 - watcher->denials_left--));
        return;
    }
    timer_set(watcher->next_request, ABSENCE_POLL - (int64_t)random_below(&watcher->backoff.random, ABSENCE_POLL / 2));
    watcher->handlers.on_list(watcher->handlers.context, watcher->decoder.kind);
    report_current(watcher);
}

/* The version in use is not served. The kind is absent only if none is. */
static void try_next_version(struct watcher *watcher)
{
    const char *const *versions = kind_info(watcher->decoder.kind)->versions;
    if (!versions[++watcher->n_unserved]) {
        watcher->api_version = 0;
        fail(watcher, 404, 0, watcher->refusal.message);
        return;
    }
    watcher->api_version = versions[watcher->api_version + 1] ? watcher->api_version + 1 : 0;
    watcher_relist(watcher);
}

/* The server checks permissions first, and its own roles name no API that it lacks. */
static void on_forbidden_version(void *context, const struct http_response *response)
{
    struct watcher *watcher = context;
    watcher->call = NULL;
    if (discovery_read(response, watcher->decoder.kind) == DISCOVERY_ABSENT)
        try_next_version(watcher);
    else
        fail(watcher, 403, 0, watcher->refusal.message);
}

/* An upgrade may add a version and keep the old one, which no watch would show. */
static void on_newer_version(void *context, const struct http_response *response)
{
    struct watcher *watcher = context;
    watcher->call = NULL;
    if (discovery_read(response, watcher->decoder.kind) == DISCOVERY_SERVED) {
        watcher->api_version = watcher->n_newer_seen;
        need_list(watcher);
    } else {
        watcher->n_newer_seen++;
    }
    timer_fire_soon(watcher->next_request);
}

/* Any user may ask that. */
static void ask_whether_served(struct watcher *watcher, unsigned api_version,
                               void (*on_answer)(void *context, const struct http_response *response))
{
    const struct kind_info *info = kind_info(watcher->decoder.kind);
    cleanup_free char *path = xasprintf("/apis/%s/%s", info->group, info->versions[api_version]);
    stop(watcher);
    watcher->call = http_start(watcher->client->http, &(struct http_request){ .method = "GET",
                                                                              .path = path,
                                                                              .accept = MEDIA_JSON,
                                                                              .timeout = DISCOVERY_TIMEOUT,
                                                                              .on_done = on_answer,
                                                                              .context = watcher });
}

static void on_refusal(struct watcher *watcher, const struct http_response *response)
{
    decode_refusal(response->status, response->content_type, (struct span){ response->body, response->length },
                   &watcher->refusal);
    if (response->status == 410 && watcher->stream == STREAM_LIST && watcher->page.length > 0)
        watcher->unpaged = true;
    if (!is_passing(response->status))
        need_list(watcher);
    bool is_optional = kind_info(watcher->decoder.kind)->is_optional;
    if (response->status == 403 && is_optional)
        ask_whether_served(watcher, watcher->api_version, on_forbidden_version);
    else if (response->status == 404 && is_optional)
        try_next_version(watcher);
    else
        fail(watcher, response->status, response->retry_after, watcher->refusal.message);
}

static void on_done(void *context, const struct http_response *response)
{
    struct watcher *watcher = context;
    watcher->call = NULL;
    if (watcher->opened)
        on_watch_end(watcher, response);
    else if (response->failure && watcher->stream == STREAM_LIST)
        fail_and_relist(watcher, 0, 0, response->failure);
    else if (response->failure)
        fail(watcher, 0, 0, response->failure);
    else if (response->status == 200 && watcher->probing)
        on_probe_end(watcher);
    else if (response->status == 200)
        on_page_end(watcher);
    else if (response->status == 404 && kind_info(watcher->decoder.kind)->is_custom)
        on_absence(watcher);
    else
        on_refusal(watcher, response);
}

static void add_parameter(struct text *query, const char *name, const char *value)
{
    if (string_is_empty(value))
        return;
    text_join(query, "&", name);
    text_add(query, "=");
    text_add_url_part(query, value);
}

static void send_request(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct watcher *watcher = context;
    if (watcher->stream == STREAM_WATCH && watcher->lists_only)
        return;
    if (watcher->stream == STREAM_WATCH && watcher->n_newer_seen < watcher->api_version) {
        ask_whether_served(watcher, watcher->n_newer_seen, on_newer_version);
        return;
    }
    watcher->n_newer_seen = 0;
    cleanup_text struct text query = { 0 };
    int64_t timeout = LIST_TIMEOUT;
    watcher->probing = watcher->stream == STREAM_WATCH && watcher->stale && !watcher->target;
    if (watcher->probing) {
        text_add(&query, "limit=1");
    } else if (watcher->stream == STREAM_WATCH) {
        int seconds = WATCH_SECONDS + (int)random_below(&watcher->backoff.random, WATCH_JITTER_SECONDS);
        timeout = seconds * SECOND + WATCH_GRACE;
        timer_set(watcher->checkup, RESUME_PATIENCE);
        text_printf(&query, "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d", seconds);
        add_parameter(&query, "resourceVersion", watcher->version.bytes);
    } else { /* With no resourceVersion, a list is consistent. */
        text_add(&query, watcher->unpaged ? "" : PAGE_SIZE_QUERY);
        add_parameter(&query, "continue", watcher->page.bytes);
    }
    const struct kind_info *info = kind_info(watcher->decoder.kind);
    add_parameter(&query, "fieldSelector", info->field_selector);
    add_parameter(&query, "labelSelector", info->label_selector);
    cleanup_free char *collection = object_path_in(watcher->decoder.kind, watcher->api_version, NULL, NULL);
    cleanup_free char *path = xasprintf("%s%s%s", collection, query.length > 0 ? "?" : "", text_string(&query));
    const struct http_request request = { .method = "GET",
                                          .path = path,
                                          .accept = info->is_json ? MEDIA_JSON : MEDIA_PROTOBUF_OR_JSON,
                                          .timeout = timeout,
                                          .on_open = on_open,
                                          .on_data = on_data,
                                          .on_done = on_done,
                                          .context = watcher };
    watcher->call = http_start(watcher->client->http, &request);
}

struct watcher *watcher_create(struct client *client, enum kind kind, const struct watch_handlers *handlers)
{
    struct watcher *watcher = xmalloc(sizeof(*watcher));
    *watcher = (struct watcher){ .client = client,
                                 .handlers = *handlers,
                                 .decoder = { .kind = kind, .on_notice = on_notice, .context = watcher },
                                 .next_request = evtimer_new(client->loop, send_request, watcher),
                                 .checkup = evtimer_new(client->loop, on_checkup, watcher),
                                 .backoff = backoff_create() };
    watcher_relist(watcher);
    return watcher;
}

struct watcher *watcher_create_for_one_list(struct client *client, enum kind kind,
                                            const struct watch_handlers *handlers)
{
    struct watcher *watcher = watcher_create(client, kind, handlers);
    watcher->lists_only = true;
    return watcher;
}

void watcher_destroy(struct watcher *watcher)
{
    if (!watcher)
        return;
    stop(watcher);
    event_free(watcher->next_request);
    event_free(watcher->checkup);
    decoder_free(&watcher->decoder);
    text_free(&watcher->version);
    text_free(&watcher->page);
    text_free(&watcher->next_page);
    free(watcher);
}

void watcher_relist(struct watcher *watcher)
{
    stop(watcher);
    need_list(watcher);
    event_del(watcher->next_request);
    timer_fire_soon(watcher->next_request);
}

const char *watcher_version(const struct watcher *watcher)
{
    return text_string(&watcher->version);
}

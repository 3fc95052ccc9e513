#include "client/http.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "client/endpoint.h"
#include "client/multi.h"
#include "client/pacing.h"
#include "client/timer.h"
#include "client/trust.h"

#define WAITING_POLL (10 * MILLISECOND)
#define MOST_RETRIES 10
#define RETRY_AFTER "Retry-After:"
#define SHORT_REPLY_SIZE 4096L
#define KEPT_BUFFER_SIZE (32 << 10)

enum call_state {
    CALL_IDLE,
    CALL_WAITING, /* For its turn outside libcurl's callbacks, for credentials, or to be tried again. */
    CALL_RUNNING,
    CALL_ABORTED, /* But still known to libcurl. */
    CALL_STATE_COUNT
};

struct http {
    struct arena arena;
    struct route route;
    struct trust trust;
    struct credentials *credentials;
    struct multi *multi;
    CURLSH *tls_sessions;
    struct event *dispatch;
    struct list calls[CALL_STATE_COUNT];
    struct request_counts *counts; /* May be NULL. */
    bool is_command;
};

/* Calls are reused, so that a request sets only the options that differ from the last one's. */
struct http_call {
    struct link link;
    enum call_state state;
    struct http *http;
    CURL *easy;
    const char *authority; /* The one that `easy` trusts. */
    struct curl_slist *headers;
    const char *accept, *content_type; /* What `headers` was built from, */
    uint64_t generation;               /* and from which identity. */

    struct http_request request;
    struct text url, upload, download;
    int64_t started, not_before;
    int sends, retries;
    bool streaming, reads_ahead, withheld, oversized;
    bool has_retry_after; /* libcurl reports a delay of 0 as none. */
    char failure[CURL_ERROR_SIZE];
};

static void move_call(struct http_call *call, enum call_state state)
{
    list_remove(&call->http->calls[call->state], &call->link);
    list_append(&call->http->calls[state], &call->link);
    call->state = state;
}

static int status_of(const struct http_call *call)
{
    long status = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static const char *content_type_of(const struct http_call *call)
{
    char *type = NULL;
    curl_easy_getinfo(call->easy, CURLINFO_CONTENT_TYPE, &type);
    return string_or(type, "");
}

static int before_send(void *context, UNUSED char *peer, UNUSED char *local, UNUSED int peer_port,
                       UNUSED int local_port)
{
    struct http_call *call = context;
    multi_note_connected(call->http->multi, call->easy);
    if (call->state != CALL_RUNNING || (call->request.may_send && !call->request.may_send(call->request.context))) {
        call->withheld = true;
        return CURL_PREREQFUNC_ABORT;
    }
    call->sends++;
    return CURL_PREREQFUNC_OK;
}

static size_t on_header(char *line, UNUSED size_t one, size_t length, void *context)
{
    struct http_call *call = context;
    if (length > strlen(RETRY_AFTER) && strncasecmp(line, RETRY_AFTER, strlen(RETRY_AFTER)) == 0)
        call->has_retry_after = true;
    bool is_last = length > 0 && (*line == '\r' || *line == '\n');
    if (is_last && call->state == CALL_RUNNING && call->request.on_open && !call->streaming && status_of(call) == 200) {
        call->streaming = true;
        call->request.on_open(call->request.context, content_type_of(call));
    }
    return length;
}

static size_t on_body(char *bytes, UNUSED size_t one, size_t length, void *context)
{
    struct http_call *call = context;
    if (call->state != CALL_RUNNING)
        return 0;
    if (call->streaming) {
        if (!call->reads_ahead) /* Only now, because most watches stay silent. */
            multi_read_ahead(call->http->multi, call->easy);
        call->reads_ahead = true;
        call->request.on_data(call->request.context, bytes, length);
        return length;
    }
    call->oversized = call->download.length + length > HTTP_MAX_BODY;
    if (call->oversized)
        return 0;
    text_add_bytes(&call->download, bytes, length);
    return length;
}

static struct http_call *create_call(struct http *http)
{
    struct http_call *call = xmalloc(sizeof(*call));
    CURL *easy = curl_easy_init();
    *call = (struct http_call){ .http = http, .easy = easy, .authority = http->trust.authority };
    list_append(&http->calls[CALL_IDLE], &call->link);
    route_apply(&http->route, easy);
    trust_apply(&http->trust, easy);
    if (http->is_command && !http->trust.endpoint->disable_compression)
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_SHARE, http->tls_sessions);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* Never wait for a name lookup that has timed out. */
#endif
    curl_easy_setopt(easy, CURLOPT_USERAGENT, berth_user_agent);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, 16384L);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->failure);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, call);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    return call;
}

static void destroy_call(struct http_call *call)
{
    multi_remove(call->http->multi, call->easy);
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->headers);
    text_free(&call->url);
    text_free(&call->upload);
    text_free(&call->download);
    free(call);
}

static void set_pem(CURL *easy, CURLoption option, char *pem)
{
    struct curl_blob blob = { pem, pem ? strlen(pem) : 0, CURL_BLOB_COPY };
    curl_easy_setopt(easy, option, pem ? &blob : NULL);
}

/* libcurl reuses a connection or a TLS session only with the certificate that it was made with. */
static void set_identity_and_headers(struct http_call *call, const struct identity *identity)
{
    const struct http_request *request = &call->request;
    if (call->generation != identity->generation) {
        set_pem(call->easy, CURLOPT_SSLCERT_BLOB, identity->certificate);
        set_pem(call->easy, CURLOPT_SSLKEY_BLOB, identity->key);
        if (string_starts_with(call->http->route.proxy, "https://")) {
            set_pem(call->easy, CURLOPT_PROXY_SSLCERT_BLOB, identity->certificate);
            set_pem(call->easy, CURLOPT_PROXY_SSLKEY_BLOB, identity->key);
        }
    } else if (call->headers && string_equals(call->accept, request->accept) &&
               string_equals(call->content_type, request->content_type)) {
        return;
    }
    call->generation = identity->generation;
    call->accept = request->accept;
    call->content_type = request->content_type;

    /* A header with no value stops libcurl from adding its own. */
    cleanup_free char *lines =
        xasprintf("Accept: %s\nContent-Type: %s\nExpect:\n%s%s", request->accept, string_or(request->content_type, ""),
                  string_or(identity->headers, ""), string_or(call->http->route.host_header, ""));
    curl_slist_free_all(take_ptr(&call->headers));
    for (char *rest = lines; !string_is_empty(rest);)
        call->headers = curl_slist_append(call->headers, strsep(&rest, "\n"));
    curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers);
}

static void complete(struct http_call *call, struct http_response *response)
{
    response->sends = call->sends;
    response->withheld = call->withheld;
    response->content_type = response->status ? content_type_of(call) : "";
    response->body = response->status ? text_string(&call->download) : "";
    response->length = response->status ? call->download.length : 0;
    if (call->http->counts && !call->withheld)
        request_counts_add(call->http->counts, call->request.method, response->status);
    log_detail(6, "Request finished", LOG_TEXT("method", call->request.method),
               LOG_TEXT("path", call->url.bytes + strlen(call->http->route.base_url)),
               LOG_NUMBER("status", response->status), LOG_NUMBER("microseconds", clock_steady() - call->started));
    move_call(call, CALL_RUNNING); /* Not to be reused while the response points into it. */
    call->request.on_done(call->request.context, response);
    if (call->download.capacity > KEPT_BUFFER_SIZE)
        text_free(&call->download);
    if (call->upload.capacity > KEPT_BUFFER_SIZE)
        text_free(&call->upload);
    move_call(call, CALL_IDLE);
}

static const char *describe_failure(const struct http_call *call, CURLcode result)
{
    if (call->withheld)
        return "the request was held back";
    if (call->oversized)
        return "the reply is larger than 16 MiB";
    if (result == CURLE_COULDNT_RESOLVE_PROXY) /* The detail may quote the proxy's password. */
        return curl_easy_strerror(result);
    return string_or(call->failure, curl_easy_strerror(result));
}

static bool has_timed_out(CURL *easy, CURLcode result)
{
    long cause = 0;
    if (result == CURLE_RECV_ERROR) /* That is how unanswered keep-alive probes show. */
        curl_easy_getinfo(easy, CURLINFO_OS_ERRNO, &cause);
    return result == CURLE_OPERATION_TIMEDOUT || cause == ETIMEDOUT;
}

static bool retry_if_asked(struct http_call *call, const struct http_response *response)
{
    bool is_busy = response->status == 429 || response->status >= 500;
    if (!call->http->is_command || !is_busy || !call->has_retry_after || call->retries == MOST_RETRIES)
        return false;
    log_detail(2, "Waiting as the server asks", LOG_NUMBER("status", response->status),
               LOG_NUMBER("seconds", response->retry_after / SECOND));
    call->retries++;
    call->not_before = clock_steady() + MIN(response->retry_after, BACKOFF_SLOW_CAP);
    text_clear(&call->download);
    move_call(call, CALL_WAITING);
    timer_fire_soon(call->http->dispatch);
    return true;
}

static void on_finished(CURL *easy, CURLcode result)
{
    char *owner = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &owner);
    struct http_call *call = (struct http_call *)(void *)owner;
    if (call->state == CALL_ABORTED) {
        move_call(call, CALL_IDLE);
        return;
    }
    struct http_response response = { .timed_out = has_timed_out(easy, result) };
    if (result == CURLE_OK) {
        curl_off_t seconds = 0;
        curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
        response.status = status_of(call);
        response.retry_after = MAX(MIN(seconds, INT32_MAX), 0) * SECOND;
    }
    if (response.status == 0)
        response.failure = describe_failure(call, result);
    if (response.status == 401 && call->http->credentials)
        credentials_rejected(call->http->credentials, call->generation);
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        call->http->trust.reread_at = 0;
    if (!retry_if_asked(call, &response))
        complete(call, &response);
}

static void launch(struct http_call *call, const struct identity *identity, int64_t time_left)
{
    CURL *easy = call->easy;
    const struct trust *trust = &call->http->trust;
    if (call->authority != trust->authority)
        trust_apply(trust, easy);
    call->authority = trust->authority;
    call->has_retry_after = false;
    set_identity_and_headers(call, identity);
    curl_easy_setopt(easy, CURLOPT_URL, call->url.bytes);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->request.method);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, call->request.has_short_reply ? SHORT_REPLY_SIZE : CURL_MAX_WRITE_SIZE);
    if (call->upload.length > 0) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)call->upload.length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->upload.bytes);
    } else {
        curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    }
    move_call(call, CALL_RUNNING);
    CURLMcode code = multi_add(call->http->multi, easy, time_left, !string_equals(call->request.method, "GET"));
    if (code != CURLM_OK)
        complete(call, &(struct http_response){ .failure = curl_multi_strerror(code) });
}

static struct http_call *first_call(struct http *http, enum call_state state)
{
    return list_first(&http->calls[state], struct http_call, link);
}

static void try_to_launch(struct http_call *call, int64_t now)
{
    static const struct identity anonymous;
    const struct identity *identity = &anonymous;
    struct http *http = call->http;
    struct error err;
    enum credentials_state state =
        http->credentials ? credentials_get(http->credentials, now, &identity, &err) : CREDENTIALS_READY;
    if (http->is_command)
        call->started = now;
    int64_t time_left = call->started + call->request.timeout - now;
    if (state == CREDENTIALS_FAILED) {
        complete(call, &(struct http_response){ .failure = err.message });
    } else if (time_left <= 0) {
        complete(call, &(struct http_response){ .failure = "timed out waiting for credentials", .timed_out = true });
    } else if (state == CREDENTIALS_PENDING || now < call->not_before) {
        move_call(call, CALL_WAITING);
        timer_set(http->dispatch, WAITING_POLL);
    } else {
        launch(call, identity, time_left);
    }
}

static void dispatch(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct http *http = context;
    for (struct http_call *call; (call = first_call(http, CALL_ABORTED));) {
        multi_remove(http->multi, call->easy);
        move_call(call, CALL_IDLE);
    }
    int64_t now = clock_steady();
    trust_refresh(&http->trust, now);
    for (size_t left = http->calls[CALL_WAITING].count; left > 0 && first_call(http, CALL_WAITING); left--)
        try_to_launch(first_call(http, CALL_WAITING), now);
    multi_run(http->multi);
}

struct http *http_create(struct event_base *loop, const struct endpoint *endpoint, struct credentials *credentials,
                         struct error *err)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK) {
        error_format(err, "starting libcurl: %s", curl_easy_strerror(code));
        return NULL;
    }
    signal(SIGPIPE, SIG_IGN); /* CURLOPT_NOSIGNAL leaves this to its user. */
    struct http *http = xmalloc(sizeof(*http));
    *http = (struct http){ .credentials = credentials,
                           .multi = multi_create(loop, on_finished),
                           .tls_sessions = curl_share_init(),
                           .dispatch = evtimer_new(loop, dispatch, http) };
    curl_share_setopt(http->tls_sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    http->trust = trust_create(endpoint, &http->arena);
    if (route_init(&http->route, endpoint, &http->arena, err) == 0)
        return http;
    http_destroy(http);
    return NULL;
}

void http_destroy(struct http *http)
{
    if (!http)
        return;
    for (int state = 0; state < CALL_STATE_COUNT; state++)
        list_for_each (struct http_call, call, &http->calls[state], link)
            destroy_call(call);
    multi_destroy(http->multi);
    curl_share_cleanup(http->tls_sessions);
    event_free(http->dispatch);
    arena_free(&http->arena);
    free(http);
    curl_global_cleanup();
}

struct http_call *http_start(struct http *http, const struct http_request *request)
{
    struct link *latest = http->calls[CALL_IDLE].last;
    struct http_call *call = latest ? CONTAINER_OF(latest, struct http_call, link) : create_call(http);
    call->request = *request;
    call->started = clock_steady();
    call->not_before = 0;
    call->sends = call->retries = 0;
    call->streaming = call->reads_ahead = call->withheld = call->oversized = false;
    text_clear(&call->download);
    text_clear(&call->upload);
    const char *body = string_or(request->body, "");
    text_add_bytes(&call->upload, body, request->body_length ? request->body_length : strlen(body));
    text_clear(&call->url);
    text_add(&call->url, http->route.base_url);
    text_add(&call->url, request->path);
    move_call(call, CALL_WAITING);
    timer_fire_soon(http->dispatch);
    return call;
}

bool http_was_sent(const struct http_call *call)
{
    return call->sends > 0;
}

void http_abort(struct http_call *call)
{
    if (!call)
        return;
    move_call(call, call->state == CALL_WAITING ? CALL_IDLE : CALL_ABORTED);
    timer_fire_soon(call->http->dispatch);
}

void http_await_input(const struct http *http, int64_t timeout)
{
    multi_await_input(http->multi, timeout);
}

void http_act_as_command(struct http *http)
{
    http->is_command = true;
}

void http_count_into(struct http *http, struct request_counts *counts)
{
    http->counts = counts;
}

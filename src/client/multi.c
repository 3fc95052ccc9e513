#include "client/multi.h"

#include <openssl/ssl.h>
#include <poll.h>
#include <sys/param.h>

#include "base/list.h"
#include "client/timer.h"

/* By default libcurl closes connections as soon as few transfers are running. */
#define KEPT_CONNECTIONS 64L

enum {
    MAX_RECORDS_IN_A_ROW = 64, /* Then other connections get a turn. */
    MAX_HANDSHAKES = 4,
    MAX_HANDSHAKES_WITH_WRITES = 8 /* So that a Binding does not wait for the handshakes of watches. */
};

enum transfer_state {
    TRANSFER_RUNNING,
    TRANSFER_CONNECTING,
    TRANSFER_REFUSED, /* It was denied a socket, and libcurl has yet to give it up. */
    TRANSFER_WAITING, /* Outside libcurl, for a free connection or its turn to open one. */
    TRANSFER_STATE_COUNT
};

struct multi {
    struct event_base *loop;
    CURLM *handle;
    struct event *timer, *resume, *read_on;
    struct list sockets;
    struct list transfers; /* Oldest first. */
    size_t counts[TRANSFER_STATE_COUNT];
    void (*on_finished)(CURL *easy, CURLcode result);
};

struct watched_socket {
    struct link link;
    struct event *event;
};

struct transfer {
    struct link link;
    struct multi *multi;
    CURL *easy;
    enum transfer_state state;
    bool is_write, reads_ahead;
    curl_socket_t fd; /* The socket that libcurl last waited on. */
    int64_t deadline;
    struct event *expiry; /* NULL unless it has had to wait. */
};

static struct transfer *find_transfer(const struct multi *multi, const CURL *easy)
{
    list_for_each (struct transfer, transfer, &multi->transfers, link)
        if (transfer->easy == easy)
            return transfer;
    return NULL;
}

static void set_state(struct transfer *transfer, enum transfer_state state)
{
    transfer->multi->counts[transfer->state]--;
    transfer->multi->counts[state]++;
    transfer->state = state;
}

static bool may_connect(const struct transfer *transfer)
{
    return transfer->multi->counts[TRANSFER_CONNECTING] <
           (transfer->is_write ? MAX_HANDSHAKES_WITH_WRITES : MAX_HANDSHAKES);
}

/* Only libcurl knows whether a kept connection will do, so the limit is applied when it asks for a new one. */
static curl_socket_t open_socket(void *context, UNUSED curlsocktype purpose, struct curl_sockaddr *address)
{
    struct transfer *transfer = context;
    bool allowed = transfer->state == TRANSFER_CONNECTING || may_connect(transfer);
    set_state(transfer, allowed ? TRANSFER_CONNECTING : TRANSFER_REFUSED);
    return allowed ? socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol) : CURL_SOCKET_BAD;
}

static CURLMcode start(struct transfer *transfer)
{
    set_state(transfer, TRANSFER_RUNNING);
    if (transfer->expiry)
        event_del(transfer->expiry);
    int64_t time_left = MAX(transfer->deadline - clock_steady(), 0);
    curl_easy_setopt(transfer->easy, CURLOPT_TIMEOUT_MS, (long)(time_left / MILLISECOND + 1));
    return curl_multi_add_handle(transfer->multi->handle, transfer->easy);
}

static void finish(struct multi *multi, CURL *easy, CURLcode result)
{
    multi_remove(multi, easy);
    multi->on_finished(easy, result);
}

static void on_expiry(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    const struct transfer *transfer = context;
    finish(transfer->multi, transfer->easy, CURLE_OPERATION_TIMEDOUT);
}

static void resume_soon(struct multi *multi)
{
    if (multi->counts[TRANSFER_WAITING] > 0)
        timer_fire_soon(multi->resume);
}

static void postpone(struct transfer *transfer)
{
    struct multi *multi = transfer->multi;
    curl_multi_remove_handle(multi->handle, transfer->easy);
    set_state(transfer, TRANSFER_WAITING);
    if (!transfer->expiry)
        transfer->expiry = evtimer_new(multi->loop, on_expiry, transfer);
    timer_set(transfer->expiry, MAX(transfer->deadline - clock_steady(), 0));
    if (may_connect(transfer)) /* A handshake has ended since the refusal. */
        resume_soon(multi);
}

/* The oldest write, or else the oldest read. */
static struct transfer *next_waiting(const struct multi *multi)
{
    struct transfer *next = NULL;
    list_for_each (struct transfer, transfer, &multi->transfers, link)
        if (transfer->state == TRANSFER_WAITING && (!next || (transfer->is_write && !next->is_write)))
            next = transfer;
    return next;
}

/* Starts waiting transfers until one has to wait again. */
static void resume(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct multi *multi = context;
    for (size_t before = SIZE_MAX; multi->counts[TRANSFER_WAITING] > 0 && multi->counts[TRANSFER_WAITING] < before;) {
        before = multi->counts[TRANSFER_WAITING];
        struct transfer *transfer = next_waiting(multi);
        if (start(transfer) != CURLM_OK)
            finish(multi, transfer->easy, CURLE_FAILED_INIT);
        multi_run(multi);
    }
}

/* NULL without a connection, or if it is not OpenSSL's. */
static SSL *tls_of(const struct transfer *transfer)
{
    struct curl_tlssessioninfo *session = NULL;
    curl_easy_getinfo(transfer->easy, CURLINFO_TLS_SSL_PTR, &session);
    return session && session->backend == CURLSSLBACKEND_OPENSSL ? session->internals : NULL;
}

/* Neither the socket nor libcurl shows the records that OpenSSL has read ahead. */
static void read_buffered_records(const struct transfer *transfer)
{
    int running, records = 0;
    for (const SSL *tls; (tls = tls_of(transfer)) && SSL_has_pending(tls) && !SSL_want_read(tls); records++) {
        if (records == MAX_RECORDS_IN_A_ROW) {
            timer_set(transfer->multi->read_on, 0);
            return;
        }
        curl_multi_socket_action(transfer->multi->handle, transfer->fd, CURL_CSELECT_IN, &running);
    }
}

static void finish_ended(struct multi *multi)
{
    int count;
    for (const CURLMsg *message; (message = curl_multi_info_read(multi->handle, &count));) {
        struct transfer *transfer = find_transfer(multi, message->easy_handle);
        if (transfer->state == TRANSFER_REFUSED)
            postpone(transfer);
        else
            finish(multi, transfer->easy, message->data.result);
    }
}

/* Whatever the socket, libcurl also serves any transfer whose timer is due, so this looks at them all. */
static void read_on(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct multi *multi = context;
    list_for_each (struct transfer, transfer, &multi->transfers, link)
        if (transfer->reads_ahead)
            read_buffered_records(transfer);
    finish_ended(multi);
}

static void act(struct multi *multi, curl_socket_t fd, int readiness)
{
    int running;
    curl_multi_socket_action(multi->handle, fd, readiness, &running);
    timer_fire_soon(multi->read_on);
    finish_ended(multi);
}

static void on_ready(evutil_socket_t fd, short what, void *multi)
{
    act(multi, fd, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timeout(UNUSED evutil_socket_t fd, UNUSED short what, void *multi)
{
    multi_run(multi);
}

static void unwatch(struct multi *multi, struct watched_socket *watched)
{
    list_remove(&multi->sockets, &watched->link);
    event_free(watched->event);
    free(watched);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *context, void *previous)
{
    struct multi *multi = context;
    struct watched_socket *watched = NULL;
    if (previous)
        unwatch(multi, previous);
    if (wanted != CURL_POLL_REMOVE) {
        struct transfer *transfer = find_transfer(multi, easy);
        if (transfer)
            transfer->fd = fd;
        int events = EV_PERSIST | (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
        watched = xmalloc(sizeof(*watched));
        watched->event = event_new(multi->loop, fd, (short)events, on_ready, multi);
        event_add(watched->event, NULL);
        list_append(&multi->sockets, &watched->link);
    }
    curl_multi_assign(multi->handle, fd, watched);
    return 0;
}

static int set_timeout(UNUSED CURLM *handle, long milliseconds, void *context)
{
    struct multi *multi = context;
    if (milliseconds < 0)
        event_del(multi->timer);
    else
        timer_set(multi->timer, milliseconds * MILLISECOND);
    return 0;
}

struct multi *multi_create(struct event_base *loop, void (*on_finished)(CURL *easy, CURLcode result))
{
    struct multi *multi = xmalloc(sizeof(*multi));
    *multi = (struct multi){ .loop = loop,
                             .handle = curl_multi_init(),
                             .timer = evtimer_new(loop, on_timeout, multi),
                             .resume = evtimer_new(loop, resume, multi),
                             .read_on = evtimer_new(loop, read_on, multi),
                             .on_finished = on_finished };
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, set_timeout);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
    curl_multi_setopt(multi->handle, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
    curl_multi_setopt(multi->handle, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
    return multi;
}

void multi_destroy(struct multi *multi)
{
    curl_multi_cleanup(multi->handle);
    list_for_each (struct watched_socket, watched, &multi->sockets, link)
        unwatch(multi, watched);
    event_free(multi->timer);
    event_free(multi->resume);
    event_free(multi->read_on);
    free(multi);
}

void multi_note_connected(struct multi *multi, CURL *easy)
{
    struct transfer *transfer = find_transfer(multi, easy);
    SSL *tls = tls_of(transfer);
    if (tls) /* An earlier transfer may have used the connection. */
        SSL_set_read_ahead(tls, false);
    if (transfer->state == TRANSFER_CONNECTING)
        resume_soon(multi);
    set_state(transfer, TRANSFER_RUNNING);
}

void multi_read_ahead(struct multi *multi, CURL *easy)
{
    struct transfer *transfer = find_transfer(multi, easy);
    SSL *tls = tls_of(transfer);
    transfer->reads_ahead = tls != NULL;
    if (tls)
        SSL_set_read_ahead(tls, true);
}

CURLMcode multi_add(struct multi *multi, CURL *easy, int64_t timeout, bool is_write)
{
    struct transfer *transfer = xmalloc(sizeof(*transfer));
    *transfer =
        (struct transfer){ .multi = multi, .easy = easy, .is_write = is_write, .deadline = clock_steady() + timeout };
    list_append(&multi->transfers, &transfer->link);
    multi->counts[transfer->state]++;
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    CURLMcode code = start(transfer);
    if (code != CURLM_OK)
        multi_remove(multi, easy);
    return code;
}

void multi_remove(struct multi *multi, CURL *easy)
{
    struct transfer *transfer = find_transfer(multi, easy);
    if (!transfer)
        return;
    curl_multi_remove_handle(multi->handle, easy);
    list_remove(&multi->transfers, &transfer->link);
    multi->counts[transfer->state]--;
    if (transfer->expiry)
        event_free(transfer->expiry);
    free(transfer);
    resume_soon(multi);
}

void multi_run(struct multi *multi)
{
    /* libcurl does not ask again for a timeout that it believes to be set, so a timer that fired early is renewed. */
    act(multi, CURL_SOCKET_TIMEOUT, 0);
    long milliseconds = -1;
    curl_multi_timeout(multi->handle, &milliseconds);
    set_timeout(multi->handle, milliseconds, multi);
}

void multi_await_input(const struct multi *multi, int64_t timeout)
{
    cleanup_free struct pollfd *inputs = xcalloc(multi->sockets.count + 1, sizeof(*inputs));
    nfds_t count = 0;
    list_for_each (struct watched_socket, watched, &multi->sockets, link)
        inputs[count++] = (struct pollfd){ .fd = event_get_fd(watched->event), .events = POLLIN };
    ppoll(inputs, count, &(struct timespec){ .tv_sec = timeout / SECOND, .tv_nsec = timeout % SECOND * 1000 }, NULL);
}

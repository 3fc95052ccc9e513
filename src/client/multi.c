#include "client/multi.h"

#include "base/list.h"
#include "client/timer.h"

/* By default libcurl closes connections as soon as few transfers are running. */
#define KEPT_CONNECTIONS 64L

struct multi {
    struct event_base *loop;
    CURLM *handle;
    struct event *timer;
    struct list sockets;
    void (*on_finished)(CURL *easy, CURLcode result);
};

struct watched_socket {
    struct link link;
    struct event *event;
};

static void act(struct multi *multi, curl_socket_t fd, int readiness)
{
    int count;
    curl_multi_socket_action(multi->handle, fd, readiness, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi->handle, &count));) {
        CURL *easy = message->easy_handle;
        CURLcode result = message->data.result;
        multi_remove(multi, easy);
        multi->on_finished(easy, result);
    }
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

static int watch_socket(UNUSED CURL *easy, curl_socket_t fd, int wanted, void *context, void *previous)
{
    struct multi *multi = context;
    struct watched_socket *watched = NULL;
    if (previous)
        unwatch(multi, previous);
    if (wanted != CURL_POLL_REMOVE) {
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
    free(multi);
}

CURLMcode multi_add(struct multi *multi, CURL *easy)
{
    return curl_multi_add_handle(multi->handle, easy);
}

void multi_remove(struct multi *multi, CURL *easy)
{
    curl_multi_remove_handle(multi->handle, easy);
}

void multi_run(struct multi *multi)
{
    /* libcurl does not ask again for a timeout that it believes to be set, so a timer that fired early is renewed. */
    act(multi, CURL_SOCKET_TIMEOUT, 0);
    long milliseconds = -1;
    curl_multi_timeout(multi->handle, &milliseconds);
    set_timeout(multi->handle, milliseconds, multi);
}

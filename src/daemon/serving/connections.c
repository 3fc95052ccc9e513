#include "daemon/serving/connections.h"

#include <assert.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/in.h>

#include "base/list.h"
#include "base/log.h"
#include "client/timer.h"

#define CONNECTION_LIFETIME (10 * SECOND)
#define ACCEPT_RETRY_PERIOD SECOND

enum {
    MOST_CONNECTIONS = 128,
    MOST_HEADER_BYTES = 32 << 10,
    MOST_RECEIVED_BYTES = 2 * MOST_HEADER_BYTES, /* evhttp's own limits miss a chunk's size line. */
    ACCEPTS_PER_TURN = 8
};

struct connections {
    struct tls *tls;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *resume;
    struct list open; /* Oldest first. */
    int session_slot; /* Where an SSL keeps its struct connection. */
    unsigned accepted;
};

struct connection {
    struct link link;
    struct connections *owner;
    struct bufferevent *stream;
    struct event *deadline;
    size_t received;
    bool peer_known;
    struct in6_addr peer; /* An IPv4 address fills only the first word. */
};

static void forget(struct connection *connection)
{
    struct connections *owner = connection->owner;
    SSL_set_ex_data(bufferevent_openssl_get_ssl(connection->stream), owner->session_slot, NULL);
    list_remove(&owner->open, &connection->link);
    event_free(connection->deadline);
    free(connection);
}

/* libevent 2.1 does not tell of a connection that ends before its first request, but OpenSSL does. */
static void on_session_freed(UNUSED void *session, void *connection, UNUSED CRYPTO_EX_DATA *data, UNUSED int slot,
                             UNUSED long number, UNUSED void *pointer)
{
    if (connection)
        forget(connection);
}

static void on_input(UNUSED struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct connection *connection = context;
    connection->received += change->n_added;
    if (connection->received > MOST_RECEIVED_BYTES)
        timer_fire_soon(connection->deadline);
}

static void hang_up(struct connection *connection)
{
    struct bufferevent *stream = connection->stream;
    evbuffer_remove_cb(bufferevent_get_input(stream), on_input, connection);
    forget(connection);
    bufferevent_event_cb on_event = NULL;
    bufferevent_getcb(stream, NULL, NULL, &on_event, NULL);
    if (on_event) /* Otherwise evhttp has let go of it already. */
        bufferevent_trigger_event(stream, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
}

static void on_deadline(UNUSED evutil_socket_t fd, UNUSED short what, void *connection)
{
    hang_up(connection);
}

/* Late, because evhttp hands a stream its socket only after it is made. */
static void learn_peer(struct connection *connection)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = { .v6 = { 0 } };
    socklen_t length = sizeof(address);
    if (connection->peer_known || getpeername(bufferevent_getfd(connection->stream), &address.any, &length) < 0)
        return;
    connection->peer_known = true;
    if (address.any.sa_family == AF_INET6)
        connection->peer = address.v6.sin6_addr;
    else
        connection->peer.s6_addr32[0] = address.v4.sin_addr.s_addr;
}

/* The oldest connection of the address that has the most, so that a crowd pushes out only its own. */
static struct connection *most_expendable(struct connections *connections)
{
    list_for_each (struct connection, connection, &connections->open, link)
        learn_peer(connection);
    struct connection *chosen = NULL;
    size_t most = 0;
    list_for_each (struct connection, candidate, &connections->open, link) {
        size_t count = 0;
        for (struct link *later = &candidate->link; later; later = later->next)
            count += IN6_ARE_ADDR_EQUAL(&CONTAINER_OF(later, struct connection, link)->peer, &candidate->peer);
        if (count > most) {
            most = count;
            chosen = candidate;
        }
    }
    return chosen;
}

static void resume_accepting(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct connections *connections = context;
    evconnlistener_enable(connections->listener);
    timer_set(connections->resume, ACCEPT_RETRY_PERIOD);
}

/* Out of descriptors, most likely. Trying again at once would spin. */
static void on_accept_error(struct evconnlistener *listener, UNUSED void *http)
{
    log_warning("Cannot accept a connection", LOG_TEXT("err", strerror(errno)));
    evconnlistener_disable(listener);
}

static struct bufferevent *on_accept(struct event_base *loop, void *context)
{
    struct connections *connections = context;
    if (connections->open.count >= MOST_CONNECTIONS)
        hang_up(most_expendable(connections));
    if (++connections->accepted % ACCEPTS_PER_TURN == 0) { /* libevent would accept for as long as clients come. */
        evconnlistener_disable(connections->listener);
        timer_set(connections->resume, 0);
    }
    SSL *session = tls_new_session(connections->tls);
    struct bufferevent *stream =
        session ? bufferevent_openssl_socket_new(loop, -1, session, BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
                : NULL;
    if (!stream) /* Memory has run out. Given NULL, evhttp would speak plain text. */
        abort();
    struct connection *connection = xmalloc(sizeof(*connection));
    *connection = (struct connection){ .owner = connections,
                                       .stream = stream,
                                       .deadline = evtimer_new(loop, on_deadline, connection) };
    list_append(&connections->open, &connection->link);
    SSL_set_ex_data(session, connections->session_slot, connection);
    evbuffer_add_cb(bufferevent_get_input(stream), on_input, connection);
    timer_set(connection->deadline, CONNECTION_LIFETIME);
    return stream;
}

struct connections *connections_create(struct event_base *loop, int listening, struct tls *tls,
                                       void (*on_request)(struct evhttp_request *request, void *context), void *context)
{
    struct connections *connections = xmalloc(sizeof(*connections));
    *connections = (struct connections){
        .tls = tls,
        .http = evhttp_new(loop),
        .listener = evconnlistener_new(loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, listening),
        .resume = evtimer_new(loop, resume_accepting, connections),
        .session_slot = SSL_get_ex_new_index(0, NULL, NULL, NULL, on_session_freed),
    };
    assert(connections->http && connections->listener && connections->session_slot >= 0);
    evhttp_set_allowed_methods(connections->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(connections->http, MOST_HEADER_BYTES);
    evhttp_set_max_body_size(connections->http, 0);
    evhttp_set_bevcb(connections->http, on_accept, connections);
    evhttp_set_gencb(connections->http, on_request, context);
    evhttp_bind_listener(connections->http, connections->listener);
    evconnlistener_set_error_cb(connections->listener, on_accept_error);
    timer_set(connections->resume, ACCEPT_RETRY_PERIOD);
    return connections;
}

void connections_destroy(struct connections *connections)
{
    if (!connections)
        return;
    list_for_each (struct connection, connection, &connections->open, link)
        hang_up(connection);
    evhttp_free(connections->http);
    event_free(connections->resume);
    CRYPTO_free_ex_index(CRYPTO_EX_INDEX_SSL, connections->session_slot);
    free(connections);
}

SSL *connection_session(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    return connection ? bufferevent_openssl_get_ssl(evhttp_connection_get_bufferevent(connection)) : NULL;
}

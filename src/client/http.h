/* http.h: requests to one endpoint, over a pool of connections of their own. Callbacks come from the loop, never from
 * inside a call to this module, and may start and abort calls. Redirects are not followed. */
#pragma once
#include "client/credentials.h"
#include "client/request_counts.h"

#define MEDIA_JSON "application/json"
#define MEDIA_PROTOBUF "application/vnd.kubernetes.protobuf"
#define MEDIA_PROTOBUF_OR_JSON MEDIA_PROTOBUF ", " MEDIA_JSON
#define MEDIA_STRATEGIC_PATCH "application/strategic-merge-patch+json"

enum {
    HTTP_MAX_BODY = 16 << 20 /* Unless it is streamed. */
};

struct http;
struct http_call;

struct http_response {
    int status;          /* 0 if no whole answer came. */
    const char *failure; /* Why not; NULL if one did. */
    bool timed_out;
    bool withheld; /* may_send() said no. */
    /* How often the request may have reached the server: libcurl sends it again if a reused connection dies. */
    int sends;
    int64_t retry_after;      /* 0 if the server named no delay. */
    const char *content_type; /* Never NULL. */
    const char *body;         /* NUL-terminated; empty if it was streamed. */
    size_t length;
};

struct http_request {
    const char *method, *accept, *content_type; /* Static. */
    const char *path, *body;                    /* Copied. `body` may be NULL. */
    size_t body_length;                         /* 0 for a string. */
    int64_t timeout;                            /* For all of it, a wait for credentials included. */
    bool has_short_reply;                       /* Usually, so a small buffer will do. */

    /* Optional. Asked at the last moment before each send. */
    bool (*may_send)(void *context);
    /* Optional, as a pair: they get the body of a 200 as it arrives. */
    void (*on_open)(void *context, const char *content_type);
    void (*on_data)(void *context, const char *bytes, size_t length);
    /* The call is gone by then, and the response afterwards. */
    void (*on_done)(void *context, const struct http_response *response);
    void *context;
};

/* Borrows `endpoint` and `credentials`, which may be NULL. NULL on error. */
struct http *http_create(struct event_base *loop, const struct endpoint *endpoint, struct credentials *credentials,
                         struct error *err);
/* Aborts what is left. Not from a callback. */
void http_destroy(struct http *http);

/* `counts` must outlive it. */
void http_count_into(struct http *http, struct request_counts *counts);

/* Call it before the first request. Replies may then be compressed, Retry-After is heeded ten times for each request,
 * and neither that wait nor one for credentials counts towards a timeout. */
void http_act_as_command(struct http *http);

struct http_call *http_start(struct http *http, const struct http_request *request);
/* Whether the request may have reached the server. */
bool http_was_sent(const struct http_call *call);
/* No callback follows. Lets NULL pass. */
void http_abort(struct http_call *call);
/* Blocks the loop until one of the calls has input, for `timeout` at most. */
void http_await_input(const struct http *http, int64_t timeout);

#include "client/extender_calls.h"

#include "base/list.h"
#include "base/text.h"
#include "client/extender_access.h"
#include "client/http.h"
#include "client/timer.h"
#include "client/whole_objects.h"

#define GATE_POLL (50 * MILLISECOND)

enum {
    MOST_CALLS = 16 /* In flight to one extender. */
};

struct channel {
    struct extender_calls *calls;
    struct access access;
    struct credentials *credentials;
    struct http *http;
    struct list waiting, running;
};

struct extender_calls {
    struct arena arena;
    struct writer *writer;
    struct whole_objects *objects;
    struct event *pump;
    struct channel *channels; /* By the extender's index. */
    size_t n_channels;
};

struct call {
    struct link link;
    struct channel *channel;
    struct action *action;
    struct expansion *expansion;
    struct http_call *http;
};

static void finish(struct call *call, struct list *from, const struct reply *reply)
{
    list_remove(from, &call->link);
    timer_fire_soon(call->channel->calls->pump);
    action_finish(call->action, reply);
    free(call);
}

static void give_up(struct call *call, struct list *from, const char *why)
{
    bool sent = call->http && http_was_sent(call->http);
    expansion_abort(call->expansion);
    http_abort(call->http);
    finish(call, from, &(struct reply){ .message = why, .body = "", .uncertain = sent, .unasked = true });
}

/* Any verb may make an extender write, so only a leader calls it. */
static bool may_send(void *context)
{
    const struct call *call = context;
    return !action_is_cancelled(call->action) && writer_gate_is_open(call->channel->calls->writer);
}

static void on_response(void *context, const struct http_response *response)
{
    enum {
        BAD_GATEWAY = 502,
        GATEWAY_TIMEOUT = 504
    };
    struct call *call = context;
    bool unanswered = response->status == 0 || response->status == BAD_GATEWAY || response->status == GATEWAY_TIMEOUT;
    finish(call, &call->channel->running,
           &(struct reply){ .status = response->status,
                            .uncertain = response->sends > (unanswered ? 0 : 1),
                            .unasked = response->withheld,
                            .message = string_or(response->failure, ""),
                            .body = response->body,
                            .length = response->length });
}

static void post(void *context, const char *failure)
{
    struct call *call = context;
    const struct action *action = call->action;
    call->expansion = NULL;
    if (failure) {
        give_up(call, &call->channel->running, failure);
        return;
    }
    cleanup_free char *path = xasprintf("/%s", action->extender->verbs[action->verb]);
    cleanup_free char *body = whole_objects_expand(call->channel->calls->objects, action);
    call->http = http_start(call->channel->http, &(struct http_request){ .method = "POST",
                                                                         .accept = MEDIA_JSON,
                                                                         .content_type = MEDIA_JSON,
                                                                         .path = path,
                                                                         .body = body,
                                                                         .timeout = action->extender->timeout,
                                                                         .may_send = may_send,
                                                                         .on_done = on_response,
                                                                         .context = call });
}

static void start_calls(struct channel *channel)
{
    struct extender_calls *calls = channel->calls;
    while (channel->waiting.count > 0 && channel->running.count < MOST_CALLS) {
        struct call *call = CONTAINER_OF(channel->waiting.first, struct call, link);
        if (action_is_cancelled(call->action)) {
            give_up(call, &channel->waiting, "cancelled");
            continue;
        }
        if (!writer_gate_is_open(calls->writer)) {
            timer_set(calls->pump, GATE_POLL);
            return;
        }
        list_remove(&channel->waiting, &call->link);
        list_append(&channel->running, &call->link);
        call->expansion = expansion_start(calls->objects, call->action, post, call);
        if (!call->expansion)
            post(call, NULL);
    }
}

static void pump(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct extender_calls *calls = context;
    for (size_t i = 0; i < calls->n_channels; i++)
        start_calls(&calls->channels[i]);
}

void extender_calls_send(struct extender_calls *calls, struct action *action)
{
    struct call *call = xmalloc(sizeof(*call));
    *call = (struct call){ .channel = &calls->channels[action->extender->index], .action = action };
    list_append(&call->channel->waiting, &call->link);
    timer_fire_soon(calls->pump);
}

static int open_channel(struct channel *channel, struct event_base *loop, const struct extender *extender,
                        struct error *err)
{
    struct error cause;
    if (extender_access_load(&channel->access, extender, &channel->calls->arena, err) < 0)
        return -1;
    channel->credentials = credentials_create(loop, &channel->access.user, &cause);
    if (channel->credentials)
        channel->http = http_create(loop, &channel->access.endpoint, channel->credentials, &cause);
    return channel->http ? 0 : value_error(extender->url->parent, err, "%s", cause.message);
}

struct extender_calls *extender_calls_create(struct event_base *loop, struct writer *writer,
                                             const struct extender_list *list, struct error *err)
{
    struct extender_calls *calls = xcalloc(1, sizeof(*calls));
    calls->writer = writer;
    calls->objects = whole_objects_create(writer);
    calls->pump = evtimer_new(loop, pump, calls);
    calls->channels = arena_array(&calls->arena, struct channel, list->count);
    calls->n_channels = list->count;
    for (size_t i = 0; i < list->count; i++) {
        calls->channels[i].calls = calls;
        if (list->items[i].url && open_channel(&calls->channels[i], loop, &list->items[i], err) < 0) {
            extender_calls_destroy(calls);
            return NULL;
        }
    }
    return calls;
}

void extender_calls_destroy(struct extender_calls *calls)
{
    if (!calls)
        return;
    for (struct channel *channel = calls->channels; channel < calls->channels + calls->n_channels; channel++) {
        list_for_each (struct call, call, &channel->running, link)
            give_up(call, &channel->running, "Berth is stopping");
        list_for_each (struct call, call, &channel->waiting, link)
            give_up(call, &channel->waiting, "Berth is stopping");
        http_destroy(channel->http);
        credentials_destroy(channel->credentials);
    }
    whole_objects_destroy(calls->objects);
    event_free(calls->pump);
    arena_free(&calls->arena);
    free(calls);
}

#include "client/lease.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "api/action.h"
#include "base/hash.h"
#include "base/log.h"
#include "client/client_parts.h"
#include "client/decoder.h"
#include "client/timer.h"
#include "document/json_build.h"

struct lease {
    struct lease_options options;
    struct lease_handlers handlers;
    struct http *http;
    struct http_call *call;
    struct event *next_try, *expiry;
    char *identity, *collection, *path;
    uint64_t random;
    struct log_limit warnings;

    enum lease_state state;
    json_object *record; /* The Lease as last seen, whole, so that an update keeps what others put in it. */
    int64_t changed_at;  /* When its spec was first seen as it is. Its own times are on another machine's clock. */
    int64_t sent_at;     /* When the last write was started; 0 before any. */
    int64_t held_until;
};

static json_object *spec_field(const json_object *record, const char *key)
{
    return json_object_object_get(json_object_object_get(record, "spec"), key);
}

static const char *holder_of(const struct lease *lease)
{
    return string_or(json_object_get_string(spec_field(lease->record, "holderIdentity")), "");
}

static bool names_us(const struct lease *lease)
{
    return string_equals(holder_of(lease), lease->identity);
}

static void lose(struct lease *lease, const char *why)
{
    log_error("Lost the lease", LOG_NAME("lease", lease->options.ns, lease->options.name), LOG_TEXT("reason", why));
    lease->state = LEASE_LOST;
}

enum lease_state lease_state(struct lease *lease)
{
    if (lease->state == LEASE_HELD && clock_steady() >= lease->held_until)
        lose(lease, "it was not renewed within the renew deadline");
    return lease->state;
}

static void on_expiry(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct lease *lease = context;
    if (lease_state(lease) == LEASE_HELD)
        timer_set(lease->expiry, MAX(lease->held_until - clock_steady(), MILLISECOND));
}

/* The period runs from the last write's sending, as the deadline does, and a reply as slow as the last one must still
 * come in time. So a slow server gets one renewal straight after another, but a failing one gets a pause. */
static int64_t renewal_delay(const struct lease *lease)
{
    int64_t now = clock_steady(), period = lease->options.retry_period, elapsed = now - lease->sent_at;
    int64_t delay = MIN(period - elapsed, (lease->held_until - now - elapsed) / 2);
    bool was_renewed = lease->held_until == lease->sent_at + lease->options.renew_deadline;
    return MAX(delay, was_renewed ? 0 : period / 10);
}

/* A standby looks at least once in a period, so that a released Lease is taken within one. */
static void end_try(struct lease *lease)
{
    int64_t period = lease->options.retry_period;
    if (lease->state == LEASE_RELEASING)
        lease->state = LEASE_RELEASED;
    else if (lease->state == LEASE_STANDING_BY)
        timer_set(lease->next_try, period / 2 + (int64_t)random_below(&lease->random, period / 4 + 1));
    else if (lease->state == LEASE_HELD)
        timer_set(lease->next_try, renewal_delay(lease));
    lease->handlers.on_try(lease->handlers.context);
}

static void fail_try(struct lease *lease, const struct http_response *response)
{
    struct error refusal = { "the reply is not a Lease" };
    if (!response->failure && response->status >= 300)
        decode_refusal(response->status, response->content_type, (struct span){ response->body, response->length },
                       &refusal);
    if (response->status == REPLY_FORBIDDEN)
        error_prefix(&refusal, "it needs the RBAC rule {apiGroups: [coordination.k8s.io], resources: [leases], verbs: "
                               "[get, create, update]}");
    if (response->status != REPLY_CONFLICT && log_limit_allows(&lease->warnings, clock_steady()))
        log_warning("Cannot use the lease", LOG_NAME("lease", lease->options.ns, lease->options.name),
                    LOG_TEXT("err", string_or(response->failure, refusal.message)));
    end_try(lease);
}

static bool take_record(struct lease *lease, const struct http_response *response)
{
    json_object *record = response->status >= 200 && response->status < 300 ? json_tokener_parse(response->body) : NULL;
    json_object *spec = json_object_object_get(record, "spec");
    if (!json_object_is_type(spec, json_type_object)) {
        json_object_put(record);
        return false;
    }
    cleanup_free char *previous_holder = xstrdup(holder_of(lease));
    if (!json_object_equal(spec, json_object_object_get(lease->record, "spec")))
        lease->changed_at = clock_steady();
    json_object_put(lease->record);
    lease->record = record;
    if (*holder_of(lease) && !names_us(lease) && !string_equals(previous_holder, holder_of(lease)))
        log_info("Another replica leads", LOG_TEXT("holder", holder_of(lease)));
    return true;
}

static bool may_still_write(void *context)
{
    return lease_state(context) != LEASE_LOST;
}

static void call(struct lease *lease, const char *method, const char *path, const char *body,
                 void (*on_done)(void *context, const struct http_response *response))
{
    const struct http_request request = { .method = method,
                                          .path = path,
                                          .accept = MEDIA_JSON,
                                          .content_type = body ? MEDIA_JSON : NULL,
                                          .body = body,
                                          .timeout =
                                              MAX(lease->options.renew_deadline / 2, SECOND), /* As in client-go. */
                                          .may_send = may_still_write,
                                          .on_done = on_done,
                                          .context = lease };
    lease->call = http_start(lease->http, &request);
}

static void read_record(struct lease *lease);

static void on_written(void *context, const struct http_response *response)
{
    struct lease *lease = context;
    lease->call = NULL;
    enum lease_state state = lease_state(lease);
    if (response->status == REPLY_CONFLICT && (state == LEASE_HELD || state == LEASE_RELEASING)) {
        read_record(lease); /* An earlier write of ours may have landed unseen. */
        return;
    }
    if (!take_record(lease, response)) {
        if (response->status == REPLY_NOT_FOUND)
            json_object_put(take_ptr(&lease->record));
        fail_try(lease, response);
        return;
    }
    /* Counted from the sending, since that is the earliest at which a standby's clock may have started. */
    lease->held_until = lease->sent_at + lease->options.renew_deadline;
    if (state == LEASE_STANDING_BY && names_us(lease) && clock_steady() < lease->held_until) {
        lease->state = LEASE_HELD;
        log_info("Became the leader", LOG_NAME("lease", lease->options.ns, lease->options.name),
                 LOG_TEXT("identity", lease->identity));
        timer_fire_soon(lease->expiry);
    }
    end_try(lease);
}

static json_object *draft_record(const struct lease *lease)
{
    json_object *draft = NULL;
    if (lease->record && json_object_deep_copy(lease->record, &draft, NULL) == 0)
        return draft;
    draft = json_new_resource("coordination.k8s.io/v1", "Lease");
    json_set_text(json_set_map(draft, "metadata"), "name", lease->options.name);
    json_set_map(draft, "spec");
    return draft;
}

/* The record's resourceVersion makes the update conditional. */
static void write_record(struct lease *lease)
{
    bool releasing = lease->state == LEASE_RELEASING;
    json_object *draft = draft_record(lease), *spec = json_object_object_get(draft, "spec");
    struct timestamp now = timestamp_format_micro(clock_wall());
    int64_t seconds = releasing ? 1 : MIN((lease->options.duration + SECOND - 1) / SECOND, INT32_MAX);
    if (!names_us(lease)) {
        int32_t transitions = json_object_get_int(spec_field(draft, "leaseTransitions"));
        json_set(spec, "leaseTransitions",
                 json_object_new_int(transitions + (lease->record && transitions < INT32_MAX)));
        json_set_text(spec, "acquireTime", now.text);
    }
    json_set_text(spec, "holderIdentity", releasing ? "" : lease->identity);
    json_set(spec, "leaseDurationSeconds", json_object_new_int64(seconds));
    json_set_text(spec, "renewTime", now.text);
    cleanup_free char *body = json_finish(draft);
    lease->sent_at = clock_steady();
    call(lease, lease->record ? "PUT" : "POST", lease->record ? lease->path : lease->collection, body, on_written);
}

/* A Lease that was deleted under its holder still binds us, until it would have run out. */
static bool is_free(const struct lease *lease)
{
    int64_t lasts = json_object_get_int(spec_field(lease->record, "leaseDurationSeconds")) * SECOND;
    return !*holder_of(lease) || names_us(lease) || clock_steady() >= lease->changed_at + lasts;
}

static void on_read(void *context, const struct http_response *response)
{
    struct lease *lease = context;
    lease->call = NULL;
    bool is_gone = response->status == REPLY_NOT_FOUND;
    if (!is_gone && !take_record(lease, response)) {
        fail_try(lease, response);
        return;
    }
    enum lease_state state = lease_state(lease);
    if (state == LEASE_HELD && !is_gone && !names_us(lease))
        lose(lease, "its holder has changed");
    bool writes = state == LEASE_STANDING_BY ? is_free(lease) && lease->handlers.is_fit(lease->handlers.context)
                  : state == LEASE_RELEASING ? !is_gone && names_us(lease)
                                             : lease->state == LEASE_HELD;
    if (writes && is_gone)
        json_object_put(take_ptr(&lease->record));
    (writes ? write_record : end_try)(lease);
}

static void read_record(struct lease *lease)
{
    call(lease, "GET", lease->path, NULL, on_read);
}

static void start_try(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct lease *lease = context;
    (lease_state(lease) == LEASE_HELD && names_us(lease) ? write_record : read_record)(lease);
}

struct lease *lease_create(struct client *client, const struct lease_options *options,
                           const struct lease_handlers *handlers, struct error *err)
{
    uint64_t random[2];
    if (getrandom(random, sizeof(random), 0) != sizeof(random)) {
        error_format(err, "cannot make an identity for the lease: no random numbers");
        return NULL;
    }
    struct http *http = client_create_http(client, err);
    if (!http)
        return NULL;
    char host[256] = "";
    gethostname(host, sizeof(host) - 1);
    struct text path = { 0 };
    text_add(&path, "/apis/coordination.k8s.io/v1/namespaces/");
    text_add_url_part(&path, options->ns);
    text_add(&path, "/leases");
    char *collection = xstrdup(path.bytes);
    text_add(&path, "/");
    text_add_url_part(&path, options->name);

    struct lease *lease = xmalloc(sizeof(*lease));
    *lease = (struct lease){ .options = *options,
                             .handlers = *handlers,
                             .http = http,
                             .next_try = evtimer_new(client->loop, start_try, lease),
                             .expiry = evtimer_new(client->loop, on_expiry, lease),
                             .identity = xasprintf("%s_%016" PRIx64, host, random[0]),
                             .collection = collection,
                             .path = text_take(&path),
                             .random = random[1] };
    timer_fire_soon(lease->next_try);
    return lease;
}

void lease_release(struct lease *lease)
{
    enum lease_state state = lease_state(lease);
    if (state != LEASE_HELD && state != LEASE_STANDING_BY)
        return;
    /* A standby's write may have won the Lease though no reply has said so. */
    bool may_hold = lease->sent_at != 0;
    http_abort(take_ptr(&lease->call));
    event_del(lease->next_try);
    lease->state = may_hold ? LEASE_RELEASING : LEASE_RELEASED;
    if (may_hold)
        read_record(lease);
}

void lease_destroy(struct lease *lease)
{
    if (!lease)
        return;
    http_destroy(lease->http);
    event_free(lease->next_try);
    event_free(lease->expiry);
    json_object_put(lease->record);
    free(lease->identity);
    free(lease->collection);
    free(lease->path);
    free(lease);
}

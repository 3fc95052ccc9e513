#include "client/writer.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "client/claim_update.h"
#include "client/client_parts.h"
#include "client/decoder.h"
#include "client/event_queue.h"
#include "client/lanes.h"
#include "client/pacing.h"
#include "client/timer.h"

#define WRITE_TIMEOUT (40 * SECOND) /* The server gives up on a write after 34 s. */
#define GATE_POLL (50 * MILLISECOND)
#define IDLE_POLL (5 * SECOND) /* Notices overdue events and idle series. */

enum {
    MAX_URGENT_PENDING = 2 * MAX_IN_FLIGHT,
    MAX_RETRIES = 10,
    MAX_VERDICT_RETRIES = 3,
    MAX_CLAIM_READS = 2 * MAX_IN_FLIGHT /* Of the updates to one claim that are in flight, one wins each round. */
};

struct queued_action {
    struct link link;
    struct action *action;
};

/* One write, from its first try to its last. It has an action or an event, or is free. */
struct job {
    struct link link;
    struct writer *writer;
    struct event *retry;
    enum lane lane;
    struct action *action;
    struct event_record *event;
    struct write write;
    struct http_call *call;
    struct backoff backoff; /* Counts the retries. */
    unsigned n_claim_reads;
    int64_t sent;
    bool uncertain, reauthenticated;
};

struct writer {
    struct client *client;
    struct event *pump;
    struct list actions[LANE_EVENTS];
    struct event_queue events;
    struct lanes lanes;
    struct bucket action_bucket, event_bucket;
    size_t urgent_limit;
    int64_t round_trip; /* A running mean. */
    struct job jobs[MAX_IN_FLIGHT];
    struct list free_jobs;
    bool (*is_open)(void *context);
    void *gate_context;
    size_t sweep_above; /* Waiting verdicts. */
    struct log_limit warnings;
    bool said_events_forbidden;
    char host[256];
};

static struct reply unanswered(const char *message, bool uncertain)
{
    return (struct reply){ .message = message, .body = "", .uncertain = uncertain };
}

static void warn_of_lost_event(struct writer *writer, const char *cause)
{
    if (log_limit_allows(&writer->warnings, clock_steady()))
        log_warning("Dropping an event", LOG_TEXT("error", cause), LOG_NUMBER("dropped", writer->events.dropped));
}

/* A missing permission is said once. Other 403s, such as a terminating namespace's, are worded otherwise. */
static void report_lost_event(struct writer *writer, const struct reply *reply)
{
    if (reply->status != 403 || !strstr(reply->message, "resource \"events\" in API group")) {
        warn_of_lost_event(writer, reply->message);
    } else if (!writer->said_events_forbidden) {
        writer->said_events_forbidden = true;
        log_warning("Cannot write events", LOG_TEXT("err", reply->message),
                    LOG_TEXT("problem", "the scheduler needs the RBAC rule {apiGroups: [\"events.k8s.io\"], "
                                        "resources: [events], verbs: [create, patch]}"));
    }
}

static void finish(struct job *job, const struct reply *reply)
{
    struct writer *writer = job->writer;
    struct action *action = take_ptr(&job->action);
    struct event_record *event = take_ptr(&job->event);
    write_free(&job->write);
    writer->lanes.in_flight[job->lane]--;
    list_append(&writer->free_jobs, &job->link);
    timer_fire_soon(writer->pump);
    if (action)
        action_finish(action, reply);
    else if (!event_queue_settle(&writer->events, event, reply->status, clock_steady()))
        report_lost_event(writer, reply);
}

static bool is_cancelled(const struct job *job)
{
    return job->action && action_is_cancelled(job->action);
}

/* Every try of every write passes here. */
static bool may_send(void *context)
{
    const struct job *job = context;
    return !is_cancelled(job) && writer_gate_is_open(job->writer);
}

/* How long to wait before another try, or NEVER. */
static int64_t retry_delay(struct job *job, const struct http_response *response)
{
    int status = response->status;
    if (status == 401 && !job->reauthenticated) {
        job->reauthenticated = true;
        return 0;
    }
    bool broke = status == 0 || status >= 500;
    bool invited = status == 429 || (broke && response->retry_after > 0);
    /* Sending a verdict or an event twice does no harm. What to do about any other write is for the core to say. */
    bool harmless = job->event || (job->lane != LANE_URGENT && job->backoff.failures < MAX_VERDICT_RETRIES);
    if (job->backoff.failures >= MAX_RETRIES || !(invited || (broke && harmless)))
        return NEVER;
    int64_t delay = backoff_next(&job->backoff, BACKOFF_CAP);
    return response->retry_after > 0 ? backoff_as_asked(&job->backoff, response->retry_after) : delay;
}

/* A claim's patch that is refused as invalid goes on as a read and an update. Whether there is a next request. */
static bool continue_claim_edit(struct job *job, struct reply *reply)
{
    const struct action *action = job->action;
    if (!action || action->claim_edit == CLAIM_EDIT_NONE)
        return false;
    bool is_outdated = reply->status == 409 && !claim_edit_is_of_finalizer(action->claim_edit);
    struct write next;
    if (string_equals(job->write.method, "GET") && reply_succeeded(reply)) {
        if (!write_for_claim_update(action, (struct span){ reply->body, reply->length }, &next)) {
            *reply = unanswered("the claim can be neither patched nor written back whole", job->uncertain);
            return false;
        }
    } else if (job->n_claim_reads == 0 ? reply->status == 422 : is_outdated && job->n_claim_reads < MAX_CLAIM_READS) {
        job->n_claim_reads++;
        next = write_for_claim_read(action);
    } else {
        return false;
    }
    write_free(&job->write);
    job->write = next;
    return true;
}

static void on_response(void *context, const struct http_response *response)
{
    struct job *job = context;
    job->call = NULL;
    bool broke = response->status == 0 || response->status >= 500;
    job->writer->round_trip += (clock_steady() - job->sent - job->writer->round_trip) / 16;
    job->uncertain |= response->sends > (broke ? 0 : 1);
    int64_t delay = response->withheld ? 0 : retry_delay(job, response);
    if (delay != NEVER) {
        timer_set(job->retry, delay);
        return;
    }
    struct reply reply = {
        .status = response->status, .message = "", .body = response->body, .length = response->length
    };
    struct error refusal;
    if (!reply_succeeded(&reply)) {
        if (!response->failure)
            decode_refusal(reply.status, response->content_type, (struct span){ reply.body, reply.length }, &refusal);
        reply.message = response->failure ? response->failure : refusal.message;
        reply.uncertain = job->uncertain;
    }
    if (continue_claim_edit(job, &reply))
        timer_set(job->retry, 0);
    else
        finish(job, &reply);
}

static void attempt(struct job *job)
{
    if (is_cancelled(job)) {
        struct reply reply = unanswered("cancelled", job->uncertain);
        finish(job, &reply);
    } else if (!may_send(job)) {
        timer_set(job->retry, GATE_POLL);
    } else {
        const struct http_request request = { .method = job->write.method,
                                              .path = job->write.path,
                                              .accept = job->write.accept,
                                              .content_type = job->write.content_type,
                                              .body = job->write.body,
                                              .body_length = job->write.body_length,
                                              .timeout = WRITE_TIMEOUT,
                                              .has_short_reply = true,
                                              .may_send = may_send,
                                              .on_done = on_response,
                                              .context = job };
        job->sent = clock_steady();
        job->call = http_start(job->writer->client->http, &request);
    }
}

static void on_retry(UNUSED evutil_socket_t fd, UNUSED short what, void *job)
{
    attempt(job);
}

static struct action *first_action(const struct list *lane)
{
    const struct queued_action *first = list_first(lane, struct queued_action, link);
    return first ? first->action : NULL;
}

static struct action *take_action(struct list *lane)
{
    cleanup_free struct queued_action *first = CONTAINER_OF(lane->first, struct queued_action, link);
    list_remove(lane, &first->link);
    return first->action;
}

static struct bucket *bucket_of(struct writer *writer, enum lane lane)
{
    return lane == LANE_EVENTS ? &writer->event_bucket : &writer->action_bucket;
}

static void start_job(struct writer *writer, enum lane lane, int64_t now)
{
    struct job *job = CONTAINER_OF(writer->free_jobs.last, struct job, link);
    list_remove(&writer->free_jobs, &job->link);
    job->lane = lane;
    job->backoff.failures = 0;
    job->n_claim_reads = 0;
    job->uncertain = job->reauthenticated = false;
    if (lane == LANE_EVENTS) {
        job->event = event_queue_take(&writer->events, now);
        job->write = write_for_event(job->event, writer->host);
    } else {
        job->action = take_action(&writer->actions[lane]);
        job->write = write_for_action(job->action, clock_wall());
    }
    bucket_take(bucket_of(writer, lane), now);
    attempt(job);
}

/* Notes which lanes could send, and returns how soon that may change by itself. */
static int64_t survey(struct writer *writer, int64_t now)
{
    int64_t next_look = writer->events.waiting.count + writer->events.recent.count > 0 ? IDLE_POLL : NEVER;
    const struct reply cancelled = unanswered("cancelled", false);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct list *waiting = lane == LANE_EVENTS ? &writer->events.waiting : &writer->actions[lane];
        while (lane != LANE_EVENTS && waiting->count > 0 && first_action(waiting)->cancelled)
            action_finish(take_action(waiting), &cancelled);
        int64_t wait = bucket_wait(bucket_of(writer, lane), now);
        writer->lanes.ready[lane] = waiting->count > 0 && wait == 0;
        if (waiting->count > 0 && wait > 0)
            next_look = MIN(next_look, wait);
    }
    writer->lanes.events_overdue = event_queue_is_overdue(&writer->events, now);
    return next_look;
}

/* The core wants one verdict for each pod at most. Those it has cancelled must not pile up behind a stuck lane. */
static void sweep_verdicts(struct writer *writer)
{
    struct list *lane = &writer->actions[LANE_VERDICTS];
    const struct reply cancelled = unanswered("cancelled", false);
    list_for_each (struct queued_action, queued, lane, link) {
        if (queued->action->cancelled) {
            list_remove(lane, &queued->link);
            action_finish(queued->action, &cancelled);
            free(queued);
        }
    }
    writer->sweep_above = 2 * lane->count + MAX_IN_FLIGHT;
}

static void pump(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct writer *writer = context;
    int64_t now = clock_steady();
    event_queue_sweep(&writer->events, now);
    if (writer->actions[LANE_VERDICTS].count > writer->sweep_above)
        sweep_verdicts(writer);
    int64_t next_look = survey(writer, now);
    for (enum lane lane; (lane = lanes_choose(&writer->lanes)) != LANE_COUNT; next_look = survey(writer, now))
        start_job(writer, lane, now);
    if (next_look != NEVER)
        timer_set(writer->pump, next_look);
}

struct writer *writer_create(struct client *client)
{
    struct writer *writer = xcalloc(1, sizeof(*writer));
    writer->client = client;
    writer->pump = evtimer_new(client->loop, pump, writer);
    writer->action_bucket = writer->event_bucket = bucket_create(client->qps, client->burst);
    /* Under a rate cap, no more is decided than can be sent in about a second. */
    bool slow = client->qps > 0 && client->qps < MAX_URGENT_PENDING;
    writer->urgent_limit = slow ? (size_t)client->qps + 1 : MAX_URGENT_PENDING;
    for (struct job *job = writer->jobs; job < writer->jobs + MAX_IN_FLIGHT; job++) {
        job->writer = writer;
        job->retry = evtimer_new(client->loop, on_retry, job);
        job->backoff = backoff_create();
        list_append(&writer->free_jobs, &job->link);
    }
    gethostname(writer->host, sizeof(writer->host) - 1);
    return writer;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    struct reply reply = unanswered("Berth is stopping", false);
    for (struct job *job = writer->jobs; job < writer->jobs + MAX_IN_FLIGHT; job++) {
        reply.uncertain = job->uncertain || (job->call && http_was_sent(job->call));
        http_abort(job->call);
        event_free(job->retry);
        if (job->action || job->event)
            finish(job, &reply);
    }
    reply.uncertain = false;
    while (writer_pending_actions(writer) > 0) /* Finishing one may hand over another. */
        for (enum lane lane = 0; lane < LANE_EVENTS; lane++)
            if (writer->actions[lane].count > 0)
                action_finish(take_action(&writer->actions[lane]), &reply);
    event_queue_free(&writer->events);
    event_free(writer->pump);
    free(writer);
}

void writer_send(struct writer *writer, struct action *action)
{
    struct queued_action *queued = xmalloc(sizeof(*queued));
    queued->action = action;
    enum lane lane = action->type == ACTION_VERDICT ? LANE_VERDICTS : action->is_minor ? LANE_STATUSES : LANE_URGENT;
    list_append(&writer->actions[lane], &queued->link);
    timer_fire_soon(writer->pump);
}

void writer_record(struct writer *writer, const struct pod_event *event)
{
    uint64_t dropped = writer->events.dropped;
    event_queue_add(&writer->events, event, clock_steady(), clock_wall());
    if (writer->events.dropped > dropped)
        warn_of_lost_event(writer, "too many are waiting");
    timer_fire_soon(writer->pump);
}

static size_t pending_in(const struct writer *writer, enum lane lane)
{
    return writer->actions[lane].count + writer->lanes.in_flight[lane];
}

bool writer_has_room(const struct writer *writer)
{
    return pending_in(writer, LANE_URGENT) < writer->urgent_limit;
}

int64_t writer_slack(const struct writer *writer)
{
    return lanes_slack(&writer->lanes, writer->round_trip);
}

size_t writer_pending_actions(const struct writer *writer)
{
    return pending_in(writer, LANE_URGENT) + pending_in(writer, LANE_VERDICTS) + pending_in(writer, LANE_STATUSES);
}

size_t writer_pending_events(const struct writer *writer)
{
    return writer->events.waiting.count + writer->lanes.in_flight[LANE_EVENTS];
}

uint64_t writer_dropped_events(const struct writer *writer)
{
    return writer->events.dropped;
}

bool writer_gate_is_open(const struct writer *writer)
{
    return !writer->is_open || writer->is_open(writer->gate_context);
}

void writer_set_gate(struct writer *writer, bool (*is_open)(void *context), void *context)
{
    writer->is_open = is_open;
    writer->gate_context = context;
}

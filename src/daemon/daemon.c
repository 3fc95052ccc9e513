#include "daemon/daemon.h"

#include <event2/event.h>
#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "client/extender_calls.h"
#include "daemon/mirror.h"

/* The longest run of decisions between two looks at the watches. */
#define DECISION_SLICE MILLISECOND
/* On SIGTERM: how long binds in flight may take, within a pod's default 30 s of grace; and then events. */
#define BIND_DRAIN_LIMIT (20 * SECOND)
#define EVENT_DRAIN_LIMIT (3 * SECOND)

struct daemon {
    struct event_base *loop;
    struct event *alarm, *signals[2];
    struct client *client;
    struct writer *writer;
    struct extender_calls *extenders;
    struct scheduler *scheduler;
    struct mirror *mirror;
    bool announced;
    int64_t stopping_since; /* 0 until a signal comes. */
    int64_t drained_since;  /* 0 until the last bind after it has ended. */
};

static void send_action(void *context, struct action *action)
{
    struct daemon *daemon = context;
    if (action->type == ACTION_EXTENDER)
        extender_calls_send(daemon->extenders, action);
    else
        writer_send(daemon->writer, action);
}

static void record_event(void *context, const struct pod_event *event)
{
    writer_record(((struct daemon *)context)->writer, event);
}

static int64_t steady_time(UNUSED void *context)
{
    return clock_steady();
}

static int64_t wall_time(UNUSED void *context)
{
    return clock_wall();
}

/* Waking the loop is all that the alarm is for. */
static void on_alarm(UNUSED evutil_socket_t socket, UNUSED short what, UNUSED void *context)
{
}

static void on_signal(evutil_socket_t number, UNUSED short what, void *context)
{
    struct daemon *daemon = context;
    if (daemon->stopping_since)
        return;
    log_info("Shutting down", LOG_NUMBER("signal", number));
    daemon->stopping_since = clock_steady();
    scheduler_drain(daemon->scheduler);
}

/* A pod is decided only when its Binding can leave soon, so that no decision goes stale. True if more may be left. */
static bool decide_for_a_while(struct daemon *daemon)
{
    int64_t end = clock_steady() + DECISION_SLICE;
    while (writer_has_room(daemon->writer) && scheduler_decide_next(daemon->scheduler))
        if (clock_steady() >= end)
            return true;
    return false;
}

/* When the daemon should exit: NEVER while it runs, and 0 once nothing is left to finish. */
static int64_t exit_time(struct daemon *daemon)
{
    if (!daemon->stopping_since)
        return NEVER;
    if (scheduler_open_cycles(daemon->scheduler) > 0)
        return daemon->stopping_since + BIND_DRAIN_LIMIT;
    bool writes_left = writer_pending_actions(daemon->writer) + writer_pending_events(daemon->writer) > 0;
    if (!daemon->drained_since)
        daemon->drained_since = clock_steady();
    return writes_left ? daemon->drained_since + EVENT_DRAIN_LIMIT : 0;
}

static void announce_readiness(struct daemon *daemon)
{
    if (daemon->announced || !scheduler_is_ready(daemon->scheduler))
        return;
    daemon->announced = true;
    const struct cache *cache = scheduler_cache(daemon->scheduler);
    log_info("Caches are synced", LOG_NUMBER("nodes", cache->n_nodes), LOG_NUMBER("pods", cache->pods.count));
}

static void handle_events_until(struct daemon *daemon, int64_t deadline)
{
    int64_t wait = deadline - clock_steady();
    wait = wait < 0 ? 0 : wait > MINUTE ? MINUTE : wait;
    evtimer_add(daemon->alarm, (&(struct timeval){ .tv_sec = wait / SECOND, .tv_usec = wait % SECOND }));
    event_base_loop(daemon->loop, EVLOOP_ONCE);
}

static void run(struct daemon *daemon)
{
    for (;;) {
        announce_readiness(daemon);
        scheduler_continue(daemon->scheduler);
        int64_t deadline = decide_for_a_while(daemon) ? 0 : scheduler_next_deadline(daemon->scheduler);
        int64_t exit_at = exit_time(daemon);
        if (exit_at <= clock_steady())
            return;
        handle_events_until(daemon, deadline < exit_at ? deadline : exit_at);
    }
}

static int start(struct daemon *daemon, const struct config *config, struct error *err)
{
    const struct connection_config *connection = &config->connection;
    struct client_options options = { connection->kubeconfig, connection->context, connection->server, connection->qps,
                                      connection->burst };
    daemon->loop = event_base_new();
    if (!daemon->loop)
        return error_set(err, "cannot create an event loop");
    daemon->alarm = evtimer_new(daemon->loop, on_alarm, NULL);
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < ARRAY_LEN(daemon->signals); i++) {
        daemon->signals[i] = evsignal_new(daemon->loop, i == 0 ? SIGTERM : SIGINT, on_signal, daemon);
        evsignal_add(daemon->signals[i], NULL);
    }
    daemon->client = client_create(daemon->loop, &options, err);
    if (!daemon->client)
        return -1;
    daemon->writer = writer_create(daemon->client);
    daemon->extenders = extender_calls_create(daemon->loop, daemon->writer, &config->extenders, err);
    if (!daemon->extenders)
        return -1;
    daemon->scheduler = scheduler_create(&config->scheduler,
                                         &(struct driver){ send_action, record_event, steady_time, wall_time, daemon });
    daemon->mirror = mirror_create(daemon->client, daemon->scheduler);
    cleanup_free char *seed = xasprintf("%" PRIu64, config->scheduler.seed);
    for (size_t i = 0; i < config->scheduler.n_profiles; i++)
        log_info("Starting Berth", LOG_TEXT("version", BERTH_VERSION),
                 LOG_TEXT("schedulerName", config->scheduler.profiles[i]->name),
                 LOG_TEXT("server", client_server(daemon->client)), LOG_TEXT("seed", seed));
    return 0;
}

static void release(struct daemon *daemon)
{
    mirror_destroy(daemon->mirror);
    scheduler_destroy(daemon->scheduler);
    extender_calls_destroy(daemon->extenders);
    if (daemon->writer)
        writer_destroy(daemon->writer);
    if (daemon->client)
        client_destroy(daemon->client);
    if (!daemon->loop)
        return;
    for (size_t i = 0; i < ARRAY_LEN(daemon->signals); i++)
        event_free(daemon->signals[i]);
    event_free(daemon->alarm);
    event_base_free(daemon->loop);
}

int daemon_run(const struct config *config, struct error *err)
{
    cleanup(release) struct daemon daemon = { 0 };
    if (start(&daemon, config, err) < 0)
        return -1;
    run(&daemon);
    return 0;
}

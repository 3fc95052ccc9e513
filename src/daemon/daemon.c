#include "daemon/daemon.h"

#include <event2/event.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "client/lanes.h"
#include "daemon/state.h"

/* The longest run of decisions between two looks at the watches. */
#define DECISION_SLICE MILLISECOND
/* With no decision for this long, watches are read in batches: a wake-up costs more than the change that it brings. */
#define IDLE_AFTER SECOND
#define LONGEST_NAP (50 * MILLISECOND)
/* On SIGTERM: how long binds in flight may take, within a pod's default 30 s of grace; and then events. */
#define BIND_DRAIN_LIMIT (20 * SECOND)
#define EVENT_DRAIN_LIMIT (3 * SECOND)
/* How long other writes may then keep the lease from a standby. */
#define ACTION_DRAIN_LIMIT (500 * MILLISECOND)

enum {
    NAP_BATCH = 32,     /* A pod that ends a nap waits for that many changes to be read, about half a millisecond. */
    WORTH_A_WATCH = 100 /* So many changes to read, or events to write, repay the watches for arrivals. */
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
    struct daemon *daemon = context;
    if (daemon->leads)
        writer_record(daemon->writer, event);
}

static void judge_binding(void *context, struct pod_info *entry)
{
    shadow_judge_binding(((struct daemon *)context)->shadow, entry);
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
    while (leadership_is_held(daemon) && writer_has_room(daemon->writer) && scheduler_decide_next(daemon->scheduler)) {
        daemon->last_decided = clock_steady();
        daemon->objects_when_busy = mirror_objects_read(daemon->mirror);
        if (daemon->last_decided >= end)
            return true;
    }
    return false;
}

/* Returns when there will be more to do. */
static int64_t decide(struct daemon *daemon)
{
    int64_t awaited_until =
        daemon->config->scheduler.emulated_minor ? 0 : server_version_awaited_until(daemon->version_check);
    if (awaited_until)
        return MIN(awaited_until, scheduler_next_deadline(daemon->scheduler));
    if (daemon->shadow) {
        int64_t due = shadow_advance(daemon->shadow, clock_steady());
        return MIN(due, scheduler_next_deadline(daemon->scheduler));
    }
    return decide_for_a_while(daemon) ? 0 : scheduler_next_deadline(daemon->scheduler);
}

/* Takes the shutdown as far as it can go. Returns when to look again at the latest; 0 once it is time to exit.
 * If a Binding may yet land, the lease is left to expire, which gives it time to. */
static int64_t wind_down(struct daemon *daemon)
{
    if (!daemon->stopping_since)
        return NEVER;
    int64_t now = clock_steady(), limit = daemon->stopping_since + BIND_DRAIN_LIMIT;
    if (scheduler_open_cycles(daemon->scheduler) > 0)
        return now < limit ? limit : 0;
    if (daemon->lease && scheduler_left_doubts(daemon->scheduler))
        return 0;
    daemon->drained_since = daemon->drained_since ? daemon->drained_since : now;
    size_t n_actions = writer_pending_actions(daemon->writer);
    enum lease_state state = daemon->lease ? lease_state(daemon->lease) : LEASE_RELEASED;
    if (state == LEASE_HELD || state == LEASE_STANDING_BY) {
        if (n_actions > 0 && now < daemon->drained_since + ACTION_DRAIN_LIMIT)
            return daemon->drained_since + ACTION_DRAIN_LIMIT;
        daemon->finishes_events = state == LEASE_HELD && n_actions == 0;
        lease_release(daemon->lease);
        state = lease_state(daemon->lease);
    }
    bool writes_left =
        (!daemon->lease || daemon->finishes_events) && n_actions + writer_pending_events(daemon->writer) > 0;
    limit = daemon->drained_since + EVENT_DRAIN_LIMIT;
    return (writes_left || state == LEASE_RELEASING) && now < limit ? limit : 0;
}

static void announce_readiness(struct daemon *daemon)
{
    if (daemon->has_synced || !scheduler_is_ready(daemon->scheduler))
        return;
    daemon->has_synced = true;
    daemon->objects_when_busy = mirror_objects_read(daemon->mirror);
    const struct cache *cache = scheduler_cache(daemon->scheduler);
    log_info("Caches are synced", LOG_NUMBER("nodes", cache->n_nodes), LOG_NUMBER("pods", cache->pods.count));
}

/* Whether a pause would end as soon as there is a pod to decide. */
static bool may_pause(struct daemon *daemon)
{
    return !daemon->leads || arrivals_prepare(daemon->arrivals, mirror_pod_version(daemon->mirror));
}

static bool only_follows_others(const struct daemon *daemon, int64_t now)
{
    uint64_t objects = daemon->has_synced ? mirror_objects_read(daemon->mirror) : 0;
    return objects != daemon->objects_at_nap && objects - daemon->objects_when_busy >= WORTH_A_WATCH &&
           now - daemon->last_decided >= IDLE_AFTER && scheduler_is_ready(daemon->scheduler) &&
           writer_pending_actions(daemon->writer) + writer_pending_events(daemon->writer) == 0;
}

/* It naps only once nothing is left to read, so it cannot fall behind. */
static void handle_events_or_nap(struct daemon *daemon)
{
    event_base_get_max_events(daemon->loop, EVENT_BASE_COUNT_ACTIVE, true);
    event_base_loop(daemon->loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    if (event_base_get_max_events(daemon->loop, EVENT_BASE_COUNT_ACTIVE, false) > 0)
        return;
    int64_t now = clock_steady(), n_read = (int64_t)(mirror_objects_read(daemon->mirror) - daemon->objects_at_nap);
    int64_t nap = MIN((now - daemon->last_nap) * NAP_BATCH / n_read, LONGEST_NAP);
    daemon->objects_at_nap = mirror_objects_read(daemon->mirror);
    daemon->last_nap = now;
    arrivals_await(daemon->arrivals, nap);
}

/* In a burst too, a wake-up costs as much as the reply that it brings. Lists are read at full speed.
 * A new pod would queue behind other pods' writes in any case, but it must not wait for events. */
static void let_replies_gather(struct daemon *daemon, int64_t deadline)
{
    int64_t slack = writer_slack(daemon->writer);
    if (slack == 0 || deadline - clock_steady() <= slack || !scheduler_is_ready(daemon->scheduler))
        return;
    if (writer_pending_actions(daemon->writer) >= MAX_MINOR_IN_FLIGHT)
        usleep((useconds_t)slack);
    else if (writer_pending_events(daemon->writer) >= WORTH_A_WATCH && may_pause(daemon))
        arrivals_await(daemon->arrivals, slack);
}

static void handle_events_until(struct daemon *daemon, int64_t deadline)
{
    let_replies_gather(daemon, deadline);
    int64_t now = clock_steady(), wait = deadline - now;
    if (wait > LONGEST_NAP && only_follows_others(daemon, now) && may_pause(daemon)) {
        handle_events_or_nap(daemon);
        return;
    }
    wait = wait < 0 ? 0 : wait > MINUTE ? MINUTE : wait;
    evtimer_add(daemon->alarm, (&(struct timeval){ .tv_sec = wait / SECOND, .tv_usec = wait % SECOND }));
    event_base_loop(daemon->loop, EVLOOP_ONCE);
}

static enum daemon_end run(struct daemon *daemon)
{
    while (!leadership_is_lost(daemon)) {
        turns_note(&daemon->turns, clock_steady(), clock_processor());
        int64_t list_deadline = daemon->mirror ? mirror_excuse_slow_lists(daemon->mirror) : NEVER;
        announce_readiness(daemon);
        server_version_note_readiness(daemon->version_check);
        scheduler_continue(daemon->scheduler);
        int64_t deadline = decide(daemon);
        int64_t exit_deadline = wind_down(daemon);
        if (exit_deadline == 0)
            return DAEMON_STOPPED;
        if (!leadership_is_lost(daemon))
            handle_events_until(daemon, MIN(MIN(deadline, list_deadline), exit_deadline));
    }
    return DAEMON_LOST_LEASE;
}

static int start(struct daemon *daemon, const struct config *config, struct error *err)
{
    const struct connection_config *connection = &config->connection;
    struct client_options options = { connection->kubeconfig, connection->context, connection->server,
                                      connection->qps,        connection->burst,   .is_command = false };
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
    daemon->arrivals = arrivals_create(daemon->client, err);
    if (!daemon->arrivals)
        return -1;
    for (size_t i = 0; i < config->scheduler.n_profiles; i++)
        arrivals_add_name(daemon->arrivals, config->scheduler.profiles[i]->name);
    daemon->writer = writer_create(daemon->client);
    daemon->extenders = extender_calls_create(daemon->loop, daemon->writer, &config->extenders, err);
    if (!daemon->extenders)
        return -1;
    daemon->scheduler = scheduler_create(&config->scheduler,
                                         &(struct driver){ send_action, record_event, steady_time, wall_time, daemon,
                                                           config->shadow_interval ? judge_binding : NULL });
    daemon->shadow = config->shadow_interval ? shadow_create(daemon->scheduler, config->shadow_interval) : NULL;
    daemon->version_check = server_version_follow(daemon->client, daemon->scheduler);

    cleanup_free char *seed = xasprintf("%" PRIu64, config->scheduler.seed);
    for (size_t i = 0; i < config->scheduler.n_profiles; i++)
        log_info("Starting Berth", LOG_TEXT("version", berth_version),
                 LOG_TEXT("schedulerName", config->scheduler.profiles[i]->name),
                 LOG_TEXT("server", client_server(daemon->client)), LOG_TEXT("seed", seed));
    return leadership_start(daemon, err) < 0 ? -1 : monitoring_start(daemon, err);
}

static void release(struct daemon *daemon)
{
    server_destroy(daemon->server);
    mirror_destroy(daemon->mirror);
    shadow_destroy(daemon->shadow);
    scheduler_destroy(daemon->scheduler);
    extender_calls_destroy(daemon->extenders);
    if (daemon->writer)
        writer_destroy(daemon->writer);
    arrivals_destroy(daemon->arrivals);
    lease_destroy(daemon->lease);
    server_version_destroy(daemon->version_check);
    if (daemon->client)
        client_destroy(daemon->client);
    if (!daemon->loop)
        return;
    for (size_t i = 0; i < ARRAY_LEN(daemon->signals); i++)
        event_free(daemon->signals[i]);
    event_free(daemon->alarm);
    event_base_free(daemon->loop);
}

enum daemon_end daemon_run(const struct config *config, struct error *err)
{
    cleanup(release) struct daemon daemon = { .config = config, .started = clock_wall() };
    return start(&daemon, config, err) < 0 ? DAEMON_FAILED : run(&daemon);
}

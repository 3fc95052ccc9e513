/* Only the leader decides and writes, and only from a view that is newer than its lease. */
#include "base/log.h"
#include "daemon/state.h"

bool leadership_is_held(struct daemon *daemon)
{
    return daemon->leads && (!daemon->lease || lease_state(daemon->lease) == LEASE_HELD);
}

bool leadership_is_lost(struct daemon *daemon)
{
    return daemon->lease && lease_state(daemon->lease) == LEASE_LOST;
}

static bool may_write(void *context)
{
    struct daemon *daemon = context;
    return leadership_is_held(daemon) || daemon->finishes_events;
}

/* The first try comes before the first lists, so that a replica that wins it need not list twice. Later, one that
 * cannot see the cluster leaves the lease to one that can. */
static bool is_fit(void *context)
{
    const struct daemon *daemon = context;
    return !daemon->mirror || scheduler_is_ready(daemon->scheduler);
}

static void on_try(void *context)
{
    struct daemon *daemon = context;
    bool takes_over = !daemon->leads && lease_state(daemon->lease) == LEASE_HELD;
    daemon->leads |= takes_over;
    scheduler_set_standby(daemon->scheduler, !daemon->leads);
    if (!daemon->mirror)
        daemon->mirror = mirror_create(daemon->client, daemon->scheduler);
    else if (takes_over)
        mirror_relist(daemon->mirror); /* The last leader's Bindings may not have come down the watch yet. */
}

int leadership_start(struct daemon *daemon, struct error *err)
{
    const struct election_config *election = &daemon->config->election;
    if (daemon->shadow) { /* A standby that never stands for election. */
        log_info("Running in shadow mode: nothing is bound or written");
        scheduler_set_standby(daemon->scheduler, true);
        writer_set_gate(daemon->writer, may_write, daemon);
        daemon->mirror = mirror_create(daemon->client, daemon->scheduler);
        return 0;
    }
    if (election->mode == ELECTION_OFF ||
        (election->mode == ELECTION_IN_CLUSTER && !client_is_in_cluster(daemon->client))) {
        daemon->leads = true;
        daemon->mirror = mirror_create(daemon->client, daemon->scheduler);
        return 0;
    }
    log_info("Standing for election", LOG_NAME("lease", election->lease_namespace, election->lease_name));
    struct lease_options options = { election->lease_namespace, election->lease_name, election->lease_duration,
                                     election->renew_deadline, election->retry_period };
    daemon->lease = lease_create(daemon->client, &options, &(struct lease_handlers){ is_fit, on_try, daemon }, err);
    writer_set_gate(daemon->writer, may_write, daemon);
    return daemon->lease ? 0 : -1;
}

/* What the HTTPS server tells of the daemon. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/metrics.h"
#include "daemon/state.h"

static double resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    const char *second = file && fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;
    if (file)
        fclose(file);
    return second ? strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : 0;
}

static void write_process_metrics(const struct daemon *daemon, struct text *out)
{
    struct rusage usage = { 0 };
    getrusage(RUSAGE_SELF, &usage);
    int64_t cpu =
        (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    metric_single(out, "process_cpu_seconds_total", "counter", "Processor time used.", in_seconds(cpu));
    metric_single(out, "process_resident_memory_bytes", "gauge", "Memory in use.", resident_bytes());
    metric_single(out, "process_start_time_seconds", "gauge", "When Berth started, in Unix time.",
                  in_seconds(daemon->started));
    metric_head(out, "berth_build_info", "gauge", "Always 1; the label gives Berth's version.");
    metric_sample(out, "berth_build_info", LABELS("version", berth_version), 1);
}

static void write_metrics(void *context, struct text *out)
{
    struct daemon *daemon = context;
    scheduler_write_metrics(daemon->scheduler, out);
    if (daemon->mirror)
        mirror_write_metrics(daemon->mirror, out);
    if (daemon->shadow)
        shadow_write_metrics(daemon->shadow, out);
    client_write_metrics(daemon->client, out);
    metric_head(out, "berth_pending_writes", "gauge", "Writes to the API server that are waiting or in flight.");
    metric_sample(out, "berth_pending_writes", LABELS("kind", "action"),
                  (double)writer_pending_actions(daemon->writer));
    metric_sample(out, "berth_pending_writes", LABELS("kind", "event"), (double)writer_pending_events(daemon->writer));
    metric_single(out, "berth_dropped_events_total", "counter", "Events that will never be written.",
                  (double)writer_dropped_events(daemon->writer));
    metric_single(out, "berth_longest_turn_seconds", "gauge",
                  "The most processor time that one turn of the event loop took in the last minute or two.",
                  in_seconds(turns_longest(&daemon->turns)));
    if (daemon->lease) {
        metric_head(out, "leader_election_master_status", "gauge", "1 on the leader, and 0 on a standby.");
        metric_sample(out, "leader_election_master_status", LABELS("name", daemon->config->election.lease_name),
                      leadership_is_held(daemon));
    }
    write_process_metrics(daemon, out);
}

static void write_config(void *context, struct text *out)
{
    server_describe_config(((const struct daemon *)context)->config, out);
}

static bool is_synced(void *context)
{
    return ((const struct daemon *)context)->has_synced;
}

static bool is_stopping(void *context)
{
    return ((const struct daemon *)context)->stopping_since != 0;
}

static bool lease_is_healthy(void *context)
{
    return !leadership_is_lost(context);
}

int monitoring_start(struct daemon *daemon, struct error *err)
{
    if (daemon->config->serving.port == 0)
        return 0;
    struct server_hooks hooks = { write_metrics,    write_config,          is_synced, is_stopping,
                                  lease_is_healthy, daemon->lease != NULL, daemon };
    daemon->server = server_create(daemon->loop, &daemon->config->serving, daemon->client, &hooks, err);
    return daemon->server ? 0 : -1;
}

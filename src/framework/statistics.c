/* The core's metrics. Those named scheduler_* have kube-scheduler's labels and buckets. */
#include "framework/internal.h"

#define ATTEMPT_BUCKETS ((struct buckets){ 0.001, 15 })
#define POINT_BUCKETS ((struct buckets){ 0.0001, 12 })
#define PER_POD_BUCKETS ((struct buckets){ 1, 5 })
#define TIME_TO_BIND_BUCKETS ((struct buckets){ 0.01, 20 })

#define for_each_profile(each, scheduler)                            \
    for (const struct running_profile *each = (scheduler)->profiles; \
         each < (scheduler)->profiles + (scheduler)->options.n_profiles; each++)

static const char *const results[RESULT_COUNT] = { "scheduled", "unschedulable", "error" };
static const char *const statuses[POINT_STATUSES] = { "Success", "Unschedulable", "UnschedulableAndUnresolvable",
                                                      "Error" };
static const char *const queues[PLACE_COUNT] = { NULL, "active", "backoff", "unschedulable", "gated" };

struct verdict statistics_note_point(struct cycle *cycle, enum extension_point point, struct verdict verdict)
{
    int status = verdict_passes(verdict) || verdict.code == VERDICT_WAIT || verdict.code == VERDICT_POSTPONE ? 0
                 : verdict.code == VERDICT_UNSCHEDULABLE                                                     ? 1
                 : verdict.code == VERDICT_UNRESOLVABLE                                                      ? 2
                                                                                                             : 3;
    int64_t now = scheduler_now(cycle->scheduler);
    histogram_observe(&cycle->entry->pending->profile->statistics.points[point][status], POINT_BUCKETS,
                      in_seconds(now - cycle->point_started));
    cycle->point_started = now;
    return verdict;
}

void statistics_note_decision(struct cycle *cycle)
{
    histogram_observe(&cycle->scheduler->statistics.decisions, ATTEMPT_BUCKETS,
                      in_seconds(cycle->point_started - cycle->started));
}

void statistics_note_result(struct cycle *cycle, enum attempt_result result)
{
    struct statistics *statistics = &cycle->scheduler->statistics;
    struct pending *pending = cycle->entry->pending;
    int64_t now = scheduler_now(cycle->scheduler);
    histogram_observe(&pending->profile->statistics.attempts[result], ATTEMPT_BUCKETS,
                      in_seconds(now - cycle->started));
    if (result != RESULT_SCHEDULED)
        return;
    uint32_t attempts = pending->queued.attempts;
    histogram_observe(&statistics->attempts_per_pod, PER_POD_BUCKETS, attempts);
    histogram_observe(&statistics->time_to_bind[(attempts < ATTEMPT_CLASSES ? attempts : ATTEMPT_CLASSES) - 1],
                      TIME_TO_BIND_BUCKETS, in_seconds(now - pending->first_ready));
}

static void write_attempts(const struct scheduler *scheduler, struct text *out)
{
    const char *name = "scheduler_schedule_attempts_total";
    metric_head(out, name, "counter", "Attempts to place a pod, by how they ended.");
    for_each_profile (each, scheduler)
        for (int result = 0; result < RESULT_COUNT; result++)
            metric_sample(out, name, LABELS("profile", each->profile->name, "result", results[result]),
                          (double)each->statistics.attempts[result].count);
    name = "scheduler_scheduling_attempt_duration_seconds";
    metric_head(out, name, "histogram", "Time that an attempt took, its Binding included.");
    for_each_profile (each, scheduler)
        for (int result = 0; result < RESULT_COUNT; result++)
            metric_histogram(out, name, LABELS("profile", each->profile->name, "result", results[result]),
                             ATTEMPT_BUCKETS, &each->statistics.attempts[result]);
    name = "scheduler_scheduling_algorithm_duration_seconds";
    metric_head(out, name, "histogram", "Time to choose a node, or to find that there is none.");
    metric_histogram(out, name, NULL, ATTEMPT_BUCKETS, &scheduler->statistics.decisions);
}

static void write_points(const struct scheduler *scheduler, struct text *out)
{
    const char *name = "scheduler_framework_extension_point_duration_seconds";
    metric_head(out, name, "histogram", "Time that all the plugins of an extension point took.");
    for (enum extension_point point = 0; point < POINT_COUNT; point++) {
        const char *title = extension_point_title(point);
        for_each_profile (each, scheduler)
            for (int status = 0; status < POINT_STATUSES; status++)
                if (each->statistics.points[point][status].count > 0)
                    metric_histogram(
                        out, name,
                        LABELS("extension_point", title, "profile", each->profile->name, "status", statuses[status]),
                        POINT_BUCKETS, &each->statistics.points[point][status]);
    }
}

static void write_bound_pods(const struct statistics *statistics, struct text *out)
{
    const char *name = "scheduler_pod_scheduling_attempts";
    metric_head(out, name, "histogram", "Attempts that a pod needed before it was bound.");
    metric_histogram(out, name, NULL, PER_POD_BUCKETS, &statistics->attempts_per_pod);
    name = "scheduler_pod_scheduling_sli_duration_seconds";
    metric_head(out, name, "histogram", "Time from a pod's being ready to schedule until it was bound.");
    for (int i = 0; i < ATTEMPT_CLASSES; i++) {
        cleanup_free char *attempts = xasprintf("%d%s", i + 1, i + 1 == ATTEMPT_CLASSES ? "+" : "");
        if (statistics->time_to_bind[i].count > 0)
            metric_histogram(out, name, LABELS("attempts", attempts), TIME_TO_BIND_BUCKETS,
                             &statistics->time_to_bind[i]);
    }
}

static void write_queues(const struct scheduler *scheduler, struct text *out)
{
    const char *name = "scheduler_pending_pods";
    metric_head(out, name, "gauge", "Pods that wait in each queue.");
    for (enum queue_place place = PLACE_ACTIVE; place < PLACE_COUNT; place++)
        metric_sample(out, name, LABELS("queue", queues[place]), (double)queue_length(scheduler->queue, place));
    name = "scheduler_queue_incoming_pods_total";
    metric_head(out, name, "counter", "Pods that entered each queue, by what sent them there.");
    size_t count;
    const struct queue_entries *entries = queue_entries(scheduler->queue, &count);
    for (size_t i = 0; i < count; i++)
        metric_sample(out, name, LABELS("event", entries[i].cause, "queue", queues[entries[i].place]),
                      (double)entries[i].count);
}

static void write_blockers(const struct scheduler *scheduler, struct text *out)
{
    const char *name = "scheduler_unschedulable_pods";
    metric_head(out, name, "gauge", "Parked pods that a plugin refused on some node, or gates.");
    for_each_profile (each, scheduler) {
        size_t counts[QUEUE_MAX_PLUGINS] = { 0 };
        queue_count_blocked(scheduler->queue, each->profile->name, counts);
        for (const struct plugin_run *run = each->runs; run < each->runs + each->profile->plugins.count; run++)
            if (run->bit && (run->plugin->filter || run->plugin->pre_enqueue))
                metric_sample(out, name, LABELS("plugin", run->plugin->name, "profile", each->profile->name),
                              (double)counts[__builtin_ctzll(run->bit)]);
    }
}

static void write_free_capacity(const struct scheduler *scheduler, struct text *out)
{
    const struct cache *cache = scheduler->cache;
    const char *name = "berth_cluster_free_capacity";
    metric_head(out, name, "gauge",
                "Allocatable and not requested, on the uncordoned nodes that Berth may use, in cores, bytes or units.");
    if (cache->n_nodes == 0)
        return;
    cleanup_arena struct arena arena = { 0 };
    struct bitset usable = cache_usable_nodes(cache, scheduler->options.pool, &arena);
    map_for_each (const struct column, column, &cache->columns.by_resource)
        if (!column_is_of_unused_class(&cache->columns, column))
            metric_sample(out, name, LABELS("resource", column->resource),
                          column_total_free(&cache->columns, column, usable));
}

void scheduler_write_metrics(const struct scheduler *scheduler, struct text *out)
{
    write_attempts(scheduler, out);
    write_points(scheduler, out);
    write_bound_pods(&scheduler->statistics, out);
    write_queues(scheduler, out);
    write_blockers(scheduler, out);
    write_free_capacity(scheduler, out);
    quota_metrics_write(scheduler, out);
    const char *name = "scheduler_cache_size";
    metric_head(out, name, "gauge", "Nodes, placed pods, and those of the pods whose Binding is not confirmed yet.");
    metric_sample(out, name, LABELS("type", "nodes"), scheduler->cache->n_nodes);
    metric_sample(out, name, LABELS("type", "pods"), (double)scheduler->cache->n_placed);
    metric_sample(out, name, LABELS("type", "assumed_pods"), (double)scheduler->cache->n_assumed);
    metric_single(out, "berth_collisions_total", "counter",
                  "Times that a pod of Berth's and another pod were bound to the same room.",
                  (double)scheduler->statistics.collisions);
    vec_for_each (run, &scheduler->plugins)
        if ((*run)->plugin->write_metrics)
            (*run)->plugin->write_metrics((*run)->shared, out);
}

/* A replay's report for programs. The top level is the first strategy's. Times are seconds from the start. */
#include "base/clock.h"
#include "simulate/replay/replay.h"

static void set_time(json_object *map, const char *key, int64_t time)
{
    if (time == NEVER)
        json_set(map, key, NULL);
    else
        json_set_number(map, key, in_seconds(time));
}

static void set_means(json_object *map, struct usage_sums sums, double seconds)
{
    json_set_number(map, "share", ratio(sums.share, seconds));
    json_set_number(map, "used", ratio(sums.used, seconds));
    json_set_number(map, "waiting", ratio(sums.waiting, seconds));
    json_set_number(map, "backlogged", ratio(sums.backlogged, seconds));
}

static void set_history(json_object *map, const struct usage_history *history, const struct replay *replay)
{
    set_means(json_set_map(map, "mean"), history->total, in_seconds(replay->duration));
    set_means(json_set_map(map, "whileBacklogged"), history->while_backlogged, history->total.backlogged);
    json_object *intervals = json_set_list(map, "intervals");
    for (size_t i = 0; i < replay->n_intervals; i++)
        set_means(json_append_map(intervals), history->intervals[i], replay_interval_length(replay, i));
}

static json_object *make_quota(const void *context, size_t index)
{
    const struct replay *replay = context;
    json_object *quota = json_object_new_object();
    json_set_text(quota, "kind", replay->quotas[index].kind);
    json_set_text(quota, "name", replay->quotas[index].name);
    set_history(quota, &replay->quotas[index], replay);
    return quota;
}

static json_object *make_job(const void *jobs, size_t index)
{
    const struct replayed_job *result = (const struct replayed_job *)jobs + index;
    json_object *job = json_object_new_object();
    json_set_text(job, "namespace", result->ns);
    json_set_text(job, "name", result->name);
    json_set(job, "quota", json_new_text(result->quota));
    json_set_number(job, "size", result->size);
    set_time(job, "created", result->created);
    set_time(job, "started", result->started);
    set_time(job, "ended", result->ended);
    json_set_integer(job, "evictions", result->n_evictions);
    json_set_integer(job, "unplacedPods", result->n_unplaced);
    json_set_text(job, "message", string_or(result->message, ""));
    return job;
}

static json_object *make_size(const void *sizes, size_t index)
{
    const struct size_class *size = (const struct size_class *)sizes + index;
    json_object *waits = json_object_new_object();
    json_set_number(waits, "sizeUpTo", size->most);
    json_set_integer(waits, "jobs", size->n_jobs);
    json_set_integer(waits, "started", size->n_started);
    set_time(waits, "median", size->n_started > 0 ? size->median : NEVER);
    set_time(waits, "p95", size->n_started > 0 ? size->p95 : NEVER);
    set_time(waits, "longest", size->n_started > 0 ? size->longest : NEVER);
    return waits;
}

static void set_resources(json_object *resources, const struct replay *replay)
{
    for (const struct resource_history *each = replay->resources; each < replay->resources + replay->n_resources;
         each++) {
        json_object *resource = json_set_map(resources, each->resource);
        json_set_number(resource, "capacity", each->capacity);
        json_set_number(resource, "use", ratio(each->used, each->capacity * in_seconds(replay->duration)));
        json_set_number(resource, "useWhileBacklogged",
                        ratio(each->used_while_backlogged, each->capacity * replay->cluster.total.backlogged));
    }
}

static void set_replay(json_object *map, const struct replay *replay, FILE *out)
{
    json_set_text(map, "strategy", replay->strategy);
    json_set(map, "start", replay->start ? json_new_text(timestamp_format(replay->start).text) : NULL);
    set_time(map, "duration", replay->duration);
    set_time(map, "interval", replay->interval);
    json_set_text(map, "resource", replay->resources->resource);
    set_resources(json_set_map(map, "resources"), replay);
    json_set_integer(map, "neverStarted", replay->n_never_started);
    json_set_integer(map, "unplacedPods", replay->n_unplaced_pods);
    json_set_integer(map, "timedOutPods", replay->n_timed_out_pods);
    json_set_integer(map, "endlessPods", replay->n_endless_pods);
    json_set_integer(map, "evictions", replay->n_evictions);
    json_set_number(map, "lostToEvictions",
                    ratio(replay->lost, replay->resources->capacity * in_seconds(replay->duration)));
    json_set(map, "waits", json_new_lazy_list(out, replay->n_sizes, make_size, replay->sizes));
    set_history(json_set_map(map, "cluster"), &replay->cluster, replay);
    json_set(map, "quotas", json_new_lazy_list(out, replay->n_quotas, make_quota, replay));
    json_set(map, "jobs", json_new_lazy_list(out, replay->n_jobs, make_job, replay->jobs));
}

void replay_print_json(const struct replay_report *report, FILE *out)
{
    json_object *root = json_object_new_object(), *kinds = json_set_map(root, "skipped");
    vec_for_each (skipped, &report->manifests->skipped)
        json_set_integer(kinds, skipped->name, skipped->count);
    set_replay(root, report->replays, out);
    json_object *strategies = report->count > 1 ? json_set_list(root, "strategies") : NULL;
    for (size_t i = 0; strategies && i < report->count; i++)
        set_replay(json_append_map(strategies), &report->replays[i], out);
    json_print(root, out);
}

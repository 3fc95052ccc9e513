/* The queues for programs, with every job. */
#include "base/clock.h"
#include "queue_report/listing.h"

static void set_time(json_object *map, const char *key, int64_t wall)
{
    json_set(map, key, wall ? json_new_text(timestamp_format(wall).text) : NULL);
}

static json_object *make_job(const void *queue, size_t index)
{
    static const char *const states[] = {
        [JOB_STARTS] = "Starts",      [JOB_PREEMPTS] = "Preempts",  [JOB_HOLDS] = "Holds", [JOB_WAITS] = "Waits",
        [JOB_NOT_TRIED] = "NotTried", [JOB_HAS_NO_PODS] = "NoPods", [JOB_GATED] = "Gated"
    };
    const struct waiting_job *job = ((const struct listed_queue *)queue)->jobs.items[index];
    json_object *json = json_object_new_object();
    json_set_integer(json, "position", (int64_t)index + 1);
    json_set_text(json, "kind", job->is_gang ? "Gang" : "Pod");
    json_set(json, "namespace", json_new_text(job->ns));
    json_set(json, "name", json_new_text(job->name));
    json_set_integer(json, "priority", job->priority);
    json_set_integer(json, "waiting", job->pods.count);
    json_set_integer(json, "placed", job->n_placed);
    json_set(json, "minimum", job->minimum > 0 ? json_object_new_int64(job->minimum) : NULL);
    json_object *requests = json_set_map(json, "requests");
    for (const struct amount *each = job->requests.items; each && each < job->requests.items + job->requests.count;
         each++)
        json_set_amount(requests, each->resource, each->resource, each->amount);
    set_time(json, "since", job->since);
    json_set_text(json, "state", states[job->state]);
    json_set_integer(json, "starting", job->n_starting);
    json_set_integer(json, "victims", job->n_victims);
    json_set(json, "message", json_new_text(job->message));
    set_time(json, "latestStart", job->latest_start);
    return json;
}

void queue_listing_print_json(const struct queue_listing *listing, FILE *out)
{
    json_object *root = json_object_new_object();
    set_time(root, "time", listing->now);
    json_object *problems = json_set_list(root, "problems"), *queues = json_set_list(root, "queues");
    vec_for_each (problem, &listing->problems)
        json_append(problems, json_new_text(*problem));
    vec_for_each (queue, &listing->queues)
        json_set(json_append(queues, queue_summary_to_json(&(*queue)->summary, false)), "jobs",
                 json_new_lazy_list(out, (*queue)->jobs.count, make_job, *queue));
    json_set(root, "jobsWithoutQueue",
             json_new_lazy_list(out, listing->no_queue.jobs.count, make_job, &listing->no_queue));
    json_print(root, out);
}

/* A simulation's report for programs. The top level is the first strategy's. */

#include "document/json_report.h"
#include "simulate/outcome.h"

static void set_capacities(json_object *map, const struct outcome *outcome)
{
    json_object *allocatable = json_set_map(map, "allocatable"), *unused = json_set_map(map, "free");
    for (size_t i = 0; i < outcome->n_capacities; i++) {
        const struct capacity *each = &outcome->capacities[i];
        json_set_number(allocatable, each->resource, each->allocatable);
        json_set_number(unused, each->resource, each->free);
    }
}

static void set_fill(json_object *fill, const struct outcome *outcome)
{
    json_set_text(fill, "pod", outcome->filler);
    json_set_integer(fill, "count", outcome->n_filled);
    if (outcome->fill_gang_size > 0)
        json_set_integer(fill, "gangSize", outcome->fill_gang_size);
    json_set(fill, "message", json_new_text(outcome->fill_message));
}

static void set_drivers(json_object *drivers, const struct outcome *outcome)
{
    for (const struct driver_summary *each = outcome->drivers; each < outcome->drivers + outcome->n_drivers; each++) {
        json_object *driver = json_set_map(drivers, each->name);
        json_set_integer(driver, "total", each->total);
        json_set_integer(driver, "inUse", each->in_use);
        json_set_integer(driver, "free", each->free);
        if (each->with_room > 0)
            json_set_integer(driver, "withRoom", each->with_room);
    }
}

static json_object *make_gang(const void *gangs, size_t index)
{
    return gang_summary_to_json((const struct gang_summary *)gangs + index);
}

static json_object *make_quota(const void *quotas, size_t index)
{
    return quota_summary_to_json((const struct quota_summary *)quotas + index, false);
}

static json_object *make_queue(const void *queues, size_t index)
{
    return queue_summary_to_json((const struct quota_summary *)queues + index, false);
}

static json_object *make_pod(const void *pods, size_t index)
{
    const struct pod_outcome *outcome = (const struct pod_outcome *)pods + index;
    json_object *pod = json_object_new_object();
    json_set(pod, "namespace", json_new_text(outcome->pod->meta.ns));
    json_set(pod, "name", json_new_text(outcome->pod->meta.name));
    json_set(pod, "node", json_new_text(outcome->node));
    json_set_text(pod, "message", string_or(outcome->message, ""));
    json_set(pod, "previousNode", json_new_text(outcome->previous));
    if (outcome->devices)
        json_set(pod, "devices", pod_devices_to_json(outcome->devices));
    return pod;
}

static json_object *make_finding(const void *findings, size_t index)
{
    static const char *const effects[] = {
        [DRAIN_FAILS] = "Fails", [DRAIN_OVERRIDDEN] = "Overridden", [DRAIN_STOPS_AUTOSCALER] = "StopsAutoscaler"
    };
    const struct drain_finding *finding = (const struct drain_finding *)findings + index;
    json_object *map = json_object_new_object();
    json_set_text(map, "node", finding->node);
    json_set_text(map, "namespace", finding->ns);
    json_set_text(map, "pod", finding->name);
    json_set_text(map, "reason", drain_blocker_name(finding->blocker));
    json_set_text(map, "effect", effects[finding->effect]);
    json_set_text(map, "message", finding->message);
    return map;
}

static void set_totals(json_object *map, const struct outcome *outcome)
{
    json_set_integer(map, "nodeCount", outcome->n_nodes);
    json_set_integer(map, "nodesInUse", outcome->n_in_use);
    json_set_integer(map, "pending", outcome->n_pending);
    set_capacities(map, outcome);
}

static void set_outcome(json_object *map, const struct outcome *outcome, FILE *out)
{
    json_set(map, "strategy", json_new_text(outcome->strategy));
    set_totals(map, outcome);
    if (outcome->n_kept > 0)
        json_set_integer(map, "leftInPlace", outcome->n_kept);
    if (outcome->filler)
        set_fill(json_set_map(map, "fill"), outcome);
    if (outcome->n_drivers > 0)
        set_drivers(json_set_map(map, "devices"), outcome);
    if (outcome->n_gangs > 0)
        json_set(map, "gangs", json_new_lazy_list(out, outcome->n_gangs, make_gang, outcome->gangs));
    if (outcome->n_quotas > 0)
        json_set(map, "quotas", json_new_lazy_list(out, outcome->n_quotas, make_quota, outcome->quotas));
    if (outcome->n_queues > 0)
        json_set(map, "queues", json_new_lazy_list(out, outcome->n_queues, make_queue, outcome->queues));
    json_set(map, "pods", json_new_lazy_list(out, outcome->n_pods, make_pod, outcome->pods));
}

static json_object *make_name(const void *names, size_t index)
{
    const struct object_name *name = (const struct object_name *)names + index;
    json_object *object = json_object_new_object();
    json_set(object, "kind", json_new_text(name->kind));
    json_set(object, "namespace", json_new_text(name->ns));
    json_set(object, "name", json_new_text(name->name));
    return object;
}

void report_print_json(const struct report *report, FILE *out)
{
    json_object *root = json_object_new_object(), *kinds = json_set_map(root, "skipped");
    vec_for_each (skipped, &report->manifests->skipped)
        json_set_integer(kinds, skipped->name, skipped->count);
    const struct drain *drain = report->drain;
    if (drain->nodes.count > 0)
        json_set(root, "drainBlockers",
                 json_new_lazy_list(out, drain->findings.count, make_finding, drain->findings.items));
    if (report->today)
        set_totals(json_set_map(root, "today"), report->today);
    size_t n_unjudged = report->manifests->unjudged.count;
    if (n_unjudged > 0)
        json_set(root, "notJudged", json_new_lazy_list(out, n_unjudged, make_name, report->manifests->unjudged.items));
    set_outcome(root, report->outcomes, out);
    if (report->count > 1) {
        json_object *strategies = json_set_list(root, "strategies");
        for (size_t i = 0; i < report->count; i++)
            set_outcome(json_append_map(strategies), &report->outcomes[i], out);
    }
    json_print(root, out);
}

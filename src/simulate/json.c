/* A simulation's report for programs. The top level is the first strategy's. */

#include "document/json_writer.h"
#include "simulate/outcome.h"

static void write_capacities(struct json_writer *json, const char *key, const struct outcome *outcome, bool free)
{
    json_open_line(json, key, '{');
    for (const struct capacity *each = outcome->capacities; each < outcome->capacities + outcome->n_capacities; each++)
        json_number(json, each->resource, free ? each->free : each->allocatable);
    json_close(json, '}');
}

static void write_pods(struct json_writer *json, const struct outcome *outcome)
{
    json_open(json, "pods", '[');
    for (const struct pod_outcome *each = outcome->pods; each < outcome->pods + outcome->n_pods; each++) {
        json_open_line(json, NULL, '{');
        json_text(json, "namespace", each->pod->meta.ns);
        json_text(json, "name", each->pod->meta.name);
        json_text(json, "node", each->node);
        json_text(json, "message", string_or(each->message, ""));
        json_text(json, "previousNode", each->previous);
        if (each->devices)
            pod_devices_write(each->devices, json);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_drivers(struct json_writer *json, const struct outcome *outcome)
{
    json_open(json, "devices", '{');
    for (const struct driver_summary *each = outcome->drivers; each < outcome->drivers + outcome->n_drivers; each++) {
        json_open_line(json, each->name, '{');
        json_number(json, "total", (double)each->total);
        json_number(json, "inUse", (double)each->in_use);
        json_number(json, "free", (double)each->free);
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void write_gangs(struct json_writer *json, const struct outcome *outcome)
{
    json_open(json, "gangs", '[');
    for (size_t i = 0; i < outcome->n_gangs; i++) {
        json_open_line(json, NULL, '{');
        gang_summary_write(&outcome->gangs[i], json);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_quotas(struct json_writer *json, const struct outcome *outcome)
{
    json_open(json, "quotas", '[');
    for (size_t i = 0; i < outcome->n_quotas; i++) {
        json_open(json, NULL, '{');
        quota_summary_write(&outcome->quotas[i], false, json);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_outcome(struct json_writer *json, const struct outcome *outcome)
{
    json_text(json, "strategy", outcome->strategy);
    json_number(json, "nodeCount", (double)outcome->n_nodes);
    json_number(json, "nodesInUse", (double)outcome->n_in_use);
    json_number(json, "pending", (double)outcome->n_pending);
    write_capacities(json, "allocatable", outcome, false);
    write_capacities(json, "free", outcome, true);
    if (outcome->filler) {
        json_open_line(json, "fill", '{');
        json_text(json, "pod", outcome->filler);
        json_number(json, "count", (double)outcome->n_filled);
        if (outcome->fill_gang_size > 0)
            json_number(json, "gangSize", (double)outcome->fill_gang_size);
        json_text(json, "message", outcome->fill_message);
        json_close(json, '}');
    }
    if (outcome->n_drivers > 0)
        write_drivers(json, outcome);
    if (outcome->n_gangs > 0)
        write_gangs(json, outcome);
    if (outcome->n_quotas > 0)
        write_quotas(json, outcome);
    write_pods(json, outcome);
}

void report_print_json(const struct report *report, FILE *out)
{
    struct json_writer json = { .out = out };
    json_open(&json, NULL, '{');
    json_open_line(&json, "skipped", '{');
    vec_for_each (skipped, &report->manifests->skipped)
        json_number(&json, skipped->name, (double)skipped->count);
    json_close(&json, '}');
    write_outcome(&json, report->outcomes);
    if (report->count > 1) {
        json_open(&json, "strategies", '[');
        for (size_t i = 0; i < report->count; i++) {
            json_open(&json, NULL, '{');
            write_outcome(&json, &report->outcomes[i]);
            json_close(&json, '}');
        }
        json_close(&json, ']');
    }
    json_close(&json, '}');
}

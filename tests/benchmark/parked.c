/* What parked pods cost while the cluster changes. Usage: parked_benchmark NODES PARKED replicas|distinct|repelled
 * It prints the processor time for each change, the slowest, and the attempts that each caused, as JSON. */
#include <stdio.h>

#include "objects.h"
#include "snapshot/limits.h"

enum {
    ROUNDS = 500
};

struct timing {
    double total, slowest;
    uint64_t attempts;
};

static struct object *node(int number, int cores)
{
    return make(KIND_NODE,
                "{metadata: {name: n%d, labels: {kubernetes.io/hostname: n%d}}, status: {allocatable: {cpu: %d, "
                "memory: 64Gi, pods: 110}}}",
                number, number, cores);
}

static struct object *pod(const char *prefix, int number, const char *requests, const char *spec)
{
    return make(KIND_POD,
                "{metadata: {name: %s%d, labels: {app: %s}}, spec: {containers: [{resources: {requests: {%s}}}], %s}}",
                prefix, number, prefix, requests, spec);
}

/* Each node has one resident, and room for small pods only; or, if they are repelled, room that they may not use. */
static void populate(struct snapshot *snapshot, int n_nodes, int n_parked, const char *variety)
{
    bool is_repelled = string_equals(variety, "repelled");
    for (int i = 0; i < n_nodes; i++) {
        cleanup_free char *placed = xasprintf("nodeName: n%d", i);
        snapshot_put(snapshot, node(i, 4));
        snapshot_put(snapshot, pod("resident", i, is_repelled ? "cpu: 1" : "cpu: 3", placed));
    }
    for (int i = 0; i < n_parked; i++) {
        cleanup_free char *requests =
            xasprintf("cpu: 2500m, memory: %dKi", string_equals(variety, "distinct") ? i + 1 : 1);
        snapshot_put(snapshot,
                     pod("parked", i, requests,
                         !is_repelled ? ""
                                      : "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                                        "[{topologyKey: kubernetes.io/hostname, labelSelector: {matchExpressions: "
                                        "[{key: app, operator: In, values: [resident, parked]}]}}]}}"));
    }
}

/* Takes over the object. */
static void change(struct sandbox *sandbox, struct object *object, bool deletes, struct timing *timing)
{
    double started = microseconds();
    uint64_t attempts = sandbox->n_attempts;
    (deletes ? scheduler_delete : scheduler_put)(sandbox->scheduler, object);
    sandbox_run(sandbox, NULL);
    double took = microseconds() - started;
    *timing = (struct timing){ timing->total + took, took > timing->slowest ? took : timing->slowest,
                               timing->attempts + sandbox->n_attempts - attempts };
    object_unref(object);
}

int main(int argc, char **argv)
{
    int64_t n_nodes, n_parked;
    if (argc != 4 || !string_to_int64(argv[1], &n_nodes) || !string_to_int64(argv[2], &n_parked) || n_nodes < ROUNDS ||
        n_nodes > SNAPSHOT_MOST_NODES || n_parked > SNAPSHOT_MOST_PODS) {
        fputs("Usage: parked_benchmark NODES PARKED replicas|distinct|repelled\n", stderr);
        return EXIT_FAILURE;
    }
    struct error err;
    struct config *config = config_load(&(struct config_source){ .only_reads = true }, &err);
    struct snapshot snapshot = { 0 };
    populate(&snapshot, (int)n_nodes, (int)n_parked, argv[3]);
    struct sandbox *sandbox = snapshot_open_sandbox(&snapshot, config);
    sandbox_run(sandbox, NULL);

    static const char *const names[] = { "new pod", "pod leaves", "new node" };
    struct timing timings[ARRAY_LEN(names)] = { 0 };
    for (int i = 0; i < ROUNDS; i++) {
        change(sandbox, pod("small", i, "cpu: 10m", ""), false, &timings[0]);
        change(sandbox, pod("resident", i, "", ""), true, &timings[1]);
        change(sandbox, node((int)n_nodes + i, 4), false, &timings[2]);
    }
    printf("{\"placed\": %zu", sandbox->cache->n_assumed);
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        printf(", \"%s\": {\"mean_us\": %.0f, \"slowest_us\": %.0f, \"attempts\": %.1f}", names[i],
               timings[i].total / ROUNDS, timings[i].slowest, (double)timings[i].attempts / ROUNDS);
    puts("}");
    sandbox_destroy(&sandbox);
    snapshot_free(&snapshot);
    config_destroy(config);
    return EXIT_SUCCESS;
}

/* The longest turn of the loop while a large gang is planned. Usage: turns_benchmark NODES MEMBERS VARIETY
 * Every node is full. No two members are alike, and each needs a node to itself. It prints JSON. */
#include <stdio.h>

#include "objects.h"
#include "snapshot/limits.h"

enum {
    PODS_PER_NODE = 8
};

static const struct variety {
    const char *name, *annotations;
    int priority;
    bool has_free_nodes, has_quotas, has_claims;
} varieties[] = {
    { "preempts", "", 9, false, false, false },
    { "holds", "", 0, false, false, false },
    { "reclaims", "", 0, false, true, false },
    { "claims", "", 9, false, false, true },
    { "one-zone", ANNOTATION_REQUIRED_TOPOLOGY ": zone", 9, false, false, false },
    { "fits", "", 0, true, false, true },
};

static void add_member(struct snapshot *snapshot, int number, int size, const struct variety *variety)
{
    cleanup_free char *volumes = xasprintf("{persistentVolumeClaim: {claimName: c%d}}", number);
    snapshot_put(snapshot, make(KIND_VOLUME_CLAIM,
                                "{metadata: {name: c%d, namespace: own, uid: c%d}, spec: {storageClassName: disk, "
                                "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
                                number, number));
    snapshot_put(
        snapshot,
        make(
            KIND_POD,
            "{metadata: {name: g%d, namespace: own, creationTimestamp: '2020-01-01T00:00:00Z', annotations: {%s}, "
            "labels: {app: g, index: '%d', " LABEL_GANG_NAME ": g, " LABEL_GANG_MINIMUM
            ": '%d'}}, spec: {priority: %d, "
            "volumes: [%s], containers: [{resources: {requests: {cpu: 8, memory: %dKi}}}], affinity: {podAntiAffinity: "
            "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, "
            "labelSelector: {matchLabels: {app: g}}}]}}}}",
            number, variety->annotations, number, size, variety->priority, variety->has_claims ? volumes : "",
            number + 1));
}

static void populate(struct snapshot *snapshot, int n_nodes, int n_members, const struct variety *variety)
{
    for (int i = 0; i < n_nodes; i++) {
        snapshot_put(snapshot, make(KIND_NODE,
                                    "{metadata: {name: n%d, labels: {kubernetes.io/hostname: n%d, zone: z%d}}, status: "
                                    "{allocatable: {cpu: 8, memory: 64Gi, pods: 110}}}",
                                    i, i, i % 3));
        for (int j = 0; j < PODS_PER_NODE && !(variety->has_free_nodes && i < n_members); j++)
            snapshot_put(snapshot,
                         make(KIND_POD,
                              "{metadata: {name: p%d-%d, namespace: other}, spec: {nodeName: n%d, priority: 0, "
                              "containers: [{resources: {requests: {cpu: 1}}}]}}",
                              i, j, i));
    }
    for (int i = 0; variety->has_quotas && i < 2; i++)
        snapshot_put(snapshot, make(KIND_ELASTIC_QUOTA,
                                    "{metadata: {name: q, namespace: %s}, spec: {min: {cpu: %d, memory: 1Ti}}}",
                                    i ? "own" : "other", n_nodes * PODS_PER_NODE / 2));
    snapshot_put(snapshot, make(KIND_STORAGE_CLASS, "{metadata: {name: disk}, provisioner: disk.example, "
                                                    "volumeBindingMode: WaitForFirstConsumer}"));
    for (int i = 0; i < n_members; i++)
        add_member(snapshot, i, n_members, variety);
}

/* As in the daemon, writes are answered between the turns. */
static void run(struct sandbox *sandbox, int n_members)
{
    double total = 0, longest = 0;
    size_t n_turns = 0;
    for (bool is_busy = true; is_busy; n_turns++) {
        double started = microseconds();
        sandbox_continue(sandbox);
        is_busy = scheduler_decide_next(sandbox->scheduler) || sandbox->outbox.count > 0 ||
                  sandbox_next_deadline(sandbox) <= sandbox->now;
        double took = microseconds() - started;
        total += took;
        longest = took > longest ? took : longest;
        for (uint32_t i = 0; i < sandbox->outbox.count; i++)
            sandbox_serve(sandbox, sandbox->outbox.items[i]);
        sandbox->outbox.count = 0;
    }
    size_t n_served = sandbox->cache->n_assumed + sandbox->cache->reservations.count;
    printf("{\"served\": %s, \"turns\": %zu, \"longest_ms\": %.1f, \"total_ms\": %.0f, \"work_ms\": %.0f}\n",
           n_served == (size_t)n_members ? "true" : "false", n_turns, longest / 1000, total / 1000,
           (double)sandbox->cache->work / WORK_MILLISECOND);
}

int main(int argc, char **argv)
{
    int64_t n_nodes, n_members;
    const struct variety *variety = NULL;
    for (size_t i = 0; argc == 4 && i < ARRAY_LEN(varieties); i++)
        variety = string_equals(argv[3], varieties[i].name) ? &varieties[i] : variety;
    if (!variety || !string_to_int64(argv[1], &n_nodes) || !string_to_int64(argv[2], &n_members) ||
        n_nodes > SNAPSHOT_MOST_NODES || n_members < 1 || n_members > n_nodes) {
        fputs("Usage: turns_benchmark NODES MEMBERS preempts|holds|reclaims|claims|one-zone|fits\n", stderr);
        return EXIT_FAILURE;
    }
    struct error err;
    struct config *config = config_load(&(struct config_source){ .only_reads = true }, &err);
    struct snapshot snapshot = { 0 };
    populate(&snapshot, (int)n_nodes, (int)n_members, variety);
    struct sandbox *sandbox = snapshot_open_sandbox(&snapshot, config);
    sandbox->cache->work = 0;
    run(sandbox, (int)n_members);
    sandbox_destroy(&sandbox);
    snapshot_free(&snapshot);
    config_destroy(config);
    return EXIT_SUCCESS;
}

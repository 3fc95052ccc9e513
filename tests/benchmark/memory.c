/* The core's resident memory for a cluster of running pods. Usage: memory_benchmark NODES PODS plain|cloud
 * Names, uids and versions are as long as a server's. Pods are on random nodes, in ReplicaSets. It prints JSON.
 *   plain: nodes have three labels, and ReplicaSets have 100 pods and one image between them.
 *   cloud: nodes have twelve labels, and list their pods' images by tag and by digest. ReplicaSets have 2 to 40 pods,
 *          and an image each. */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "api/from_document.h"
#include "objects.h"

enum {
    N_NAMESPACES = 500,
    N_SYSTEM_IMAGES = 4,
    MOST_IMAGES = 50 /* That a kubelet lists. */
};

#define CREATED "creationTimestamp: '2024-01-01T00:00:00Z'"
#define TOLERATION(name) \
    "{key: node.kubernetes.io/" name ", operator: Exists, effect: NoExecute, tolerationSeconds: 300}"
#define CLOUD_LABELS                                                                                                \
    ", kubernetes.io/arch: amd64, kubernetes.io/os: linux, beta.kubernetes.io/arch: amd64, beta.kubernetes.io/os: " \
    "linux, node.kubernetes.io/instance-type: m6i.2xlarge, beta.kubernetes.io/instance-type: m6i.2xlarge, "         \
    "topology.kubernetes.io/region: west, karpenter.sh/capacity-type: spot, karpenter.sh/registered: 'true'"

struct cluster {
    struct scheduler *scheduler;
    struct arena scratch;
    bool is_cloud;
    int n_nodes, n_pods, n_sets;
    int *first_pods; /* By ReplicaSet, and then n_pods. */
    int64_t version;
};

static uint64_t draw(int number, int salt)
{
    return hash_combine(hash_bytes(&number, sizeof(number)), (uint64_t)salt);
}

static int set_size(const struct cluster *cluster, int set)
{
    return cluster->is_cloud ? 2 + (int)(draw(set, 1) % 39) : 100;
}

static char *node_name(int node, struct arena *arena)
{
    return arena_printf(arena, "ip-10-%d-%d-%d.ec2.internal", node >> 16, node >> 8 & 255, node & 255);
}

static char *image_name(const struct cluster *cluster, int set, struct arena *arena)
{
    return arena_printf(arena, "registry.example.com/team/service-%d:1.24.3", cluster->is_cloud ? set : 0);
}

static char *new_uid(struct cluster *cluster, struct arena *arena)
{
    return arena_printf(arena, "%08" PRIx64 "-0000-4000-8000-000000000000", (uint64_t)++cluster->version);
}

static void *PRINTF_LIKE(3, 4) parse(enum kind kind, struct arena *arena, const char *format, ...)
{
    struct error err;
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    const struct value *documents = document_read_text(arena, "benchmark", text, strlen(text), &err);
    return (void *)message_from_value(kind_info(kind)->message, documents->items[0], UNKNOWN_FIELDS_IGNORED, arena,
                                      &err);
}

static void put(struct cluster *cluster, enum kind kind, const void *message, ObjectMeta *meta)
{
    struct error err;
    meta->uid = new_uid(cluster, &cluster->scratch);
    meta->resource_version = arena_printf(&cluster->scratch, "%" PRId64, cluster->version);
    struct object *object = object_from_message(kind, message, &cluster->scratch, &err);
    scheduler_put(cluster->scheduler, object);
    object_unref(object);
    arena_reset(&cluster->scratch);
}

static int compare_pod_to_set(const void *key, const void *item)
{
    const int *pod = key, *first = item;
    return *pod < first[0] ? -1 : *pod >= first[1];
}

/* Pods are dealt to the nodes in rounds, at a prime stride, so a node's pods can be found without a table. */
static int pod_on(const struct cluster *cluster, int node, int round)
{
    return round * cluster->n_nodes + (int)((node * INT64_C(1000003) + round * INT64_C(7919)) % cluster->n_nodes);
}

static void add_node(struct cluster *cluster, int number)
{
    cleanup_arena struct arena arena = { 0 };
    cleanup_text struct text images = { 0 };
    for (int i = -N_SYSTEM_IMAGES; cluster->is_cloud && i < MOST_IMAGES - N_SYSTEM_IMAGES; i++) {
        int pod = i < 0 ? 0 : pod_on(cluster, number, i);
        const int *first = bsearch(&pod, cluster->first_pods, (size_t)cluster->n_sets, sizeof(int), compare_pod_to_set);
        if (!first)
            break;
        int set = i < 0 ? i : (int)(first - cluster->first_pods);
        text_printf(&images,
                    "{names: ['registry.example.com/team/service-%d@sha256:%064d', '%s'], sizeBytes: 99999999},", set,
                    0, image_name(cluster, set, &arena));
    }
    const char *name = node_name(number, &arena);
    Node *node =
        parse(KIND_NODE, &arena,
              "{metadata: {name: %s, " CREATED ", labels: {kubernetes.io/hostname: %s, pool: pool-%d, " LABEL_ZONE
              ": west-%d%s}}, status: {allocatable: {cpu: 8, memory: 32Gi, ephemeral-storage: 100Gi, pods: 110}, "
              "images: [%s]}}",
              name, name, number % 20, number % 3, cluster->is_cloud ? CLOUD_LABELS : "", text_string(&images));
    put(cluster, KIND_NODE, node, node->metadata);
}

static void add_replica_set(struct cluster *cluster, int number, const int *nodes_of_pods)
{
    cleanup_arena struct arena arena = { 0 };
    const char *hash = arena_printf(&arena, "%010" PRIx64, draw(number, 2) >> 24);
    const char *name = arena_printf(&arena, "service-%d-%s", number, hash);
    const char *labels = arena_printf(&arena, "{app: service-%d, pod-template-hash: '%s'}", number, hash);
    const char *meta = arena_printf(&arena, "namespace: team-%d, " CREATED ", generation: 1, labels: %s",
                                    number % N_NAMESPACES, labels);
    Selecting *set = parse(KIND_REPLICA_SET, &arena, "{metadata: {name: %s, %s}, spec: {selector: {matchLabels: %s}}}",
                           name, meta, labels);
    put(cluster, KIND_REPLICA_SET, set, set->metadata);
    Pod *pod = parse(
        KIND_POD, &arena,
        "{metadata: {%s, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s, uid: %s, controller: "
        "true}]}, "
        "spec: {priority: 0, terminationGracePeriodSeconds: 30, containers: [{name: main, image: '%s', resources: "
        "{requests: {cpu: %dm, memory: %dMi}}}], tolerations: [%s, %s]}, status: {phase: Running, startTime: "
        "'2024-01-01T00:00:05Z', conditions: [{type: Ready, status: 'True'}]}}",
        meta, name, new_uid(cluster, &arena), image_name(cluster, number, &arena), 50 + number % 10 * 50,
        128 << number % 3, TOLERATION("not-ready"), TOLERATION("unreachable"));
    for (int i = cluster->first_pods[number]; i < cluster->first_pods[number + 1]; i++) {
        pod->metadata->name = arena_printf(&arena, "%s-%05x", name, (unsigned)i % 0x100000);
        pod->spec->node_name = node_name(nodes_of_pods[i], &arena);
        put(cluster, KIND_POD, pod, pod->metadata);
    }
}

static double peak_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024.0 * (double)usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    int64_t n_nodes, n_pods;
    if (argc != 4 || !string_to_int64(argv[1], &n_nodes) || !string_to_int64(argv[2], &n_pods) || n_nodes < 1 ||
        n_nodes > 1000000 || n_pods < 1 || n_pods > 100 * n_nodes ||
        !(string_equals(argv[3], "plain") || string_equals(argv[3], "cloud"))) {
        fputs("Usage: memory_benchmark NODES PODS plain|cloud\n", stderr);
        return EXIT_FAILURE;
    }
    struct error err;
    struct config *config = config_load(&(struct config_source){ .only_reads = true }, &err);
    struct sandbox *sandbox = snapshot_open_sandbox(&(struct snapshot){ 0 }, config);
    struct cluster cluster = { .scheduler = sandbox->scheduler,
                               .is_cloud = string_equals(argv[3], "cloud"),
                               .n_nodes = (int)n_nodes,
                               .n_pods = (int)n_pods,
                               .first_pods = xcalloc((size_t)n_pods + 1, sizeof(int)),
                               .version = 1000000000 };
    for (int *first = cluster.first_pods; *first < n_pods; first++, cluster.n_sets++)
        first[1] = MIN(*first + set_size(&cluster, cluster.n_sets), cluster.n_pods);
    int *nodes_of_pods = xcalloc((size_t)(n_pods + n_nodes), sizeof(int));
    for (int round = 0; round * n_nodes < n_pods; round++)
        for (int node = 0; node < n_nodes; node++)
            nodes_of_pods[pod_on(&cluster, node, round)] = node;

    double empty = peak_bytes();
    for (int i = 0; i < n_nodes; i++)
        add_node(&cluster, i);
    double with_nodes = peak_bytes();
    for (int i = 0; i < cluster.n_sets; i++)
        add_replica_set(&cluster, i, nodes_of_pods);
    double full = peak_bytes();
    printf("{\"nodes\": %u, \"pods\": %zu, \"replica_sets\": %d, \"peak_mib\": %.0f, \"bytes_a_node\": %.0f, "
           "\"bytes_a_pod\": %.0f}\n",
           sandbox->cache->n_nodes, sandbox->cache->n_placed, cluster.n_sets, full / (1 << 20),
           (with_nodes - empty) / (double)n_nodes, (full - with_nodes) / (double)n_pods);
    free(nodes_of_pods);
    free(cluster.first_pods);
    arena_free(&cluster.scratch);
    sandbox_destroy(&sandbox);
    config_destroy(config);
    return EXIT_SUCCESS;
}

/* The strategies gpu and pack: least stranding, and the limit on spreading. */
#include "base/vector.h"
#include "core/device_rig.h"
#include "core/world.h"

#define GPUS(count) "nvidia.com/gpu: " #count
#define EIGHT "cpu: 64, memory: 256Gi, " GPUS(8)
#define PACKING(resources) "pluginConfig: [{name: ResourcePacking, args: {resources: [" resources "]}}]"
#define LIMIT(nodes) "pluginConfig: [{name: SpreadLimit, args: {nodes: " #nodes "}}]"
#define FILE_OF(profile) \
    "{apiVersion: " CONFIG_API_VERSION ", kind: " CONFIG_KIND ", profiles: [{schedulerName: berth, " profile "}]}"

/* Odd seeds take the plain forms of the scores. */
static struct rig *rig_with(const char *strategy, const char *profile, uint64_t seed)
{
    struct rig *rig = rig_configure("");
    struct error err;
    config_destroy(rig->config);
    rig->config = config_load(
        &(struct config_source){ .text = arena_printf(&rig->arena, FILE_OF("%s"), profile), .strategy = strategy },
        &err);
    assert_string_equal(rig->config ? "" : err.message, "");
    rig->config->scheduler.seed = seed;
    rig->config->scheduler.node_by_node = seed % 2;
    rig_start(rig);
    return rig;
}

static const struct choice {
    const char *name;
    struct {
        const char *size, *taken;
    } better, worse;
    const char *requests, *profile;
} choices[] = {
    { "GPUs keep their CPU", { EIGHT, "cpu: 2, " GPUS(2) }, { EIGHT, "cpu: 30, " GPUS(4) }, "cpu: 32, " GPUS(1), "" },
    { "GPUs keep their memory",
      { EIGHT, "memory: 8Gi, " GPUS(2) },
      { EIGHT, "memory: 120Gi, " GPUS(4) },
      "memory: 128Gi, " GPUS(1),
      "" },
    { "a light pod takes a stranded GPU",
      { EIGHT, "cpu: 56, " GPUS(2) },
      { EIGHT, "cpu: 4, " GPUS(4) },
      "cpu: 1, " GPUS(1),
      "" },
    { "otherwise the fewest GPUs stay free", { EIGHT, GPUS(2) }, { EIGHT, GPUS(1) }, GPUS(1), "" },
    { "however many a node has",
      { "cpu: 64, memory: 1Gi, " GPUS(200), GPUS(2) },
      { "cpu: 64, memory: 1Gi, " GPUS(200), GPUS(1) },
      GPUS(1),
      "" },
    { "a tie goes to the fullest", { EIGHT, "cpu: 16, " GPUS(4) }, { EIGHT, "cpu: 4, " GPUS(4) }, GPUS(1), "" },
    { "other pods strand none, even before any GPU is used",
      { "cpu: 128, memory: 1Gi, " GPUS(4), "" },
      { "cpu: 16, memory: 1Gi, " GPUS(2), "" },
      "cpu: 12",
      "" },
    { "they take a node without GPUs first", { "cpu: 2", "" }, { EIGHT, GPUS(8) }, "cpu: 1", "" },
    { "and are spread over those", { "cpu: 8", "" }, { "cpu: 8", "cpu: 4" }, "cpu: 1", "" },
    { "a file's scarce resource counts",
      { "cpu: 64, memory: 1Gi, a.test/b: 8", "cpu: 2, a.test/b: 2" },
      { "cpu: 64, memory: 1Gi, a.test/b: 8", "cpu: 30, a.test/b: 4" },
      "cpu: 32, a.test/b: 1",
      PACKING("{name: a.test/b, type: MostAllocated, scarce: true}") },
    { "a file that weighs CPU itself is obeyed",
      { EIGHT, "" },
      { EIGHT, "cpu: 32, " GPUS(4) },
      "cpu: 1, " GPUS(1),
      PACKING("{name: nvidia.com/gpu, type: MostAllocated, scarce: true}, "
              "{name: cpu, type: LeastAllocated, weight: 3}") },
    { "huge amounts do not overflow",
      { "cpu: 8, memory: 7Ei, " GPUS(7Ei), "cpu: 4" },
      { "cpu: 8, memory: 7Ei, " GPUS(7Ei), "" },
      GPUS(1Ei),
      "" },
};

/* Under several seeds, so that a tie does not pass. */
static void check_choice(void **state)
{
    const struct choice *row = *state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        cleanup_rig struct rig *rig = rig_with("gpu", row->profile, seed);
        rig_node(rig, "worse", row->worse.size, "", "");
        rig_node(rig, "better", row->better.size, "", "");
        rig_resident(rig, "a", "better", row->better.taken, "", "");
        rig_resident(rig, "b", "worse", row->worse.taken, "", "");
        struct stored_pod *pod = rig_pod(rig, "p", row->requests, "", "");
        rig_settle(rig);
        assert_on(pod, "better");
    }
}

#define WEB "labels: {app: web}"
#define ABOUT(app, key) "labelSelector: {matchLabels: {app: " app "}}, topologyKey: " key
#define PREFERS "preferredDuringSchedulingIgnoredDuringExecution"
#define AVOIDS(app) \
    "podAntiAffinity: {" PREFERS ": [{weight: 100, podAffinityTerm: {" ABOUT(app, "kubernetes.io/hostname") "}}]}"
#define APART "affinity: {" AVOIDS("web") "}"
#define SPREAD(when) \
    "topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: " when ", " ABOUT("web", "kubernetes.io/hostname") "}]"
#define OWNED_BY(version, kind) \
    "ownerReferences: [{apiVersion: " version ", kind: " kind ", name: o, controller: true}]"

static void a_preference_decides_between_equal_gpu_nodes(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with("gpu", "", 0);
    rig_node(rig, "fuller", EIGHT, "", "");
    rig_node(rig, "other", EIGHT, "", "");
    rig_resident(rig, "a", "fuller", "cpu: 2, " GPUS(1), WEB, "");
    rig_resident(rig, "b", "other", "cpu: 1, " GPUS(1), "", "");
    struct stored_pod *pod = rig_pod(rig, "p", GPUS(1), WEB, APART);
    rig_settle(rig);
    assert_on(pod, "other");
}

static const struct spreading {
    const char *name, *profile, *spec;
    const char *agent; /* The metadata of a pod that each node has, or NULL. */
    int n_replicas;
    uint32_t n_nodes;
} spreadings[] = {
    { "anti-affinity opens three nodes", "", APART, NULL, 6, 3 },
    { "so does a soft constraint", "", SPREAD("ScheduleAnyway"), NULL, 6, 3 },
    { "a hard one has no limit", "", SPREAD("DoNotSchedule"), NULL, 6, 6 },
    { "full nodes do not keep a pod waiting", "", APART, NULL, 17, 5 },
    { "the limit is a setting", LIMIT(5), APART, NULL, 6, 5 },
    { "which may be zero", LIMIT(0), APART, NULL, 4, 1 },
    { "a DaemonSet puts no node in use", "", APART, OWNED_BY("apps/v1", "DaemonSet"), 6, 3 },
    { "nor does a static pod", "", APART, OWNED_BY("v1", "Node"), 6, 3 },
    { "replicas spread over all nodes in use", "", APART, "", 6, 6 },
    { "a preference that is met does not lift the limit", "", "affinity: {" AVOIDS("db") "}, " SPREAD("ScheduleAnyway"),
      NULL, 6, 3 },
};

static void check_spreading(void **state)
{
    const struct spreading *row = *state;
    for (uint64_t seed = 0; seed < 2; seed++) {
        cleanup_rig struct rig *rig = rig_with("pack", row->profile, seed);
        for (const char *const *name = NAMES("a", "b", "c", "d", "e", "f", "g"); *name; name++) {
            rig_node(rig, *name, "cpu: 4", "", "");
            if (row->agent)
                rig_resident(rig, *name, *name, "", row->agent, "");
        }
        uint32_t used = 0;
        for (int i = 0; i < row->n_replicas; i++) {
            struct stored_pod *pod = rig_pod(rig, arena_printf(&rig->arena, "p%d", i), "cpu: 1", WEB, row->spec);
            rig_settle(rig);
            assert_non_null(pod->node);
            used |= 1U << (pod->node[0] - 'a');
        }
        assert_int_equal(__builtin_popcount(used), row->n_nodes);
    }
}

#define SPOT_TERM "{weight: 1, preference: {matchExpressions: [{key: spot, operator: Exists}]}}"
#define ON_SPOT "nodeAffinity: {" PREFERS ": [" SPOT_TERM "]}"

/* The node `used` holds a replica that prefers to be apart, which reaches a limit of 1. */
static const struct exception {
    const char *name, *spec_of_used, *spec, *node;
    const char *profile; /* NULL for the limit alone. */
} exceptions[] = {
    { "a placed pod's preference is limited too", "", "", "used", NULL },
    { "a preference for a node still opens it", "", "affinity: {" ON_SPOT ", " AVOIDS("web") "}", "empty", NULL },
    { "so does a soft taint on the others", "taints: [{key: leaving, effect: PreferNoSchedule}]", APART, "empty",
      NULL },
    { "so does the profile's own preference", "", APART, "empty",
      "pluginConfig: [{name: SpreadLimit, args: {nodes: 1}}, {name: NodeAffinity, args: {addedAffinity: {" PREFERS
      ": [" SPOT_TERM "]}}}]" },
    { "wherever the file puts the limit", "", "affinity: {" ON_SPOT ", " AVOIDS("web") "}", "empty",
      LIMIT(
          1) ", plugins: {multiPoint: {enabled: [{name: SpreadLimit}]}, preScore: {enabled: [{name: SpreadLimit}]}}" },
    { "a lesser preference for a node does not lift the limit", "",
      "affinity: {nodeAffinity: {" PREFERS ": [" SPOT_TERM ", "
      "{weight: 2, preference: {matchExpressions: [{key: spot, operator: DoesNotExist}]}}]}, " AVOIDS("web") "}",
      "used", NULL },
};

static void check_exception(void **state)
{
    const struct exception *row = *state;
    cleanup_rig struct rig *rig = rig_with("pack", string_or(row->profile, LIMIT(1)), 0);
    rig_node(rig, "used", "cpu: 4", "", row->spec_of_used);
    rig_node(rig, "empty", "cpu: 4", "spot: x", "");
    rig_resident(rig, "first", "used", "cpu: 1", WEB, APART);
    struct stored_pod *pod = rig_pod(rig, "p", "cpu: 1", WEB, row->spec);
    rig_settle(rig);
    assert_on(pod, row->node);
}

#define MODEL(model)                                                                                             \
    "{name: " model                                                                                              \
    ", deviceClassName: gpu, selectors: [{cel: {expression: 'device.attributes[\"d.example\"].model == \"" model \
    "\"'}}]}, "

static void a_claim_gets_the_model_that_it_prefers(UNUSED void **state)
{
    for (const char *const *strategy = NAMES("gpu", "pack"); *strategy; strategy++) {
        cleanup_device_rig struct device_rig rig = { .rig = rig_with(*strategy, LIMIT(1), 0) };
        scheduler_follow_version(rig.rig->scheduler, 35);
        rig_put(rig.rig, KIND_DEVICE_CLASS, "{metadata: {name: gpu}, spec: {}}");
        put_gpu_node(&rig, "used", "bbbbbbbb", "");
        struct stored_pod *first =
            put_device_pod(&rig, "first", "requests: [{name: r, exactly: {deviceClassName: gpu, count: 7}}]", WEB, "");
        settle_until(&rig, NULL);
        assert_on(first, "used");
        put_gpu_node(&rig, "empty", "aaaaaaaa", "");
        struct stored_pod *pod =
            put_device_pod(&rig, "p", "requests: [{name: r, firstAvailable: [" MODEL("a") MODEL("b") "]}]", WEB, APART);
        settle_until(&rig, NULL);
        assert_on(pod, "empty");
    }
}

static void each_preference_has_its_own_limit(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with("pack", LIMIT(2), 0);
    for (const char *const *name = NAMES("a", "b", "empty"); *name; name++)
        rig_node(rig, *name, "cpu: 4", "", "");
    rig_resident(rig, "web0", "a", "cpu: 4", WEB, "");
    rig_resident(rig, "web1", "b", "cpu: 1", WEB, "");
    rig_resident(rig, "db", "b", "cpu: 1", "labels: {app: db}", "");
    struct stored_pod *pod =
        rig_pod(rig, "p", "cpu: 1", WEB, "affinity: {" AVOIDS("db") "}, " SPREAD("ScheduleAnyway"));
    rig_settle(rig);
    assert_on(pod, "empty");
}

static void an_orphan_of_a_daemon_set_puts_its_node_in_use(UNUSED void **state)
{
    cleanup_rig struct rig *rig = rig_with("pack", "", 0);
    rig_node(rig, "m", "cpu: 4", "", "");
    struct stored_pod *pod = rig_resident(rig, "agent", "m", "", OWNED_BY("apps/v1", "DaemonSet"), "");
    assert_int_equal(bitset_count(rig->cache->nodes_in_use), 0);
    pod->metadata = "";
    rig_show(rig, pod);
    assert_int_equal(bitset_count(rig->cache->nodes_in_use), 1);
    rig_delete_pod(rig, pod);
    assert_int_equal(bitset_count(rig->cache->nodes_in_use), 0);
}

static void mistakes_in_args_are_named(UNUSED void **state)
{
    static const char *const rows[][2] = {
        { FILE_OF(LIMIT(-1)), "args.nodes: " },
        { FILE_OF("pluginConfig: [{name: SpreadLimit, args: {node: 1}}]"), "did you mean \"nodes\"?" },
        { FILE_OF("pluginConfig: [{name: ResourcePacking, args: {scoring: LeastStrandng}}]"),
          "did you mean \"LeastStranding\"?" },
    };
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct error err;
        assert_null(config_load(&(struct config_source){ .text = rows[i][0] }, &err));
        assert_contains(err.message, rows[i][1]);
    }
}

static void check_against_recount(const struct cache *cache)
{
    bitset_for_each (slot, cache->nodes_in_use)
        assert_true(bitset_has(cache->nodes, slot) && cache->by_slot[slot]->pods.count > 0);
    map_for_each (const struct column, column, &cache->columns.by_resource) {
        struct requester_totals want = { 0 };
        bitset_for_each (slot, cache->nodes)
            vec_for_each (entry, &cache->by_slot[slot]->pods) {
                const struct requests *requests = (*entry)->pod->requests;
                int64_t amount = requests_amount(requests, column->resource);
                if (amount == 0 || column == cache->columns.cpu || column == cache->columns.memory)
                    continue;
                want.amount += amount;
                want.cpu += requests->items[REQUEST_CPU].amount;
                want.memory += requests->items[REQUEST_MEMORY].amount;
            }
        assert_memory_equal(&column->requesters, &want, sizeof(want));
    }
}

static char *history(const char *strategy, uint64_t seed, bool avx2)
{
    bool had_avx2 = vector_avx2;
    vector_avx2 &= avx2;
    cleanup_rig struct rig *rig = rig_with(strategy, PACKING("{name: a.test/*, type: MostAllocated, scarce: true}"), 0);
    struct world world = world_create(rig, seed, seed % 2 ? 70 : 5);
    for (int i = 0; i < 150; i++, rig_settle(rig))
        world_change(&world);
    check_against_recount(rig->cache);
    vector_avx2 = had_avx2;
    return text_take(&rig->events);
}

static void random_clusters_are_decided_alike_on_any_processor(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        const char *strategy = seed < 2 ? "gpu" : "pack";
        cleanup_free char *plain = history(strategy, seed, false);
        cleanup_free char *fast = history(strategy, seed, true);
        assert_contains(plain, "Scheduled");
        assert_string_equal(fast, plain);
    }
}

int main(void)
{
    struct CMUnitTest tests[6 + ARRAY_LEN(choices) + ARRAY_LEN(spreadings) + ARRAY_LEN(exceptions)] = {
        cmocka_unit_test(a_preference_decides_between_equal_gpu_nodes),
        cmocka_unit_test(a_claim_gets_the_model_that_it_prefers),
        cmocka_unit_test(each_preference_has_its_own_limit),
        cmocka_unit_test(an_orphan_of_a_daemon_set_puts_its_node_in_use),
        cmocka_unit_test(mistakes_in_args_are_named),
        cmocka_unit_test(random_clusters_are_decided_alike_on_any_processor),
    };
    size_t count = 6;
    for (const struct choice *row = choices; row < choices + ARRAY_LEN(choices); row++)
        tests[count++] = (struct CMUnitTest){ row->name, check_choice, .initial_state = (void *)row };
    for (const struct spreading *row = spreadings; row < spreadings + ARRAY_LEN(spreadings); row++)
        tests[count++] = (struct CMUnitTest){ row->name, check_spreading, .initial_state = (void *)row };
    for (const struct exception *row = exceptions; row < exceptions + ARRAY_LEN(exceptions); row++)
        tests[count++] = (struct CMUnitTest){ row->name, check_exception, .initial_state = (void *)row };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

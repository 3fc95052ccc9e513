#include "base/atom.h"
#include "base/clock.h"
#include "config/config.h"
#include "config/missing_plugins.h"
#include "unit.h"

/* What follows it starts on line 3. */
#define HEADER "apiVersion: " CONFIG_API_VERSION "\nkind: " CONFIG_KIND "\n"
#define PROFILE(members) HEADER "profiles: [{" members "}]"
#define PLUGINS(members) PROFILE("plugins: {" members "}")
#define FIT_ARGS(members) PROFILE("pluginConfig: [{name: NodeResourcesFit, args: {" members "}}]")
#define EXTENDERS(members) HEADER "extenders: [{urlPrefix: 'https://e', " members "}]"
#define MIDDLE_SCORES "PodTopologySpread=2 InterPodAffinity=2 DynamicResources=2"
#define DEFAULT_SCORES                                                   \
    "TaintToleration=3 NodeAffinity=2 NodeResourcesFit=1 " MIDDLE_SCORES \
    " NodeResourcesBalancedAllocation=1 ImageLocality=1"
#define cleanup_config cleanup(destroy_config)

static void destroy_config(struct config **config)
{
    config_destroy(*config);
}

static struct config *load(struct config_source source)
{
    struct error err;
    struct config *config = config_load(&source, &err);
    assert_string_equal(config ? "" : err.message, "");
    return config;
}

/* Leaves out the plugins with `omitted`, which may be NULL, in their name. The caller frees the result. */
static char *describe(const struct profile *profile, enum extension_point point, const char *omitted)
{
    struct text text = { 0 };
    vec_for_each (index, &profile->order[point]) {
        if (omitted && strstr(profile->plugins.items[*index].plugin->name, omitted))
            continue;
        text_join(&text, " ", profile->plugins.items[*index].plugin->name);
        if (point == POINT_SCORE)
            text_printf(&text, "=%d", profile->plugins.items[*index].weight);
    }
    return text_take(&text);
}

static const struct merge {
    const char *name, *text, *strategy;
    enum extension_point point;
    const char *want;
} merges[] = {
    { "no file", NULL, NULL, POINT_SCORE, DEFAULT_SCORES },
    { "an empty list of profiles", HEADER "profiles: []\nextenders: []", NULL, POINT_SCORE, DEFAULT_SCORES },
    { "multiPoint replaces a default in place, and its weight",
      PLUGINS("multiPoint: {enabled: [{name: ImageLocality, weight: 5}, {name: TaintToleration}]}"), NULL, POINT_SCORE,
      "TaintToleration=1 NodeAffinity=2 NodeResourcesFit=1 " MIDDLE_SCORES
      " NodeResourcesBalancedAllocation=1 ImageLocality=5" },
    { "disabling and enabling moves to the end",
      PLUGINS("multiPoint: {disabled: [{name: NodeName}, {name: NodePorts}], enabled: [{name: NodeName}]}"), NULL,
      POINT_FILTER,
      "NodeUnschedulable TaintToleration NodeAffinity NodeResourcesFit PodTopologySpread InterPodAffinity "
      "DynamicResources NodeDeclaredFeatures Yield "
      "Coscheduling "
      "NodeName" },
    { "multiPoint from nothing",
      PLUGINS("multiPoint: {disabled: [{name: '*'}], enabled: [{name: DefaultBinder}, {name: NodePorts}, {name: "
              "PrioritySort}]}"),
      NULL, POINT_FILTER, "NodePorts" },
    { "a point's defaults go first and its others last",
      PLUGINS("score: {enabled: [{name: MostFree, weight: 4}, {name: ImageLocality, weight: 9}], disabled: [{name: "
              "NodeAffinity}]}"),
      NULL, POINT_SCORE,
      "ImageLocality=9 TaintToleration=3 NodeResourcesFit=1 " MIDDLE_SCORES
      " NodeResourcesBalancedAllocation=1 MostFree=4" },
    { "a star leaves exactly the enabled",
      PLUGINS("score: {disabled: [{name: '*'}], enabled: [{name: FirstFit}, {name: TaintToleration}]}"), NULL,
      POINT_SCORE, "FirstFit=1 TaintToleration=1" },
    { "one point does not disable another", PLUGINS("filter: {disabled: [{name: TaintToleration}]}"), NULL, POINT_SCORE,
      DEFAULT_SCORES },
    { "upstream's plugins may be named at their points",
      PLUGINS("preBind: {enabled: [{name: VolumeBinding}]}, preScore: {enabled: [{name: TaintToleration}]}"), NULL,
      POINT_SCORE, DEFAULT_SCORES },
    { "Coscheduling sorts as PrioritySort",
      PLUGINS("queueSort: {enabled: [{name: Coscheduling}], disabled: [{name: '*'}]}"), NULL, POINT_QUEUE_SORT,
      "PrioritySort" },
    { "also when it is named for every point",
      PLUGINS("multiPoint: {enabled: [{name: Coscheduling}], disabled: [{name: PrioritySort}]}"), NULL,
      POINT_QUEUE_SORT, "PrioritySort" },
    { "CapacityScheduling preempts as DefaultPreemption",
      PLUGINS("postFilter: {enabled: [{name: CapacityScheduling}], disabled: [{name: '*'}]}"), NULL, POINT_POST_FILTER,
      "DefaultPreemption" },
    { "but not unless it is named", PLUGINS("multiPoint: {disabled: [{name: DefaultPreemption}]}"), NULL,
      POINT_POST_FILTER, "DynamicResources" },
    { "pack", NULL, "pack", POINT_SCORE,
      "TaintToleration=3 NodeAffinity=2 NodeResourcesFit=1 " MIDDLE_SCORES " SpreadLimit=20" },
    { "an extender binds first", EXTENDERS("bindVerb: b"), NULL, POINT_BIND, "Extenders DefaultBinder" },
    { "first-fit", NULL, "first-fit", POINT_SCORE, "FirstFit=1" },
    { "most-free", NULL, "most-free", POINT_SCORE, "MostFree=1" },
    { "a strategy replaces the file's scores", PLUGINS("score: {disabled: [{name: '*'}]}"), "default", POINT_SCORE,
      DEFAULT_SCORES },
    { "a strategy keeps the file's filters", PLUGINS("filter: {disabled: [{name: '*'}], enabled: [{name: NodePorts}]}"),
      "pack", POINT_FILTER, "NodePorts" },
};

/* What is written must also read back to the same. */
static void check_merge(void **state)
{
    const struct merge *row = *state;
    cleanup_config struct config *config = load((struct config_source){ .text = row->text, .strategy = row->strategy });
    cleanup_free char *got = describe(config->scheduler.profiles[0], row->point, "Volume");
    assert_string_equal(got, row->want);

    cleanup_text struct text written = { 0 }, rewritten = { 0 };
    config_write(config, &written);
    cleanup_config struct config *reread = load((struct config_source){ .text = written.bytes });
    config_write(reread, &rewritten);
    assert_string_equal(rewritten.bytes, written.bytes);
}

struct complaint {
    const char *name;
    struct config_source source;
    const char *message;
};

#define FILE_SAYS(yaml) \
    {                   \
        .text = (yaml)  \
    }

static const struct complaint errors[] = {
    { "an empty file", FILE_SAYS("# nothing"), "config: the file is empty" },
    { "another kind", FILE_SAYS("apiVersion: v1\nkind: ConfigMap"),
      "config:2: kind: unknown value \"ConfigMap\"; expected KubeSchedulerConfiguration" },
    { "a ConfigMap among other manifests", FILE_SAYS("kind: Role\n---\nkind: ConfigMap\ndata: {a: " CONFIG_KIND "}"),
      "unknown value \"Role\"" },
    { "a slip inside a ConfigMap",
      FILE_SAYS("kind: ConfigMap\ndata:\n  note: x\n  c.yaml: |\n    apiVersion: " CONFIG_API_VERSION
                "\n    kind: " CONFIG_KIND "\n    profile: []"),
      "config:4: data.c.yaml:3: profile: unknown field" },
    { "two in a list of ConfigMaps",
      FILE_SAYS("kind: List\nitems:\n- {kind: ConfigMap, data: {a: " CONFIG_KIND ", b: " CONFIG_KIND "}}"),
      "items[0].data.b: a second KubeSchedulerConfiguration" },
    { "an old version", FILE_SAYS("apiVersion: kubescheduler.config.k8s.io/v1beta3\nkind: " CONFIG_KIND),
      "config:1: apiVersion: unknown value" },
    { "no version", FILE_SAYS("kind: " CONFIG_KIND), "are required" },
    { "two configurations", FILE_SAYS(HEADER "---\n" HEADER), "config:4: a second KubeSchedulerConfiguration" },
    { "a stray separator", FILE_SAYS(HEADER "---\nprofiles: []"), "config:4: this document has no kind" },
    { "a misspelt field", FILE_SAYS(HEADER "profile: []"),
      "config:3: profile: unknown field \"profile\"; did you mean \"profiles\"?" },
    { "the wrong case", FILE_SAYS(PLUGINS("multipoint: {}")), "did you mean \"multiPoint\"?" },
    { "a misspelt arg", FILE_SAYS(FIT_ARGS("scoringStrategie: {}")), "did you mean \"scoringStrategy\"?" },
    { "a bad arg that a strategy would replace",
      { .text = FIT_ARGS("scoringStrategy: {type: Most}"), .strategy = "pack" },
      "scoringStrategy.type" },
    { "args of another plugin", FILE_SAYS(FIT_ARGS("kind: NodeAffinityArgs")), "expected NodeResourcesFitArgs" },
    { "args for a plugin without any", FILE_SAYS(PROFILE("pluginConfig: [{name: NodePorts, args: {a: 1}}]")),
      "args.a: unknown field" },
    { "a misspelt enabled plugin", FILE_SAYS(PLUGINS("score: {enabled: [{name: MostFre}]}")),
      "config:3: profiles[0].plugins.score.enabled[0].name: unknown plugin \"MostFre\"; did you mean \"MostFree\"?" },
    { "a misspelt disabled plugin", FILE_SAYS(PLUGINS("score: {disabled: [{name: PodTopologySpred}]}")),
      "did you mean \"PodTopologySpread\"?" },
    { "a misspelt plugin's args", FILE_SAYS(PROFILE("pluginConfig: [{name: NodeResourceFit}]")),
      "did you mean \"NodeResourcesFit\"?" },
    { "another scheduler's plugin", FILE_SAYS(PLUGINS("score: {enabled: [{name: LoadAware}]}")),
      "the nearest valid name is" },
    { "a removed plugin", FILE_SAYS(PLUGINS("filter: {enabled: [{name: EBSLimits}]}")),
      "NodeVolumeLimits replaces it" },
    { "a bare name", FILE_SAYS(PLUGINS("score: {enabled: [MostFree]}")), "expected a map, such as {name: MostFree}" },
    { "no name", FILE_SAYS(PLUGINS("score: {enabled: [{weight: 1}]}")), "name is required" },
    { "the wrong point", FILE_SAYS(PLUGINS("score: {enabled: [{name: NodePorts}]}")),
      "NodePorts is not a score plugin" },
    { "enabled twice", FILE_SAYS(PLUGINS("multiPoint: {enabled: [{name: MostFree}, {name: MostFree}]}")),
      "already listed" },
    { "configured twice", FILE_SAYS(PROFILE("pluginConfig: [{name: NodeAffinity}, {name: NodeAffinity}]")),
      "already listed" },
    { "no queue sort", FILE_SAYS(PLUGINS("queueSort: {disabled: [{name: '*'}]}")),
      "config:3: profiles[0]: exactly one queueSort" },
    { "no binder", FILE_SAYS(PLUGINS("bind: {disabled: [{name: DefaultBinder}]}")), "at least one bind plugin" },
    { "an unnamed second profile", FILE_SAYS(PROFILE("schedulerName: a}, {")),
      "profiles[1]: schedulerName is required" },
    { "a repeated profile", FILE_SAYS(PROFILE("schedulerName: a}, {schedulerName: a")), "already listed" },
    { "one name for two profiles",
      { .text = PROFILE("schedulerName: a}, {schedulerName: b"), .scheduler_name = "c" },
      "--scheduler-name cannot name 2 profiles" },
    { "a misspelt strategy", { .strategy = "firstfit" }, "did you mean \"first-fit\"?" },
    { "a percentage", FILE_SAYS(HEADER "percentageOfNodesToScore: 101"), "from 0 to 100" },
    { "back-off", FILE_SAYS(HEADER "podInitialBackoffSeconds: 11"), "podMaxBackoffSeconds (10) is less" },
    { "a duration with no unit", FILE_SAYS(HEADER "leaderElection: {retryPeriod: 2}"), "expected a duration" },
    { "a short lease", FILE_SAYS(HEADER "leaderElection: {leaseDuration: 10s}"), "longer than the renew deadline" },
    { "slow retries", { .election.retry_period = 9 * SECOND }, "1.2 times the retry period (9s)" },
    { "an old lock", FILE_SAYS(HEADER "leaderElection: {resourceLock: endpoints}"), "the only supported lock" },
    { "two binders", FILE_SAYS(EXTENDERS("bindVerb: b},\n {urlPrefix: x, bindVerb: b")),
      "config:4: extenders[1].bindVerb: only one extender can bind, and the one on line 3 does" },
    { "a prioritizer with no weight", FILE_SAYS(EXTENDERS("prioritizeVerb: p")), "needs a weight above 0" },
    { "a verb with no URL", FILE_SAYS(HEADER "extenders: [{filterVerb: f}]"), "urlPrefix is required" },
    { "a verb with a space", FILE_SAYS(EXTENDERS("filterVerb: a b")), "cannot hold white space" },
    { "a managed cpu", FILE_SAYS(EXTENDERS("managedResources: [{name: cpu}]")), "is not an extended resource" },
    { "a resource managed twice",
      FILE_SAYS(EXTENDERS("managedResources: [{name: a.io/b}]}, {managedResources: [{name: a.io/b}]")),
      "extenders[1].managedResources[0].name: \"a.io/b\" is already managed" },
    { "a CA that would not be used", FILE_SAYS(EXTENDERS("tlsConfig: {insecure: true, caFile: a}")),
      "insecure: cannot be set together" },
    { "a negative time-out", FILE_SAYS(EXTENDERS("httpTimeout: -1s")), "httpTimeout: " },
    { "the extenders' plugin", FILE_SAYS(PLUGINS("bind: {enabled: [{name: Extenders}]}")), "unknown plugin" },
};

static void check_error(void **state)
{
    const struct complaint *row = *state;
    struct error err;
    assert_null(config_load(&row->source, &err));
    assert_contains(err.message, row->message);
    assert_int_equal(atom_count(), 0);
}

static const struct complaint warnings[] = {
    { "disabling another scheduler's plugin", FILE_SAYS(PLUGINS("score: {disabled: [{name: SelectorSpread}]}")),
      "no plugin is named \"SelectorSpread\"" },
    { "its args", FILE_SAYS(PROFILE("pluginConfig: [{name: LoadAware, args: {a: 1}}]")), "no plugin is named" },
    { "another document", FILE_SAYS("kind: Namespace\n---\n" HEADER), "config:1: not a KubeSchedulerConfiguration" },
    { "the default scheduler's name", FILE_SAYS(PROFILE("schedulerName: default-scheduler")),
      "kube-scheduler must not" },
    { "the default scheduler's Lease", { .election.lease_name = "kube-scheduler" }, "one of its own" },
    { "a pasted no-break space", FILE_SAYS(PROFILE("schedulerName: berth\u00a0")), "has white space" },
    { "a renamed profile",
      { .text = PROFILE("schedulerName: a"), .scheduler_name = "b" },
      "schedulerName: replaced by --scheduler-name" },
    { "replaced scores",
      { .text = PLUGINS("score: {enabled: [{name: MostFree}]}"), .strategy = "pack" },
      "replaced by --strategy" },
    { "replaced args",
      { .text = FIT_ARGS("scoringStrategy: {type: LeastAllocated}"), .strategy = "pack" },
      "scoringStrategy: replaced by --strategy" },
    { "HTTPS with no CA", FILE_SAYS(EXTENDERS("enableHTTPS: true")), "is not verified" },
    { "TLS without https", FILE_SAYS(HEADER "extenders: [{urlPrefix: 'http://e', enableHTTPS: true}]"), "no effect" },
    { "a certificate with no key", FILE_SAYS(EXTENDERS("tlsConfig: {certFile: a}")), "none is presented" },
    { "replaced ignored resources",
      FILE_SAYS(FIT_ARGS("ignoredResources: [a.io/a]") "\nextenders: [{managedResources: [{name: a.io/b, "
                                                       "ignoredByScheduler: true}]}]"),
      "ignoredResources: replaced by the extenders'" },
    { "a burst with no rate", FILE_SAYS(HEADER "clientConnection: {burst: 5}"), "no effect without qps" },
};

static void check_warning(void **state)
{
    const struct complaint *row = *state;
    cleanup_config struct config *config = load(row->source);
    assert_int_equal(config->warnings.count, 1);
    assert_contains(config->warnings.items[0], row->message);
}

static void defaults_stay_clear_of_kube_scheduler(UNUSED void **state)
{
    cleanup_config struct config *config = load((struct config_source){ .text = PROFILE("") });
    assert_string_equal(config->scheduler.profiles[0]->name, "berth");
    assert_string_equal(config->election.lease_name, "berth");
    assert_true(config->connection.qps == 0 && config->election.mode == ELECTION_IN_CLUSTER);
    assert_true(config->scheduler.initial_backoff == SECOND && config->scheduler.max_backoff == 10 * SECOND);
    assert_int_equal(config->warnings.count, 0);
    cleanup_config struct config *named = load((struct config_source){ .scheduler_name = "batch" });
    assert_string_equal(named->election.lease_name, "batch");
    cleanup_config struct config *rival = load((struct config_source){ .scheduler_name = "kube-scheduler" });
    assert_string_equal(rival->election.lease_name, "berth");
}

static void upstream_defaults_load_unchanged(UNUSED void **state)
{
    cleanup_config struct config *config =
        load((struct config_source){ .path = PROJECT_ROOT "/tests/unit/config/upstream-defaults.yaml" });
    cleanup_config struct config *own = load((struct config_source){ 0 });
    for (enum extension_point point = 0; point < POINT_COUNT; point++) {
        /* The file is of 1.34, and gives that plugin no weight. A later kube-scheduler takes it to be 1 too. */
        const char *omitted = point == POINT_SCORE ? "DynamicResources" : NULL;
        cleanup_free char *got = describe(config->scheduler.profiles[0], point, omitted);
        cleanup_free char *want = describe(own->scheduler.profiles[0], point, omitted);
        assert_string_equal(got, want);
    }
    assert_true(config->connection.qps == 50 && config->connection.burst == 100);
    assert_int_equal(config->election.mode, ELECTION_ON);
}

static void what_newer_schedulers_write_loads_and_is_written_back(UNUSED void **state)
{
    cleanup_config struct config *config = load((struct config_source){
        .text = PROFILE(
            "plugins: {placementGenerate: {}, placementScore: {enabled: [{name: PodGroupPodsCount, weight: 1}]}, "
            "podGroupPostFilter: {}, multiPoint: {enabled: [{name: DynamicResources, weight: 2}, "
            "{name: NodeDeclaredFeatures, weight: 0}, {name: GangScheduling}, {name: TopologyPlacementGenerator}, "
            "{name: PodGroupPodsCount, weight: 1}, {name: DeferredPodScheduling}]}}, "
            "pluginConfig: [{name: VolumeBinding, args: {shape: [{utilization: 0, score: 10}, {utilization: 100, "
            "score: 0}]}}]") });
    assert_int_equal(config->warnings.count, 0);
    cleanup_text struct text written = { 0 }, rewritten = { 0 };
    config_write(config, &written);
    assert_contains(written.bytes, "shape");
    cleanup_config struct config *reread = load((struct config_source){ .text = written.bytes });
    config_write(reread, &rewritten);
    assert_string_equal(rewritten.bytes, written.bytes);
}

static void each_missing_plugin_gets_a_warning(UNUSED void **state)
{
    for (const struct missing_plugin *each = missing_plugins; each->name; each++) {
        cleanup_free char *text = xasprintf(PROFILE("plugins: {multiPoint: {enabled: [{name: %s}]}, score: {enabled: "
                                                    "[{name: %s}]}}, pluginConfig: [{name: %s, args: {any: 1}}]"),
                                            each->name, each->name, each->name);
        cleanup_config struct config *config = load((struct config_source){ .text = text });
        assert_true(config->warnings.count > 0);
        assert_contains(config->warnings.items[0], each->name);
        assert_contains(config->warnings.items[0], each->consequence);
        cleanup_free char *scores = describe(config->scheduler.profiles[0], POINT_SCORE, "Volume");
        assert_string_equal(scores, DEFAULT_SCORES);
    }
}

static void priority_sort_replaces_a_missing_sort(UNUSED void **state)
{
    for (const char *const *text =
             NAMES(PLUGINS("queueSort: {enabled: [{name: QOSSort}], disabled: [{name: '*'}]}"),
                   PLUGINS("multiPoint: {enabled: [{name: TopologicalSort}], disabled: [{name: PrioritySort}]}"));
         *text; text++) {
        cleanup_config struct config *config = load((struct config_source){ .text = *text });
        cleanup_free char *sorts = describe(config->scheduler.profiles[0], POINT_QUEUE_SORT, NULL);
        assert_string_equal(sorts, "PrioritySort");
    }
}

static void overrides_beat_the_file(UNUSED void **state)
{
    cleanup_config struct config *config = load((struct config_source){
        .text = HEADER
        "clientConnection: {kubeconfig: a, qps: 2.5}\nleaderElection: {leaderElect: true, leaseDuration: 1s}",
        .connection.kubeconfig = "b",
        .election.mode = ELECTION_OFF,
    });
    assert_string_equal(config->connection.kubeconfig, "b");
    assert_true(config->connection.qps == 2.5 && config->connection.burst == 100);
    assert_true(config->election.mode == ELECTION_OFF && config->election.lease_duration == SECOND);
}

static void a_strategy_keeps_the_other_args(UNUSED void **state)
{
    cleanup_config struct config *config =
        load((struct config_source){ .text = FIT_ARGS("ignoredResources: [a.io/b]"), .strategy = "pack" });
    cleanup_text struct text written = { 0 };
    config_write(config, &written);
    assert_contains(written.bytes,
                    "{ \"ignoredResources\": [ \"a.io/b\" ], \"scoringStrategy\": { \"type\": \"MostAllocated\" } }");
    assert_int_equal(config->warnings.count, 0);
}

static void pack_keeps_a_files_default_constraints(UNUSED void **state)
{
    cleanup_config struct config *config = load((struct config_source){
        .text = PROFILE("pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: "
                        "[{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]}}]"),
        .strategy = "pack" });
    cleanup_text struct text written = { 0 };
    config_write(config, &written);
    assert_contains(written.bytes, "\"rack\"");
    assert_int_equal(config->warnings.count, 0);
}

static void extenders_read_back(UNUSED void **state)
{
    cleanup_config struct config *config = load((struct config_source){
        .text = EXTENDERS("ignorable: yes}, {urlPrefix: 'https://f', prioritizeVerb: p, weight: 3, httpTimeout: 2s, "
                          "tlsConfig: {certFile: c, keyData: a2V5}") });
    cleanup_text struct text written = { 0 };
    config_write(config, &written);
    cleanup_config struct config *reread = load((struct config_source){ .text = written.bytes });
    assert_int_equal(reread->extenders.count, 2);
    const struct extender *required = &reread->extenders.items[0], *ignorable = &reread->extenders.items[1];
    assert_true(required->weight == 3 && required->timeout == 2 * SECOND);
    assert_string_equal(required->key.data->text, "a2V5");
    assert_true(ignorable->ignorable && ignorable->timeout == 5 * SECOND);
}

static void long_lists_are_refused(UNUSED void **state)
{
    cleanup_text struct text text = { 0 };
    struct error err;
    text_add(&text, HEADER "profiles:\n");
    for (int i = 0; i < 257; i++)
        text_printf(&text, "- schedulerName: s%d\n", i);
    assert_null(config_load(&(struct config_source){ .text = text.bytes }, &err));
    assert_contains(err.message, "profiles: longer than the limit of 256 entries");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_stay_clear_of_kube_scheduler),
        cmocka_unit_test(upstream_defaults_load_unchanged),
        cmocka_unit_test(overrides_beat_the_file),
        cmocka_unit_test(a_strategy_keeps_the_other_args),
        cmocka_unit_test(pack_keeps_a_files_default_constraints),
        cmocka_unit_test(extenders_read_back),
        cmocka_unit_test(long_lists_are_refused),
        cmocka_unit_test(what_newer_schedulers_write_loads_and_is_written_back),
        cmocka_unit_test(each_missing_plugin_gets_a_warning),
        cmocka_unit_test(priority_sort_replaces_a_missing_sort),
    };
    int failed = run_rows(errors, check_error);
    return failed + run_rows(merges, check_merge) + run_rows(warnings, check_warning) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

#include "cli/common_flags.h"

#include <sys/random.h>

#include "base/clock.h"
#include "base/log.h"

#define INTO(member) .offset = offsetof(struct common_options, member)

static const char *const versions[] = { "1.29", "1.30", "1.31", "1.32", "1.33", "1.34", "1.35", "1.36", "1.37", NULL };

const struct flag policy_flags[] = {
    { "config", FLAG_TEXT, "FILE", "A KubeSchedulerConfiguration v1, in YAML or JSON. Flags override it.",
      INTO(config) },
    { "scheduler-name", FLAG_TEXT, "NAME", "Serve the pods with this spec.schedulerName (default berth).",
      INTO(scheduler_name), .least = 1 },
    { "strategy", FLAG_CHOICE, "NAME",
      "How to choose among the nodes that fit: default, pack, gpu, first-fit or most-free.", INTO(strategy),
      .choices = config_strategies },
    { "node-selector", FLAG_TEXT, "SELECTOR", "Use only the nodes with these labels, as in pool=batch,!spot.",
      INTO(node_selector), .least = 1 },
    { "seed", FLAG_INTEGER, "N", "Break ties the same way on every run (default random; 0 for the commands).",
      INTO(seed), .least = INT64_MIN, .most = INT64_MAX },
    { "emulated-version", FLAG_CHOICE, "VERSION",
      "Decide as this Kubernetes does, from 1.29 to 1.37 (default the cluster's).", INTO(emulated_version),
      .choices = versions },
    { 0 },
};

const struct flag cluster_flags[] = {
    { "kubeconfig", FLAG_TEXT, "FILE", "Default: $KUBECONFIG, else ~/.kube/config or the in-cluster credentials.",
      INTO(kubeconfig) },
    { "context", FLAG_TEXT, "NAME", "The kubeconfig's context to use (default its current one).", INTO(context) },
    { "master", FLAG_TEXT, "URL", "The API server's address, in place of the kubeconfig's.", INTO(master) },
    { "kube-api-qps", FLAG_REAL, "N", "Send at most this many requests a second (default no cap).", INTO(qps) },
    { "kube-api-burst", FLAG_INTEGER, "N", "Requests that may go at once above that rate (default 100).", INTO(burst),
      .most = INT32_MAX },
    { 0 },
};

static const char *const log_formats[] = { [LOG_FORMAT_TEXT] = "text", [LOG_FORMAT_JSON] = "json", NULL };

const struct flag output_flags[] = {
    { "v", FLAG_INTEGER, "LEVEL", "Log more detail (default 0).", INTO(verbosity), .letter = 'v', .most = INT32_MAX },
    { "logging-format", FLAG_CHOICE, "NAME", "text (the default) or json.", INTO(logging_format),
      .choices = log_formats },
    { "help", FLAG_SWITCH, NULL, "Print this and exit.", INTO(help), .letter = 'h' },
    { 0 },
};

void common_configure_log(const struct common_options *options)
{
    log_configure((enum log_format)options->logging_format.number, (int)options->verbosity.number);
}

/* Below 2^53, so that it survives a JSON log and can be given back to --seed. */
static uint64_t random_seed(void)
{
    uint64_t seed;
    if (getrandom(&seed, sizeof(seed), 0) != sizeof(seed))
        seed = (uint64_t)clock_wall();
    return seed % (UINT64_C(1) << 53);
}

struct config *common_load_config(const struct common_options *options, struct config_source source, struct error *err)
{
    source.path = string_or(options->config.text, NULL);
    source.scheduler_name = options->scheduler_name.text;
    source.strategy = options->strategy.text;
    source.connection = (struct connection_config){
        .kubeconfig = options->kubeconfig.text,
        .context = options->context.text,
        .server = options->master.text,
        .qps = options->qps.given && options->qps.real == 0 ? -1 : options->qps.real, /* Lifts the file's cap. */
        .burst = (int)options->burst.number,
    };
    struct config *config = config_load(&source, err);
    if (!config)
        return NULL;
    config->scheduler.seed = options->seed.given ? (uint64_t)options->seed.number : random_seed();
    if (options->emulated_version.given)
        config->scheduler.emulated_minor = kubernetes_minor_of(options->emulated_version.text);
    if (options->node_selector.given) {
        config->scheduler.pool = selector_parse(options->node_selector.text, &config->arena, err);
        if (!config->scheduler.pool) {
            error_prefix(err, "invalid value \"%.100s\" for --node-selector", options->node_selector.text);
            config_destroy(config);
            return NULL;
        }
    }
    vec_for_each (warning, &config->warnings)
        log_warning("Check the configuration", LOG_TEXT("detail", *warning));
    return config;
}

/* config.c: the file as a whole, and its settings other than profiles. */
#include <inttypes.h>

#include "base/clock.h"
#include "config/plan.h"

enum {
    DEFAULT_BURST = 100,
    DEFAULT_PORT = 10259
};

void config_warn(struct config *config, const struct value *value, const char *message)
{
    struct error placed;
    if (value)
        value_error(value, &placed, "%s", message);
    vec_push(&config->warnings, arena_strdup(&config->arena, value ? placed.message : message));
}

/* Fails at `value`, or with no place if the setting did not come from a file. */
static int fail(const struct value *value, const char *message, struct error *err)
{
    return value ? value_error(value, err, "%s", message) : error_set(err, "%s", message);
}

static const char *prefer(struct config *config, const char *override, const char *from_file, const char *fallback)
{
    return string_is_empty(override) ? string_or(from_file, fallback) : arena_strdup(&config->arena, override);
}

static int read_connection(struct config *config, const struct value *map, const struct connection_config *override,
                           struct error *err)
{
    struct connection_config *connection = &config->connection;
    const char *content_type;
    int64_t burst = 0;
    if (value_check_keys(map, NAMES("kubeconfig", "acceptContentTypes", "contentType", "qps", "burst"), err) < 0 ||
        value_to_string(value_get(map, "kubeconfig"), &connection->kubeconfig, err) < 0 ||
        value_to_string(value_get(map, "acceptContentTypes"), &content_type, err) < 0 ||
        value_to_string(value_get(map, "contentType"), &content_type, err) < 0 ||
        value_to_double(value_get(map, "qps"), &connection->qps, err) < 0 ||
        value_to_integer(value_get(map, "burst"), 0, INT32_MAX, &burst, err) < 0)
        return -1;
    connection->kubeconfig = prefer(config, override->kubeconfig, connection->kubeconfig, NULL);
    connection->context = prefer(config, override->context, NULL, NULL);
    connection->server = prefer(config, override->server, NULL, NULL);
    connection->qps = override->qps != 0 ? override->qps : connection->qps;
    connection->burst = override->burst ? override->burst : (int)burst;
    if (connection->qps == 0 && connection->burst > 0)
        config_warn(config, override->burst ? NULL : value_get(map, "burst"), "burst has no effect without qps");
    if (connection->qps > 0 && connection->burst == 0)
        connection->burst = DEFAULT_BURST;
    return 0;
}

static int check_election(const struct election_config *election, const struct value *map, struct error *err)
{
    struct error cause;
    if (election->lease_duration <= 0 || election->renew_deadline <= 0 || election->retry_period <= 0)
        error_format(&cause, "leaseDuration, renewDeadline and retryPeriod must be above zero");
    else if (election->lease_duration <= election->renew_deadline)
        error_format(&cause, "the lease duration (%s) must be longer than the renew deadline (%s)",
                     duration_format(election->lease_duration).text, duration_format(election->renew_deadline).text);
    else if (election->renew_deadline * 5 <= election->retry_period * 6)
        error_format(&cause, "the renew deadline (%s) must be longer than 1.2 times the retry period (%s)",
                     duration_format(election->renew_deadline).text, duration_format(election->retry_period).text);
    else
        return 0;
    return fail(map, cause.message, err);
}

/* As upstream, a duration of zero asks for the default. */
static int read_period(const struct value *value, int64_t override, int64_t fallback, int64_t *period,
                       struct error *err)
{
    if (value_to_duration(value, period, err) < 0)
        return -1;
    *period = override ? override : *period ? *period : fallback;
    return 0;
}

/* Instances that serve different names must not wait for each other, and none may contend with kube-scheduler. */
static const char *default_lease_name(const struct config *config)
{
    const char *name = config->plans[0].name;
    return string_equals(name, "default-scheduler") || string_equals(name, "kube-scheduler") ? "berth" : name;
}

static int read_election(struct config *config, const struct value *map, const struct election_config *override,
                         struct error *err)
{
    struct election_config *election = &config->election;
    const struct value *elect = value_get(map, "leaderElect"), *lock = value_get(map, "resourceLock");
    const char *lock_name = NULL;
    bool on = false;
    if (value_check_keys(map,
                         NAMES("leaderElect", "leaseDuration", "renewDeadline", "retryPeriod", "resourceLock",
                               "resourceName", "resourceNamespace"),
                         err) < 0 ||
        value_to_bool(elect, &on, err) < 0 || value_to_string(lock, &lock_name, err) < 0 ||
        read_period(value_get(map, "leaseDuration"), override->lease_duration, 15 * SECOND, &election->lease_duration,
                    err) < 0 ||
        read_period(value_get(map, "renewDeadline"), override->renew_deadline, 10 * SECOND, &election->renew_deadline,
                    err) < 0 ||
        read_period(value_get(map, "retryPeriod"), override->retry_period, 2 * SECOND, &election->retry_period, err) <
            0 ||
        value_to_string(value_get(map, "resourceName"), &election->lease_name, err) < 0 ||
        value_to_string(value_get(map, "resourceNamespace"), &election->lease_namespace, err) < 0)
        return -1;
    election->mode = override->mode != ELECTION_IN_CLUSTER || !elect ? override->mode : on ? ELECTION_ON : ELECTION_OFF;
    election->lease_name = prefer(config, override->lease_name, election->lease_name, default_lease_name(config));
    election->lease_namespace = prefer(config, override->lease_namespace, election->lease_namespace, "kube-system");
    if (election->mode == ELECTION_OFF)
        return 0;
    if (!string_equals(string_or(lock_name, "leases"), "leases"))
        return value_error(lock, err, "the only supported lock is \"leases\"");
    if (string_equals(election->lease_name, "kube-scheduler"))
        config_warn(config, override->lease_name ? NULL : value_get(map, "resourceName"),
                    "the Lease kube-scheduler is the default scheduler's; give Berth one of its own");
    return check_election(election, map, err);
}

static int read_backoff(struct config *config, const struct value *root, struct error *err)
{
    const struct value *initial = value_get(root, "podInitialBackoffSeconds"),
                       *max = value_get(root, "podMaxBackoffSeconds");
    int64_t initial_seconds = 1, max_seconds = 10;
    if (value_to_integer(initial, 1, INT32_MAX, &initial_seconds, err) < 0 ||
        value_to_integer(max, 1, INT32_MAX, &max_seconds, err) < 0)
        return -1;
    if (max_seconds < initial_seconds)
        return value_error(max ? max : initial, err,
                           "podMaxBackoffSeconds (%" PRId64 ") is less than podInitialBackoffSeconds (%" PRId64 ")",
                           max_seconds, initial_seconds);
    config->scheduler.initial_backoff = initial_seconds * SECOND;
    config->scheduler.max_backoff = max_seconds * SECOND;
    return 0;
}

/* These tune kube-scheduler's threads, sampling and Go runtime, none of which Berth has. */
static int check_inert_fields(const struct value *root, struct error *err)
{
    int64_t number;
    bool flag;
    if (value_to_integer(value_get(root, "parallelism"), 1, INT32_MAX, &number, err) < 0 ||
        value_to_integer(value_get(root, "percentageOfNodesToScore"), 0, 100, &number, err) < 0 ||
        value_to_bool(value_get(root, "enableProfiling"), &flag, err) < 0 ||
        value_to_bool(value_get(root, "enableContentionProfiling"), &flag, err) < 0)
        return -1;
    return value_to_bool(value_get(root, "delayCacheUntilActive"), &flag, err);
}

static int check_root(const struct value *root, struct error *err)
{
    if (value_check_keys(root,
                         NAMES("apiVersion", "kind", "parallelism", "percentageOfNodesToScore",
                               "podInitialBackoffSeconds", "podMaxBackoffSeconds", "delayCacheUntilActive",
                               "enableProfiling", "enableContentionProfiling", "clientConnection", "leaderElection",
                               "profiles", "extenders"),
                         err) < 0)
        return -1;
    if (!value_get(root, "apiVersion") || !value_get(root, "kind"))
        return value_error(root, err, "\"apiVersion: %s\" and \"kind: %s\" are required", CONFIG_API_VERSION,
                           CONFIG_KIND);
    return check_inert_fields(root, err);
}

/* Documents of other kinds may share the file. */
static int find_root(struct config *config, const struct value *documents, const struct value **root, struct error *err)
{
    if (documents->count == 0)
        return error_set(err, "%s: the file is empty; expected a %s", documents->file, CONFIG_KIND);
    for (size_t i = 0; i < documents->count; i++) {
        const struct value *document = documents->items[i];
        if (document_has_kind(document, CONFIG_KIND) && *root)
            return value_error(document, err, "a second %s; the first starts on line %d", CONFIG_KIND, (*root)->line);
        if (document_has_kind(document, CONFIG_KIND))
            *root = document;
        else if (documents->count > 1 && !value_get(document, "kind"))
            return value_error(document, err, "this document has no kind; is the --- before it a slip?");
        else if (config->warnings.count < CONFIG_LONGEST_LIST)
            config_warn(config, document, "not a " CONFIG_KIND ", so it has no effect");
    }
    *root = *root ? *root : documents->items[0];
    int index;
    if (value_to_choice(value_get(*root, "kind"), NAMES(CONFIG_KIND), &index, err) < 0 ||
        value_to_choice(value_get(*root, "apiVersion"), NAMES(CONFIG_API_VERSION), &index, err) < 0)
        return -1;
    return check_root(*root, err);
}

static int load(struct config *config, const struct config_source *source, struct error *err)
{
    const struct value *root = NULL;
    if (source->path || source->text) {
        const struct value *documents = source->text
                                            ? document_read_text(&config->arena, string_or(source->path, "config"),
                                                                 source->text, strlen(source->text), err)
                                            : document_read_file(&config->arena, source->path, err);
        documents = documents ? config_unwrap(documents, &config->arena, err) : NULL;
        if (!documents || find_root(config, documents, &root, err) < 0)
            return -1;
    }
    if (read_backoff(config, root, err) < 0 ||
        read_connection(config, value_get(root, "clientConnection"), &source->connection, err) < 0 ||
        config_read_extenders(config, value_get(root, "extenders"), err) < 0 ||
        config_read_profiles(config, value_get(root, "profiles"), source, err) < 0)
        return -1;
    return read_election(config, value_get(root, "leaderElection"), &source->election, err);
}

struct config *config_load(const struct config_source *source, struct error *err)
{
    struct config *config = xcalloc(1, sizeof(*config));
    config->only_reads = source->only_reads;
    config->scheduler.max_parked = 5 * MINUTE;
    config->scheduler.waits = DEFAULT_WAITS;
    config->scheduler.selector_budget = DEFAULT_SELECTOR_BUDGET;
    config->scheduler.slice = DEFAULT_SLICE;
    config->scheduler.work_limit = DEFAULT_WORK_LIMIT;
    config->serving = (struct serving_config){ .address = "0.0.0.0", .port = DEFAULT_PORT };
    if (load(config, source, err) == 0)
        return config;
    config_destroy(config);
    return NULL;
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->scheduler.n_profiles; i++)
        profile_destroy(config->scheduler.profiles[i]);
    vec_free(&config->warnings);
    arena_free(&config->arena);
    free(config);
}

/* config.h: everything that the operator can set, from a KubeSchedulerConfiguration, a preset or flags. */
#pragma once
#include "base/text.h"
#include "framework/scheduler.h"

#define CONFIG_API_VERSION "kubescheduler.config.k8s.io/v1"
#define CONFIG_KIND "KubeSchedulerConfiguration"

struct connection_config {
    const char *kubeconfig, *context, *server; /* Each may be NULL. */
    double qps;                                /* 0 or less: no cap. */
    int burst;
};

enum election_mode {
    ELECTION_IN_CLUSTER, /* Not chosen: on with in-cluster credentials, and otherwise off. */
    ELECTION_ON,
    ELECTION_OFF
};

struct election_config {
    enum election_mode mode;
    int64_t lease_duration, renew_deadline, retry_period;
    const char *lease_namespace, *lease_name;
};

struct serving_config {
    const char *address;
    int port;        /* 0: off. */
    bool port_given; /* If not, and outside a cluster, a port that is taken is no error. */

    /* Each string may be NULL, and each duration 0, for the default. Lists are separated by commas. */
    const char *certificate_file, *key_file, *cipher_suites;
    bool needs_tls_1_3;
    const char *authentication_kubeconfig, *authorization_kubeconfig, *client_ca_file, *open_paths;
    bool skips_ca_lookup;
    int64_t token_ttl, allowed_ttl, denied_ttl;
};

struct config {
    struct arena arena;
    struct scheduler_options scheduler; /* The config owns its profiles. The seed starts as 0. */
    struct connection_config connection;
    struct election_config election;
    struct serving_config serving;
    int64_t shadow_interval; /* Between summaries. 0 unless the daemon runs in shadow mode. */
    struct extender_list extenders;
    bool only_reads;                          /* As in struct config_source. */
    const struct value *extenders_as_written; /* NULL if there are none. */
    const struct value *extenders_fit_args;   /* What `ignoredByScheduler` sets in NodeResourcesFit; may be NULL. */
    struct profile_plan *plans;               /* What each profile was built from. */
    VEC(const char *) warnings;               /* For the caller to show. */
};

/* What to load. With neither `path` nor `text`, the defaults. Any field may be NULL or zero; the others override the
 * file. */
struct config_source {
    const char *path;
    const char *text; /* A file's content, for tests. */
    const char *scheduler_name;
    const char *strategy;
    /* For a what-if or shadow mode: the profiles call no extender, and leave out the plugins that only write, or only
     * wait for another scheduler. */
    bool only_reads;
    struct connection_config connection;
    struct election_config election;
};

/* The names that `strategy` can have, NULL-terminated. */
extern const char *const config_strategies[];

/* The caller owns the result. NULL on error. */
struct config *config_load(const struct config_source *source, struct error *err);
void config_destroy(struct config *config);

/* Adds the effective configuration, as YAML that config_load() reads back. */
void config_write(const struct config *config, struct text *out);

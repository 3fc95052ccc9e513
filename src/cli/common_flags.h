/* common_flags.h: the groups of flags that every command takes: which cluster, which policy, and how to log. */
#pragma once
#include "cli/flags.h"
#include "config/config.h"

enum {
    EXIT_USAGE = 2
};

struct common_options {
    struct flag_value config, scheduler_name, strategy, node_selector, seed, emulated_version;
    struct flag_value kubeconfig, context, master, qps, burst;
    struct flag_value verbosity, logging_format, help;
};

/* Their target is a common_options. */
extern const struct flag policy_flags[], cluster_flags[], output_flags[];

void common_configure_log(const struct common_options *options);
/* Completes `source` from the options, loads it, sets the seed and logs the warnings. NULL on error. */
struct config *common_load_config(const struct common_options *options, struct config_source source, struct error *err);

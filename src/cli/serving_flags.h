/* serving_flags.h: the flags of the HTTPS server, under kube-scheduler's names. */
#pragma once
#include "cli/flags.h"
#include "config/config.h"

struct serving_options {
    struct flag_value port, address;
    struct flag_value certificate_file, key_file, min_version, cipher_suites;
    struct flag_value authentication_kubeconfig, client_ca_file, skip_lookup, token_ttl;
    struct flag_value authorization_kubeconfig, open_paths, allowed_ttl, denied_ttl;
};

/* Its target is a struct serving_options. */
extern const struct flag serving_flags[];

int serving_check_options(const struct serving_options *options, struct error *err);
void serving_apply_options(const struct serving_options *options, struct serving_config *config);

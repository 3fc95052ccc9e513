#include "cli/serving_flags.h"

#include <arpa/inet.h>

#define INTO(member) .offset = offsetof(struct serving_options, member)

static const char *const tls_versions[] = { "VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13", NULL };

const struct flag serving_flags[] = {
    { "secure-port", FLAG_INTEGER, "PORT", "For health and metrics; 0 turns serving off (default 10259).", INTO(port),
      .most = UINT16_MAX },
    { "bind-address", FLAG_TEXT, "IP", "The address to listen on (default 0.0.0.0).", INTO(address) },
    { "tls-cert-file", FLAG_TEXT, "FILE", "The serving certificate and its chain (default self-signed).",
      INTO(certificate_file) },
    { "tls-private-key-file", FLAG_TEXT, "FILE", "That certificate's key.", INTO(key_file) },
    { "tls-min-version", FLAG_CHOICE, "NAME", "VersionTLS12 (default) or VersionTLS13. Nothing older is offered.",
      INTO(min_version), .choices = tls_versions },
    { "tls-cipher-suites", FLAG_TEXT, "LIST", "The suites for TLS 1.2, by their standard names.", INTO(cipher_suites) },
    { "authentication-kubeconfig", FLAG_TEXT, "FILE", "Credentials for TokenReviews (default Berth's own).",
      INTO(authentication_kubeconfig) },
    { "client-ca-file", FLAG_TEXT, "FILE", "The authorities of client certificates (default the cluster's).",
      INTO(client_ca_file) },
    { "authentication-skip-lookup", FLAG_SWITCH, NULL, "Do not look up the cluster's authorities.", INTO(skip_lookup) },
    { "authentication-token-webhook-cache-ttl", FLAG_DURATION, "DURATION",
      "How long a TokenReview holds (default 10s).", INTO(token_ttl) },
    { "authorization-kubeconfig", FLAG_TEXT, "FILE", "Credentials for SubjectAccessReviews (default Berth's own).",
      INTO(authorization_kubeconfig) },
    { "authorization-always-allow-paths", FLAG_TEXT, "LIST",
      "Paths that anyone may get (default /healthz,/readyz,/livez).", INTO(open_paths) },
    { "authorization-webhook-cache-authorized-ttl", FLAG_DURATION, "DURATION",
      "How long a permission holds (default 10s).", INTO(allowed_ttl) },
    { "authorization-webhook-cache-unauthorized-ttl", FLAG_DURATION, "DURATION",
      "How long a refusal holds (default 10s).", INTO(denied_ttl) },
    { 0 },
};

int serving_check_options(const struct serving_options *options, struct error *err)
{
    struct in6_addr parsed;
    const char *address = options->address.text, *paths = string_or(options->open_paths.text, "");
    if (address && inet_pton(AF_INET, address, &parsed) != 1 && inet_pton(AF_INET6, address, &parsed) != 1)
        return error_set(err, "invalid value \"%.100s\" for --bind-address: expected an IP address", address);
    if (string_is_empty(options->certificate_file.text) != string_is_empty(options->key_file.text))
        return error_set(err, "--tls-cert-file and --tls-private-key-file must be given together");
    for (const char *star = strchr(paths, '*'); star; star = strchr(star + 1, '*'))
        if (star[1] && star[1] != ',')
            return error_set(
                err, "invalid value \"%.100s\" for --authorization-always-allow-paths: * may only end a path", paths);
    return 0;
}

void serving_apply_options(const struct serving_options *options, struct serving_config *config)
{
    *config = (struct serving_config){
        .address = string_or(options->address.text, config->address),
        .port = options->port.given ? (int)options->port.number : config->port,
        .port_given = options->port.given,
        .certificate_file = options->certificate_file.text,
        .key_file = options->key_file.text,
        .cipher_suites = options->cipher_suites.text,
        .needs_tls_1_3 = string_equals(options->min_version.text, "VersionTLS13"),
        .authentication_kubeconfig = options->authentication_kubeconfig.text,
        .authorization_kubeconfig = options->authorization_kubeconfig.text,
        .client_ca_file = options->client_ca_file.text,
        .open_paths = options->open_paths.text,
        .skips_ca_lookup = options->skip_lookup.on,
        .token_ttl = options->token_ttl.number,
        .allowed_ttl = options->allowed_ttl.number,
        .denied_ttl = options->denied_ttl.number,
    };
}

#include "cli/upstream_flags.h"

#define IGNORED(flag, kind, reason)                                              \
    {                                                                            \
        .name = (flag), .type = (kind), .help = (reason), .effect = FLAG_IGNORED \
    }
#define REFUSED(flag, kind, reason)                                              \
    {                                                                            \
        .name = (flag), .type = (kind), .help = (reason), .effect = FLAG_REFUSED \
    }

static const char no_server[] = "Berth serves no HTTPS endpoints";
static const char no_profiler[] = "Berth has no Go profiler";
static const char plain_log[] = "Berth writes each log line to standard error at once, at the level of -v";
static const char fixed_behaviour[] =
    "Berth schedules as kube-scheduler 1.34 does with its default feature gates; remove the flag";

const struct flag upstream_flags[] = {
    IGNORED("cert-dir", FLAG_TEXT, no_server),
    IGNORED("disable-http2-serving", FLAG_SWITCH, no_server),
    IGNORED("http2-max-streams-per-connection", FLAG_TEXT, no_server),
    IGNORED("permit-address-sharing", FLAG_SWITCH, no_server),
    IGNORED("permit-port-sharing", FLAG_SWITCH, no_server),
    IGNORED("tls-cert-file", FLAG_TEXT, no_server),
    IGNORED("tls-cipher-suites", FLAG_TEXT, no_server),
    IGNORED("tls-min-version", FLAG_TEXT, no_server),
    IGNORED("tls-private-key-file", FLAG_TEXT, no_server),
    IGNORED("tls-sni-cert-key", FLAG_TEXT, no_server),
    IGNORED("authentication-kubeconfig", FLAG_TEXT, no_server),
    IGNORED("authentication-skip-lookup", FLAG_SWITCH, no_server),
    IGNORED("authentication-token-webhook-cache-ttl", FLAG_DURATION, no_server),
    IGNORED("authentication-tolerate-lookup-failure", FLAG_SWITCH, no_server),
    IGNORED("client-ca-file", FLAG_TEXT, no_server),
    IGNORED("requestheader-allowed-names", FLAG_TEXT, no_server),
    IGNORED("requestheader-client-ca-file", FLAG_TEXT, no_server),
    IGNORED("requestheader-extra-headers-prefix", FLAG_TEXT, no_server),
    IGNORED("requestheader-group-headers", FLAG_TEXT, no_server),
    IGNORED("requestheader-uid-headers", FLAG_TEXT, no_server),
    IGNORED("requestheader-username-headers", FLAG_TEXT, no_server),
    IGNORED("authorization-always-allow-paths", FLAG_TEXT, no_server),
    IGNORED("authorization-kubeconfig", FLAG_TEXT, no_server),
    IGNORED("authorization-webhook-cache-authorized-ttl", FLAG_DURATION, no_server),
    IGNORED("authorization-webhook-cache-unauthorized-ttl", FLAG_DURATION, no_server),
    IGNORED("allow-metric-labels", FLAG_TEXT, no_server),
    IGNORED("allow-metric-labels-manifest", FLAG_TEXT, no_server),
    IGNORED("disabled-metrics", FLAG_TEXT, no_server),
    IGNORED("show-hidden-metrics-for-version", FLAG_TEXT, no_server),

    IGNORED("profiling", FLAG_SWITCH, no_profiler),
    IGNORED("contention-profiling", FLAG_SWITCH, no_profiler),

    IGNORED("log-flush-frequency", FLAG_DURATION, plain_log),
    IGNORED("log-json-info-buffer-size", FLAG_TEXT, plain_log),
    IGNORED("log-json-split-stream", FLAG_SWITCH, plain_log),
    IGNORED("log-text-info-buffer-size", FLAG_TEXT, plain_log),
    IGNORED("log-text-split-stream", FLAG_SWITCH, plain_log),
    IGNORED("vmodule", FLAG_TEXT, plain_log),

    IGNORED("kube-api-content-type", FLAG_TEXT, "Berth picks the encoding of each request"),

    REFUSED("feature-gates", FLAG_TEXT, fixed_behaviour),
    REFUSED("emulated-version", FLAG_TEXT, fixed_behaviour),
    { 0 },
};

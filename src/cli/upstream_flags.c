#include "cli/upstream_flags.h"

#define IGNORED(flag, kind, reason)                                              \
    {                                                                            \
        .name = (flag), .type = (kind), .help = (reason), .effect = FLAG_IGNORED \
    }
#define REFUSED(flag, kind, reason)                                              \
    {                                                                            \
        .name = (flag), .type = (kind), .help = (reason), .effect = FLAG_REFUSED \
    }

static const char no_http2[] = "Berth serves only HTTP/1.1";
static const char no_front_proxy[] = "Berth takes no identity from a front proxy's headers";
static const char fixed_metrics[] = "Berth's metrics and their labels are fixed";
static const char no_profiler[] = "Berth has no Go profiler";
static const char plain_log[] = "Berth writes each log line to standard error at once, at the level of -v";
static const char fixed_behaviour[] =
    "Berth obeys whatever fields the API server sends, and needs no gates; remove the flag";

const struct flag upstream_flags[] = {
    IGNORED("disable-http2-serving", FLAG_SWITCH, no_http2),
    IGNORED("http2-max-streams-per-connection", FLAG_TEXT, no_http2),
    IGNORED("permit-address-sharing", FLAG_SWITCH, "Berth always sets SO_REUSEADDR"),
    IGNORED("permit-port-sharing", FLAG_SWITCH, "Berth never shares its port"),
    IGNORED("authentication-tolerate-lookup-failure", FLAG_SWITCH,
            "Berth accepts no client certificate until the lookup succeeds, and keeps trying"),
    REFUSED("cert-dir", FLAG_TEXT, "name the files with --tls-cert-file and --tls-private-key-file"),
    REFUSED("tls-sni-cert-key", FLAG_TEXT, "Berth serves one certificate; put every name in --tls-cert-file"),

    /* With these two ignored, a proxy's users could pass as the proxy itself. The others mean nothing without them. */
    REFUSED("requestheader-client-ca-file", FLAG_TEXT, no_front_proxy),
    REFUSED("requestheader-allowed-names", FLAG_TEXT, no_front_proxy),
    IGNORED("requestheader-extra-headers-prefix", FLAG_TEXT, no_front_proxy),
    IGNORED("requestheader-group-headers", FLAG_TEXT, no_front_proxy),
    IGNORED("requestheader-uid-headers", FLAG_TEXT, no_front_proxy),
    IGNORED("requestheader-username-headers", FLAG_TEXT, no_front_proxy),

    IGNORED("allow-metric-labels", FLAG_TEXT, fixed_metrics),
    IGNORED("allow-metric-labels-manifest", FLAG_TEXT, fixed_metrics),
    IGNORED("disabled-metrics", FLAG_TEXT, fixed_metrics),
    IGNORED("show-hidden-metrics-for-version", FLAG_TEXT, fixed_metrics),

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
    { 0 },
};

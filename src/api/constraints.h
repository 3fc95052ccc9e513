/* constraints.h: what a pod asks of its place, other than resources and node rules. All strings are atoms. */
#pragma once
#include "api/gangs.h"
#include "api/taints.h"
#include "api/topology_rules.h"

struct host_port {
    const char *address; /* NULL for every address. */
    const char *protocol;
    int32_t number;
};

/* Interned: release it with pool_unref(). */
struct constraints {
    struct arena arena;
    struct tolerations tolerations;
    struct host_port *ports;
    struct host_port *sorted_ports; /* The same, for searching. */
    size_t n_ports;
    const char **images; /* One for each container and init container, sorted, with ":latest" filled in. */
    size_t n_images;
    const char **volume_images; /* The same for each image volume. */
    size_t n_volume_images;
    unsigned node_features; /* Those that it needs; see node_features.h. */
    const char **gates;
    size_t n_gates;
    struct pod_terms terms[TERM_ROLES];
    struct spread_constraints spread;
    const ExtendedRequestsShape *extended_requests; /* May be NULL; see extended_claim.h. */
    const char *queue;                              /* That it names itself, or NULL. Its gang's comes first. */
    bool needs_queue;                               /* It waits while that does not exist. */
    bool is_unpreemptable;                          /* Within the tree of queues. */
    const struct membership *membership;            /* NULL outside a gang. */
    const char *stray_gang_term; /* A label or annotation that only a gang can honour, on a pod in none. */
    const char *unsupported;     /* A field that Berth cannot honour, a limit that the pod exceeds, or NULL. */
    const char *alternative;     /* What to do instead; may be NULL. */
};

/* `exceeded_limit` is from pod_exceeded_limit(). */
const struct constraints *constraints_from_pod(const ObjectMeta *meta, const PodSpec *spec, const char *ns,
                                               const char *exceeded_limit, struct arena *scratch);

/* Some host port of the pod clashes with this one. */
bool constraints_use_port(const struct constraints *constraints, const struct host_port *port);
/* Some host port of one clashes with one of the other. */
bool constraints_share_a_port(const struct constraints *a, const struct constraints *b);

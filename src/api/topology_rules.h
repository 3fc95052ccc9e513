/* topology_rules.h: a pod's affinity to other pods, and its spread constraints. Keys are atoms. */
#pragma once
#include "api/pod_matcher.h"

enum term_role {
    TERM_ATTRACTS,
    TERM_REPELS,
    TERM_PREFERS,
    TERM_ROLES
};

struct pod_term {
    const struct pod_matcher *matcher;
    const char *topology_key;
    int32_t weight; /* Of a preferred term; negative for anti-affinity. */
};

struct pod_terms {
    struct pod_term *items;
    size_t count;
};

struct spread_constraint {
    const char *topology_key;
    const struct selector *selector;
    const char **match_label_keys;
    size_t n_match_label_keys;
    int32_t max_skew, min_domains;
    bool is_hard; /* DoNotSchedule */
    bool honours_affinity, honours_taints;
};

struct spread_constraints {
    struct spread_constraint *items;
    size_t count;
};

/* The results live in `arena`. Either affinity may be NULL; `ns` is the pod's namespace. */
void pod_terms_from_messages(const PodAffinity *affinity, const PodAffinity *anti_affinity, const char *ns,
                             struct pod_terms terms[TERM_ROLES], struct arena *arena);
struct spread_constraint spread_constraint_from_message(const TopologySpreadConstraint *message, struct arena *arena);

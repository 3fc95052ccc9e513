/* counts.h: how many matching pods each node holds, and whose affinity terms. The cache keeps both current, through
 * trials too, so that no decision walks the pods. Counting by node rather than by domain leaves nothing to repair
 * when a node's labels change. */
#pragma once
#include "api/topology_rules.h"
#include "cache/info.h"
#include "cache/node_counts.h"
#include "cache/selector_index.h"

struct cache;

/* The work of trying one selector on one set of labels, neither of which is likely to be in the CPU's cache. */
enum {
    WORK_SELECTOR_MATCH = 5
};

/* The counters in use, and the most recently used of the others. */
struct counters {
    struct map by_query;
    struct selector_index index;
    struct list by_use;
    size_t n_counts;               /* Over all counters. */
    struct node_counts difference; /* The last answer that was worked out from two counters. */
};

/* The placed pods that carry one affinity term. */
struct term_holders {
    const struct pod_matcher *matcher;
    const char *topology_key;
    int32_t weight;
    enum term_role role;
    struct node_counts counts;
    struct filing filing;
    int part_sign;              /* For a part of split terms, the sign of its counts; 0 for a term as it was written. */
    struct matcher_split split; /* Of a required anti-affinity term. */
    struct arena arena;
};

struct term_index {
    struct map holders;
    struct selector_index by_role[TERM_ROLES]; /* The terms that are not split. */
    struct selector_index split_terms, parts;
};

enum terminating_pods {
    TERMINATING_COUNT,
    TERMINATING_DO_NOT_COUNT
};

/* Whether the matcher applies in that namespace. */
bool cache_matcher_covers(const struct cache *cache, const struct pod_matcher *matcher, const char *ns);
bool cache_pod_matches(const struct cache *cache, const struct pod_matcher *matcher, const struct pod *pod);

/* The pods that all of the matchers match. Valid until the next call, or until the cache changes. */
const struct node_counts *cache_count_pods(struct cache *cache, const struct pod_matcher *const *matchers,
                                           size_t n_matchers, enum terminating_pods terminating);

/* Whether the pod has required affinity, and `other` matches all of its terms. */
bool cache_affinity_matches(const struct cache *cache, const struct pod *pod, const struct pod *other);
/* The placed pods that do. The pod must have such a term. */
const struct node_counts *cache_count_affinity_matches(struct cache *cache, const struct pod *pod,
                                                       struct arena *scratch);
/* Whether the pod's required affinity matches `removed`, and no pod that is still placed. */
bool cache_was_last_match(struct cache *cache, const struct pod *pod, const struct pod *removed, struct arena *scratch);

/* Visits the placed terms of that role that select the pod's labels. Their namespaces are not checked. */
void cache_visit_terms(struct cache *cache, enum term_role role, const struct pod *pod,
                       void (*visit)(void *context, const struct term_holders *holders), void *context);
/* For adding up counts: the same sums as from the terms of TERM_REPELS, in far fewer visits where many are split.
 * Some counts are negative. */
void cache_visit_objections(struct cache *cache, const struct pod *pod,
                            void (*visit)(void *context, const struct term_holders *holders), void *context);

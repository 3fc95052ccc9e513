/* signature.h: pod_signature() for the pods of one plan. Pods of a StatefulSet or an Indexed Job each have labels and
 * claims of their own, so it hashes what the rules in use make of those. */
#pragma once
#include "cache/cache.h"

/* The one label that a filter reads by its key, and not through a selector. */
#define LABEL_APP_GROUP "appgroup.diktyo.x-k8s.io"

/* What the pods that are compared bring themselves. A zeroed struct has nothing; it keeps references of its own. */
struct selectors_in_use {
    struct arena arena;
    struct selector_index index;
    struct map filings;     /* By selector. */
    struct map claim_users; /* How many of the pods name a claim, by its name_key(). */
};

void selectors_in_use_add(struct selectors_in_use *selectors, const struct pod *pod);
void selectors_in_use_free(struct selectors_in_use *selectors);

/* Equal for pods that the filters treat alike, as the cluster is now. The pod must have been added to `selectors`. */
uint64_t cache_pod_signature(struct cache *cache, const struct pod *pod, const struct selectors_in_use *selectors);

/* topology.h: the domains that a gang can be kept in. A key is that of a node label, or names a tier of HyperNodes, or
 * is several of those with commas between them, whose domains are the nodes that agree in all. */
#pragma once
#include "api/topology.h"
#include "cache/node_index.h"

struct cache;

/* What has been worked out from nodes and HyperNodes. It is empty until a gang asks. */
struct derived_topology {
    struct node_index combined;
    struct hyper_nodes *hyper_nodes; /* May be NULL. */
};

/* A struct topology as keys, which are atoms. */
struct levels {
    const char *required;               /* May be NULL. */
    const char *preferred[MOST_LEVELS]; /* Narrowest first. */
    size_t n_preferred;
};

struct levels cache_levels(struct cache *cache, struct topology topology, struct arena *arena);
/* NULL if the key is, or no node is in any domain of it. Borrowed until the turn ends. */
const struct label_key *cache_topology(struct cache *cache, const char *key);
/* The node's value for the key, or NULL. */
const char *cache_domain_value(struct cache *cache, const char *key, uint32_t slot);
/* The domain of the placed ones among those struct pod_info, or NULL. */
const struct domain *cache_domain_of_pods(struct cache *cache, const struct map *pods, const char *key);

/* Between attempts: forgets combined keys, if many have gathered. */
void cache_trim_topology(struct cache *cache);

/* Does a little towards bringing the tiers up to date, which keep their last state meanwhile. True once they are. */
bool cache_advance_tiers(struct cache *cache);
/* Why no HyperNode could meet that hard topology, or NULL. */
const char *cache_describe_missing_tier(const struct cache *cache, struct network_topology network,
                                        struct arena *arena);
/* Names a HyperNode that had to be left out, and says why; or is NULL. */
const char *cache_hyper_node_problem(const struct cache *cache);

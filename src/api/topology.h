/* topology.h: how close together some pods ask to be, and the HyperNodes that describe a network. */
#pragma once
#include "api/object.h"
#include "api/selector.h"

enum {
    MOST_LEVELS = 8
};

enum tier_mode {
    TIERS_UNUSED,
    TIERS_SOFT,
    TIERS_HARD
};

/* Volcano's networkTopology. */
struct network_topology {
    enum tier_mode mode;
    int32_t highest_tier;  /* INT32_MAX if it is not given. */
    const char *tier_name; /* An atom that stands in for it, or NULL. */
};

struct topology {
    const char *required, *preferred; /* Keys of node labels, with commas between them: atoms, or NULL. */
    struct network_topology network;
};

static inline bool topology_is_required(struct topology topology)
{
    return topology.required || topology.network.mode == TIERS_HARD;
}

static inline bool topology_is_given(struct topology topology)
{
    return topology.required || topology.preferred || topology.network.mode != TIERS_UNUSED;
}

uint64_t topology_hash(struct topology topology);
/* Where members disagree: what is hard, low or first by name counts. */
struct topology topology_merge(struct topology a, struct topology b);
/* Those of Volcano's annotations on a pod, or NULL. Sets *problem if they cannot be used. */
NetworkTopology *network_topology_from_annotations(const ObjectMeta *meta, char **problem, struct arena *scratch);
/* The message may be NULL. Sets *problem, which is static, if it cannot be used. */
struct network_topology network_topology_from_message(const NetworkTopology *message, const char **problem,
                                                      struct arena *arena);

/* It has one of the three, or selects nothing. */
struct hyper_member {
    bool is_node;               /* Or else a HyperNode. */
    const char *name, *pattern; /* Atoms. */
    const struct selector *labels;
};

struct hyper_node {
    struct object meta;
    int32_t tier;
    const char *tier_name; /* An atom, or NULL. */
    struct hyper_member *members;
    size_t n_members;
};

object_converter hyper_node_convert;

/* reserved_domains.h: a reservation covers its pod's anti-affinity and spread, which reach past its own node. Each of
 * the results is in the cycle's scratch, and has no words if it would be empty. */
#pragma once
#include "framework/cycle.h"

#define DOMAIN_RESERVED UNRESOLVABLE("node(s) were in a topology domain that is reserved for another pod")

/* The nodes where the pod would be in conflict with a reserved pod, by the anti-affinity of either. */
struct bitset nodes_reserved_by_affinity(struct cycle *cycle);
/* The nodes where the pod would add to the skew of a reserved pod, which would then evict it. */
struct bitset nodes_reserved_by_spread(struct cycle *cycle);
/* Whether the pod counts for any of the other's hard spread constraints. */
bool counts_for_spread_of(const struct pod *pod, const struct pod *other);

static inline bool is_reserved_in(struct bitset reserved, const struct node_info *node)
{
    return reserved.words && bitset_has(reserved, node->slot);
}

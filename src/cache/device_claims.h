/* device_claims.h: the ResourceClaims that a pod refers to. */
#pragma once
#include "api/device_claims.h"
#include "cache/cache.h"

/* NULL if it does not exist yet. */
const struct resource_claim *cache_find_resource_claim(const struct cache *cache, const struct pod *pod,
                                                       const struct claim_reference *reference);
/* Whether any of its claims is there, and has yet to be allocated. */
bool pod_needs_devices(const struct cache *cache, const struct pod *pod);

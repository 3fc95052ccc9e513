/* device_claims.h: the ResourceClaims that a pod refers to, and the classes that meet its extended resources. */
#pragma once
#include "api/device_claims.h"
#include "cache/cache.h"

/* NULL if it does not exist yet. */
const struct resource_claim *cache_find_resource_claim(const struct cache *cache, const struct pod *pod,
                                                       const struct claim_reference *reference);
/* The claims that a scheduler has made for its extended resources. */
const struct map *cache_find_extended_claims(const struct cache *cache, const struct pod *pod);
/* The class whose devices stand for the resource on nodes that do not offer it; NULL if there is none. */
const struct device_class *cache_class_for_resource(const struct cache *cache, const char *resource);
/* Whether it has claims, or requests a resource that a class meets. */
bool pod_may_use_devices(const struct cache *cache, const struct pod *pod);
/* The same, but of its claims only those count that are there and have yet to be allocated. */
bool pod_needs_devices(const struct cache *cache, const struct pod *pod);

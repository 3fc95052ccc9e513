#include "cache/device_claims.h"

const struct resource_claim *cache_find_resource_claim(const struct cache *cache, const struct pod *pod,
                                                       const struct claim_reference *reference)
{
    return reference->claim ? cache_find_object(cache, KIND_RESOURCE_CLAIM, pod->meta.ns, reference->claim) : NULL;
}

bool pod_needs_devices(const struct cache *cache, const struct pod *pod)
{
    for (size_t i = 0; pod->claims && i < pod->claims->count; i++) {
        const struct resource_claim *claim = cache_find_resource_claim(cache, pod, &pod->claims->items[i]);
        if (claim && !claim->allocation)
            return true;
    }
    return false;
}

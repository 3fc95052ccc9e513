#include "cache/device_claims.h"

#include "base/atom.h"
#include "base/text.h"

const struct resource_claim *cache_find_resource_claim(const struct cache *cache, const struct pod *pod,
                                                       const struct claim_reference *reference)
{
    return reference->claim ? cache_find_object(cache, KIND_RESOURCE_CLAIM, pod->meta.ns, reference->claim) : NULL;
}

const struct map *cache_find_extended_claims(const struct cache *cache, const struct pod *pod)
{
    return cache_find_group(cache, KIND_RESOURCE_CLAIM, hash_string(pod->meta.uid));
}

const struct device_class *cache_class_for_resource(const struct cache *cache, const char *resource)
{
    if (cache->objects[KIND_DEVICE_CLASS].count == 0)
        return NULL;
    if (string_starts_with(resource, RESOURCE_OF_CLASS))
        return cache_find_object(cache, KIND_DEVICE_CLASS, NULL, atom_find(resource + strlen(RESOURCE_OF_CLASS)));
    const struct device_class *newest = NULL;
    map_for_each (const struct device_class, class, cache_find_group(cache, KIND_DEVICE_CLASS, map_key(resource)))
        if (!newest || class->meta.created > newest->meta.created ||
            (class->meta.created == newest->meta.created && strcmp(class->meta.name, newest->meta.name) < 0))
            newest = class;
    return newest;
}

static bool requests_devices(const struct cache *cache, const struct pod *pod)
{
    for (size_t i = N_FIXED_REQUESTS; pod->constraints->extended_requests && i < pod->requests->count; i++)
        if (pod->requests->items[i].amount > 0 && cache_class_for_resource(cache, pod->requests->items[i].resource))
            return true;
    return false;
}

bool pod_may_use_devices(const struct cache *cache, const struct pod *pod)
{
    return pod->common->claims || requests_devices(cache, pod);
}

bool pod_needs_devices(const struct cache *cache, const struct pod *pod)
{
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++) {
        const struct resource_claim *claim = cache_find_resource_claim(cache, pod, &pod->common->claims->items[i]);
        if (claim && !claim->allocation)
            return true;
    }
    return requests_devices(cache, pod);
}

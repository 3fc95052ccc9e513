#include "plugins/volumes/claims.h"

const struct volume_claim *pod_claim(const struct cache *cache, const struct pod *pod, size_t index)
{
    return cache_find_object(cache, KIND_VOLUME_CLAIM, pod->meta.ns, pod->common->volumes->claims[index].name);
}

const struct volume *claim_volume(const struct cache *cache, const struct volume_claim *claim)
{
    return claim->volume_name ? cache_find_object(cache, KIND_VOLUME, NULL, claim->volume_name) : NULL;
}

const struct storage_class *claim_class(const struct cache *cache, const struct volume_claim *claim)
{
    return claim->terms.class_name ? cache_find_object(cache, KIND_STORAGE_CLASS, NULL, claim->terms.class_name) : NULL;
}

struct verdict claims_require_views(struct cycle *cycle)
{
    kind_set kinds = 0;
    for (size_t i = 0; i < pod_claim_count(cycle->pod); i++) {
        const struct volume_claim *claim = pod_claim(cycle->cache, cycle->pod, i);
        kinds |= KIND_BIT(KIND_VOLUME_CLAIM) | (claim ? KIND_BIT(KIND_VOLUME) : 0) |
                 (claim && !claim->volume_name && claim->terms.class_name ? KIND_BIT(KIND_STORAGE_CLASS) : 0);
    }
    return cycle_require(cycle, kinds);
}

struct verdict not_found(struct cycle *cycle, const char *resource, const char *name)
{
    return UNRESOLVABLE(arena_printf(cycle->scratch, "%s \"%s\" not found", resource, name));
}

bool change_touches_claims(const struct cache *cache, const struct pod *pod, const struct change *change)
{
    const struct object *object = change->after ? change->after : change->before;
    if (object->kind == KIND_VOLUME_CLAIM)
        return object->ns == pod->meta.ns && pod_volumes_use_claim(pod->common->volumes, object->name);
    for (size_t i = 0; i < pod_claim_count(pod); i++) {
        const struct volume_claim *claim = pod_claim(cache, pod, i);
        if (claim && object->name == (object->kind == KIND_VOLUME ? claim->volume_name : claim->terms.class_name))
            return true;
    }
    return false;
}

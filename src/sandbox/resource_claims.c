/* ResourceClaims: the scheduler's patches, and the claim controller. */
#include "api/from_document.h"
#include "cache/device_claims.h"
#include "sandbox/internal.h"

static const struct value *status_of(const struct value *patch)
{
    for (size_t i = 0; patch->type == VALUE_LIST && i < patch->count; i++)
        if (string_equals(member_text(patch->items[i], "path"), "/status"))
            return value_get(patch->items[i], "value");
    return value_get(patch, "status");
}

/* NULL if the patch adds no consumer and removes none. */
static const struct value *consumer_of(const struct value *status)
{
    const struct value *consumers = value_get(status, "reservedFor");
    return consumers && consumers->count > 0 ? consumers->items[0] : NULL;
}

int patch_resource_claim(struct sandbox *sandbox, const struct resource_claim *claim, const struct value *patch,
                         struct arena *scratch)
{
    struct error err;
    const struct value *status = status_of(patch), *consumer = consumer_of(status);
    const struct value *given = value_get(status, "allocation");
    const AllocationResult *allocation =
        given ? message_from_value(&allocation_result__descriptor, given, UNKNOWN_FIELDS_IGNORED, scratch, &err) : NULL;
    const char *uid = member_text(consumer, "uid");
    bool joins = uid && !value_get(consumer, "$patch");
    if ((given && !allocation) || (joins && !allocation && !claim->allocation))
        return REPLY_BAD_REQUEST;

    struct resource_claim *changed = joins                 ? resource_claim_joined(claim, allocation, uid)
                                     : status && !consumer ? resource_claim_deallocated(claim)
                                                           : resource_claim_left(claim, uid);
    if (!status)
        changed->has_finalizer = value_get(value_get(patch, "metadata"), "finalizers") != NULL;
    sandbox_store(sandbox, &changed->meta);
    return REPLY_OK;
}

struct resource_claim *claim_without_pod(const struct resource_claim *claim, const struct pod *pod)
{
    if (!claim || !claim_is_reserved_for(claim, pod->meta.uid))
        return NULL;
    if (claim->n_consumers > 1)
        return resource_claim_left(claim, pod->meta.uid);
    struct resource_claim *unused = resource_claim_deallocated(claim);
    unused->has_finalizer = false;
    return unused;
}

void sandbox_release_claims(struct sandbox *sandbox, const struct pod *pod)
{
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++) {
        struct resource_claim *left = claim_without_pod(
            cache_find_object(sandbox->cache, KIND_RESOURCE_CLAIM, pod->meta.ns, pod->common->claims->items[i].claim),
            pod);
        if (left)
            sandbox_store(sandbox, &left->meta);
    }
    cleanup_free void **owned = map_values(cache_find_extended_claims(sandbox->cache, pod));
    for (void **claim = owned; *claim; claim++)
        sandbox_remove(sandbox, *claim);
}

const char *sandbox_missing_template(const struct sandbox *sandbox, const struct pod *pod, struct arena *arena)
{
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++) {
        const char *name = pod->common->claims->items[i].claim ? NULL : pod->common->claims->items[i].template_name;
        if (!name || cache_find_object(sandbox->cache, KIND_CLAIM_TEMPLATE, pod->meta.ns, name))
            continue;
        const char *problem = scheduler_view_problem(sandbox->scheduler, KIND_CLAIM_TEMPLATE);
        return arena_printf(arena, "ResourceClaimTemplate %s/%s %s%s", pod->meta.ns, name,
                            problem ? "cannot be read: " : "does not exist", string_or(problem, ""));
    }
    return NULL;
}

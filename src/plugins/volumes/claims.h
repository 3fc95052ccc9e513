/* claims.h: what the four volume plugins share. */
#pragma once
#include "api/storage.h"
#include "cache/reservation_order.h"
#include "framework/cycle.h"

#define READS_CLAIMS (KIND_BIT(KIND_VOLUME_CLAIM) | KIND_BIT(KIND_VOLUME) | KIND_BIT(KIND_STORAGE_CLASS))

static inline size_t pod_claim_count(const struct pod *pod)
{
    return pod->common->volumes ? pod->common->volumes->n_claims : 0;
}

static inline bool pod_has_claims(const struct pod *pod)
{
    return pod_claim_count(pod) > 0;
}

static inline bool claim_is_for_many_nodes(const struct volume_claim *claim)
{
    return claim->terms.access_modes & (ACCESS_MANY_READERS | ACCESS_MANY_WRITERS);
}

/* Each is NULL if there is no such object. */
const struct volume_claim *pod_claim(const struct cache *cache, const struct pod *pod, size_t index);
const struct volume *claim_volume(const struct cache *cache, const struct volume_claim *claim);
const struct storage_class *claim_class(const struct cache *cache, const struct volume_claim *claim);

/* Rejects the pod unless its claims can be read, and the volumes or classes that they lead to. */
struct verdict claims_require_views(struct cycle *cycle);
/* A rejection in the words of a failed look-up. */
struct verdict not_found(struct cycle *cycle, const char *resource, const char *name);

/* Whether a change to a claim, a volume or a class is to one of the pod's claims, or to what one of them names. */
bool change_touches_claims(const struct cache *cache, const struct pod *pod, const struct change *change);

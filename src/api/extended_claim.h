/* extended_claim.h: the claim that stands for a pod's requests of extended resources, where a DeviceClass meets them.
 */
#pragma once
#include "api/device_claims.h"

/* NULL unless some container requests a resource that a class could meet. It points into `spec`. */
ExtendedRequestsShape *extended_requests_shape(const PodSpec *spec, struct arena *scratch);

/* The claim's requests, and which containers use each. A zeroed struct has none. */
struct extended_claim {
    DeviceClaim *devices;
    ExtendedClaimStatus *status;
    int64_t n_devices;
};

/* Add the resources in the order of their names. Past CLAIM_MOST_DEVICES it is incomplete, and of no use. False if no
 * container requests the resource. */
bool extended_claim_add(struct extended_claim *claim, const ExtendedRequestsShape *shape, const char *resource,
                        const char *class_name, struct arena *arena);
/* The ResourceClaim to create for the pod. `draw` chooses the end of its name. */
ResourceClaim *extended_claim_finish(struct extended_claim *claim, const struct object *pod, uint64_t draw,
                                     struct arena *arena);

/* device_claims.h: ResourceClaim, and a pod's references to claims. Strings are atoms, but for uids. */
#pragma once
#include "api/devices.h"

#define DEVICE_KINDS                                                                               \
    (KIND_BIT(KIND_RESOURCE_CLAIM) | KIND_BIT(KIND_RESOURCE_SLICE) | KIND_BIT(KIND_DEVICE_CLASS) | \
     KIND_BIT(KIND_DEVICE_TAINT_RULE))
#define ANNOTATION_EXTENDED_CLAIM "resource.kubernetes.io/extended-resource-claim"
#define CLAIM_FINALIZER "resource.kubernetes.io/delete-protection"

enum {
    CLAIM_MOST_DEVICES = 32,
    CLAIM_MOST_CONSUMERS = 256
};

/* An exact request, or one alternative of a request. */
struct device_ask {
    const char *name;    /* "request" or "request/alternative" */
    const char *request; /* "request" */
    const char *class_name;
    struct device_selectors selectors;
    int64_t count; /* Unless it takes all. */
    bool takes_all, is_admin;
    struct tolerations tolerations;
    DeviceToleration **toleration_messages; /* For its results. */
    size_t n_toleration_messages;
    struct named_quantities capacity;
    uint64_t capacity_hash;
};

/* The first of its asks that can be met. */
struct device_request {
    struct device_ask *asks;
    size_t n_asks;
};

/* The devices of the named requests or alternatives, or of all, must agree in an attribute, or all differ. */
struct device_constraint {
    const char *domain, *attribute;
    const char **names;
    size_t n_names;
    bool must_differ;
};

/* Interned, so the claims of one template share it. */
struct claim_terms {
    struct arena arena;
    struct device_request *requests;
    size_t n_requests;
    struct device_constraint *constraints;
    size_t n_constraints;
    const char *unsupported;    /* What it uses and Berth cannot honour, or NULL. */
    const DeviceClaim *message; /* For its config. */
};

struct allocated_device {
    const char *driver, *pool, *name;
    const char *request;              /* As in struct device_ask's `name`. */
    bool is_admin;                    /* It does not keep the device from others. */
    uint64_t share;                   /* A hash of its shareID; 0 if it has the whole device. */
    struct named_quantities consumed; /* By a share. */
};

struct allocation {
    struct allocated_device *devices;
    size_t n_devices;
    const struct node_selector *reach; /* NULL for every node. */
    int64_t time;                      /* Wall time; 0 if the server does not keep it. */
};

struct resource_claim {
    struct object meta;
    const struct claim_terms *terms;
    const struct allocation *allocation; /* NULL until it is allocated. */
    const char **consumers;              /* Their uids. */
    size_t n_consumers;
    const char *controller_uid; /* NULL if it has none. */
    bool has_finalizer;
    bool is_for_extended_resources; /* A scheduler made it for the pod that controls it. */
    bool awaits_binding;            /* A driver has yet to report some binding condition. */
    const char *binding_failure;    /* What a driver has reported instead, or NULL. */
};

struct claim_reference {
    const char *entry;
    const char *claim; /* NULL until it has been made from its template. */
    bool is_from_template;
    const char *template_name;
};

/* Interned: release it with pool_unref(). Entries that turned out to need no claim are left out. */
struct pod_claims {
    struct arena arena;
    struct claim_reference *items;
    size_t count;
    uint64_t likeness; /* Equal for pods that name the same templates and claims. */
};

object_converter resource_claim_convert;
/* Files a claim for extended resources under the hash of its pod's uid, and any other nowhere. */
object_grouper resource_claim_group;
/* NULL if the pod has none. */
const struct pod_claims *pod_claims_from_pod(const PodSpec *spec, const PodStatus *status, struct arena *scratch);

/* It lives in `arena`. NULL gives NULL. */
const struct allocation *allocation_from_message(const AllocationResult *message, struct arena *arena);
bool allocations_equal(const struct allocation *a, const struct allocation *b);
bool claim_is_reserved_for(const struct resource_claim *claim, const char *uid);
/* For a simulation: the claim as the API server would have it after a change. The caller owns the result. The first
 * keeps the allocation that it has, if any, and takes its devices to be ready. The second accepts NULL for `uid`, and
 * then changes nothing. */
struct resource_claim *resource_claim_joined(const struct resource_claim *claim, const AllocationResult *allocation,
                                             const char *uid);
struct resource_claim *resource_claim_left(const struct resource_claim *claim, const char *uid);
struct resource_claim *resource_claim_deallocated(const struct resource_claim *claim);

static inline uint64_t pod_claims_likeness(const struct pod_claims *claims)
{
    return claims ? claims->likeness : 0;
}

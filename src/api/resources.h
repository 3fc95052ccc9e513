/* resources.h: what a pod requests and a node offers. Amounts are millicores for cpu and whole units for the rest,
 * and are never negative. Both structs are interned: release them with pool_unref(). */
#pragma once
#include "api/quantity.h"

#define RESOURCE_CPU "cpu"
#define RESOURCE_MEMORY "memory"
#define RESOURCE_EPHEMERAL "ephemeral-storage"
#define RESOURCE_PODS "pods"
/* With the name of any DeviceClass after it. */
#define RESOURCE_OF_CLASS "deviceclass.resource.kubernetes.io/"

/* A request too large to represent. No node offers this much, so it fits nowhere. */
#define AMOUNT_TOO_LARGE INT64_MAX

struct request {
    const char *resource; /* An atom. */
    int64_t amount;       /* What the pod is charged. */
    /* kube-scheduler's scores count containers without cpu or memory requests as 100m and 200 MiB: */
    int64_t scored_when_placed;   /* once the pod is on a node; */
    int64_t scored_when_incoming; /* while it is being placed, when pod-level requests are overlooked. */
};

enum {
    REQUEST_CPU,
    REQUEST_MEMORY,
    N_FIXED_REQUESTS
};

struct requests {
    size_t count;
    /* From 1.37 a pod that is being resized holds the largest of three totals, and not the total of each container's
     * largest amount. NULL where that comes to the same. */
    const struct requests *by_totals;
    struct request items[]; /* cpu, memory, then any others by name. */
};

struct amount {
    const char *resource; /* An atom. */
    int64_t amount;
};

struct allocatable {
    size_t count;
    struct amount items[]; /* By name. */
};

/* A resource list as it was written, zeros included, by name. It is not interned. */
struct amounts {
    struct amount *items;
    size_t count;
};

const struct requests *requests_from_pod(const PodSpec *spec, const PodStatus *status, struct arena *scratch);
/* Those of an imagined pod that asks for exactly that. */
const struct requests *requests_from_amounts(struct amounts amounts, struct arena *scratch);
/* NULL if the pod does not name that resource, which is an atom. */
const struct request *requests_find(const struct requests *requests, const char *resource);
/* 0 if the pod does not name it. */
int64_t requests_amount(const struct requests *requests, const char *resource);

const struct allocatable *allocatable_from_node(const NodeStatus *status, struct arena *scratch);
int64_t allocatable_amount(const struct allocatable *allocatable, const char *resource);

struct amounts amounts_from_entries(QuantityEntry *const *entries, size_t count, struct arena *arena);
/* NULL if it does not name that resource, which is an atom. The amounts must be sorted. */
const struct amount *amounts_find(struct amounts amounts, const char *resource);
bool amounts_equal(struct amounts a, struct amounts b);

/* Extended resources are those of other vendors; scalar ones also include huge pages and Kubernetes' own. */
bool resource_is_extended(const char *name);
bool resource_is_scalar(const char *name);
/* Whether requests for it count: cpu, memory, ephemeral storage and the scalar ones. */
bool resource_is_tracked(const char *name);
/* Whether a DeviceClass could meet it. */
bool resource_may_be_devices(const char *name);
/* The order of a pod's requests: cpu, memory, then the others by name. */
int resource_compare(const char *a, const char *b);

/* Rounds up. */
int64_t amount_from_quantity(const char *resource, quantity_t quantity);
/* For people: "1.4", "512Mi", "3". The amount is exact if `exact`, and is otherwise cut to a few digits. */
const char *amount_describe(const char *resource, int64_t amount, bool exact, struct arena *arena);

/* device_rig.h: devices and claims on the rig, with a record of what the sandbox makes of a claim's patches. */
#pragma once
#include "core/rig.h"

struct stored_claim {
    const char *name, *metadata, *devices;
    const char *allocation; /* JSON, or NULL. */
    const char *reports;    /* The inside of status.devices, or NULL. */
    const char *consumers[4];
    const char *owner, *ns, *created; /* If the scheduler created it: for which pod, and the request's body. */
    bool has_finalizer;
    unsigned version;
};

struct device_rig {
    struct rig *rig;
    struct stored_claim claims[64];
    size_t n_claims;
    struct text steps;      /* A word for each write that took effect. */
    const char *pod_status; /* The last patch of a pod's extendedResourceClaimStatus. */
    bool awaits_drivers;    /* If false, a device is ready as soon as it is allocated. */
};

/* It has the class `gpu`, which selects the driver d.example. */
struct device_rig device_rig_create(const char *profile);
void device_rig_destroy(struct device_rig *rig);
#define cleanup_device_rig cleanup(device_rig_destroy)

/* A node with a pool of its own name. Each letter is a device, gpu0 and up, with that `model`; a digit after it is its
 * `bus`. */
void put_gpu_node(struct device_rig *rig, const char *name, const char *devices, const char *labels);
/* A slice of d.example, and the only one of a pool of its own name. `more` is the rest of its spec. */
void put_pool(struct device_rig *rig, const char *name, const char *more);
/* `devices` is the inside of spec.devices. */
struct stored_claim *put_claim(struct device_rig *rig, const char *name, const char *devices);
void show_claim(struct device_rig *rig, struct stored_claim *claim);
/* As another scheduler would, or the controller. `device` may be NULL. */
void allocate_claim(struct device_rig *rig, struct stored_claim *claim, const char *node, const char *device,
                    const char *consumer);
/* The same with any results, for every node. */
struct stored_claim *put_allocated_claim(struct device_rig *rig, const char *name, const char *results);
/* A pod with a claim of its own name, from a template. */
struct stored_pod *put_device_pod(struct device_rig *rig, const char *name, const char *devices, const char *metadata,
                                  const char *spec);
/* Or the last that was created for the pod of that name. */
struct stored_claim *claim_named(struct device_rig *rig, const char *name);

/* Has the sandbox carry out a claim's patch, and returns its status. */
int apply_claim_patch(struct device_rig *rig, const struct action *action);
/* For a claim that the sandbox is about to create. settle_until() does this by itself. */
void note_creation(struct device_rig *rig, const struct action *action);
/* For a patch that lands after it has been answered. */
struct action copy_of_patch(struct device_rig *rig, const struct action *action);
/* Like rig_settle(), but stops before a "Binding", or a patch that holds the text, unless that is NULL. */
void settle_until(struct device_rig *rig, const char *text);
void pass_time(struct device_rig *rig, int64_t duration);

/* "request=device ...", or "" if it is not allocated. */
const char *claim_devices(struct device_rig *rig, const char *name);

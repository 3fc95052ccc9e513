/* pod_volumes.h: the volumes of a pod that bear on its place: claims, and disks named inline. Strings are atoms. */
#pragma once
#include "api/schema.h"

#define DRIVER_PORTWORX "pxd.portworx.com"

/* What counts against a node's limit for one CSI driver. `driver` is NULL if it counts against none. */
struct attachable {
    const char *driver, *handle;
    bool is_in_tree; /* It is that driver's only by CSI migration. */
};

enum disk_type {
    DISK_FREELY_SHARED,
    DISK_AWS,
    DISK_GCE,
    DISK_ISCSI,
    DISK_RBD
};

struct disk {
    enum disk_type type;
    const char *id;
    bool read_only;
    const char **monitors; /* Of an RBD image. */
    size_t n_monitors;
    struct attachable attachable;
};

/* A pod's use of a disk that only readers can share. An RBD image has one for each monitor. */
struct disk_use {
    const char *id, *monitor;
    enum disk_type type;
    bool read_only;
};

struct claim_use {
    const char *name;
    bool is_ephemeral;
};

/* Interned: release it with pool_unref(). */
struct pod_volumes {
    struct arena arena;
    struct claim_use *claims;
    size_t n_claims;
    struct disk *disks;
    size_t n_disks;
    /* For look-ups, both in the order of the atoms' addresses. */
    const char **claim_names;
    struct disk_use *disk_uses; /* Without repeats. */
    size_t n_disk_uses;
};

/* NULL if the pod has none. */
const struct pod_volumes *pod_volumes_from_spec(const PodSpec *spec, const char *pod_name, struct arena *scratch);

/* Of a cloud disk that a pod or a PersistentVolume names in the way that predates CSI. */
struct attachable attachable_in_tree(const VolumeSource *source, struct arena *arena);
/* The CSI driver that has replaced an in-tree provisioner; NULL for any other. */
const char *migrated_provisioner(const char *provisioner);

/* These accept NULL. */
bool pod_volumes_clash(const struct pod_volumes *a, const struct pod_volumes *b);
bool pod_volumes_use_claim(const struct pod_volumes *volumes, const char *name);
bool pod_volumes_share_a_claim(const struct pod_volumes *a, const struct pod_volumes *b);

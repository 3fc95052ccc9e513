/* storage.h: claims, volumes, their classes, and what CSI drivers report. Strings are atoms, and NULL if empty. */
#pragma once
#include "api/node_rules.h"
#include "api/object.h"
#include "api/pod_volumes.h"

#define ANNOTATION_SELECTED_NODE "volume.kubernetes.io/selected-node"

enum {
    ACCESS_ONE_NODE = 1,
    ACCESS_MANY_READERS = 2,
    ACCESS_MANY_WRITERS = 4,
    ACCESS_ONE_POD = 8,
    ACCESS_UNKNOWN = 16
};

/* What a claim asks for, or a volume offers. */
struct storage_terms {
    const char *class_name, *attributes_class;
    int64_t bytes;
    unsigned access_modes;
    bool is_block;
};

struct volume_claim {
    struct object meta;
    struct storage_terms terms;
    const struct selector *selector; /* NULL admits every volume. */
    const char *volume_name, *selected_node, *controller_uid;
    bool is_bound, is_lost;
};

struct volume {
    struct object meta;
    struct storage_terms terms;
    const struct node_selector *affinity; /* NULL admits every node. */
    struct attachable attachable;
    const char *claim_ns, *claim_name, *claim_uid; /* Its claimRef. */
    bool is_available;
};

struct storage_class {
    struct object meta;
    const char *provisioner;                /* NULL if it provisions nothing. */
    const char *migrated_driver;            /* If the provisioner is an in-tree one. */
    const struct node_selector *topologies; /* NULL admits every node. */
    bool waits_for_consumer;
    bool is_default;
};

struct csi_node {
    struct object meta;
    struct volume_limit {
        const char *driver;
        int64_t count;
    } * limits;
    size_t n_limits;
    const char **drivers; /* All that are installed, with a limit or without. */
    size_t n_drivers;
    bool migrates_portworx; /* The other in-tree plugins are migrated everywhere. */
};

struct csi_driver {
    struct object meta;
    bool reports_capacity;
    bool must_be_installed; /* On a node, before a pod with its volumes may go there. */
};

struct storage_capacity {
    struct object meta;
    const char *class_name;
    const struct selector *nodes; /* NULL selects none. */
    int64_t largest_volume;       /* -1 if unknown. */
    int64_t total;                /* INT64_MAX if unknown. */
};

struct volume_attachment {
    struct object meta;
    const char *attacher, *volume_name, *node_name;
};

object_converter volume_claim_convert, volume_convert, storage_class_convert, csi_node_convert, csi_driver_convert,
    storage_capacity_convert, volume_attachment_convert;

/* Volumes are grouped under the claim that they name, or else under their class; capacities under their class;
 * attachments under their node. */
object_grouper volume_group, storage_capacity_group, volume_attachment_group;

static inline bool volume_names_claim(const struct volume *volume, const struct volume_claim *claim)
{
    return volume->claim_name == claim->meta.name && volume->claim_ns == claim->meta.ns &&
           (!volume->claim_uid || string_equals(volume->claim_uid, claim->meta.uid));
}

/* Whether the claim may be bound to it, wherever the pod runs. */
bool volume_could_serve(const struct volume *volume, const struct volume_claim *claim);

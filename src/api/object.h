/* object.h: the kinds of object that Berth mirrors, and what their compact structs have in common.
 * An object is counted, and never changes once it is shared: an update is a new object. */
#pragma once
#include "api/labels.h"
#include "base/hash.h"
#include "document/document.h"

enum kind {
    KIND_POD,
    KIND_NODE,
    KIND_PRIORITY_CLASS,
    KIND_NAMESPACE,
    KIND_SERVICE,
    KIND_REPLICATION_CONTROLLER,
    KIND_REPLICA_SET,
    KIND_STATEFUL_SET,
    KIND_DAEMON_SET,
    KIND_DISRUPTION_BUDGET,
    KIND_VOLUME_CLAIM,
    KIND_VOLUME,
    KIND_STORAGE_CLASS,
    KIND_CSI_NODE,
    KIND_CSI_DRIVER,
    KIND_STORAGE_CAPACITY,
    KIND_VOLUME_ATTACHMENT,
    KIND_LIMIT_RANGE,
    KIND_RUNTIME_CLASS,
    KIND_POD_GROUP,
    KIND_ELASTIC_QUOTA,
    KIND_DEVICE_CLASS,
    KIND_RESOURCE_SLICE,
    KIND_RESOURCE_CLAIM,
    KIND_CLAIM_TEMPLATE,
    KIND_DEVICE_TAINT_RULE,
    KIND_NATIVE_POD_GROUP, /* Kubernetes' own, whereas KIND_POD_GROUP is scheduler-plugins'. */
    KIND_NATIVE_WORKLOAD,
    KIND_LEADER_WORKER_SET,
    KIND_VOLCANO_POD_GROUP,
    KIND_QUEUE, /* Volcano's. */
    KIND_HYPER_NODE,
    KIND_JOB,               /* It is read only once a pod of a Job exists. */
    KIND_FINISHED_MEMBER,   /* Finished pods of PodGroups. It is read only once a PodGroup exists. */
    KIND_FINISHED_BY_LABEL, /* Those of gangs that labels define. It is read only once such a gang exists. */
    KIND_FINISHED_OTHER,    /* Those of other gangs, which no selector picks out. Its watch shows all three kinds. */
    KIND_COUNT,
};

typedef uint64_t kind_set;
#define KIND_BIT(kind) ((kind_set)1 << (kind))
_Static_assert(KIND_COUNT <= 64, "a kind_set has a bit for each kind");

/* The first member of each kind's struct. */
struct object {
    uint8_t kind;
    bool deleting;
    uint8_t api_version; /* Which of its kind's versions the server sent it in. */
    uint32_t refs;
    const char *ns;   /* An atom; NULL for kinds without namespaces. */
    const char *name; /* An atom, except in a pod. */
    const char *uid;
    const char *version; /* resourceVersion; "" in an object from a file. */
    const struct labels *labels;
    int64_t created; /* Wall time. */
};

/* Fills in the rest of a zeroed struct. What it keeps, it puts in `arena`, which the object owns. */
typedef void object_converter(struct object *object, const void *message, struct arena *arena, struct arena *scratch);
/* The name_key() under which the cache files the object, beside its own name; 0 for none. */
typedef uint64_t object_grouper(const struct object *object);

/* A map key for two atoms, either of which may be NULL. */
static inline uint64_t name_key(const char *ns, const char *name)
{
    return hash_combine(map_key(ns), map_key(name));
}

/* The struct of a kind that no decision reads, and that only fills in pods that have not been created. */
struct verbatim_object {
    struct object meta;
    const void *message;
};

object_converter verbatim_convert;

struct kind_info {
    const char *name;        /* "PriorityClass" */
    const char *group;       /* "scheduling.k8s.io", or "" for the core group */
    const char *resource;    /* "priorityclasses" */
    const char *versions[4]; /* Of its API, newest first; NULL ends them. One message reads them all. */
    bool namespaced;
    bool is_json;            /* It is not read as protobuf. */
    bool is_custom;          /* A custom resource, which many clusters lack. */
    bool is_optional;        /* Many clusters do not serve it, which troubles only the pods that need it. */
    bool is_empty_if_absent; /* An optional kind that no pod needs. */
    bool is_dispensable;     /* Without leave to read it, decisions are less good, but no pod is refused. */
    const char *field_selector, *label_selector; /* They narrow lists and watches; may be NULL. */
    const char *alias;                           /* In logs and metrics, if another kind has the same resource. */
    const ProtobufCMessageDescriptor *message;
    size_t size; /* Of the compact struct. */
    object_converter *convert;
    object_grouper *group_of; /* May be NULL. */
};

const struct kind_info *kind_info(enum kind kind);
/* Its alias, or else its resource. */
const char *kind_title(enum kind kind);
/* Says that the API server does not serve it. The caller frees the result. */
char *kind_describe_absence(enum kind kind);

/* The caller owns the result. NULL on error. `scratch` is left holding garbage, and may be reset at once. */
struct object *object_from_message(enum kind kind, const void *message, struct arena *scratch, struct error *err);
struct object *object_from_protobuf(enum kind kind, const void *bytes, size_t size, struct arena *scratch,
                                    struct error *err);
struct object *object_from_value(enum kind kind, const struct value *value, struct arena *scratch, struct error *err);

/* Of any kind but Pod: what lives as long as the object. For completing one that is not shared yet. */
struct arena *object_arena(struct object *object);

/* Both let NULL pass. They take any kind's struct. */
void *object_ref(const void *object);
void object_unref(const void *object);

/* "/api/v1/namespaces/NS/pods/NAME", escaped, which the caller frees. With NULL for `name` it is the collection, and
 * with NULL for `ns` too, that of all namespaces. */
char *object_path(enum kind kind, const char *ns, const char *name);
/* The same in another of the kind's versions than the newest. */
char *object_path_in(enum kind kind, unsigned api_version, const char *ns, const char *name);

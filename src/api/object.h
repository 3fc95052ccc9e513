/* object.h: the kinds of object that Berth mirrors, and what their compact structs have in common.
 * An object is counted, and never changes once it is shared: an update is a new object. */
#pragma once
#include "api/labels.h"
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
    KIND_DISRUPTION_BUDGET,
    KIND_COUNT,
};

#define KIND_BIT(kind) (UINT32_C(1) << (kind))

/* The first member of each kind's struct. */
struct object {
    uint8_t kind;
    bool deleting;
    uint32_t refs;
    const char *ns;   /* An atom; NULL for kinds without namespaces. */
    const char *name; /* An atom, except in a pod. */
    const char *uid;
    const char *version; /* resourceVersion; "" in an object from a file. */
    const struct labels *labels;
    int64_t created; /* Wall time. */
};

struct kind_info {
    const char *name;     /* "PriorityClass" */
    const char *group;    /* "scheduling.k8s.io", or "" for the core group */
    const char *version;  /* "v1" */
    const char *resource; /* "priorityclasses" */
    bool namespaced;
    const char *field_selector; /* Narrows lists and watches; may be NULL. */
    const ProtobufCMessageDescriptor *message;
    size_t size; /* Of the compact struct. */
    /* Fills in the rest of a zeroed struct. What it keeps, it puts in `arena`, which the object owns. */
    void (*convert)(struct object *object, const void *message, struct arena *arena, struct arena *scratch);
};

const struct kind_info *kind_info(enum kind kind);

/* The caller owns the result. NULL on error. `scratch` is left holding garbage, and may be reset at once. */
struct object *object_from_message(enum kind kind, const void *message, struct arena *scratch, struct error *err);
struct object *object_from_protobuf(enum kind kind, const void *bytes, size_t size, struct arena *scratch,
                                    struct error *err);
struct object *object_from_value(enum kind kind, const struct value *value, struct arena *scratch, struct error *err);

/* Both let NULL pass. They take any kind's struct. */
void *object_ref(const void *object);
void object_unref(const void *object);

/* "/api/v1/namespaces/NS/pods/NAME", escaped, which the caller frees. With NULL for `name` it is the collection, and
 * with NULL for `ns` too, that of all namespaces. */
char *object_path(enum kind kind, const char *ns, const char *name);

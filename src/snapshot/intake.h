/* intake.h: what the files that read and complete manifests share. */
#pragma once
#include "snapshot/manifests.h"

#define TEMPLATE_HASH "pod-template-hash"

/* New pods queue behind those of a dump, in the order of the input. */
#define FAR_FUTURE (INT64_C(1) << 60)

/* The pod must have metadata with a namespace, and a spec. */
void admit_pod(struct manifests *manifests, Pod *pod, struct arena *arena);
void admit_node(Node *node, struct arena *arena);

/* Puts a new claim into `made`, with the default class; and bound, if it would be at once. */
void admit_claim(struct manifests *manifests, const PersistentVolumeClaim *message, struct snapshot *made);

/* Adds the labels that only `stored` has. */
void reapply_labels(ObjectMeta *given, const struct object *stored, struct arena *arena);
/* Takes over `given`, a new object other than a pod, and puts it in the place of `stored`. */
void reapply(struct snapshot *snapshot, struct object *given, const struct object *stored,
             const struct value *manifest);

/* `amounts` is a map of numbers or quantities, or NULL. */
int refuse_negative_members(const struct value *amounts, struct error *err);
/* What the API server would refuse in an object of resource.k8s.io, and in a pod's `resourceClaims`. */
int check_device_object(enum kind kind, const struct value *object, struct error *err);
int check_claim_references(const struct value *pod_spec, struct error *err);

/* Makes the claims that the pod's templates call for and its status lacks, puts them into `made`, and notes them in the
 * status. The pod must have metadata with a name and a namespace, and a spec. */
void admit_device_claims(const struct snapshot *snapshot, Pod *pod, struct snapshot *made, struct arena *arena);

/* The message must have a name. */
void snapshot_put_message(struct snapshot *snapshot, enum kind kind, const void *message);
/* Logs a warning unless the same one has been logged. */
void manifests_warn(struct manifests *manifests, const char *message, const char *detail);
/* A key of `recipes_by_name`. */
uint64_t recipe_key(const char *kind, const char *ns, const char *name);
/* A document_visitor's `visit`, whose context is the manifests. */
int manifests_visit(void *context, const struct value *value, const struct value *list, struct error *err);

void set_pod_as_owner(ObjectMeta *meta, const ObjectMeta *pod, struct arena *arena);
const char *recipe_pod_name(const struct recipe *recipe, int64_t number, struct arena *arena);
bool manifests_name_is_taken(const struct manifests *manifests, const struct recipe *recipe, const char *name);

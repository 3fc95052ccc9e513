/* intake.h: what the files that read and complete manifests share. */
#pragma once
#include "snapshot/manifests.h"

#define TEMPLATE_HASH "pod-template-hash"
#define ROLLOUT_TEMPLATE_HASH "rollouts-pod-template-hash"

/* New pods queue behind those of a dump, in the order of the input. */
#define FAR_FUTURE (INT64_C(1) << 60)

/* The pod must have metadata with a namespace, and a spec. */
void admit_pod(struct manifests *manifests, Pod *pod, struct arena *arena);
/* The part of that which fills in requests and limits. */
void admit_resources(const struct snapshot *snapshot, Pod *pod, struct arena *arena);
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

/* Takes a workload from the cluster after the files have been read, as if it had come before them. */
int manifests_add_stored_workload(struct manifests *manifests, const struct value *value, struct error *err);

struct autoscaler {
    struct object_name self;
    const char *target_kind, *target_name;
    int64_t least, most;
    bool is_stored;
    bool starts_from_zero; /* A HorizontalPodAutoscaler leaves a workload without replicas alone. */
};

bool is_autoscaler(const char *api_version, const char *kind);
int autoscaler_read(struct manifests *manifests, const char *kind, const ObjectMeta *meta, const struct value *object,
                    struct error *err);
int64_t recipe_replicas(const struct manifests *manifests, const struct recipe *recipe, const WorkloadSpec *spec);

/* `ref` may be NULL. */
int workload_ref_read(struct manifests *manifests, const struct value *ref, struct recipe *recipe, struct error *err);
/* Gives each Rollout with a workloadRef its template, or else moves it from the recipes to `unjudged`. */
void manifests_resolve_workload_refs(struct manifests *manifests);

void recipe_note_immutable_fields(struct recipe *recipe, const struct value *object);
/* Fails on a manifest that the API server would refuse, and sets the `refusal` of those whose pods it would. */
int manifests_find_refusals(struct manifests *manifests, struct error *err);

/* Whether only `helm test` creates it. */
bool is_helm_test(const struct value *object);
/* For an object that is passed over. */
void note_if_unjudged(struct manifests *manifests, const char *api_version, const char *kind,
                      const struct value *object);

/* May return NULL. */
struct recipe *manifests_find_recipe(const struct manifests *manifests, const char *kind, const char *ns,
                                     const char *name);
/* Whether manifests_plan_updates() sees to its existing pods. */
bool recipe_updates_pods(const struct manifests *manifests, const struct recipe *recipe);
void recipe_pack(struct recipe *recipe, const Workload *workload, struct arena *arena);
/* Its template, with the recipe's name and namespace. */
Pod *recipe_template(const struct recipe *recipe, struct arena *arena);

void set_pod_as_owner(ObjectMeta *meta, const ObjectMeta *pod, struct arena *arena);
const char *recipe_pod_name(const struct recipe *recipe, int64_t number, struct arena *arena);
bool manifests_name_is_taken(const struct manifests *manifests, const struct recipe *recipe, const char *name);

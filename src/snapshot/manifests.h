/* manifests.h: files into a snapshot. Objects with a uid come from a cluster, and are taken as they are. The others get
 * what the API server and the controllers would do to them, once all the input has been read. */
#pragma once
#include "snapshot/limits.h"
#include "snapshot/updates.h"

struct object_name {
    const char *kind, *ns, *name;
};

enum immutable_field {
    IMMUTABLE_SELECTOR,
    IMMUTABLE_CLAIM_TEMPLATES,
    IMMUTABLE_TEMPLATE,
    IMMUTABLE_FIELDS
};

/* A Pod that has yet to be created, or a kind that makes pods. */
struct recipe {
    enum owner_kind kind;  /* OWNER_NONE for a Pod. A Deployment counts as its ReplicaSet. */
    const char *kind_name; /* "Deployment" */
    bool is_deployment;    /* Or a Rollout of Argo's. */
    bool has_controller;
    bool avoids_ordinals; /* A StatefulSet has the same name, and needs NAME-0 for itself. */
    const char *revision; /* Of a Deployment that has pods already. */
    const char *place;    /* "FILE:LINE" */
    const char *ns, *name;
    const void *packed; /* A Workload. */
    size_t size;
    int64_t unstated_replicas; /* What it has if its spec does not say. */

    bool is_stored;        /* It has a uid. */
    struct recipe *stored; /* The version that this manifest is applied to; may be NULL. */
    bool has_whole_template;
    uint64_t template_hash;
    uint64_t immutable_hashes[IMMUTABLE_FIELDS]; /* 0 for a field that it lacks or may change. */
    struct object_name source;                   /* Of a Rollout's template, if it has a workloadRef. */
    const char *refusal;                         /* Why the API server takes none of its pods; may be NULL. */
    struct update_strategy strategy;
    struct rollout *rollout; /* Which its new pods join; may be NULL. */

    const struct requests *limits; /* Of one pod. These two are for resource_quotas.h, where there is a quota. */
    unsigned unstated_resources;
};

struct skipped_kind {
    const char *name;
    size_t count;
};

/* What comes of a misspelt kind or field, or of a change that the API server would refuse. */
enum validation {
    VALIDATION_STRICT,
    VALIDATION_WARN,
    VALIDATION_IGNORE
};

/* Set the first three members, and zero the rest. */
struct manifests {
    struct snapshot *snapshot;
    const char *ns;                        /* For objects that name none. */
    void (*on_progress)(size_t n_objects); /* May be NULL. */

    bool keeps_pods_as_recipes;     /* Those with a uid too. */
    struct pod_visitor stored_pods; /* Sees each pod that has a uid, in full. May be zeroed. */
    struct arena arena;
    VEC(struct recipe) recipes;
    struct map recipes_by_name;                /* Index + 1. */
    VEC(const PersistentVolumeClaim *) claims; /* Those that have yet to be created. */
    size_t n_free_volumes;                     /* No fewer than new claims could still take. */
    VEC(struct skipped_kind) skipped;
    struct map warned; /* Of what has been said once. */
    enum validation validation;
    struct map known_fields; /* For spelling.h. */
    size_t n_read;
    int64_t n_made; /* Pods, which queue in this order. */

    bool moves_pods;                  /* So ResourceQuotas are read. */
    bool applies;                     /* Manifests replace and delete pods, and ResourceQuotas are read. */
    VEC(struct rollout *) rollouts;   /* For whoever runs the scheduler to carry out. */
    struct map outgoing;              /* A set of the pods that those are to delete. */
    bool has_refusals;                /* Some recipe has one. */
    pod_vec deleted;                  /* References to the pods that went at once. */
    struct map autoscalers;           /* By the recipe_key() of the target. */
    struct map resource_quotas;       /* By the hash of the namespace. */
    size_t n_quota_lines;             /* Of them all. */
    VEC(struct object_name) unjudged; /* Passed over, though they may make pods. */

    bool reads_run_times; /* These three are for run_times.h. */
    struct map run_times; /* By recipe_key(). */
    int64_t n_later_pods;
};

void manifests_free(struct manifests *manifests);

/* A file; the .yaml, .yml and .json files in a folder and below; or "-" for standard input. */
int manifests_read(struct manifests *manifests, const char *path, struct error *err);
/* Completes what was read. Call it once all the input is in, and before those below. */
void manifests_settle(struct manifests *manifests);
/* Creates the pods that the recipes call for and the snapshot lacks, other than those of DaemonSets. It creates none
 * if they, the DaemonSets' pods and their claims would pass a limit. */
int manifests_expand(struct manifests *manifests, struct error *err);
/* Creates only the pods of that pod's gang, if it has one. */
int manifests_expand_gang(struct manifests *manifests, const Pod *member, struct error *err);

/* Completes `unjudged`, and warns of each. */
void manifests_name_unjudged(struct manifests *manifests);
/* That of the pod's workload, or its own; NULL if there is none. */
const struct recipe *manifests_recipe_of(const struct manifests *manifests, const struct pod *pod);
/* The stored workload that the pod was made from; NULL if there is none. */
const struct recipe *manifests_stored_recipe_of(const struct manifests *manifests, const struct pod *pod);
/* Whether it was made here, and is not one that the cluster has. */
bool pod_is_new(const struct pod *pod);

/* The name of the pod's Deployment or Rollout, which the caller frees; NULL if it has none. */
char *deployment_of(const struct pod *pod);
/* Which of the two it would be. */
const char *deployment_kind_of(const struct pod *pod);

Workload *recipe_unpack(const struct recipe *recipe, struct arena *arena);
/* What one pod of the recipe adds, with its claims. */
struct snapshot_size recipe_pod_size(const struct recipe *recipe);

enum {
    ORIGINAL = -1
};

/* One more pod of the recipe, as the API server would store it. It takes the first free number from *number on, and
 * advances that; with ORIGINAL, it has the recipe's own name. What it depends on, such as its claims, goes into `made`,
 * which may be the manifests' own snapshot. */
Pod *manifests_make_pod(struct manifests *manifests, const struct recipe *recipe, int64_t *number,
                        struct snapshot *made, struct arena *arena);

/* "3 ConfigMap, 1 Secret"; empty if nothing was passed over. */
void manifests_describe_skipped(const struct manifests *manifests, struct text *out);

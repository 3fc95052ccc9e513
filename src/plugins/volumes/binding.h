/* binding.h: what the files of VolumeBinding share. */
#pragma once
#include "framework/scores.h"
#include "plugins/volumes/claims.h"
#include "plugins/volumes/storage_index.h"

#define VOLUME_ELSEWHERE "node(s) didn't match PersistentVolume's node affinity"
#define UNBINDABLE "node(s) didn't find available persistent volumes to bind"
#define OUT_OF_SPACE "node(s) did not have enough free storage"
#define VOLUME_MISSING "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"

struct binding_args {
    int64_t timeout;
    bool has_shape;               /* The file gives one. */
    int32_t shape[MAX_SCORE + 1]; /* The score for each percentage of a class's storage that the pod would use. */
};

/* Choices that open cycles have made and the cache may not show yet. Each map is of struct assumed_binding, by a
 * name_key(). Pods that share a claim each have one. */
struct assume_cache {
    struct map by_volume, by_claim;
    struct map by_bound_volume;
    uint64_t n_started;
};

/* Each map is of struct declined_claim, by its name_key(). */
struct declines {
    struct map by_claim;
    struct map unreleased; /* Those whose pods may still have a reservation on the node. */
};

/* The plugin's shared state. */
struct volumes {
    struct assume_cache assume_cache;
    struct storage_index index;
    struct declines declines;
    struct arena check_arena, claim_arena; /* For one check of nodes, and one claim in it. */
};

/* How one delayed claim is to be bound, and how far that has got. */
struct assumed_binding {
    struct plugin_run *run;
    struct cycle *cycle;
    const struct volume_claim *claim; /* A reference, as the cycle first saw it. */
    const char *volume_name;          /* An atom; NULL if a volume is to be provisioned. */
    const char *bound_volume;         /* An atom: the volume that the claim was last seen to name, or NULL. */
    const char *node_name;            /* An atom. */
    const char *patched_version;      /* Of the object that the last patch was based on. */
    uint64_t started;                 /* Its turn among those that have reached PreBind; 0 before that. */
    bool seen_written, is_complete;
};

/* A claim that waits for its first consumer. */
struct delayed_claim {
    const struct volume_claim *claim;
    const struct storage_class *class;
    size_t position;     /* Among the pod's claims. */
    size_t class_number; /* For the score: from 0, and the same for claims of one class. */
    const char *selected_node;
    bool is_pinned;                         /* The pod must go to that node. */
    const char *reserved_on;                /* Or to this one, where a reserved pod shares the claim. */
    const struct volume *set_aside;         /* If there is such a volume, it is the only candidate. */
    const struct class_index *free_volumes; /* NULL if it cannot choose among any. */
    struct bitset without_space;            /* Where it could be provisioned, if there were space. */
    struct bitset drawing_on_space;         /* Where it would be provisioned from reported space, and fits alone. */
    struct bitset class_without_space;      /* For the largest of a class: where they do not fit together. */
};

struct binding_state {
    /* In scratch memory, as `delayed` is: the nodes that have been checked, and those ruled out for each reason. */
    struct bitset checked, volume_missing, volume_elsewhere, unbindable, out_of_space;
    uint32_t n_single_checks;
    struct delayed_claim *delayed; /* Those that have a node already, then the others by size. */
    size_t n_delayed;
    struct map *reserved; /* The volumes that are kept for other pods, by name. May be NULL. */

    struct assumed_binding *assumed; /* From Reserve, parallel to `delayed`, for as long as the cycle lasts. */
    size_t n_complete;
};

/* ---- node_checks.c. Nodes are checked only once a filter asks, since earlier ones may leave few. */

/* For PreFilter, once `delayed` is filled in. Rejects the pod if that needs a kind that cannot be read. */
struct verdict node_checks_prepare(struct plugin_run *self, struct cycle *cycle);
void check_nodes(struct plugin_run *self, struct cycle *cycle, struct bitset nodes);
void check_node(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);

/* ---- space.c */

void remove_nodes_with_space(struct plugin_run *self, const struct volume_claim *claim, struct bitset nodes);
/* The first by name of those that the node reaches and that could hold the claim, or NULL. */
const struct storage_capacity *find_capacity(struct plugin_run *self, const struct volume_claim *claim, uint32_t slot);
/* Rules out those of `nodes` that have space for each claim of a class, but not for all. */
void check_space_together(struct plugin_run *self, struct bitset nodes, struct arena *scratch);

/* ---- matching.c */

/* Lists the pod's delayed claims that are not in `seen`, and adds them to it. False if another claim is not bound. */
bool find_delayed_claims(struct cycle *cycle, const struct pod *pod, struct binding_state *state, struct map *seen);
/* Finds out what each delayed claim can choose from, and sorts them. */
void matching_prepare(struct plugin_run *self, struct cycle *cycle);
/* For each delayed claim, those of `nodes` on which it gets an existing volume. */
struct bitset *match_on_nodes(struct plugin_run *self, struct bitset nodes, struct arena *arena);
/* For each delayed claim, its volume on that node; NULL where it needs provisioning. */
const struct volume **match_on_node(struct plugin_run *self, const struct node_info *node, struct arena *arena);

/* ---- binding_score.c */

struct verdict volumes_pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
int64_t volumes_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);

/* ---- reserved_volumes.c */

/* For PreFilter, after matching_prepare(). */
void keep_reserved_volumes(struct plugin_run *self, struct cycle *cycle);

/* ---- assume_cache.c */

bool volume_is_assumed(const struct assume_cache *assume_cache, const char *name);
/* NULL if there is none. */
const struct assumed_binding *assumed_binding_of_claim(const struct assume_cache *assume_cache,
                                                       const struct volume_claim *claim);
/* `name` may be NULL. */
void assumed_binding_set_bound_volume(struct assumed_binding *assumed, const char *name);

typedef VEC(struct assumed_binding *) assumed_bindings;

/* Those in PreBind that depend on the claim or volume, oldest first. The caller frees the list. */
assumed_bindings assume_cache_find_affected(const struct assume_cache *assume_cache, const struct object *object);
struct verdict volumes_reserve(struct plugin_run *self, struct cycle *cycle);
void volumes_unreserve(struct plugin_run *self, struct cycle *cycle);

/* ---- declines.c */

/* `after` may be NULL. */
void declines_follow_claim(struct plugin_run *self, const struct volume_claim *before,
                           const struct volume_claim *after);
/* Ends the reservations that pods have on nodes that were just declined for them. */
void declines_release_nodes(struct plugin_run *self);
void declines_narrow_choice(struct plugin_run *self, struct cycle *cycle, struct bitset nodes);
void declines_free(struct declines *declines);

/* ---- binding_obstacles.c */

void volumes_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                      struct obstacles *obstacles);

/* ---- pre_bind.c */

struct verdict volumes_pre_bind(struct plugin_run *self, struct cycle *cycle);
/* The claim or volume came, changed or went. */
void volumes_advance_waiting(const struct assume_cache *assume_cache, const struct object *object);

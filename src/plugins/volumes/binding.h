/* binding.h: what the files of VolumeBinding share. */
#pragma once
#include "plugins/volumes/claims.h"

#define VOLUME_ELSEWHERE "node(s) didn't match PersistentVolume's node affinity"
#define UNBINDABLE "node(s) didn't find available persistent volumes to bind"
#define OUT_OF_SPACE "node(s) did not have enough free storage"
#define VOLUME_MISSING "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"

struct binding_args {
    int64_t timeout;
};

/* Choices that open cycles have made and the cache may not show yet. */
struct assume_cache {
    struct map by_volume; /* Of struct assumed_binding, by the name_key() of the volume, */
    struct map by_claim;  /* and of the claim. Pods that share a claim each have one. */
};

/* How one delayed claim is to be bound, and how far that has got. */
struct assumed_binding {
    struct assume_cache *assume_cache;
    const struct volume_claim *claim; /* A reference, as the cycle first saw it. */
    const char *volume_name;          /* An atom; NULL if a volume is to be provisioned. */
    const char *node_name;            /* An atom. */
    const char *patched_version;      /* Of the object that the last patch was based on. */
    bool seen_written;
};

/* A claim that waits for its first consumer. */
struct delayed_claim {
    const struct volume_claim *claim;
    const char *selected_node;
    const struct volume **matches; /* By slot; NULL where it needs provisioning. */
    struct bitset without_space;   /* Where it could be provisioned, if there were space. */
};

struct binding_state {
    /* From PreFilter, in scratch memory: the nodes ruled out for each reason. */
    struct bitset volume_missing, volume_elsewhere, unbindable, out_of_space;
    struct delayed_claim *delayed;
    size_t n_delayed;

    struct assumed_binding *assumed; /* From Reserve, parallel to `delayed`, for as long as the cycle lasts. */
};

/* ---- matching.c */

/* Fills in each delayed claim's matches, and the nodes on which some claim can be neither matched nor provisioned. */
struct verdict match_delayed_claims(struct plugin_run *self, struct cycle *cycle, struct binding_state *state);

/* ---- assume_cache.c */

void *assume_cache_create(struct plugin_run *self);
/* Each is NULL if there is none. */
const struct assumed_binding *assumed_binding_of_volume(const struct assume_cache *assume_cache,
                                                        const struct volume *volume);
const struct assumed_binding *assumed_binding_of_claim(const struct assume_cache *assume_cache,
                                                       const struct volume_claim *claim);
struct verdict volumes_reserve(struct plugin_run *self, struct cycle *cycle);
void volumes_unreserve(struct plugin_run *self, struct cycle *cycle);

/* ---- binding_obstacles.c */

void volumes_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                      struct obstacles *obstacles);

/* ---- pre_bind.c */

struct verdict volumes_pre_bind(struct plugin_run *self, struct cycle *cycle);
void volumes_on_change(struct plugin_run *self, struct cycle *cycle, const struct change *change);

/* devices.h: what the files of DynamicResources share. */
#pragma once
#include "base/log.h"
#include "cache/device_claims.h"
#include "document/json_build.h"
#include "framework/group_cycle.h"
#include "plugins/devices/selections.h"

#define CANNOT_ALLOCATE "cannot allocate all claims"
#define TIMED_OUT "timed out trying to allocate devices"
#define CLAIM_RESERVED "node(s) could not share a resourceclaim with a pod that has reserved another node"
#define OUT_OF_REACH "resourceclaim not available on the node"

extern const struct plugin dynamic_resources_plugin;

/* The plugin's shared state. */
struct devices {
    struct plugin_run run; /* For timers. */
    struct inventory inventory;
    struct selections selections;
    struct arena search_arena;
    struct map in_flight_claims; /* By claim. */
    struct list undos;
    struct map gated_pods; /* Pods that wait quietly for their claims to be made. */
    int64_t gated_pods_due;
    struct reserved_devices *last_reserved; /* A reference, or NULL. */
    struct map reserving_pods; /* The set of those for which devices have been kept, by their uid's hash. */
    bool has_freed;            /* Devices, or a claim, without any change that the watch will show. */
    uint64_t n_collisions, n_timeouts;
    struct log_limit warnings;
};

/* What is under way for one claim. It lives while a cycle holds it, or something is being undone. */
struct in_flight_claim {
    uint64_t key;
    const struct resource_claim *claim; /* A reference, as it was first seen. */
    struct arena arena;
    /* What it is to be given, if it was not allocated. Those devices count as taken. */
    const AllocationResult *message;
    const struct allocation *pending_allocation;
    struct list users;
    uint32_t n_undos;
};

/* One of the pod's claims. The objects that it points to last only until the cycle waits. */
struct used_claim {
    const struct resource_claim *claim;
    const struct allocation *allocation; /* That it has, or that is pending; NULL if this pod has to find one. */
    bool is_in_the_way;
    bool is_shared; /* It is not from a template, so the pod's replicas name it too. */
};

/* One ask of a claim that has to be allocated, in the order of the search. */
struct request_info {
    const struct device_ask *ask;
    const struct resource_claim *claim;
    const struct device_class *class;
    const struct selection *selection;
    uint32_t use;         /* The claim's index. */
    uint32_t next;        /* The first alternative of the next request. */
    uint32_t constraints; /* A bit for each of the claim's that covers it. */
};

/* Why a search ended before it had tried everything. */
enum search_failure {
    SEARCH_NO_FAILURE,
    SEARCH_REACHED_LIMIT,
    SEARCH_SELECTOR_ERROR,
    SEARCH_OTHER_ERROR
};

/* The plugin's state in a cycle. It is in the cycle's arena; but `uses`, `requests` and `reserved` are in its scratch.
 */
struct device_state {
    struct used_claim *uses;
    size_t n_uses;
    struct request_info *requests;
    size_t n_requests;
    struct reserved_devices *reserved; /* For other pods. May be NULL. */
    int64_t steps_left, cost_left;     /* Over all nodes. */
    enum search_failure failure;       /* Of the last search. */
    struct {
        uint64_t key;
        struct verdict verdict;
    } last_count;
    struct claim_user *users; /* From Reserve on; parallel to `uses`. */
    bool was_refused;         /* A write is known to have failed. */
};

/* A device, and the request that it meets. */
struct chosen_device {
    const struct request_info *request;
    const struct slice_info *info;
    const struct device *device;
};

struct chosen_devices {
    struct chosen_device *items;
    size_t count;
};

/* ---- claims.c */

/* NULL, and a reason in `arena` unless that is NULL, if the pod cannot use it yet. */
const struct resource_claim *claim_of(const struct cache *cache, const struct pod *pod,
                                      const struct claim_reference *reference, const char **why, struct arena *arena);
/* No pod has reserved it but this one, or waiting members of its gang. */
bool claim_is_idle(const struct cache *cache, const struct resource_claim *claim, const struct pod *pod);
bool allocation_reaches(const struct allocation *allocation, const struct node_info *node);
/* "class NAME: selector #0", or the same of the claim. */
const char *request_name_selector(const struct request_info *request, size_t index, struct arena *arena);
/* Fills in `uses` and `requests`, leaving out the claims in the set `settled`. */
struct verdict devices_list_requests(struct plugin_run *self, struct cycle *cycle, const struct map *settled);
struct verdict devices_pre_filter(struct plugin_run *self, struct cycle *cycle);

/* ---- reserved_devices.c */

/* For PreFilter, once the requests are listed. */
void keep_reserved_devices(struct plugin_run *self, struct cycle *cycle);
device_mask reserved_devices_in(const struct device_state *state, const struct slice_info *info);
bool shares_a_claim_reserved_elsewhere(const struct device_state *state, const struct node_info *node);
void reserved_devices_follow(struct devices *devices, const struct change *change);
/* It accepts NULL. */
void reserved_devices_unref(const void *thing);

/* ---- claim_changes.c */

/* Either may be NULL. */
void claims_follow(struct devices *devices, const struct resource_claim *before, const struct resource_claim *after);

/* ---- gated_pods.c */

struct verdict devices_pre_enqueue(struct plugin_run *self, const struct pod *pod);
void gated_pods_expire(struct devices *devices);
void gated_pods_free(struct devices *devices);

/* ---- allocator.c */

/* The devices of the slice that are not taken or reserved, as far as the cycle is concerned. */
device_mask devices_free_in(const struct cycle *cycle, const struct device_state *state, struct slice_info *info);
/* inventory_node_slices() and selection_apply(), on the cycle's budget. */
const struct node_slices *devices_node_slices(struct plugin_run *self, struct cycle *cycle,
                                              const struct node_info *node);
const struct match_cache *devices_evaluate(struct cycle *cycle, struct device_state *state,
                                           const struct request_info *request, struct slice_info *info,
                                           device_mask wanted);
/* Meets the cycle's requests on the node, or says why not. `chosen` may be NULL; it lasts until the next search. */
struct verdict devices_search(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                              struct chosen_devices *chosen);
void devices_renew_budget(struct device_state *state, const struct cycle *cycle);

/* ---- result.c */

/* Of the claim at that index, in `arena`. */
const AllocationResult *result_from_chosen(struct chosen_devices chosen, uint32_t use,
                                           const struct resource_claim *claim, const struct node_info *node,
                                           struct arena *arena);

/* ---- in_flight_claims.c */

struct in_flight_claim *in_flight_find(const struct devices *devices, const struct resource_claim *claim);
struct in_flight_claim *in_flight_open(struct devices *devices, const struct resource_claim *claim);
void in_flight_close_if_idle(struct devices *devices, struct in_flight_claim *in_flight);
/* Another scheduler has allocated the claim otherwise. */
void in_flight_drop_allocation(struct devices *devices, struct in_flight_claim *in_flight);
/* NULL if it is gone, or has been replaced under its name. */
const struct resource_claim *in_flight_current_claim(const struct devices *devices,
                                                     const struct in_flight_claim *in_flight);

/* ---- pre_bind.c */

/* Starts a patch of the claim, conditional on its uid, and on its version too if `is_exact`. */
json_object *claim_patch_begin(const struct resource_claim *claim, bool is_exact);
/* Lists the finalizer under that key of its metadata. */
void claim_patch_name_finalizer(json_object *body, const char *key);
/* Takes over the body. One that sets or clears the allocation has no `edit`. */
struct action *claim_patch(const struct resource_claim *claim, enum claim_edit edit, const struct pod *pod,
                           json_object *body);
struct verdict devices_reserve(struct plugin_run *self, struct cycle *cycle);
void devices_unreserve(struct plugin_run *self, struct cycle *cycle);
struct verdict devices_pre_bind(struct plugin_run *self, struct cycle *cycle);
/* The claim has changed, or another may have been given its devices. */
void in_flight_advance(const struct in_flight_claim *in_flight);

/* ---- undo.c */

/* Takes the pod off the claim, and the allocation too if it was ours and nobody else uses it; or, if `is_stale`,
 * whoever made it. `written_version` is that on which a write may still land, or NULL. */
void undo_start(struct devices *devices, struct in_flight_claim *in_flight, const struct pod *pod, bool is_stale,
                const char *written_version);
void undos_advance(struct devices *devices);
void undos_free(struct devices *devices);

/* ---- obstacles.c */

void devices_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                      struct obstacles *obstacles);

/* ---- copies.c */

/* The free devices of the slice that any alternative of the request that starts at `first` may accept. */
device_mask devices_may_accept(struct cycle *cycle, struct device_state *state, uint32_t first,
                               struct slice_info *info);
int64_t devices_count_copies(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);

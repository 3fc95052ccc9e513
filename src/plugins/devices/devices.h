/* devices.h: what the files of DynamicResources share. */
#pragma once
#include "api/extended_claim.h"
#include "base/log.h"
#include "cache/device_claims.h"
#include "document/json_build.h"
#include "framework/group_cycle.h"
#include "plugins/devices/inventory.h"
#include "plugins/devices/selections.h"

#define CANNOT_ALLOCATE "cannot allocate all claims"
#define TIMED_OUT "timed out trying to allocate devices"
#define CLAIM_RESERVED "node(s) could not share a resourceclaim with a pod that has reserved another node"
#define OUT_OF_REACH "resourceclaim not available on the node"

extern const struct plugin dynamic_resources_plugin;

struct device_args {
    int64_t binding_timeout;
};

/* The plugin's shared state. */
struct devices {
    struct plugin_run run; /* For timers. */
    struct inventory inventory;
    struct selections selections;
    struct arena search_arena;
    uint64_t rules_epoch;       /* Rises when taint rules may say something else; 0 while there has been none. */
    struct map uncounted_nodes; /* Their names, as references; see class_counts.c. */
    bool must_count_all, is_counting_behind;
    uint64_t n_draws;
    struct map in_flight_claims; /* By claim. */
    struct list undos;
    struct map gated_pods; /* Pods that wait quietly for their claims to be made. */
    int64_t gated_pods_due;
    struct reserved_devices *last_reserved; /* A reference, or NULL. */
    struct map reserving_pods; /* The set of those for which devices have been kept, by their uid's hash. */
    bool have_classes_changed;
    bool has_freed; /* Devices, or a claim, without any change that the watch will show. */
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
    bool is_counted; /* Not while the claim itself shows the same. */
    /* For extended resources: the claim to create, what the pod's status is to say, and the resources that it meets. */
    const ResourceClaim *to_create;
    const ExtendedClaimStatus *pod_status;
    uint32_t extended_resources;
    struct list users;
    uint32_t n_undos;
};

/* A cycle that uses an in-flight claim. */
struct claim_user {
    struct link link;
    struct in_flight_claim *in_flight; /* NULL once it has released the claim. */
    struct plugin_run *run;
    struct cycle *cycle;
    const char *patched_version; /* Of the claim that the last patch was based on. */
    bool has_asked_to_join, has_asked_to_map, is_mapped;
};

/* One of the pod's claims. The objects that it points to last only until the cycle waits. */
struct used_claim {
    const struct resource_claim *claim;
    const struct allocation *allocation; /* That it has, or that is pending; NULL if this pod has to find one. */
    bool is_in_the_way;
    bool has_failed; /* Its devices will never be ready. */
    bool is_shared;  /* It is not from a template, so the pod's replicas name it too. */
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
    uint32_t alternative; /* Its place among the request's. */
};

/* Why a search ended before it had tried everything. */
enum search_failure {
    SEARCH_NO_FAILURE,
    SEARCH_REACHED_LIMIT,
    SEARCH_SELECTOR_ERROR,
    SEARCH_OTHER_ERROR
};

/* What a pod needs on the nodes that leave the same of its extended resources to their devices. */
struct extended_variant {
    struct extended_variant *next;
    uint32_t resources;     /* A bit for each. */
    struct verdict verdict; /* Unless it is OK, the rest is void. */
    const ResourceClaim *message;
    const ExtendedClaimStatus *pod_status;
    struct used_claim use;
    struct request_info *requests; /* The pod's own, and then this claim's. */
    size_t n_requests;
};

/* The pod's extended resources that some class meets. */
struct extended_needs {
    struct extended_need {
        const char *resource;
        const struct column *column;
    } items[CLAIM_MOST_DEVICES];
    size_t count;
    size_t n_own_uses;
    struct extended_variant *variants; /* The last has no resources. */
    const struct extended_variant *current;
};

/* The plugin's state in a cycle. It is in the cycle's arena; but what it points to, other than `users`, is in its
 * scratch.
 */
struct device_state {
    struct used_claim *uses;
    size_t n_uses;
    struct request_info *requests;
    size_t n_requests;
    struct extended_needs *extended;   /* May be NULL. If not, the four above are for the node last turned to. */
    struct reserved_devices *reserved; /* For other pods. May be NULL. */
    int64_t steps_left, cost_left;     /* Over all nodes. */
    enum search_failure failure;       /* Of the last search. */
    struct {
        uint64_t key;
        struct verdict verdict;
    } last_count;
    const char *timed_out_on; /* A node's name, or NULL. */
    struct claim_user *users; /* From Reserve on; parallel to `uses`. */
    bool awaits_devices;
    bool was_refused; /* A write is known to have failed. */
};

/* A device, and the request that it meets. */
struct chosen_device {
    const struct request_info *request;
    struct slice_info *info;
    const struct device *device;
    bool was_held; /* Before this choice. */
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
/* Whether it has waited for its devices in vain. */
bool claim_has_failed(const struct plugin_run *self, const struct resource_claim *claim);
/* Appends the asks of the claim at that index of `uses`. `requests` has room for them. */
struct verdict devices_add_requests(struct devices *devices, struct cycle *cycle, struct device_state *state,
                                    uint32_t use, struct map *selections_seen);
struct verdict devices_add_use(struct plugin_run *self, struct cycle *cycle, const struct resource_claim *claim,
                               bool is_shared);
/* Fills in `uses` and `requests`, leaving out the claims in the set `settled`. */
struct verdict devices_list_requests(struct plugin_run *self, struct cycle *cycle, const struct map *settled);
struct verdict devices_pre_filter(struct plugin_run *self, struct cycle *cycle);

/* ---- extended_resources.c */

/* For devices_list_requests(): first, and last. */
struct verdict extended_resources_resume(struct plugin_run *self, struct cycle *cycle);
void extended_resources_list(struct cycle *cycle, struct device_state *state);
/* Adds to the state's claims the one that the pod needs on that node, if any, in place of the last node's. */
struct verdict devices_turn_to_node(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
/* One that an earlier attempt has left behind, or NULL. */
const struct resource_claim *find_leftover_claim(const struct cache *cache, const struct pod *pod);
/* The extended resource that the request stands for, or NULL. */
const char *request_resource(const struct device_state *state, const struct request_info *request);

/* ---- class_counts.c */

void class_counts_note_node(void *context, const char *node_name);
void class_counts_note_allocation(struct devices *devices, const struct allocation *allocation);
void class_counts_note_all(struct devices *devices);
void class_counts_update(struct devices *devices);
void class_counts_free(struct devices *devices);

/* ---- taint_rules.c */

void taint_rules_follow(struct devices *devices, const struct change *change);
/* Brings the slice's taints up to date. False if *budget runs out first. */
bool taint_rules_apply(struct devices *devices, struct slice_info *info, int64_t *budget);
/* The devices that have a taint which is not tolerated. */
device_mask slice_barred_devices(const struct slice_info *info, struct tolerations tolerations);

/* ---- availability.c */

/* Whether the devices of pods that the trial has removed count as free. */
bool devices_may_be_freed(const struct cycle *cycle, const struct device_state *state);
/* As far as the cycle is concerned. What is reserved for other pods counts as taken. */
struct slice_usage devices_usage_in(const struct cycle *cycle, const struct device_state *state,
                                    struct slice_info *info);
/* The devices that have the capacity that the ask wants left. It brings the pool's `left` up to date. */
device_mask devices_with_capacity(const struct cycle *cycle, const struct device_state *state, struct slice_info *info,
                                  const struct device_ask *ask);
/* The devices that the ask could have, if its selectors accept them. It does that too. */
device_mask devices_open_to(const struct cycle *cycle, const struct device_state *state, struct slice_info *info,
                            const struct device_ask *ask);

/* ---- score.c */

struct verdict devices_pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
int64_t devices_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);

/* ---- reserved_devices.c */

/* For PreFilter, once the requests are listed. */
void keep_reserved_devices(struct plugin_run *self, struct cycle *cycle);
device_mask reserved_devices_in(const struct device_state *state, const struct slice_info *info);
/* Shared devices whose counters are kept already, so that another share need not draw on them. */
device_mask reserved_shares_in(const struct device_state *state, const struct slice_info *info);
/* What is kept of each of the pool's amounts, or NULL; and a number that differs whenever that may. */
const device_quantity *reserved_amounts_in(const struct device_state *state, const struct device_pool *pool,
                                           uint64_t *key);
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
const AllocationResult *result_from_chosen(struct devices *devices, struct chosen_devices chosen, uint32_t use,
                                           const struct resource_claim *claim, const struct node_info *node,
                                           struct arena *arena);
/* A number that neither this scheduler nor any other is likely to have drawn for the object. */
uint64_t devices_draw(struct devices *devices, const struct object *object);

/* ---- in_flight_claims.c */

struct in_flight_claim *in_flight_find(const struct devices *devices, const struct resource_claim *claim);
/* That of the pod's claim for extended resources, of which it has one at a time; or NULL. */
struct in_flight_claim *in_flight_of_pod(const struct devices *devices, const struct pod *pod);
/* Counts the pending allocation's devices as taken, or ceases to. */
void in_flight_set_counted(struct devices *devices, struct in_flight_claim *in_flight, bool is_counted);
struct in_flight_claim *in_flight_open(struct devices *devices, const struct resource_claim *claim);
void in_flight_close_if_idle(struct devices *devices, struct in_flight_claim *in_flight);
/* Another scheduler has allocated the claim otherwise. */
void in_flight_drop_allocation(struct devices *devices, struct in_flight_claim *in_flight);
/* NULL if it is gone, or has been replaced under its name. */
const struct resource_claim *in_flight_current_claim(const struct devices *devices,
                                                     const struct in_flight_claim *in_flight);

/* ---- reserve.c and pre_bind.c */

#define NOT_CREATED "" /* The version of a claim that Berth has asked to create. */

/* Starts a patch of the claim, conditional on its uid, and on its version too if `is_exact`. */
json_object *claim_patch_begin(const struct resource_claim *claim, bool is_exact);
/* Lists the finalizer under that key of its metadata. */
void claim_patch_name_finalizer(json_object *body, const char *key);
/* Takes over the body. One that sets or clears the allocation has no `edit`. */
struct action *claim_patch(const struct resource_claim *claim, enum claim_edit edit, const struct pod *pod,
                           json_object *body);
/* Sets the pod's extendedResourceClaimStatus; NULL clears it. */
struct action *mapping_patch(const struct object *pod, const ExtendedClaimStatus *status);
struct verdict devices_reserve(struct plugin_run *self, struct cycle *cycle);
void devices_unreserve(struct plugin_run *self, struct cycle *cycle);
struct verdict devices_pre_bind(struct plugin_run *self, struct cycle *cycle);
/* The claim has changed, or another may have been given its devices. */
void in_flight_advance(const struct in_flight_claim *in_flight);

/* ---- undo.c */

/* Takes the pod off the claim, and the allocation too if it was ours and nobody else uses it; or, if `is_stale`,
 * whoever made it. A claim for extended resources is deleted. `written_version` is that on which a write may still
 * land, or NULL. */
void undo_start(struct devices *devices, struct in_flight_claim *in_flight, const struct pod *pod, bool is_stale,
                const char *written_version);
void undos_advance(struct devices *devices);
void undos_free(struct devices *devices);

/* ---- obstacles.c */

void devices_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                      struct obstacles *obstacles);

/* ---- copies.c */

/* Those of `devices` that any alternative of the request that starts at `first` may accept. */
device_mask devices_may_accept(struct cycle *cycle, struct device_state *state, uint32_t first, struct slice_info *info,
                               device_mask devices);
int64_t devices_count_copies(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);

/* The cycle's pod runs, and stands for the one that would replace it. */
static inline bool is_for_replacement(const struct cycle *cycle)
{
    return cycle->follows_moves && cycle->entry->pod->node_name;
}

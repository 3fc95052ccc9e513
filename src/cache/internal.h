/* internal.h: what the cache's own files share. */
#pragma once
#include "cache/cache.h"

struct stored_object {
    const struct object *object;
    struct filing filing; /* If its kind's selectors are indexed. */
    bool listed;
};

void cache_notify(struct cache *cache, struct change change);

/* Put a pod on a node and take it off, with every sum and count. They neither hold the node nor notify. */
void node_info_add_pod(struct cache *cache, struct node_info *node, struct pod_info *entry);
void node_info_remove_pod(struct cache *cache, struct pod_info *entry);
void reservation_set_in_effect(struct cache *cache, struct reservation *reservation, bool is_in_effect);
void blocking_reservations_free(struct blocking_reservations *blocking);

/* The pod is on a node that exists, and has just come (+1) or is about to go (-1). */
void counters_update(struct cache *cache, const struct pod_info *entry, int delta);
void term_index_update(struct cache *cache, const struct pod_info *entry, int delta);
void priorities_update(struct cache *cache, const struct pod_info *entry, int delta);
void volume_users_update(struct cache *cache, struct pod_info *entry, int delta);
/* Counters that are dropped are seeded again when they are next asked for. */
void counters_forget(struct cache *cache, bool only_by_namespace_labels);

/* A pod joins and leaves its gang, if it has one, while it has no node. */
void gangs_join(struct cache *cache, struct pod_info *entry);
void gangs_leave(struct cache *cache, struct pod_info *entry);
/* An object of one of the GANG_KINDS came, changed or went. */
void gangs_follow_object(struct cache *cache, const struct object *object);
/* What cache_count_finished() gives for that gang_key() may have changed. */
void gangs_follow_run(struct cache *cache, uint64_t key);
/* A member has come to a node (+1), or is about to leave it (-1). */
void gangs_count_placed(struct pod_info *entry, int delta);
/* Finds or makes the parts of a member with that role, which may be NULL, and those labels. */
void gang_parts_find(struct gang *gang, const char *role, const struct labels *labels,
                     struct gang_part *parts[PART_KINDS]);
void gang_part_count(struct gang *gang, struct gang_part *part, int placed, int succeeded);
void gang_part_drop_if_unused(struct gang *gang, struct gang_part *part);
void gang_parts_forget_succeeded(struct gang *gang);
void gang_parts_count_succeeded(struct cache *cache, struct gang *gang, const struct finished_member *member,
                                int delta);

/* The node in that slot came, went or has other labels. */
void topology_follow_node(struct cache *cache, uint32_t slot);
void hyper_nodes_follow_node(struct cache *cache, uint32_t slot);
/* Either may be NULL. */
void hyper_nodes_follow_object(struct cache *cache, const struct object *before, const struct object *after);
void hyper_nodes_free(struct cache *cache);
/* NULL unless the key names a tier. */
const struct label_key *hyper_nodes_topology(struct cache *cache, const char *key);
struct levels hyper_nodes_levels(const struct cache *cache, struct network_topology network, struct arena *arena);

/* Has the gang's parts count the Succeeded members that its `n_succeeded` draws on, from now on. */
void gang_runs_count_in_parts(struct cache *cache, struct gang *gang, uint64_t key);
/* Undoes that, before the gang goes or its subgroups change. */
void gang_runs_forget_parts(struct cache *cache, struct gang *gang);
/* In both, either may be NULL. */
void gang_runs_follow_member(struct cache *cache, const struct pod *before, const struct pod *after);
void gang_runs_follow_finished(struct cache *cache, const struct object *before, const struct object *after);
/* The other watch may show a pod as finished first. It counts as such only while it is not in `cache->pods`, which it
 * is about to enter (-1) or has just left (+1). */
void gang_runs_count_as_finished(struct cache *cache, const struct pod *pod, int delta);
/* It counts a pod whether or not its node exists. */
void quotas_charge(const struct cache *cache, const struct pod_info *entry, int delta);
/* Adds (+1) or subtracts (-1) the sums: at the quota alone, or at it and all above it. The second accepts NULL. */
void quota_add_alone(struct quota *quota, const struct usage *delta, int sign);
void quota_add(struct quota *quota, const struct usage *delta, int sign);
void quota_visit_pods(const struct cache *cache, const struct quota *quota,
                      void (*each)(struct pod_info *entry, void *context), void *context);
/* It leaves alone a pod that is in the cache. */
void quotas_choose_for_copy(struct cache *cache, struct pod_info *entry);
/* Around a change of the pod, which must not be charged meanwhile. */
void quotas_leave(struct cache *cache, struct pod_info *entry);
void quotas_join(struct cache *cache, struct pod_info *entry);
void quotas_follow_gang(struct cache *cache, const struct gang *gang);
void queues_follow_object(struct cache *cache, const struct object *before, const struct object *after);
void queues_drop_unused(struct cache *cache);
/* An ElasticQuota of the namespace came, changed or went. */
void quotas_follow_objects(struct cache *cache, const char *ns);

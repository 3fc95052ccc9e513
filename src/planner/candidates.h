/* candidates.h: choosing a node and its victims, for one pod or for one after another. A dry run for an earlier pod
 * counts as an estimate for the next, so a node is tried again only when it is about to be chosen. */
#pragma once
#include "base/heap.h"
#include "planner/victims.h"

/* A zeroed struct is empty. It lasts from turn to turn, and keeps the records of its nodes alive. */
struct candidate_list {
    struct arena arena;
    struct cache *cache;
    struct listed_node *nodes; /* In an order that the seed fixes. */
    size_t n_nodes, n_first, next;
    bool is_retrying; /* `next` is going over the nodes that were of no use to unlike pods. */
    struct heap by_cost;
    size_t n_wanted, n_harmless;
    VEC(struct ranked_candidate *) current; /* Tried for this pod, on the cache as it is. */
    size_t n_refreshed;
    uint64_t signature, swept_for, round, version;
    bool saw_victims;
    struct filter_result *rejections; /* If it is set, the dry runs that failed are tallied in it. */
};

/* The cycle has been filtered. `nodes` are those worth a dry run. Any of them in `first`, which may be empty, come
 * first. */
void candidate_list_open(struct candidate_list *list, const struct victim_policy *policy, struct cycle *cycle,
                         struct bitset nodes, struct bitset first);
void candidate_list_free(struct candidate_list *list);
/* Call this whenever the pod or the trial has changed. Pods with one signature do not retry each other's failures. */
void candidate_list_next_pod(struct candidate_list *list, uint64_t signature);
/* For a cycle that has just been filtered in vain. It may pause or wait; a rejection has a reason only if a review
 * caused it. The result is good until the cache or the list changes. */
struct verdict candidate_list_choose(struct candidate_list *list, const struct victim_policy *policy,
                                     struct cycle *cycle, struct candidate *chosen);
/* The node that was chosen turned out to be of no use. */
void candidate_list_reject(struct candidate_list *list, const struct node_info *node);
/* Once a gang is broken, its other members cost less than any that break another. */
void candidate_list_discount(struct candidate_list *list, const struct gang *gang);

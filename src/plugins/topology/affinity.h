/* affinity.h: what the files of InterPodAffinity share. */
#pragma once
#include "plugins/topology/domain_sums.h"
#include "plugins/topology/reserved_domains.h"

struct affinity_args {
    int64_t hard_weight; /* What a placed pod's required affinity for the incoming pod is worth. */
    bool ignore_others_preferences;
};

#define LACKS_MATCHING_PODS UNRESOLVABLE("node(s) didn't match pod affinity rules")
#define AVOIDS_A_POD UNSCHEDULABLE("node(s) didn't match pod anti-affinity rules")
#define AVOIDED_BY_A_POD UNSCHEDULABLE("node(s) didn't satisfy existing pods anti-affinity rules")

/* What PreFilter works out. */
struct affinity_state {
    struct cycle *cycle;
    const struct pod_terms *attracting, *repelling;
    struct domain_sums *wanted;    /* By attracting term: the pods that match all of those terms at once. */
    int64_t n_wanted;              /* Those sums, added up. */
    bool may_be_first;             /* The pod matches its own terms, so it may start its group anywhere. */
    struct sums_by_key *unwanted;  /* The pods that it avoids. */
    struct sums_by_key *objecting; /* The pods that avoid it. */
    struct bitset reserved;
    bool reads_namespaces;

    /* What a trial has added to the node that is being filtered. */
    int64_t wanted_in_trial, unwanted_in_trial, objections_in_trial;
};

bool has_matching_pods(const struct affinity_state *state, const struct node_info *node);
int64_t total_at(const struct sums_by_key *list, const struct node_info *node);
void affinity_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                       struct obstacles *obstacles);

struct verdict affinity_pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
int64_t affinity_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
void affinity_score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores);
void affinity_split_nodes(struct plugin_run *self, struct cycle *cycle, struct node_classes *classes);
void affinity_normalize(struct plugin_run *self, struct cycle *cycle, struct scores *scores);

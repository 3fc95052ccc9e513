/* spread.h: what the files of PodTopologySpread share. */
#pragma once
#include "plugins/topology/domain_sums.h"

/* The kinds from which default constraints take their selector. */
#define SPREAD_KINDS                                                                               \
    (KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_REPLICATION_CONTROLLER) | KIND_BIT(KIND_REPLICA_SET) | \
     KIND_BIT(KIND_STATEFUL_SET))

struct spread_args {
    struct spread_constraints defaults;
    bool defaults_are_systems;
};

/* One constraint, as it applies to the cycle's pod. */
struct spread_rule {
    const struct spread_constraint *constraint;
    const struct pod_matcher *matcher;
    struct bitset eligible; /* The nodes whose pods count, and that form domains. */
    struct domain_sums sums;
};

struct spread_rules {
    struct spread_rule *items;
    size_t count;
    bool strict;            /* Only nodes with every key take part. */
    struct bitset labelled; /* The nodes that take part. */
};

const void *spread_configure(const struct value *args, struct arena *arena, struct error *err);

/* The pod's own constraints, or else the defaults. */
const struct spread_constraints *spread_constraints_of(const struct spread_args *args, const struct pod *pod);
/* The hard or the soft rules, in the cycle's scratch, with their sums still zero. */
struct spread_rules spread_rules_for(struct cycle *cycle, const struct spread_args *args, bool hard);
const struct node_counts *spread_count_pods(struct cycle *cycle, const struct spread_rule *rule);

struct verdict spread_pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
int64_t spread_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
void spread_score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores);
void spread_split_nodes(struct plugin_run *self, struct cycle *cycle, struct node_classes *classes);
void spread_normalize(struct plugin_run *self, struct cycle *cycle, struct scores *scores);

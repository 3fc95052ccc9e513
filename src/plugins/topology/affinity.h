/* affinity.h: what the files of InterPodAffinity share. */
#pragma once
#include "plugins/topology/domain_sums.h"

struct affinity_args {
    int64_t hard_weight; /* What a placed pod's required affinity for the incoming pod is worth. */
    bool ignore_others_preferences;
};

struct verdict affinity_pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
int64_t affinity_score(struct plugin_run *self, struct cycle *cycle, const struct host *host);
void affinity_score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores);
void affinity_normalize(struct plugin_run *self, struct cycle *cycle, struct scores *scores);

/* fit.h: what the files of NodeResourcesFit share. */
#pragma once
#include "plugins/resources/scored_resources.h"

enum fit_strategy {
    LEAST_ALLOCATED,
    MOST_ALLOCATED,
    REQUESTED_TO_CAPACITY_RATIO
};

struct name_list {
    const char **items;
    size_t count;
};

struct fit_args {
    struct name_list ignored_resources, ignored_groups;
    enum fit_strategy strategy;
    struct resource_weights weights;
    int32_t shape[MAX_SCORE + 1]; /* RequestedToCapacityRatio's score for each percentage in use. */
};

const void *fit_configure(const struct value *args, struct arena *arena, struct error *err);

struct verdict fit_pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible);
int64_t fit_score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
void fit_score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores);
void fit_narrow_tie(struct plugin_run *self, struct bitset tied);

/* scored_resources.h: the `resources` arg of the resource scores, and the columns that it means for one pod. */
#pragma once
#include "framework/cycle.h"

struct weighted_resource {
    const char *name; /* An atom. */
    int64_t weight;
};

struct resource_weights {
    struct weighted_resource *items;
    size_t count;
};

/* One resource that takes part in a pod's score, on the nodes that offer it. */
struct gauge {
    const int64_t *allocatable, *used; /* By slot. */
    int64_t request, weight;
};

struct gauges {
    struct gauge *items;
    size_t count;
    uint64_t key; /* Of the resources and requests. */
    bool exact_in_doubles;
    bool requests_any;
};

enum gauge_basis {
    REAL_REQUESTS,
    REQUESTS_WITH_DEFAULTS
};

/* cpu and memory if `list` is NULL or empty. */
int resource_weights_parse(const struct value *list, int64_t heaviest, struct resource_weights *weights,
                           struct arena *arena, struct error *err);
/* Lives in the cycle's scratch. Scalar resources that the pod does not request are left out. */
struct gauges *gauges_for(struct cycle *cycle, struct resource_weights weights, enum gauge_basis basis);
/* A `score_key` hook for a plugin whose state is its gauges. */
uint64_t gauges_key(struct plugin_run *self, struct cycle *cycle);

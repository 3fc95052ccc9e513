/* search.h: the state of one search for devices, on one node. */
#pragma once
#include "plugins/devices/devices.h"

struct candidate_device {
    struct slice_info *info;
    const struct device *device;
    bool is_held;               /* By some claim, or by an earlier choice of this search. */
    uint64_t equivalence_class; /* Devices with the same are interchangeable. 0 until it is needed. */
    uint8_t last_claim;         /* The index of the claim, plus 1. */
};

enum option {
    OPTION_NONE,
    OPTION_OPEN,
    OPTION_CLOSED, /* It belongs to the "all" that is asked for, but cannot be had. */
    OPTION_ERROR
};

/* The candidates that a request accepts. A failed selector, or an invalid pool, is an error only if the search gets to
 * it. */
struct options {
    uint32_t *candidates;
    uint32_t count;
    uint8_t *verdicts; /* By candidate: an enum option. */
    bool has_errors;
};

struct shared_value {
    const struct attribute *attribute;
    uint32_t n_devices;
};

struct search {
    struct cycle *cycle;
    struct device_state *state;
    struct arena *arena;
    const struct node_slices *node_slices;
    struct candidate_device *candidates;
    uint32_t n_candidates;
    struct options *options;      /* By request. */
    struct shared_value **values; /* By claim, then constraint. */
    uint32_t *n_chosen;           /* By claim. */
    struct chosen_devices chosen;
    int64_t steps_left;
    struct verdict failure; /* OK unless the search has been aborted. */
};

static inline bool invalid_pools_are_errors(const struct cache *cache)
{
    return cache->kubernetes_minor < 35;
}

/* These end the search, and return false. */
bool search_abort(struct search *search, struct verdict verdict);
bool search_reach_limit(struct search *search);
bool search_fail_on_selector(struct search *search, const struct request_info *request, const struct device *device);
bool search_fail_on_request(struct search *search, const struct request_info *request, const char *problem);

/* How many devices the request at that index takes. */
int64_t search_amount(const struct search *search, uint32_t request);
/* Meets the request whose alternatives start at that index, and all after it. */
bool search_meet_request(struct search *search, uint32_t first);
/* The search draws on the pools' own `left`. This puts back what its choices took. */
void search_give_back(const struct search *search);

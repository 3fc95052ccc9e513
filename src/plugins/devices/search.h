/* search.h: the state of one search for devices, on one node. */
#pragma once
#include "plugins/devices/devices.h"

struct spot {
    const struct stock *stock;
    const struct device *device;
    uint64_t role;      /* Devices with the same are interchangeable. 0 until it is needed. */
    uint8_t last_taker; /* The index of the claim, plus 1. */
};

/* The spots that a want accepts. A failed selector, or an invalid pool, is an error only if the search gets to it. */
struct options {
    uint32_t *spots;
    uint32_t count;
    uint8_t *verdicts; /* By spot: an enum cel_outcome. */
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
    const struct shelf *shelf;
    struct spot *spots;
    uint32_t n_spots;
    struct options *options;      /* By want. */
    struct shared_value **values; /* By claim, then constraint. */
    uint32_t *n_picked;           /* By claim. */
    struct picks picks;
    int64_t steps_left;
    struct verdict failure; /* OK unless the search has been broken off. */
};

/* These end the search, and return false. */
bool search_break_off(struct search *search, struct verdict verdict);
bool search_fail_on_selector(struct search *search, const struct want *want, const struct device *device);
bool search_fail_on_want(struct search *search, const struct want *want, const char *problem);

/* How many devices the want at that index takes. */
int64_t search_amount(const struct search *search, uint32_t want);
/* Meets the request whose wants start at that index, and all after it. */
bool search_meet_request(struct search *search, uint32_t first);

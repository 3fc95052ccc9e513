/* stranding.h: ranks nodes by the devices that a pod would leave without CPU or memory to run on. */
#pragma once
#include "framework/cycle.h"

struct scarce_resource {
    const struct column *column;
    int64_t weight;
};

/* By slot, in the cycle's scratch. */
struct stranding {
    int64_t *scores;   /* 100 for the feasible node of least cost, and one less for each device that another costs. */
    int64_t *fullness; /* The higher, the less CPU is free. */
};

/* NULL if a feasible node offers none of the resources. */
const struct stranding *stranding_rank(struct cycle *cycle, const struct scarce_resource *resources, size_t count,
                                       struct bitset feasible);

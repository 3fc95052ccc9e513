/* packing.h: what the files of ResourcePacking share. */
#pragma once
#include "framework/cycle.h"

struct packing_rule {
    const char *name; /* Without the `*` of a prefix. */
    bool is_prefix;
    bool packs; /* MostAllocated, not LeastAllocated. */
    bool is_scarce;
    int64_t weight;
};

struct packing_args {
    const struct packing_rule *rules;
    size_t count;
    bool avoids_stranding;
};

const void *packing_configure(const struct value *args, struct arena *arena, struct error *err);
/* The first rule that covers the resource, or NULL. */
const struct packing_rule *packing_rule_for(const struct packing_args *args, const char *resource);

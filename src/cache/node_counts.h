/* node_counts.h: a count for each node, stored only where it is not zero. A zeroed struct is all zeros. */
#pragma once
#include "base/map.h"

struct node_counts {
    struct map by_slot;
};

struct node_count {
    uint32_t slot;
    int64_t count;
};

static inline int64_t node_counts_get(const struct node_counts *counts, uint32_t slot)
{
    return (intptr_t)map_get(&counts->by_slot, slot);
}

static inline void node_counts_add(struct node_counts *counts, uint32_t slot, int delta)
{
    map_count(&counts->by_slot, slot, delta);
}

/* Start with *cursor at 0. False once there are no more. */
static inline bool node_counts_next(const struct node_counts *counts, uint32_t *cursor, struct node_count *next)
{
    if (*cursor >= counts->by_slot.count)
        return false;
    const struct map_entry *entry = &counts->by_slot.entries[(*cursor)++];
    *next = (struct node_count){ (uint32_t)entry->key, (intptr_t)entry->value };
    return true;
}

/* slot_set.h: a set of node slots that is a short list while it is small, since a bitset for every host name would
 * take quadratic memory. A zeroed struct is empty, and an emptied set holds no memory. */
#pragma once
#include "base/bitset.h"

struct slot_set {
    uint32_t count;
    uint32_t n_words; /* 0 while it is a list. */
    union {
        uint32_t only_slot; /* Of a list of one, as a host name has. */
        uint32_t *slots;
        uint64_t *words;
    };
};

/* The slot must be absent, or present. */
void slot_set_add(struct slot_set *set, uint32_t slot);
void slot_set_remove(struct slot_set *set, uint32_t slot);

bool slot_set_has(const struct slot_set *set, uint32_t slot);
void slot_set_add_to(const struct slot_set *set, struct bitset nodes);
bool slot_set_meets(const struct slot_set *set, struct bitset nodes);
/* Adds `amount` to sums[slot] for each member. */
void slot_set_credit(const struct slot_set *set, int64_t *sums, int64_t amount);

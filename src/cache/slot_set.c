#include "cache/slot_set.h"

enum {
    FEWEST_IN_BITSET = 32,
    MOST_BITS_PER_MEMBER = 256 /* In a large cluster, the few nodes that hold an image stay in a list. */
};

static uint32_t listed(const struct slot_set *set, uint32_t index)
{
    return set->count == 1 ? set->only_slot : set->slots[index];
}

static void add_bit(struct slot_set *set, uint32_t slot)
{
    if (slot / 64 >= set->n_words) {
        set->words = xgrow(set->words, set->n_words, slot / 64 + 1, sizeof(*set->words));
        set->n_words = slot / 64 + 1;
    }
    bitset_add((struct bitset){ set->words, set->n_words }, slot);
}

void slot_set_add(struct slot_set *set, uint32_t slot)
{
    if (set->n_words == 0 && set->count >= FEWEST_IN_BITSET && set->count >= slot / MOST_BITS_PER_MEMBER) {
        cleanup_free uint32_t *slots = take_ptr(&set->slots);
        for (uint32_t i = 0; i < set->count; i++)
            add_bit(set, slots[i]);
    }
    if (set->n_words > 0) {
        add_bit(set, slot);
    } else if (set->count == 0) {
        set->only_slot = slot;
    } else {
        uint32_t first = listed(set, 0);
        set->slots = xreallocarray(set->count > 1 ? set->slots : NULL, set->count + 1, sizeof(*set->slots));
        set->slots[0] = first;
        set->slots[set->count] = slot;
    }
    set->count++;
}

void slot_set_remove(struct slot_set *set, uint32_t slot)
{
    if (--set->count == 0) {
        free(set->n_words > 0 ? set->words : NULL);
        *set = (struct slot_set){ 0 };
    } else if (set->n_words > 0) {
        bitset_remove((struct bitset){ set->words, set->n_words }, slot);
    } else if (set->count == 1) {
        cleanup_free uint32_t *pair = set->slots;
        set->only_slot = pair[pair[0] == slot];
    } else {
        for (uint32_t i = 0; i < set->count; i++)
            if (set->slots[i] == slot)
                set->slots[i] = set->slots[set->count];
    }
}

bool slot_set_has(const struct slot_set *set, uint32_t slot)
{
    for (uint32_t i = 0; set->n_words == 0 && i < set->count; i++)
        if (listed(set, i) == slot)
            return true;
    return slot / 64 < set->n_words && bitset_has((struct bitset){ set->words, set->n_words }, slot);
}

void slot_set_add_to(const struct slot_set *set, struct bitset nodes)
{
    for (uint32_t i = 0; i < set->n_words; i++)
        nodes.words[i] |= set->words[i];
    for (uint32_t i = 0; set->n_words == 0 && i < set->count; i++)
        bitset_add(nodes, listed(set, i));
}

bool slot_set_meets(const struct slot_set *set, struct bitset nodes)
{
    for (uint32_t i = 0; i < set->n_words; i++)
        if (nodes.words[i] & set->words[i])
            return true;
    for (uint32_t i = 0; set->n_words == 0 && i < set->count; i++)
        if (bitset_has(nodes, listed(set, i)))
            return true;
    return false;
}

void slot_set_credit(const struct slot_set *set, int64_t *sums, int64_t amount)
{
    struct bitset members = { set->words, set->n_words };
    bitset_for_each (slot, members)
        sums[slot] += amount;
    for (uint32_t i = 0; set->n_words == 0 && i < set->count; i++)
        sums[listed(set, i)] += amount;
}

#include "cache/slot_set.h"

enum {
    LONGEST_LIST = 32
};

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
    if (set->n_words == 0 && set->count == LONGEST_LIST) {
        cleanup_free uint32_t *slots = take_ptr(&set->slots);
        for (uint32_t i = 0; i < set->count; i++)
            add_bit(set, slots[i]);
    }
    if (set->n_words > 0) {
        add_bit(set, slot);
    } else {
        set->slots = xreallocarray(set->slots, set->count + 1, sizeof(*set->slots));
        set->slots[set->count] = slot;
    }
    set->count++;
}

void slot_set_remove(struct slot_set *set, uint32_t slot)
{
    if (--set->count == 0) {
        free(set->slots);
        *set = (struct slot_set){ 0 };
    } else if (set->n_words > 0) {
        bitset_remove((struct bitset){ set->words, set->n_words }, slot);
    } else {
        for (uint32_t i = 0; i < set->count; i++)
            if (set->slots[i] == slot)
                set->slots[i] = set->slots[set->count];
    }
}

bool slot_set_has(const struct slot_set *set, uint32_t slot)
{
    for (uint32_t i = 0; set->n_words == 0 && i < set->count; i++)
        if (set->slots[i] == slot)
            return true;
    return slot / 64 < set->n_words && bitset_has((struct bitset){ set->words, set->n_words }, slot);
}

void slot_set_add_to(const struct slot_set *set, struct bitset nodes)
{
    for (uint32_t i = 0; i < set->n_words; i++)
        nodes.words[i] |= set->words[i];
    for (uint32_t i = 0; set->n_words == 0 && i < set->count; i++)
        bitset_add(nodes, set->slots[i]);
}

bool slot_set_meets(const struct slot_set *set, struct bitset nodes)
{
    for (uint32_t i = 0; i < set->n_words; i++)
        if (nodes.words[i] & set->words[i])
            return true;
    for (uint32_t i = 0; set->n_words == 0 && i < set->count; i++)
        if (bitset_has(nodes, set->slots[i]))
            return true;
    return false;
}

void slot_set_credit(const struct slot_set *set, int64_t *sums, int64_t amount)
{
    struct bitset members = { set->words, set->n_words };
    bitset_for_each (slot, members)
        sums[slot] += amount;
    for (uint32_t i = 0; set->n_words == 0 && i < set->count; i++)
        sums[set->slots[i]] += amount;
}

/* bitset.h: sets of small numbers, in memory that the caller provides. Operands must be equally long. */
#pragma once
#include <string.h>

#include "base/arena.h"

#define BITSET_END UINT32_MAX

struct bitset {
    uint64_t *words;
    uint32_t n_words;
};

static inline struct bitset bitset_in(struct arena *arena, uint32_t n_words)
{
    return (struct bitset){ arena_array(arena, uint64_t, n_words), n_words };
}

static inline bool bitset_has(struct bitset set, uint32_t number)
{
    return set.words[number / 64] >> (number % 64) & 1;
}

static inline void bitset_add(struct bitset set, uint32_t number)
{
    set.words[number / 64] |= UINT64_C(1) << (number % 64);
}

static inline void bitset_remove(struct bitset set, uint32_t number)
{
    set.words[number / 64] &= ~(UINT64_C(1) << (number % 64));
}

static inline void bitset_clear(struct bitset set)
{
    memset(set.words, 0, set.n_words * sizeof(uint64_t));
}

static inline void bitset_copy(struct bitset to, struct bitset from)
{
    memcpy(to.words, from.words, to.n_words * sizeof(uint64_t));
}

static inline struct bitset bitset_clone(struct arena *arena, struct bitset from)
{
    return (struct bitset){ arena_copy(arena, from.words, from.n_words * sizeof(uint64_t)), from.n_words };
}

static inline void bitset_unite(struct bitset set, struct bitset other)
{
    for (uint32_t i = 0; i < set.n_words; i++)
        set.words[i] |= other.words[i];
}

void bitset_intersect(struct bitset set, struct bitset other);
void bitset_subtract(struct bitset set, struct bitset other);

bool bitset_meets(struct bitset set, struct bitset other);
bool bitset_is_within(struct bitset set, struct bitset other);
uint32_t bitset_count(struct bitset set);

static inline bool bitset_is_empty(struct bitset set)
{
    return !bitset_meets(set, set);
}

struct bitset_cursor {
    uint32_t next_word;
    uint64_t bits;
};

static inline uint32_t bitset_next(struct bitset set, struct bitset_cursor *cursor)
{
    while (cursor->bits == 0) {
        if (cursor->next_word == set.n_words)
            return BITSET_END;
        cursor->bits = set.words[cursor->next_word++];
    }
    uint32_t bit = (uint32_t)__builtin_ctzll(cursor->bits);
    cursor->bits &= cursor->bits - 1;
    return (cursor->next_word - 1) * 64 + bit;
}

/* The smallest member, or BITSET_END. */
static inline uint32_t bitset_first(struct bitset set)
{
    return bitset_next(set, &(struct bitset_cursor){ 0 });
}

/* Declares `uint32_t number` for each member, in rising order. The body may remove that member. */
#define bitset_for_each(number, set)                                                                     \
    for (struct bitset_cursor number##_cursor = { 0 }, *number##_once = &number##_cursor; number##_once; \
         number##_once = NULL)                                                                           \
        for (uint32_t number; (number = bitset_next((set), &number##_cursor)) != BITSET_END;)

#include "base/bitset.h"

#include "base/vector.h"

enum {
    STRIDE = 32 /* Words between two looks at whether the answer is known. */
};

VECTORISED(count_bits, (struct bitset set, uint32_t *result), (set, result))
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < set.n_words; i++)
        count += (uint32_t)__builtin_popcountll(set.words[i]);
    *result = count;
}

uint32_t bitset_count(struct bitset set)
{
    uint32_t count;
    count_bits(set, &count);
    return count;
}

/* Whether any member of `set` is in `other`; or with all ones for `flip`, outside it. */
VECTORISED(find_common, (struct bitset set, struct bitset other, uint64_t flip, bool *result),
           (set, other, flip, result))
{
    uint64_t any = 0;
    size_t first = 0;
    for (; !any && first + STRIDE <= set.n_words; first += STRIDE)
        for (size_t i = first; i < first + STRIDE; i++)
            any |= set.words[i] & (other.words[i] ^ flip);
    for (size_t i = any ? set.n_words : first; i < set.n_words; i++)
        any |= set.words[i] & (other.words[i] ^ flip);
    *result = any != 0;
}

bool bitset_meets(struct bitset set, struct bitset other)
{
    bool meets;
    find_common(set, other, 0, &meets);
    return meets;
}

bool bitset_is_within(struct bitset set, struct bitset other)
{
    bool has_more;
    find_common(set, other, UINT64_MAX, &has_more);
    return !has_more;
}

VECTORISED(keep_common, (struct bitset set, struct bitset other, uint64_t flip), (set, other, flip))
{
    for (size_t i = 0; i < set.n_words; i++)
        set.words[i] &= other.words[i] ^ flip;
}

void bitset_intersect(struct bitset set, struct bitset other)
{
    keep_common(set, other, 0);
}

void bitset_subtract(struct bitset set, struct bitset other)
{
    keep_common(set, other, UINT64_MAX);
}

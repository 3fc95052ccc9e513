/* Each loop works through 64 slots at a time, so that it vectorises and can skip words without feasible nodes. */
#include "framework/scores.h"

#include "base/vector.h"

VECTORISED(find_range, (const int64_t *of, struct bitset nodes, struct score_range *range), (of, nodes, range))
{
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (uint32_t word = 0; word < nodes.n_words; word++, of += 64) {
        uint64_t bits = nodes.words[word];
        if (!bits)
            continue;
        int64_t stand_in = of[__builtin_ctzll(bits)];
        for (uint64_t i = 0; i < 64; i++) {
            int64_t score = of[i];
            score = bits >> i & 1 ? score : stand_in;
            lowest = score < lowest ? score : lowest;
            highest = score > highest ? score : highest;
        }
    }
    *range = (struct score_range){ lowest, highest };
}

struct score_range scores_range(const int64_t *of, struct bitset nodes)
{
    struct score_range range;
    find_range(of, nodes, &range);
    return range;
}

VECTORISED(scale, (int64_t * of, struct bitset nodes, double offset, double sign, double highest),
           (of, nodes, offset, sign, highest))
{
    for (uint32_t word = 0; word < nodes.n_words; word++, of += 64) {
        if (!nodes.words[word])
            continue;
        for (int i = 0; i < 64; i++) {
            double score = offset + sign * vector_double(of[i]);
            score = score > 0 ? score : 0; /* Slots outside the set may hold anything. */
            of[i] = (int32_t)(MAX_SCORE * (score < highest ? score : highest) / highest);
        }
    }
}

void scores_scale(struct scores *scores, int64_t offset, int sign, int64_t highest)
{
    scale(scores->of, scores->nodes, (double)offset, sign, (double)highest);
}

void scores_scale_to_highest(struct scores *scores)
{
    int64_t highest = scores_range(scores->of, scores->nodes).highest;
    if (highest <= 0)
        scores_set_uniform(scores, 0);
    else if (highest < VECTOR_EXACT_BELOW)
        scores_scale(scores, 0, +1, highest);
    else
        bitset_for_each (slot, scores->nodes)
            scores->of[slot] = (int64_t)((__int128)scores->of[slot] * MAX_SCORE / highest);
}

void scores_reverse(struct scores *scores)
{
    scores->common = MAX_SCORE - scores->common;
    for (size_t word = 0; !scores->uniform && word < scores->nodes.n_words; word++)
        for (size_t slot = word * 64; scores->nodes.words[word] && slot < word * 64 + 64; slot++)
            scores->of[slot] = MAX_SCORE - scores->of[slot];
}

VECTORISED(add_weighted, (int64_t *restrict totals, const int64_t *restrict of, struct bitset nodes, int32_t weight),
           (totals, of, nodes, weight))
{
    for (uint32_t word = 0; word < nodes.n_words; word++, of += 64, totals += 64)
        if (nodes.words[word])
            for (int i = 0; i < 64; i++)
                totals[i] += (int64_t)(int32_t)of[i] * weight;
}

void scores_add_weighted(int64_t *totals, const struct scores *scores, int64_t weight)
{
    add_weighted(totals, scores->of, scores->nodes, (int32_t)weight);
}

VECTORISED(keep_equal, (const int64_t *of, struct bitset nodes, int64_t wanted), (of, nodes, wanted))
{
    for (uint32_t word = 0; word < nodes.n_words; word++, of += 64) {
        if (!nodes.words[word])
            continue;
        uint64_t equal = 0;
        for (uint64_t i = 0; i < 64; i++)
            equal |= (uint64_t)(of[i] == wanted) << i;
        nodes.words[word] &= equal;
    }
}

void scores_keep_highest(const int64_t *of, struct bitset nodes)
{
    keep_equal(of, nodes, scores_range(of, nodes).highest);
}

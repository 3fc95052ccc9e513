/* scores.h: one plugin's scores for the feasible nodes, and the usual ways to normalise them. */
#pragma once
#include "base/bitset.h"

enum {
    MAX_SCORE = 100
};

struct scores {
    struct bitset nodes; /* The feasible ones. */
    int64_t *of;         /* By slot; zero at first. What other slots come to hold is ignored. */
    bool uniform;        /* Every node has `common`, already normalised; `of` is not read. */
    int64_t common;
};

/* A `score_set` that calls this must have left `of` alone. */
static inline void scores_set_uniform(struct scores *scores, int64_t score)
{
    scores->uniform = true;
    scores->common = score;
}

struct score_range {
    int64_t lowest, highest;
};

/* Over `nodes`; INT64_MAX and INT64_MIN if there are none. */
struct score_range scores_range(const int64_t *of, struct bitset nodes);
/* 100 x (offset + sign x score) / highest, where the bracket lies in [0, highest] and highest is below 2^46. */
void scores_scale(struct scores *scores, int64_t offset, int sign, int64_t highest);
/* 100 x score / highest, for scores that are not negative; all 0 if the highest is. */
void scores_scale_to_highest(struct scores *scores);
/* 100 - score. */
void scores_reverse(struct scores *scores);
void scores_add_weighted(int64_t *totals, const struct scores *scores, int64_t weight);
/* Narrows `nodes` to those whose score is the highest. */
void scores_keep_highest(const int64_t *of, struct bitset nodes);

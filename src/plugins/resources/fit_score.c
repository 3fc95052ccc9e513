/* NodeResourcesFit's three scoring strategies: in integers, and to the same result in vectors of doubles. */
#include <math.h>

#include "base/vector.h"
#include "plugins/resources/fit.h"

/* The weights then add up to 1,600 at most, and a float tells any such fraction of up to 100 from a whole or a half. */
enum {
    MOST_GAUGES_IN_FLOATS = 16
};

struct verdict fit_pre_score(struct plugin_run *self, struct cycle *cycle, UNUSED struct bitset feasible)
{
    const struct fit_args *args = self->args;
    self->state = gauges_for(cycle, args->weights, REQUESTS_WITH_DEFAULTS);
    return OK;
}

int64_t fit_score(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct fit_args *args = self->args;
    const struct gauges *gauges = self->state;
    bool by_shape = args->strategy == REQUESTED_TO_CAPACITY_RATIO;
    int64_t sum = 0, weights = 0;
    for (const struct gauge *gauge = gauges->items; gauge < gauges->items + gauges->count; gauge++) {
        __int128 allocatable = gauge->allocatable[node->slot],
                 used = (__int128)gauge->used[node->slot] + gauge->request;
        if (allocatable == 0)
            continue;
        used = used < allocatable ? used : allocatable;
        int64_t score =
            (int64_t)((args->strategy == LEAST_ALLOCATED ? allocatable - used : used) * MAX_SCORE / allocatable);
        score = by_shape ? args->shape[score] : score;
        sum += score * gauge->weight;
        weights += by_shape && score == 0 ? 0 : gauge->weight;
    }
    if (weights == 0)
        return 0;
    return by_shape ? (2 * sum + weights) / (2 * weights) : sum / weights; /* Only the shape's mean is rounded. */
}

static ALWAYS_INLINE void add_gauge(const struct fit_args *args, const struct gauge *gauge, uint32_t first,
                                    int32_t *restrict sums, int32_t *restrict weights)
{
    const int64_t *allocatable = gauge->allocatable + first, *in_use = gauge->used + first;
    const double request = (double)gauge->request, counts_free = args->strategy == LEAST_ALLOCATED,
                 sign = 1 - 2 * counts_free;
    int32_t scores[64], weight[64], full_weight = (int32_t)gauge->weight;
    for (int i = 0; i < 64; i++) {
        double whole = vector_double(allocatable[i]), used = vector_double(in_use[i]) + request;
        used = used < whole ? used : whole;
        scores[i] = (int32_t)((counts_free * whole + sign * used) * MAX_SCORE / (whole > 1 ? whole : 1));
        weight[i] = (int32_t)(whole < 1 ? whole : 1) * full_weight;
    }
    if (args->strategy == REQUESTED_TO_CAPACITY_RATIO) {
        for (int i = 0; i < 64; i++) {
            scores[i] = args->shape[scores[i]];
            weight[i] = scores[i] > 0 ? weight[i] : 0;
        }
    }
    for (int i = 0; i < 64; i++) {
        sums[i] += scores[i] * weight[i];
        weights[i] += weight[i];
    }
}

VECTORISED(score_in_doubles, (const struct fit_args *args, const struct gauges *gauges, struct scores *scores),
           (args, gauges, scores))
{
    const float rounding = args->strategy == REQUESTED_TO_CAPACITY_RATIO ? 0.5F : 0;
    for (uint32_t word = 0; word < scores->nodes.n_words; word++) {
        if (!scores->nodes.words[word])
            continue;
        int32_t sums[64] = { 0 }, weights[64] = { 0 };
        for (size_t i = 0; i < gauges->count; i++)
            add_gauge(args, &gauges->items[i], word * 64, sums, weights);
        int64_t *of = scores->of + word * 64;
        for (int i = 0; i < 64; i++)
            of[i] = (int32_t)((float)sums[i] / (float)(weights[i] > 1 ? weights[i] : 1) + rounding);
    }
}

void fit_score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    const struct gauges *gauges = self->state;
    if (gauges->exact_in_doubles && gauges->count <= MOST_GAUGES_IN_FLOATS)
        score_in_doubles(self->args, gauges, scores);
    else
        bitset_for_each (slot, scores->nodes)
            scores->of[slot] = fit_score(self, cycle, cycle->cache->by_slot[slot]);
}

static double fullness(const struct gauges *gauges, uint32_t slot)
{
    double sum = 0;
    for (const struct gauge *gauge = gauges->items; gauge < gauges->items + gauges->count; gauge++)
        if (gauge->allocatable[slot] > 0)
            sum += (double)gauge->weight * (double)gauge->used[slot] / (double)gauge->allocatable[slot];
    return sum;
}

/* Scores are whole percentages, so without this each tiny pod could open a node of its own. */
void fit_narrow_tie(struct plugin_run *self, struct bitset tied)
{
    if (((const struct fit_args *)self->args)->strategy != MOST_ALLOCATED)
        return;
    double fullest = 0;
    bitset_for_each (slot, tied)
        fullest = fmax(fullest, fullness(self->state, slot));
    bitset_for_each (slot, tied)
        if (fullness(self->state, slot) < fullest)
            bitset_remove(tied, slot);
}

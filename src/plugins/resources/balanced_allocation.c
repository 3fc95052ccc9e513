/* NodeResourcesBalancedAllocation: prefers nodes whose resources would be used in equal shares. From 1.36 it
 * prefers those whose shares the pod would even out the most. */
#include <math.h>

#include "base/vector.h"
#include "plugins/resources/scored_resources.h"

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct resource_weights *weights = arena_new(arena, struct resource_weights);
    const struct value *list = value_get(args, "resources");
    if ((args && value_check_keys(args, NAMES("apiVersion", "kind", "resources"), err) < 0) ||
        resource_weights_parse(list, 1, weights, arena, err) < 0)
        return NULL;
    for (size_t i = 0; list && i < list->count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (weights->items[i].name == weights->items[j].name) {
                value_error(list->items[i], err, "%s is listed twice", weights->items[i].name);
                return NULL;
            }
        }
    }
    return weights;
}

static struct verdict pre_score(struct plugin_run *self, struct cycle *cycle, UNUSED struct bitset feasible)
{
    struct gauges *gauges = self->state =
        gauges_for(cycle, *(const struct resource_weights *)self->args, REAL_REQUESTS);
    return gauges->requests_any ? OK : SKIP;
}

/* Negative if the node does not offer the resource. */
static double share_used(const struct gauge *gauge, uint32_t slot, bool with_pod)
{
    if (gauge->allocatable[slot] == 0)
        return -1;
    return fmin(1, (double)clamp_to_int64((__int128)gauge->used[slot] + (with_pod ? gauge->request : 0)) /
                       (double)gauge->allocatable[slot]);
}

/* From 50 to 100. */
static int64_t balance(const struct gauges *gauges, uint32_t slot, bool with_pod)
{
    double total = 0, first = 0, last = 0, count = 0, squares = 0;
    for (size_t i = 0; i < gauges->count; i++) {
        double share = share_used(&gauges->items[i], slot, with_pod);
        if (share < 0)
            continue;
        first = count++ == 0 ? share : first;
        total += last = share;
    }
    for (size_t i = 0; count > 2 && i < gauges->count; i++) {
        double share = share_used(&gauges->items[i], slot, with_pod);
        squares += share < 0 ? 0 : (share - total / count) * (share - total / count);
    }
    double deviation = count > 2 ? sqrt(squares / count) : fabs((first - last) / 2);
    return (int64_t)((1 - deviation) * MAX_SCORE);
}

static bool scores_the_change(const struct cycle *cycle)
{
    return cycle->cache->kubernetes_minor >= 36;
}

static ALWAYS_INLINE int64_t score_of_change(int64_t with_pod, int64_t without)
{
    return MAX_SCORE / 2 + (int64_t)((uint64_t)(MAX_SCORE / 2 + with_pod - without) / 2);
}

static int64_t score(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    int64_t with_pod = balance(self->state, node->slot, true);
    return scores_the_change(cycle) ? score_of_change(with_pod, balance(self->state, node->slot, false)) : with_pod;
}

/* With `is_baseline`, it finds the balance without the pod, and sets that against the one in `scores`. */
VECTORISED(score_two, (struct gauge a, struct gauge b, bool is_baseline, struct scores *scores),
           (a, b, is_baseline, scores))
{
    const double a_request = is_baseline ? 0 : (double)a.request, b_request = is_baseline ? 0 : (double)b.request;
    for (size_t word = 0; word < scores->nodes.n_words; word++) {
        if (!scores->nodes.words[word])
            continue;
        int32_t results[64];
        for (size_t i = 0, slot = word * 64; i < 64; i++, slot++) {
            double a_whole = vector_double(a.allocatable[slot]), b_whole = vector_double(b.allocatable[slot]);
            double a_share = (vector_double(a.used[slot]) + a_request) / (a_whole > 1 ? a_whole : 1);
            double b_share = (vector_double(b.used[slot]) + b_request) / (b_whole > 1 ? b_whole : 1);
            double deviation = fabs(((a_share < 1 ? a_share : 1) - (b_share < 1 ? b_share : 1)) / 2);
            results[i] = (int32_t)((1 - (a_whole * b_whole > 0 ? deviation : 0)) * MAX_SCORE);
        }
        int64_t *of = &scores->of[word * 64];
        if (is_baseline)
            for (size_t i = 0; i < 64; i++)
                of[i] = score_of_change(of[i], results[i]);
        else
            for (size_t i = 0; i < 64; i++)
                of[i] = results[i];
    }
}

static void score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    const struct gauges *gauges = self->state;
    if (gauges->count != 2 || !gauges->exact_in_doubles) {
        bitset_for_each (slot, scores->nodes)
            scores->of[slot] = score(self, cycle, cycle->cache->by_slot[slot]);
        return;
    }
    score_two(gauges->items[0], gauges->items[1], false, scores);
    if (scores_the_change(cycle))
        score_two(gauges->items[0], gauges->items[1], true, scores);
}

const struct plugin balanced_allocation_plugin = {
    .name = "NodeResourcesBalancedAllocation",
    .configure = configure,
    .pre_score = pre_score,
    .score = score,
    .score_set = score_set,
    .score_key = gauges_key,
};

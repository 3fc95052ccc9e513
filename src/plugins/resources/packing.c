/* ResourcePacking: packs some resources and spreads others, and keeps the nodes that have scarce ones for the pods that
 * need them. */
#include "plugins/resources/packing.h"

#include "base/vector.h"
#include "plugins/resources/fit.h"
#include "plugins/resources/stranding.h"

extern const struct plugin node_resources_fit_plugin, balanced_allocation_plugin;

/* For a pod that needs nothing scarce, nodes with scarce resources score in the lowest band, and others in the highest.
 * The gap between the two is what outweighs other plugins. */
enum {
    BAND = 40
};

struct meter {
    struct gauge gauge;
    const struct column *column;
    bool packs, is_scarce;
};

struct meters {
    struct meter *items;
    size_t count;
};

struct packing {
    struct meters wanted;
    struct meters avoided; /* None if the pod requests any scarce resource. */
    bool exact_in_doubles;
    const struct stranding *stranding; /* If not NULL, it takes the place of the meters. */
};

/* NULL unless the choice is among nodes with scarce resources, and rests on those alone. */
static const struct stranding *rank_by_stranding(struct cycle *cycle, const struct packing *packing,
                                                 struct bitset feasible)
{
    bool avoids = packing->avoided.count > 0;
    if (avoids && cycle->pod->common->claims) /* Its requests do not show what it takes. */
        return NULL;
    struct meters meters = avoids ? packing->avoided : packing->wanted;
    struct scarce_resource *resources = arena_array(cycle->scratch, struct scarce_resource, meters.count);
    for (size_t i = 0; i < meters.count; i++) {
        if (!meters.items[i].is_scarce || !meters.items[i].packs)
            return NULL;
        resources[i] = (struct scarce_resource){ meters.items[i].column, meters.items[i].gauge.weight };
    }
    return stranding_rank(cycle, resources, meters.count, feasible);
}

/* They would break ties towards the emptiest node, which is the one to keep for a large pod. */
static void skip_spreading_scores(struct cycle *cycle)
{
    const struct plugin_run *fit = cycle_find_run(cycle, &node_resources_fit_plugin);
    const struct plugin_run *balance = cycle_find_run(cycle, &balanced_allocation_plugin);
    if (fit && ((const struct fit_args *)fit->args)->strategy == LEAST_ALLOCATED)
        cycle->skipped_scores |= fit->bit;
    if (balance)
        cycle->skipped_scores |= balance->bit;
}

static struct verdict pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible)
{
    const struct map *columns = &cycle->cache->columns.by_resource;
    struct packing *packing = self->state = arena_new(cycle->scratch, struct packing);
    packing->wanted.items = arena_array(cycle->scratch, struct meter, columns->count);
    packing->avoided.items = arena_array(cycle->scratch, struct meter, columns->count);
    packing->exact_in_doubles = true;
    bool needs_scarce = false;
    map_for_each (const struct column, column, columns) {
        const struct packing_rule *rule = packing_rule_for(self->args, column->resource);
        if (!rule)
            continue;
        const struct request *request = requests_find(cycle->pod->requests, column->resource);
        struct gauge gauge = { column->allocatable, column->scored, request ? request->scored_when_incoming : 0,
                               rule->weight };
        if (gauge.request > 0 || !resource_is_scalar(column->resource))
            packing->wanted.items[packing->wanted.count++] =
                (struct meter){ gauge, column, rule->packs, rule->is_scarce };
        else if (rule->is_scarce) /* If it must take such a node, it should leave the idle ones whole. */
            packing->avoided.items[packing->avoided.count++] =
                (struct meter){ gauge, column, .packs = true, .is_scarce = true };
        needs_scarce |= rule->is_scarce && gauge.request > 0;
        packing->exact_in_doubles &= column->n_large == 0 && gauge.request < VECTOR_EXACT_BELOW;
    }
    if (needs_scarce)
        packing->avoided.count = 0;
    if (packing->wanted.count + packing->avoided.count == 0)
        return SKIP;
    if (((const struct packing_args *)self->args)->avoids_stranding)
        packing->stranding = rank_by_stranding(cycle, packing, feasible);
    if (packing->stranding)
        skip_spreading_scores(cycle);
    return OK;
}

/* The weighted mean over the resources that the node offers; -1 if it offers none. */
static int32_t mean_at(struct meters meters, uint32_t slot)
{
    int64_t sum = 0, weights = 0;
    for (const struct meter *meter = meters.items; meter < meters.items + meters.count; meter++) {
        __int128 whole = meter->gauge.allocatable[slot], left = whole - meter->gauge.used[slot] - meter->gauge.request;
        if (whole == 0)
            continue;
        left = left > 0 ? left : 0;
        sum += (int64_t)((meter->packs ? whole - left : left) * MAX_SCORE / whole) * meter->gauge.weight;
        weights += meter->gauge.weight;
    }
    return weights > 0 ? (int32_t)(sum / weights) : -1;
}

static ALWAYS_INLINE int32_t combine(bool avoids, int32_t wanted, int32_t avoided)
{
    int32_t plain = wanted > 0 ? wanted : 0;
    int32_t banded = avoided >= 0 ? avoided * BAND / MAX_SCORE : MAX_SCORE - BAND + plain * BAND / MAX_SCORE;
    return avoids ? banded : plain;
}

static int64_t score(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct packing *packing = self->state;
    if (packing->stranding)
        return packing->stranding->scores[node->slot];
    return combine(packing->avoided.count > 0, mean_at(packing->wanted, node->slot),
                   mean_at(packing->avoided, node->slot));
}

/* mean_at() for the 64 slots from `first`. */
static ALWAYS_INLINE void means_from(struct meters meters, uint32_t first, int32_t *restrict means)
{
    double sums[64] = { 0 }, weights[64] = { 0 };
    for (const struct meter *meter = meters.items; meter < meters.items + meters.count; meter++) {
        const int64_t *allocatable = meter->gauge.allocatable + first, *used = meter->gauge.used + first;
        const double request = (double)meter->gauge.request, weight = (double)meter->gauge.weight, packs = meter->packs;
        for (int i = 0; i < 64; i++) {
            double whole = vector_double(allocatable[i]), left = whole - vector_double(used[i]) - request;
            double counted = packs * whole + (1 - 2 * packs) * (left > 0 ? left : 0);
            sums[i] += weight * (int32_t)(counted * MAX_SCORE / (whole > 1 ? whole : 1));
            weights[i] += weight * (whole < 1 ? whole : 1);
        }
    }
    for (int i = 0; i < 64; i++)
        means[i] = (int32_t)((weights[i] > 0 ? sums[i] : -1) / (weights[i] > 1 ? weights[i] : 1));
}

VECTORISED(score_in_doubles, (const struct packing *packing, struct scores *scores), (packing, scores))
{
    const bool avoids = packing->avoided.count > 0;
    for (uint32_t word = 0; word < scores->nodes.n_words; word++) {
        if (!scores->nodes.words[word])
            continue;
        int32_t wanted[64], avoided[64];
        means_from(packing->wanted, word * 64, wanted);
        means_from(packing->avoided, word * 64, avoided);
        int64_t *of = scores->of + word * 64;
        for (int i = 0; i < 64; i++)
            of[i] = combine(avoids, wanted[i], avoided[i]);
    }
}

static void score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    const struct packing *packing = self->state;
    if (packing->stranding)
        memcpy(scores->of, packing->stranding->scores, cycle->cache->n_slots * sizeof(*scores->of));
    else if (packing->exact_in_doubles)
        score_in_doubles(packing, scores);
    else
        bitset_for_each (slot, scores->nodes)
            scores->of[slot] = score(self, cycle, cycle->cache->by_slot[slot]);
}

static uint64_t key_of(struct meters meters)
{
    uint64_t key = 0;
    for (const struct meter *meter = meters.items; meter < meters.items + meters.count; meter++)
        key += hash_combine(hash_string(meter->column->resource), (uint64_t)meter->gauge.request);
    return key;
}

/* What is stranded changes on every node with each pod that is placed. */
static uint64_t score_key(struct plugin_run *self, UNUSED struct cycle *cycle)
{
    const struct packing *packing = self->state;
    return packing->stranding ? 0 : hash_combine(key_of(packing->wanted), key_of(packing->avoided)) | 1;
}

static void narrow_tie(struct plugin_run *self, struct bitset tied)
{
    const struct packing *packing = self->state;
    if (packing->stranding)
        scores_keep_highest(packing->stranding->fullness, tied);
}

const struct plugin resource_packing_plugin = {
    .name = "ResourcePacking",
    .configure = packing_configure,
    .pre_score = pre_score,
    .score = score,
    .score_set = score_set,
    .score_key = score_key,
    .narrow_tie = narrow_tie,
};

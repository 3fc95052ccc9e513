/* PodTopologySpread's score: the fewer matching pods in a node's domains, the better. */
#include <math.h>

#include "base/vector.h"
#include "plugins/topology/spread.h"

/* What one rule costs a node: n_pods x weight + slack, or nothing without the key. */
struct cost {
    const uint32_t *domain_of;
    const int64_t *n_pods; /* By slot for host names; otherwise by domain. */
    bool by_slot;
    double weight, slack;
};

struct soft_rules {
    struct bitset scored; /* The other feasible nodes lack a key, and get 0. */
    size_t count;
    struct cost costs[];
};

static struct cost cost_of(struct cycle *cycle, struct spread_rule *rule, struct bitset scored)
{
    const struct node_counts *counts = spread_count_pods(cycle, rule);
    struct cost cost = {
        .domain_of = rule->sums.topology->domain_of,
        .n_pods = rule->sums.of,
        .by_slot = string_equals(rule->sums.key, LABEL_HOSTNAME),
        .slack = rule->constraint->max_skew - 1,
    };
    uint32_t size;
    if (cost.by_slot) {
        int64_t *n_pods = arena_array(cycle->scratch, int64_t, cycle->cache->n_slots);
        struct node_count each;
        for (uint32_t cursor = 0; node_counts_next(counts, &cursor, &each);)
            n_pods[each.slot] = each.count;
        cost.n_pods = n_pods;
        size = bitset_count(scored);
    } else {
        domain_sums_add(cycle, &rule->sums, counts, 1, &rule->eligible);
        struct bitset unlabelled = bitset_clone(cycle->scratch, scored);
        bitset_subtract(unlabelled, nodes_with_key(cycle, &rule->sums));
        size = count_domains(cycle, &rule->sums, scored) + !bitset_is_empty(unlabelled);
    }
    cost.weight = log(size + 2.0);
    return cost;
}

struct verdict spread_pre_score(struct plugin_run *self, struct cycle *cycle, struct bitset feasible)
{
    struct spread_rules rules = spread_rules_for(cycle, self->args, false);
    if (rules.count == 0)
        return SKIP;
    struct soft_rules *soft = self->state =
        arena_alloc(cycle->scratch, sizeof(*soft) + rules.count * sizeof(struct cost));
    soft->scored = bitset_clone(cycle->scratch, feasible);
    bitset_intersect(soft->scored, rules.labelled);
    for (size_t i = 0; i < rules.count; i++)
        if (rules.items[i].sums.topology)
            soft->costs[soft->count++] = cost_of(cycle, &rules.items[i], soft->scored);
    return OK;
}

int64_t spread_score(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct soft_rules *soft = self->state;
    double sum = 0;
    for (const struct cost *cost = soft->costs; cost < soft->costs + soft->count; cost++) {
        uint32_t domain = cost->domain_of[node->slot];
        if (domain != 0)
            sum += (double)cost->n_pods[cost->by_slot ? node->slot : domain] * cost->weight + cost->slack;
    }
    return (int64_t)round(sum);
}

static ALWAYS_INLINE void add_cost(const struct cost *cost, uint32_t first, double *restrict sums)
{
    const uint32_t *domains = cost->domain_of + first;
    const double weight = cost->weight, slack = cost->slack;
    int64_t gathered[64];
    for (int i = 0; !cost->by_slot && i < 64; i++)
        gathered[i] = cost->n_pods[domains[i]];
    const int64_t *n_pods = cost->by_slot ? cost->n_pods + first : gathered;
    for (int i = 0; i < 64; i++)
        sums[i] += (double)(domains[i] != 0) * (vector_double(n_pods[i]) * weight + slack);
}

VECTORISED(score_all, (const struct soft_rules *soft, int64_t *of), (soft, of))
{
    for (uint32_t word = 0; word < soft->scored.n_words; word++, of += 64) {
        if (!soft->scored.words[word])
            continue;
        double sums[64] = { 0 };
        for (size_t i = 0; i < soft->count; i++)
            add_cost(&soft->costs[i], word * 64, sums);
        for (int i = 0; i < 64; i++)
            of[i] = vector_integer(floor(sums[i] + 0.5));
    }
}

void spread_score_set(struct plugin_run *self, UNUSED struct cycle *cycle, struct scores *scores)
{
    score_all(self->state, scores->of);
}

/* The lowest cost gets 100, and the others fall in proportion to the highest. */
void spread_normalize(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    const struct soft_rules *soft = self->state;
    if (bitset_is_empty(soft->scored)) {
        scores_set_uniform(scores, 0);
        return;
    }
    struct score_range range = scores_range(scores->of, soft->scored);
    int64_t highest = range.highest > 0 ? range.highest : 1;
    scores_scale(scores, highest + range.lowest, -1, highest);
    struct bitset ignored = bitset_clone(cycle->scratch, scores->nodes);
    bitset_subtract(ignored, soft->scored);
    bitset_for_each (slot, ignored)
        scores->of[slot] = 0;
}

/* PodTopologySpread's score: the fewer matching pods in a node's domains, the better. */
#include <math.h>

#include "base/vector.h"
#include "plugins/topology/spread.h"

/* What one rule costs a node: n_pods x weight + slack, or nothing without the key. */
struct cost {
    const struct domain_sums *sums;
    const int64_t *by_slot; /* In place of the sums, if nodes share a host name: each counts only its own pods. */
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
    struct cost cost = { .sums = &rule->sums, .slack = rule->constraint->max_skew - 1 };
    bool is_by_host = string_equals(rule->sums.key, LABEL_HOSTNAME);
    domain_sums_add(cycle, &rule->sums, counts, 1, is_by_host ? NULL : &rule->eligible);
    if (is_by_host && !has_a_domain_for_each_node(rule->sums.topology)) {
        int64_t *n_pods = arena_array(cycle->scratch, int64_t, cycle->cache->n_slots);
        struct node_count each;
        for (uint32_t cursor = 0; node_counts_next(counts, &cursor, &each);)
            n_pods[each.slot] = each.count;
        cost.by_slot = n_pods;
    }
    uint32_t size = is_by_host ? bitset_count(scored)
                               : count_domains(cycle, &rule->sums, scored) +
                                     !bitset_is_within(scored, nodes_with_key(cycle, &rule->sums));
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
        uint32_t domain = domain_of(cost->sums, node->slot);
        if (domain != 0)
            sum += (double)(cost->by_slot ? cost->by_slot[node->slot] : domain_sum(cost->sums, domain)) * cost->weight +
                   cost->slack;
    }
    return (int64_t)round(sum);
}

/* A cost in the form for whole words of nodes. */
struct dense_cost {
    const uint32_t *domain_of;
    const int64_t *n_pods; /* By slot or by domain. */
    bool is_by_slot;
    double weight, slack;
};

static ALWAYS_INLINE void add_cost(const struct dense_cost *cost, uint32_t first, double *restrict sums)
{
    const uint32_t *domains = cost->domain_of + first;
    const double weight = cost->weight, slack = cost->slack;
    int64_t gathered[64];
    for (int i = 0; !cost->is_by_slot && i < 64; i++)
        gathered[i] = cost->n_pods[domains[i]];
    const int64_t *n_pods = cost->is_by_slot ? cost->n_pods + first : gathered;
    for (int i = 0; i < 64; i++)
        sums[i] += (double)(domains[i] != 0) * (vector_double(n_pods[i]) * weight + slack);
}

VECTORISED(score_all, (const struct soft_rules *soft, const struct dense_cost *costs, int64_t *of), (soft, costs, of))
{
    for (uint32_t word = 0; word < soft->scored.n_words; word++, of += 64) {
        if (!soft->scored.words[word])
            continue;
        double sums[64] = { 0 };
        for (size_t i = 0; i < soft->count; i++)
            add_cost(&costs[i], word * 64, sums);
        for (int i = 0; i < 64; i++)
            of[i] = vector_integer(floor(sums[i] + 0.5));
    }
}

static struct dense_cost make_dense(struct cycle *cycle, const struct cost *cost)
{
    const struct domain_sums *sums = cost->sums;
    const struct label_key *topology = sums->topology;
    struct dense_cost dense = { topology->domain_of, cost->by_slot,
                                cost->by_slot || has_a_domain_for_each_node(topology), cost->weight, cost->slack };
    if (cost->by_slot)
        return dense;
    int64_t *n_pods =
        arena_array(cycle->scratch, int64_t, dense.is_by_slot ? cycle->cache->n_slots : topology->by_id.count);
    for (const uint32_t *id = sums->touched; id < sums->touched + sums->n_touched; id++) {
        if (dense.is_by_slot)
            slot_set_credit(&topology->by_id.items[*id]->nodes, n_pods, sums->of[*id]);
        else
            n_pods[*id] = sums->of[*id];
    }
    dense.n_pods = n_pods;
    return dense;
}

void spread_score_set(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    const struct soft_rules *soft = self->state;
    struct dense_cost *costs = arena_array(cycle->scratch, struct dense_cost, soft->count);
    for (size_t i = 0; i < soft->count; i++)
        costs[i] = make_dense(cycle, &soft->costs[i]);
    score_all(soft, costs, scores->of);
}

void spread_split_nodes(struct plugin_run *self, struct cycle *cycle, struct node_classes *classes)
{
    const struct soft_rules *soft = self->state;
    node_classes_split(classes, soft->scored);
    for (const struct cost *cost = soft->costs; cost < soft->costs + soft->count; cost++) {
        classes->are_too_many |= cost->by_slot != NULL;
        node_classes_split(classes, nodes_with_key(cycle, cost->sums));
        split_by_sums(classes, cost->sums);
    }
}

/* The lowest cost gets 100, and the others fall in proportion to the highest. */
void spread_normalize(struct plugin_run *self, struct cycle *cycle, struct scores *scores)
{
    const struct soft_rules *soft = self->state;
    struct bitset scored = bitset_clone(cycle->scratch, scores->nodes);
    bitset_intersect(scored, soft->scored);
    if (bitset_is_empty(scored)) {
        scores_set_uniform(scores, 0);
        return;
    }
    struct score_range range = scores_range(scores->of, scored);
    int64_t highest = range.highest > 0 ? range.highest : 1;
    scores_scale(scores, highest + range.lowest, -1, highest);
    struct bitset ignored = bitset_clone(cycle->scratch, scores->nodes);
    bitset_subtract(ignored, soft->scored);
    bitset_for_each (slot, ignored)
        scores->of[slot] = 0;
}

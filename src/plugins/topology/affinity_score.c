/* InterPodAffinity's score: the weights of the pod's preferences, and of other pods' terms that match it, by domain. */
#include "base/vector.h"
#include "plugins/topology/affinity.h"

struct score_state {
    struct cycle *cycle;
    int64_t hard_weight;
    struct sums_by_key *sums;
};

static void add(struct score_state *state, const char *key, const struct node_counts *counts, int64_t weight)
{
    if (weight != 0 && counts->by_slot.count > 0)
        domain_sums_add(state->cycle, sums_for_key(state->cycle, &state->sums, key), counts, weight, NULL);
}

static void add_placed_term(void *context, const struct term_holders *holders)
{
    struct score_state *state = context;
    if (cache_matcher_covers(state->cycle->cache, holders->matcher, state->cycle->pod->meta.ns))
        add(state, holders->topology_key, &holders->counts,
            holders->role == TERM_PREFERS ? holders->weight : state->hard_weight);
}

struct verdict affinity_pre_score(struct plugin_run *self, struct cycle *cycle, UNUSED struct bitset feasible)
{
    const struct affinity_args *args = self->args;
    const struct pod_terms *own = &cycle->pod->constraints->terms[TERM_PREFERS];
    if (args->ignore_others_preferences && own->count == 0)
        return SKIP;
    struct score_state state = { .cycle = cycle, .hard_weight = args->hard_weight };
    for (const struct pod_term *term = own->items; term < own->items + own->count; term++)
        add(&state, term->topology_key, cache_count_pods(cycle->cache, &term->matcher, 1, TERMINATING_COUNT),
            term->weight);
    cache_visit_terms(cycle->cache, TERM_PREFERS, cycle->pod, add_placed_term, &state);
    cache_visit_terms(cycle->cache, TERM_ATTRACTS, cycle->pod, add_placed_term, &state);
    self->state = state.sums;
    return state.sums ? OK : SKIP;
}

int64_t affinity_score(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    int64_t total = 0;
    for (const struct sums_by_key *each = self->state; each; each = each->next)
        total += domain_sum_at(&each->sums, node->slot);
    return total;
}

void affinity_score_set(struct plugin_run *self, UNUSED struct cycle *cycle, struct scores *scores)
{
    for (const struct sums_by_key *each = self->state; each; each = each->next) {
        const struct domain_sums *sums = &each->sums;
        for (uint32_t i = 0; i < sums->n_touched; i++)
            slot_set_credit(&sums->topology->by_id.items[sums->touched[i]]->nodes, scores->of,
                            sums->of[sums->touched[i]]);
    }
}

void affinity_split_nodes(struct plugin_run *self, UNUSED struct cycle *cycle, struct node_classes *classes)
{
    for (const struct sums_by_key *each = self->state; each; each = each->next)
        split_by_sums(classes, &each->sums);
}

/* Dividing first, as kube-scheduler does, makes 29 out of 100 come to 28. */
VECTORISED(stretch, (int64_t * of, struct bitset nodes, struct score_range range), (of, nodes, range))
{
    const int64_t span = range.highest - range.lowest;
    for (uint32_t word = 0; word < nodes.n_words; word++, of += 64) {
        if (!nodes.words[word])
            continue;
        for (int i = 0; i < 64; i++) {
            int64_t above = of[i] - range.lowest;
            above = above < 0 ? 0 : above > span ? span : above;
            of[i] = (int32_t)(MAX_SCORE * (vector_double(above) / vector_double(span)));
        }
    }
}

void affinity_normalize(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle, struct scores *scores)
{
    struct score_range range = scores_range(scores->of, scores->nodes);
    if (range.highest == range.lowest)
        scores_set_uniform(scores, 0);
    else
        stretch(scores->of, scores->nodes, range);
}

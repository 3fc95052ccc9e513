/* InterPodAffinity: a pod's required affinity and anti-affinity, and the anti-affinity of the pods already placed. */
#include "plugins/topology/affinity.h"

static const void *configure(const struct value *args, struct arena *arena, struct error *err)
{
    struct affinity_args *parsed = arena_new(arena, struct affinity_args);
    parsed->hard_weight = 1;
    if ((args && value_check_keys(
                     args, NAMES("apiVersion", "kind", "hardPodAffinityWeight", "ignorePreferredTermsOfExistingPods"),
                     err) < 0) ||
        value_to_integer(value_get(args, "hardPodAffinityWeight"), 0, MAX_SCORE, &parsed->hard_weight, err) < 0 ||
        value_to_bool(value_get(args, "ignorePreferredTermsOfExistingPods"), &parsed->ignore_others_preferences, err) <
            0)
        return NULL;
    return parsed;
}

static void count_wanted(struct affinity_state *state)
{
    struct cycle *cycle = state->cycle;
    size_t count = state->attracting->count;
    for (size_t i = 0; i < count; i++)
        state->reads_namespaces |= pod_matcher_reads_namespaces(state->attracting->items[i].matcher);
    const struct node_counts *counts = cache_count_affinity_matches(cycle->cache, cycle->pod, cycle->scratch);
    state->wanted = arena_array(cycle->scratch, struct domain_sums, count);
    for (size_t i = 0; i < count; i++) {
        struct domain_sums *sums = &state->wanted[i];
        *sums = domain_sums_create(cycle, state->attracting->items[i].topology_key);
        domain_sums_add(cycle, sums, counts, 1, NULL);
        for (uint32_t j = 0; j < sums->n_touched; j++)
            state->n_wanted += sums->of[sums->touched[j]];
    }
    state->may_be_first = cache_affinity_matches(cycle->cache, cycle->pod, cycle->pod);
}

static void count_objections(void *context, const struct term_holders *holders)
{
    struct affinity_state *state = context;
    state->reads_namespaces |= pod_matcher_reads_namespaces(holders->matcher);
    if (cache_matcher_covers(state->cycle->cache, holders->matcher, state->cycle->pod->meta.ns))
        domain_sums_add(state->cycle, sums_for_key(state->cycle, &state->objecting, holders->topology_key),
                        &holders->counts, 1, NULL);
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    struct affinity_state *state = self->state = arena_new(cycle->scratch, struct affinity_state);
    state->cycle = cycle;
    state->attracting = &cycle->pod->constraints->terms[TERM_ATTRACTS];
    state->repelling = &cycle->pod->constraints->terms[TERM_REPELS];
    if (state->attracting->count > 0)
        count_wanted(state);
    for (size_t i = 0; i < state->repelling->count; i++) {
        const struct pod_term *term = &state->repelling->items[i];
        state->reads_namespaces |= pod_matcher_reads_namespaces(term->matcher);
        domain_sums_add(cycle, sums_for_key(cycle, &state->unwanted, term->topology_key),
                        cache_count_pods(cycle->cache, &term->matcher, 1, TERMINATING_COUNT), 1, NULL);
    }
    cache_visit_objections(cycle->cache, cycle->pod, count_objections, state);
    struct verdict readable = state->reads_namespaces ? cycle_require(cycle, KIND_BIT(KIND_NAMESPACE)) : OK;
    if (readable.code != VERDICT_OK)
        return readable;
    state->reserved = nodes_reserved_by_affinity(cycle);
    return state->wanted || state->unwanted || state->objecting || state->reserved.words ? OK : SKIP;
}

/* How many of the terms match the pod and have their key on the node. */
static int count_matches(struct cache *cache, const struct pod_terms *terms, const struct pod *pod,
                         const struct node *node)
{
    int count = 0;
    cache->work += (int64_t)terms->count * WORK_SELECTOR_MATCH;
    for (const struct pod_term *term = terms->items; term < terms->items + terms->count; term++)
        count += labels_get(node->meta.labels, term->topology_key) && cache_pod_matches(cache, term->matcher, pod);
    return count;
}

static void add_or_remove_pod(struct plugin_run *self, struct cycle *cycle, const struct pod *pod,
                              const struct node_info *node, int delta)
{
    struct affinity_state *state = self->state;
    state->wanted_in_trial += cache_affinity_matches(cycle->cache, cycle->pod, pod) ? delta : 0;
    state->unwanted_in_trial += delta * count_matches(cycle->cache, state->repelling, pod, node->object);
    state->objections_in_trial +=
        delta * count_matches(cycle->cache, &pod->constraints->terms[TERM_REPELS], cycle->pod, node->object);
}

bool has_matching_pods(const struct affinity_state *state, const struct node_info *node)
{
    bool everywhere = true;
    for (size_t i = 0; i < state->attracting->count; i++) {
        if (domain_of(&state->wanted[i], node->slot) == 0)
            return false;
        everywhere &= domain_sum_at(&state->wanted[i], node->slot) + state->wanted_in_trial > 0;
    }
    return everywhere ||
           (state->may_be_first && state->n_wanted + state->wanted_in_trial * (int64_t)state->attracting->count == 0);
}

/* No sum is negative, so the total is zero only if each is. */
int64_t total_at(const struct sums_by_key *list, const struct node_info *node)
{
    int64_t total = 0;
    for (; list; list = list->next)
        total += domain_sum_at(&list->sums, node->slot);
    return total;
}

static struct verdict filter(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct affinity_state *state = self->state;
    if (!has_matching_pods(state, node))
        return LACKS_MATCHING_PODS;
    if (total_at(state->unwanted, node) + state->unwanted_in_trial > 0)
        return AVOIDS_A_POD;
    if (total_at(state->objecting, node) + state->objections_in_trial > 0)
        return AVOIDED_BY_A_POD;
    return is_reserved_in(state->reserved, node) ? DOMAIN_RESERVED : OK;
}

static bool minds_pod(struct plugin_run *self, UNUSED struct cycle *cycle, UNUSED const struct pod *reserved)
{
    const struct affinity_state *state = self->state;
    return state->reserved.words || (state->may_be_first && state->n_wanted == 0);
}

static void filter_set(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    const struct affinity_state *state = self->state;
    bool is_first = state->may_be_first && state->n_wanted == 0;
    for (size_t i = 0; i < state->attracting->count; i++)
        filter_result_keep(filtered,
                           is_first ? nodes_with_key(cycle, &state->wanted[i])
                                    : nodes_with_sum_above(cycle, &state->wanted[i], 0),
                           LACKS_MATCHING_PODS);
    for (const struct sums_by_key *each = state->unwanted; each; each = each->next)
        filter_result_reject(filtered, nodes_with_sum_above(cycle, &each->sums, 0), AVOIDS_A_POD);
    for (const struct sums_by_key *each = state->objecting; each; each = each->next)
        filter_result_reject(filtered, nodes_with_sum_above(cycle, &each->sums, 0), AVOIDED_BY_A_POD);
    if (state->reserved.words)
        filter_result_reject(filtered, state->reserved, DOMAIN_RESERVED);
}

static bool queueing_hint(struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    if (!change->node)
        return !change->before || !change->after || change->before->labels != change->after->labels;
    if (change->what & CHANGES_OF_NODES)
        return true;
    const struct pod *before = change->pod_before, *after = change->pod_after;
    /* The last wanted pod leaving lets the pod be the first of its group. */
    if ((before && cache_affinity_matches(self->cache, pod, before)) !=
        (after && cache_affinity_matches(self->cache, pod, after)))
        return true;
    return before &&
           (count_matches(self->cache, &pod->constraints->terms[TERM_REPELS], before, change->node->object) > 0 ||
            (!after &&
             count_matches(self->cache, &before->constraints->terms[TERM_REPELS], pod, change->node->object) > 0));
}

const struct plugin inter_pod_affinity_plugin = {
    .name = "InterPodAffinity",
    .reads = KIND_BIT(KIND_NAMESPACE),
    .configure = configure,
    .pre_filter = pre_filter,
    .add_or_remove_pod = add_or_remove_pod,
    .filter = filter,
    .minds_pod = minds_pod,
    .describe = affinity_describe,
    .filter_set = filter_set,
    .pre_score = affinity_pre_score,
    .score = affinity_score,
    .score_set = affinity_score_set,
    .split_nodes = affinity_split_nodes,
    .normalize = affinity_normalize,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_NODE_REMOVED | CHANGE_NODE_LABELS | CHANGE_POD_PLACED | CHANGE_POD_REMOVED |
                CHANGE_POD_LABELS | CHANGE_OBJECT(KIND_NAMESPACE),
    .queueing_hint = queueing_hint,
};

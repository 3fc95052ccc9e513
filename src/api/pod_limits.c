#include "api/pod_limits.h"

#include "api/taints.h"

static size_t count_terms(const PodAffinity *affinity)
{
    return OR_EMPTY(affinity)->n_required_during_scheduling_ignored_during_execution +
           OR_EMPTY(affinity)->n_preferred_during_scheduling_ignored_during_execution;
}

static size_t count_comparisons(const struct node_selector *selector)
{
    size_t count = 0;
    for (size_t i = 0; selector && i < selector->count; i++)
        for (size_t j = 0; j < selector->terms[i].n_on_labels; j++)
            count +=
                selector->terms[i].on_labels[j].op == MATCH_GREATER || selector->terms[i].on_labels[j].op == MATCH_LESS;
    return count;
}

static size_t count_match_label_keys(const PodSpec *spec)
{
    size_t count = 0;
    for (size_t i = 0; i < spec->n_topology_spread_constraints; i++)
        count += spec->topology_spread_constraints[i]->n_match_label_keys;
    return count;
}

static size_t count_comparing_tolerations(const PodSpec *spec)
{
    size_t count = 0;
    for (size_t i = 0; i < spec->n_tolerations; i++)
        count += toleration_compares(spec->tolerations[i]);
    return count;
}

const char *pod_exceeded_limit(const PodSpec *spec, const struct requests *requests, const struct node_rules *rules,
                               struct arena *scratch)
{
    const Affinity *affinity = OR_EMPTY(spec->affinity);
    const struct {
        size_t count, limit;
        const char *items;
    } lists[] = {
        { requests->count, 256, "resource names" },
        { count_terms(affinity->pod_affinity) + count_terms(affinity->pod_anti_affinity) +
              spec->n_topology_spread_constraints,
          64, "pod affinity terms and spread constraints" },
        { count_match_label_keys(spec), 256, "matchLabelKeys in spread constraints" },
        { rules->preferred.count, 1000, "preferred node affinity terms" },
        { count_comparisons(rules->required) + count_comparisons(&rules->preferred), 100,
          "Gt and Lt requirements in node affinity" },
        { count_comparing_tolerations(spec), 100, "Gt and Lt tolerations" },
    };
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        if (lists[i].count > lists[i].limit)
            return arena_printf(scratch, "more than %zu %s", lists[i].limit, lists[i].items);
    return NULL;
}

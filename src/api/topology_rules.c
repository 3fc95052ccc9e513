#include "api/topology_rules.h"

static struct pod_term term_from_message(const PodAffinityTerm *message, const char *ns, int32_t weight,
                                         struct arena *arena)
{
    const struct selector *selector = selector_from_message(message->label_selector, arena);
    const struct selector *spaces = selector_from_message(message->namespace_selector, arena);
    bool own_namespace = !spaces && message->n_namespaces == 0;
    size_t n_listed = own_namespace ? 1 : message->n_namespaces;
    const char **listed = arena_atoms(arena, own_namespace ? (char *const *)&ns : message->namespaces, n_listed);
    return (struct pod_term){ .matcher = pod_matcher_create(selector, spaces, listed, n_listed, arena),
                              .topology_key = arena_atom(arena, string_or(message->topology_key, "")),
                              .weight = weight };
}

static struct pod_terms required_terms(const PodAffinity *affinity, const char *ns, struct arena *arena)
{
    struct pod_terms terms = { .count = affinity->n_required_during_scheduling_ignored_during_execution };
    terms.items = arena_array(arena, struct pod_term, terms.count);
    for (size_t i = 0; i < terms.count; i++)
        terms.items[i] =
            term_from_message(affinity->required_during_scheduling_ignored_during_execution[i], ns, 0, arena);
    return terms;
}

static void add_preferred_terms(struct pod_terms *terms, const PodAffinity *affinity, int sign, const char *ns,
                                struct arena *arena)
{
    for (size_t i = 0; i < affinity->n_preferred_during_scheduling_ignored_during_execution; i++) {
        const WeightedPodAffinityTerm *weighted = affinity->preferred_during_scheduling_ignored_during_execution[i];
        int32_t weight = weighted->weight > 0 ? sign * weighted->weight : 0;
        terms->items[terms->count++] = term_from_message(OR_EMPTY(weighted->pod_affinity_term), ns, weight, arena);
    }
}

void pod_terms_from_messages(const PodAffinity *affinity, const PodAffinity *anti_affinity, const char *ns,
                             struct pod_terms terms[TERM_ROLES], struct arena *arena)
{
    affinity = OR_EMPTY(affinity);
    anti_affinity = OR_EMPTY(anti_affinity);
    terms[TERM_ATTRACTS] = required_terms(affinity, ns, arena);
    terms[TERM_REPELS] = required_terms(anti_affinity, ns, arena);
    size_t n_preferred = affinity->n_preferred_during_scheduling_ignored_during_execution +
                         anti_affinity->n_preferred_during_scheduling_ignored_during_execution;
    terms[TERM_PREFERS] = (struct pod_terms){ .items = arena_array(arena, struct pod_term, n_preferred) };
    add_preferred_terms(&terms[TERM_PREFERS], affinity, +1, ns, arena);
    add_preferred_terms(&terms[TERM_PREFERS], anti_affinity, -1, ns, arena);
}

struct spread_constraint spread_constraint_from_message(const TopologySpreadConstraint *message, struct arena *arena)
{
    return (struct spread_constraint){
        .topology_key = arena_atom(arena, string_or(message->topology_key, "")),
        .selector = selector_from_message(message->label_selector, arena),
        .match_label_keys = arena_atoms(arena, message->match_label_keys, message->n_match_label_keys),
        .n_match_label_keys = message->n_match_label_keys,
        .max_skew = message->max_skew > 1 ? message->max_skew : 1,
        .min_domains = message->min_domains,
        .is_hard = !string_equals(message->when_unsatisfiable, "ScheduleAnyway"),
        .honours_affinity = !string_equals(message->node_affinity_policy, "Ignore"),
        .honours_taints = string_equals(message->node_taints_policy, "Honor"),
    };
}

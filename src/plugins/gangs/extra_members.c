/* The topology of a member's role and subgroup; and of its gang, if it is placed by itself after that has started. */
#include "plugins/gangs/gangs.h"

/* Pods that keep together. */
struct scope {
    const struct map *members;
    struct levels levels;
};

struct topology_state {
    struct scope scopes[1 + PART_KINDS]; /* Widest first. */
    size_t n_scopes;
};

const char *gang_topology_problem(struct cycle *cycle, const struct gang *gang)
{
    const struct gang_terms *terms = &gang->root.terms;
    for (size_t i = 0; gang->uses_tiers && i <= terms->subgroups.count; i++) {
        struct network_topology network = i == 0 ? terms->network : terms->subgroups.items[i - 1].network;
        if (network.mode != TIERS_HARD)
            continue;
        const char *problem = string_or(scheduler_view_problem(cycle->scheduler, KIND_HYPER_NODE),
                                        cache_describe_missing_tier(cycle->cache, network, cycle->scratch));
        if (problem)
            return arena_printf(cycle->scratch, "its network topology is hard, but %s", problem);
    }
    return NULL;
}

/* `whose` is "the gang", or names a part. */
static void confine(struct cycle *cycle, const struct scope *scope, bool has_tiers, const char *whose)
{
    const char *key = scope->levels.required, *reason;
    const struct label_key *topology = cache_topology(cycle->cache, key);
    const struct domain *domain = cache_domain_of_pods(cycle->cache, scope->members, key);
    struct bitset nodes = cycle_node_set(cycle);
    if (topology)
        slot_set_add_to(domain ? &domain->nodes : &topology->nodes, nodes);
    if (domain)
        reason = arena_printf(cycle->scratch, "node(s) were outside %s's %s=%s", whose, key, domain->value);
    else if (has_tiers)
        reason = arena_printf(cycle->scratch, "node(s) were in no %s, which %s requires", key, whose);
    else
        reason = arena_printf(cycle->scratch, "node(s) lacked the label %s, which %s requires", key, whose);
    filter_result_keep(cycle->filtered, nodes, UNRESOLVABLE(reason));
}

static void add_scope(struct topology_state *state, struct cycle *cycle, const struct gang *gang,
                      const struct gang_part *part)
{
    struct topology topology = part ? part_topology(gang, part) : gang_topology(&gang->root.terms);
    if (!topology_is_given(topology))
        return;
    struct scope *scope = &state->scopes[state->n_scopes++];
    *scope =
        (struct scope){ part ? &part->members : &gang->members, cache_levels(cycle->cache, topology, cycle->scratch) };
    if (scope->levels.required)
        confine(cycle, scope, topology.network.mode == TIERS_HARD,
                part ? arena_printf(cycle->scratch, "%s %s", part_noun(part), part->name) : "the gang");
}

struct verdict extra_member_pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    const char *stray = cycle->pod->constraints->stray_gang_term;
    if (stray)
        return UNRESOLVABLE(arena_printf(cycle->scratch, "pod has %s, but no label names its gang", stray));
    const struct gang *gang = gang_of(cycle->entry);
    if (!gang)
        return SKIP;
    struct topology_state state = { 0 };
    bool is_planned =
        cycle_claimant(cycle).is_for_gang; /* The planner chooses the gang's domain, and has preferences. */
    if (!is_planned)
        add_scope(&state, cycle, gang, NULL);
    for (enum part_kind kind = 0; gang->has_parts && kind < PART_KINDS; kind++)
        if (part_of(cycle->entry, kind))
            add_scope(&state, cycle, gang, part_of(cycle->entry, kind));
    if (state.n_scopes == 0)
        return SKIP;
    gang_state_of(self, cycle)->topology = is_planned ? NULL : arena_copy(cycle->scratch, &state, sizeof(state));
    return OK;
}

struct verdict extra_member_review(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    const struct topology_state *state = ((const struct gang_state *)self->state)->topology;
    for (size_t i = state && !cycle->entry->reservation ? state->n_scopes : 0; i-- > 0;)
        narrow_to_nearest(cycle, state->scopes[i].members, &state->scopes[i].levels, filtered->nodes);
    return OK;
}

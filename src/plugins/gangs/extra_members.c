/* The topology of a member that is placed by itself, after its gang has started. */
#include "plugins/gangs/gangs.h"

struct topology_state {
    const struct gang *gang;
    struct gang_terms terms;
    const struct domain *required; /* NULL if any value of the key will do. */
    const char *reason;
};

struct verdict extra_member_pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    const char *stray = cycle->pod->constraints->stray_gang_term;
    if (stray)
        return UNRESOLVABLE(arena_printf(cycle->scratch, "pod has %s, but no label names its gang", stray));
    const struct gang *gang = cycle_claimant(cycle).is_for_gang ? NULL : gang_of(cycle->entry);
    if (!gang)
        return SKIP;
    struct gang_terms terms = gang->root.terms;
    const char *key = terms.required_topology;
    if (!key && !terms.preferred_topology)
        return SKIP;
    const struct domain *domain = gang_domain(cycle->cache, gang, key);
    struct topology_state *topology = arena_new(cycle->scratch, struct topology_state);
    gang_state_of(self, cycle)->topology = topology;
    *topology = (struct topology_state){
        gang,
        terms,
        domain,
        domain
            ? arena_printf(cycle->scratch, "node(s) were outside the gang's %s=%s", key, domain->value)
            : arena_printf(cycle->scratch, "node(s) lacked the label %s, which the gang requires", string_or(key, "")),
    };
    return OK;
}

struct verdict extra_member_filter(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct topology_state *topology = ((const struct gang_state *)self->state)->topology;
    if (!topology || !topology->terms.required_topology)
        return OK;
    const char *value = labels_get(node->object->meta.labels, topology->terms.required_topology);
    return value && (!topology->required || value == topology->required->value) ? OK : UNRESOLVABLE(topology->reason);
}

struct verdict extra_member_review(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    const struct topology_state *topology = ((const struct gang_state *)self->state)->topology;
    const struct domain *domain =
        topology ? gang_domain(cycle->cache, topology->gang, topology->terms.preferred_topology) : NULL;
    if (domain && !cycle->entry->reservation && slot_set_meets(&domain->nodes, filtered->nodes)) {
        struct bitset near = cycle_node_set(cycle);
        slot_set_add_to(&domain->nodes, near);
        bitset_intersect(filtered->nodes, near);
    }
    return OK;
}

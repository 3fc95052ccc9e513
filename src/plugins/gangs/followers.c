/* The topology of a member that is placed by itself, after its gang has started. */
#include "plugins/gangs/gangs.h"

struct whereabouts {
    const struct gang *gang;
    struct gang_terms terms;
    const struct domain *required; /* NULL if any value of the key will do. */
    const char *reason;
};

struct verdict followers_pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    const char *stray = cycle->pod->constraints->stray_gang_term;
    if (stray)
        return UNRESOLVABLE(arena_printf(cycle->scratch, "pod has %s, but no label names its gang", stray));
    const struct gang *gang = cycle->part_of && cycle->part_of->owner->plugin == self->plugin
                                  ? NULL
                                  : cache_gang_of(cycle->cache, cycle->pod);
    if (!gang)
        return SKIP;
    struct gang_terms terms = gang_terms(cycle->cache, gang);
    const char *key = terms.required_topology;
    if (!key && !terms.preferred_topology)
        return SKIP;
    const struct domain *domain = gang_domain(cycle->cache, gang, key);
    struct whereabouts *whereabouts = arena_new(cycle->scratch, struct whereabouts);
    self->state =
        arena_copy(&cycle->arena, &(struct gang_state){ .whereabouts = whereabouts }, sizeof(struct gang_state));
    *whereabouts = (struct whereabouts){
        gang,
        terms,
        domain,
        domain
            ? arena_printf(cycle->scratch, "node(s) were outside the gang's %s=%s", key, domain->value)
            : arena_printf(cycle->scratch, "node(s) lacked the label %s, which the gang requires", string_or(key, "")),
    };
    return OK;
}

struct verdict followers_filter(struct plugin_run *self, UNUSED struct cycle *cycle, const struct node_info *node)
{
    const struct whereabouts *whereabouts = ((const struct gang_state *)self->state)->whereabouts;
    if (!whereabouts->terms.required_topology)
        return OK;
    const char *value = labels_get(node->object->meta.labels, whereabouts->terms.required_topology);
    return value && (!whereabouts->required || value == whereabouts->required->value)
               ? OK
               : UNRESOLVABLE(whereabouts->reason);
}

struct verdict followers_review(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered)
{
    const struct whereabouts *whereabouts = ((const struct gang_state *)self->state)->whereabouts;
    const struct domain *domain = gang_domain(cycle->cache, whereabouts->gang, whereabouts->terms.preferred_topology);
    if (domain && !cycle->entry->nominated && slot_set_meets(&domain->nodes, filtered->nodes)) {
        struct bitset near = cycle_node_set(cycle);
        slot_set_add_to(&domain->nodes, near);
        bitset_intersect(filtered->nodes, near);
    }
    return OK;
}

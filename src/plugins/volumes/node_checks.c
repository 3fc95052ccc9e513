/* Which nodes a pod's claims rule out, and for what reason. */
#include "plugins/volumes/binding.h"

#define CAPACITY_KINDS (KIND_BIT(KIND_CSI_DRIVER) | KIND_BIT(KIND_STORAGE_CAPACITY))

enum {
    MOST_SINGLE_CHECKS = 8 /* A caller that asks about more nodes, one by one, is likely to ask about all. */
};

/* A node is blamed for the first bound claim that fails on it, and no other. */
static void check_bound(const struct cache *cache, struct binding_state *state, const struct volume_claim *claim,
                        struct bitset nodes, struct arena *scratch)
{
    const struct volume *volume = claim_volume(cache, claim);
    if (volume && !volume->affinity)
        return;
    struct bitset failing = bitset_clone(scratch, nodes);
    bitset_subtract(failing, state->volume_missing);
    bitset_subtract(failing, state->volume_elsewhere);
    if (volume) {
        struct bitset admitted = bitset_clone(scratch, failing);
        cache_narrow_to_selector(cache, volume->affinity, admitted, scratch);
        bitset_subtract(failing, admitted);
    }
    bitset_unite(volume ? state->volume_elsewhere : state->volume_missing, failing);
}

static void rule_out_all_but(const struct cache *cache, struct binding_state *state, const char *node_name,
                             struct bitset nodes, struct arena *scratch)
{
    const struct node_info *node = cache_find_node(cache, node_name);
    struct bitset others = bitset_clone(scratch, nodes);
    if (node)
        bitset_remove(others, node->slot);
    bitset_unite(state->unbindable, others);
}

/* A node is blamed for the first claim that cannot be provisioned on it, and no other. Returns the kinds that it read.
 */
static kind_set check_provisioning(struct plugin_run *self, struct delayed_claim *delayed, struct bitset needing,
                                   struct arena *scratch)
{
    struct binding_state *state = self->state;
    const struct storage_class *class = delayed->class;
    bitset_subtract(needing, state->unbindable);
    bitset_subtract(needing, state->out_of_space);
    struct bitset allowed = class->provisioner ? bitset_clone(scratch, needing) : bitset_in(scratch, needing.n_words);
    cache_narrow_to_selector(self->cache, class->topologies, allowed, scratch);
    bitset_subtract(needing, allowed);
    bitset_unite(state->unbindable, needing);
    if (bitset_is_empty(allowed) || delayed->claim->terms.bytes == 0)
        return 0;

    const struct csi_driver *driver = cache_find_object(self->cache, KIND_CSI_DRIVER, NULL, class->provisioner);
    if (!driver || !driver->reports_capacity)
        return KIND_BIT(KIND_CSI_DRIVER);
    bitset_unite(delayed->drawing_on_space, allowed);
    remove_nodes_with_space(self, delayed->claim, allowed);
    bitset_subtract(delayed->drawing_on_space, allowed);
    bitset_unite(state->out_of_space, allowed);
    bitset_unite(delayed->without_space, allowed);
    return CAPACITY_KINDS;
}

/* Returns the kinds that it read for provisioning. */
static kind_set check(struct plugin_run *self, struct cycle *cycle, struct bitset wanted)
{
    struct binding_state *state = self->state;
    struct volumes *volumes = self->shared;
    struct arena *arena = &volumes->check_arena, *scratch = &volumes->claim_arena;
    arena_reset(arena);
    struct bitset nodes = bitset_clone(arena, wanted);
    bitset_subtract(nodes, state->checked);
    if (bitset_is_empty(nodes))
        return 0;
    bitset_unite(state->checked, nodes);
    cycle->cache->work += (int64_t)pod_claim_count(cycle->pod) * (10 + nodes.n_words / 2);
    for (size_t i = 0; i < pod_claim_count(cycle->pod); i++) {
        const struct volume_claim *claim = pod_claim(cycle->cache, cycle->pod, i);
        arena_reset(scratch);
        if (claim->is_bound)
            check_bound(cycle->cache, state, claim, nodes, scratch);
    }
    for (size_t i = 0; i < state->n_delayed; i++)
        if (state->delayed[i].is_pinned)
            rule_out_all_but(cycle->cache, state, state->delayed[i].selected_node, nodes, arena);
        else if (state->delayed[i].reserved_on)
            rule_out_all_but(cycle->cache, state, state->delayed[i].reserved_on, nodes, arena);
    const struct bitset *matched = match_on_nodes(self, nodes, arena);
    kind_set read = 0;
    for (size_t i = 0; i < state->n_delayed; i++) {
        arena_reset(scratch);
        struct bitset needing = bitset_clone(scratch, nodes);
        bitset_subtract(needing, matched[i]);
        read |= check_provisioning(self, &state->delayed[i], needing, scratch);
    }
    if (read & KIND_BIT(KIND_STORAGE_CAPACITY))
        check_space_together(self, nodes, arena);
    return read;
}

struct verdict node_checks_prepare(struct plugin_run *self, struct cycle *cycle)
{
    struct binding_state *state = self->state;
    state->checked = cycle_node_set(cycle);
    state->volume_missing = cycle_node_set(cycle);
    state->volume_elsewhere = cycle_node_set(cycle);
    state->unbindable = cycle_node_set(cycle);
    state->out_of_space = cycle_node_set(cycle);
    bool may_provision = false;
    for (size_t i = 0; i < state->n_delayed; i++) {
        state->delayed[i].without_space = cycle_node_set(cycle);
        state->delayed[i].drawing_on_space = cycle_node_set(cycle);
        state->delayed[i].class_without_space = cycle_node_set(cycle);
        may_provision |= state->delayed[i].class->provisioner != NULL;
    }
    /* An unreadable kind rejects the pod if any node at all needs it. */
    if (!may_provision || cycle_require(cycle, CAPACITY_KINDS).code == VERDICT_OK)
        return OK;
    return cycle_require(cycle, check(self, cycle, cycle->cache->nodes));
}

void check_nodes(struct plugin_run *self, struct cycle *cycle, struct bitset nodes)
{
    check(self, cycle, nodes);
}

void check_node(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    struct binding_state *state = self->state;
    if (bitset_has(state->checked, node->slot))
        return;
    struct bitset single = cycle_node_set(cycle);
    bitset_add(single, node->slot);
    check(self, cycle, state->n_single_checks++ < MOST_SINGLE_CHECKS ? single : cycle->cache->nodes);
}

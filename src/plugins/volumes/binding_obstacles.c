/* Naming the claims that keep a pod off a node. */
#include "plugins/volumes/binding.h"

static const char *cause_of(const struct volume_claim *claim, struct obstacles *obstacles)
{
    return arena_printf(obstacles->arena, "claim %s", claim->meta.name);
}

static void describe_bound(const struct cache *cache, const struct volume_claim *claim, const struct node *node,
                           struct obstacles *obstacles)
{
    const struct volume *volume = claim_volume(cache, claim);
    if (volume && (!volume->affinity || node_selector_matches(volume->affinity, node->meta.name, node->meta.labels)))
        return;
    cleanup_text struct text wanted = { 0 };
    const struct node_term *term = volume && volume->affinity->count > 0 ? volume->affinity->terms : NULL;
    for (size_t i = 0; term && i < term->n_on_labels + term->n_on_name; i++) {
        text_add(&wanted, i > 0 ? "," : "needs ");
        requirement_describe(i < term->n_on_labels ? &term->on_labels[i] : &term->on_name[i - term->n_on_labels],
                             &wanted);
    }
    const char *cause = cause_of(claim, obstacles);
    obstacles_add(obstacles, cause, "%s is bound to the volume %s, which %s", cause, claim->volume_name,
                  volume ? string_or(wanted.bytes, "admits no node") : "does not exist")
        ->reason = volume ? VOLUME_ELSEWHERE : VOLUME_MISSING;
}

static void describe_delayed(const struct delayed_claim *delayed, const struct volume *match,
                             const struct node_info *node, struct obstacles *obstacles)
{
    const struct volume_claim *claim = delayed->claim;
    const struct storage_class *class = delayed->class;
    const char *cause = cause_of(claim, obstacles),
               *size = amount_describe("storage", claim->terms.bytes, false, obstacles->arena);
    if (delayed->selected_node && delayed->selected_node != node->name)
        obstacles_add(obstacles, cause, "%s is being provisioned for %s", cause, delayed->selected_node)->reason =
            UNBINDABLE;
    else if (delayed->reserved_on && delayed->reserved_on != node->name)
        obstacles_add(obstacles, cause, "%s is shared with a pod that has reserved %s", cause, delayed->reserved_on)
            ->reason = UNBINDABLE;
    else if (match)
        return;
    else if (!class->provisioner)
        obstacles_add(obstacles, cause, "no free volume of class %s suits %s (%s)", class->meta.name, cause, size)
            ->reason = UNBINDABLE;
    else if (class->topologies && !node_selector_matches(class->topologies, NULL, node->object->meta.labels))
        obstacles_add(obstacles, cause, "is outside the allowedTopologies of class %s, for %s", class->meta.name, cause)
            ->reason = UNBINDABLE;
    else if (bitset_has(delayed->without_space, node->slot))
        obstacles_add(obstacles, cause, "class %s reports no space for %s (%s)", class->meta.name, cause, size)
            ->reason = OUT_OF_SPACE;
}

void volumes_describe(struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                      struct obstacles *obstacles)
{
    const struct binding_state *state = self->state;
    for (size_t i = 0; i < pod_claim_count(cycle->pod); i++) {
        const struct volume_claim *claim = pod_claim(cycle->cache, cycle->pod, i);
        if (claim->is_bound)
            describe_bound(cycle->cache, claim, node->object, obstacles);
    }
    check_node(self, cycle, node);
    const struct volume **matches = match_on_node(self, node, cycle->scratch);
    for (size_t i = 0; i < state->n_delayed; i++) {
        const struct delayed_claim *delayed = &state->delayed[i];
        describe_delayed(delayed, matches[i], node, obstacles);
        if (bitset_has(delayed->class_without_space, node->slot))
            obstacles_add(obstacles, cause_of(delayed->claim, obstacles),
                          "class %s reports too little space for the pod's claims together", delayed->class->meta.name)
                ->reason = OUT_OF_SPACE;
    }
}

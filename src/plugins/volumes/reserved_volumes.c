/* Keeping for reserved pods the volumes that their delayed claims would get on their nodes. */
#include "plugins/volumes/binding.h"

struct reserved_volumes {
    struct plugin_run *run;
    struct cycle *cycle;
    struct map own_claims;    /* The claimant's struct delayed_claim, by claim. */
    struct map seen_claims;   /* Those that an earlier reservation has settled. */
    VEC(const char *) opened; /* Volumes that are for the claimant's claims, and so not kept from it. */
};

static void free_map(const void *map)
{
    map_free((struct map *)map);
}

/* Whoever binds a shared claim first chooses for both pods, so the claimant must choose as the reserved pod would. */
static void share_claim(struct delayed_claim *own, const struct volume *volume, const struct node_info *node)
{
    if (own->selected_node || own->set_aside)
        return;
    own->set_aside = volume;
    own->free_volumes = NULL;
    own->reserved_on = claim_is_for_many_nodes(own->claim) ? NULL : node->name;
}

static void reserve_for(struct reserved_volumes *reserved, const struct reservation *held)
{
    struct cycle *cycle = reserved->cycle;
    struct binding_state *own_state = reserved->run->state, state = { .reserved = own_state->reserved };
    struct plugin_run run = *reserved->run;
    run.state = &state;
    find_delayed_claims(cycle, held->pod->pod, &state, &reserved->seen_claims);
    if (state.n_delayed == 0)
        return;
    matching_prepare(&run, cycle);
    const struct volume **matches = match_on_node(&run, held->node, cycle->scratch);
    for (size_t i = 0; i < state.n_delayed; i++) {
        struct delayed_claim *own = map_get(&reserved->own_claims, map_key(state.delayed[i].claim));
        if (matches[i])
            map_put(state.reserved, map_key(matches[i]->meta.name), (void *)matches[i]);
        if (own && matches[i])
            vec_push(&reserved->opened, matches[i]->meta.name);
        if (own && held->pod != cycle->entry)
            share_claim(own, matches[i], held->node);
    }
}

void keep_reserved_volumes(struct plugin_run *self, struct cycle *cycle)
{
    struct binding_state *state = self->state;
    if (state->n_delayed == 0 || cycle->cache->reservations.count == 0)
        return;
    state->reserved = arena_new(cycle->scratch, struct map);
    arena_defer(cycle->scratch, free_map, state->reserved);
    struct reserved_volumes reserved = { .run = self, .cycle = cycle };
    for (size_t i = 0; i < state->n_delayed; i++)
        map_put(&reserved.own_claims, map_key(state->delayed[i].claim), &state->delayed[i]);
    reservation_list order = cache_order_reservations(cycle->cache, cycle_claimant(cycle), pod_has_claims);
    vec_for_each (held, &order)
        reserve_for(&reserved, *held);
    vec_for_each (name, &reserved.opened)
        map_remove(state->reserved, map_key(*name));
    vec_free(&order);
    vec_free(&reserved.opened);
    map_free(&reserved.own_claims);
    map_free(&reserved.seen_claims);
}

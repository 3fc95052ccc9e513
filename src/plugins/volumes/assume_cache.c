/* Volumes and nodes assumed for claims, from Reserve until the cycle ends, however it ends. A cycle that succeeds has
 * waited for the cache to show the same. */
#include "plugins/volumes/binding.h"

void *assume_cache_create(UNUSED struct plugin_run *self)
{
    return xcalloc(1, sizeof(struct assume_cache));
}

static bool any(UNUSED const void *value, UNUSED const void *wanted)
{
    return true;
}

static bool is_to_claim(const void *assumed, const void *claim)
{
    return string_equals(((const struct assumed_binding *)assumed)->claim->meta.uid,
                         ((const struct object *)claim)->uid);
}

const struct assumed_binding *assumed_binding_of_volume(const struct assume_cache *assume_cache,
                                                        const struct volume *volume)
{
    return map_find(&assume_cache->by_volume, name_key(NULL, volume->meta.name), any, NULL);
}

const struct assumed_binding *assumed_binding_of_claim(const struct assume_cache *assume_cache,
                                                       const struct volume_claim *claim)
{
    return map_find(&assume_cache->by_claim, name_key(claim->meta.ns, claim->meta.name), is_to_claim, claim);
}

static void release(const void *thing)
{
    struct assumed_binding *assumed = (struct assumed_binding *)thing;
    if (!assumed->claim)
        return;
    const struct object *claim = &take_ptr(&assumed->claim)->meta;
    if (assumed->volume_name)
        map_drop(&assumed->assume_cache->by_volume, name_key(NULL, assumed->volume_name), assumed);
    map_drop(&assumed->assume_cache->by_claim, name_key(claim->ns, claim->name), assumed);
    object_unref(claim);
}

struct verdict volumes_reserve(struct plugin_run *self, struct cycle *cycle)
{
    struct binding_state *state = self->state;
    struct assume_cache *assume_cache = self->shared;
    if (!state)
        return OK;
    state->assumed = arena_array(&cycle->arena, struct assumed_binding, state->n_delayed);
    for (size_t i = 0; i < state->n_delayed; i++) {
        const struct volume_claim *claim = state->delayed[i].claim;
        const struct volume *volume = state->delayed[i].matches[cycle->node->slot];
        struct assumed_binding *assumed = &state->assumed[i];
        *assumed = (struct assumed_binding){
            .assume_cache = assume_cache,
            .claim = object_ref(claim),
            .volume_name = volume ? arena_atom(&cycle->arena, volume->meta.name) : NULL,
            .node_name = arena_atom(&cycle->arena, string_or(state->delayed[i].selected_node, cycle->node->name))
        };
        if (volume)
            map_add(&assume_cache->by_volume, name_key(NULL, assumed->volume_name), assumed);
        map_add(&assume_cache->by_claim, name_key(claim->meta.ns, claim->meta.name), assumed);
        arena_defer(&cycle->arena, release, assumed);
    }
    return OK;
}

void volumes_unreserve(struct plugin_run *self, UNUSED struct cycle *cycle)
{
    const struct binding_state *state = self->state;
    for (size_t i = 0; state && state->assumed && i < state->n_delayed; i++)
        release(&state->assumed[i]);
}

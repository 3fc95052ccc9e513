/* Volumes and nodes promised to claims, from Reserve until the cycle ends, however it ends. A cycle that succeeds has
 * waited for the cache to show the same. */
#include "plugins/volumes/binding.h"

void *reservations_start(UNUSED struct plugin_run *self)
{
    return xcalloc(1, sizeof(struct reservations));
}

static bool any(UNUSED const void *value, UNUSED const void *wanted)
{
    return true;
}

static bool is_to_claim(const void *promise, const void *claim)
{
    return string_equals(((const struct promise *)promise)->claim->meta.uid, ((const struct object *)claim)->uid);
}

const struct promise *promise_of_volume(const struct reservations *reservations, const struct volume *volume)
{
    return map_find(&reservations->by_volume, name_key(NULL, volume->meta.name), any, NULL);
}

const struct promise *promise_to_claim(const struct reservations *reservations, const struct volume_claim *claim)
{
    return map_find(&reservations->by_claim, name_key(claim->meta.ns, claim->meta.name), is_to_claim, claim);
}

static void release(const void *thing)
{
    struct promise *promise = (struct promise *)thing;
    if (!promise->claim)
        return;
    const struct object *claim = &take_ptr(&promise->claim)->meta;
    if (promise->volume_name)
        map_drop(&promise->reservations->by_volume, name_key(NULL, promise->volume_name), promise);
    map_drop(&promise->reservations->by_claim, name_key(claim->ns, claim->name), promise);
    object_unref(claim);
}

struct verdict reservations_make(struct plugin_run *self, struct cycle *cycle)
{
    struct binding_state *state = self->state;
    struct reservations *reservations = self->shared;
    if (!state)
        return OK;
    state->promises = arena_array(&cycle->arena, struct promise, state->n_delayed);
    for (size_t i = 0; i < state->n_delayed; i++) {
        const struct volume_claim *claim = state->delayed[i].claim;
        const struct volume *volume = state->delayed[i].matches[cycle->node->slot];
        struct promise *promise = &state->promises[i];
        *promise = (struct promise){ .reservations = reservations,
                                     .claim = object_ref(claim),
                                     .volume_name = volume ? arena_atom(&cycle->arena, volume->meta.name) : NULL,
                                     .node_name = arena_atom(&cycle->arena, string_or(state->delayed[i].selected_node,
                                                                                      cycle->node->name)) };
        if (volume)
            map_add(&reservations->by_volume, name_key(NULL, promise->volume_name), promise);
        map_add(&reservations->by_claim, name_key(claim->meta.ns, claim->meta.name), promise);
        arena_defer(&cycle->arena, release, promise);
    }
    return OK;
}

void reservations_cancel(struct plugin_run *self, UNUSED struct cycle *cycle)
{
    const struct binding_state *state = self->state;
    for (size_t i = 0; state && state->promises && i < state->n_delayed; i++)
        release(&state->promises[i]);
}

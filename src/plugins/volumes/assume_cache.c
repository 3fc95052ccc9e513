/* Volumes and nodes assumed for claims, from Reserve until the cycle ends, however it ends. A cycle that succeeds has
 * waited for the cache to show the same. */
#include "plugins/volumes/binding.h"

static struct assume_cache *assume_cache_of(const struct plugin_run *run)
{
    return &((struct volumes *)run->shared)->assume_cache;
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

bool volume_is_assumed(const struct assume_cache *assume_cache, const char *name)
{
    return map_find(&assume_cache->by_volume, name_key(NULL, name), any, NULL) != NULL;
}

const struct assumed_binding *assumed_binding_of_claim(const struct assume_cache *assume_cache,
                                                       const struct volume_claim *claim)
{
    return map_find(&assume_cache->by_claim, name_key(claim->meta.ns, claim->meta.name), is_to_claim, claim);
}

void assumed_binding_set_bound_volume(struct assumed_binding *assumed, const char *name)
{
    if (name == assumed->bound_volume)
        return;
    struct map *by_bound_volume = &assume_cache_of(assumed->run)->by_bound_volume;
    if (assumed->bound_volume)
        map_drop(by_bound_volume, name_key(NULL, assumed->bound_volume), assumed);
    assumed->bound_volume = name ? arena_atom(&assumed->cycle->arena, name) : NULL;
    if (name)
        map_add(by_bound_volume, name_key(NULL, name), assumed);
}

/* It matches none, so that map_find() visits every value under the key. */
static bool collect(const void *value, const void *list)
{
    struct assumed_binding *assumed = (struct assumed_binding *)value;
    if (assumed->started)
        vec_push((assumed_bindings *)list, assumed);
    return false;
}

static int compare_starts(const void *first, const void *second)
{
    uint64_t a = (*(struct assumed_binding *const *)first)->started,
             b = (*(struct assumed_binding *const *)second)->started;
    return a < b ? -1 : a > b;
}

assumed_bindings assume_cache_find_affected(const struct assume_cache *assume_cache, const struct object *object)
{
    assumed_bindings found = { 0 };
    bool is_claim = object->kind == KIND_VOLUME_CLAIM;
    uint64_t key = name_key(is_claim ? object->ns : NULL, object->name);
    map_find(is_claim ? &assume_cache->by_claim : &assume_cache->by_volume, key, collect, &found);
    if (!is_claim)
        map_find(&assume_cache->by_bound_volume, key, collect, &found);
    vec_sort(&found, compare_starts);
    return found;
}

static void release(const void *thing)
{
    struct assumed_binding *assumed = (struct assumed_binding *)thing;
    if (!assumed->claim)
        return;
    const struct object *claim = &take_ptr(&assumed->claim)->meta;
    assumed_binding_set_bound_volume(assumed, NULL);
    if (assumed->volume_name)
        map_drop(&assume_cache_of(assumed->run)->by_volume, name_key(NULL, assumed->volume_name), assumed);
    map_drop(&assume_cache_of(assumed->run)->by_claim, name_key(claim->ns, claim->name), assumed);
    object_unref(claim);
}

struct verdict volumes_reserve(struct plugin_run *self, struct cycle *cycle)
{
    struct binding_state *state = self->state;
    struct assume_cache *assume_cache = assume_cache_of(self);
    if (!state)
        return OK;
    const struct volume **matches = match_on_node(self, cycle->node, cycle->scratch);
    state->n_complete = 0;
    state->assumed = arena_array(&cycle->arena, struct assumed_binding, state->n_delayed);
    for (size_t i = 0; i < state->n_delayed; i++) {
        const struct volume_claim *claim = state->delayed[i].claim;
        const struct volume *volume = matches[i];
        struct assumed_binding *assumed = &state->assumed[i];
        *assumed = (struct assumed_binding){
            .run = self,
            .cycle = cycle,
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

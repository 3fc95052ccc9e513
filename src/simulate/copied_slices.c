#include "simulate/copied_slices.h"

#include <sys/param.h>

struct pool_tally {
    int64_t generation, n_slices, n_copied;
};

static bool names_node(const struct resource_slice *slice, const char *node_name)
{
    for (size_t i = 0; i < slice->n_devices; i++)
        if (slice->devices[i].reach->node_name == node_name)
            return true;
    return slice->reach.node_name == node_name;
}

/* NULL unless the slice is of the newest generation of one of the pools. */
static struct pool_tally *tally_of(const struct map *pools, const struct resource_slice *slice)
{
    struct pool_tally *tally = map_get(pools, name_key(slice->driver, slice->pool));
    return tally && tally->generation == slice->generation ? tally : NULL;
}

slice_models slice_models_of(const struct snapshot *snapshot, const char *node_name)
{
    cleanup_arena struct arena scratch = { 0 };
    cleanup(map_free) struct map pools = { 0 };
    snapshot_for_each (struct resource_slice, slice, snapshot, KIND_RESOURCE_SLICE)
        if (names_node(slice, node_name))
            map_put(&pools, name_key(slice->driver, slice->pool), arena_new(&scratch, struct pool_tally));
    snapshot_for_each (struct resource_slice, slice, snapshot, KIND_RESOURCE_SLICE) {
        struct pool_tally *tally = map_get(&pools, name_key(slice->driver, slice->pool));
        if (tally)
            tally->generation = MAX(tally->generation, slice->generation);
    }
    slice_models models = { 0 };
    snapshot_for_each (struct resource_slice, slice, snapshot, KIND_RESOURCE_SLICE) {
        struct pool_tally *tally = tally_of(&pools, slice);
        if (!tally)
            continue;
        tally->n_slices++;
        if (slice->n_counter_sets > 0 || names_node(slice, node_name)) {
            tally->n_copied++;
            vec_push(&models, (struct slice_model){ slice, 0 });
        }
    }
    /* The copy of an incomplete pool lacks as many slices. */
    vec_for_each (model, &models) {
        const struct pool_tally *tally = tally_of(&pools, model->slice);
        model->n_slices_in_pool = model->slice->n_slices_in_pool - tally->n_slices + tally->n_copied;
    }
    return models;
}

void slice_model_copy(struct snapshot *snapshot, struct slice_model model, const char *from, const char *to)
{
    const struct resource_slice *slice = model.slice;
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    ObjectMeta meta = { .name = arena_printf(&scratch, "%s/%s", to, slice->meta.name) };
    struct resource_slice *copy = (struct resource_slice *)object_from_message(
        KIND_RESOURCE_SLICE, &(ResourceSlice){ .metadata = &meta }, &scratch, &err);
    struct object own = copy->meta;
    struct arena *arena = object_arena(&copy->meta);
    arena_defer(arena, object_unref, object_ref(slice));
    *copy = *slice;
    copy->meta = own;
    copy->reach = (struct device_reach){ .node_name = arena_atom(arena, to) };
    copy->pool = arena_atom(arena, slice->pool == from ? to : arena_printf(&scratch, "%s/%s", to, slice->pool));
    copy->n_slices_in_pool = model.n_slices_in_pool;
    copy->devices = arena_array(arena, struct device, slice->n_devices);
    copy->n_devices = 0;
    for (const struct device *each = slice->devices; each < slice->devices + slice->n_devices; each++) {
        if (each->reach->node_name != from)
            continue;
        copy->devices[copy->n_devices] = *each;
        copy->devices[copy->n_devices++].reach = &copy->reach;
    }
    snapshot_put(snapshot, &copy->meta);
}

#include "plugins/devices/survey.h"

#include "plugins/devices/devices.h"

/* A policy rounds these up to the least that it allows. */
static struct named_quantities least_share(const struct device *device, struct arena *arena)
{
    struct named_quantities least = { arena_array(arena, struct named_quantity, device->n_capacities),
                                      device->n_capacities };
    for (size_t i = 0; i < least.count; i++)
        least.items[i] = (struct named_quantity){ device->capacities[i].written_name, { 1, NULL } };
    return least;
}

static struct slice_survey survey_slice(struct devices *devices, struct slice_info *info)
{
    struct slice_usage usage = slice_usage(info, ALL_HOLDERS);
    struct slice_survey survey = { info->slice, usage.held, 0 };
    int64_t budget = INT64_MAX;
    if (!info->pool->is_complete || info->pool->problem || !taint_rules_apply(devices, info, &budget))
        return survey;
    device_mask barred = usage.busy | info->unsupported | slice_barred_devices(info, (struct tolerations){ 0 });
    cleanup_arena struct arena scratch = { 0 };
    mask_for_each (i, first_devices(info->slice->n_devices) & ~barred)
        if (!info->amounts || device_has_room(&info->amounts[i], least_share(&info->slice->devices[i], &scratch),
                                              usage.held & DEVICE_BIT(i), info->pool->left))
            survey.open |= DEVICE_BIT(i);
    return survey;
}

void devices_survey(const struct cache *cache, void (*visit)(void *context, struct slice_survey survey), void *context)
{
    struct devices devices = { .run.cache = (struct cache *)cache, .rules_epoch = 1 };
    struct device_pools *pools = &devices.inventory.pools;
    const struct resource_slice *slice;
    for (uint32_t cursor = 0; (slice = cache_next_object(cache, KIND_RESOURCE_SLICE, &cursor));)
        pools_add_slice(pools, slice);
    const struct resource_claim *claim;
    for (uint32_t cursor = 0; (claim = cache_next_object(cache, KIND_RESOURCE_CLAIM, &cursor));)
        pools_add_holders(pools, claim, claim->allocation);
    map_for_each (struct device_pool, pool, &pools->by_name) {
        pool_prepare(pool);
        if (pool->n_amounts > 0)
            pool_find_left(pool, ALL_HOLDERS, pool->left);
        vec_for_each (info, &pool->slices)
            if ((*info)->slice->generation == pool->generation)
                visit(context, survey_slice(&devices, *info));
    }
    pools_free(pools);
    selections_clear(&devices.selections);
}

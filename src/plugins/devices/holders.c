/* Who holds each device, and what that leaves for others. */
#include "base/atom.h"
#include "plugins/devices/pools.h"

void pools_add_holders(struct device_pools *pools, const struct resource_claim *claim,
                       const struct allocation *allocation)
{
    for (size_t i = 0; allocation && i < allocation->n_devices; i++) {
        const struct allocated_device *result = &allocation->devices[i];
        if (result->is_admin)
            continue;
        struct device_pool *pool = pools_find_or_add(pools, result->driver, result->pool);
        struct device_use *use = map_get(&pool->uses, map_key(result->name));
        if (!use) {
            use = xmalloc(sizeof(*use));
            *use = (struct device_use){ .name = atom_ref(result->name) };
            map_put(&pool->uses, map_key(result->name), use);
        }
        vec_push(&use->holders, (struct device_holder){ claim, allocation, result });
    }
}

static struct device_holder *holder_of(const struct device_use *use, const struct allocated_device *result)
{
    struct device_holder *holder = use->holders.items;
    while (holder->result != result)
        holder++;
    return holder;
}

void pools_remove_holders(struct device_pools *pools, const struct allocation *allocation)
{
    for (size_t i = 0; allocation && i < allocation->n_devices; i++) {
        const struct allocated_device *result = &allocation->devices[i];
        if (result->is_admin)
            continue;
        struct device_pool *pool = pools_find_or_add(pools, result->driver, result->pool);
        struct device_use *use = map_get(&pool->uses, map_key(result->name));
        struct device_holder *holder = holder_of(use, result), *last = &use->holders.items[--use->holders.count];
        memmove(holder, holder + 1, (last - holder) * sizeof(*holder));
        if (use->holders.count > 0)
            continue;
        map_remove(&pool->uses, map_key(use->name));
        atom_unref(use->name);
        vec_free(&use->holders);
        free(use);
        pools_drop_if_idle(pools, pool);
    }
}

void pools_update_holders(struct device_pools *pools, const struct allocation *before,
                          const struct resource_claim *after)
{
    for (size_t i = 0; i < before->n_devices; i++) {
        const struct allocated_device *result = &before->devices[i];
        if (!result->is_admin)
            *holder_of(map_get(&pools_find(pools, result->driver, result->pool)->uses, map_key(result->name)), result) =
                (struct device_holder){ after, after->allocation, &after->allocation->devices[i] };
    }
}

struct slice_usage slice_usage(struct slice_info *info, struct holder_filter filter)
{
    if (!filter.counts && info->usage_version == info->pool->version)
        return info->usage;
    struct slice_usage usage = { 0 };
    for (size_t i = 0; info->pool->uses.count > 0 && i < info->slice->n_devices; i++) {
        const struct device_use *use = map_get(&info->pool->uses, map_key(info->slice->devices[i].name));
        for (uint32_t j = 0; use && j < use->holders.count; j++) {
            device_mask bit = holder_counts(&use->holders.items[j], filter) ? DEVICE_BIT(i) : 0;
            usage.held |= bit;
            usage.busy |= use->holders.items[j].result->share ? bit & ~info->shareable : bit;
        }
    }
    if (!filter.counts) {
        info->usage = usage;
        info->usage_version = info->pool->version;
    }
    return usage;
}

static void draw_counters(const struct device_amounts *amounts, int sign, device_quantity *left)
{
    for (size_t i = 0; i < amounts->device->counters.count; i++)
        left[amounts->counters[i]] -= sign * amounts->device->counters.items[i].amount;
}

static void draw_share(const struct device_amounts *amounts, const struct allocated_device *result,
                       device_quantity *left)
{
    const struct device *device = amounts->device;
    for (size_t i = 0; device->is_shareable && i < device->n_capacities; i++) {
        const struct written_quantity *consumed =
            named_quantities_find(result->consumed, device->capacities[i].written_name);
        left[amounts->first_capacity + i] -= consumed ? consumed->value : 0;
    }
}

int64_t pool_find_left(const struct device_pool *pool, struct holder_filter filter, device_quantity *left)
{
    int64_t cost = pool->n_amounts / 4;
    memcpy(left, pool->totals, pool->n_amounts * sizeof(*left));
    map_for_each (const struct device_use, use, &pool->uses) {
        const struct device_amounts *amounts = map_get(&pool->amounts_by_device, map_key(use->name));
        bool is_held = false;
        for (uint32_t i = 0; amounts && i < use->holders.count; i++) {
            if (!holder_counts(&use->holders.items[i], filter))
                continue;
            draw_share(amounts, use->holders.items[i].result, left);
            is_held = true;
        }
        if (is_held)
            draw_counters(amounts, +1, left);
        cost += 2 + use->holders.count;
    }
    return cost;
}

/* A shared device is charged to the counters once, however many shares it has. */
static bool draws_counters(const struct device *device, bool is_held)
{
    return !(device->is_shareable && is_held);
}

void device_draw(const struct device_amounts *amounts, struct named_quantities asked, bool is_held, int sign,
                 device_quantity *left)
{
    const struct device *device = amounts->device;
    if (draws_counters(device, is_held))
        draw_counters(amounts, sign, left);
    for (size_t i = 0; device->is_shareable && i < device->n_capacities; i++)
        left[amounts->first_capacity + i] -= sign * capacity_consumed(&device->capacities[i], asked).value;
}

bool device_has_room(const struct device_amounts *amounts, struct named_quantities asked, bool is_held,
                     const device_quantity *left)
{
    const struct device *device = amounts->device;
    for (size_t i = 0; draws_counters(device, is_held) && i < device->counters.count; i++)
        if (device->counters.items[i].amount > left[amounts->counters[i]])
            return false;
    for (size_t i = 0; device->is_shareable && i < device->n_capacities; i++)
        if (capacity_consumed(&device->capacities[i], asked).value > left[amounts->first_capacity + i])
            return false;
    return true;
}

/* Which devices a cycle could have: those that nobody holds or has reserved, that have no taint in the way, and whose
 * counters and capacities have enough left. */
#include "plugins/devices/devices.h"

/* Priority wins no devices, as in kube-scheduler. But a quota's guarantee of an extended resource would be void on the
 * nodes where devices meet it. */
bool devices_may_be_freed(const struct cycle *cycle, const struct device_state *state)
{
    return cycle->follows_moves ||
           (cycle->part_of && (cycle->part_of->only_waits || (cycle->part_of->reclaims && state->extended)));
}

/* A claim goes with its pods, once they have all gone, or the trial has taken them away. */
static bool will_stay(const struct device_holder *holder, const void *cache)
{
    bool is_freed = !holder_is_pending(holder) && holder->claim->n_consumers > 0;
    for (size_t i = 0; is_freed && i < holder->claim->n_consumers; i++) {
        const struct pod_info *consumer = cache_find_pod(cache, holder->claim->consumers[i]);
        is_freed = !consumer || (consumer->pod->node_name && !consumer->node);
    }
    ((struct cache *)cache)->work += 5;
    return !is_freed;
}

static bool is_named_by(const struct resource_claim *claim, const struct pod *pod)
{
    const struct pod_claims *claims = pod->common->claims;
    for (size_t i = 0; claims && i < claims->count; i++)
        if (!claims->items[i].is_from_template && claims->items[i].claim == claim->meta.name)
            return true;
    return false;
}

/* Only a claim that was made for a pod goes when it moves. Its replacement takes over those that it names. */
static bool outlasts_moves(const struct device_holder *holder, const void *cache)
{
    const char *uid =
        holder_is_pending(holder) || holder->claim->n_consumers > 1 ? NULL : holder->claim->controller_uid;
    const struct pod_info *owner = uid ? cache_find_pod(cache, uid) : NULL;
    ((struct cache *)cache)->work += 5;
    return !owner || !owner->pod->node_name || (owner->node && owner->node->name == owner->pod->node_name) ||
           is_named_by(holder->claim, owner->pod);
}

static struct holder_filter holders_for(const struct cycle *cycle, const struct device_state *state)
{
    if (cycle->follows_moves)
        return (struct holder_filter){ outlasts_moves, cycle->cache };
    return devices_may_be_freed(cycle, state) ? (struct holder_filter){ will_stay, cycle->cache } : ALL_HOLDERS;
}

struct slice_usage devices_usage_in(const struct cycle *cycle, const struct device_state *state,
                                    struct slice_info *info)
{
    struct slice_usage usage = slice_usage(info, holders_for(cycle, state));
    usage.busy |= reserved_devices_in(state, info);
    usage.held |= info->shareable ? reserved_shares_in(state, info) : 0;
    return usage;
}

/* Returns a key for what it now holds; 0 if that rests on the trial, which has no version. */
static uint64_t update_left(const struct cycle *cycle, const struct device_state *state, struct device_pool *pool)
{
    uint64_t kept_key = 0;
    const device_quantity *kept = reserved_amounts_in(state, pool, &kept_key);
    uint64_t key = devices_may_be_freed(cycle, state) ? 0 : hash_combine(pool->version, kept_key) | 1;
    if (pool->n_amounts == 0 || (key != 0 && key == pool->left_key))
        return key;
    cycle->cache->work += pool_find_left(pool, holders_for(cycle, state), pool->left);
    for (uint32_t i = 0; kept && i < pool->n_amounts; i++)
        pool->left[i] -= kept[i];
    return pool->left_key = key;
}

device_mask devices_with_capacity(const struct cycle *cycle, const struct device_state *state, struct slice_info *info,
                                  const struct device_ask *ask)
{
    update_left(cycle, state, info->pool);
    device_mask devices = 0;
    for (size_t i = 0; i < info->slice->n_devices; i++) {
        const struct device *device = &info->slice->devices[i];
        bool has_enough = device_has_capacity(device, ask->capacity) &&
                          (!device->is_shareable || !info->amounts ||
                           device_has_room(&info->amounts[i], ask->capacity, true, info->pool->left));
        devices |= has_enough ? DEVICE_BIT(i) : 0;
        cycle->cache->work += 1 + (int64_t)device->n_capacities;
    }
    return devices;
}

static device_mask devices_with_room(const struct cycle *cycle, const struct device_state *state,
                                     struct slice_info *info, const struct device_ask *ask, device_mask held)
{
    uint64_t left_key = update_left(cycle, state, info->pool), key = hash_combine(left_key, ask->capacity_hash);
    if (left_key != 0 && key == info->with_room.key)
        return info->with_room.devices;
    device_mask devices = 0;
    for (size_t i = 0; i < info->slice->n_devices; i++) {
        const struct device *device = &info->slice->devices[i];
        bool has_room = (ask->capacity.count == 0 || device_has_capacity(device, ask->capacity)) &&
                        (!info->amounts ||
                         device_has_room(&info->amounts[i], ask->capacity, held & DEVICE_BIT(i), info->pool->left));
        devices |= has_room ? DEVICE_BIT(i) : 0;
        cycle->cache->work += 1 + (int64_t)(device->n_capacities + device->counters.count / 2);
    }
    info->with_room.key = key;
    return info->with_room.devices = devices;
}

device_mask devices_open_to(const struct cycle *cycle, const struct device_state *state, struct slice_info *info,
                            const struct device_ask *ask)
{
    struct slice_usage usage = devices_usage_in(cycle, state, info);
    device_mask open = first_devices(info->slice->n_devices) & ~info->unsupported & ~(ask->is_admin ? 0 : usage.busy);
    if (info->taints.count > 0) {
        open &= ~slice_barred_devices(info, ask->tolerations);
        cycle->cache->work += info->taints.count;
    }
    return info->amounts || ask->capacity.count > 0 ? open & devices_with_room(cycle, state, info, ask, usage.held)
                                                    : open;
}

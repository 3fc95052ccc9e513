/* The API server does not check that allocations go together. Two schedulers can give away one device, or overdraw a
 * capacity or a counter. */
#include "plugins/devices/pools.h"

struct inquiry {
    const struct allocation *allocation;
    struct device_conflict conflict;
    void (*visit)(void *context, const struct device_holder *holder);
    void *context;
    const struct device_pool *pool; /* The one that `left` is for. */
    device_quantity *left;
};

static bool is_written_or_own(const struct device_holder *holder, const void *allocation)
{
    return holder->allocation == allocation || !holder_is_pending(holder);
}

/* A list does not show which came first, but the allocations' times may. Where nothing tells, neither did. */
static void note_others(struct inquiry *inquiry, const struct allocated_device *own, const struct device_use *use,
                        bool only_whole)
{
    bool is_after_own = false;
    vec_for_each (holder, &use->holders) {
        is_after_own |= holder->result == own;
        if (holder->allocation == inquiry->allocation || holder_is_pending(holder) ||
            (only_whole && holder->result->share))
            continue;
        int64_t time = inquiry->allocation->time, other = holder->allocation->time;
        bool came_first = time && other && time != other ? time < other : is_after_own;
        inquiry->conflict =
            (struct device_conflict){ own, came_first && (inquiry->conflict.came_first || !inquiry->conflict.device) };
        if (inquiry->visit)
            inquiry->visit(inquiry->context, holder);
    }
}

static bool overdraws_capacity(const struct device_amounts *amounts, const device_quantity *left)
{
    for (size_t i = 0; amounts->device->is_shareable && i < amounts->device->n_capacities; i++)
        if (left[amounts->first_capacity + i] < 0)
            return true;
    return false;
}

static bool draws_on(const struct device_amounts *amounts, uint32_t counter)
{
    for (size_t i = 0; amounts && i < amounts->device->counters.count; i++)
        if (amounts->counters[i] == counter && amounts->device->counters.items[i].amount > 0)
            return true;
    return false;
}

static void note_overdrawn_counters(struct inquiry *inquiry, const struct allocated_device *own,
                                    const struct device_amounts *amounts)
{
    const struct device_pool *pool = inquiry->pool;
    for (size_t i = 0; i < amounts->device->counters.count; i++) {
        uint32_t counter = amounts->counters[i];
        if (inquiry->left[counter] >= 0 || !draws_on(amounts, counter))
            continue;
        map_for_each (const struct device_use, use, &pool->uses)
            if (use->name != own->name && draws_on(map_get(&pool->amounts_by_device, map_key(use->name)), counter))
                note_others(inquiry, own, use, false);
        return;
    }
}

static void examine(struct inquiry *inquiry, struct device_pool *pool, const struct allocated_device *own)
{
    pool_prepare(pool);
    const struct device_amounts *amounts = map_get(&pool->amounts_by_device, map_key(own->name));
    if (amounts && (!inquiry->left || inquiry->pool != pool)) {
        inquiry->pool = pool;
        inquiry->left = xreallocarray(inquiry->left, pool->n_amounts + 1, sizeof(*inquiry->left));
        pool_find_left(pool, (struct holder_filter){ is_written_or_own, inquiry->allocation }, inquiry->left);
    }
    bool may_share = own->share && !(amounts && overdraws_capacity(amounts, inquiry->left));
    note_others(inquiry, own, map_get(&pool->uses, map_key(own->name)), may_share);
    if (amounts)
        note_overdrawn_counters(inquiry, own, amounts);
}

struct device_conflict pools_find_conflict(const struct device_pools *pools, const struct allocation *allocation,
                                           void (*visit)(void *context, const struct device_holder *holder),
                                           void *context)
{
    struct inquiry inquiry = { allocation, .visit = visit, .context = context };
    for (size_t i = 0; allocation && i < allocation->n_devices; i++) {
        const struct allocated_device *own = &allocation->devices[i];
        if (!own->is_admin)
            examine(&inquiry, pools_find(pools, own->driver, own->pool), own);
    }
    free(inquiry.left);
    return inquiry.conflict;
}

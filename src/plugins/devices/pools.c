/* A pool's slices, and what follows from all of them together: whether it is complete and valid, and its amounts. */
#include "plugins/devices/pools.h"

#include <sys/param.h>

#include "base/atom.h"

typedef VEC(struct slice_info *) slice_list;

struct device_pool *pools_find(const struct device_pools *pools, const char *driver, const char *name)
{
    return map_get(&pools->by_name, name_key(driver, name));
}

struct device_pool *pools_find_or_add(struct device_pools *pools, const char *driver, const char *name)
{
    struct device_pool *pool = pools_find(pools, driver, name);
    if (!pool) {
        pool = xmalloc(sizeof(*pool));
        *pool = (struct device_pool){ .driver = atom_ref(driver), .name = atom_ref(name) };
        map_put(&pools->by_name, name_key(driver, name), pool);
    }
    pool->version = ++pools->version;
    return pool;
}

static void unprepare(struct device_pool *pool)
{
    pool->is_prepared = false;
    map_free(&pool->amounts_by_device);
    arena_free(&pool->arena);
}

static void destroy_slice(struct slice_info *info)
{
    vec_free(&info->match_caches);
    vec_free(&info->taints);
    object_unref(info->slice);
    free(info);
}

static void destroy_pool(struct device_pool *pool)
{
    unprepare(pool);
    vec_for_each (info, &pool->slices)
        destroy_slice(*info);
    vec_free(&pool->slices);
    map_for_each (struct device_use, use, &pool->uses) {
        atom_unref(use->name);
        vec_free(&use->holders);
        free(use);
    }
    map_free(&pool->uses);
    atom_unref(pool->driver);
    atom_unref(pool->name);
    free(pool);
}

void pools_drop_if_idle(struct device_pools *pools, struct device_pool *pool)
{
    if (pool->slices.count + pool->uses.count == 0)
        destroy_pool(map_remove(&pools->by_name, name_key(pool->driver, pool->name)));
}

void pools_free(struct device_pools *pools)
{
    map_for_each (struct device_pool, pool, &pools->by_name)
        destroy_pool(pool);
    map_free(&pools->by_name);
}

struct slice_info *pools_add_slice(struct device_pools *pools, const struct resource_slice *slice)
{
    struct slice_info *info = xmalloc(sizeof(*info));
    *info =
        (struct slice_info){ .slice = object_ref(slice), .pool = pools_find_or_add(pools, slice->driver, slice->pool) };
    vec_push(&info->pool->slices, info);
    unprepare(info->pool);
    for (size_t i = 0; i < slice->n_devices; i++) {
        const struct device *device = &slice->devices[i];
        info->unsupported |= device->unsupported ? DEVICE_BIT(i) : 0;
        info->shareable |= device->is_shareable ? DEVICE_BIT(i) : 0;
        for (size_t j = 0; j < device->n_taints; j++)
            if (device->taints[j].effect & TAINT_REPELS)
                vec_push(&info->taints, (struct slice_taint){ device->taints[j], DEVICE_BIT(i) });
    }
    info->n_own_taints = info->taints.count;
    return info;
}

void pools_remove_slice(struct device_pools *pools, struct slice_info *info)
{
    struct device_pool *pool = info->pool;
    vec_remove_value(&pool->slices, info);
    pool->version = ++pools->version;
    unprepare(pool);
    destroy_slice(info);
    pools_drop_if_idle(pools, pool);
}

/* Those of the newest generation. The caller frees the list. */
static slice_list find_current(struct device_pool *pool)
{
    pool->generation = INT64_MIN;
    vec_for_each (info, &pool->slices) {
        pool->generation = MAX(pool->generation, (*info)->slice->generation);
        (*info)->amounts = NULL;
    }
    slice_list current = { 0 };
    vec_for_each (info, &pool->slices)
        if ((*info)->slice->generation == pool->generation)
            vec_push(&current, *info);
    pool->is_complete = true;
    vec_for_each (info, &current)
        pool->is_complete &= (*info)->slice->n_slices_in_pool == current.count;
    return current;
}

static void note_problem(struct device_pool *pool, const char *what, const char *name)
{
    const char *problem = arena_printf(&pool->arena, "%s %s", what, name);
    /* The same one, in whatever order the slices came. */
    pool->problem = pool->problem && strcmp(pool->problem, problem) < 0 ? pool->problem : problem;
}

/* Also counts its amounts. Returns its cost. */
static int64_t survey(struct device_pool *pool, slice_list current)
{
    cleanup(map_free) struct map names = { 0 };
    cleanup(map_free) struct map sets = { 0 };
    int64_t cost = pool->slices.count;
    vec_for_each (info, &current) {
        const struct resource_slice *slice = (*info)->slice;
        for (size_t i = 0; i < slice->n_counter_sets; i++)
            if (map_put(&sets, map_key(slice->counter_sets[i]), pool))
                note_problem(pool, "duplicate counter set name", slice->counter_sets[i]);
        pool->n_amounts += (uint32_t)slice->counters.count;
        for (const struct device *each = slice->devices; each < slice->devices + slice->n_devices; each++) {
            if (map_put(&names, map_key(each->name), pool))
                note_problem(pool, "duplicate device name", each->name);
            pool->has_binding_conditions |= each->binding_conditions.count > 0;
            pool->has_counters |= each->counters.count > 0;
            pool->n_amounts += each->is_shareable ? (uint32_t)each->n_capacities : 0;
            cost += 1 + (int64_t)each->counters.count;
        }
    }
    return cost + pool->n_amounts;
}

/* `places` has each counter's index plus 1. */
static struct device_amounts place_device(struct device_pool *pool, const struct device *device,
                                          const struct map *places, uint32_t *n_placed)
{
    struct device_amounts amounts = { device, arena_array(&pool->arena, uint32_t, device->counters.count),
                                      .first_capacity = *n_placed };
    for (size_t i = 0; i < device->counters.count; i++) {
        const struct device_counter *counter = &device->counters.items[i];
        uintptr_t place = (uintptr_t)map_get(places, name_key(counter->set, counter->name));
        if (!place)
            note_problem(pool, "a counter that the pool lacks is consumed by device", device->name);
        amounts.counters[i] = (uint32_t)place - 1;
        amounts.counters_hash =
            hash_combine(amounts.counters_hash + place, hash_bytes(&counter->amount, sizeof(counter->amount)));
    }
    for (size_t i = 0; device->is_shareable && i < device->n_capacities; i++)
        pool->totals[(*n_placed)++] = device->capacities[i].value;
    return amounts;
}

static void place_amounts(struct device_pool *pool, slice_list current)
{
    cleanup(map_free) struct map places = { 0 };
    pool->totals = arena_array(&pool->arena, device_quantity, pool->n_amounts);
    pool->left = arena_array(&pool->arena, device_quantity, pool->n_amounts);
    uint32_t n_placed = 0;
    vec_for_each (info, &current)
        for (size_t i = 0; i < (*info)->slice->counters.count; i++) {
            const struct device_counter *counter = &(*info)->slice->counters.items[i];
            pool->totals[n_placed++] = counter->amount;
            map_put(&places, name_key(counter->set, counter->name), (void *)(uintptr_t)n_placed);
        }
    vec_for_each (info, &current) {
        const struct resource_slice *slice = (*info)->slice;
        (*info)->amounts = arena_array(&pool->arena, struct device_amounts, slice->n_devices);
        for (size_t i = 0; i < slice->n_devices; i++) {
            (*info)->amounts[i] = place_device(pool, &slice->devices[i], &places, &n_placed);
            map_put(&pool->amounts_by_device, map_key(slice->devices[i].name), &(*info)->amounts[i]);
        }
    }
}

int64_t pool_prepare(struct device_pool *pool)
{
    if (pool->is_prepared)
        return 0;
    pool->is_prepared = true;
    pool->has_binding_conditions = pool->has_counters = false;
    pool->problem = NULL;
    pool->left_key = pool->n_amounts = 0;
    slice_list current = find_current(pool);
    int64_t cost = survey(pool, current);
    if (pool->n_amounts > 0 || pool->has_counters)
        place_amounts(pool, current);
    vec_free(&current);
    if (pool->problem)
        map_free(&pool->amounts_by_device);
    return cost;
}

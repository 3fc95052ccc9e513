#include "snapshot/device_summary.h"

static uint64_t device_key(const char *driver, const char *pool, const char *name)
{
    return hash_combine(name_key(driver, pool), map_key(name));
}

static void find_busy(const struct cache *cache, struct map *busy)
{
    const struct resource_claim *claim;
    for (uint32_t cursor = 0; (claim = cache_next_object(cache, KIND_RESOURCE_CLAIM, &cursor));) {
        for (size_t i = 0; claim->allocation && i < claim->allocation->n_devices; i++) {
            const struct allocated_device *device = &claim->allocation->devices[i];
            if (!device->is_admin)
                map_put(busy, device_key(device->driver, device->pool, device->name), busy);
        }
    }
}

/* A slice of each pool's latest generation. */
static void find_latest(const struct cache *cache, struct map *latest)
{
    const struct resource_slice *slice;
    for (uint32_t cursor = 0; (slice = cache_next_object(cache, KIND_RESOURCE_SLICE, &cursor));) {
        const struct resource_slice *other = map_get(latest, name_key(slice->driver, slice->pool));
        if (!other || other->generation < slice->generation)
            map_put(latest, name_key(slice->driver, slice->pool), (void *)slice);
    }
}

static bool is_within_reach(const struct cache *cache, const struct resource_slice *slice, struct bitset usable)
{
    if (slice->reach.node_name) {
        const struct node_info *node = cache_find_node(cache, slice->reach.node_name);
        return node && bitset_has(usable, node->slot);
    }
    cleanup_arena struct arena scratch = { 0 };
    struct bitset nodes = bitset_clone(&scratch, usable);
    cache_narrow_to_selector(cache, slice->reach.selector, nodes, &scratch);
    return (slice->reach.is_everywhere || slice->reach.selector) && !bitset_is_empty(nodes);
}

static void count_slice(struct driver_summary *driver, const struct resource_slice *slice, const struct map *busy,
                        bool is_reached)
{
    for (const struct device *each = slice->devices; each < slice->devices + slice->n_devices; each++) {
        bool is_busy = map_get(busy, device_key(slice->driver, slice->pool, each->name));
        driver->total++;
        driver->in_use += is_busy;
        driver->free += !is_busy && is_reached && !each->unsupported;
    }
}

static int compare_drivers(const void *first, const void *second)
{
    return strcmp(((const struct driver_summary *)first)->name, ((const struct driver_summary *)second)->name);
}

struct driver_summary *driver_summaries(const struct cache *cache, struct bitset usable, size_t *count,
                                        struct arena *arena)
{
    cleanup(map_free) struct map busy = { 0 };
    cleanup(map_free) struct map latest = { 0 };
    cleanup(map_free) struct map by_name = { 0 };
    find_busy(cache, &busy);
    find_latest(cache, &latest);
    struct driver_summary *drivers = arena_array(arena, struct driver_summary, latest.count);
    const struct resource_slice *slice;
    for (uint32_t cursor = 0; (slice = cache_next_object(cache, KIND_RESOURCE_SLICE, &cursor));) {
        const struct resource_slice *newest = map_get(&latest, name_key(slice->driver, slice->pool));
        if (slice->generation < newest->generation)
            continue;
        struct driver_summary *driver = map_get(&by_name, map_key(slice->driver));
        if (!driver) {
            driver = &drivers[by_name.count];
            driver->name = arena_atom(arena, slice->driver);
            map_put(&by_name, map_key(slice->driver), driver);
        }
        count_slice(driver, slice, &busy, is_within_reach(cache, slice, usable));
    }
    *count = by_name.count;
    qsort(drivers, *count, sizeof(*drivers), compare_drivers);
    return drivers;
}

static const struct allocation *allocation_of(const struct cache *cache, const struct pod *pod, size_t entry)
{
    static const struct allocation none;
    const struct resource_claim *claim =
        cache_find_object(cache, KIND_RESOURCE_CLAIM, pod->meta.ns, pod->claims->items[entry].claim);
    return claim && claim->allocation ? claim->allocation : &none;
}

const struct pod_devices *devices_of_pod(const struct cache *cache, const struct pod *pod, struct arena *arena)
{
    if (!pod->claims)
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < pod->claims->count; i++)
        count += allocation_of(cache, pod, i)->n_devices;
    struct pod_devices *devices = arena_alloc(arena, sizeof(*devices) + count * sizeof(*devices->items));
    for (size_t i = 0; i < pod->claims->count; i++) {
        const struct allocation *held = allocation_of(cache, pod, i);
        for (size_t j = 0; j < held->n_devices; j++)
            devices->items[devices->count++] = (struct held_device){ arena_atom(arena, pod->claims->items[i].entry),
                                                                     arena_atom(arena, held->devices[j].driver),
                                                                     arena_atom(arena, held->devices[j].pool),
                                                                     arena_atom(arena, held->devices[j].name) };
    }
    return devices;
}

json_object *pod_devices_to_json(const struct pod_devices *devices)
{
    json_object *list = json_object_new_array();
    for (const struct held_device *each = devices->items; each < devices->items + devices->count; each++) {
        json_object *device = json_append_map(list);
        json_set(device, "claim", json_new_text(each->claim));
        json_set(device, "driver", json_new_text(each->driver));
        json_set(device, "pool", json_new_text(each->pool));
        json_set(device, "device", json_new_text(each->name));
    }
    return list;
}

#include "snapshot/device_summary.h"

#include "cache/device_claims.h"
#include "plugins/devices/survey.h"

struct driver_counts {
    const struct cache *cache;
    struct bitset usable;
    struct arena *arena;
    struct map by_name;
};

static bool is_within_reach(const struct driver_counts *counts, const struct device_reach *reach)
{
    if (reach->node_name) {
        const struct node_info *node = cache_find_node(counts->cache, reach->node_name);
        return node && bitset_has(counts->usable, node->slot);
    }
    cleanup_arena struct arena scratch = { 0 };
    struct bitset nodes = bitset_clone(&scratch, counts->usable);
    cache_narrow_to_selector(counts->cache, reach->selector, nodes, &scratch);
    return (reach->is_everywhere || reach->selector) && !bitset_is_empty(nodes);
}

static void count_slice(void *context, struct slice_survey survey)
{
    struct driver_counts *counts = context;
    const struct resource_slice *slice = survey.slice;
    struct driver_summary *driver = map_get(&counts->by_name, map_key(slice->driver));
    if (!driver) {
        driver = arena_new(counts->arena, struct driver_summary);
        driver->name = arena_atom(counts->arena, slice->driver);
        map_put(&counts->by_name, map_key(slice->driver), driver);
    }
    bool is_reached = is_within_reach(counts, &slice->reach);
    device_mask open = 0;
    mask_for_each (i, survey.open)
        if (slice->devices[i].reach == &slice->reach ? is_reached : is_within_reach(counts, slice->devices[i].reach))
            open |= DEVICE_BIT(i);
    driver->total += slice->n_devices;
    driver->in_use += mask_count(survey.held);
    driver->free += mask_count(open & ~survey.held);
    driver->with_room += mask_count(open & survey.held);
}

static int compare_drivers(const void *first, const void *second)
{
    return strcmp(((const struct driver_summary *)first)->name, ((const struct driver_summary *)second)->name);
}

struct driver_summary *driver_summaries(const struct cache *cache, struct bitset usable, size_t *count,
                                        struct arena *arena)
{
    struct driver_counts counts = { cache, usable, arena, { 0 } };
    devices_survey(cache, count_slice, &counts);
    struct driver_summary *drivers = arena_array(arena, struct driver_summary, counts.by_name.count);
    *count = 0;
    map_for_each (const struct driver_summary, driver, &counts.by_name)
        drivers[(*count)++] = *driver;
    map_free(&counts.by_name);
    qsort(drivers, *count, sizeof(*drivers), compare_drivers);
    return drivers;
}

/* The pod's resource that the class of the result's request meets, or else the claim's name. */
static const char *resource_met(const struct cache *cache, const struct pod *pod, const struct resource_claim *claim,
                                const struct allocated_device *result)
{
    for (const struct device_request *request = claim->terms->requests;
         request < claim->terms->requests + claim->terms->n_requests; request++) {
        if (request->n_asks == 0 || request->asks->name != result->request)
            continue;
        for (size_t i = N_FIXED_REQUESTS; i < pod->requests->count; i++) {
            const struct device_class *class = cache_class_for_resource(cache, pod->requests->items[i].resource);
            if (class && class->meta.name == request->asks->class_name)
                return pod->requests->items[i].resource;
        }
    }
    return claim->meta.name;
}

typedef VEC(struct held_device) held_list;

/* `claim` may be NULL. `entry` is NULL if it is for extended resources. */
static void add_held(held_list *held, const struct cache *cache, const struct pod *pod,
                     const struct resource_claim *claim, const char *entry, struct arena *arena)
{
    for (size_t i = 0; claim && claim->allocation && i < claim->allocation->n_devices; i++) {
        const struct allocated_device *result = &claim->allocation->devices[i];
        vec_push(held, (struct held_device){ arena_atom(arena, entry ? entry : resource_met(cache, pod, claim, result)),
                                             arena_atom(arena, result->driver), arena_atom(arena, result->pool),
                                             arena_atom(arena, result->name) });
    }
}

const struct pod_devices *devices_of_pod(const struct cache *cache, const struct pod *pod, struct arena *arena)
{
    held_list held = { 0 };
    for (size_t i = 0; pod->common->claims && i < pod->common->claims->count; i++)
        add_held(&held, cache, pod, cache_find_resource_claim(cache, pod, &pod->common->claims->items[i]),
                 pod->common->claims->items[i].entry, arena);
    map_for_each (const struct resource_claim, claim, cache_find_extended_claims(cache, pod))
        add_held(&held, cache, pod, claim, NULL, arena);
    if (!pod->common->claims && held.count == 0)
        return NULL;
    struct pod_devices *devices = arena_alloc(arena, sizeof(*devices) + held.count * sizeof(*devices->items));
    vec_for_each (device, &held)
        devices->items[devices->count++] = *device;
    vec_free(&held);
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

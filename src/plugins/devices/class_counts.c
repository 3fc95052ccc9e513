/* How many devices of each class a node has of its own, and how many of those claims have taken. The columns keep that
 * under the class's resource, so that scores, minResources and reports treat them like those of a device plugin. */
#include <sys/param.h>

#include "base/atom.h"
#include "plugins/devices/devices.h"

#define CATCH_UP_PAUSE (10 * MILLISECOND)

enum {
    MOST_SHARES = 256,  /* For a shared device that no capacity limits. */
    BUDGET_DIVISOR = 10 /* Of an attempt's budget for selectors, for each turn. */
};

struct class_count {
    int64_t total, free;
};

void class_counts_note_node(void *context, const char *node_name)
{
    struct devices *devices = context;
    if (devices->run.cache->objects[KIND_DEVICE_CLASS].count == 0 || devices->must_count_all)
        return;
    if (!map_put(&devices->uncounted_nodes, map_key(node_name), (void *)node_name))
        atom_ref(node_name);
    if (!devices->is_counting_behind)
        scheduler_set_timer(&devices->run, 0);
}

void class_counts_note_allocation(struct devices *devices, const struct allocation *allocation)
{
    const struct device_pool *last = NULL;
    for (size_t i = 0; allocation && i < allocation->n_devices; i++) {
        const struct device_pool *pool =
            pools_find(&devices->inventory.pools, allocation->devices[i].driver, allocation->devices[i].pool);
        if (!pool || pool == last)
            continue;
        last = pool;
        vec_for_each (info, &pool->slices)
            slice_visit_nodes(*info, class_counts_note_node, devices);
        devices->run.cache->work += 4 * (int64_t)pool->slices.count;
    }
}

void class_counts_note_all(struct devices *devices)
{
    devices->must_count_all = true;
    scheduler_set_timer(&devices->run, 0);
}

/* Those are counted by their pods' requests, which trials add and remove. */
static bool stands_for_requests(const struct device_holder *holder, const struct device_class *class)
{
    const struct claim_terms *terms = holder->claim->terms;
    for (size_t i = 0; holder->claim->is_for_extended_resources && i < terms->n_requests; i++)
        if (terms->requests[i].n_asks > 0 && terms->requests[i].asks->name == holder->result->request)
            return terms->requests[i].asks->class_name == class->meta.name;
    return false;
}

/* How many more requests that name no capacity the device could meet. `use` may be NULL. */
static int64_t count_shares(const struct device *device, const struct device_use *use, const struct device_class *class)
{
    for (uint32_t i = 0; use && i < use->holders.count; i++)
        if (!(device->is_shareable && use->holders.items[i].result->share) &&
            !stands_for_requests(&use->holders.items[i], class))
            return 0;
    quantity_t shares = device->is_shareable ? MOST_SHARES : 1;
    for (size_t i = 0; device->is_shareable && i < device->n_capacities; i++) {
        const struct device_capacity *capacity = &device->capacities[i];
        quantity_t left = capacity->value, each = capacity_consumed(capacity, (struct named_quantities){ 0 }).value;
        for (uint32_t j = 0; use && j < use->holders.count; j++) {
            const struct device_holder *holder = &use->holders.items[j];
            const struct written_quantity *consumed =
                named_quantities_find(holder->result->consumed, capacity->written_name);
            left -= consumed && !stands_for_requests(holder, class) ? consumed->value : 0;
        }
        shares = each > 0 ? MIN(shares, MAX(left, 0) / each) : shares;
    }
    return (int64_t)shares;
}

/* False if *budget runs out. */
static bool count_slice(struct reached_slice reached, const struct device_class *class,
                        const struct selection *selection, struct class_count *count, int64_t *budget)
{
    struct slice_info *info = reached.info;
    const struct match_cache *cached = selection_apply(selection, info, reached.devices, budget);
    device_mask barred = info->unsupported | slice_barred_devices(info, (struct tolerations){ 0 });
    mask_for_each (i, cached->matches & reached.devices) {
        const struct device *device = &info->slice->devices[i];
        if (!device->reach->node_name)
            continue;
        count->total += count_shares(device, NULL, class);
        if (!(barred & DEVICE_BIT(i)))
            count->free += count_shares(device, map_get(&info->pool->uses, map_key(device->name)), class);
    }
    *budget -= 2 + mask_count(cached->matches);
    return (reached.devices & ~cached->known) == 0;
}

static bool count_class(struct devices *devices, const struct node_info *node, const struct node_slices *node_slices,
                        const struct device_class *class, int64_t *budget)
{
    struct cache *cache = devices->run.cache;
    const struct selection *selection =
        selections_get(&devices->selections, class->selectors, (struct device_selectors){ 0 });
    struct class_count count = { 0 };
    *budget -= 10;
    for (uint32_t i = 0; i < node_slices->slices.count && selection_problem(selection) == selection->count; i++)
        if (!count_slice(node_slices->slices.items[i], class, selection, &count, budget))
            return false;
    bool is_named = class->extended_resource && cache_class_for_resource(cache, class->extended_resource) == class;
    if (count.total > 0)
        columns_offer_devices(&cache->columns, node->slot,
                              is_named ? class->extended_resource : class->implicit_resource, count.total,
                              count.total - count.free);
    return true;
}

static bool count_node(struct devices *devices, const struct node_info *node, int64_t *budget)
{
    struct cache *cache = devices->run.cache;
    columns_clear_devices(&cache->columns, node->slot);
    const struct node_slices *node_slices = map_get(&devices->inventory.by_node, map_key(node->name));
    if (!node_slices || node_slices->local.count == 0)
        return true;
    node_slices = inventory_node_slices(&devices->inventory, node, budget);
    bool is_done = node_slices != NULL;
    for (uint32_t i = 0; is_done && i < node_slices->slices.count; i++)
        is_done = taint_rules_apply(devices, node_slices->slices.items[i].info, budget);
    const struct device_class *class;
    uint32_t cursor = 0;
    /* With more, their results would drive each other out of the slices' caches. */
    while (is_done && cursor < MOST_MATCH_CACHES / 2 && (class = cache_next_object(cache, KIND_DEVICE_CLASS, &cursor)))
        is_done = count_class(devices, node, node_slices, class, budget);
    return is_done;
}

void class_counts_update(struct devices *devices)
{
    struct cache *cache = devices->run.cache;
    struct map *uncounted = &devices->uncounted_nodes;
    if (devices->must_count_all && (devices->inventory.slices.count > 0 || cache->columns.n_device_offers > 0))
        bitset_for_each (slot, cache->nodes)
            if (!map_put(uncounted, map_key(cache->by_slot[slot]->name), (void *)cache->by_slot[slot]->name))
                atom_ref(cache->by_slot[slot]->name);
    devices->must_count_all = false;
    if (uncounted->count == 0)
        return;
    int64_t allowed = scheduler_selector_budget(devices->run.scheduler) / BUDGET_DIVISOR + 1, budget = allowed;
    while (uncounted->count > 0 && budget > 0) {
        const char *name = uncounted->entries[uncounted->count - 1].value;
        const struct node_info *node = cache_find_node(cache, name);
        if (!node || count_node(devices, node, &budget))
            atom_unref(map_remove(uncounted, map_key(name)));
    }
    cache->work += allowed - budget;
    devices->is_counting_behind = uncounted->count > 0;
    if (devices->is_counting_behind)
        scheduler_set_timer(&devices->run, scheduler_now(devices->run.scheduler) + CATCH_UP_PAUSE);
}

void class_counts_free(struct devices *devices)
{
    map_for_each (const char, name, &devices->uncounted_nodes)
        atom_unref(name);
    map_free(&devices->uncounted_nodes);
}

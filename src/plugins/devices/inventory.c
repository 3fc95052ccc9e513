#include "plugins/devices/inventory.h"

#include "base/atom.h"
#include "base/text.h"

enum {
    COST_OF_A_SLICE = 8 /* To sort it in, in CEL's units. */
};

static struct device_pool *find_or_add_pool(struct inventory *inventory, const char *driver, const char *name)
{
    struct device_pool *pool = map_get(&inventory->pools, name_key(driver, name));
    if (!pool) {
        pool = xmalloc(sizeof(*pool));
        *pool = (struct device_pool){ .driver = atom_ref(driver), .name = atom_ref(name), .version = 1 };
        map_put(&inventory->pools, name_key(driver, name), pool);
    }
    return pool;
}

static void drop_pool_if_idle(struct inventory *inventory, struct device_pool *pool)
{
    if (pool->n_slices + pool->uses.count > 0)
        return;
    map_remove(&inventory->pools, name_key(pool->driver, pool->name));
    atom_unref(pool->driver);
    atom_unref(pool->name);
    free(pool);
}

static struct node_slices *find_or_add_node(struct inventory *inventory, const char *node_name)
{
    struct node_slices *node_slices = map_get(&inventory->by_node, map_key(node_name));
    if (!node_slices) {
        node_slices = xmalloc(sizeof(*node_slices));
        *node_slices = (struct node_slices){ .node_name = atom_ref(node_name) };
        map_put(&inventory->by_node, map_key(node_name), node_slices);
    }
    return node_slices;
}

void inventory_forget_node(struct inventory *inventory, const char *name)
{
    struct node_slices *node_slices = map_get(&inventory->by_node, map_key(name));
    if (!node_slices)
        return;
    node_slices->epoch = 0;
    if (node_slices->local.count > 0)
        return;
    map_remove(&inventory->by_node, map_key(name));
    atom_unref(node_slices->node_name);
    vec_free(&node_slices->local);
    vec_free(&node_slices->slices);
    free(node_slices);
}

static void add_slice(struct inventory *inventory, const struct resource_slice *slice)
{
    struct slice_info *info = xmalloc(sizeof(*info));
    *info = (struct slice_info){ .slice = object_ref(slice),
                                 .pool = find_or_add_pool(inventory, slice->driver, slice->pool) };
    info->pool->n_slices++;
    info->pool->checked_slices = 0;
    for (size_t i = 0; i < slice->n_devices; i++)
        info->usable |= slice->devices[i].unsupported ? 0 : DEVICE_BIT(i);
    map_put(&inventory->slices, map_key(slice), info);
    if (slice->node_name) {
        struct node_slices *node_slices = find_or_add_node(inventory, slice->node_name);
        vec_push(&node_slices->local, info);
        node_slices->epoch = 0;
    } else {
        vec_push(&inventory->multi_node, info);
        inventory->epoch++;
    }
}

static void remove_slice(struct inventory *inventory, const struct resource_slice *slice)
{
    struct slice_info *info = map_remove(&inventory->slices, map_key(slice));
    if (slice->node_name) {
        struct node_slices *node_slices = find_or_add_node(inventory, slice->node_name);
        vec_remove_value(&node_slices->local, info);
        inventory_forget_node(inventory, slice->node_name);
    } else {
        vec_remove_value(&inventory->multi_node, info);
        inventory->epoch++;
    }
    info->pool->n_slices--;
    drop_pool_if_idle(inventory, info->pool);
    vec_free(&info->match_caches);
    object_unref(slice);
    free(info);
}

void inventory_replace_slice(struct inventory *inventory, const struct resource_slice *before,
                             const struct resource_slice *after)
{
    if (before)
        remove_slice(inventory, before);
    if (after)
        add_slice(inventory, after);
}

static void drop_use(struct device_pool *pool, struct device_use *use)
{
    map_remove(&pool->uses, map_key(use->name));
    atom_unref(use->name);
    free(use);
}

void inventory_count(struct inventory *inventory, const struct allocation *allocation,
                     const struct resource_claim *claim, int delta)
{
    for (size_t i = 0; allocation && i < allocation->n_devices; i++) {
        const struct allocated_device *device = &allocation->devices[i];
        if (device->is_admin)
            continue;
        struct device_pool *pool = find_or_add_pool(inventory, device->driver, device->pool);
        struct device_use *use = map_get(&pool->uses, map_key(device->name));
        if (!use) {
            use = xmalloc(sizeof(*use));
            *use = (struct device_use){ .name = atom_ref(device->name) };
            map_put(&pool->uses, map_key(device->name), use);
        }
        *(claim ? &use->n_claims : &use->n_pending) += delta;
        if (claim && (delta > 0 || use->claim == claim))
            use->claim = delta > 0 ? claim : NULL;
        if (use->n_claims + use->n_pending == 0)
            drop_use(pool, use);
        pool->version++;
        inventory->n_use_changes++;
        drop_pool_if_idle(inventory, pool);
    }
}

const struct device_use *inventory_use(const struct inventory *inventory, const struct allocated_device *device)
{
    const struct device_pool *pool = map_get(&inventory->pools, name_key(device->driver, device->pool));
    return pool && !device->is_admin ? map_get(&pool->uses, map_key(device->name)) : NULL;
}

const struct allocated_device *inventory_find_taken(const struct inventory *inventory,
                                                    const struct allocation *allocation, uint32_t most)
{
    for (size_t i = 0; allocation && i < allocation->n_devices; i++) {
        const struct device_use *use = inventory_use(inventory, &allocation->devices[i]);
        if (use && use->n_claims > most)
            return &allocation->devices[i];
    }
    return NULL;
}

device_mask slice_busy_devices(struct slice_info *info)
{
    if (info->busy_version != info->pool->version) {
        info->busy_version = info->pool->version;
        info->busy = 0;
        for (size_t i = 0; i < info->slice->n_devices; i++)
            info->busy |= map_get(&info->pool->uses, map_key(info->slice->devices[i].name)) ? DEVICE_BIT(i) : 0;
    }
    return info->busy;
}

/* By pool, the newest generation first. */
static int compare_slices(const void *first, const void *second)
{
    const struct resource_slice *a = (*(struct slice_info *const *)first)->slice,
                                *b = (*(struct slice_info *const *)second)->slice;
    if (a->driver != b->driver || a->pool != b->pool)
        return a->driver != b->driver ? strcmp(a->driver, b->driver) : strcmp(a->pool, b->pool);
    if (a->generation != b->generation)
        return a->generation > b->generation ? -1 : 1;
    return strcmp(a->meta.name, b->meta.name);
}

static bool repeats_a_name(struct slice_info *const *slices, size_t count)
{
    cleanup(map_free) struct map names = { 0 };
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < slices[i]->slice->n_devices; j++)
            if (map_put(&names, map_key(slices[i]->slice->devices[j].name), slices[i]))
                return true;
    return false;
}

/* Many nodes may reach the same slices of a pool. */
static bool is_pool_invalid(struct slice_info *const *slices, size_t count, int64_t *cost)
{
    struct device_pool *pool = slices[0]->pool;
    uint64_t hash = hash_bytes(slices, count * sizeof(*slices)) | 1;
    if (pool->checked_slices != hash) {
        pool->checked_slices = hash;
        pool->has_repeated_name = repeats_a_name(slices, count);
        for (size_t i = 0; i < count; i++)
            *cost += (int64_t)slices[i]->slice->n_devices;
    }
    return pool->has_repeated_name;
}

/* Returns its cost. */
static int64_t collect_slices(struct inventory *inventory, struct node_slices *node_slices,
                              const struct node_info *node)
{
    VEC(struct slice_info *) all = { 0 }, invalid = { 0 };
    vec_for_each (info, &node_slices->local)
        vec_push(&all, *info);
    vec_for_each (info, &inventory->multi_node)
        if ((*info)->slice->on_all_nodes ||
            ((*info)->slice->node_selector &&
             node_selector_matches((*info)->slice->node_selector, node->name, node->object->meta.labels)))
            vec_push(&all, *info);
    vec_sort(&all, compare_slices);
    int64_t cost = inventory->multi_node.count + COST_OF_A_SLICE * (int64_t)all.count;
    node_slices->slices.count = 0;
    node_slices->incomplete = NULL;
    for (uint32_t first = 0, end; first < all.count; first = end) {
        const struct slice_info *newest = all.items[first];
        uint32_t count = 0;
        for (end = first; end < all.count && all.items[end]->pool == newest->pool; end++)
            count += all.items[end]->slice->generation == newest->slice->generation;
        if (count != newest->slice->n_slices_in_pool)
            node_slices->incomplete = newest->pool;
        bool is_invalid = is_pool_invalid(all.items + first, count, &cost);
        for (uint32_t i = first; i < first + count; i++) {
            if (is_invalid)
                vec_push(&invalid, all.items[i]);
            else
                vec_push(&node_slices->slices, all.items[i]);
        }
    }
    node_slices->n_valid = node_slices->slices.count;
    node_slices->n_devices = 0;
    vec_for_each (info, &node_slices->slices)
        node_slices->n_devices += (uint32_t)(*info)->slice->n_devices;
    vec_for_each (info, &invalid)
        vec_push(&node_slices->slices, *info);
    node_slices->hash = hash_bytes(node_slices->slices.items, node_slices->slices.count * sizeof(struct slice_info *));
    vec_free(&all);
    vec_free(&invalid);
    return cost;
}

const struct node_slices *inventory_node_slices(struct inventory *inventory, const struct node_info *node,
                                                int64_t *budget)
{
    static const struct node_slices empty;
    struct node_slices *node_slices = inventory->multi_node.count > 0
                                          ? find_or_add_node(inventory, node->name)
                                          : map_get(&inventory->by_node, map_key(node->name));
    if (node_slices && node_slices->epoch != inventory->epoch + 1) {
        if (*budget <= 0)
            return NULL;
        *budget -= collect_slices(inventory, node_slices, node);
        node_slices->epoch = inventory->epoch + 1;
    }
    return node_slices ? node_slices : &empty;
}

void inventory_free(struct inventory *inventory)
{
    cleanup_free void **slices = map_values(&inventory->slices);
    for (void **info = slices; *info; info++)
        remove_slice(inventory, ((struct slice_info *)*info)->slice);
    cleanup_free void **by_node = map_values(&inventory->by_node);
    for (void **node_slices = by_node; *node_slices; node_slices++)
        inventory_forget_node(inventory, ((struct node_slices *)*node_slices)->node_name);
    cleanup_free void **pools = map_values(&inventory->pools);
    for (void **each = pools; *each; each++) {
        struct device_pool *pool = *each;
        cleanup_free void **uses = map_values(&pool->uses);
        for (void **use = uses; *use; use++)
            drop_use(pool, *use);
        drop_pool_if_idle(inventory, pool);
    }
    vec_free(&inventory->multi_node);
}

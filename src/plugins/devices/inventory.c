#include "plugins/devices/inventory.h"

#include "base/atom.h"
#include "base/text.h"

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
    if (pool->n_stocks + pool->uses.count > 0)
        return;
    map_remove(&inventory->pools, name_key(pool->driver, pool->name));
    atom_unref(pool->driver);
    atom_unref(pool->name);
    free(pool);
}

static struct shelf *find_or_add_shelf(struct inventory *inventory, const char *node_name)
{
    struct shelf *shelf = map_get(&inventory->shelves, map_key(node_name));
    if (!shelf) {
        shelf = xmalloc(sizeof(*shelf));
        *shelf = (struct shelf){ .node_name = atom_ref(node_name) };
        map_put(&inventory->shelves, map_key(node_name), shelf);
    }
    return shelf;
}

void inventory_forget_node(struct inventory *inventory, const char *name)
{
    struct shelf *shelf = map_get(&inventory->shelves, map_key(name));
    if (!shelf)
        return;
    shelf->epoch = 0;
    if (shelf->local.count > 0)
        return;
    map_remove(&inventory->shelves, map_key(name));
    atom_unref(shelf->node_name);
    vec_free(&shelf->local);
    vec_free(&shelf->stocks);
    free(shelf);
}

static void add_slice(struct inventory *inventory, const struct resource_slice *slice)
{
    struct stock *stock = xmalloc(sizeof(*stock));
    *stock =
        (struct stock){ .slice = object_ref(slice), .pool = find_or_add_pool(inventory, slice->driver, slice->pool) };
    stock->pool->n_stocks++;
    for (size_t i = 0; i < slice->n_devices; i++)
        stock->usable |= slice->devices[i].unsupported ? 0 : DEVICE_BIT(i);
    map_put(&inventory->stocks, map_key(slice), stock);
    if (slice->node_name) {
        struct shelf *shelf = find_or_add_shelf(inventory, slice->node_name);
        vec_push(&shelf->local, stock);
        shelf->epoch = 0;
    } else {
        vec_push(&inventory->roaming, stock);
        inventory->epoch++;
    }
}

static void remove_slice(struct inventory *inventory, const struct resource_slice *slice)
{
    struct stock *stock = map_remove(&inventory->stocks, map_key(slice));
    if (slice->node_name) {
        struct shelf *shelf = find_or_add_shelf(inventory, slice->node_name);
        vec_remove_value(&shelf->local, stock);
        inventory_forget_node(inventory, slice->node_name);
    } else {
        vec_remove_value(&inventory->roaming, stock);
        inventory->epoch++;
    }
    stock->pool->n_stocks--;
    drop_pool_if_idle(inventory, stock->pool);
    vec_free(&stock->memos);
    object_unref(slice);
    free(stock);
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
        *(claim ? &use->n_claims : &use->n_promises) += delta;
        if (claim && (delta > 0 || use->claim == claim))
            use->claim = delta > 0 ? claim : NULL;
        if (use->n_claims + use->n_promises == 0)
            drop_use(pool, use);
        pool->version++;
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

device_mask stock_busy(struct stock *stock)
{
    if (stock->busy_version != stock->pool->version) {
        stock->busy_version = stock->pool->version;
        stock->busy = 0;
        for (size_t i = 0; i < stock->slice->n_devices; i++)
            stock->busy |= map_get(&stock->pool->uses, map_key(stock->slice->devices[i].name)) ? DEVICE_BIT(i) : 0;
    }
    return stock->busy;
}

/* By pool, the newest generation first. */
static int compare_stocks(const void *first, const void *second)
{
    const struct resource_slice *a = (*(struct stock *const *)first)->slice,
                                *b = (*(struct stock *const *)second)->slice;
    if (a->driver != b->driver || a->pool != b->pool)
        return a->driver != b->driver ? strcmp(a->driver, b->driver) : strcmp(a->pool, b->pool);
    if (a->generation != b->generation)
        return a->generation > b->generation ? -1 : 1;
    return strcmp(a->meta.name, b->meta.name);
}

static bool repeats_a_name(struct stock *const *stocks, size_t count)
{
    cleanup(map_free) struct map names = { 0 };
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < stocks[i]->slice->n_devices; j++)
            if (map_put(&names, map_key(stocks[i]->slice->devices[j].name), stocks[i]))
                return true;
    return false;
}

static void restock(struct inventory *inventory, struct shelf *shelf, const struct node_info *node)
{
    VEC(struct stock *) all = { 0 }, invalid = { 0 };
    vec_for_each (stock, &shelf->local)
        vec_push(&all, *stock);
    vec_for_each (stock, &inventory->roaming)
        if ((*stock)->slice->on_all_nodes ||
            ((*stock)->slice->node_selector &&
             node_selector_matches((*stock)->slice->node_selector, node->name, node->object->meta.labels)))
            vec_push(&all, *stock);
    vec_sort(&all, compare_stocks);
    shelf->stocks.count = 0;
    shelf->incomplete = NULL;
    for (uint32_t first = 0, end; first < all.count; first = end) {
        const struct stock *newest = all.items[first];
        uint32_t count = 0;
        for (end = first; end < all.count && all.items[end]->pool == newest->pool; end++)
            count += all.items[end]->slice->generation == newest->slice->generation;
        if (count != newest->slice->n_slices_in_pool)
            shelf->incomplete = newest->pool;
        bool is_invalid = repeats_a_name(all.items + first, count);
        for (uint32_t i = first; i < first + count; i++) {
            if (is_invalid)
                vec_push(&invalid, all.items[i]);
            else
                vec_push(&shelf->stocks, all.items[i]);
        }
    }
    shelf->n_valid = shelf->stocks.count;
    vec_for_each (stock, &invalid)
        vec_push(&shelf->stocks, *stock);
    vec_free(&all);
    vec_free(&invalid);
}

const struct shelf *inventory_shelf(struct inventory *inventory, const struct node_info *node)
{
    static const struct shelf bare;
    struct shelf *shelf = inventory->roaming.count > 0 ? find_or_add_shelf(inventory, node->name)
                                                       : map_get(&inventory->shelves, map_key(node->name));
    if (shelf && shelf->epoch != inventory->epoch + 1) {
        restock(inventory, shelf, node);
        shelf->epoch = inventory->epoch + 1;
    }
    return shelf ? shelf : &bare;
}

void inventory_free(struct inventory *inventory)
{
    cleanup_free void **stocks = map_values(&inventory->stocks);
    for (void **stock = stocks; *stock; stock++)
        remove_slice(inventory, ((struct stock *)*stock)->slice);
    cleanup_free void **shelves = map_values(&inventory->shelves);
    for (void **shelf = shelves; *shelf; shelf++)
        inventory_forget_node(inventory, ((struct shelf *)*shelf)->node_name);
    cleanup_free void **pools = map_values(&inventory->pools);
    for (void **each = pools; *each; each++) {
        struct device_pool *pool = *each;
        cleanup_free void **uses = map_values(&pool->uses);
        for (void **use = uses; *use; use++)
            drop_use(pool, *use);
        drop_pool_if_idle(inventory, pool);
    }
    vec_free(&inventory->roaming);
}

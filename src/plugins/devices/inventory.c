#include "plugins/devices/inventory.h"

#include "base/atom.h"

enum {
    COST_OF_A_SLICE = 8 /* To sort it in, in CEL's units. */
};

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

void slice_visit_nodes(const struct slice_info *info, void (*visit)(void *context, const char *node_name),
                       void *context)
{
    const struct resource_slice *slice = info->slice;
    const char *last = slice->reach.node_name;
    if (last)
        visit(context, last);
    for (size_t i = 0; i < slice->n_devices; i++) {
        const char *name = slice->devices[i].reach->node_name;
        if (name && name != last)
            visit(context, last = name);
    }
}

static bool is_for_many(const struct device_reach *reach)
{
    return !reach->node_name && (reach->is_everywhere || reach->selector);
}

static bool serves_many_nodes(const struct resource_slice *slice)
{
    bool serves_many = is_for_many(&slice->reach);
    for (size_t i = 0; i < slice->n_devices; i++)
        serves_many |= is_for_many(slice->devices[i].reach);
    return serves_many;
}

struct filing {
    struct inventory *inventory;
    struct slice_info *info;
};

static void file_under(void *context, const char *node_name)
{
    const struct filing *filing = context;
    vec_push(&find_or_add_node(filing->inventory, node_name)->local, filing->info);
}

static void unfile_from(void *context, const char *node_name)
{
    const struct filing *filing = context;
    struct node_slices *node_slices = find_or_add_node(filing->inventory, node_name);
    vec_remove_value(&node_slices->local, filing->info);
    inventory_forget_node(filing->inventory, node_name);
}

static void forget_node(void *inventory, const char *node_name)
{
    inventory_forget_node(inventory, node_name);
}

/* One slice can complete, outdate or invalidate the others. */
static void forget_nodes_of(struct inventory *inventory, const struct device_pool *pool)
{
    if (pool->slices.count > MOST_SLICES_TOLD) {
        inventory->epoch++;
        return;
    }
    vec_for_each (info, &pool->slices) {
        slice_visit_nodes(*info, forget_node, inventory);
        inventory->epoch += serves_many_nodes((*info)->slice);
    }
}

static void add_slice(struct inventory *inventory, const struct resource_slice *slice)
{
    struct slice_info *info = pools_add_slice(&inventory->pools, slice);
    map_put(&inventory->slices, map_key(slice), info);
    slice_visit_nodes(info, file_under, &(struct filing){ inventory, info });
    if (serves_many_nodes(slice))
        vec_push(&inventory->multi_node, info);
    forget_nodes_of(inventory, info->pool);
}

static void remove_slice(struct inventory *inventory, const struct resource_slice *slice)
{
    struct slice_info *info = map_remove(&inventory->slices, map_key(slice));
    slice_visit_nodes(info, unfile_from, &(struct filing){ inventory, info });
    if (serves_many_nodes(slice))
        vec_remove_value(&inventory->multi_node, info);
    forget_nodes_of(inventory, info->pool);
    pools_remove_slice(&inventory->pools, info);
}

void inventory_replace_slice(struct inventory *inventory, const struct resource_slice *before,
                             const struct resource_slice *after)
{
    if (before)
        remove_slice(inventory, before);
    if (after)
        add_slice(inventory, after);
}

/* By pool and name, but pools whose devices make a pod wait come last. */
static int compare_slices(const void *first, const void *second)
{
    const struct slice_info *a = ((const struct reached_slice *)first)->info,
                            *b = ((const struct reached_slice *)second)->info;
    if (a->pool->has_binding_conditions != b->pool->has_binding_conditions)
        return a->pool->has_binding_conditions ? 1 : -1;
    if (a->pool != b->pool)
        return a->pool->driver != b->pool->driver ? strcmp(a->pool->driver, b->pool->driver)
                                                  : strcmp(a->pool->name, b->pool->name);
    return strcmp(a->slice->meta.name, b->slice->meta.name);
}

typedef VEC(struct reached_slice) reached_list;

static void add_if_reached(reached_list *reached, struct slice_info *info, const struct node_info *node, int64_t *cost)
{
    const struct resource_slice *slice = info->slice;
    const struct labels *labels = node->object->meta.labels;
    bool reaches_slice = device_reaches(&slice->reach, node->name, labels);
    device_mask devices = reaches_slice ? first_devices(slice->n_devices) : 0;
    for (size_t i = 0; i < slice->n_devices && slice->devices[i].reach != &slice->reach; i++, ++*cost)
        devices |= device_reaches(slice->devices[i].reach, node->name, labels) ? DEVICE_BIT(i) : 0;
    if (!reaches_slice && devices == 0)
        return;
    vec_push(reached, (struct reached_slice){ info, devices });
    *cost += COST_OF_A_SLICE + pool_prepare(info->pool);
}

/* Returns its cost. */
static int64_t collect_slices(struct inventory *inventory, struct node_slices *node_slices,
                              const struct node_info *node)
{
    reached_list all = { 0 };
    int64_t cost = inventory->multi_node.count;
    vec_for_each (info, &node_slices->local)
        add_if_reached(&all, *info, node, &cost);
    vec_for_each (info, &inventory->multi_node)
        add_if_reached(&all, *info, node, &cost);
    vec_sort(&all, compare_slices);
    node_slices->slices.count = node_slices->n_devices = 0;
    node_slices->incomplete = node_slices->invalid = NULL;
    vec_for_each (each, &all) {
        const struct device_pool *pool = each->info->pool;
        bool is_repeat = each > all.items && each[-1].info == each->info;
        if (!pool->is_complete) {
            node_slices->incomplete = node_slices->incomplete ? node_slices->incomplete : pool;
        } else if (is_repeat || each->info->slice->generation != pool->generation) {
            continue;
        } else if (pool->problem) {
            node_slices->invalid = node_slices->invalid ? node_slices->invalid : pool;
        } else {
            vec_push(&node_slices->slices, *each);
            node_slices->n_devices += (uint32_t)each->info->slice->n_devices;
        }
    }
    node_slices->hash =
        hash_bytes(node_slices->slices.items, node_slices->slices.count * sizeof(struct reached_slice)) +
        map_key(node_slices->invalid);
    vec_free(&all);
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
    map_for_each (struct node_slices, node_slices, &inventory->by_node) {
        atom_unref(node_slices->node_name);
        vec_free(&node_slices->local);
        vec_free(&node_slices->slices);
        free(node_slices);
    }
    map_free(&inventory->by_node);
    map_free(&inventory->slices);
    vec_free(&inventory->multi_node);
    pools_free(&inventory->pools);
}

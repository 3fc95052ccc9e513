#include "cache/columns.h"

#include "base/atom.h"
#include "base/vector.h"

static void grow(struct column *column, uint32_t old_slots, uint32_t n_slots)
{
    column->allocatable = xgrow(column->allocatable, old_slots, n_slots, sizeof(int64_t));
    column->requested = xgrow(column->requested, old_slots, n_slots, sizeof(int64_t));
    column->scored = xgrow(column->scored, old_slots, n_slots, sizeof(int64_t));
}

static struct column *find(const struct columns *columns, const char *resource)
{
    return (struct column *)columns_find(columns, resource);
}

static struct column *acquire(struct columns *columns, const char *resource)
{
    struct column *column = find(columns, resource);
    if (!column) {
        column = xcalloc(1, sizeof(*column));
        column->resource = atom_ref(resource);
        grow(column, 0, columns->n_slots);
        map_put(&columns->by_resource, map_key(resource), column);
    }
    column->users++;
    return column;
}

static void release(struct columns *columns, struct column *column)
{
    if (--column->users > 0)
        return;
    map_remove(&columns->by_resource, map_key(column->resource));
    atom_unref(column->resource);
    free(column->allocatable);
    free(column->requested);
    free(column->scored);
    free(column);
}

static struct column *acquire_named(struct columns *columns, const char *name)
{
    const char *resource = atom_get(name);
    struct column *column = acquire(columns, resource);
    atom_unref(resource);
    return column;
}

void columns_init(struct columns *columns)
{
    *columns = (struct columns){ 0 };
    columns->cpu = acquire_named(columns, RESOURCE_CPU);
    columns->memory = acquire_named(columns, RESOURCE_MEMORY);
    columns->pods = acquire_named(columns, RESOURCE_PODS);
}

void columns_free(struct columns *columns)
{
    release(columns, columns->cpu);
    release(columns, columns->memory);
    release(columns, columns->pods);
}

void columns_grow(struct columns *columns, uint32_t n_slots)
{
    map_for_each (struct column, column, &columns->by_resource)
        grow(column, columns->n_slots, n_slots);
    columns->n_slots = n_slots;
}

static void store(struct column *column, int64_t *cell, __int128 amount)
{
    column->n_large -= *cell >= VECTOR_EXACT_BELOW;
    *cell = clamp_to_int64(amount);
    column->n_large += *cell >= VECTOR_EXACT_BELOW;
}

void columns_set_allocatable(struct columns *columns, uint32_t slot, const struct allocatable *before,
                             const struct allocatable *after)
{
    for (size_t i = 0; before && i < before->count; i++) {
        struct column *column = find(columns, before->items[i].resource);
        store(column, &column->allocatable[slot], 0);
        release(columns, column);
    }
    for (size_t i = 0; after && i < after->count; i++) {
        struct column *column = acquire(columns, after->items[i].resource);
        store(column, &column->allocatable[slot], after->items[i].amount);
    }
}

static void add_request(struct column *column, uint32_t slot, const struct request *request, int sign)
{
    store(column, &column->requested[slot], column->requested[slot] + sign * (__int128)request->amount);
    store(column, &column->scored[slot], column->scored[slot] + sign * (__int128)request->scored_when_placed);
}

void columns_add_pod(struct columns *columns, const struct node_info *node, const struct requests *requests)
{
    columns->pods->requested[node->slot]++;
    for (size_t i = 0; i < requests->count; i++)
        add_request(acquire(columns, requests->items[i].resource), node->slot, &requests->items[i], +1);
}

/* A sum that hit the ceiling has forgotten its parts, so nothing can be subtracted from it. */
static void recount(struct column *column, const struct node_info *node)
{
    store(column, &column->requested[node->slot], 0);
    store(column, &column->scored[node->slot], 0);
    vec_for_each (entry, &node->pods) {
        const struct request *request = requests_find((*entry)->pod->requests, column->resource);
        if (request)
            add_request(column, node->slot, request, +1);
    }
}

void columns_remove_pod(struct columns *columns, const struct node_info *node, const struct requests *requests)
{
    columns->pods->requested[node->slot]--;
    for (size_t i = 0; i < requests->count; i++) {
        struct column *column = find(columns, requests->items[i].resource);
        if (column->requested[node->slot] == INT64_MAX || column->scored[node->slot] == INT64_MAX)
            recount(column, node);
        else
            add_request(column, node->slot, &requests->items[i], -1);
        release(columns, column);
    }
}

double column_total_free(const struct columns *columns, const struct column *column, struct bitset nodes)
{
    __int128 sum = 0;
    bitset_for_each (slot, nodes)
        sum += clamp_to_int64(column_free(column, slot));
    return (double)sum / (column == columns->cpu ? 1000 : 1);
}

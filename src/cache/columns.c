#include "cache/columns.h"

#include "base/atom.h"
#include "base/text.h"
#include "base/vector.h"

/* A resource gets arrays unasked while fewer columns than this have them. Pods cannot use up the nodes' share. */
enum {
    MOST_FOR_REQUESTS = 32,
    MOST_FOR_OFFERS = 256
};

static void grow(struct column *column, uint32_t old_slots, uint32_t n_slots)
{
    column->allocatable = xgrow(column->allocatable, old_slots, n_slots, sizeof(int64_t));
    column->requested = xgrow(column->requested, old_slots, n_slots, sizeof(int64_t));
    column->scored = xgrow(column->scored, old_slots, n_slots, sizeof(int64_t));
    column->claimed = column->claimed ? xgrow(column->claimed, old_slots, n_slots, sizeof(int64_t)) : NULL;
}

static struct column *find(const struct columns *columns, const char *resource)
{
    struct column *column = map_get(&columns->by_resource, map_key(resource));
    return column ? column : map_get(&columns->sparse, map_key(resource));
}

static struct column_cell load(const struct column *column, uint32_t slot)
{
    if (column->allocatable)
        return (struct column_cell){ column->allocatable[slot], column->requested[slot], column->scored[slot] };
    const struct column_cell *cell = map_get(&column->cells, slot);
    return cell ? *cell : (struct column_cell){ 0 };
}

static void store_value(struct column *column, int64_t *place, int64_t amount)
{
    column->n_large += (amount >= VECTOR_EXACT_BELOW) - (*place >= VECTOR_EXACT_BELOW);
    *place = amount;
}

static void store(struct column *column, uint32_t slot, struct column_cell cell)
{
    if (column->allocatable) {
        store_value(column, &column->allocatable[slot], cell.allocatable);
        store_value(column, &column->requested[slot], cell.requested);
        store_value(column, &column->scored[slot], cell.scored);
    } else if (cell.allocatable || cell.requested || cell.scored) {
        free(map_put(&column->cells, slot, memcpy(xmalloc(sizeof(cell)), &cell, sizeof(cell))));
    } else {
        free(map_remove(&column->cells, slot));
    }
}

static void expand(struct columns *columns, struct column *column)
{
    map_remove(&columns->sparse, map_key(column->resource));
    map_put(&columns->by_resource, map_key(column->resource), column);
    grow(column, 0, columns->n_slots);
    for (uint32_t slot = 0; column->cells.count > 0; slot++) {
        cleanup_free struct column_cell *cell = map_remove(&column->cells, slot);
        if (cell)
            store(column, slot, *cell);
    }
}

const struct column *columns_expand(const struct columns *columns, const char *resource)
{
    struct column *column = map_get(&columns->sparse, map_key(resource));
    if (!column || column->n_offers == 0)
        return NULL;
    expand((struct columns *)columns, column); /* Only the representation changes. */
    return column;
}

struct column_cell columns_at(const struct columns *columns, const char *resource, uint32_t slot)
{
    const struct column *column = find(columns, resource);
    return column ? load(column, slot) : (struct column_cell){ 0 };
}

static struct column *acquire(struct columns *columns, const char *resource, uint32_t most_with_arrays)
{
    struct column *column = find(columns, resource);
    if (!column) {
        column = xcalloc(1, sizeof(*column));
        column->resource = atom_ref(resource);
        map_put(&columns->sparse, map_key(resource), column);
    }
    if (!column->allocatable && columns->by_resource.count < most_with_arrays)
        expand(columns, column);
    column->users++;
    return column;
}

/* Its last user has left it all zeros, and so without cells. */
static void release(struct columns *columns, struct column *column)
{
    if (--column->users > 0)
        return;
    map_remove(column->allocatable ? &columns->by_resource : &columns->sparse, map_key(column->resource));
    atom_unref(column->resource);
    free(column->allocatable);
    free(column->requested);
    free(column->scored);
    free(column->claimed);
    free(column);
}

static struct column *acquire_named(struct columns *columns, const char *name)
{
    const char *resource = atom_get(name);
    struct column *column = acquire(columns, resource, MOST_FOR_OFFERS);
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

static void set_allocatable(struct column *column, uint32_t slot, int64_t amount)
{
    struct column_cell cell = load(column, slot);
    cell.allocatable = amount;
    store(column, slot, cell);
}

void columns_set_allocatable(struct columns *columns, uint32_t slot, const struct allocatable *before,
                             const struct allocatable *after)
{
    columns_note_change(columns, slot);
    columns_clear_devices(columns, slot);
    for (size_t i = 0; before && i < before->count; i++) {
        struct column *column = find(columns, before->items[i].resource);
        set_allocatable(column, slot, 0);
        column->n_offers--;
        release(columns, column);
    }
    for (size_t i = 0; after && i < after->count; i++) {
        struct column *column = acquire(columns, after->items[i].resource, MOST_FOR_OFFERS);
        set_allocatable(column, slot, after->items[i].amount);
        column->n_offers++;
    }
}

static struct column_cell with_request(struct column_cell cell, const struct request *request, int sign)
{
    cell.requested = clamp_to_int64(cell.requested + sign * (__int128)request->amount);
    cell.scored = clamp_to_int64(cell.scored + sign * (__int128)request->scored_when_placed);
    return cell;
}

static void set_devices(struct column *column, uint32_t slot, int64_t count, int64_t claimed, int sign)
{
    struct column_cell cell =
        with_request(load(column, slot), &(struct request){ .amount = claimed, .scored_when_placed = claimed }, sign);
    cell.allocatable = count;
    store(column, slot, cell);
    column->claimed[slot] = sign > 0 ? claimed + 1 : 0;
}

void columns_offer_devices(struct columns *columns, uint32_t slot, const char *resource, int64_t count, int64_t claimed)
{
    struct column *column = acquire(columns, resource, MOST_FOR_OFFERS);
    if (!column->allocatable || column->allocatable[slot] > 0) {
        release(columns, column);
        return;
    }
    column->claimed = column->claimed ? column->claimed : xcalloc(columns->n_slots, sizeof(int64_t));
    set_devices(column, slot, count, claimed, +1);
    columns_note_change(columns, slot);
    columns->n_device_offers++;
}

void columns_clear_devices(struct columns *columns, uint32_t slot)
{
    /* Backwards, since a column that goes is replaced by the last. */
    for (uint32_t i = columns->by_resource.count; columns->n_device_offers > 0 && i-- > 0;) {
        struct column *column = columns->by_resource.entries[i].value;
        if (!column_counts_devices(column, slot))
            continue;
        set_devices(column, slot, 0, column->claimed[slot] - 1, -1);
        columns_note_change(columns, slot);
        columns->n_device_offers--;
        release(columns, column);
    }
}

static void count_requester(struct column *column, const struct requests *requests, size_t index, __int128 sign)
{
    if (index < N_FIXED_REQUESTS || requests->items[index].amount == 0)
        return;
    column->requesters.amount += sign * requests->items[index].amount;
    column->requesters.cpu += sign * requests->items[REQUEST_CPU].amount;
    column->requesters.memory += sign * requests->items[REQUEST_MEMORY].amount;
}

void columns_add_pod(struct columns *columns, const struct node_info *node, const struct requests *requests)
{
    columns_note_change(columns, node->slot);
    columns->pods->requested[node->slot]++;
    for (size_t i = 0; i < requests->count; i++) {
        struct column *column = acquire(columns, requests->items[i].resource, MOST_FOR_REQUESTS);
        store(column, node->slot, with_request(load(column, node->slot), &requests->items[i], +1));
        count_requester(column, requests, i, +1);
    }
}

/* A sum that hit the ceiling has forgotten its parts, so nothing can be subtracted from it. */
static struct column_cell recount(const struct column *column, const struct node_info *node)
{
    struct column_cell cell = { .allocatable = load(column, node->slot).allocatable };
    if (column_counts_devices(column, node->slot))
        cell.requested = cell.scored = column->claimed[node->slot] - 1;
    vec_for_each (entry, &node->pods) {
        const struct request *request = requests_find((*entry)->pod->requests, column->resource);
        if (request)
            cell = with_request(cell, request, +1);
    }
    return cell;
}

void columns_remove_pod(struct columns *columns, const struct node_info *node, const struct requests *requests)
{
    columns_note_change(columns, node->slot);
    columns->pods->requested[node->slot]--;
    for (size_t i = 0; i < requests->count; i++) {
        struct column *column = find(columns, requests->items[i].resource);
        struct column_cell cell = load(column, node->slot);
        bool hit_ceiling = cell.requested == INT64_MAX || cell.scored == INT64_MAX;
        store(column, node->slot, hit_ceiling ? recount(column, node) : with_request(cell, &requests->items[i], -1));
        count_requester(column, requests, i, -1);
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

bool column_is_of_unused_class(const struct columns *columns, const struct column *column)
{
    if (!string_starts_with(column->resource, RESOURCE_OF_CLASS))
        return false;
    size_t n_nodes = 0;
    for (uint32_t slot = 0; slot < columns->n_slots; slot++)
        n_nodes += column_counts_devices(column, slot);
    return column->users == n_nodes;
}

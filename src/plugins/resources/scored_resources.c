#include "plugins/resources/scored_resources.h"

#include "base/vector.h"

static int parse_one(const struct value *item, int64_t heaviest, struct resource_weights *weights, struct arena *arena,
                     struct error *err)
{
    const char *name = NULL;
    int64_t weight = 0;
    if (value_check_keys(item, NAMES("name", "weight"), err) < 0 ||
        value_to_string(value_get(item, "name"), &name, err) < 0 ||
        value_to_integer(value_get(item, "weight"), 0, heaviest, &weight, err) < 0)
        return -1;
    if (string_is_empty(name))
        return value_error(item, err, "name is required");
    weights->items[weights->count++] = (struct weighted_resource){ arena_atom(arena, name), weight ? weight : 1 };
    return 0;
}

int resource_weights_parse(const struct value *list, int64_t heaviest, struct resource_weights *weights,
                           struct arena *arena, struct error *err)
{
    if (value_expect(list, VALUE_LIST, err) < 0)
        return -1;
    size_t count = list ? list->count : 0;
    *weights = (struct resource_weights){ .items = arena_array(arena, struct weighted_resource, count + 2) };
    for (size_t i = 0; i < count; i++)
        if (parse_one(list->items[i], heaviest, weights, arena, err) < 0)
            return -1;
    if (count == 0) {
        weights->items[weights->count++] = (struct weighted_resource){ arena_atom(arena, RESOURCE_CPU), 1 };
        weights->items[weights->count++] = (struct weighted_resource){ arena_atom(arena, RESOURCE_MEMORY), 1 };
    }
    return 0;
}

struct gauges *gauges_for(struct cycle *cycle, struct resource_weights weights, enum gauge_basis basis)
{
    const struct columns *columns = &cycle->cache->columns;
    struct gauges *gauges = arena_new(cycle->scratch, struct gauges);
    gauges->items = arena_array(cycle->scratch, struct gauge, weights.count);
    gauges->exact_in_doubles = true;
    for (size_t i = 0; i < weights.count; i++) {
        const char *name = weights.items[i].name;
        const struct request *request = requests_find(cycle->pod->requests, name);
        const struct column *column = columns_find(columns, name);
        int64_t amount = !request ? 0 : basis == REAL_REQUESTS ? request->amount : request->scored_when_incoming;
        gauges->requests_any |= amount > 0;
        if (!column || column == columns->pods || (amount == 0 && resource_is_scalar(name)))
            continue;
        const int64_t *used = basis == REAL_REQUESTS ? column->requested : column->scored;
        gauges->items[gauges->count++] = (struct gauge){ column->allocatable, used, amount, weights.items[i].weight };
        gauges->key = hash_combine(hash_combine(gauges->key, i), (uint64_t)amount);
        gauges->exact_in_doubles &= column->n_large == 0 && amount < VECTOR_EXACT_BELOW;
    }
    return gauges;
}

uint64_t gauges_key(struct plugin_run *self, UNUSED struct cycle *cycle)
{
    return ((const struct gauges *)self->state)->key | 1;
}

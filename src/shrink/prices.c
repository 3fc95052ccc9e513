#include "shrink/prices.h"

#include <math.h>

#include "base/log.h"
#include "document/document.h"

static int read_by_type(const struct value *map, struct map *by_type, struct arena *arena, struct error *err)
{
    if (value_expect(map, VALUE_MAP, err) < 0)
        return -1;
    for (size_t i = 0; i < map->count; i++) {
        double *price = arena_new(arena, double);
        if (value_to_double(map->items[i], price, err) < 0)
            return -1;
        if (!isfinite(*price) || *price < 0 || *price > 1e15)
            return value_error(map->items[i], err, "must be from 0 to 1e15");
        map_put(by_type, map_key(arena_atom(arena, map->items[i]->key)), price);
    }
    return 0;
}

const double *prices_read(const struct cache *cache, const char *path, struct arena *arena, struct error *err)
{
    cleanup(map_free) struct map by_type = { 0 };
    const struct value *documents = document_read_file(arena, path, err);
    if (!documents)
        return NULL;
    for (size_t i = 0; i < documents->count; i++)
        if (read_by_type(documents->items[i], &by_type, arena, err) < 0)
            return NULL;
    const char *key = arena_atom(arena, "node.kubernetes.io/instance-type");
    double *prices = arena_array(arena, double, cache->n_slots);
    const struct node *unpriced = NULL;
    int64_t n_unpriced = 0;
    bitset_for_each (slot, cache->nodes) {
        const struct node *node = cache->by_slot[slot]->object;
        const double *price = map_get(&by_type, map_key(labels_get(node->meta.labels, key)));
        prices[slot] = price ? *price : 0;
        unpriced = price || unpriced ? unpriced : node;
        n_unpriced += !price;
    }
    if (unpriced)
        log_warning("Some nodes have no price, and count as free of charge", LOG_NUMBER("nodes", n_unpriced),
                    LOG_TEXT("node", unpriced->meta.name),
                    LOG_TEXT("instanceType", string_or(labels_get(unpriced->meta.labels, key), "")));
    return prices;
}

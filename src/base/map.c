/* Linear probing with backward-shift deletion, so churn leaves no tombstones. */
#include "base/map.h"

#include <assert.h>
#include <string.h>

enum {
    SMALLEST_CAPACITY = 4
};

static uint32_t home_of(const struct map *map, uint64_t key)
{
    /* Salting with the capacity keeps a copy from one map into another from clustering. */
    uint64_t product = (key + map->capacity) * 0x9e3779b97f4a7c15U;
    return (uint32_t)(((product ^ product >> 32) * 0xbf58476d1ce4e5b9U) >> 32) & (map->capacity - 1);
}

static uint32_t after(const struct map *map, uint32_t index)
{
    return (index + 1) & (map->capacity - 1);
}

static void place(struct map *map, struct map_entry entry)
{
    uint32_t index = home_of(map, entry.key);
    while (map->entries[index].value)
        index = after(map, index);
    map->entries[index] = entry;
}

static void resize(struct map *map, uint32_t capacity)
{
    struct map old = *map;
    map->entries = xcalloc(capacity, sizeof(*map->entries));
    map->capacity = capacity;
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            place(map, old.entries[i]);
    free(old.entries);
}

static struct map_entry *locate(const struct map *map, uint64_t key, bool (*matches)(const void *, const void *),
                                const void *wanted)
{
    if (map->count == 0)
        return NULL;
    for (uint32_t i = home_of(map, key); map->entries[i].value; i = after(map, i))
        if (map->entries[i].key == key && (!matches || matches(map->entries[i].value, wanted)))
            return &map->entries[i];
    return NULL;
}

static void erase(struct map *map, struct map_entry *entry)
{
    uint32_t hole = (uint32_t)(entry - map->entries), mask = map->capacity - 1;
    for (uint32_t i = after(map, hole); map->entries[i].value; i = after(map, i)) {
        if (((i - home_of(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value = NULL;
    if (--map->count == 0)
        map_free(map);
    else if (map->capacity > SMALLEST_CAPACITY && map->count < map->capacity / 8)
        resize(map, map->capacity / 2);
}

void *map_find(const struct map *map, uint64_t hash, bool (*matches)(const void *value, const void *wanted),
               const void *wanted)
{
    const struct map_entry *entry = locate(map, hash, matches, wanted);
    return entry ? entry->value : NULL;
}

void *map_get(const struct map *map, uint64_t key)
{
    return map_find(map, key, NULL, NULL);
}

void map_add(struct map *map, uint64_t hash, void *value)
{
    assert(value);
    if (map->count >= map->capacity / 4 * 3)
        resize(map, map->capacity ? map->capacity * 2 : SMALLEST_CAPACITY);
    place(map, (struct map_entry){ hash, value });
    map->count++;
}

void *map_put(struct map *map, uint64_t key, void *value)
{
    struct map_entry *entry = locate(map, key, NULL, NULL);
    if (!entry) {
        map_add(map, key, value);
        return NULL;
    }
    void *old = entry->value;
    entry->value = value;
    return old;
}

void *map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = locate(map, key, NULL, NULL);
    if (!entry)
        return NULL;
    void *old = entry->value;
    erase(map, entry);
    return old;
}

static bool is_same(const void *value, const void *wanted)
{
    return value == wanted;
}

void map_drop(struct map *map, uint64_t hash, const void *value)
{
    struct map_entry *entry = locate(map, hash, is_same, value);
    assert(entry);
    erase(map, entry);
}

void map_copy(struct map *to, const struct map *from)
{
    if (from->count == 0) {
        map_free(to);
        return;
    }
    struct map_entry *entries = xreallocarray(to->entries, from->capacity, sizeof(*entries));
    *to =
        (struct map){ memcpy(entries, from->entries, from->capacity * sizeof(*entries)), from->capacity, from->count };
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

void *map_next(const struct map *map, uint32_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->entries[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void **map_values(const struct map *map)
{
    void **values = xcalloc((size_t)map->count + 1, sizeof(*values)), **next = values;
    map_for_each (void, value, map)
        *next++ = value;
    return values;
}

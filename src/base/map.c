/* The entries lie side by side, so their order does not depend on the keys, which are often addresses. A table of their
 * positions follows them. It has linear probing with backward-shift deletion, so churn leaves no tombstones. */
#include "base/map.h"

#include <assert.h>
#include <string.h>

enum {
    SMALLEST_CAPACITY = 4
};

static uint32_t most_entries(uint32_t capacity)
{
    return capacity / 4 * 3;
}

static size_t size_of(uint32_t capacity)
{
    return most_entries(capacity) * sizeof(struct map_entry) + capacity * sizeof(uint32_t);
}

/* Each slot has an entry's position plus 1, or 0. */
static uint32_t *slots_of(const struct map *map)
{
    return (uint32_t *)(map->entries + most_entries(map->capacity));
}

static uint32_t home_of(const struct map *map, uint64_t key)
{
    uint64_t product = key * 0x9e3779b97f4a7c15U;
    return (uint32_t)(((product ^ product >> 32) * 0xbf58476d1ce4e5b9U) >> 32) & (map->capacity - 1);
}

static uint32_t after(const struct map *map, uint32_t index)
{
    return (index + 1) & (map->capacity - 1);
}

/* The first slot, from the key's home on, that holds `content`. */
static uint32_t *slot_with(const struct map *map, uint64_t key, uint32_t content)
{
    uint32_t *slots = slots_of(map), index = home_of(map, key);
    while (slots[index] != content)
        index = after(map, index);
    return &slots[index];
}

static void resize(struct map *map, uint32_t capacity)
{
    map->entries = xreallocarray(map->entries, 1, size_of(capacity));
    map->capacity = capacity;
    memset(slots_of(map), 0, capacity * sizeof(uint32_t));
    for (uint32_t i = 0; i < map->count; i++)
        *slot_with(map, map->entries[i].key, 0) = i + 1;
}

static struct map_entry *locate(const struct map *map, uint64_t key, bool (*matches)(const void *, const void *),
                                const void *wanted)
{
    if (map->count == 0)
        return NULL;
    const uint32_t *slots = slots_of(map);
    for (uint32_t i = home_of(map, key); slots[i]; i = after(map, i)) {
        struct map_entry *entry = &map->entries[slots[i] - 1];
        if (entry->key == key && (!matches || matches(entry->value, wanted)))
            return entry;
    }
    return NULL;
}

static void free_slot(struct map *map, uint32_t hole)
{
    uint32_t *slots = slots_of(map), mask = map->capacity - 1;
    for (uint32_t i = after(map, hole); slots[i]; i = after(map, i)) {
        if (((i - home_of(map, map->entries[slots[i] - 1].key)) & mask) >= ((i - hole) & mask)) {
            slots[hole] = slots[i];
            hole = i;
        }
    }
    slots[hole] = 0;
}

static void erase(struct map *map, struct map_entry *entry)
{
    uint32_t content = (uint32_t)(entry - map->entries) + 1;
    free_slot(map, (uint32_t)(slot_with(map, entry->key, content) - slots_of(map)));
    if (content != map->count) {
        *entry = map->entries[map->count - 1];
        *slot_with(map, entry->key, map->count) = content;
    }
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
    if (map->count >= most_entries(map->capacity))
        resize(map, map->capacity ? map->capacity * 2 : SMALLEST_CAPACITY);
    map->entries[map->count++] = (struct map_entry){ hash, value };
    *slot_with(map, hash, 0) = map->count;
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
    struct map_entry *entries = xreallocarray(to->entries, 1, size_of(from->capacity));
    *to = (struct map){ memcpy(entries, from->entries, size_of(from->capacity)), from->capacity, from->count };
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

void **map_values(const struct map *map)
{
    void **values = xcalloc((size_t)map->count + 1, sizeof(*values)), **next = values;
    map_for_each (void, value, map)
        *next++ = value;
    return values;
}

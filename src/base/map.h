/* map.h: a hash map from 64-bit keys to non-NULL pointers. A zeroed struct is an empty map; it owns no value.
 *
 * Use it in one of two ways. With unique keys (an atom, a pointer, a number): map_get, map_put, map_remove.
 * With a hash of something longer as the key, so that keys may repeat: map_find, map_add, map_drop. */
#pragma once
#include "base/alloc.h"

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries; /* `count` of them. */
    uint32_t capacity;
    uint32_t count;
};

static inline uint64_t map_key(const void *pointer)
{
    return (uintptr_t)pointer;
}

void *map_get(const struct map *map, uint64_t key);
/* Both return the value that the key had, or NULL. */
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);

/* For a map whose values are counts: adds to one, and forgets it at zero. */
static inline void map_count(struct map *map, uint64_t key, int delta)
{
    intptr_t count = (intptr_t)map_get(map, key) + delta;
    if (count != 0)
        map_put(map, key, (void *)count);
    else
        map_remove(map, key);
}

void *map_find(const struct map *map, uint64_t hash, bool (*matches)(const void *value, const void *wanted),
               const void *wanted);
void map_add(struct map *map, uint64_t hash, void *value);
/* The value must be there. */
void map_drop(struct map *map, uint64_t hash, const void *value);

/* Replaces what `to` holds. */
void map_copy(struct map *to, const struct map *from);
/* Leaves an empty map. An emptied map holds no memory either. */
void map_free(struct map *map);

/* The next value from *cursor on, or NULL. */
static inline void *map_next(const struct map *map, uint32_t *cursor)
{
    return *cursor < map->count ? map->entries[(*cursor)++].value : NULL;
}

/* A NULL-terminated copy of the values, which the caller frees: for loops that change the map. */
void **map_values(const struct map *map);

/* Declares `type *value` for each value. The order follows from the additions and removals alone, so it is the same in
 * every run. The body must not change the map. */
#define map_for_each(type, value, map)                                                  \
    for (uint32_t value##_cursor = 0, value##_once = 1; value##_once; value##_once = 0) \
        for (type * value; (value = map_next((map), &value##_cursor));)

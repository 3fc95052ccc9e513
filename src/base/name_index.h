/* name_index.h: finding structs by a string member. It is a map, to be freed with map_free(), of pointers to those
 * members; CONTAINER_OF() gives the struct. A NULL name counts as empty. */
#pragma once
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

static inline bool name_index_matches(const void *member, const void *name)
{
    return string_equals(string_or(*(char *const *)member, ""), name);
}

/* NULL if there is none. */
static inline char **name_index_find(const struct map *index, const char *name)
{
    name = string_or(name, "");
    return index->count > 0 ? map_find(index, hash_string(name), name_index_matches, name) : NULL;
}

/* Of several with one name, the first stays. */
static inline void name_index_add(struct map *index, char **member)
{
    if (!name_index_find(index, *member))
        map_add(index, hash_string(string_or(*member, "")), member);
}

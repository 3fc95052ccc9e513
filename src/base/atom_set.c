#include "base/atom_set.h"

int atom_compare_addresses(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t) * (const char *const *)a, second = (uintptr_t) * (const char *const *)b;
    return (first > second) - (first < second);
}

struct atom_set atom_set_create(const char *const *atoms, size_t count, struct arena *arena)
{
    const char **items = arena_copy(arena, atoms, count * sizeof(*atoms));
    qsort(items, count, sizeof(*items), atom_compare_addresses);
    struct atom_set set = { items, 0 };
    for (size_t i = 0; i < count; i++)
        if (i == 0 || items[i] != items[set.count - 1])
            items[set.count++] = items[i];
    return set;
}

/* atom_set.h: finding an atom in a list of any length. Nothing here holds a reference. */
#pragma once
#include "base/arena.h"
#include "base/text.h"

/* Up to this length, comparing each pointer is faster than a binary search. */
enum {
    LONGEST_SCAN = 16
};

struct atom_set {
    const char *const *items; /* By address, without repeats. */
    size_t count;
};

/* Lives in `arena`. */
struct atom_set atom_set_create(const char *const *atoms, size_t count, struct arena *arena);
int atom_compare_addresses(const void *a, const void *b);

static inline bool atom_set_has(struct atom_set set, const char *atom)
{
    if (set.count > LONGEST_SCAN)
        return bsearch(&atom, set.items, set.count, sizeof(atom), atom_compare_addresses) != NULL;
    for (size_t i = 0; i < set.count; i++)
        if (set.items[i] == atom)
            return true;
    return false;
}

/* Of structs that start with an atom and are sorted by its text, the one that starts with `atom`; or NULL. */
static inline const void *find_by_atom(const void *items, size_t count, size_t size, const char *atom)
{
    if (count > LONGEST_SCAN)
        return atom ? bsearch(&atom, items, count, size, string_compare_indirect) : NULL;
    for (size_t i = 0; i < count; i++) {
        const void *item = (const char *)items + i * size;
        if (*(const char *const *)item == atom)
            return item;
    }
    return NULL;
}

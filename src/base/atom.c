#include "base/atom.h"

#include "base/hash.h"
#include "base/map.h"

struct entry {
    uint32_t refs;
    uint32_t length;
    char bytes[];
};

struct span {
    const void *bytes;
    size_t length;
};

static struct map entries;

static bool spells(const void *value, const void *wanted)
{
    const struct entry *entry = value;
    const struct span *span = wanted;
    return entry->length == span->length && memcmp(entry->bytes, span->bytes, span->length) == 0;
}

const char *atom_get_bytes(const void *bytes, size_t length)
{
    uint64_t hash = hash_bytes(bytes, length);
    struct entry *entry = map_find(&entries, hash, spells, &(struct span){ bytes, length });
    if (!entry) {
        entry = xmalloc(sizeof(*entry) + length + 1);
        *entry = (struct entry){ .length = (uint32_t)length };
        memcpy(entry->bytes, bytes, length);
        entry->bytes[length] = '\0';
        map_add(&entries, hash, entry);
    }
    entry->refs++;
    return entry->bytes;
}

const char *atom_get(const char *string)
{
    return string ? atom_get_bytes(string, strlen(string)) : NULL;
}

const char *atom_get_nonempty(const char *string)
{
    return string && *string ? atom_get(string) : NULL;
}

const char *atom_find(const char *string)
{
    if (!string)
        return NULL;
    struct span span = { string, strlen(string) };
    const struct entry *entry = map_find(&entries, hash_bytes(string, span.length), spells, &span);
    return entry ? entry->bytes : NULL;
}

const char *atom_ref(const char *atom)
{
    if (atom)
        CONTAINER_OF(atom, struct entry, bytes)->refs++;
    return atom;
}

void atom_unref(const char *atom)
{
    if (!atom)
        return;
    struct entry *entry = CONTAINER_OF(atom, struct entry, bytes);
    if (--entry->refs > 0)
        return;
    map_drop(&entries, hash_bytes(entry->bytes, entry->length), entry);
    free(entry);
}

void atom_assign(const char **slot, const char *atom)
{
    const char *old = *slot;
    *slot = atom_ref(atom);
    atom_unref(old);
}

size_t atom_count(void)
{
    return entries.count;
}

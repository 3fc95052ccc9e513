#include "base/pool.h"

#include "base/hash.h"

struct entry {
    struct pool *pool;
    uint32_t refs;
    uint32_t key_size;
    char bytes[]; /* The value, then the key. */
};

struct span {
    const void *bytes;
    size_t size;
};

static const char *key_of(const struct entry *entry)
{
    return entry->bytes + entry->pool->value_size;
}

static bool has_key(const void *value, const void *wanted)
{
    const struct entry *entry = value;
    const struct span *key = wanted;
    return entry->key_size == key->size && memcmp(key_of(entry), key->bytes, key->size) == 0;
}

const void *pool_intern(struct pool *pool, const void *key, size_t key_size, const void *source)
{
    uint64_t hash = hash_bytes(key, key_size);
    struct entry *entry = map_find(&pool->entries, hash, has_key, &(struct span){ key, key_size });
    if (!entry) {
        entry = xcalloc(1, sizeof(*entry) + pool->value_size + key_size);
        *entry = (struct entry){ .pool = pool, .key_size = (uint32_t)key_size };
        memcpy(entry->bytes + pool->value_size, key, key_size);
        pool->build(entry->bytes, source);
        map_add(&pool->entries, hash, entry);
    }
    entry->refs++;
    return entry->bytes;
}

const void *pool_ref(const void *value)
{
    if (value)
        CONTAINER_OF(value, struct entry, bytes)->refs++;
    return value;
}

void pool_unref(const void *value)
{
    if (!value)
        return;
    struct entry *entry = CONTAINER_OF(value, struct entry, bytes);
    if (--entry->refs > 0)
        return;
    map_drop(&entry->pool->entries, hash_bytes(key_of(entry), entry->key_size), entry);
    entry->pool->destroy(value);
    free(entry);
}

/* pool.h: interned, counted values, so that replicas share one copy and equal values are the same pointer.
 * A pool is a static variable of the file that defines the value's type. */
#pragma once
#include "base/map.h"

struct pool {
    /* Fills in a new value, which is zeroed, or retains what a new key points to. */
    void (*build)(void *value, const void *source);
    void (*destroy)(const void *value);
    /* With 0, the value is the key itself, which must then have no uninitialised padding. */
    uint32_t value_size;
    struct map entries;
};

/* The value for `key`, built from `source` if it is new. The caller owns one reference. */
const void *pool_intern(struct pool *pool, const void *key, size_t key_size, const void *source);
/* Both let NULL pass. */
const void *pool_ref(const void *value);
void pool_unref(const void *value);

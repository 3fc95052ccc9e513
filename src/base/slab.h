/* slab.h: for the records of which there may be a million. They have no header and are padded to 8 bytes only, which
 * saves about 12 bytes each over malloc(). Freed memory is kept for records of the same size. */
#pragma once
#include "base/alloc.h"

/* Zeroed, and aligned for pointers and 64-bit numbers. */
void *slab_alloc(size_t size) __attribute__((returns_nonnull));
/* `size` is the one that it was allocated with. */
void slab_free(void *record, size_t size);

#include "base/slab.h"

#include <string.h>

enum {
    ALIGNMENT = 8,
    BLOCK_SIZE = 32 << 10,
#ifdef __SANITIZE_ADDRESS__
    LARGEST = 0 /* The sanitizer checks only what malloc() gives. */
#else
    LARGEST = 320
#endif
};

struct free_record {
    struct free_record *next;
};

/* By size, in units of ALIGNMENT. */
static struct free_record *free_records[LARGEST / ALIGNMENT + 1];
/* The rest of the newest block, which all sizes share. */
static char *unused;
static size_t n_unused;

static size_t units_of(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT;
}

void *slab_alloc(size_t size)
{
    if (size == 0 || size > LARGEST)
        return xcalloc(1, size);
    struct free_record *record = free_records[units_of(size)];
    if (record) {
        free_records[units_of(size)] = record->next;
        return memset(record, 0, size);
    }
    size_t padded = units_of(size) * ALIGNMENT;
    if (n_unused < padded) {
        unused = xmalloc(BLOCK_SIZE);
        n_unused = BLOCK_SIZE;
    }
    unused += padded;
    n_unused -= padded;
    return memset(unused - padded, 0, size);
}

void slab_free(void *record, size_t size)
{
    if (size == 0 || size > LARGEST) {
        free(record);
        return;
    }
    *(struct free_record *)record = (struct free_record){ free_records[units_of(size)] };
    free_records[units_of(size)] = record;
}

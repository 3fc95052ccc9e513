/* heap.h: an intrusive binary heap whose elements can be removed from anywhere. It owns none of them. */
#pragma once
#include "base/vec.h"

struct heap_link {
    uint32_t index;
};

struct heap {
    bool (*before)(const struct heap_link *a, const struct heap_link *b, const void *context);
    const void *context;
    VEC(struct heap_link *) links;
};

void heap_push(struct heap *heap, struct heap_link *link);
void heap_remove(struct heap *heap, struct heap_link *link);
void heap_free(struct heap *heap);

/* The first element, or NULL. */
static inline struct heap_link *heap_first(const struct heap *heap)
{
    return heap->links.count ? heap->links.items[0] : NULL;
}

#include "base/heap.h"

#include <assert.h>

static void put(struct heap *heap, uint32_t index, struct heap_link *link)
{
    heap->links.items[index] = link;
    link->index = index;
}

/* Finds the place of `link`, starting from the hole at `index`. */
static void settle(struct heap *heap, uint32_t index, struct heap_link *link)
{
    struct heap_link **links = heap->links.items;
    while (index > 0 && heap->before(link, links[(index - 1) / 2], heap->context)) {
        put(heap, index, links[(index - 1) / 2]);
        index = (index - 1) / 2;
    }
    for (uint32_t child; (child = 2 * index + 1) < heap->links.count; index = child) {
        if (child + 1 < heap->links.count && heap->before(links[child + 1], links[child], heap->context))
            child++;
        if (!heap->before(links[child], link, heap->context))
            break;
        put(heap, index, links[child]);
    }
    put(heap, index, link);
}

void heap_push(struct heap *heap, struct heap_link *link)
{
    vec_push(&heap->links, link);
    settle(heap, heap->links.count - 1, link);
}

void heap_remove(struct heap *heap, struct heap_link *link)
{
    assert(link->index < heap->links.count && heap->links.items[link->index] == link);
    struct heap_link *last = heap->links.items[--heap->links.count];
    if (last != link)
        settle(heap, link->index, last);
}

void heap_free(struct heap *heap)
{
    vec_free(&heap->links);
}

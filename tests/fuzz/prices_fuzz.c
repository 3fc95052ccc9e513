/* Price lists. An error must name the file, and a price that is accepted must be fit to add up. */
#include <math.h>

#include "input_file.h"
#include "shrink/prices.h"

#define NODE "{\"metadata\": {\"name\": \"n\", \"labels\": {\"node.kubernetes.io/instance-type\": \"small\"}}}"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err = { "" };
    struct cache *cache = cache_create(NULL, NULL);
    const struct value *document = document_read_json(&arena, "node", NODE, strlen(NODE), &err);
    const struct object *node = object_from_value(KIND_NODE, document, &arena, &err);
    cache_put_node(cache, (const struct node *)node);
    const char *path = input_file(data, size);
    const double *prices = prices_read(cache, path, &arena, &err);
    assert(prices ? isfinite(prices[0]) && prices[0] >= 0 : string_starts_with(err.message, path));
    cache_destroy(cache);
    object_unref(node);
    return 0;
}

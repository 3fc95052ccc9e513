#include "client/discovery.h"

#include "base/text.h"

enum discovery discovery_read(const struct http_response *response, enum kind kind)
{
    if (response->status != 200)
        return response->status == 404 ? DISCOVERY_ABSENT : DISCOVERY_UNKNOWN;
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    const struct value *resources =
        value_get(document_read_json(&arena, "discovery", response->body, response->length, &err), "resources");
    if (!resources)
        return DISCOVERY_UNKNOWN;
    for (size_t i = 0; i < resources->count; i++) {
        const struct value *name = value_get(resources->items[i], "name");
        if (name && string_equals(name->text, kind_info(kind)->resource))
            return DISCOVERY_SERVED;
    }
    return DISCOVERY_ABSENT;
}

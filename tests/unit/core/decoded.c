#include "core/decoded.h"

#include "api/from_document.h"
#include "base/hash.h"
#include "base/map.h"
#include "unit.h"

struct decoding {
    const ProtobufCMessageDescriptor *type;
    const char *text;
    const void *message;
};

static struct arena arena;
static struct map decodings;

static bool is_same(const void *value, const void *wanted)
{
    const struct decoding *a = value, *b = wanted;
    return a->type == b->type && strcmp(a->text, b->text) == 0;
}

static const void *decode(const ProtobufCMessageDescriptor *type, const char *text)
{
    cleanup_arena struct arena scratch = { 0 };
    struct error err;
    cleanup_free char *map = text[0] == '{' ? xstrdup(text) : xasprintf("{%s}", text);
    const struct value *documents = document_read_text(&scratch, "test", map, strlen(map), &err);
    const void *message =
        documents ? message_from_value(type, documents->items[0], UNKNOWN_FIELDS_IGNORED, &scratch, &err) : NULL;
    if (!message)
        fail_msg("%s in %s", err.message, text);
    return message_copy(message, &arena);
}

const void *decoded(const ProtobufCMessageDescriptor *type, const char *text)
{
    uint64_t hash = hash_string(text);
    struct decoding *decoding = map_find(&decodings, hash, is_same, &(struct decoding){ type, text, NULL });
    if (!decoding) {
        decoding = arena_new(&arena, struct decoding);
        *decoding = (struct decoding){ type, arena_strdup(&arena, text), decode(type, text) };
        map_add(&decodings, hash, decoding);
    }
    return decoding->message;
}

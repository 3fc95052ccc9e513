#include "api/schema.h"

#include "base/clock.h"
#include "base/text.h"

const uint64_t empty_message[128];

static void *allocate_in_arena(void *arena, size_t size)
{
    return arena_alloc_raw(arena, size);
}

static void leave_in_arena(UNUSED void *arena, UNUSED void *memory)
{
}

void *message_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size, struct arena *arena,
                     struct error *err)
{
    ProtobufCAllocator allocator = { allocate_in_arena, leave_in_arena, arena };
    void *message = protobuf_c_message_unpack(type, &allocator, size, bytes);
    if (!message)
        error_format(err, "malformed protobuf in a %s of %zu bytes", type->name, size);
    return message;
}

void *message_copy(const void *message, struct arena *arena)
{
    cleanup_free uint8_t *packed = xmalloc(protobuf_c_message_get_packed_size(message) + 1);
    struct error err; /* What was just packed does unpack. */
    return message_unpack(((const ProtobufCMessage *)message)->descriptor, packed,
                          protobuf_c_message_pack(message, packed), arena, &err);
}

void *message_create(const ProtobufCMessageDescriptor *type, struct arena *arena)
{
    void *message = arena_alloc_raw(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void *pointers_with(const void *pointers, size_t count, const void *last, struct arena *arena)
{
    const void **longer = arena_array(arena, const void *, count + 1);
    if (count > 0)
        memcpy(longer, pointers, count * sizeof(*longer));
    longer[count] = last;
    return longer;
}

void entries_set(StringEntry ***entries, size_t *count, const char *key, const char *value, struct arena *arena)
{
    StringEntry *entry = message_create(&string_entry__descriptor, arena);
    entry->key = (char *)key;
    entry->value = (char *)value;
    size_t place = 0;
    while (place < *count && !string_equals((*entries)[place]->key, key))
        place++;
    if (place == *count)
        *entries = pointers_with(*entries, (*count)++, entry, arena);
    (*entries)[place] = entry;
}

const void *message_intern(struct pool *pool, const ProtobufCMessage *message, struct arena *scratch)
{
    uint8_t *packed = arena_alloc_raw(scratch, protobuf_c_message_get_packed_size(message));
    return pool_intern(pool, packed, protobuf_c_message_pack(message, packed), message);
}

const char *entries_get(StringEntry *const *entries, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (string_equals(entries[i]->key, key))
            return entries[i]->value;
    return NULL;
}

const OwnerReference *controller_of(const ObjectMeta *meta)
{
    for (size_t i = 0; i < meta->n_owner_references; i++)
        if (meta->owner_references[i]->controller)
            return meta->owner_references[i];
    return NULL;
}

int64_t time_from_message(const Time *time)
{
    const int64_t year_10000 = 253402300800;
    return time && time->seconds > 0 && time->seconds < year_10000 ? time->seconds * SECOND : 0;
}

#include "api/wire.h"

#include <string.h>

#include "api/schema.h"

enum {
    TYPE_VARINT = 0,
    TYPE_FIXED64 = 1,
    TYPE_DELIMITED = 2,
    TYPE_FIXED32 = 5
};

static inline enum wire_result read_varint(struct span input, size_t *offset, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (*offset == input.length)
            return WIRE_INCOMPLETE;
        uint8_t byte = (uint8_t)input.bytes[(*offset)++];
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return WIRE_OK;
    }
    return WIRE_MALFORMED;
}

static inline enum wire_result read_field(struct span input, struct wire_field *field)
{
    *field = (struct wire_field){ 0 };
    uint64_t tag;
    enum wire_result result = read_varint(input, &field->header_size, &tag);
    if (result != WIRE_OK)
        return result;
    field->number = tag >> 3;
    if (field->number == 0)
        return WIRE_MALFORMED;
    switch (tag & 7) {
    case TYPE_VARINT:
        field->is_varint = true;
        return read_varint(input, &field->header_size, &field->value);
    case TYPE_DELIMITED:
        field->delimited = true;
        return read_varint(input, &field->header_size, &field->size);
    case TYPE_FIXED64:
        field->size = 8;
        return WIRE_OK;
    case TYPE_FIXED32:
        field->size = 4;
        return WIRE_OK;
    default:
        return WIRE_MALFORMED;
    }
}

enum wire_result wire_read_field(struct span input, struct wire_field *field)
{
    return read_field(input, field);
}

bool wire_find(struct span message, uint64_t number, struct span *result)
{
    for (struct wire_field field; wire_read_field(message, &field) == WIRE_OK;) {
        message = span_after(message, field.header_size);
        if (field.size > message.length)
            return false;
        if (field.number == number && field.delimited) {
            *result = (struct span){ message.bytes, field.size };
            return true;
        }
        message = span_after(message, field.size);
    }
    return false;
}

bool wire_open_envelope(struct span envelope, struct span *object)
{
    return envelope.length >= sizeof(WIRE_MAGIC) && memcmp(envelope.bytes, WIRE_MAGIC, sizeof(WIRE_MAGIC)) == 0 &&
           wire_find(span_after(envelope, sizeof(WIRE_MAGIC)), ENVELOPE_OBJECT, object);
}

size_t field_value_size(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
        return sizeof(int32_t);
    case PROTOBUF_C_TYPE_INT64:
        return sizeof(int64_t);
    case PROTOBUF_C_TYPE_BOOL:
        return sizeof(protobuf_c_boolean);
    default:
        return sizeof(void *);
    }
}

/* Where the field's next value goes. A list's room doubles whenever its length is a power of two. */
static void *next_slot(char *message, const ProtobufCFieldDescriptor *known, struct arena *arena)
{
    void *slot = message + known->offset, *quantifier = message + known->quantifier_offset;
    if (known->label != PROTOBUF_C_LABEL_REPEATED) {
        if (known->quantifier_offset)
            *(protobuf_c_boolean *)quantifier = true;
        return slot;
    }
    char **items = slot;
    size_t count = (*(size_t *)quantifier)++, size = field_value_size(known);
    if ((count & (count - 1)) == 0) {
        char *longer = arena_alloc(arena, (count ? 2 * count : 1) * size);
        *items = count ? memcpy(longer, *items, count * size) : longer;
    }
    return *items + count * size;
}

static void add_number(void *message, const ProtobufCFieldDescriptor *known, uint64_t value, struct arena *arena)
{
    void *slot = next_slot(message, known, arena);
    if (known->type == PROTOBUF_C_TYPE_INT64)
        *(int64_t *)slot = (int64_t)value;
    else if (known->type == PROTOBUF_C_TYPE_INT32)
        *(int32_t *)slot = (int32_t)value;
    else
        *(protobuf_c_boolean *)slot = value != 0;
}

static bool add_packed_numbers(void *message, const ProtobufCFieldDescriptor *known, struct span input,
                               struct arena *arena)
{
    uint64_t value;
    for (size_t offset = 0; offset < input.length; add_number(message, known, value, arena))
        if (read_varint(input, &offset, &value) != WIRE_OK)
            return false;
    return true;
}

static bool merge_into(ProtobufCMessage *message, struct span input, struct arena *arena);

static bool add_delimited(void *message, const ProtobufCFieldDescriptor *known, struct span content,
                          struct arena *arena)
{
    if (known->type == PROTOBUF_C_TYPE_STRING) {
        char *copy = memcpy(arena_alloc_raw(arena, content.length + 1), content.bytes, content.length);
        copy[content.length] = '\0';
        *(char **)next_slot(message, known, arena) = copy;
        return true;
    }
    if (known->type != PROTOBUF_C_TYPE_MESSAGE)
        return known->label == PROTOBUF_C_LABEL_REPEATED && add_packed_numbers(message, known, content, arena);
    ProtobufCMessage **part = next_slot(message, known, arena);
    *part = *part ? *part : message_create(known->descriptor, arena);
    return merge_into(*part, content, arena);
}

static bool merge_into(ProtobufCMessage *message, struct span input, struct arena *arena)
{
    const ProtobufCFieldDescriptor *first = message->descriptor->fields, *known = first;
    const ProtobufCFieldDescriptor *end = first ? first + message->descriptor->n_fields : NULL;
    for (uint64_t previous = 0; input.length > 0;) {
        struct wire_field field;
        if (read_field(input, &field) != WIRE_OK || field.size > input.length - field.header_size)
            return false;
        struct span content = { input.bytes + field.header_size, field.size };
        input = span_after(input, field.header_size + field.size);
        known = field.number < previous ? first : known; /* The server writes fields in the descriptors' order. */
        previous = field.number;
        while (known != end && known->id < field.number)
            known++;
        if (known == end || known->id != field.number)
            continue;
        if (field.is_varint && known->type != PROTOBUF_C_TYPE_STRING && known->type != PROTOBUF_C_TYPE_MESSAGE)
            add_number(message, known, field.value, arena);
        else if (!field.delimited || !add_delimited(message, known, content, arena))
            return false;
    }
    return true;
}

void *wire_read_message(const ProtobufCMessageDescriptor *type, struct span input, struct arena *arena)
{
    ProtobufCMessage *message = message_create(type, arena);
    return merge_into(message, input, arena) ? message : NULL;
}

#include "client/wire.h"

#include <string.h>

enum {
    TYPE_VARINT = 0,
    TYPE_FIXED64 = 1,
    TYPE_DELIMITED = 2,
    TYPE_FIXED32 = 5
};

static enum wire_result read_varint(struct span input, size_t *offset, uint64_t *value)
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

enum wire_result wire_read_field(struct span input, struct wire_field *field)
{
    *field = (struct wire_field){ 0 };
    uint64_t tag, ignored;
    enum wire_result result = read_varint(input, &field->header_size, &tag);
    if (result != WIRE_OK)
        return result;
    field->number = tag >> 3;
    if (field->number == 0)
        return WIRE_MALFORMED;
    switch (tag & 7) {
    case TYPE_VARINT:
        return read_varint(input, &field->header_size, &ignored);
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

/* wire.h: reading protobuf: the few wrappers around an object in place, and the object by its descriptors. */
#pragma once
#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"

#define WIRE_MAGIC "k8s"  /* With its NUL. */
#define ENVELOPE_OBJECT 2 /* The field number. */

struct span {
    const char *bytes;
    size_t length;
};

struct wire_field {
    uint64_t number;
    bool delimited, is_varint;
    uint64_t value;     /* Of a varint. */
    size_t header_size; /* All of it, for a varint. */
    uint64_t size;      /* Of what follows the header, which may not all be there. */
};

enum wire_result {
    WIRE_OK,
    WIRE_INCOMPLETE,
    WIRE_MALFORMED
};

/* Reads the header of the field that `input` starts with. */
enum wire_result wire_read_field(struct span input, struct wire_field *field);
/* The first string or message of that number. False if there is none, or the message is malformed. */
bool wire_find(struct span message, uint64_t number, struct span *result);
/* The object inside the magic number and the envelope. */
bool wire_open_envelope(struct span envelope, struct span *object);

/* Of one value in the field's struct or list. */
size_t field_value_size(const ProtobufCFieldDescriptor *field);
/* Unlike message_unpack(), it skips the fields that `type` lacks, which are most of a pod. NULL if it is malformed. */
void *wire_read_message(const ProtobufCMessageDescriptor *type, struct span input, struct arena *arena);

static inline struct span span_after(struct span span, size_t count)
{
    return (struct span){ span.bytes + count, span.length - count };
}

/* from_document.h: JSON and YAML to the wire form, driven by the schema's descriptors. */
#pragma once
#include "api/schema.h"
#include "document/document.h"

enum unknown_fields {
    UNKNOWN_FIELDS_IGNORED,
    UNKNOWN_FIELDS_REFUSED
};

/* The message lives in `arena` and may point into `value`. NULL on error, which names the file, line and field. */
void *message_from_value(const ProtobufCMessageDescriptor *type, const struct value *value, enum unknown_fields unknown,
                         struct arena *arena, struct error *err);

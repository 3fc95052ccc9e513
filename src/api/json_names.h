/* json_names.h: how the schema's fields are spelled in JSON, by the conventions in kubernetes.proto. */
#pragma once
#include <ctype.h>

#include "api/schema.h"
#include "base/text.h"

struct json_name {
    char text[96];
};

static inline struct json_name json_name(const ProtobufCFieldDescriptor *field)
{
    struct json_name name = { "" };
    size_t length = 0;
    for (const char *next = field->name; *next && length < sizeof(name.text) - 1; next++)
        if (*next != '_')
            name.text[length++] = (char)(next > field->name && next[-1] == '_' ? toupper(*next) : *next);
    if (string_ends_with(field->name, "_id") || string_ends_with(field->name, "_ip") ||
        string_ends_with(field->name, "_uri"))
        for (size_t i = length - strlen(strrchr(field->name, '_') + 1); i < length; i++)
            name.text[i] = (char)toupper(name.text[i]);
    return name;
}

static inline bool is_inline(const ProtobufCFieldDescriptor *field)
{
    return string_starts_with(field->name, "inline_");
}

static inline bool is_map(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *type = field->descriptor;
    return field->type == PROTOBUF_C_TYPE_MESSAGE && string_ends_with(type->name, "Entry");
}

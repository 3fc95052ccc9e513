#include "api/to_json.h"

#include <assert.h>

#include "api/json_names.h"

static void add_one(struct text *json, const ProtobufCFieldDescriptor *field, const void *slot)
{
    assert(field->type == PROTOBUF_C_TYPE_MESSAGE || field->type == PROTOBUF_C_TYPE_STRING ||
           field->type == PROTOBUF_C_TYPE_BOOL);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        message_add_json(json, *(const void *const *)slot);
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        text_add_quoted(json, *(const char *const *)slot);
    else
        text_add(json, *(const protobuf_c_boolean *)slot ? "true" : "false");
}

static void add_separator(struct text *json)
{
    if (!strchr("{[", json->bytes[json->length - 1]))
        text_add(json, ",");
}

static void add_members(struct text *json, const ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *slot = (const char *)message + field->offset,
                   *quantifier = (const char *)message + field->quantifier_offset;
        bool is_list = field->label == PROTOBUF_C_LABEL_REPEATED;
        size_t count = is_list                    ? *(const size_t *)quantifier
                       : field->quantifier_offset ? (size_t) * (const protobuf_c_boolean *)quantifier
                                                  : *(const void *const *)slot != NULL;
        if (count > 0 && is_inline(field)) {
            add_members(json, *(const ProtobufCMessage *const *)slot);
        } else if (count > 0) {
            add_separator(json);
            text_printf(json, "\"%s\":%s", json_name(field).text, is_list ? "[" : "");
            for (size_t j = 0; j < count; j++) {
                text_add(json, j > 0 ? "," : "");
                add_one(json, field, is_list ? *(void *const *const *)slot + j : slot);
            }
            text_add(json, is_list ? "]" : "");
        }
    }
}

void message_add_json(struct text *json, const void *message)
{
    if (((const ProtobufCMessage *)message)->descriptor == &raw_extension__descriptor) {
        text_add(json, string_or(((const RawExtension *)message)->raw, "null"));
        return;
    }
    text_add(json, "{");
    add_members(json, message);
    text_add(json, "}");
}

void value_add_json(struct text *json, const struct value *value)
{
    bool is_map = value->type == VALUE_MAP;
    if (value->type == VALUE_STRING) {
        text_add_quoted(json, value->text);
    } else if (!is_map && value->type != VALUE_LIST) {
        text_add(json, value->type == VALUE_NULL ? "null" : value->text);
    } else {
        cleanup_arena struct arena arena = { 0 };
        const struct value **items = is_map ? value_sorted_members(value, &arena) : value->items;
        text_add(json, is_map ? "{" : "[");
        for (size_t i = 0; i < value->count; i++) {
            text_add(json, i > 0 ? ", " : "");
            if (is_map) {
                text_add_quoted(json, items[i]->key);
                text_add(json, ": ");
            }
            value_add_json(json, items[i]);
        }
        text_add(json, is_map ? "}" : "]");
    }
}

#include "api/to_json.h"

#include <assert.h>

#include "api/json_names.h"
#include "base/clock.h"
#include "document/scalar.h"

static json_object *field_to_json(const ProtobufCFieldDescriptor *field, const void *slot)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return message_to_json(*(const void *const *)slot);
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return json_new_text(*(const char *const *)slot);
    if (field->type == PROTOBUF_C_TYPE_INT64)
        return json_object_new_int64(*(const int64_t *)slot);
    assert(field->type == PROTOBUF_C_TYPE_BOOL);
    return json_object_new_boolean(*(const protobuf_c_boolean *)slot);
}

static json_object *entries_to_json(const ProtobufCMessage *const *entries, size_t count)
{
    json_object *map = json_object_new_object();
    for (size_t i = 0; i < count; i++) {
        const ProtobufCFieldDescriptor *fields = entries[i]->descriptor->fields;
        const char *entry = (const char *)entries[i];
        json_object_object_add(map, *(const char *const *)(entry + fields[0].offset),
                               field_to_json(&fields[1], entry + fields[1].offset));
    }
    return map;
}

static void set_fields(json_object *map, const ProtobufCMessage *message)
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
            set_fields(map, *(const ProtobufCMessage *const *)slot);
        } else if (count > 0 && is_map(field)) {
            json_object_object_add(map, json_name(field).text,
                                   entries_to_json(*(const ProtobufCMessage *const *const *)slot, count));
        } else if (count > 0) {
            json_object *member = is_list ? json_object_new_array() : field_to_json(field, slot);
            for (size_t j = 0; is_list && j < count; j++)
                json_append(member, field_to_json(field, *(void *const *const *)slot + j));
            json_object_object_add(map, json_name(field).text, member);
        }
    }
}

json_object *message_to_json(const void *message)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
    if (type == &quantity__descriptor)
        return json_new_text(((const Quantity *)message)->text);
    if (type == &time__descriptor)
        return json_new_text(timestamp_format(time_from_message(message)).text);
    if (type == &raw_extension__descriptor)
        return json_new_raw(string_or(((const RawExtension *)message)->raw, "null"));
    json_object *map = json_object_new_object();
    set_fields(map, message);
    return map;
}

/* A number keeps its digits, unless it has a spelling that only YAML allows: +1.5, .5, 1. or 09. */
static json_object *number_to_json(const char *text)
{
    const char *digits = text + (*text == '-'), *point = strchr(text, '.');
    bool is_json = isdigit(digits[0]) && !(digits[0] == '0' && isdigit(digits[1])) && (!point || isdigit(point[1]));
    return is_json ? json_new_raw(text) : json_object_new_double(strtod(text, NULL));
}

json_object *value_to_json(const struct value *value)
{
    switch (value->type) {
    case VALUE_NULL:
        return NULL;
    case VALUE_BOOL:
        return json_object_new_boolean(scalar_is_true(value->text));
    case VALUE_NUMBER:
        return number_to_json(value->text);
    case VALUE_STRING:
        return json_new_text(value->text);
    case VALUE_LIST: {
        json_object *list = json_object_new_array();
        for (size_t i = 0; i < value->count; i++)
            json_append(list, value_to_json(value->items[i]));
        return list;
    }
    case VALUE_MAP:
        break;
    }
    cleanup_arena struct arena arena = { 0 };
    const struct value **members = value_sorted_members(value, &arena);
    json_object *map = json_object_new_object();
    for (size_t i = 0; i < value->count; i++)
        json_set(map, members[i]->key, value_to_json(members[i]));
    return map;
}

#include "api/from_document.h"

#include "api/json_names.h"
#include "api/quantity.h"
#include "api/to_json.h"
#include "api/wire.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/vec.h"

struct decoder {
    enum unknown_fields unknown;
    struct arena *arena;
    struct error *err;
};

struct names {
    VEC(const char *) list;
};

static void collect_names(const ProtobufCMessageDescriptor *type, struct names *names, struct arena *arena)
{
    for (const ProtobufCFieldDescriptor *field = type->fields; field < type->fields + type->n_fields; field++) {
        if (is_inline(field))
            collect_names(field->descriptor, names, arena);
        else
            vec_push(&names->list, arena_strdup(arena, json_name(field).text));
    }
}

static int refuse_unknown(const struct decoder *decoder, const ProtobufCMessageDescriptor *type,
                          const struct value *value)
{
    struct names names = { 0 };
    collect_names(type, &names, decoder->arena);
    vec_push(&names.list, NULL);
    int status = value_check_keys(value, names.list.items, decoder->err);
    vec_free(&names.list);
    return status;
}

static int decode_quantity(const struct decoder *decoder, const struct value *value, Quantity *message)
{
    quantity_t quantity;
    if (value->type != VALUE_NUMBER && value_expect(value, VALUE_STRING, decoder->err) < 0)
        return -1;
    if (!quantity_parse(value->text, &quantity))
        return value_error(value, decoder->err, "\"%.60s\" is not a quantity, such as 2, 0.5, 500m, 64Mi or 1G",
                           value->text);
    message->text = (char *)value->text;
    return 0;
}

/* Of the fields that Berth reads, each is a count or a percentage. */
static int decode_int_or_string(const struct decoder *decoder, const struct value *value, IntOrString *message)
{
    int64_t number = 0;
    if (value->type != VALUE_STRING) {
        int status = value_to_integer(value, 0, INT32_MAX, &number, decoder->err);
        message->int_val = (int32_t)number;
        return status;
    }
    size_t n_digits = strspn(value->text, "0123456789");
    if (n_digits == 0 || !string_equals(value->text + n_digits, "%"))
        return value_error(value, decoder->err, "expected a number of pods or a percentage, such as 1 or 25%%");
    message->type = 1;
    message->str_val = (char *)value->text;
    return 0;
}

static int decode_time(const struct decoder *decoder, const struct value *value, Time *message)
{
    int64_t wall;
    if (value->type != VALUE_STRING || !timestamp_parse(value->text, &wall))
        return value_error(value, decoder->err, "expected a time such as 2006-01-02T15:04:05Z");
    message->has_seconds = true;
    message->seconds = wall / SECOND;
    return 0;
}

static int decode_fields(const struct decoder *decoder, const ProtobufCMessageDescriptor *type,
                         const struct value *value, char *message);

static int decode_message(const struct decoder *decoder, const ProtobufCMessageDescriptor *type,
                          const struct value *value, void **result)
{
    *result = message_create(type, decoder->arena);
    if (!value)
        return 0;
    if (type == &quantity__descriptor)
        return decode_quantity(decoder, value, *result);
    if (type == &int_or_string__descriptor)
        return decode_int_or_string(decoder, value, *result);
    if (type == &time__descriptor)
        return decode_time(decoder, value, *result);
    if (type == &raw_extension__descriptor) {
        cleanup_free char *json = json_finish(value_to_json(value));
        ((RawExtension *)*result)->raw = arena_strdup(decoder->arena, json);
        return 0;
    }
    if (value_expect(value, VALUE_MAP, decoder->err) < 0)
        return -1;
    if (decoder->unknown == UNKNOWN_FIELDS_REFUSED && type != &opaque__descriptor &&
        refuse_unknown(decoder, type, value) < 0)
        return -1;
    return decode_fields(decoder, type, value, *result);
}

/* Stores one value of the field's type in `slot`. Null gives the zero value, as in Go. */
static int decode_one(const struct decoder *decoder, const ProtobufCFieldDescriptor *field, const struct value *value,
                      void *slot)
{
    const struct value *given = value->type == VALUE_NULL ? NULL : value;
    int64_t number = 0;
    bool flag = false;
    int status;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return decode_message(decoder, field->descriptor, given, slot);
    case PROTOBUF_C_TYPE_STRING:
        *(const char **)slot = "";
        return value_to_string(given, slot, decoder->err);
    case PROTOBUF_C_TYPE_INT64:
        return value_to_integer(given, INT64_MIN, INT64_MAX, slot, decoder->err);
    case PROTOBUF_C_TYPE_INT32:
        status = value_to_integer(given, INT32_MIN, INT32_MAX, &number, decoder->err);
        *(int32_t *)slot = (int32_t)number;
        return status;
    case PROTOBUF_C_TYPE_BOOL:
        status = value_to_bool(given, &flag, decoder->err);
        *(protobuf_c_boolean *)slot = flag;
        return status;
    default:
        return value_error(value, decoder->err, "a field of this type cannot be read from JSON or YAML");
    }
}

static int decode_entry(const struct decoder *decoder, const ProtobufCMessageDescriptor *type,
                        const struct value *member, void **result)
{
    char *entry = *result = message_create(type, decoder->arena);
    *(const char **)(entry + type->fields[0].offset) = member->key;
    if (type->fields[1].quantifier_offset)
        *(protobuf_c_boolean *)(entry + type->fields[1].quantifier_offset) = true;
    return decode_one(decoder, &type->fields[1], member, entry + type->fields[1].offset);
}

static int decode_repeated(const struct decoder *decoder, const ProtobufCFieldDescriptor *field,
                           const struct value *value, char *message)
{
    bool map = is_map(field);
    if (value_expect(value, map ? VALUE_MAP : VALUE_LIST, decoder->err) < 0)
        return -1;
    if (value->count == 0)
        return 0;
    /* The API server sends entries in key order, and equal shapes must pack to equal bytes. */
    const struct value **items = map ? value_sorted_members(value, decoder->arena) : value->items;
    char *elements = arena_alloc(decoder->arena, value->count * field_value_size(field));
    *(void **)(message + field->offset) = elements;
    *(size_t *)(message + field->quantifier_offset) = value->count;
    for (size_t i = 0; i < value->count; i++) {
        void *slot = elements + i * field_value_size(field);
        if ((map ? decode_entry(decoder, field->descriptor, items[i], slot)
                 : decode_one(decoder, field, items[i], slot)) < 0)
            return -1;
    }
    return 0;
}

static int decode_field(const struct decoder *decoder, const ProtobufCFieldDescriptor *field, const struct value *map,
                        char *message)
{
    void *slot = message + field->offset;
    if (is_inline(field)) {
        *(void **)slot = message_create(field->descriptor, decoder->arena);
        return decode_fields(decoder, field->descriptor, map, *(void **)slot);
    }
    const struct value *member = value_get(map, json_name(field).text);
    if (!member)
        return 0;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return decode_repeated(decoder, field, member, message);
    if (field->quantifier_offset)
        *(protobuf_c_boolean *)(message + field->quantifier_offset) = true;
    return decode_one(decoder, field, member, slot);
}

static int decode_fields(const struct decoder *decoder, const ProtobufCMessageDescriptor *type,
                         const struct value *value, char *message)
{
    for (unsigned i = 0; i < type->n_fields; i++)
        if (decode_field(decoder, &type->fields[i], value, message) < 0)
            return -1;
    return 0;
}

void *message_from_value(const ProtobufCMessageDescriptor *type, const struct value *value, enum unknown_fields unknown,
                         struct arena *arena, struct error *err)
{
    void *message;
    return decode_message(&(struct decoder){ unknown, arena, err }, type, value, &message) < 0 ? NULL : message;
}

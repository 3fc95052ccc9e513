/* json.c: a server's JSON reply as a tree. */
#include <json.h>

#include "document/document.h"

static struct value *convert(struct arena *arena, json_object *json, const struct value *parent, const char *file)
{
    static const enum value_type types[] = {
        [json_type_null] = VALUE_NULL,     [json_type_boolean] = VALUE_BOOL, [json_type_double] = VALUE_NUMBER,
        [json_type_int] = VALUE_NUMBER,    [json_type_object] = VALUE_MAP,   [json_type_array] = VALUE_LIST,
        [json_type_string] = VALUE_STRING,
    };
    struct value *value = arena_new(arena, struct value);
    *value = (struct value){ .type = types[json_object_get_type(json)], .file = file, .parent = parent, .text = "" };
    if (value->type == VALUE_LIST) {
        value->count = json_object_array_length(json);
        value->items = arena_array(arena, const struct value *, value->count);
        for (size_t i = 0; i < value->count; i++)
            value->items[i] = convert(arena, json_object_array_get_idx(json, i), value, file);
    } else if (value->type == VALUE_MAP) {
        value->items = arena_array(arena, const struct value *, json_object_object_length(json));
        json_object_object_foreach (json, key, child) {
            struct value *member = convert(arena, child, value, file);
            member->key = arena_strdup(arena, key);
            value->items[value->count++] = member;
        }
    } else if (value->type != VALUE_NULL) {
        value->text = arena_strdup(arena, json_object_get_string(json));
    }
    return value;
}

const struct value *document_read_json(struct arena *arena, const char *name, const char *text, size_t length,
                                       struct error *err)
{
    if (length > DOCUMENT_MOST_BYTES) {
        error_format(err, "%s: larger than the limit of %d MiB", name, DOCUMENT_MOST_BYTES >> 20);
        return NULL;
    }
    json_tokener *tokener = json_tokener_new_ex(DOCUMENT_DEEPEST);
    if (!tokener) {
        error_format(err, "%s: out of memory", name);
        return NULL;
    }
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *json = json_tokener_parse_ex(tokener, length > 0 ? text : "", (int)length);
    if (json_tokener_get_error(tokener) == json_tokener_continue)
        json = json_tokener_parse_ex(tokener, "", 1); /* The terminator says that nothing more will come. */
    enum json_tokener_error fault = json_tokener_get_error(tokener);
    json_tokener_free(tokener);

    const struct value *root = NULL;
    if (fault == json_tokener_success)
        root = convert(arena, json, NULL, arena_strdup(arena, name));
    else
        error_format(err, "%s: not valid JSON: %s", name, json_tokener_error_desc(fault));
    json_object_put(json);
    return root;
}

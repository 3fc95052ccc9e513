#include "document/json_build.h"

#include <unistr.h>

json_object *json_new_raw(const char *json)
{
    json_object *raw = json_object_new_string("");
    json_object_set_serializer(raw, json_object_userdata_to_json_string, xstrdup(json), json_object_free_userdata);
    return raw;
}

json_object *json_new_resource(const char *api_version, const char *kind)
{
    json_object *resource = json_object_new_object();
    json_set_text(resource, "apiVersion", api_version);
    json_set_text(resource, "kind", kind);
    return resource;
}

static void append_operation(json_object *patch, const char *op, const char *path, json_object *value)
{
    json_object *operation = json_append_map(patch);
    json_set_text(operation, "op", op);
    json_set_text(operation, "path", path);
    json_set(operation, "value", value);
}

json_object *json_new_status_patch(const char *resource_version, json_object *status)
{
    json_object *patch = json_object_new_array();
    append_operation(patch, "replace", "/metadata/resourceVersion", json_new_text(resource_version));
    append_operation(patch, "add", "/status", status);
    return patch;
}

char *json_finish(json_object *root)
{
    size_t length;
    const char *json = json_object_to_json_string_length(root, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    struct text text = { 0 };
    if (u8_check((const uint8_t *)json, length))
        text_add_printable(&text, json);
    else
        text.bytes = xstrdup(json);
    json_object_put(root);
    return text.bytes;
}

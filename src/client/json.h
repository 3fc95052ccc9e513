/* json.h: shorthand for building request bodies with json-c. Keys must be static. */
#pragma once
#include <json-c/json.h>

#include "base/alloc.h"

/* Takes over `value`, and returns it. NULL stands for JSON's null. */
static inline json_object *json_set(json_object *map, const char *key, json_object *value)
{
    json_object_object_add_ex(map, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
    return value;
}

static inline json_object *json_set_map(json_object *map, const char *key)
{
    return json_set(map, key, json_object_new_object());
}

/* NULL leaves the key out. */
static inline void json_set_text(json_object *map, const char *key, const char *text)
{
    if (text)
        json_set(map, key, json_object_new_string(text));
}

static inline json_object *json_new_resource(const char *api_version, const char *kind)
{
    json_object *resource = json_object_new_object();
    json_set_text(resource, "apiVersion", api_version);
    json_set_text(resource, "kind", kind);
    return resource;
}

/* Frees the tree, and returns its text for the caller to free. */
static inline char *json_finish(json_object *root)
{
    char *text = xstrdup(json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
    return text;
}

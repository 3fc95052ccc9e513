/* json_build.h: shorthand for building JSON with json-c. Keys are not copied, so they must outlive the tree. */
#pragma once
#include <json-c/json.h>

#include "base/text.h"

/* NULL gives JSON's null, which json-c spells NULL too. */
static inline json_object *json_new_text(const char *text)
{
    return text ? json_object_new_string(text) : NULL;
}

/* Takes over `value`, and returns it. */
static inline json_object *json_set(json_object *map, const char *key, json_object *value)
{
    json_object_object_add_ex(map, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
    return value;
}

static inline json_object *json_set_map(json_object *map, const char *key)
{
    return json_set(map, key, json_object_new_object());
}

static inline json_object *json_set_list(json_object *map, const char *key)
{
    return json_set(map, key, json_object_new_array_ext(1));
}

/* NULL leaves the key out. */
static inline void json_set_text(json_object *map, const char *key, const char *text)
{
    if (text)
        json_set(map, key, json_object_new_string(text));
}

static inline void json_set_integer(json_object *map, const char *key, int64_t number)
{
    json_set(map, key, json_object_new_int64(number));
}

static inline void json_set_bool(json_object *map, const char *key, bool flag)
{
    json_set(map, key, json_object_new_boolean(flag));
}

/* Takes over `value`, and returns it. */
static inline json_object *json_append(json_object *list, json_object *value)
{
    json_object_array_add(list, value);
    return value;
}

static inline json_object *json_append_map(json_object *list)
{
    return json_append(list, json_object_new_object());
}

/* A value that is JSON already, and is written byte for byte. The text is copied. */
json_object *json_new_raw(const char *json);
/* A map with those two members. */
json_object *json_new_resource(const char *api_version, const char *kind);
/* A JSON Patch that sets an object's whole status, unless its resourceVersion has changed. Takes over `status`. */
json_object *json_new_status_patch(const char *resource_version, json_object *status);

/* Frees the tree, and returns its text for the caller to free. Bytes that are not UTF-8 become U+FFFD. */
char *json_finish(json_object *root);

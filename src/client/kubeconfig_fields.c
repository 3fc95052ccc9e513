#include "client/kubeconfig_fields.h"

#include "base/text.h"
#include "client/secrets.h"

int field_text(const struct value *map, const char *key, const char **result, struct error *err)
{
    const struct value *value = value_get(map, key);
    if (value && (value->type == VALUE_LIST || value->type == VALUE_MAP))
        return value_error(value, err, "must be a string");
    *result = value ? string_or(value->text, NULL) : NULL;
    return 0;
}

int field_path(const struct value *map, const char *key, const char **result, struct arena *arena, struct error *err)
{
    if (field_text(map, key, result, err) < 0)
        return -1;
    const char *slash = *result && **result != '/' ? strrchr(map->file, '/') : NULL;
    if (slash)
        *result = arena_printf(arena, "%.*s/%s", (int)(slash - map->file), map->file, *result);
    return 0;
}

int field_file_or_data(const struct value *map, const char *key, const char **path, const char **data,
                       struct arena *arena, struct error *err)
{
    const char *data_key = arena_printf(arena, "%s-data", key);
    if (field_path(map, key, path, arena, err) < 0 || field_text(map, data_key, data, err) < 0)
        return -1;
    if (!*data)
        return 0;
    if (*path)
        return value_error(value_get(map, data_key), err, "cannot be set together with %s", key);
    *data = base64_decode(*data, arena);
    return *data ? 0 : value_error(value_get(map, data_key), err, "is not valid base64");
}

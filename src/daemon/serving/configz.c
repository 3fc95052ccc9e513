/* configz.c: the effective configuration as JSON, with its secrets left out. */
#include "api/to_json.h"
#include "daemon/serving/server.h"

#define REDACTED "REDACTED"

static json_object *url_without_user(const char *url)
{
    const char *scheme_end = strstr(url, "://"), *host = scheme_end ? scheme_end + strlen("://") : url;
    const char *at = strrchr(host, '@');
    cleanup_free char *shown = at ? xasprintf("%.*s" REDACTED "%s", (int)(host - url), url, at) : xstrdup(url);
    return json_object_new_string(shown);
}

static json_object *convert(const struct value *value)
{
    if (string_equals(value->key, "keyData"))
        return json_object_new_string(REDACTED);
    if (value->type == VALUE_STRING && string_equals(value->key, "urlPrefix"))
        return url_without_user(value->text);
    if (value->type != VALUE_MAP && value->type != VALUE_LIST)
        return value_to_json(value);
    json_object *result = value->type == VALUE_MAP ? json_object_new_object() : json_object_new_array();
    for (size_t i = 0; i < value->count; i++) {
        if (value->type == VALUE_MAP)
            json_object_object_add(result, value->items[i]->key, convert(value->items[i]));
        else
            json_object_array_add(result, convert(value->items[i]));
    }
    return result;
}

void server_describe_config(const struct config *config, struct text *out)
{
    cleanup_text struct text yaml = { 0 };
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    config_write(config, &yaml);
    const struct value *documents = document_read_text(&arena, "configuration", yaml.bytes, yaml.length, &err);
    json_object *root = json_object_new_object();
    if (documents)
        json_set(root, "componentconfig", convert(documents->items[0]));
    else
        json_set_text(root, "error", "the configuration is too large to show");
    cleanup_free char *json = json_finish(root);
    text_add(out, json);
}

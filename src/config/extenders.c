/* extenders.c: the `extenders` list. */
#include "base/clock.h"
#include "config/plan.h"
#include "document/json_build.h"

#define DEFAULT_TIMEOUT (5 * SECOND)

struct reading {
    struct config *config;
    const struct value *binder; /* The first bindVerb. */
    struct map resources;       /* Where each managed resource is named, by its atom. */
    json_object *ignored;       /* A list of names. */
};

static void end_reading(struct reading *reading)
{
    map_free(&reading->resources);
    json_object_put(reading->ignored);
}

/* *result is NULL for an empty string too. */
static int read_string(const struct value *map, const char *key, const struct value **result, struct error *err)
{
    const struct value *value = value_get(map, key);
    *result = value && !string_is_empty(value->text) ? value : NULL;
    return value_expect(value, VALUE_STRING, err);
}

static int read_verbs(struct extender *extender, const struct value *entry, struct reading *reading, struct error *err)
{
    static const char *const keys[VERB_COUNT] = { "filterVerb", "prioritizeVerb", "preemptVerb", "bindVerb" };
    const struct value *value = NULL;
    for (enum extender_verb verb = 0; verb < VERB_COUNT; verb++) {
        if (read_string(entry, keys[verb], &value, err) < 0)
            return -1;
        if (value && !extender->url)
            return value_error(entry, err, "urlPrefix is required");
        if (value && has_unseen_characters(value->text))
            return value_error(value, err, "is part of a URL, so it cannot hold white space or non-ASCII characters");
        extender->verbs[verb] = value ? value->text : NULL;
    }
    if (value && reading->binder)
        return value_error(value, err, "only one extender can bind, and the one on line %d does",
                           reading->binder->line);
    reading->binder = value ? value : reading->binder;
    if (extender->verbs[VERB_PRIORITIZE] && extender->weight <= 0)
        return value_error(value_get(entry, "weight") ? value_get(entry, "weight") : entry, err,
                           "an extender with a prioritizeVerb needs a weight above 0");
    return 0;
}

static int read_resources(struct extender *extender, const struct value *list, struct reading *reading,
                          struct error *err)
{
    struct arena *arena = &reading->config->arena;
    if (check_list(list, err) < 0)
        return -1;
    extender->n_resources = list ? list->count : 0;
    extender->resources = arena_array(arena, const char *, extender->n_resources);
    for (size_t i = 0; i < extender->n_resources; i++) {
        const struct value *name = plugin_entry_name(list, i, NAMES("name", "ignoredByScheduler"), err);
        bool ignored = false;
        if (!name || value_to_bool(value_get(list->items[i], "ignoredByScheduler"), &ignored, err) < 0)
            return -1;
        if (!resource_is_extended(name->text) || has_unseen_characters(name->text))
            return value_error(name, err, "\"%.100s\" is not an extended resource, such as example.com/gpu",
                               name->text);
        extender->resources[i] = arena_atom(arena, name->text);
        const struct value *earlier = map_put(&reading->resources, map_key(extender->resources[i]), (void *)name);
        if (earlier)
            return value_error(name, err, "\"%.100s\" is already managed on line %d", name->text, earlier->line);
        if (ignored)
            json_append(reading->ignored, json_new_text(name->text));
    }
    return 0;
}

static bool is_given(struct pem_source source)
{
    return source.file || source.data;
}

static int read_tls(struct extender *extender, const struct value *tls, struct error *err)
{
    if (value_check_keys(
            tls, NAMES("insecure", "serverName", "certFile", "keyFile", "caFile", "certData", "keyData", "caData"),
            err) < 0 ||
        value_to_bool(value_get(tls, "insecure"), &extender->insecure, err) < 0 ||
        value_to_string(value_get(tls, "serverName"), &extender->server_name, err) < 0 ||
        read_string(tls, "caFile", &extender->authority.file, err) < 0 ||
        read_string(tls, "caData", &extender->authority.data, err) < 0 ||
        read_string(tls, "certFile", &extender->certificate.file, err) < 0 ||
        read_string(tls, "certData", &extender->certificate.data, err) < 0 ||
        read_string(tls, "keyFile", &extender->key.file, err) < 0 ||
        read_string(tls, "keyData", &extender->key.data, err) < 0)
        return -1;
    extender->server_name = string_or(extender->server_name, NULL);
    if (extender->insecure && is_given(extender->authority))
        return value_error(value_get(tls, "insecure"), err, "cannot be set together with caFile or caData");
    return 0;
}

/* kube-scheduler lets each of these pass in silence. */
static void settle_tls(struct extender *extender, const struct value *entry, bool enable_https, struct config *config)
{
    const struct value *tls = value_get(entry, "tlsConfig");
    if (is_given(extender->certificate) != is_given(extender->key)) {
        config_warn(config, tls, "a client certificate needs its key, and a key its certificate, so none is presented");
        extender->certificate = extender->key = (struct pem_source){ 0 };
    }
    if (extender->url && string_starts_with(extender->url->text, "http://")) {
        if (enable_https || is_given(extender->authority) || is_given(extender->certificate))
            config_warn(config, extender->url, "starts with http://, so the TLS settings have no effect");
    } else if (extender->insecure) {
        config_warn(config, value_get(tls, "insecure"), "the extender's certificate is not verified");
    } else if (enable_https && !is_given(extender->authority)) {
        extender->insecure = true;
        config_warn(config, value_get(entry, "enableHTTPS"),
                    "without tlsConfig.caFile or caData, the extender's certificate is not verified");
    }
}

static int read_extender(struct extender *extender, const struct value *entry, struct reading *reading,
                         struct error *err)
{
    const struct value *timeout = value_get(entry, "httpTimeout");
    bool enable_https = false;
    if (value_check_keys(entry,
                         NAMES("urlPrefix", "filterVerb", "prioritizeVerb", "preemptVerb", "bindVerb", "weight",
                               "httpTimeout", "nodeCacheCapable", "ignorable", "managedResources", "enableHTTPS",
                               "tlsConfig"),
                         err) < 0 ||
        read_string(entry, "urlPrefix", &extender->url, err) < 0 ||
        value_to_integer(value_get(entry, "weight"), INT32_MIN, INT32_MAX, &extender->weight, err) < 0 ||
        value_to_duration(timeout, &extender->timeout, err) < 0 ||
        value_to_bool(value_get(entry, "nodeCacheCapable"), &extender->caches_nodes, err) < 0 ||
        value_to_bool(value_get(entry, "ignorable"), &extender->ignorable, err) < 0 ||
        value_to_bool(value_get(entry, "enableHTTPS"), &enable_https, err) < 0 ||
        read_verbs(extender, entry, reading, err) < 0 ||
        read_resources(extender, value_get(entry, "managedResources"), reading, err) < 0 ||
        read_tls(extender, value_get(entry, "tlsConfig"), err) < 0)
        return -1;
    if (extender->timeout < 0)
        return value_error(timeout, err, "cannot be negative");
    extender->timeout = extender->timeout ? extender->timeout : DEFAULT_TIMEOUT;
    settle_tls(extender, entry, enable_https, reading->config);
    return 0;
}

/* Those that may not fail go first. */
static void put_in_order(struct extender_list *list, const struct extender *as_written, size_t count)
{
    for (int ignorable = 0; ignorable <= 1; ignorable++) {
        for (size_t i = 0; i < count; i++) {
            if (as_written[i].ignorable != ignorable)
                continue;
            list->items[list->count] = as_written[i];
            list->items[list->count].index = list->count;
            list->count++;
        }
    }
}

int config_read_extenders(struct config *config, const struct value *list, struct error *err)
{
    if (check_list(list, err) < 0)
        return -1;
    if (!list || list->count == 0)
        return 0;
    cleanup(end_reading) struct reading reading = { .config = config, .ignored = json_object_new_array() };
    struct extender *as_written = arena_array(&config->arena, struct extender, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (read_extender(&as_written[i], list->items[i], &reading, err) < 0)
            return -1;
    config->extenders.items = arena_array(&config->arena, struct extender, list->count);
    put_in_order(&config->extenders, as_written, list->count);
    config->extenders_as_written = list;
    if (json_object_array_length(reading.ignored) == 0)
        return 0;
    json_object *fit = json_object_new_object();
    json_set(fit, "ignoredResources", take_ptr(&reading.ignored));
    cleanup_free char *args = json_finish(fit);
    config->extenders_fit_args = document_read_json(&config->arena, "managedResources", args, strlen(args), err);
    return config->extenders_fit_args ? 0 : -1;
}

/* kubeconfig_exec.c: how a kubeconfig wants its credential plugin run. */
#include <unistd.h>

#include "base/text.h"
#include "client/kubeconfig_fields.h"
#include "client/secrets.h"
#include "document/json_build.h"

static json_object *to_json(const struct value *value)
{
    json_object *json = NULL;
    bool truth = false;
    struct error ignored;
    switch (value->type) {
    case VALUE_NULL:
        return NULL;
    case VALUE_BOOL:
        value_to_bool(value, &truth, &ignored);
        return json_object_new_boolean(truth);
    case VALUE_NUMBER:
        json = json_tokener_parse(value->text);
        return json ? json : json_object_new_string(value->text);
    case VALUE_STRING:
        return json_object_new_string(value->text);
    case VALUE_LIST:
        json = json_object_new_array();
        for (size_t i = 0; i < value->count; i++)
            json_object_array_add(json, to_json(value->items[i]));
        return json;
    case VALUE_MAP:
        json = json_object_new_object();
        for (size_t i = 0; i < value->count; i++)
            json_object_object_add(json, value->items[i]->key, to_json(value->items[i]));
        return json;
    }
    return NULL;
}

static void describe_cluster(json_object *json, const struct value *cluster, const struct endpoint *endpoint,
                             struct arena *arena)
{
    const struct value *proxy = value_get(cluster, "proxy-url"), *extensions = value_get(cluster, "extensions");
    json_set_text(json, "server", endpoint->url);
    json_set_text(json, "tls-server-name", endpoint->tls_server_name);
    json_set_text(json, "proxy-url", proxy ? proxy->text : NULL);
    if (endpoint->authority)
        json_set_text(json, "certificate-authority-data", base64_encode(endpoint->authority, arena));
    if (endpoint->insecure)
        json_set(json, "insecure-skip-tls-verify", json_object_new_boolean(true));
    if (endpoint->disable_compression)
        json_set(json, "disable-compression", json_object_new_boolean(true));
    for (size_t i = 0; extensions && i < extensions->count; i++) {
        const struct value *name = value_get(extensions->items[i], "name");
        const struct value *config = value_get(extensions->items[i], "extension");
        if (name && config && string_equals(name->text, "client.authentication.k8s.io/exec"))
            json_set(json, "config", to_json(config));
    }
}

static const char *exec_info(const struct exec_config *config, bool with_cluster, const struct value *cluster,
                             const struct endpoint *endpoint, struct arena *arena)
{
    json_object *info = json_new_resource(config->api_version, "ExecCredential");
    json_object *spec = json_set_map(info, "spec");
    json_set(spec, "interactive", json_object_new_boolean(config->interactive));
    if (with_cluster)
        describe_cluster(json_set_map(spec, "cluster"), cluster, endpoint, arena);
    cleanup_free char *text = json_finish(info);
    return arena_printf(arena, "KUBERNETES_EXEC_INFO=%s", text);
}

static int read_command(struct exec_config *config, const struct value *exec, struct arena *arena, struct error *err)
{
    const struct value *args = value_get(exec, "args");
    if (args && args->type != VALUE_LIST)
        return value_error(args, err, "must be a list");
    size_t count = args ? args->count : 0;
    const char **argv = config->argv = arena_array(arena, const char *, count + 2);
    if (field_text(exec, "command", &argv[0], err) < 0)
        return -1;
    if (!argv[0])
        return value_error(exec, err, "has no command");
    for (size_t i = 0; i < count; i++) {
        if (args->items[i]->type == VALUE_LIST || args->items[i]->type == VALUE_MAP)
            return value_error(args->items[i], err, "must be a string");
        argv[i + 1] = string_or(args->items[i]->text, "");
    }
    return strchr(argv[0], '/') ? field_path(exec, "command", &argv[0], arena, err) : 0;
}

static int read_environment(struct exec_config *config, const struct value *exec, const char *info, struct arena *arena,
                            struct error *err)
{
    const struct value *variables = value_get(exec, "env");
    if (variables && variables->type != VALUE_LIST)
        return value_error(variables, err, "must be a list");
    size_t count = variables ? variables->count : 0;
    config->environment = arena_array(arena, const char *, count + 2);
    for (size_t i = 0; i < count; i++) {
        const char *name = NULL, *text = NULL;
        if (field_text(variables->items[i], "name", &name, err) < 0 ||
            field_text(variables->items[i], "value", &text, err) < 0)
            return -1;
        if (!name)
            return value_error(variables->items[i], err, "has no name");
        config->environment[i] = arena_printf(arena, "%s=%s", name, string_or(text, ""));
    }
    config->environment[count] = info;
    return 0;
}

static int read_protocol(struct exec_config *config, const struct value *exec, bool is_command, struct error *err)
{
    static const char *const versions[] = { "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1",
                                            NULL };
    static const char *const modes[] = { "Never", "IfAvailable", "Always", NULL };
    int version = -1, mode = 1;
    if (value_to_choice(value_get(exec, "apiVersion"), versions, &version, err) < 0 ||
        value_to_choice(value_get(exec, "interactiveMode"), modes, &mode, err) < 0)
        return -1;
    if (version < 0)
        return value_error(exec, err, "has no apiVersion");
    /* A daemon that was started in the background would be stopped, with its plugin, by a read of the terminal. */
    bool has_terminal = is_command ? isatty(STDIN_FILENO) : tcgetpgrp(STDIN_FILENO) == getpgrp();
    if (string_equals(modes[mode], "Always") && !has_terminal)
        return value_error(value_get(exec, "interactiveMode"), err, "is Always, but standard input is no terminal");
    config->attended = is_command || has_terminal;
    config->interactive = has_terminal && !string_equals(modes[mode], "Never");
    config->api_version = versions[version];
    return field_text(exec, "installHint", &config->install_hint, err);
}

const struct exec_config *kubeconfig_read_exec(const struct value *exec, const struct value *cluster,
                                               const struct endpoint *endpoint, bool is_command, struct arena *arena,
                                               struct error *err)
{
    struct exec_config *config = arena_new(arena, struct exec_config);
    bool with_cluster = false;
    if (read_command(config, exec, arena, err) < 0 || read_protocol(config, exec, is_command, err) < 0 ||
        value_to_bool(value_get(exec, "provideClusterInfo"), &with_cluster, err) < 0)
        return NULL;
    const char *info = exec_info(config, with_cluster, cluster, endpoint, arena);
    return read_environment(config, exec, info, arena, err) < 0 ? NULL : config;
}

#include "client/kubeconfig.h"

#include "base/text.h"
#include "client/endpoint.h"
#include "client/kubeconfig_fields.h"
#include "client/proxy.h"
#include "client/secrets.h"
#include "document/lenient.h"

/* The documents of all the files, in order of precedence. */
struct merged {
    const struct value **documents;
    size_t count;
    const char *names; /* Of the files. */
};

static int check_document(const struct value *document, struct error *err)
{
    if (document->type != VALUE_MAP)
        return value_error(document, err, "is not a kubeconfig: expected a map with clusters, users and contexts");
    const char *kind = NULL;
    if (field_text(document, "kind", &kind, err) < 0)
        return -1;
    if (kind && !string_equals(kind, "Config"))
        return value_error(value_get(document, "kind"), err, "is %s, but a kubeconfig's is Config", kind);
    for (const char *const *section = NAMES("clusters", "users", "contexts"); *section; section++)
        if (value_expect(value_get(document, *section), VALUE_LIST, err) < 0)
            return -1;
    return 0;
}

static int read_files(struct merged *merged, const char *const *paths, struct arena *arena, struct error *err)
{
    for (; *paths; paths++) {
        const struct value *file = document_read_file_leniently(arena, *paths, err);
        if (!file)
            return -1;
        const struct value **all = arena_array(arena, const struct value *, merged->count + file->count + 1);
        for (size_t i = 0; i < merged->count; i++)
            all[i] = merged->documents[i];
        for (size_t i = 0; i < file->count; i++) {
            if (check_document(file->items[i], err) < 0)
                return -1;
            all[merged->count++] = file->items[i];
        }
        merged->documents = all;
        merged->names = merged->names ? arena_printf(arena, "%s, %s", merged->names, *paths) : *paths;
    }
    return 0;
}

/* Finds the `kind` ("cluster", "user" or "context") called `name`. `reference` is where the name was given, or NULL.
 * An entry with nothing in it gives NULL. */
static int find_entry(const struct merged *merged, const char *kind, const char *name, const struct value *reference,
                      const struct value **result, struct error *err)
{
    cleanup_free char *section = xasprintf("%ss", kind);
    cleanup_text struct text known = { 0 };
    for (size_t i = 0; i < merged->count; i++) {
        const struct value *entries = value_get(merged->documents[i], section);
        for (size_t j = 0; entries && j < entries->count; j++) {
            const char *candidate = NULL;
            if (field_text(entries->items[j], "name", &candidate, err) < 0)
                return -1;
            if (string_equals(candidate, name)) {
                *result = value_get(entries->items[j], kind);
                return *result && (*result)->type != VALUE_MAP ? value_error(*result, err, "must be a map") : 0;
            }
            if (candidate)
                text_join(&known, ", ", candidate);
        }
    }
    cleanup_free char *cause =
        xasprintf("there is no %s \"%s\" (%s: %s)", kind, name, section, string_or(known.bytes, "none"));
    return reference ? value_error(reference, err, "%s", cause) : error_set(err, "%s: %s", merged->names, cause);
}

static int find_context(const struct merged *merged, const struct client_options *options, const struct value **context,
                        bool *is_unset, struct error *err)
{
    const char *name = string_or(options->context, NULL);
    const struct value *reference = NULL;
    for (size_t i = 0; !name && i < merged->count; i++) {
        reference = value_get(merged->documents[i], "current-context");
        if (field_text(merged->documents[i], "current-context", &name, err) < 0)
            return -1;
    }
    if (name)
        return find_entry(merged, "context", name, reference, context, err);
    *is_unset = string_is_empty(options->server);
    if (*is_unset)
        return error_set(err, "%s: current-context is not set: set it, or pass --context", merged->names);
    return 0;
}

static int follow(const struct merged *merged, const struct value *context, const char *kind,
                  const struct value **result, struct error *err)
{
    const char *name = NULL;
    if (field_text(context, kind, &name, err) < 0)
        return -1;
    return name ? find_entry(merged, kind, name, value_get(context, kind), result, err) : 0;
}

/* Puts the field's place before the cause that `err` holds. */
static int blame(const struct value *value, struct error *err)
{
    struct error cause = *err;
    return value_error(value, err, "%s", cause.message);
}

static int read_trust(struct endpoint *endpoint, const struct value *cluster, struct arena *arena, struct error *err)
{
    const char *path = NULL;
    const struct value *insecure = value_get(cluster, "insecure-skip-tls-verify");
    if (field_file_or_data(cluster, "certificate-authority", &path, &endpoint->authority, arena, err) < 0 ||
        field_text(cluster, "tls-server-name", &endpoint->tls_server_name, err) < 0 ||
        value_to_bool(insecure, &endpoint->insecure, err) < 0)
        return -1;
    if (!path && !endpoint->authority)
        return 0;
    if (endpoint->insecure)
        return value_error(insecure, err, "cannot be set together with a certificate authority");
    endpoint->authority_file = path;
    if (path)
        endpoint->authority = secret_read(path, arena, err);
    if (!endpoint->authority || secret_check_authority(endpoint->authority, err) < 0)
        return blame(value_get(cluster, path ? "certificate-authority" : "certificate-authority-data"), err);
    return 0;
}

static int read_cluster(struct endpoint *endpoint, const struct value *cluster, const char *override,
                        struct arena *arena, struct error *err)
{
    const char *server = NULL, *proxy = NULL;
    if (field_text(cluster, "server", &server, err) < 0 || field_text(cluster, "proxy-url", &proxy, err) < 0 ||
        value_to_bool(value_get(cluster, "disable-compression"), &endpoint->disable_compression, err) < 0)
        return -1;
    if (!server && !override)
        return value_error(cluster, err, "has no server");
    endpoint->url = endpoint_parse_url(string_or(override, server), arena, err);
    if (!endpoint->url)
        return override ? error_wrap(err, "the server's address") : blame(value_get(cluster, "server"), err);
    endpoint->proxy_url = proxy ? proxy_parse(proxy, arena, err) : NULL;
    if (proxy && !endpoint->proxy_url)
        return blame(value_get(cluster, "proxy-url"), err);
    return endpoint_is_secure(endpoint) ? read_trust(endpoint, cluster, arena, err) : 0;
}

int kubeconfig_load(struct access *access, const char *const *paths, const struct client_options *options,
                    struct arena *arena, struct error *err)
{
    struct merged merged = { 0 };
    const struct value *context = NULL, *cluster = NULL, *user = NULL;
    if (read_files(&merged, paths, arena, err) < 0 ||
        find_context(&merged, options, &context, &access->selects_nothing, err) < 0 ||
        follow(&merged, context, "cluster", &cluster, err) < 0 || follow(&merged, context, "user", &user, err) < 0 ||
        field_text(context, "namespace", &access->ns, err) < 0)
        return -1;
    const char *override = string_or(options->server, NULL);
    if (!cluster && !override)
        return context ? value_error(context, err, "names no cluster that has a server")
                       : error_set(err, "%s: the context is empty", merged.names);
    if (read_cluster(&access->endpoint, cluster, override, arena, err) < 0)
        return -1;
    return kubeconfig_read_user(access, user, cluster, options->is_command, arena, err);
}

#include "client/access.h"

#include <unistd.h>

#include "base/text.h"
#include "client/endpoint.h"
#include "client/kubeconfig.h"
#include "client/secrets.h"

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static const char *account_file(struct arena *arena, const char *name)
{
    return arena_printf(arena, "%s/%s", string_or(getenv("BERTH_SERVICE_ACCOUNT_DIR"), SERVICE_ACCOUNT_DIR), name);
}

static const char *in_cluster_server(struct arena *arena)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (string_is_empty(host) || string_is_empty(port))
        return NULL;
    return arena_printf(arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
}

static int load_in_cluster(struct access *access, const char *server, struct arena *arena, struct error *err)
{
    access->in_cluster = true;
    access->endpoint.url = endpoint_parse_url(server, arena, err);
    if (!access->endpoint.url)
        return error_wrap(err, "the in-cluster server");
    const char *authority_file = account_file(arena, "ca.crt");
    access->endpoint.authority = secret_read(authority_file, arena, err);
    if (!access->endpoint.authority)
        return error_wrap(err, "in-cluster credentials");
    if (secret_check_authority(access->endpoint.authority, err) < 0)
        return error_wrap(err, "%s", authority_file);
    if (endpoint_is_secure(&access->endpoint)) {
        access->endpoint.authority_file = authority_file;
        access->user.token_file = account_file(arena, "token");
    }
    struct error ignored;
    access->ns = secret_read(account_file(arena, "namespace"), arena, &ignored);
    return 0;
}

static int load_search_path(struct access *access, const char *search_path, const struct client_options *options,
                            struct arena *arena, struct error *err)
{
    const char **paths = arena_array(arena, const char *, strlen(search_path) + 1);
    size_t count = 0;
    char *rest = arena_strdup(arena, search_path);
    for (const char *path; (path = strsep(&rest, ":"));)
        if (exists(path))
            paths[count++] = path;
    access->selects_nothing = count == 0;
    if (count == 0)
        return error_set(err, "no file in $KUBECONFIG exists: %s", search_path);
    return kubeconfig_load(access, paths, options, arena, err);
}

static const char *home_kubeconfig(struct arena *arena)
{
    const char *home = getenv("HOME");
    const char *path = string_is_empty(home) ? NULL : arena_printf(arena, "%s/.kube/config", home);
    return path && exists(path) ? path : NULL;
}

int access_load(struct access *access, const struct client_options *options, struct arena *arena, struct error *err)
{
    if (!string_is_empty(options->kubeconfig))
        return kubeconfig_load(access, NAMES(options->kubeconfig), options, arena, err);

    bool wants_context = !string_is_empty(options->context);
    const char *service = in_cluster_server(arena), *search_path = string_or(getenv("KUBECONFIG"), NULL);
    bool has_account = service && !wants_context && exists(account_file(arena, "token"));
    /* The daemon schedules the cluster that it runs in, whatever its image's home folder holds. */
    const char *own = has_account && !options->is_command ? NULL : home_kubeconfig(arena);
    if (search_path || own) {
        int status = search_path ? load_search_path(access, search_path, options, arena, err)
                                 : kubeconfig_load(access, NAMES(own), options, arena, err);
        if (!(access->selects_nothing && has_account && options->is_command))
            return status;
    }
    if (has_account)
        return load_in_cluster(access, string_or(options->server, service), arena, err);

    if (!string_is_empty(options->server) && !wants_context) {
        access->endpoint.url = endpoint_parse_url(options->server, arena, err);
        return access->endpoint.url ? 0 : error_wrap(err, "the server's address");
    }
    if (service && !wants_context)
        return error_set(err, "%s does not exist: mount the pod's service account token, or pass --kubeconfig",
                         account_file(arena, "token"));
    return error_set(err, "no cluster to connect to: pass --kubeconfig, set $KUBECONFIG, create ~/.kube/config, "
                          "or run Berth in a pod");
}

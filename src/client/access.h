/* access.h: where an API server is and who Berth is to it. Everything lives in the arena given to the loader, and
 * what is absent is NULL. */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "client/client.h"

struct endpoint {
    const char *url;            /* Scheme, host, and perhaps a port and a path prefix. */
    const char *authority;      /* PEM. If NULL, the system's roots are trusted. */
    const char *authority_file; /* If it came from a file, which may be replaced. */
    const char *tls_server_name;
    const char *proxy_url; /* If NULL, the usual variables apply. It may hold a password. */
    bool insecure, disable_compression;
};

struct exec_config {
    const char *api_version;
    const char *install_hint;
    const char **argv;        /* NULL-terminated. */
    const char **environment; /* NULL-terminated NAME=VALUE strings that add to Berth's own. */
    bool attended;            /* A person may be logging in, so it has no time limit and runs in the foreground. */
    bool interactive;         /* It gets Berth's standard input, which is a terminal. */
};

struct user {
    const char *token, *token_file;
    int64_t id_token_expiry; /* On the wall clock, if `token` is an OIDC ID token that has one; else 0. */
    const char *username, *password;
    const char *certificate, *certificate_file; /* PEM, or where to find it. */
    const char *key, *key_file;
    const struct exec_config *exec;
    const char *impersonation; /* Header lines, each ending in a newline. */
};

struct access {
    struct endpoint endpoint;
    struct user user;
    const char *ns;
    bool in_cluster;
    bool selects_nothing; /* Loading failed only because no kubeconfig exists or has a current context. */
};

/* Fills in a zeroed struct from the source that `options` and the environment select. */
int access_load(struct access *access, const struct client_options *options, struct arena *arena, struct error *err);

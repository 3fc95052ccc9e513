/* client.h: a connection to one API server, on a libevent loop. Nothing in this folder blocks the loop. */
#pragma once
#include "base/error.h"
#include "base/text.h"

struct client;
struct event_base;

struct client_options {
    const char *kubeconfig; /* If NULL: $KUBECONFIG, else the in-cluster credentials or ~/.kube/config. */
    const char *context;    /* If NULL, the current one. */
    const char *server;     /* Overrides the cluster's address; may be NULL. */
    double qps;             /* 0 or less: no cap. */
    int burst;
    /* A person waits for one answer, so it behaves as kubectl does and not as kube-scheduler: ~/.kube/config comes
     * before the pod's account, a login may take any time, a busy server is asked again, and replies are compressed. */
    bool is_command;
};

/* The caller owns the result, and destroys watchers and writers before it. NULL on error. */
struct client *client_create(struct event_base *loop, const struct client_options *options, struct error *err);
void client_destroy(struct client *client);

const char *client_server(const struct client *client);
/* The context's or the service account's namespace, else "default". */
const char *client_namespace(const struct client *client);
bool client_is_in_cluster(const struct client *client);
/* Whether a credential plugin is running, which may be asking something on the terminal. */
bool client_is_logging_in(const struct client *client);
void client_write_metrics(const struct client *client, struct text *out);

/* live.h: reading a snapshot from an API server. It sends nothing but GETs. */
#pragma once
#include "snapshot/snapshot.h"

struct client;
struct live;

/* The caller owns the result. NULL on error. */
struct live *live_connect(const struct connection_config *connection, struct error *err);
void live_disconnect(struct live **live);

struct client *live_client(const struct live *live);
/* That of the kubeconfig's context. */
const char *live_namespace(const struct live *live);
/* Lists every kind. Only failing to read pods or nodes is an error; any other kind gets a problem in the snapshot.
 * `on_progress` may be NULL. */
int live_read(struct live *live, struct snapshot *snapshot, void (*on_progress)(size_t n_objects), struct error *err);
/* Whatever the path holds, as JSON. *found is NULL if there is nothing. */
int live_get_document(struct live *live, const char *path, const struct value **found, struct arena *arena,
                      struct error *err);
/* One pod, in full. NULL on error. */
Pod *live_get_pod(struct live *live, const char *ns, const char *name, struct arena *arena, struct error *err);
/* Shows each pod that is Pending or Failed, in full. With NULL for `ns`, those of every namespace. */
int live_visit_pending_and_failed(struct live *live, const char *ns, struct pod_visitor visitor, struct error *err);

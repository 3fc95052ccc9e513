/* A snapshot into a sandbox. */
#include "snapshot/snapshot.h"

/* Pods come last, so that no PriorityClass or node has to go over them again. */
void snapshot_load(const struct snapshot *snapshot, struct sandbox *sandbox)
{
    for (enum kind kind = KIND_COUNT; kind-- > 0;)
        vec_for_each (object, &snapshot->objects[kind])
            scheduler_put(sandbox->scheduler, *object);
}

/* No kubelet is newer than its control plane, so the newest comes closest. */
static int minor_of(const struct snapshot *snapshot)
{
    if (snapshot->server_minor)
        return snapshot->server_minor;
    int newest = 0;
    snapshot_for_each (struct node, node, snapshot, KIND_NODE)
        newest = node->kubelet_minor > newest ? node->kubelet_minor : newest;
    return newest ? newest : DEFAULT_KUBERNETES_MINOR;
}

void snapshot_list(const struct snapshot *snapshot, struct sandbox *sandbox)
{
    scheduler_follow_version(sandbox->scheduler, minor_of(snapshot));
    scheduler_view_listing(sandbox->scheduler, KIND_POD);
    snapshot_load(snapshot, sandbox);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (snapshot->problems[kind])
            scheduler_view_unavailable(sandbox->scheduler, kind, snapshot->problems[kind], true);
        else
            scheduler_view_current(sandbox->scheduler, kind);
    }
}

struct sandbox *snapshot_open_sandbox(const struct snapshot *snapshot, const struct config *config)
{
    struct sandbox *sandbox = sandbox_create(config);
    snapshot_list(snapshot, sandbox);
    return sandbox;
}

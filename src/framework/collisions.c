/* A Binding checks no capacity, so two schedulers can fill the same room, and the kubelet then fails a pod. That cannot
 * be undone, but it can be told. */
#include "framework/internal.h"

/* A pod that has run this long was known to the other scheduler. */
#define SETTLED_AFTER MINUTE

static __int128 bound_requests(const struct node_info *node, const char *resource)
{
    __int128 sum = 0;
    vec_for_each (entry, &node->pods)
        if (!(*entry)->assumed)
            sum += resource ? requests_amount((*entry)->pod->requests, resource) : 1;
    return sum;
}

/* A resource of the pod's that the bound pods on its node have overdrawn, or NULL. One that the node does not offer
 * is the business of an extender, or of devices. */
static const char *overdrawn_resource(const struct columns *columns, const struct pod_info *entry)
{
    uint32_t slot = entry->node->slot;
    const struct requests *requests = entry->pod->requests;
    for (const struct request *request = requests->items; request < requests->items + requests->count; request++) {
        struct column_cell cell = columns_at(columns, request->resource, slot);
        if (request->amount > 0 && cell.requested > cell.allocatable &&
            allocatable_amount(entry->node->object->allocatable, request->resource) > 0 &&
            bound_requests(entry->node, request->resource) > cell.allocatable)
            return request->resource;
    }
    bool is_crowded =
        column_free(columns->pods, slot) < 0 && bound_requests(entry->node, NULL) > columns->pods->allocatable[slot];
    return is_crowded ? columns->pods->resource : NULL;
}

static bool is_recent(const struct scheduler *scheduler, const struct pod *pod)
{
    return pod_start_time(pod) > scheduler_wall_time(scheduler) - SETTLED_AFTER;
}

/* The newest pod that the other side put on the node. `resource` is NULL for a host port. */
static const struct pod *find_counterpart(const struct scheduler *scheduler, const struct pod_info *entry,
                                          const char *resource)
{
    const struct pod *pod = entry->pod, *newest = NULL;
    bool is_ours = pending_profile_for(scheduler, pod);
    vec_for_each (each, &entry->node->pods) {
        const struct pod *other = (*each)->pod;
        if ((*each)->assumed || is_ours == (pending_profile_for(scheduler, other) != NULL) ||
            !is_recent(scheduler, other))
            continue;
        bool competes = !resource ? constraints_share_a_port(pod->constraints, other->constraints)
                                  : resource == scheduler->cache->columns.pods->resource ||
                                        requests_amount(other->requests, resource) > 0;
        if (competes && (!newest || other->meta.created >= newest->meta.created))
            newest = other;
    }
    return newest;
}

void collisions_check(struct scheduler *scheduler, const struct pod_info *entry)
{
    if (!entry->node->object || !scheduler_is_ready(scheduler))
        return;
    const char *resource = overdrawn_resource(&scheduler->cache->columns, entry);
    const struct pod *other =
        resource || entry->pod->constraints->n_ports > 0 ? find_counterpart(scheduler, entry, resource) : NULL;
    if (!other)
        return;
    bool is_ours = pending_profile_for(scheduler, entry->pod);
    const struct pod *ours = is_ours ? entry->pod : other, *theirs = is_ours ? other : entry->pod;
    scheduler->statistics.collisions++;
    cleanup_free char *note = xasprintf(
        "Node %s is short of %s: %s/%s was bound there too, by %s. The kubelet may fail either pod", entry->node->name,
        string_or(resource, "host ports"), theirs->meta.ns, theirs->meta.name, theirs->common->scheduler_name);
    if (log_limit_allows(&scheduler->bind_warnings, scheduler_now(scheduler)))
        log_warning("Two schedulers used the same room", LOG_POD("pod", ours), LOG_TEXT("detail", note));
    scheduler_record(scheduler, &(struct pod_event){ .type = EVENT_WARNING,
                                                     .reason = "SchedulingCollision",
                                                     .action = "Binding",
                                                     .reporter = ours->common->scheduler_name,
                                                     .pod = ours,
                                                     .related = theirs,
                                                     .note = note });
}

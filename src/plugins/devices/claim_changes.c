/* What a change of a claim means: for the devices that are taken, for the writes under way, and for its pod. */
#include "plugins/devices/devices.h"

static const struct pod *bound_consumer(const struct devices *devices, const struct resource_claim *claim)
{
    for (size_t i = 0; claim && i < claim->n_consumers; i++) {
        const struct pod_info *entry = cache_find_pod(devices->run.cache, claim->consumers[i]);
        if (entry && entry->node && !entry->pending &&
            scheduler_has_profile(devices->run.scheduler, entry->pod->common->scheduler_name))
            return entry->pod;
    }
    return NULL;
}

static bool holds(const struct resource_claim *claim, const struct allocated_device *device)
{
    for (size_t i = 0; i < claim->allocation->n_devices; i++)
        if (claim->allocation->devices[i].name == device->name && claim->allocation->devices[i].pool == device->pool)
            return true;
    return false;
}

struct arrival {
    struct devices *devices;
    const struct resource_claim *claim;
};

/* A pod of ours that is not bound yet backs out by itself. */
static void report_collision(void *context, const struct device_holder *holder)
{
    struct arrival *arrival = context;
    struct devices *devices = arrival->devices;
    struct scheduler *scheduler = devices->run.scheduler;
    const struct resource_claim *first = holder->claim, *second = arrival->claim;
    const struct allocated_device *device = holder->result;
    const struct pod *ours = bound_consumer(devices, first);
    if (!ours || scheduler_is_standby(scheduler))
        return;
    devices->n_collisions++;
    cleanup_free char *note = xasprintf(
        "Device %s/%s/%s of claim %s%s was given to claim %s/%s too. The kubelet may fail either pod", device->driver,
        device->pool, device->name, first->meta.name,
        device->share || !holds(second, device) ? ", or what it draws on," : "", second->meta.ns, second->meta.name);
    if (log_limit_allows(&devices->warnings, scheduler_now(scheduler)))
        log_warning("Two schedulers used the same device", LOG_POD("pod", ours), LOG_TEXT("detail", note));
    scheduler_record(scheduler, &(struct pod_event){ .type = EVENT_WARNING,
                                                     .reason = "SchedulingCollision",
                                                     .action = "Binding",
                                                     .reporter = ours->common->scheduler_name,
                                                     .pod = ours,
                                                     .note = note });
}

static void advance_those_in_conflict(struct devices *devices)
{
    map_for_each (const struct in_flight_claim, in_flight, &devices->in_flight_claims) {
        const struct resource_claim *claim = in_flight_current_claim(devices, in_flight);
        const struct allocation *allocation = in_flight->is_counted ? in_flight->pending_allocation
                                              : claim               ? claim->allocation
                                                                    : NULL;
        if (pools_find_conflict(&devices->inventory.pools, allocation, NULL, NULL).device)
            in_flight_advance(in_flight);
    }
}

/* A quick test, which is false for most allocations. */
static bool may_conflict(const struct devices *devices, const struct allocation *allocation)
{
    for (size_t i = 0; i < allocation->n_devices; i++) {
        const struct allocated_device *result = &allocation->devices[i];
        const struct device_pool *pool = pools_find(&devices->inventory.pools, result->driver, result->pool);
        const struct device_use *use = pool ? map_get(&pool->uses, map_key(result->name)) : NULL;
        if (use && (use->holders.count > 1 || pool->has_counters || !pool->is_prepared))
            return true;
    }
    return false;
}

static void count(struct devices *devices, const struct resource_claim *before, const struct resource_claim *after)
{
    const struct allocation *had = before ? before->allocation : NULL, *has = after ? after->allocation : NULL;
    if (allocations_equal(had, has)) {
        pools_update_holders(&devices->inventory.pools, had, after);
        return;
    }
    class_counts_note_allocation(devices, had);
    pools_remove_holders(&devices->inventory.pools, had);
    pools_add_holders(&devices->inventory.pools, after, has);
    class_counts_note_allocation(devices, has);
}

void claims_follow(struct devices *devices, const struct resource_claim *before, const struct resource_claim *after)
{
    const struct resource_claim *claim = after ? after : before;
    if (!claim) /* The kind has become readable. */
        return;
    const struct allocation *had = before ? before->allocation : NULL, *has = after ? after->allocation : NULL;
    count(devices, before, after);

    struct in_flight_claim *own = in_flight_find(devices, before ? before : after);
    bool is_as_planned = own && allocations_equal(own->pending_allocation, has);
    if (own && own->pending_allocation && has && !is_as_planned)
        in_flight_drop_allocation(devices, own);
    else if (own && own->pending_allocation)
        in_flight_set_counted(devices, own, !is_as_planned);
    if (own && own->n_undos > 0)
        scheduler_set_timer(&devices->run, 0);
    if (has && !is_as_planned && !allocations_equal(had, has) && may_conflict(devices, has)) {
        if (scheduler_is_ready(devices->run.scheduler))
            pools_find_conflict(&devices->inventory.pools, has, report_collision, &(struct arrival){ devices, after });
        advance_those_in_conflict(devices);
    }
    if (own)
        in_flight_advance(own);

    const char *owner_uid = claim->controller_uid;
    struct pod_info *owner = owner_uid ? cache_find_pod(devices->run.cache, owner_uid) : NULL;
    if (owner)
        scheduler_wake_pod(devices->run.scheduler, owner);
}

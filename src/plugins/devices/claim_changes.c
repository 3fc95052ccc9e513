/* What a change of a claim means: for the devices that are taken, for the writes under way, and for its pod. */
#include "plugins/devices/devices.h"

static const struct pod *bound_consumer(const struct devices *devices, const struct resource_claim *claim)
{
    for (size_t i = 0; claim && i < claim->n_consumers; i++) {
        const struct pod_info *entry = cache_find_pod(devices->run.cache, claim->consumers[i]);
        if (entry && entry->node && !entry->pending &&
            scheduler_has_profile(devices->run.scheduler, entry->pod->scheduler_name))
            return entry->pod;
    }
    return NULL;
}

/* A pod of ours that is not bound yet backs out by itself. */
static void report_collision(struct devices *devices, const struct allocated_device *device,
                             const struct resource_claim *first, const struct resource_claim *second)
{
    struct scheduler *scheduler = devices->run.scheduler;
    const struct pod *ours = bound_consumer(devices, first);
    if (!ours || !scheduler_is_ready(scheduler) || scheduler_is_standby(scheduler))
        return;
    devices->n_collisions++;
    cleanup_free char *note =
        xasprintf("Device %s/%s/%s of claim %s was given to claim %s/%s too. The kubelet may fail either pod",
                  device->driver, device->pool, device->name, first->meta.name, second->meta.ns, second->meta.name);
    if (log_limit_allows(&devices->warnings, scheduler_now(scheduler)))
        log_warning("Two schedulers used the same device", LOG_POD("pod", ours), LOG_TEXT("detail", note));
    scheduler_record(scheduler, &(struct pod_event){ .type = EVENT_WARNING,
                                                     .reason = "SchedulingCollision",
                                                     .action = "Binding",
                                                     .reporter = ours->scheduler_name,
                                                     .pod = ours,
                                                     .note = note });
}

/* `claim` has just been given its devices, and is not counted yet. Returns whether any of ours may be affected. */
static bool check_for_doubles(struct devices *devices, const struct resource_claim *claim)
{
    const struct in_flight_claim *own = in_flight_find(devices, claim);
    bool is_as_planned = own && allocations_equal(own->pending_allocation, claim->allocation), is_doubled = false;
    for (size_t i = 0; i < claim->allocation->n_devices; i++) {
        const struct device_use *use = inventory_use(&devices->inventory, &claim->allocation->devices[i]);
        is_doubled |= use && use->n_claims + use->n_pending > (uint32_t)is_as_planned;
        if (use && use->claim && !is_as_planned)
            report_collision(devices, &claim->allocation->devices[i], use->claim, claim);
    }
    return is_doubled;
}

void claims_follow(struct devices *devices, const struct resource_claim *before, const struct resource_claim *after)
{
    const struct resource_claim *claim = after ? after : before;
    if (!claim) /* The kind has become readable. */
        return;
    const struct allocation *had = before ? before->allocation : NULL, *has = after ? after->allocation : NULL;
    inventory_count(&devices->inventory, had, before, -1);
    bool is_doubled = has && !allocations_equal(had, has) && check_for_doubles(devices, after);
    inventory_count(&devices->inventory, has, after, +1);

    struct in_flight_claim *own = in_flight_find(devices, before ? before : after);
    if (own && own->pending_allocation && has && !allocations_equal(own->pending_allocation, has))
        in_flight_drop_allocation(devices, own);
    if (own && own->n_undos > 0)
        scheduler_set_timer(&devices->run, 0);
    if (is_doubled)
        map_for_each (const struct in_flight_claim, in_flight, &devices->in_flight_claims)
            in_flight_advance(in_flight);
    else if (own)
        in_flight_advance(own);

    const char *owner_uid = claim->controller_uid;
    struct pod_info *owner = owner_uid ? cache_find_pod(devices->run.cache, owner_uid) : NULL;
    if (owner)
        scheduler_wake_pod(devices->run.scheduler, owner);
}

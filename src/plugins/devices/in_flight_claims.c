/* The record of what is under way for each claim. */
#include "plugins/devices/devices.h"

/* A claim for extended resources has no uid until it is created. */
static uint64_t key_of(const struct resource_claim *claim)
{
    return claim->is_for_extended_resources
               ? hash_string(claim->controller_uid)
               : hash_combine(name_key(claim->meta.ns, claim->meta.name), hash_string(claim->meta.uid));
}

struct in_flight_claim *in_flight_find(const struct devices *devices, const struct resource_claim *claim)
{
    struct in_flight_claim *found =
        devices->in_flight_claims.count > 0 ? map_get(&devices->in_flight_claims, key_of(claim)) : NULL;
    return found && found->claim->meta.name == claim->meta.name && found->claim->meta.ns == claim->meta.ns ? found
                                                                                                           : NULL;
}

struct in_flight_claim *in_flight_of_pod(const struct devices *devices, const struct pod *pod)
{
    return map_get(&devices->in_flight_claims, hash_string(pod->meta.uid));
}

void in_flight_set_counted(struct devices *devices, struct in_flight_claim *in_flight, bool is_counted)
{
    if (in_flight->is_counted == is_counted)
        return;
    in_flight->is_counted = is_counted;
    class_counts_note_allocation(devices, in_flight->pending_allocation);
    if (is_counted)
        pools_add_holders(&devices->inventory.pools, in_flight->claim, in_flight->pending_allocation);
    else
        pools_remove_holders(&devices->inventory.pools, in_flight->pending_allocation);
}

struct in_flight_claim *in_flight_open(struct devices *devices, const struct resource_claim *claim)
{
    struct in_flight_claim *in_flight = in_flight_find(devices, claim);
    if (!in_flight) {
        in_flight = xmalloc(sizeof(*in_flight));
        *in_flight = (struct in_flight_claim){ .key = key_of(claim), .claim = object_ref(claim) };
        map_add(&devices->in_flight_claims, in_flight->key, in_flight);
    }
    return in_flight;
}

void in_flight_close_if_idle(struct devices *devices, struct in_flight_claim *in_flight)
{
    if (in_flight->users.count + in_flight->n_undos > 0)
        return;
    in_flight_set_counted(devices, in_flight, false);
    map_drop(&devices->in_flight_claims, in_flight->key, in_flight);
    object_unref(in_flight->claim);
    arena_free(&in_flight->arena);
    free(in_flight);
}

void in_flight_drop_allocation(struct devices *devices, struct in_flight_claim *in_flight)
{
    in_flight_set_counted(devices, in_flight, false);
    in_flight->pending_allocation = NULL;
    devices->has_freed = true;
    scheduler_set_timer(&devices->run, 0);
}

const struct resource_claim *in_flight_current_claim(const struct devices *devices,
                                                     const struct in_flight_claim *in_flight)
{
    const struct object *first = &in_flight->claim->meta;
    const struct resource_claim *claim =
        cache_find_object(devices->run.cache, KIND_RESOURCE_CLAIM, first->ns, first->name);
    return claim && key_of(claim) == in_flight->key ? claim : NULL;
}

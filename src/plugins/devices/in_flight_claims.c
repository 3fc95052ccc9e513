/* The record of what is under way for each claim. */
#include "plugins/devices/devices.h"

static uint64_t key_of(const struct resource_claim *claim)
{
    return hash_combine(name_key(claim->meta.ns, claim->meta.name), hash_string(claim->meta.uid));
}

struct in_flight_claim *in_flight_find(const struct devices *devices, const struct resource_claim *claim)
{
    return devices->in_flight_claims.count > 0 ? map_get(&devices->in_flight_claims, key_of(claim)) : NULL;
}

struct in_flight_claim *in_flight_open(struct devices *devices, const struct resource_claim *claim)
{
    struct in_flight_claim *in_flight = in_flight_find(devices, claim);
    if (!in_flight) {
        in_flight = xmalloc(sizeof(*in_flight));
        *in_flight = (struct in_flight_claim){ .key = key_of(claim), .claim = object_ref(claim) };
        map_put(&devices->in_flight_claims, in_flight->key, in_flight);
    }
    return in_flight;
}

void in_flight_close_if_idle(struct devices *devices, struct in_flight_claim *in_flight)
{
    if (in_flight->users.count + in_flight->n_undos > 0)
        return;
    inventory_count(&devices->inventory, in_flight->pending_allocation, NULL, -1);
    map_remove(&devices->in_flight_claims, in_flight->key);
    object_unref(in_flight->claim);
    arena_free(&in_flight->arena);
    free(in_flight);
}

void in_flight_drop_allocation(struct devices *devices, struct in_flight_claim *in_flight)
{
    inventory_count(&devices->inventory, take_ptr(&in_flight->pending_allocation), NULL, -1);
    devices->has_freed = true;
    scheduler_set_timer(&devices->run, 0);
}

const struct resource_claim *in_flight_current_claim(const struct devices *devices,
                                                     const struct in_flight_claim *in_flight)
{
    const struct object *first = &in_flight->claim->meta;
    const struct resource_claim *claim =
        cache_find_object(devices->run.cache, KIND_RESOURCE_CLAIM, first->ns, first->name);
    return claim && string_equals(claim->meta.uid, first->uid) ? claim : NULL;
}

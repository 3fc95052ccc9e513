#include "api/pod_defaults.h"

#include "base/name_index.h"

void quantities_fill_in(QuantityEntry ***entries, size_t *count, QuantityEntry *const *defaults, size_t n_defaults,
                        struct arena *arena)
{
    QuantityEntry **merged = arena_array(arena, QuantityEntry *, *count + n_defaults);
    cleanup(map_free) struct map own = { 0 };
    for (size_t i = 0; i < *count; i++) {
        merged[i] = (*entries)[i];
        name_index_add(&own, &merged[i]->key);
    }
    for (size_t i = 0; i < n_defaults; i++)
        if (!name_index_find(&own, defaults[i]->key))
            merged[(*count)++] = defaults[i];
    *entries = merged;
}

static void apply_to_container(Container *container, bool host_network, struct arena *arena)
{
    ResourceRequirements *resources = container->resources;
    if (resources && resources->n_limits > 0)
        quantities_fill_in(&resources->requests, &resources->n_requests, resources->limits, resources->n_limits, arena);
    for (size_t i = 0; host_network && i < container->n_ports; i++) {
        ContainerPort *port = container->ports[i];
        port->host_port = port->host_port ? port->host_port : port->container_port;
        port->has_host_port = true;
    }
}

void pod_spec_apply_defaults(PodSpec *spec, struct arena *arena)
{
    for (size_t i = 0; i < spec->n_containers; i++)
        apply_to_container(spec->containers[i], spec->host_network, arena);
    for (size_t i = 0; i < spec->n_init_containers; i++)
        apply_to_container(spec->init_containers[i], spec->host_network, arena);
}

void pod_spec_tolerate(PodSpec *spec, const char *key, const char *value, const char *effect, struct arena *arena)
{
    Toleration *toleration = message_create(&toleration__descriptor, arena);
    toleration->key = (char *)key;
    toleration->operator_ = value ? "Equal" : "Exists";
    toleration->value = (char *)value;
    toleration->effect = (char *)effect;
    message_append(spec, tolerations, toleration, arena);
}

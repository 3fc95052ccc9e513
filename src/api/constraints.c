#include "api/constraints.h"

#include "api/extended_claim.h"
#include "api/node_features.h"
#include "api/queue.h"
#include "api/unsupported.h"
#include "base/text.h"
#include "base/vec.h"

typedef VEC(ContainerPort *) port_list;

static const char *image_with_tag(const char *image, struct arena *arena)
{
    const char *colon = strrchr(image, ':'), *slash = strrchr(image, '/');
    cleanup_free char *tagged = xasprintf("%s%s", image, colon && (!slash || colon > slash) ? "" : ":latest");
    return arena_atom(arena, tagged);
}

static const char **sorted_images(char *const *names, size_t count, struct arena *arena)
{
    const char **images = arena_array(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        images[i] = image_with_tag(names[i], arena);
    qsort(images, count, sizeof(*images), string_compare_indirect);
    return images;
}

static struct host_port port_from_message(const ContainerPort *port, struct arena *arena)
{
    return (struct host_port){
        .address = string_equals(port->host_ip, "0.0.0.0") ? NULL : arena_atom_nonempty(arena, port->host_ip),
        .protocol = arena_atom(arena, string_or(port->protocol, "TCP")),
        .number = port->host_port,
    };
}

static int compare_ports(const void *first, const void *second)
{
    const struct host_port *a = first, *b = second;
    return a->number != b->number ? a->number - b->number : atom_compare_addresses(&a->protocol, &b->protocol);
}

static int compare_ports_and_addresses(const void *first, const void *second)
{
    const struct host_port *a = first, *b = second;
    int order = compare_ports(a, b);
    return order != 0 ? order : atom_compare_addresses(&a->address, &b->address);
}

static void build_constraints(void *value, const void *source)
{
    struct constraints *constraints = value;
    const ConstraintsShape *shape = source;
    struct arena *arena = &constraints->arena;
    constraints->tolerations = tolerations_from_messages(shape->tolerations, shape->n_tolerations, arena);

    constraints->n_ports = shape->n_host_ports;
    constraints->ports = arena_array(arena, struct host_port, shape->n_host_ports);
    for (size_t i = 0; i < shape->n_host_ports; i++)
        constraints->ports[i] = port_from_message(shape->host_ports[i], arena);
    constraints->sorted_ports = arena_copy(arena, constraints->ports, shape->n_host_ports * sizeof(struct host_port));
    qsort(constraints->sorted_ports, shape->n_host_ports, sizeof(struct host_port), compare_ports_and_addresses);

    constraints->n_images = shape->n_images;
    constraints->images = sorted_images(shape->images, shape->n_images, arena);
    constraints->n_volume_images = shape->n_volume_images;
    constraints->volume_images = sorted_images(shape->volume_images, shape->n_volume_images, arena);
    constraints->node_features = (unsigned)shape->node_features;

    constraints->n_gates = shape->n_gates;
    constraints->gates = arena_array(arena, const char *, shape->n_gates);
    for (size_t i = 0; i < shape->n_gates; i++)
        constraints->gates[i] = arena_atom(arena, shape->gates[i]->name);

    pod_terms_from_messages(shape->affinity, shape->anti_affinity, shape->namespace_, constraints->terms, arena);
    constraints->spread =
        (struct spread_constraints){ arena_array(arena, struct spread_constraint, shape->n_spread), shape->n_spread };
    for (size_t i = 0; i < shape->n_spread; i++)
        constraints->spread.items[i] = spread_constraint_from_message(shape->spread[i], arena);
    constraints->extended_requests = shape->extended_requests ? message_copy(shape->extended_requests, arena) : NULL;
    constraints->queue = arena_atom(arena, shape->queue);
    constraints->needs_queue = shape->needs_queue;
    constraints->is_unpreemptable = shape->is_unpreemptable;
    constraints->membership = membership_from_shape(shape->membership, arena);
    constraints->stray_gang_term = arena_atom(arena, shape->stray_gang_term);
    constraints->unsupported = arena_atom(arena, shape->unsupported);
    constraints->alternative = arena_atom(arena, shape->alternative);
}

static void destroy_constraints(const void *value)
{
    arena_free(&((struct constraints *)value)->arena);
}

static void add_container(ConstraintsShape *shape, port_list *ports, const Container *container, bool keeps_running)
{
    shape->images[shape->n_images++] = (char *)string_or(container->image, "");
    for (size_t i = 0; keeps_running && i < container->n_ports; i++)
        if (container->ports[i]->host_port > 0)
            vec_push(ports, container->ports[i]);
}

const struct constraints *constraints_from_pod(const ObjectMeta *meta, const PodSpec *spec, const char *ns,
                                               const char *exceeded_limit, struct arena *scratch)
{
    static struct pool pool = { .build = build_constraints,
                                .destroy = destroy_constraints,
                                .value_size = sizeof(struct constraints) };
    ConstraintsShape shape = CONSTRAINTS_SHAPE__INIT;
    port_list ports = { 0 };
    shape.images = arena_array(scratch, char *, spec->n_init_containers + spec->n_containers);
    for (size_t i = 0; i < spec->n_init_containers; i++)
        add_container(&shape, &ports, spec->init_containers[i],
                      string_equals(spec->init_containers[i]->restart_policy, "Always"));
    for (size_t i = 0; i < spec->n_containers; i++)
        add_container(&shape, &ports, spec->containers[i], true);
    shape.volume_images = arena_array(scratch, char *, spec->n_volumes);
    for (size_t i = 0; i < spec->n_volumes; i++) {
        const ImageSource *image = OR_EMPTY(spec->volumes[i]->inline_source)->image;
        if (image && !string_is_empty(image->reference))
            shape.volume_images[shape.n_volume_images++] = image->reference;
    }
    shape.node_features = (int32_t)node_features_needed(spec);
    shape.has_node_features = shape.node_features != 0;
    shape.host_ports = ports.items;
    shape.n_host_ports = ports.count;
    shape.tolerations = spec->tolerations;
    shape.n_tolerations = spec->n_tolerations;
    shape.gates = spec->scheduling_gates;
    shape.n_gates = spec->n_scheduling_gates;
    shape.spread = spec->topology_spread_constraints;
    shape.n_spread = spec->n_topology_spread_constraints;
    shape.affinity = OR_EMPTY(spec->affinity)->pod_affinity;
    shape.anti_affinity = OR_EMPTY(spec->affinity)->pod_anti_affinity;
    shape.namespace_ = shape.affinity || shape.anti_affinity ? (char *)ns : NULL;
    shape.extended_requests = extended_requests_shape(spec, scratch);
    queue_shape_from_pod(meta, spec, &shape);
    shape.membership = membership_shape(meta, spec, scratch);
    shape.stray_gang_term = shape.membership ? NULL : (char *)find_gang_term(meta);
    shape.unsupported = (char *)exceeded_limit;
    if (!exceeded_limit)
        unsupported_shape_from_pod(meta, spec, &shape, scratch);
    const struct constraints *constraints = message_intern(&pool, &shape.base, scratch);
    vec_free(&ports);
    return constraints;
}

bool constraints_use_port(const struct constraints *constraints, const struct host_port *port)
{
    const struct host_port *ports = constraints->sorted_ports;
    struct host_port everywhere = { .protocol = port->protocol, .number = port->number };
    size_t count = constraints->n_ports;
    if (!port->address)
        return bsearch(port, ports, count, sizeof(*port), compare_ports) != NULL;
    return bsearch(port, ports, count, sizeof(*port), compare_ports_and_addresses) ||
           bsearch(&everywhere, ports, count, sizeof(*port), compare_ports_and_addresses);
}

bool constraints_share_a_port(const struct constraints *a, const struct constraints *b)
{
    const struct constraints *fewer = a->n_ports < b->n_ports ? a : b, *more = fewer == a ? b : a;
    for (size_t i = 0; i < fewer->n_ports; i++)
        if (constraints_use_port(more, &fewer->ports[i]))
            return true;
    return false;
}

/* NodePorts: two pods cannot have the same host port. */
#include "framework/cycle.h"

static void free_map(const void *map)
{
    map_free((struct map *)map);
}

/* The state is the set of constraints that are known to share no port with the pod's. Replicas have the same ones. */
static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    if (cycle->pod->constraints->n_ports == 0)
        return SKIP;
    self->state = arena_new(cycle->scratch, struct map);
    arena_defer(cycle->scratch, free_map, self->state);
    return OK;
}

static struct verdict filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    const struct constraints *own = cycle->pod->constraints;
    vec_for_each (user, &node->port_users) {
        const struct constraints *other = (*user)->pod->constraints;
        size_t n_searches = own->n_ports < other->n_ports ? own->n_ports : other->n_ports;
        if (n_searches > 1 && map_get(self->state, map_key(other)))
            continue;
        cycle->cache->work += 2 * (int64_t)n_searches;
        if (constraints_share_a_port(own, other))
            return UNSCHEDULABLE("node(s) didn't have free ports for the requested pod ports");
        if (n_searches > 1)
            map_put(self->state, map_key(other), (void *)other);
    }
    return OK;
}

static void describe(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    const struct constraints *own = cycle->pod->constraints;
    for (const struct host_port *port = own->ports; port < own->ports + own->n_ports && !obstacles_are_full(obstacles);
         port++) {
        vec_for_each (user, &node->port_users) {
            if (!constraints_use_port((*user)->pod->constraints, port))
                continue;
            const char *cause = arena_printf(obstacles->arena, "host port %d/%s in use", port->number, port->protocol);
            obstacles_add(obstacles, cause, "%s by " POD_NAME_FORMAT, cause, POD_NAME((*user)->pod))->remedy =
                (struct remedy){ REMEDY_DROP_PORT, .amount = port->number };
            break;
        }
    }
}

static bool queueing_hint(UNUSED struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    return change->what == CHANGE_NODE_ADDED ||
           constraints_share_a_port(pod->constraints, change->pod_before->constraints);
}

static bool minds_pod(UNUSED struct plugin_run *self, struct cycle *cycle, const struct pod *reserved)
{
    return constraints_share_a_port(cycle->pod->constraints, reserved->constraints);
}

const struct plugin node_ports_plugin = {
    .name = "NodePorts",
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_pod,
    .describe = describe,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_POD_REMOVED,
    .queueing_hint = queueing_hint,
};

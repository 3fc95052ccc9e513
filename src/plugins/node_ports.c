/* NodePorts: two pods cannot have the same host port. */
#include "framework/cycle.h"

static struct verdict pre_filter(UNUSED struct plugin_run *self, struct cycle *cycle)
{
    return cycle->pod->constraints->n_ports > 0 ? OK : SKIP;
}

static struct verdict filter(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node)
{
    vec_for_each (user, &node->port_users)
        if (constraints_share_a_port(cycle->pod->constraints, (*user)->pod->constraints))
            return UNSCHEDULABLE("node(s) didn't have free ports for the requested pod ports");
    return OK;
}

static void describe(UNUSED struct plugin_run *self, struct cycle *cycle, const struct node_info *node,
                     struct obstacles *obstacles)
{
    const struct constraints *own = cycle->pod->constraints;
    for (const struct host_port *port = own->ports; port < own->ports + own->n_ports; port++) {
        const struct constraints just_this = { .ports = (struct host_port *)port, .n_ports = 1 };
        vec_for_each (user, &node->port_users) {
            if (!constraints_share_a_port(&just_this, (*user)->pod->constraints))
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

const struct plugin node_ports_plugin = {
    .name = "NodePorts",
    .pre_filter = pre_filter,
    .filter = filter,
    .describe = describe,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_POD_REMOVED,
    .queueing_hint = queueing_hint,
};

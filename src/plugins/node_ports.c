/* NodePorts: two pods cannot have the same host port. */
#include "framework/cycle.h"

static struct verdict pre_filter(UNUSED struct plugin_run *self, struct cycle *cycle)
{
    return cycle->pod->constraints->n_ports > 0 ? OK : SKIP;
}

static struct verdict filter(UNUSED struct plugin_run *self, struct cycle *cycle, const struct host *host)
{
    vec_for_each (user, &host->port_users)
        if (constraints_share_a_port(cycle->pod->constraints, (*user)->pod->constraints))
            return UNSCHEDULABLE("node(s) didn't have free ports for the requested pod ports");
    return OK;
}

static bool could_help(UNUSED struct plugin_run *self, const struct pod *pod, const struct change *change)
{
    return change->what == CHANGE_NODE_ADDED ||
           constraints_share_a_port(pod->constraints, change->pod_before->constraints);
}

const struct plugin node_ports_plugin = {
    .name = "NodePorts",
    .pre_filter = pre_filter,
    .filter = filter,
    .wakes_on = CHANGE_NODE_ADDED | CHANGE_POD_REMOVED,
    .could_help = could_help,
};

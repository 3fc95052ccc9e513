/* NetworkOverhead: scheduler-plugins' filter keeps the pods of an AppGroup within a network cost of each other. Berth
 * does not read those costs, so in a profile that asks for the filter such pods wait, and are told why. */
#include "cache/signature.h"
#include "framework/cycle.h"

/* The args say where the costs are, so any will do. */
static const void *configure(UNUSED const struct value *args, struct arena *arena, UNUSED struct error *err)
{
    return arena_atom(arena, LABEL_APP_GROUP);
}

static struct verdict pre_filter(struct plugin_run *self, struct cycle *cycle)
{
    const char *label = self->args;
    return string_is_empty(labels_get(cycle->pod->meta.labels, label)) ? SKIP : OK;
}

static struct verdict filter(UNUSED struct plugin_run *self, UNUSED struct cycle *cycle,
                             UNUSED const struct node_info *node)
{
    return UNRESOLVABLE("node(s) cannot be checked for the network costs of the pod's AppGroup, which Berth does not "
                        "support (remove the label " LABEL_APP_GROUP ", or NetworkOverhead from the profile)");
}

const struct plugin network_overhead_plugin = {
    .name = "NetworkOverhead",
    .configure = configure,
    .pre_filter = pre_filter,
    .filter = filter,
    .minds_pod = minds_no_pod,
};

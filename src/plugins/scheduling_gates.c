/* SchedulingGates: keeps a pod out of the queue until its last gate is removed. The API server writes its condition. */
#include "framework/cycle.h"

static struct verdict pre_enqueue(UNUSED struct plugin_run *self, const struct pod *pod)
{
    return pod->constraints->n_gates > 0 ? UNRESOLVABLE("waiting for scheduling gates") : OK;
}

const struct plugin scheduling_gates_plugin = {
    .name = "SchedulingGates",
    .pre_enqueue = pre_enqueue,
};

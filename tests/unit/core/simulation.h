/* simulation.h: the core under late watches, reordered replies and failed writes. No Binding may overfill a node by the
 * server's own records. */
#pragma once
#include "core/world.h"

/* A Binding whose request failed, and which the server may yet carry out. */
struct straggler {
    struct action *binding;
    int64_t lands_at;
};

struct simulation {
    struct rig *rig;
    struct world world;
    uint64_t seed;
    VEC(struct straggler) stragglers;
    unsigned n_bindings;
    void (*change)(struct world *world);
};

/* One random thing happens. */
void simulation_step(struct simulation *simulation);
/* Every Binding that could still land does, and the scheduler is shown the pods as they are. */
void simulation_end_faults(struct simulation *simulation);
void assert_no_pod_is_lost(const struct rig *rig);

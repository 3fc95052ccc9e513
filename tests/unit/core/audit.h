/* audit.h: what must hold of gangs and quotas, by plain recomputation. */
#pragma once
#include "core/census.h"

/* How often each check had something to look at. */
struct audit {
    unsigned n_starts, n_gang_evictions, n_reclaims, n_holds, n_packings;
};

/* From now on, every attempt's Bindings and evictions are checked. */
void audit_attach(struct rig *rig, struct audit *audit);
void assert_gangs_and_quotas_equal_a_recount(struct rig *rig);

/* These are for a scheduler that has nothing left to do, with no pod terminating. */
void assert_every_pod_is_answered(struct rig *rig);
void assert_only_whole_overdue_gangs_hold_room(struct rig *rig, int64_t hold_after);
/* Tries every packing, so the pods must ask for nothing but resources. */
void assert_nothing_that_waits_could_be_packed(struct rig *rig);

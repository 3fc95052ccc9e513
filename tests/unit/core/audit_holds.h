/* audit_holds.h: what must hold of backfill and of idle room, by plain recomputation. */
#pragma once
#include "core/census.h"

struct hold_audit {
    unsigned n_known_starts, n_backfilled, n_idle; /* How often each check had something to look at. */
    int64_t max_idle;                              /* As the scheduler is configured. */
    int64_t last_exit;                             /* The steady time at which a pod may last have left. */
    struct map idle;                               /* By hold. The values live in the rig's arena. */
};

/* The wall time by which a placed pod has gone, or NEVER. */
int64_t head_latest_end(const struct head *head);
/* At each hold's latest start, its pods fit beside all that may still be running. */
void assert_no_pod_delays_a_holder(struct rig *rig, struct hold_audit *audit);
/* Call it at intervals of `slack` at most. */
void assert_no_hold_idles_beyond_its_bound(struct rig *rig, struct hold_audit *audit, int64_t slack);

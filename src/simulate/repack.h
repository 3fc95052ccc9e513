/* repack.h: scheduling the running pods afresh, without leaving any of them pending for it. */
#pragma once
#include "simulate/outcome.h"

/* Like outcome_simulate(). The snapshot is left as it is, and must not be sealed. */
void repack_simulate(struct outcome *outcome, const struct scenario *scenario, const struct config *config);
/* For a replay, where a pod that finds no room only waits for it: makes all the movable pods pending. */
void repack_displace_all(struct scenario *scenario);

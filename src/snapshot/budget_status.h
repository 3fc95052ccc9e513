/* budget_status.h: what the disruption controller would write into the status of a PodDisruptionBudget. */
#pragma once
#include "snapshot/manifests.h"

/* For the budgets that have no status, and those whose pods the manifests add to or delete. Call it once the pods are
 * made. */
void manifests_update_budgets(struct manifests *manifests);
/* A cache of the snapshot's budgets alone, for cache_find_selecting(). The caller owns it. */
struct cache *snapshot_index_budgets(const struct snapshot *snapshot);

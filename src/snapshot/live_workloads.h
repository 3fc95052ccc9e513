/* live_workloads.h: what a cluster holds that bears on applying the manifests, and that no scheduler reads. */
#pragma once
#include "snapshot/live.h"
#include "snapshot/manifests.h"

/* Gets the ResourceQuotas and autoscalers of the manifests' namespaces, and the stored versions of their workloads.
 * What the server refuses gives a warning. */
int live_read_workloads(struct live *live, struct manifests *manifests, struct error *err);
/* Gets the ResourceQuotas of all namespaces. */
int live_read_resource_quotas(struct live *live, struct manifests *manifests, struct error *err);

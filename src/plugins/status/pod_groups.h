/* pod_groups.h: what the files of PodGroupStatus share. */
#pragma once
#include "plugins/status/reporter.h"

struct pod_group_reporters {
    struct reporter *phases;     /* For scheduler-plugins' PodGroups, */
    struct reporter *conditions; /* for Kubernetes' own, */
    struct reporter *volcano;    /* and for Volcano's. */
    /* By name_key(): groups that were preempted whole and do not show it yet. Their pods may be gone before they do. */
    struct map disrupted;
};

/* ---- pod_group_conditions.c */

extern const struct status_source conditions_source;
void conditions_observe(struct plugin_run *self, const struct change *change);

/* ---- volcano_group_status.c */

extern const struct status_source volcano_groups_source;
void volcano_groups_observe(struct reporter *reporter, const struct change *change);

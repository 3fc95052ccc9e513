/* preemption.h: what the files of DefaultPreemption share. */
#pragma once
#include "planner/candidates.h"

struct preemption_shared {
    struct evictions evictions;
    /* By signature: the pods that no eviction could help, while the cache stays at that version. */
    struct map hopeless;
    struct arena hopeless_arena;
    uint64_t hopeless_version;
};

/* ---- eligibility.c */

/* The allow_evictions hook. */
void allow_evictions(struct plugin_run *self, struct cycle *cycle, struct victim_policy *policy);

/* ---- single_node.c */

/* As kube-scheduler does it, for a pod that no quota governs. `list` is kept from one turn to the next. */
struct verdict preempt_on_one_node(struct plugin_run *self, struct cycle *cycle, struct candidate_list *list);
/* Whether room is still being made on the nominated node. If so, the pod is tried again when a victim falls overdue. */
bool awaits_victims(struct plugin_run *self, struct cycle *cycle);
bool is_awaited_by(const struct plugin_run *self, const struct pod *pod, const struct pod *nominee);
void forget_hopeless(struct preemption_shared *preemption);

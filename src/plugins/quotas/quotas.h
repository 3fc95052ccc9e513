/* quotas.h: what ElasticQuotas allow. Gangs and preemption ask too. */
#pragma once
#include "framework/cycle.h"

/* Autoscalers must not add nodes for a pod that its quota holds. */
#define REASON_OVER_QUOTA "QuotaExceeded"

/* What some pods of one namespace request together. */
struct demand {
    struct cache *cache;
    const struct quota *quota;
    const struct pod_info *asker; /* One of them. Nominations of its priority and above count as usage. */
    struct usage_line *lines;
    size_t n_lines;
    bool is_of_gang; /* They stand for the asker's whole gang, whose nominations would count twice. */
    bool is_charged; /* A trial has placed them, so the quota counts them already. */
};

struct shortage {
    const char *resource; /* NULL if there is none. */
    bool is_over_ceiling; /* Otherwise all quotas together are over the sum of their guarantees. */
};

/* ---- capacity_scheduling.c */

/* CapacityScheduling's run; NULL if it is off for the cycle, or no quota exists. */
struct plugin_run *quotas_in_force(struct cycle *cycle);

/* ---- demand.c */

/* For a pod whose namespace has a quota. */
struct demand demand_of(struct cache *cache, const struct pod_info *entry, struct arena *arena);
void demand_add(struct demand *demand, const struct pod *pod, struct arena *arena);
struct shortage demand_shortage(const struct demand *demand);
/* What the nominees of its own namespace will take first. */
__int128 demand_promised_at_home(const struct demand *demand, const char *resource);
/* `who` is "Pod ns/name" or the like. */
const char *shortage_describe(const struct demand *demand, struct shortage shortage, const char *who,
                              struct arena *arena);
/* Whether its namespace would stay within its `min`, and so may take back what others have borrowed. */
bool demand_is_guaranteed(const struct demand *demand);

/* Whether the namespace uses more than its `min` of any resource, or of one that `pod` requests. */
bool quota_is_borrowing(const struct quota *quota, const struct pod *pod);
/* Whether any pod could be evicted for the demand. */
bool demand_has_victims(const struct demand *demand);

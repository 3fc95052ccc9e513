/* quotas.h: what the placed pods of each namespace with an ElasticQuota request, whatever their scheduler.
 * Trials keep it in step. */
#pragma once
#include "api/quota.h"
#include "cache/info.h"

struct cache;

struct usage_line {
    const char *resource;                              /* An atom. */
    __int128 used __attribute__((aligned(8), packed)); /* As arenas align. */
};

struct quota {
    const struct elastic_quota *object; /* The oldest, if the namespace has several. */
    VEC(struct usage_line) lines;       /* Some may be zero. */
    struct map pods;                    /* struct pod_info */
    int32_t lowest_priority;            /* Read it through quota_holds_lower_priority(). */
    bool knows_lowest_priority;
};

/* NULL if the namespace, an atom, has no quota. */
const struct quota *cache_find_quota(const struct cache *cache, const char *ns);
__int128 quota_used(const struct quota *quota, const char *resource);
/* What all quotas together are guaranteed and do not use; it may be negative. */
__int128 cache_idle_guarantees(const struct cache *cache, const char *resource);
bool quota_holds_lower_priority(const struct cache *cache, const struct quota *quota, int32_t priority);

/* ledgers.h: what the placed pods of each namespace with an ElasticQuota request, whatever their scheduler.
 * Trials keep it in step. */
#pragma once
#include "api/quota.h"
#include "cache/host.h"

struct cache;

struct ledger_line {
    const char *resource;                              /* An atom. */
    __int128 used __attribute__((aligned(8), packed)); /* As arenas align. */
};

struct ledger {
    const struct elastic_quota *quota; /* The oldest, if the namespace has several. */
    VEC(struct ledger_line) lines;     /* Some may be zero. */
    struct map pods;                   /* struct pod_entry */
    int32_t lowest_priority;           /* Read it through ledger_holds_lower_priority(). */
    bool knows_lowest_priority;
};

/* NULL if the namespace, an atom, has no quota. */
const struct ledger *cache_find_ledger(const struct cache *cache, const char *ns);
__int128 ledger_used(const struct ledger *ledger, const char *resource);
/* What all quotas together are guaranteed and do not use; it may be negative. */
__int128 cache_idle_guarantees(const struct cache *cache, const char *resource);
bool ledger_holds_lower_priority(const struct cache *cache, const struct ledger *ledger, int32_t priority);

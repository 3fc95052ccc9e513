/* quotas.h: the tree of quotas, and what the placed pods under each request, whatever their scheduler. Trials keep it
 * in step, up to the root. */
#pragma once
#include "api/quota.h"
#include "base/map.h"
#include "cache/info.h"

struct cache;

/* A sum of amounts, aligned as arenas align. */
typedef __int128 amount_sum __attribute__((aligned(8)));

struct usage {
    const char *resource; /* An atom. */
    amount_sum min, used;
    amount_sum leaving; /* The part of `used` that terminating pods have. */
};

/* An ElasticQuota is a leaf. The root is guaranteed what all the leaves are, and allows no more. */
struct quota {
    struct quota *parent;
    VEC(struct quota *) children;
    const struct elastic_quota *object; /* The oldest of its namespace; NULL at the root. */
    struct map usage;                   /* By resource; only where either sum is above zero. */
    uint32_t n_borrowed;                /* Resources of which it uses more than its min. */
    uint32_t n_borrowers;               /* Children that have any. */
    int32_t lowest_priority;            /* Read it through quota_holds_lower_priority(). */
    bool knows_lowest_priority;
};

/* NULL if the namespace, an atom, has no quota. */
const struct quota *cache_find_quota(const struct cache *cache, const char *ns);
amount_sum quota_used(const struct quota *quota, const char *resource);
/* What it is guaranteed and does not use; negative if it borrows. */
amount_sum quota_idle(const struct quota *quota, const char *resource);
/* The same once its terminating pods have gone. */
amount_sum quota_soon_idle(const struct quota *quota, const char *resource);
bool quota_has_borrowing_sibling(const struct quota *quota);
/* Whether it uses more than its min of a resource that the pod requests. */
bool quota_borrows_for(const struct quota *quota, const struct pod *pod);
bool quota_holds_lower_priority(struct cache *cache, const struct quota *quota, int32_t priority);
/* By resource, adds what its placed pods of lower priority request, terminating ones aside, to `sums`: amount_sum. */
void quota_sum_lower_priority(struct cache *cache, const struct quota *quota, int32_t priority, const struct map *sums);
/* For a terminating pod that its node has failed to release. It still takes up room there. */
void cache_set_overdue(struct cache *cache, struct pod_info *entry);

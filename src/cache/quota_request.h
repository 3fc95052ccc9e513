/* quota_request.h: whether a quota admits some pods: the arithmetic of guarantees, ceilings and borrowing. */
#pragma once
#include "cache/cache.h"

/* A guarantee of one resource holds while its namespace borrows only resources of a lower rank. Without an order, two
 * namespaces that each borrow what the other is guaranteed would evict each other for ever. */
enum resource_rank {
    RANK_OTHER,
    RANK_MEMORY,
    RANK_CPU,
    RANK_EXTENDED,
    RANK_NONE
};

enum resource_rank resource_rank(const char *resource);

struct requested {
    const char *resource;
    enum resource_rank rank;
    amount_sum amount;
    amount_sum of_pods; /* The rest of the amount is for the minResources of their gang. */
    /* By the reservations that block the claimant. The second may be NULL. It is by the steps from the claimant's quota
     * up to the first that counts them. */
    amount_sum reserved_at_home, *reserved_elsewhere;
    amount_sum *reclaimed_elsewhere; /* The part of that which other quotas have won back within their guarantees. */
};

/* What some pods of one quota request together. It is good until the cache changes, trials aside. */
struct quota_request {
    const struct quota *quota;
    const struct quota *second_quota; /* See cache_second_quota(). */
    struct claimant claimant;         /* One of the pods. */
    struct requested *items;
    size_t count;
    bool is_charged; /* A trial has placed the pods, so the quota counts them already. */
};

struct shortage {
    const char *resource; /* NULL if there is none. */
    enum {
        OVER_SUM_OF_MINS,
        OVER_MAX,
        OVER_GUARANTEES, /* It would take what is kept for other Queues. */
        OVER_MIN,        /* Only a plan minds these two: one that reclaims, */
        OVER_FREE_ROOM   /* and one for a gang with minResources. */
    } limit;
    const struct quota *quota; /* Whose limit it is; NULL for OVER_FREE_ROOM. */
};

/* How far a request stays within its quota's min, once the terminating pods have gone. */
struct guarantee {
    enum resource_rank from; /* In all that it requests of this rank and above. RANK_NONE if not in the highest. */
    bool needs_home_victims; /* And only if lesser pods of its own namespace go. */
};

/* Of each resource, the least that any `need` of the pods request, or `at_least` if that is more. The claimant must
 * have a quota. */
struct quota_request quota_request_for(struct cache *cache, struct claimant claimant, const struct pod *const *pods,
                                       size_t n_pods, size_t need, struct amounts at_least, struct arena *arena);
/* For the claimant's own pod. */
struct quota_request quota_request_of(struct cache *cache, struct claimant claimant, struct arena *arena);
/* The same, but whatever is reserved for others. The pod may be placed. */
struct quota_request quota_request_alone(const struct pod_info *entry, struct arena *arena);

struct shortage quota_request_shortage(const struct quota_request *request);
/* How much more the limits of the quotas above it allow. */
amount_sum quota_headroom_above(const struct quota *quota, const char *resource);
/* The first resource of that rank or above in which it would pass its min. */
struct shortage quota_request_excess(const struct quota_request *request, enum resource_rank from);
/* What is guaranteed may be taken back from those that have borrowed it. */
struct guarantee quota_request_guarantee(struct cache *cache, const struct quota_request *request);
/* The same without victims at home, which is quicker. */
enum resource_rank quota_request_guaranteed_from(const struct quota_request *request);
/* False if no pod could be evicted for it. */
bool quota_request_may_have_victims(struct cache *cache, const struct quota_request *request);
/* `who` is "Pod ns/name" or the like. */
const char *shortage_describe(const struct quota_request *request, struct shortage shortage, const char *who,
                              struct arena *arena);

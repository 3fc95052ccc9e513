/* quota_request.h: whether a quota admits some pods: the arithmetic of guarantees, ceilings and borrowing. */
#pragma once
#include "cache/cache.h"

struct requested {
    const char *resource;
    amount_sum amount;
    amount_sum reserved_at_home, reserved_elsewhere; /* By the reservations that block the claimant. */
};

/* What some pods of one quota request together. It is good until the cache changes, trials aside. */
struct quota_request {
    const struct quota *quota;
    struct claimant claimant; /* One of the pods. */
    struct requested *items;
    size_t count;
    bool is_charged; /* A trial has placed the pods, so the quota counts them already. */
};

struct shortage {
    const char *resource; /* NULL if there is none. */
    bool is_over_ceiling; /* Otherwise all quotas together are over the sum of their guarantees. */
};

/* Of each resource, the least that any `need` of the pods request. The claimant must have a quota. */
struct quota_request quota_request_for(struct cache *cache, struct claimant claimant, const struct pod *const *pods,
                                       size_t n_pods, size_t need, struct arena *arena);
/* For the claimant's own pod. */
struct quota_request quota_request_of(struct cache *cache, struct claimant claimant, struct arena *arena);

struct shortage quota_request_shortage(const struct quota_request *request);
/* Whether its quota would stay within its min, and so may take back what others have borrowed. */
bool quota_request_is_guaranteed(const struct quota_request *request);
/* Whether any pod could be evicted for it. */
bool quota_request_has_victims(struct cache *cache, const struct quota_request *request);
/* `who` is "Pod ns/name" or the like. */
const char *shortage_describe(const struct quota *quota, struct shortage shortage, const char *who,
                              struct arena *arena);

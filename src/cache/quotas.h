/* quotas.h: the trees of quotas, and what the placed pods under each request, whatever their scheduler. Trials keep it
 * in step, up to the root. ElasticQuotas are the leaves of one tree, and Queues make up another. */
#pragma once
#include "api/queue.h"
#include "api/quota.h"
#include "base/map.h"
#include "cache/info.h"

struct cache;

/* A sum of amounts, aligned as arenas align. */
typedef __int128 amount_sum __attribute__((aligned(8)));

struct usage {
    const char *resource; /* An atom. */
    amount_sum min;       /* What it may take back from others: an ElasticQuota's min, or a Queue's share. */
    amount_sum used;
    amount_sum leaving; /* The part of `used` that terminating pods have. */
    amount_sum demand;  /* Of a Queue's other pods, placed or waiting. */
    amount_sum held;    /* By its jobs that hold room. It counts towards whose turn it is, and towards no limit. */
};

enum {
    DEEPEST_QUEUE = 16
};

/* The root of the ElasticQuotas has the sum of their mins, and allows no more. That of the Queues has the cluster. */
struct quota {
    struct quota *parent;
    VEC(struct quota *) children;
    const char *name;                   /* An atom: the namespace, or the Queue's. NULL at the root of ElasticQuotas. */
    const struct elastic_quota *object; /* The oldest of its namespace, or NULL. */
    const struct volcano_queue *queue;  /* NULL also for a Queue that is only named. */
    bool is_queue;
    bool is_misplaced;       /* Its parent would make a cycle, or the tree too deep. */
    bool has_guarantees;     /* It or a Queue below it. */
    struct map pods;         /* A Queue's own struct pod_info, placed or not. */
    struct map usage;        /* By resource; only where any sum is above zero. */
    uint32_t n_borrowed;     /* Resources of which it uses more than its min. */
    uint32_t n_borrowers;    /* Quotas below it that have any. */
    uint32_t n_reclaimed;    /* Its pods that have been evicted for what it borrowed. */
    int32_t lowest_priority; /* Read it through quota_holds_lower_priority(). */
    bool knows_lowest_priority, knows_share_used;
    double share_used; /* For fair_share.c. */
    struct {
        double wanted, least, given;
    } division; /* For fair_share.c, of one resource at a time. */
};

/* Declares `each` for the quota and all above it. */
#define for_each_upwards(each, start) for (__typeof__(*(start)) *each = (start); each; each = each->parent)

/* NULL if the namespace, an atom, has no quota. */
const struct quota *cache_find_quota(const struct cache *cache, const char *ns);
/* NULL unless that Queue exists, or something names it. `name` is an atom. */
const struct quota *cache_find_queue(const struct cache *cache, const char *name);
/* NULL while there is no Queue. */
const struct quota *cache_root_queue(const struct cache *cache);
/* The quota that the pod counts against, or would; NULL if there is none. It need not be in the cache. */
const struct quota *cache_quota_of(const struct cache *cache, const struct pod *pod);
/* For a pod in a Queue: the ElasticQuota that counts it too, or NULL. */
const struct quota *cache_second_quota(const struct cache *cache, const struct pod_info *entry);
/* Whether the pod must wait while its Queue does not exist. */
bool pod_needs_its_queue(const struct pod *pod);
/* Why no pod can be placed in it, or NULL. One that does not exist is a problem only if `must_exist`. */
const char *queue_problem(const struct quota *queue, bool must_exist, struct arena *arena);

/* For qsort(), of pointers to quotas. */
int quota_compare_names(const void *first, const void *second);
const struct quota *quota_root(const struct quota *quota);
/* NULL if they are in different trees. */
const struct quota *quota_common_ancestor(const struct quota *a, const struct quota *b);
/* Whether what the pod requests counts against the quota once it is placed. */
bool quota_counts(const struct cache *cache, const struct quota *quota, const struct pod_info *entry);
/* The most that it and those below it may use; INT64_MAX if it sets no limit. */
amount_sum quota_limit(const struct quota *quota, const char *resource);
/* What is never lent. */
amount_sum quota_guarantee(const struct quota *quota, const char *resource);
/* What the guarantees of the Queues below it keep idle, leaving out the child `except`, which may be NULL. */
amount_sum quota_kept_below(const struct quota *quota, const struct quota *except, const char *resource);
amount_sum quota_min(const struct quota *quota, const char *resource);
amount_sum quota_demand(const struct quota *quota, const char *resource);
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
/* Whether it uses more than its min, and so does each quota above it that is not above `lender` too. */
bool quota_borrows_from(const struct quota *quota, const struct quota *lender, const char *resource);
/* For a terminating pod that its node has failed to release. It still takes up room there. */
void cache_set_overdue(struct cache *cache, struct pod_info *entry);

/* ---- fair_share.c */

/* Divides the cluster among the Queues again, if anything has changed that bears on that. Not during a trial. */
void cache_update_shares(struct cache *cache);
/* For whoever keeps the holds: clears every `held`, and adds to that of a quota and those above it. */
void cache_clear_held(struct cache *cache);
void quota_add_held(const struct quota *quota, const char *resource, amount_sum amount);
/* NULL unless the Queue has an object whose `deserved` names the resource. */
const struct amount *queue_deserved(const struct quota *queue, const char *resource);
/* What it neither uses nor holds of its min. */
amount_sum quota_share_left(const struct quota *quota, const char *resource);
/* Of two in one tree, negative if the first is to be served first; 0 if neither. */
int quota_compare_turns(const struct quota *a, const struct quota *b);

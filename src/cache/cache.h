/* cache.h: the cluster as the scheduler believes it to be: what the API server reported, plus our own placements
 * that it has not confirmed yet. No I/O. The fields are for reading; what a function returns is borrowed until the
 * cache next changes. Functions that are given an object take their own reference. */
#pragma once
#include "api/selecting.h"
#include "cache/change.h"
#include "cache/columns.h"
#include "cache/counts.h"
#include "cache/draw.h"
#include "cache/gang_runs.h"
#include "cache/gangs.h"
#include "cache/node_index.h"
#include "cache/pod_index.h"
#include "cache/quotas.h"
#include "cache/rankings.h"
#include "cache/reservations.h"
#include "cache/time_limits.h"
#include "cache/topology.h"
#include "cache/work.h"

#define DEFAULT_KUBERNETES_MINOR 34

struct cache {
    /* Nodes have dense slots, below n_slots, which is a multiple of 64. */
    uint32_t n_slots;
    uint32_t n_nodes;
    struct bitset nodes;
    struct bitset nodes_in_use; /* Those with a pod that is neither a DaemonSet's nor static. */
    struct node_info **by_slot; /* By slot. */
    uint64_t *name_hashes;      /* By slot. */
    struct columns columns;
    struct rankings rankings;
    struct name_buckets name_buckets;
    struct node_index index;
    struct derived_topology derived;
    int32_t *lowest_priorities; /* By slot, of its pods; read it through cache_find_lower_priority(). */
    struct bitset stale_priorities;

    struct map nodes_by_name;
    struct map pods;        /* struct pod_info by the hash of its uid */
    struct map terminating; /* The placed pods that are being deleted. */
    size_t n_placed, n_assumed;
    size_t n_by_class; /* Pods whose priority or preemption policy comes from a PriorityClass. */
    struct map objects[KIND_COUNT];
    struct map groups[KIND_COUNT];               /* Sets of objects, by their kind's group_of(). */
    struct map claim_users;                      /* How many placed pods name a claim, by its name_key(). */
    struct selector_index selectors[KIND_COUNT]; /* Of Services and budgets. */
    struct pod_index pod_index;
    struct counters counters;
    struct term_index terms;
    struct map gangs, gang_runs; /* By gang_key(). */
    struct map gangs_by_object;  /* A map of gangs for the gang_key() of each object that some gang names. */
    struct quota root_quota;
    struct map quotas; /* The ElasticQuotas in force, by namespace. */
    struct map queues; /* struct quota, by name. */
    size_t n_misplaced_queues;
    bool are_shares_stale;
    struct map admissions; /* See admissions.h. */
    bool replaces_volcano; /* Queues, and Volcano's PodGroups that have no pods, are ours to report on. */

    struct list reservations; /* Those in effect. */
    struct blocking_reservations blocking;
    uint64_t reservations_version; /* Rises with each change that could alter `blocking`. */
    uint64_t version;              /* Rises with each change, but not in a trial. */

    /* The 36 of 1.36: the Kubernetes whose scheduler is followed where a score, a message or a rule has changed. */
    int kubernetes_minor;

    int64_t now;  /* Wall time. The framework sets it before each decision, and with each pod. */
    int64_t work; /* Spent so far; see work.h. */

    /* Told of each change once it is complete. It must not change the cache. */
    void (*listener)(void *context, const struct change *change);
    void *listener_context;
};

/* The caller owns the result and releases it with cache_destroy(), which accepts NULL. `listener` may be NULL. */
struct cache *cache_create(void (*listener)(void *context, const struct change *change), void *context);
void cache_destroy(struct cache *cache);

/* Also charges the pods that are being resized by that version's rule. */
void cache_set_kubernetes_minor(struct cache *cache, int minor);

static inline bool cache_has_quotas(const struct cache *cache)
{
    return cache->quotas.count + cache->queues.count > 0;
}

/* ---- Nodes. Names are atoms. */

void cache_put_node(struct cache *cache, const struct node *node);
void cache_remove_node(struct cache *cache, const char *name);
/* NULL unless the node exists. */
struct node_info *cache_find_node(const struct cache *cache, const char *name);

/* Finds or makes the record of that name, and keeps it alive until the matching release, which accepts NULL. */
struct node_info *node_info_hold(struct cache *cache, const char *name);
void node_info_release(struct cache *cache, struct node_info *node);

static inline struct node_info *node_info_ref(struct node_info *node)
{
    node->holds++;
    return node;
}

/* Those that are not cordoned, and that `pool` selects unless it is NULL. */
struct bitset cache_usable_nodes(const struct cache *cache, const struct selector *pool, struct arena *arena);

/* Narrow `nodes` to those that match. */
void cache_narrow_to_term(const struct cache *cache, const struct node_term *term, struct bitset nodes,
                          struct arena *scratch);
void cache_narrow_to_rules(const struct cache *cache, const struct node_rules *rules, struct bitset nodes,
                           struct arena *scratch);
/* NULL admits every node. */
void cache_narrow_to_selector(const struct cache *cache, const struct node_selector *selector, struct bitset nodes,
                              struct arena *scratch);
/* NULL admits none. */
void cache_narrow_to_labels(const struct cache *cache, const struct selector *selector, struct bitset nodes,
                            struct arena *scratch);

/* ---- Pods */

/* An assumed pod stays charged while its updates show it unbound. Nominations are left to cache_reserve(). */
struct pod_info *cache_put_pod(struct cache *cache, const struct pod *pod);
void cache_remove_pod(struct cache *cache, struct pod_info *entry);
struct pod_info *cache_find_pod(const struct cache *cache, const char *uid);

/* Charges a pod ahead of its Binding, so that the next cycle cannot spend the same room. A nomination moves
 * there with it, and any other reservation ends. */
void cache_assume(struct cache *cache, struct pod_info *entry, struct node_info *node);
/* Undoes that, unless the API server has shown the pod bound. */
void cache_forget(struct cache *cache, struct pod_info *entry);

/* Whether a placed pod names the claim, other than as an ephemeral volume. */
bool cache_claim_is_used(const struct cache *cache, const char *ns, const char *name);

/* Fills in the priority and preemption policy of a pod whose spec lacks them. True if that changed anything. */
bool cache_resolve_priority(struct cache *cache, const struct pod *pod);
/* Whether the node holds a pod of lower priority; and the set of those that do. */
bool cache_holds_lower_priority(struct cache *cache, const struct node_info *node, int32_t priority);
void cache_find_lower_priority(struct cache *cache, int32_t priority, struct bitset nodes);

/* ---- Other kinds. `ns` and `name` are atoms. */

void cache_put_object(struct cache *cache, const struct object *object);
void cache_remove_object(struct cache *cache, enum kind kind, const char *ns, const char *name);
const void *cache_find_object(const struct cache *cache, enum kind kind, const char *ns, const char *name);
const void *cache_next_object(const struct cache *cache, enum kind kind, uint32_t *cursor);
/* The objects for which their kind's group_of() gives that key; never NULL. */
const struct map *cache_find_group(const struct cache *cache, enum kind kind, uint64_t key);

typedef VEC(const struct selecting_object *) selecting_list;

/* The Services or PodDisruptionBudgets that select the pod. The caller frees the list. */
selecting_list cache_find_selecting(const struct cache *cache, enum kind kind, const struct pod *pod);

/* ---- Lists, which replace what was known of a kind. */

typedef VEC(const struct object *) object_list;

void cache_begin_list(struct cache *cache, enum kind kind);
/* The objects not put since cache_begin_list(). The caller owns the list, and a reference to each. */
object_list cache_unlisted(const struct cache *cache, enum kind kind);

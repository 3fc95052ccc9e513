/* reservations.h: room and quota that are kept for a pod that is not placed yet, and the one rule for who gives way.
 * Assumed pods, assumed volumes and pending allocations are no reservations: they record writes that are under way. */
#pragma once
#include "base/bitset.h"
#include "cache/columns.h"
#include "cache/gangs.h"

struct cache;

enum reservation_reason {
    /* Pods are leaving for it, or its volumes or devices are being prepared. The pod's status shows these two. */
    RESERVED_NOMINATED,
    RESERVED_RECLAIMED, /* Within its quota's guarantee, so any victims may have had a higher priority. */
    /* These are not shown, since autoscalers add no node for a nominated pod. */
    RESERVED_WAITING,     /* It or its gang waits for running pods to finish. */
    RESERVED_REPLACEMENT, /* Its gang has started, and lacks this member. */
    RESERVED_STARTED,     /* Its gang has started, and has yet to make the pods that will use its minResources. */
    RESERVED_STARTED_WITHIN_MIN, /* The same, and its quota guarantees them. */
};

/* What all the reservations of one hold have in common. It is zero in other reservations. */
struct hold_terms {
    uint64_t sequence;    /* Rises with each hold that begins. */
    int32_t priority;     /* Of its weakest member. By their own, two gangs could displace each other in a circle. */
    int64_t latest_start; /* The wall time by which all that it waits for has gone; 0 if that is not known. */
    bool lends;           /* To pods that are sure to have gone by then. */
    bool is_over_share;   /* Its quota has had its share, so it gives way to those that have not. */
};

/* It has no effect while its pod is assumed, and has again if the Binding fails. */
struct reservation {
    enum reservation_reason why;
    struct pod_info *pod;   /* For pods that do not exist yet, a copy of a member. */
    struct node_info *node; /* NULL reserves quota only, */
    bool is_anywhere;       /* or also a part of the free room of all nodes together. */
    bool is_decided;        /* Another scheduler will bind the pod there without looking again. */
    uint32_t order;         /* In its plan. Under spread or affinity, a gang may fit in that order alone. */
    struct hold_terms hold;
    struct link link; /* In cache->reservations. */
};

/* Whoever wants what may be reserved. */
struct claimant {
    const struct pod_info *pod;
    bool is_for_gang;   /* It is planned for with the other waiting members of its gang, */
    bool has_started;   /* of which some are placed already. */
    bool starts_later;  /* It has to wait for pods to leave, so nobody knows when it will end. */
    bool ignores_holds; /* For finding out whether they are what keeps it waiting. */
};

enum contested {
    CONTESTED_ROOM,       /* On the reservation's node, and wherever its pod's rules reach from there. */
    CONTESTED_QUOTA,      /* The claimant has a quota. */
    CONTESTED_RESERVATION /* The claimant has evicted on the same node. A reservation that does not block ends. */
};

bool reservation_blocks(const struct cache *cache, const struct reservation *held, struct claimant claimant,
                        enum contested what);

/* Replaces the pod's reservation. `node_name` is an atom, or NULL for quota only. A bound pod gets none. */
void cache_reserve(struct cache *cache, struct pod_info *entry, enum reservation_reason why, const char *node_name);
/* The same for a copy of a member, whose requests stand for all that its gang has yet to use. */
void cache_reserve_anywhere(struct cache *cache, struct pod_info *entry, enum reservation_reason why);
/* For a pod that has a reservation. */
void cache_set_decided(struct cache *cache, struct pod_info *entry, bool is_decided);
void cache_set_hold_terms(struct cache *cache, struct pod_info *entry, struct hold_terms terms);
void cache_release(struct cache *cache, struct pod_info *entry);

/* "gang ns/name" or "pod ns/name", and then ", which starts by" the time, if that is known. */
const char *hold_describe(const struct reservation *held, struct arena *arena);
/* What a pod is mostly there for: the first device that it requests, or else CPU. */
const struct request *pod_main_request(const struct pod *pod);
/* Whether its quota has any of its share of that left, or counts the pod's own hold as part of it. False without a
 * quota. */
bool pod_is_within_share(const struct pod_info *entry);

/* A pod's status does not tell a reclaim from any other nomination, but its quota does. */
enum reservation_reason cache_nomination_reason(const struct pod_info *entry);

/* The reservations that block one claimant: for room on nodes that exist, and for quota. */
struct blocking_reservations {
    VEC(const struct reservation *) all, with_rules; /* Those whose pods have anti-affinity or spread. */
    VEC(const struct reservation *) anywhere;
    VEC(struct reserved_quota {
        const struct reservation *first;
        uint32_t count; /* Like ones in a row. */
    })
    quota;
    uint64_t key;
    struct map amounts; /* int64_t by slot, by resource. */
};

/* Borrowed until the next call, or until the cache changes. Like claimants in a row share one answer. */
const struct blocking_reservations *cache_find_blocking(struct cache *cache, struct claimant claimant);
/* By slot, what they take from the column; NULL if there are none. */
const int64_t *cache_reserved_amounts(struct cache *cache, struct claimant claimant, const struct column *column);

/* For a wake-up, where it is safer to credit a pod with all the rights of its gang. */
static inline struct claimant claimant_of_parked(const struct pod_info *entry)
{
    const struct gang *gang = gang_of(entry);
    return (struct claimant){ entry, gang != NULL, .has_started = gang && gang_is_half_started(gang) };
}

static inline bool reservation_is_nomination(const struct reservation *reservation)
{
    return reservation && reservation->why <= RESERVED_RECLAIMED;
}

static inline bool reservation_is_hold(const struct reservation *reservation)
{
    return reservation && reservation->hold.sequence > 0;
}

/* The wall time by which a pod that holds room or quota is sure to fit; 0 if it holds none, or that is not known. */
static inline int64_t latest_start_of(const struct pod_info *entry)
{
    return entry->reservation ? entry->reservation->hold.latest_start : 0;
}

static inline bool reservation_is_of_started_gang(const struct reservation *reservation)
{
    return reservation->why >= RESERVED_STARTED;
}

/* NULL unless the pod has room reserved on a node that exists. */
static inline struct node_info *reserved_node(const struct pod_info *entry)
{
    struct node_info *node = entry->reservation ? entry->reservation->node : NULL;
    return node && node->object ? node : NULL;
}

/* The name that the pod's status should show, or NULL. */
static inline const char *nominated_node_name(const struct pod_info *entry)
{
    return reservation_is_nomination(entry->reservation) ? entry->reservation->node->name : NULL;
}

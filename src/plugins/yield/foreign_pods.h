/* foreign_pods.h: the pods that other schedulers may be placing this very moment, and the room that has just appeared.
 * A `window` is one profile's maxWait: how long a node counts as freed, and how long a scheduler may be silent before
 * its pods count as ignored. */
#pragma once
#include "cache/device_claims.h"
#include "framework/cycle.h"

#define LONGEST_WINDOW MINUTE

/* Sums over some foreign pods. */
struct foreign_totals {
    uint32_t n_pods, n_with_ports, n_with_claims;
    struct map amounts; /* Of __int128, by resource. */
};

struct foreign_scheduler {
    const char *name;
    int64_t silent_since; /* Its last answer, or when it last got work after having none. */
    uint32_t n_groups, n_unanswered;
    struct foreign_totals fresh, refused;
};

/* Foreign pods that ask for the same, of one scheduler. */
struct foreign_group {
    struct link link;
    uint64_t key; /* Kept, since a PriorityClass can change the sample's priority in place. */
    bool uses_devices;
    const struct pod *sample;
    struct foreign_scheduler *scheduler;
    uint32_t n_fresh;   /* Without a verdict yet; or bound a moment ago, and standing for the next of a stream. */
    uint32_t n_refused; /* These contest only room that has just appeared. */
};

/* Room that has just appeared on a node. */
struct freed_node {
    struct link link;
    const char *node_name; /* An atom. */
    int64_t time;
    int64_t admitting_since; /* When the node was added, relabelled or untainted; 0 if none of these. */
};

/* A zeroed struct has none. */
struct foreign_pods {
    struct map groups, by_uid, schedulers;
    struct list group_list;        /* Unlike the map's, its order is the same in every run. */
    struct list fresh, just_bound; /* Oldest first, */
    struct list freed_nodes;       /* as these are. */
    struct map freed_by_name;
    size_t n_refused;
    int64_t devices_open_until; /* Until then, refused foreign pods contest devices. */
};

void foreign_pods_free(struct foreign_pods *foreign_pods);
void foreign_pods_observe(struct foreign_pods *foreign_pods, struct plugin_run *run, const struct change *change);
/* Forgets what is too old to matter. */
void foreign_pods_expire(struct foreign_pods *foreign_pods, int64_t now);
/* Sums, for one resource, what the pods request. */
__int128 foreign_totals_amount(const struct foreign_totals *totals, const char *resource);
/* Whether any may be getting devices at this moment. */
bool foreign_pods_may_want_devices(const struct foreign_pods *foreign_pods, int64_t now, int64_t window);
/* The earliest time at which one that is still undecided may have begun to choose devices; NEVER if there is none. */
int64_t foreign_pods_choosing_devices_since(const struct foreign_pods *foreign_pods, int64_t now, int64_t window);
bool foreign_pods_have_freed_nodes(const struct foreign_pods *foreign_pods, int64_t now, int64_t window);

/* False if it seems to be ignoring its fresh pods. */
static inline bool foreign_scheduler_is_active(const struct foreign_scheduler *scheduler, int64_t now, int64_t window)
{
    return now - scheduler->silent_since < window;
}

/* ---- contest.c */

/* The feasible nodes that have room for both the pod and the foreign pods, counting up to `most_each` of each group. */
struct bitset find_safe_nodes(const struct foreign_pods *foreign_pods, struct cycle *cycle, int64_t window,
                              uint32_t most_each);

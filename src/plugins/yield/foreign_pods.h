/* foreign_pods.h: the pods that other schedulers may be placing this very moment, and the room that has just appeared.
 */
#pragma once
#include "cache/device_claims.h"
#include "framework/cycle.h"

/* Foreign pods that ask for the same, of one scheduler. */
struct foreign_group {
    uint64_t key; /* Kept, since a PriorityClass can change the sample's priority in place. */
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
    struct list fresh, just_bound; /* Oldest first, */
    struct list freed_nodes;       /* as these are. */
    struct map freed_by_name;
    size_t n_refused;
    int64_t devices_open_until; /* Until then, refused foreign pods contest devices. */
    int64_t
        window; /* How long a node counts as freed, and a scheduler may be silent before its pods count as ignored. */
};

void foreign_pods_free(struct foreign_pods *foreign_pods);
void foreign_pods_observe(struct foreign_pods *foreign_pods, struct plugin_run *run, const struct change *change);
/* Forgets what is too old to matter. */
void foreign_pods_expire(struct foreign_pods *foreign_pods, int64_t now);
/* Its fresh pods, unless their scheduler seems to be ignoring them. */
uint32_t foreign_group_active(const struct foreign_pods *foreign_pods, const struct foreign_group *group, int64_t now);
/* Whether its pods, or any group's, may be getting devices at this moment. */
bool foreign_group_wants_devices(const struct foreign_pods *foreign_pods, const struct foreign_group *group,
                                 int64_t now);
bool foreign_pods_may_want_devices(const struct foreign_pods *foreign_pods, int64_t now);
/* The earliest time at which one that is still undecided may have begun to choose devices; NEVER if there is none. */
int64_t foreign_pods_choosing_devices_since(const struct foreign_pods *foreign_pods, int64_t now);

/* ---- contest.c */

/* The feasible nodes that have room for both the pod and the foreign pods, counting up to `most_each` of each group. */
struct bitset find_safe_nodes(const struct foreign_pods *foreign_pods, struct cycle *cycle, uint32_t most_each);

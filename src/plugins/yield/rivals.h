/* rivals.h: the pods that other schedulers may be placing this very moment, and the room that has just appeared. */
#pragma once
#include "plugins/devices/devices.h"

/* Rivals that ask for the same, of one scheduler. */
struct rival_group {
    uint64_t key; /* Kept, since a PriorityClass can change the sample's priority in place. */
    const struct pod *sample;
    struct rival_scheduler *scheduler;
    uint32_t n_fresh;   /* Without a verdict yet; or bound a moment ago, and standing for the next of a stream. */
    uint32_t n_refused; /* These contest only room that has just appeared. */
};

/* Room that has just appeared on a node. */
struct opening {
    struct link link;
    const char *node_name; /* An atom. */
    int64_t time;
    int64_t admitting_since; /* When the node was added, relabelled or untainted; 0 if none of these. */
};

/* A zeroed struct has none. */
struct rivals {
    struct map groups, by_uid, schedulers;
    struct list fresh, lingering; /* Oldest first, */
    struct list openings;         /* as these are. */
    struct map openings_by_node;
    size_t n_refused;
    int64_t devices_open_until; /* Until then, refused rivals contest devices. */
    int64_t window; /* How long an opening lasts, and a scheduler may be silent before its pods count as ignored. */
};

void rivals_free(struct rivals *rivals);
void rivals_observe(struct rivals *rivals, struct plugin_run *run, const struct change *change);
/* Forgets what is too old to matter. */
void rivals_expire(struct rivals *rivals, int64_t now);
/* Its fresh pods, unless their scheduler seems to be ignoring them. */
uint32_t rival_group_active(const struct rivals *rivals, const struct rival_group *group, int64_t now);
/* Whether its pods, or any group's, may be getting devices at this moment. */
bool rival_group_wants_devices(const struct rivals *rivals, const struct rival_group *group, int64_t now);
bool rivals_may_want_devices(const struct rivals *rivals, int64_t now);
/* The earliest time at which one that is still undecided may have begun to choose devices; NEVER if there is none. */
int64_t rivals_choosing_devices_since(const struct rivals *rivals, int64_t now);

/* ---- contest.c */

/* The feasible nodes that have room for both the pod and its rivals, counting up to `most_each` of each group. */
struct bitset find_safe_nodes(const struct rivals *rivals, struct cycle *cycle, uint32_t most_each);

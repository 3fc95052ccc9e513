/* gangs.h: what the files of Coscheduling share. */
#pragma once
#include "cache/min_resources.h"
#include "plugins/gangs/holds.h"

struct gang_args {
    int64_t hold_after;       /* How long a gang waits before it holds room; NEVER if it never does. */
    int64_t replacement_wait; /* How long a lost member's room is kept for its replacement. */
    int64_t backoff;
    bool backfills;
    int64_t max_holds;              /* That compete for the same room. */
    int64_t max_idle;               /* For how long a hold without a latest start may keep all its room idle. */
    int64_t evict_incomplete_after; /* NEVER unless it is asked for. */
};

/* Room that is kept for the replacement of a member that has left. */
struct replacement {
    struct pod_info lost;  /* A copy of that member. */
    const char *node_name; /* An atom. */
    int64_t expires;
};

/* What is known of a gang beyond the cache. Times are steady. */
struct gang_tracker {
    uint64_t key;
    struct link dirty_link;
    bool is_dirty, must_wake;
    enum precedence precedence;
    uint64_t terms_hash; /* With whether it has started; 0 until it is first updated. */
    int64_t last_joined;
    int64_t refused_since; /* 0 unless its last attempt found all its members, but no room. */
    bool is_refused;       /* For that or any other reason. */
    bool wants_to_hold;    /* It has waited long enough, but would not fit even then. */
    int64_t rests_until;
    unsigned n_shifts; /* Attempts that moved its reservations, since it was last left alone for a second. */

    struct arena told_arena;
    struct refusal told; /* What its members were last told. */
    int64_t quiet_until;

    int64_t evicts_at; /* While it is among the incomplete ones. */
    VEC(struct replacement *) replacements;
    struct pod_info *unused; /* Reserves what its members do not use yet of its minResources; may be NULL. */
};

struct gang_trackers {
    struct cache *cache;
    struct map by_key;
    struct map with_replacements, with_unused;
    struct list dirty;
    struct holds holds;
    struct map incomplete;
    struct evictions evictions; /* Of their members. */
    uint64_t n_started, n_refused;
};

/* Each makes a plan, and the next is tried if there is none. */
enum gang_phase {
    GANG_PLACING,
    GANG_AWAITING_EXITS,
    GANG_PREEMPTING,
    GANG_BREAKING_DEADLOCK,
    GANG_HOLDING
};

/* One attempt to start a gang. It lasts as long as the first pod's cycle, over any pauses. */
struct gang_attempt {
    struct plugin_run *self;
    struct cycle *cycle;
    const struct gang *gang; /* These two are looked up in each turn. */
    struct gang_tracker *tracker;
    const char *name;            /* "ns/name" */
    struct group_cycle *members; /* NULL if the attempt ended before they were gathered. */
    size_t need;                 /* 0 if too few members are there to try. */
    int32_t lowest_priority;     /* Of the members that are needed. */
    uint64_t premises;           /* A hash of the terms and the members. If it changes, the attempt starts again. */

    enum gang_phase phase;
    struct plan *plan;
    struct refusal refusal;   /* From the end of GANG_PLACING on. */
    uint64_t reserved_before; /* A hash of where the members had room reserved. */
    bool is_overdue;
};

/* The plugin's state in a cycle, in the cycle's arena. */
struct gang_state {
    struct gang_attempt *attempt;
    struct plan *lone_plan;          /* For the hold of a pod that is placed by itself. */
    struct topology_state *topology; /* For a member that is placed by itself. */
    struct bitset kept;              /* The nodes that other gangs' minResources keep the pod off; may be empty. */
};

struct gang_state *gang_state_of(struct plugin_run *self, struct cycle *cycle);
/* Those of the profile that serves the pod, or else the first profile's. */
const struct gang_args *gang_args_for(const struct plugin_run *self, const struct pod *pod);

/* ---- gang_tracker.c */

void *gang_trackers_start(struct plugin_run *self);
void gang_trackers_stop(void *shared);
void gang_trackers_observe(struct plugin_run *self, const struct change *change);
void gang_trackers_update(struct plugin_run *self);
struct gang_tracker *gang_tracker_of(struct gang_trackers *trackers, const struct gang *gang);
void gang_tracker_set_precedence(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang);
/* Ends its hold, or its wait for a turn to hold. Nominations stay. */
void gang_release_holds(struct plugin_run *self, const struct gang_tracker *tracker, const struct gang *gang);
/* NULL-terminated, for the caller to free. The order of the map depends on that of a list. */
void **gang_members_by_name(const struct gang *gang);
/* The time since its newest waiting member was created; 0 if none waits. */
int64_t gang_age(const struct scheduler *scheduler, const struct gang *gang);

/* ---- replacements.c */

/* A member has left its node. */
void replacements_note_loss(struct plugin_run *self, struct gang_tracker *tracker, const struct change *change);
/* Reserves room for as many as the gang lacks members, and drops the rest. */
void replacements_reserve(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang);
void replacements_drop(struct gang_trackers *trackers, struct gang_tracker *tracker, size_t n_to_keep);
void replacements_expire(struct plugin_run *self);

/* ---- min_resources.c */

/* Brings the reservation for them in line with the members. */
void min_resources_reserve(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang);
/* Whether its quota has begun or ceased to guarantee what is kept. */
bool min_resources_are_outdated(const struct gang_tracker *tracker);
void min_resources_drop(struct gang_trackers *trackers, struct gang_tracker *tracker);
/* Whether the pod would cut into what is kept for other gangs. */
bool min_resources_keep_out(struct cache *cache, struct claimant claimant);

/* ---- gang_attempt.c */

/* The plan_group and post_group hooks. */
struct verdict gang_plan(struct plugin_run *self, struct cycle *cycle);
struct verdict gang_conclude(struct plugin_run *self, struct cycle *cycle, struct verdict planned);
/* In the scratch: the least that any `need` of the members request. NULL unless a quota governs them. */
const struct quota_request *gang_quota_request(const struct gang_attempt *attempt);
/* Of those that are needed, the one with the fewest rights, whose claims count for them all. */
const struct pod_info *gang_weakest_member(const struct gang_attempt *attempt);

/* ---- making_room.c */

/* For a gang that does not fit: preempts, holds room, or gives up what it held, and adds that to the attempt's refusal.
 * Unless it returns OK, the hook must return its verdict. */
struct verdict gang_make_room(struct gang_attempt *attempt);
void gang_release_room(struct gang_attempt *attempt);

/* ---- incomplete_gangs.c */

void incomplete_gangs_follow(struct plugin_run *self, struct gang_tracker *tracker, const struct gang *gang);
void incomplete_gangs_evict(struct plugin_run *self);

/* ---- extra_members.c */

/* Why no HyperNode can meet a hard network topology of the gang or its subgroups, or NULL. */
const char *gang_topology_problem(struct cycle *cycle, const struct gang *gang);
struct verdict extra_member_pre_filter(struct plugin_run *self, struct cycle *cycle);
struct verdict extra_member_review(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered);

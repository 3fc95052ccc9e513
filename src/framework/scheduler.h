/* scheduler.h: the core, as its drivers see it. Objects and replies go in; actions and events come out.
 * It does no I/O, reads no clock and never blocks. */
#pragma once
#include "api/action.h"
#include "framework/profile.h"

struct driver {
    /* Takes over the action, and finishes it later. */
    void (*send)(void *context, struct action *action);
    void (*record)(void *context, const struct pod_event *event); /* NULL if nobody reads events. */
    int64_t (*steady_time)(void *context);
    int64_t (*wall_time)(void *context);
    void *context;
    /* A waiting pod has been shown bound, by whichever scheduler. May be NULL. */
    void (*on_bound)(void *context, struct pod_info *entry);
};

/* Waits that only spare the API server, or give controllers time. A driver that has neither sets them to zero. */
struct scheduler_waits {
    int64_t for_members;         /* After a gang's last member came, before it is told that it has too few. */
    int64_t for_claims;          /* The same for a pod whose claims are still being made from their templates. */
    int64_t between_messages;    /* For each member of a large gang, before their message is rewritten. */
    int64_t longest_rest;        /* Caps the rest after a gang's failed attempt. */
    int64_t longest_replacement; /* Caps the time for which a lost member's room is kept. */
};

#define DEFAULT_WAITS ((struct scheduler_waits){ 500 * MILLISECOND, 2 * SECOND, 10 * MILLISECOND, NEVER, NEVER })

#define DEFAULT_SELECTOR_BUDGET INT64_C(3000000)
#define DEFAULT_SLICE (5 * WORK_MILLISECOND)
#define DEFAULT_WORK_LIMIT (30 * WORK_SECOND)

struct scheduler_options {
    struct profile **profiles; /* Borrowed; they must outlive the scheduler. */
    size_t n_profiles;
    uint64_t seed; /* Breaks ties. */
    int64_t initial_backoff, max_backoff;
    int64_t max_parked; /* The longest that an unschedulable pod goes without another attempt. */
    struct scheduler_waits waits;
    int64_t selector_budget;     /* What one attempt may spend on device selectors, in CEL's units of cost. */
    int64_t slice;               /* The work that a search may do in one turn of the loop, */
    int64_t work_limit;          /* and in all. */
    const struct selector *pool; /* Borrowed: the only nodes to use. NULL for all. */
    int emulated_minor;          /* The 36 of 1.36, to follow whatever the cluster is. 0 follows the cluster. */
    bool serves_all;             /* The first profile also takes the pods that name none of them. */
    bool node_by_node;           /* Use no plugin's set form: the plain computation that tests compare with. */
};

struct scheduler *scheduler_create(const struct scheduler_options *options, const struct driver *driver);
/* Cancels the actions that are still out. Accepts NULL. */
void scheduler_destroy(struct scheduler *scheduler);

/* ---- The cluster, going in. Objects are borrowed. */

#define ESSENTIAL_KINDS (KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE))

/* The KIND_BIT()s of the kinds to mirror. Nothing is decided until each is current or, other than pods and nodes,
 * unavailable. Nothing waits for the ON_DEMAND_KINDS. */
kind_set scheduler_kinds(const struct scheduler *scheduler);
void scheduler_put(struct scheduler *scheduler, const struct object *object);
void scheduler_delete(struct scheduler *scheduler, const struct object *object);
/* A list starts: what is not put again before scheduler_view_current() is deleted then. */
void scheduler_view_listing(struct scheduler *scheduler, enum kind kind);
void scheduler_view_current(struct scheduler *scheduler, enum kind kind);
/* The kind cannot be read at present. Pods that depend on it are told `why`. `refused` means that it is forbidden
 * or not served, as opposed to a passing fault. */
void scheduler_view_unavailable(struct scheduler *scheduler, enum kind kind, const char *why, bool refused);
bool scheduler_is_ready(const struct scheduler *scheduler);
/* The cluster is Kubernetes 1.`minor`. It has no effect where a version is emulated. */
void scheduler_follow_version(struct scheduler *scheduler, int minor);

/* ---- Work */

/* Runs timers, and the cycles whose wait is over. Call it after replies and changes, and at the next deadline. */
void scheduler_continue(struct scheduler *scheduler);
/* Makes one attempt for the next pod, or goes on with one that has paused. False if there is none, or the scheduler is
 * not ready. */
bool scheduler_decide_next(struct scheduler *scheduler);
/* Steady time, or NEVER. It may be in the past. */
int64_t scheduler_next_deadline(const struct scheduler *scheduler);

/* While another replica leads. It starts out false. */
void scheduler_set_standby(struct scheduler *scheduler, bool is_standby);

/* Starts nothing more, and gives up the cycles that have not reached Bind. */
void scheduler_drain(struct scheduler *scheduler);
size_t scheduler_open_cycles(const struct scheduler *scheduler);
/* After a drain: some Binding of unknown outcome may yet land. */
bool scheduler_left_doubts(const struct scheduler *scheduler);

struct cache *scheduler_cache(const struct scheduler *scheduler);
/* In Prometheus' text format. */
void scheduler_write_metrics(const struct scheduler *scheduler, struct text *out);

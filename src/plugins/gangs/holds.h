/* holds.h: holding the room that running pods leave as they finish, for a gang or a lone pod that has waited long. */
#pragma once
#include "planner/plan.h"

enum holder_state {
    HOLDER_RESTING, /* Its hold has lapsed, or would have to wait for pods that have outlasted one. */
    HOLDER_IN_LINE, /* As many others hold room as may. */
    HOLDER_WOKEN,   /* Its turn has come, and it has been woken. */
    HOLDER_HOLDING
};

/* A gang or a lone pod that holds room, or would. Times are steady. */
struct holder {
    uint64_t key;
    const struct pod *pod; /* A reference: the lone pod, or the member that asks for the most. */
    bool is_gang;
    enum holder_state state;
    struct link link; /* In the list for its state. */
    uint64_t pool;    /* Equal for holders that are after the same room. */
    int64_t first_wanted, turn_ends;

    /* While it holds. */
    struct hold_terms terms;
    int64_t began, choice_interval, chooses_again_at;
    struct map awaited; /* The keys of those pods and of their Jobs, and the nodes that it holds. */
    amount_sum size;    /* Of its main resource. */
    amount_sum counted; /* What its quota's `held` has for it. */
    bool is_outdated;   /* So it may be able to start sooner than its terms say. */

    /* What it wastes while it does not know when it will start. */
    int64_t largest_idle; /* Of its main resource, on one node or in its quota. */
    double idle_fraction;
    int64_t idled, measured_at; /* As the time for which all of its room could have been idle. */
    int64_t resumes_at;
    bool is_deterred;     /* By pods that have outlasted a hold. */
    int64_t longest_wait; /* For such a pod that then did finish. */
};

struct holds {
    struct map by_key;
    struct list active, in_line, resting; /* Those that have been woken are active. */
    size_t n_gangs, n_after_sweep;        /* Gangs that hold; and how many holders there were. */
    uint64_t last_sequence;
    bool must_review, must_wake_next;
    struct map outlasting; /* By pod: when the first hold began that it has outlasted. */

    struct map hopeless;       /* The signatures of lone pods that waiting would not help, */
    uint64_t hopeless_version; /* in this version of the cache. */

    struct map changed_jobs; /* Those with a new limit, whose waiting pods may now be lent room. */
    bool are_notices_stale;
    int64_t next_notices;
};

/* One try at holding. It is made afresh in each turn. */
struct hold_request {
    struct plugin_run *self;
    struct cycle *cycle;
    struct plan *plan;
    struct group_cycle *members;
    size_t need;
    const struct gang *gang; /* NULL for a lone pod. */
    const struct pod_info *weakest;
    const struct quota_request *quota; /* May be NULL. */
    struct refusal *refusal;
};

/* ---- holds.c */

struct holds *holds_of(const struct plugin_run *self);
void holds_free(struct holds *holds);
void holds_observe(struct plugin_run *self, const struct change *change);
void holds_update(struct plugin_run *self);

/* The holder's key for a pod that is placed by itself. The members of a gang whose minimum is 1 share one. */
uint64_t lone_holder_key(const struct pod_info *entry);
bool holder_is_active(const struct holds *holds, uint64_t key);
/* One of the pods for which it waits; NULL if it has started or gone. */
struct pod_info *holder_find_pod(const struct cache *cache, const struct holder *holder);
void holder_set_state(struct plugin_run *self, struct holder *holder, enum holder_state state);
void holder_wake(struct plugin_run *self, const struct holder *holder);
/* Forgets the holder with that key, if there is one. Its reservations are for the caller to release. */
void holds_drop(struct plugin_run *self, uint64_t key);

/* ---- hold_plan.c */

/* OK if the members hold room now, which the refusal then says. If it rejects, the caller releases what they had. Any
 * other verdict is for the hook to return. */
struct verdict hold_room(const struct hold_request *request, uint64_t key);
/* False if its controller keeps it running. */
bool pod_is_expected_to_finish(const struct pod *pod);

/* ---- hold_turns.c */

/* Whether it may begin to hold. If not, it is in line, and is woken when its turn comes. */
bool holder_take_turn(struct plugin_run *self, struct holder *holder);
/* Sets terms.is_over_share, and counts the hold towards its quota's share unless it gives way. */
void holder_weigh_share(struct plugin_run *self, struct holder *holder, const struct pod_info *entry);
void holder_count_as_held(struct plugin_run *self, struct holder *holder, amount_sum amount);
/* Wakes those whose turn has come, and forgets those that no longer wait. */
void holds_wake_next(struct plugin_run *self);

/* ---- hold_notices.c */

/* If a hold keeps the claimant waiting, adds that to the refusal. `quota` may be NULL. */
void holds_remark_on_obstacle(struct cycle *cycle, struct claimant claimant, const struct quota_request *quota,
                              struct refusal *refusal);
/* Wakes the parked pods whose conditions should name another hold, or whose Jobs have new limits. */
void holds_renew_notices(struct plugin_run *self);
void refusal_add_remark(struct refusal *refusal, const char *remark, struct arena *arena);

/* ---- lone_holds.c */

/* The hold_room hook. */
struct verdict lone_pod_hold(struct plugin_run *self, struct cycle *cycle);

static inline uint64_t pod_key(const struct pod *pod)
{
    return hash_string(pod->meta.uid);
}

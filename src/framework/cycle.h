/* cycle.h: one attempt to place one pod, from PreFilter to PostBind, and what a plugin may do during it. */
#pragma once
#include "api/action.h"
#include "base/clock.h"
#include "base/list.h"
#include "cache/trial.h"
#include "framework/filter_result.h"
#include "framework/node_classes.h"
#include "framework/scheduler.h"
#include "framework/scores.h"

enum stage {
    STAGE_DECIDE,
    STAGE_PERMIT,
    STAGE_PRE_BIND,
    STAGE_BIND,
    STAGE_AWAIT_WATCH,
    STAGE_ASK_SERVER
};

struct cycle {
    const struct pod *pod;
    struct pod_info *entry;
    struct cache *cache;
    struct scheduler *scheduler;
    const struct profile *profile;
    struct arena arena;              /* Lasts as long as the cycle. */
    struct arena *scratch;           /* Lasts until the cycle ends or waits. */
    struct filter_result *filtered;  /* In `scratch`; from PreFilter on. */
    struct node_info *node;          /* The chosen node, from Reserve on. */
    struct refusal refusal;          /* Plugins set what they know of it, and the framework the rest. */
    struct group_cycle *group_cycle; /* That it leads, or NULL. */
    struct group_cycle *part_of;     /* If it only plans for a member of that group cycle. */
    /* Plugins mix in whatever else, beyond the pod's shape, their verdict rests on. */
    uint64_t distinction;
    uint64_t skipped_scores; /* Plugins' bits. A PreScore plugin may add those whose scores its own replaces. */
    bool lacks_in_total;     /* What is short is a sum over all nodes, so pods on any of them may have to go. */
    bool is_contested;       /* Another scheduler may be choosing devices at this moment. */
    bool follows_moves;      /* It asks what would fit after a trial's moves; see replacement.h. */
    bool has_new_devices;    /* From Reserve on: some claim of the pod's is being allocated. */

    /* The framework's. */
    enum stage stage;
    uint32_t position; /* In the stage's list of plugins. */
    uint32_t n_waiting;
    bool is_deferred, suspended, resumable, has_timer;
    bool is_making_room; /* From PostFilter on. */
    bool ignores_holds;
    const struct refusal *before_holding; /* What PostFilter came to, while `hold_room` waits or pauses. */
    uint64_t rejected_before_holding;
    bool must_recheck;      /* Since the node was chosen, the cycle has waited or the node has changed. */
    bool withdrawn;         /* So its Binding was not sent. */
    struct verdict outcome; /* Of the wait. */
    char *outcome_text;
    const struct plugin_run *outcome_from;
    struct {
        char *reason; /* Not NULL once a Bind may have failed. */
        int64_t may_land_until, asked_at, pause;
    } doubt;
    uint64_t waited_for, changes_seen;
    int64_t deadline, retry_by;
    struct {
        int64_t spent;       /* In earlier turns. */
        int64_t began, ends; /* This turn's slice, by cache->work. */
        int64_t due;         /* While paused: others have their turn until then. */
        change_set missed;   /* What changed between the turns. */
        bool is_paused, may_extend;
    } budget;
    struct bind_barrier *barrier; /* Until its gang's minimum is ready too. */
    bool is_of_minimum, is_at_barrier;
    bool nomination_ends_with_it;   /* Nothing ties the pod to its node: no eviction, no volume and no gang. */
    int64_t started, point_started; /* For metrics. */
    struct diagnosis *diagnosis;    /* If the scores are to be kept. */
    struct link open_link, paused_link, barrier_link, resumable_link;
    struct heap_link timer;
    struct list calls;
    struct plugin_run runs[]; /* Parallel to profile->plugins. */
};

/* ---- For filters */

/* From PreFilter: only these nodes are worth filtering. */
void cycle_narrow(struct cycle *cycle, const struct plugin_run *self, struct bitset nodes);
/* A rejection that names the cause if any of the KIND_BIT()s cannot be read; else OK. The plugin's `wakes_on` must
 * hold those kinds. */
struct verdict cycle_require(struct cycle *cycle, kind_set kinds);
/* If the pod ends up parked, it is tried again after this long at the latest. */
void cycle_retry_within(struct cycle *cycle, int64_t duration);
/* Or after its back-off, which grows with each rejection: for a verdict that no change in the cluster ends. */
void cycle_retry_after_backoff(struct cycle *cycle);
/* An empty set of nodes, in `scratch`. */
struct bitset cycle_node_set(struct cycle *cycle);
/* The same for a pod, a node and a seed in every driver: the larger wins a tie. */
uint64_t cycle_tie_break(const struct cycle *cycle, const struct node_info *node);

/* The pod, as reservation_blocks() sees it. */
struct claimant cycle_claimant(const struct cycle *cycle);
/* The plugin that evicts for it, or NULL. */
struct plugin_run *cycle_evictor(struct cycle *cycle);
/* The plugin that holds the pod to its quota; NULL if there is none, or no quota exists. */
struct plugin_run *cycle_quota_enforcer(struct cycle *cycle);

/* Whether the profile has a plugin that meets extended resources with devices. */
bool cycle_allocates_devices(struct cycle *cycle);

/* ---- The budget of a search. Once the slice is spent, its hook returns PAUSED. The attempt then starts again in a
 * later turn with every plugin's `state` kept, and the cache may have changed by then. */

bool cycle_slice_is_spent(const struct cycle *cycle);
/* Call this on being back where the search paused. It gets at least as much work as it took to get there. */
void cycle_extend_slice(struct cycle *cycle);
/* Whether anything has changed while the attempt waited or paused. */
bool cycle_has_missed_changes(const struct cycle *cycle);
/* In all turns so far. */
int64_t cycle_work(const struct cycle *cycle);
/* For a search that began when cycle_work() was `since`. If so, it gives up, and says that it did. */
bool cycle_is_out_of_work(const struct cycle *cycle, int64_t since);

/* ---- Postponement: for a pod that fits, but had better not be placed just yet. */

/* Steady times; 0 if it has not happened. */
struct postponement {
    int64_t since;     /* The start of the present run of postponements. */
    int64_t first;     /* The pod's first ever. */
    uint32_t setbacks; /* Runs that ended with the room gone. */
};

const struct postponement *cycle_postponement(const struct cycle *cycle);
/* Return this from `review` to end the attempt without a verdict. The pod is tried again at `due`, in its old turn. */
struct verdict cycle_postpone(struct cycle *cycle, int64_t due);
/* The same, for a pod that is not ready to be tried: it does not count as a postponement. */
struct verdict cycle_defer(struct cycle *cycle, int64_t due);

/* ---- For what-ifs, such as preemption. Unlike trial_add() and its kin, these keep the plugins' state in step. */

void cycle_trial_add(struct cycle *cycle, struct trial *trial, struct pod_info *entry, struct node_info *node);
void cycle_trial_remove(struct cycle *cycle, struct trial *trial, struct pod_info *entry);
void cycle_trial_undo(struct cycle *cycle, struct trial *trial);
void cycle_trial_roll_back(struct cycle *cycle, struct trial *trial);
/* Runs the filters on one node, reservations included. A plugin that rejects it will wake the pod. */
struct verdict cycle_filter_node(struct cycle *cycle, struct node_info *node);

/* After PreFilter: the least that any filter's count_copies hook gives; INT64_MAX if none sets a limit. */
int64_t cycle_count_copies(struct cycle *cycle, const struct node_info *node);
/* After Filter: runs the filters' narrow_choice hooks on some of the feasible nodes. */
void cycle_narrow_choice(struct cycle *cycle, struct bitset nodes);
/* Runs the PostFilter plugins' release_unused hooks. */
void cycle_release_unused(struct cycle *cycle, const struct pod *pod);

/* The same from PreFilter on, with fresh plugin state: for a trial that has changed other nodes too. */
bool cycle_would_fit(const struct cycle *cycle, struct node_info *node);

/* For a pod that was refused: a hold without which it would fit that hold's node. NULL if there is none.
 */
const struct reservation *cycle_find_hold_in_the_way(struct cycle *cycle, struct claimant claimant);

/* A node, and the pods that would have to leave it. */
struct candidate {
    struct node_info *node;
    struct pod_info **victims;
    size_t n_victims;
    size_t n_violations; /* Victims that overdraw a PodDisruptionBudget. */
    size_t n_broken;     /* Running gangs, and quotas, that would fall below their minimum. */
};

struct candidates {
    struct candidate *items;
    size_t count;
};

/* Whether any plugin has a review_victims hook; and runs them. */
bool cycle_has_victim_review(struct cycle *cycle);
struct verdict cycle_review_victims(struct cycle *cycle, struct candidates *candidates);

/* ---- Suspension */

/* Return this from a hook to suspend the cycle until cycle_resume(); or, after `timeout`, as if resumed with
 * `on_timeout`. `timeout` may be NEVER. During the wait, another call replaces both. */
struct verdict cycle_wait(struct cycle *cycle, struct plugin_run *self, int64_t timeout, struct verdict on_timeout);
/* Ends this plugin's wait, if it has one. The verdict, which is copied, stands for the result of the hook. Before a
 * node is chosen, OK means "start again". The cycle goes on later, never inside this call. */
void cycle_resume(struct cycle *cycle, struct plugin_run *self, struct verdict verdict);
/* Sends the action, which it takes over. If the cycle ends first, the action is cancelled and `done` is not called. */
void cycle_send(struct cycle *cycle, struct plugin_run *self, struct action *action,
                void (*done)(struct plugin_run *self, struct cycle *cycle, const struct reply *reply));

/* From a Bind plugin that passes the pod on although its own attempt may yet bind it: the room is kept. */
void cycle_doubt_binding(struct cycle *cycle, const char *reason);
/* Has the filters check the chosen node again before the Binding is sent. */
void cycle_recheck(struct cycle *cycle);

/* The open cycle of the pod with that uid, and a plugin's part in it; NULL if there is none. */
struct cycle *scheduler_find_cycle(struct scheduler *scheduler, const char *uid);
struct plugin_run *cycle_find_run(struct cycle *cycle, const struct plugin *plugin);
/* The same, but NULL unless the plugin is enabled at that point. */
struct plugin_run *cycle_find_run_at(struct cycle *cycle, enum extension_point point, const struct plugin *plugin);
/* Narrows `nodes` to those that this plugin scores highest. Only once PreScore is over, and if it has not skipped. */
void cycle_keep_best_of(struct cycle *cycle, struct plugin_run *run, struct bitset nodes);

/* ---- Beyond the cycle */

int64_t scheduler_now(const struct scheduler *scheduler);
int64_t scheduler_wall_time(const struct scheduler *scheduler);

/* Has the plugin's on_timer called at that steady time, unless an earlier call is due. With 0, it comes before the next
 * decision. */
void scheduler_set_timer(struct plugin_run *self, int64_t due);

/* Those that `--node-selector` allows. */
struct bitset scheduler_pool_nodes(const struct scheduler *scheduler, struct arena *arena);
const struct scheduler_waits *scheduler_waits(const struct scheduler *scheduler);
#define DEFAULT_EXIT_MARGIN (20 * SECOND)
/* The longest of any profile. */
int64_t scheduler_exit_margin(const struct scheduler *scheduler);
int64_t scheduler_selector_budget(const struct scheduler *scheduler);
/* `observe` and `on_timer` run once for all profiles. This is the plugin's run, and so its args, in the profile that
 * serves the pod; NULL if the pod is another scheduler's, or that profile leaves the plugin out. */
struct plugin_run *scheduler_run_for(const struct plugin_run *self, const struct pod *pod);
/* Another replica leads, so a timer must send nothing. */
bool scheduler_is_standby(const struct scheduler *scheduler);
/* Whether a profile has that name, which is an atom. */
bool scheduler_has_profile(const struct scheduler *scheduler, const char *name);
/* The kind has never been read, but only for a passing fault. */
bool scheduler_view_is_awaited(const struct scheduler *scheduler, enum kind kind);
/* Unlike the next, it is also false while the kind is being listed. */
bool scheduler_view_is_current(const struct scheduler *scheduler, enum kind kind);
/* NULL if the kind's view is current; else why it is not. */
const char *scheduler_view_problem(const struct scheduler *scheduler, enum kind kind);
/* For requests and events that outlive a cycle. The first takes over the action. */
void scheduler_send(struct scheduler *scheduler, struct action *action);
void scheduler_record(struct scheduler *scheduler, const struct pod_event *event);

/* These leave other schedulers' pods alone. */
void scheduler_wake_pod(struct scheduler *scheduler, struct pod_info *entry);
void scheduler_retry_pod_within(struct scheduler *scheduler, struct pod_info *entry, int64_t duration);
void scheduler_withdraw_reservation(struct scheduler *scheduler, struct pod_info *entry);
void scheduler_set_precedence(struct scheduler *scheduler, struct pod_info *entry, enum precedence precedence);
void scheduler_wake_all(struct scheduler *scheduler);
/* For when the plugin has freed something of its own. */
void scheduler_wake_rejected_by(const struct plugin_run *self);
/* Asks its queueing_hint() about a change that is not in its `wakes_on`, such as the last of many. */
void scheduler_offer_change(const struct plugin_run *self, const struct change *change);
/* How often pods have been evicted for a pod that is still waiting. */
struct eviction_history {
    uint64_t last_round;
    uint32_t n_rounds;
    int64_t last_time;
};
/* NULL until an attempt at the pod has failed. */
struct eviction_history *scheduler_eviction_history(const struct pod_info *entry);
/* Since it was created, or since this replica could first try it if that is longer. */
int64_t scheduler_pod_waited(const struct scheduler *scheduler, const struct pod_info *entry);
bool scheduler_pod_is_gated(const struct pod_info *entry);
/* Takes a pod that waits between Reserve and Bind off its node and queues it again. False for any other pod. */
bool scheduler_recall_pod(struct pod_info *entry, const char *why);
